"""A pool of reusable worker processes, which are killed at a limit of time or memory."""

import contextlib
import math
import pickle
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import psutil

from pipelore.executor.workers.launcher import Child, Launcher
from pipelore.executor.workers.machine import (
    MEGABYTE,
    USABLE_MEMORY,
    affordable_workers,
    total_megabytes,
)
from pipelore.executor.workers.parent_watch import is_alive

if TYPE_CHECKING:
    from pipelore.executor.workers.jobs import Encoded, EncodingJob, Failure, Fit, Job, TrainingData

_WATCH_SECONDS = 0.02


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

    @property
    def local(self) -> "WorkerPool | None":
        """Its workers on this machine."""

    def submit(
        self, training_data: "TrainingData", job: "Job", limits: Limits
    ) -> "Future[Fit | Failure | None]": ...


class RunPool(Pool, Protocol):
    """A run always has workers on this machine, whose disk holds the encoders' cache."""

    @property
    def local(self) -> "WorkerPool": ...


class WorkerPool:
    """One single-threaded worker per core. They start importing as soon as the pool is made."""

    def __init__(self, size: int | None = None, megabytes: float | None = None) -> None:
        """`megabytes` is for all the workers together. Beyond it, the largest is killed."""
        self.size = size if size and size > 0 else affordable_workers()
        self.megabytes = megabytes or USABLE_MEMORY * total_megabytes()
        self._launcher = Launcher(self.size)
        self._workers = [_LocalWorker(self._launcher) for _ in range(self.size)]
        self._idle: queue.SimpleQueue[_LocalWorker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.size, "pipelore-worker")
        self._closed = threading.Event()
        self._watchdog = threading.Thread(target=self._watch, daemon=True)
        self._watchdog.start()

    @property
    def local(self) -> Self:
        return self

    @property
    def megabytes_each(self) -> float:
        return self.megabytes / self.size

    def submit(
        self, training_data: "TrainingData", job: "Job", limits: Limits
    ) -> "Future[Fit | Failure | None]":
        """Queue a job. Its result is None if the deadline came before it could start."""
        return self._threads.submit(self._perform, training_data, job, limits)

    def encode(
        self, training_data: "TrainingData", job: "EncodingJob", limits: Limits
    ) -> "Future[Encoded | Failure | None]":
        """Queue a chunk of values for an encoder's cache, which these workers all share."""
        return self._threads.submit(self._perform, training_data, job, limits)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._watchdog.join()
        for worker in self._workers:
            worker.retire()
        self._launcher.close()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close_pipes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _perform(
        self, training_data: "TrainingData", job: "Job | EncodingJob", limits: Limits
    ) -> Any:
        if limits.is_overdue():
            return None
        worker = self._idle.get()
        try:
            return worker.perform(training_data, job, limits)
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
    """The limits of a worker's current job, and the time and memory that it has used."""

    limits: Limits
    cpu_at_start: float | None = None  # None while the worker is still importing
    seconds: float = 0.0
    megabytes: float = 0.0
    megabytes_at_start: float = 0.0
    peak_megabytes: float = 0.0
    killed_for: str | None = None


class _LocalWorker:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._lock = launcher, threading.Lock()
        self._child: Child | None = None
        self._training_data: TrainingData | None = None
        self._watch: _Watch | None = None
        self._status: int | None = None
        self._is_killed = self._is_retired = False

    def perform(
        self, training_data: "TrainingData", job: "Job | EncodingJob", limits: Limits
    ) -> Any:
        child, watch = self._living_child(), _Watch(limits)
        with self._lock:
            self._watch = watch
        try:
            if self._training_data is not training_data:
                _send(child, training_data)
                self._training_data = training_data
            _send(child, job)
            pickle.load(child.stdout)
            watch.cpu_at_start = _cpu_seconds(child)
            watch.megabytes_at_start = child.process.memory_info().rss / MEGABYTE
            result = pickle.load(child.stdout)
            self.measure()
        except (EOFError, OSError, pickle.UnpicklingError, psutil.Error):
            with self._lock:
                self._kill()
            result = _cause_of_death(child, self._status, watch)
        finally:
            with self._lock:
                self._watch = None
        peak, added = watch.peak_megabytes, watch.peak_megabytes - watch.megabytes_at_start
        return result and replace(result, peak_megabytes=peak, added_megabytes=added)

    def measure(self) -> _Watch | None:
        """The job in hand, if there is one, with its time and memory brought up to date."""
        with self._lock, contextlib.suppress(psutil.Error):
            if (watch := self._watch) is None or self._child is None or self._is_killed:
                return None
            watch.megabytes = self._child.process.memory_info().rss / MEGABYTE
            watch.peak_megabytes = max(watch.peak_megabytes, watch.megabytes)
            if watch.cpu_at_start is not None:
                watch.seconds = _cpu_seconds(self._child) - watch.cpu_at_start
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
        if self._child:
            self._child.close()

    def _living_child(self) -> Child:
        """The worker's process, restarted if it has died, unless the pool is being closed."""
        child = self._child
        if child and (self._is_retired or (not self._is_killed and is_alive(child.process))):
            return child
        with self._lock:
            self._kill()
        self.close_pipes()
        child = self._launcher.take()
        with self._lock:
            self._child, self._training_data, self._is_killed = child, None, False
            if self._is_retired:
                self._kill()
        return child

    def _kill(self) -> None:
        if self._child and not self._is_killed:
            self._status, self._is_killed = self._child.kill(), True


def _send(child: Child, message: object) -> None:
    pickle.dump(message, child.stdin, pickle.HIGHEST_PROTOCOL)
    child.stdin.flush()


def _cpu_seconds(child: Child) -> float:
    times = child.process.cpu_times()
    return times.user + times.system


def _cause_of_death(child: Child, status: int | None, watch: _Watch) -> "Failure | None":
    from pipelore.executor.workers.jobs import Failure

    if watch.killed_for == "timeout":
        if watch.cpu_at_start is None:
            return None
        return Failure("timeout", "Timeout", "It was stopped at its time limit.", watch.seconds)
    if watch.killed_for == "out_of_memory":
        return Failure(
            "out_of_memory", "MemoryLimit", "It was stopped at its memory limit.", watch.seconds
        )
    message = f"Its worker process died with status {status}. {child.last_error_line()}"
    return Failure("failed", "Crash", message.strip(), watch.seconds)
