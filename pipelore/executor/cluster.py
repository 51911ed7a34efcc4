"""A pool whose workers are on a Dask cluster. They are sent their rows, and never see the graph."""

import logging
import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Self
from uuid import uuid4
from weakref import WeakKeyDictionary

from pipelore.errors import PipeloreError, require_extra
from pipelore.executor.jobs import Failure, Fit, Job, Material
from pipelore.executor.pool import Limits, WorkerPool

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 120
_PATIENCE_SECONDS = 1.0


class ClusterPool:
    """Dask runs a job again elsewhere if its worker dies."""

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
        try:
            self.size = self._threads_of_fit_workers()
        except BaseException:
            self._client.close()
            raise
        self.megabytes: float | None = None  # each machine has its own limit
        self._threads = ThreadPoolExecutor(self.size, "pipelore-cluster")
        self._materials: WeakKeyDictionary[Material, Any] = WeakKeyDictionary()
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def submit(
        self, material: Material, job: Job, limits: Limits
    ) -> "Future[Fit | Failure | None]":
        """Only the limit on CPU seconds holds. Clocks differ from one machine to the next."""
        return self._threads.submit(self._perform, material, job, limits.cpu_seconds)

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)
        self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _threads_of_fit_workers(self) -> int:
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError as error:
            raise self._lost("has no worker") from error
        wanted = _installed_version()
        for worker, found in self._client.run(_installed_version, on_error="return").items():
            if found != wanted:
                raise PipeloreError(
                    f"The Dask worker {worker} lacks Pipelore {wanted}. Install it."
                )
        return max(1, sum(self._client.nthreads().values()))

    def _perform(self, material: Material, job: Job, cpu_seconds: float) -> Fit | Failure | None:
        from distributed import KilledWorker

        try:
            with self._lock:
                if material not in self._materials:
                    # Unlike scattered data, a task's result outlives the worker that held it.
                    key = f"table-{uuid4().hex}"
                    self._materials[material] = self._client.submit(_hold, material, key=key)
                held = self._materials[material]
            return self._wait(self._client.submit(_fit, held, job, cpu_seconds, pure=False))
        except KilledWorker:
            return Failure("failed", "Crash", "Every Dask worker that took it up died.")
        except PipeloreError:
            raise
        except (CancelledError, Exception) as error:  # Dask has no one error for a lost scheduler
            raise self._lost(f"stopped working ({type(error).__name__})") from error

    def _wait(self, future: Any) -> Fit | Failure | None:
        deserted = 0.0
        while not self._closed.is_set():
            try:
                return future.result(timeout=_PATIENCE_SECONDS)
            except TimeoutError:
                deserted = 0.0 if self._client.nthreads() else deserted + _PATIENCE_SECONDS
            if deserted > _SECONDS_WITHOUT_WORKERS:
                raise self._lost("has no worker left")
        return None

    def _lost(self, what: str) -> PipeloreError:
        return PipeloreError(
            f"The Dask cluster at {self._address} {what}. The outcomes so far are kept: run this "
            "again to go on."
        )


def _installed_version() -> str | None:
    try:
        return version("pipelore")
    except PackageNotFoundError:
        return None


def _hold(material: Material) -> Material:
    return material


_STARTING = threading.Lock()


def _fit(material: Material, job: Job, cpu_seconds: float) -> Fit | Failure | None:
    with _STARTING:
        pool = _local_pool()
    return pool.submit(material, job, Limits(cpu_seconds)).result()


@cache
def _local_pool() -> WorkerPool:
    """A Dask thread cannot be stopped at a limit, so it hands the job to a process that can."""
    from distributed import get_worker

    return WorkerPool(get_worker().state.nthreads)
