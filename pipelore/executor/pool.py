"""Warm worker processes that can be killed at a limit.

They are started as plain subprocesses, not through `multiprocessing`, so they need no `fork` and
never import the user's main script: notebooks and scripts with no main guard work as they are.
"""

import contextlib
import math
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, Self

import joblib
import psutil

if TYPE_CHECKING:
    from pipelore.executor.jobs import Failure, Fit, Job, Material

_WATCH_SECONDS = 0.02
_MEGABYTE = 2**20
_MEGABYTES_PER_WORKER = 700
# Importing takes a sixth less time without the cycle collector, which `serve` starts again.
_WORKER = "import gc; gc.disable(); from pipelore.executor.worker import serve; serve()"
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@dataclass(frozen=True)
class Limits:
    """When to kill a job. CPU seconds, unlike the deadline, ignore what else the machine does."""

    cpu_seconds: float = math.inf
    is_overdue: Callable[[], bool] = lambda: False


class Pool(Protocol):
    """Where jobs run."""

    @property
    def size(self) -> int: ...

    @property
    def megabytes(self) -> float | None: ...

    def submit(
        self, material: "Material", job: "Job", limits: Limits
    ) -> "Future[Fit | Failure | None]": ...


class WorkerPool:
    """One single-threaded worker per core. They start at once, to warm up meanwhile."""

    def __init__(self, size: int | None = None, megabytes: float | None = None) -> None:
        """`megabytes` is for all the workers together. Beyond it, the largest is killed."""
        self.size = _size(size)
        self.megabytes = megabytes or 0.8 * psutil.virtual_memory().total / _MEGABYTE
        self._workers = [_Worker() for _ in range(self.size)]
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.size, "pipelore-worker")
        self._closed = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    def submit(
        self, material: "Material", job: "Job", limits: Limits
    ) -> "Future[Fit | Failure | None]":
        """Queue a job. Its result is None if the deadline came before it could start."""
        return self._threads.submit(self._perform, material, job, limits)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._watchdog.join()
        for worker in self._workers:
            worker.retire()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close_pipes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _perform(self, material: "Material", job: "Job", limits: Limits) -> "Fit | Failure | None":
        if limits.is_overdue():
            return None
        worker = self._idle.get()
        try:
            return worker.perform(material, job, limits)
        finally:
            self._idle.put(worker)

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            watches = {worker: watch for worker in self._workers if (watch := worker.measure())}
            for worker, watch in watches.items():
                if watch.seconds > watch.limits.cpu_seconds or watch.limits.is_overdue():
                    worker.stop(watch, "timeout")
            if sum(watch.megabytes for watch in watches.values()) > self.megabytes:
                largest = max(watches, key=lambda worker: watches[worker].megabytes)
                largest.stop(watches[largest], "out_of_memory")


@dataclass
class _Watch:
    """What has been seen of the job that a worker is doing."""

    limits: Limits
    cpu_at_start: float | None = None  # None while the worker is still importing
    seconds: float = 0.0
    megabytes: float = 0.0
    megabytes_at_start: float = 0.0
    peak_megabytes: float = 0.0
    killed_for: str | None = None


class _Worker:
    _process: psutil.Popen
    _material: "Material | None"

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watch: _Watch | None = None
        self._is_retired = False
        self._start()

    def perform(self, material: "Material", job: "Job", limits: Limits) -> "Fit | Failure | None":
        watch = _Watch(limits)
        with self._lock:
            if self._process.poll() is not None and not self._is_retired:
                self.close_pipes()
                self._start()
            self._watch = watch
        try:
            if self._material is not material:
                self._send(material)
                self._material = material
            self._send(job)
            pickle.load(self._process.stdout)
            watch.cpu_at_start = self._cpu_seconds()
            watch.megabytes_at_start = self._process.memory_info().rss / _MEGABYTE
            result = pickle.load(self._process.stdout)
            self.measure()
        except (EOFError, OSError, pickle.UnpicklingError, psutil.Error):
            self._kill()
            result = self._cause_of_death(watch)
        finally:
            with self._lock:
                self._watch = None
        peak, added = watch.peak_megabytes, watch.peak_megabytes - watch.megabytes_at_start
        return result and replace(result, peak_megabytes=peak, added_megabytes=added)

    def measure(self) -> _Watch | None:
        """The job in hand, if there is one, with its time and memory brought up to date."""
        with self._lock, contextlib.suppress(psutil.Error):
            if (watch := self._watch) is None or watch.killed_for:
                return None
            watch.megabytes = self._process.memory_info().rss / _MEGABYTE
            watch.peak_megabytes = max(watch.peak_megabytes, watch.megabytes)
            if watch.cpu_at_start is not None:
                watch.seconds = self._cpu_seconds() - watch.cpu_at_start
            return watch
        return None

    def stop(self, watch: _Watch, reason: str) -> None:
        with self._lock:
            if self._watch is watch:  # or else it has gone on to another job
                watch.killed_for = reason
                self._kill()

    def retire(self) -> None:
        with self._lock:
            self._is_retired = True
            self._kill()

    def close_pipes(self) -> None:
        for pipe in (self._process.stdin, self._process.stdout, self._errors):
            with contextlib.suppress(OSError):
                pipe.close()

    def _start(self) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, "1")
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        self._material = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the process
        self._process = psutil.Popen(
            # -P keeps a user's own `numpy.py` or `random.py` in the working folder off the path.
            [sys.executable, "-P", "-c", _WORKER, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent, which then stops the workers
        )

    def _send(self, message: object) -> None:
        pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()

    def _cpu_seconds(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system

    def _kill(self) -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._process.wait()

    def _cause_of_death(self, watch: _Watch) -> "Failure | None":
        from pipelore.executor.jobs import Failure

        if watch.killed_for == "timeout":
            if watch.cpu_at_start is None:
                return None
            return Failure("timeout", "Timeout", "It was stopped at its time limit.", watch.seconds)
        if watch.killed_for == "out_of_memory":
            return Failure(
                "out_of_memory", "MemoryLimit", "It was stopped at its memory limit.", watch.seconds
            )
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 1_000))
        last_words = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        message = f"Its worker process died with status {self._process.returncode}. {last_words}"
        return Failure("failed", "Crash", message.strip(), watch.seconds)


def _size(wanted: int | None) -> int:
    """`wanted` if it is positive, or else a worker for each core that there is memory for."""
    if wanted and wanted > 0:
        return wanted
    affordable = psutil.virtual_memory().available // (_MEGABYTES_PER_WORKER * _MEGABYTE)
    # Unlike the standard library, joblib honours a container's CPU quota.
    return max(1, min(joblib.cpu_count(), affordable))
