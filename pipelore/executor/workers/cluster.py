"""A pool whose workers are on a Dask cluster. They are sent their rows, and never see the graph."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit
from uuid import uuid4
from weakref import WeakKeyDictionary

from pipelore.errors import PipeloreError, require_extra
from pipelore.executor.workers.jobs import Failure, Fit, Job, TrainingData
from pipelore.executor.workers.machine import MEGABYTE, USABLE_MEMORY, total_megabytes
from pipelore.executor.workers.pool import Limits, WorkerPool

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 120
_POLL_SECONDS = 1.0


class _Worker(NamedTuple):
    version: str | None  # of Pipelore
    threads: int
    memory_limit: int  # in bytes, or zero for none


class ClusterPool:
    """Runs jobs on Dask workers, which may come and go. If one dies, its job runs elsewhere."""

    def __init__(self, address: str) -> None:
        require_extra("dask")
        from distributed import Client

        # Its log repeats, with tracebacks, what is reported here in a sentence.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._address = address
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PipeloreError(
                f"Cannot reach a Dask scheduler at {address}. Check that it is running, and give "
                "the address that it printed, such as tcp://host:8786."
            ) from error
        self.megabytes: float | None = None  # each worker has its own limit
        self._workers: dict[str, _Worker] = {}
        self._counted_at = -math.inf
        self._size = 0
        self._executors: list[ThreadPoolExecutor] = []  # the last has a thread for each of Dask's
        self._training_data_by_task: WeakKeyDictionary[TrainingData, Any] = WeakKeyDictionary()
        self._lock = threading.RLock()
        self._closed = threading.Event()
        try:
            self._wait_for_a_worker()
            self._count_workers()
        except BaseException:
            self._client.close()
            raise

    @property
    def size(self) -> int:
        """The threads of the workers that are there now."""
        self._count_workers()
        return self._size

    def submit(
        self, training_data: TrainingData, job: Job, limits: Limits
    ) -> "Future[Fit | Failure | None]":
        """Queue a job. Only its limit on CPU seconds holds, as the machines' clocks differ."""
        with self._lock:
            return self._executors[-1].submit(self._perform, training_data, job, limits.cpu_seconds)

    def close(self) -> None:
        self._closed.set()
        for executor in self._executors:
            executor.shutdown(cancel_futures=True)
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError as error:
            raise self._lost("has no worker") from error

    def _count_workers(self) -> None:
        """Take note of the workers that have joined or left, once a second at most."""
        with self._lock:
            if self._closed.is_set() or time.monotonic() < self._counted_at + _POLL_SECONDS:
                return
            try:
                present = self._client.nthreads()
                new = [address for address in present if address not in self._workers]
                found = self._client.run(_describe, workers=new, on_error="return") if new else {}
            except (CancelledError, Exception) as error:
                raise self._lost(f"stopped working ({type(error).__name__})") from error
            self._workers = {a: each for a, each in self._workers.items() if a in present}
            for address, worker in found.items():
                if isinstance(worker, OSError):  # it has left again
                    continue
                if not isinstance(worker, _Worker) or worker.version != _installed_version():
                    raise _lacks_pipelore(address, _installed_version())
                self._workers[address] = worker
            size = max(1, sum(worker.threads for worker in self._workers.values()))
            if size != self._size:
                if self._executors:
                    self._executors[-1].shutdown(wait=False)  # which still does its jobs
                self._executors.append(ThreadPoolExecutor(size, "pipelore-cluster"))
            self._size, self._counted_at = size, time.monotonic()

    def _memory_limits(self) -> dict[str | None, list[int]]:
        """The workers' memory limits, by machine."""
        limits = defaultdict(list)
        for address, worker in self._workers.items():
            limits[urlsplit(address).hostname].append(worker.memory_limit)
        return dict(limits)

    def _perform(
        self, training_data: TrainingData, job: Job, cpu_seconds: float
    ) -> Fit | Failure | None:
        from distributed import KilledWorker

        try:
            with self._lock:
                if training_data not in self._training_data_by_task:
                    # Unlike scattered data, a task's result outlives the worker that held it.
                    key = f"table-{uuid4().hex}"
                    self._training_data_by_task[training_data] = self._client.submit(
                        _hold, training_data, key=key
                    )
                held = self._training_data_by_task[training_data]
                terms = cpu_seconds, self._memory_limits(), _installed_version()
            return self._wait(self._client.submit(_fit, held, job, *terms, pure=False))
        except KilledWorker:
            return Failure("failed", "Crash", "Every Dask worker that took it up died.")
        except PipeloreError:
            raise
        except (CancelledError, Exception) as error:  # Dask has no one error for a lost scheduler
            raise self._lost(f"stopped working ({type(error).__name__})") from error

    def _wait(self, future: Any) -> Fit | Failure | None:
        without_workers = 0.0
        while not self._closed.is_set():
            try:
                return future.result(timeout=_POLL_SECONDS)
            except TimeoutError:
                without_workers = (
                    0.0 if self._client.nthreads() else without_workers + _POLL_SECONDS
                )
            if without_workers > _SECONDS_WITHOUT_WORKERS:
                raise self._lost("has no worker left")
        return None

    def _lost(self, what: str) -> PipeloreError:
        return PipeloreError(
            f"The Dask cluster at {self._address} {what}. The outcomes so far are kept: run this "
            "again to go on."
        )


@cache
def _installed_version() -> str | None:
    try:
        return version("pipelore")
    except PackageNotFoundError:
        return None


def _lacks_pipelore(worker: str, version: str | None) -> PipeloreError:
    return PipeloreError(f"The Dask worker {worker} lacks Pipelore {version}. Install it.")


def _describe(dask_worker: Any) -> _Worker:
    limit = dask_worker.memory_manager.memory_limit or 0
    return _Worker(_installed_version(), dask_worker.state.nthreads, limit)


def _hold(training_data: TrainingData) -> TrainingData:
    return training_data


_STARTING = threading.Lock()


def _fit(
    training_data: TrainingData,
    job: Job,
    cpu_seconds: float,
    memory_limits: Mapping[str | None, Sequence[int]],
    version: str | None,
) -> Fit | Failure | None:
    from distributed import get_worker

    worker = get_worker()
    own = _describe(worker)
    if own.version != version:  # it may have been given this job before it was noticed
        raise _lacks_pipelore(worker.address, version)
    with _STARTING:
        pool = _local_pool(worker.address, own.threads)
    on_this_machine = memory_limits.get(urlsplit(worker.address).hostname, ())
    pool.megabytes = _allowed_megabytes(own.memory_limit, on_this_machine)
    return pool.submit(training_data, job, Limits(cpu_seconds)).result()


def _allowed_megabytes(own_limit: int, limits_on_machine: Sequence[int]) -> float:
    """The memory for a worker's jobs. Limits that add up to more than the machine's are scaled."""
    total = total_megabytes()
    own, *every = (min(each / MEGABYTE, total) or total for each in (own_limit, *limits_on_machine))
    return USABLE_MEMORY * own * total / max(total, sum(every))


@cache
def _local_pool(worker: str, threads: int) -> WorkerPool:
    """The processes that do a Dask worker's jobs, as its threads cannot be killed at a limit.

    `worker` is for the cache's key, since several workers may share a process.
    """
    return WorkerPool(threads)
