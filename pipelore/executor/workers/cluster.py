"""A pool whose workers are on a Dask cluster. They are sent their rows, and never see the graph."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self
from urllib.parse import urlsplit
from uuid import uuid4
from weakref import WeakKeyDictionary

import pandas as pd

from pipelore.errors import PipeloreError, require_extra
from pipelore.executor.workers import dask_worker
from pipelore.executor.workers.dask_worker import Order, Reply, WorkerFacts
from pipelore.executor.workers.jobs import Failure, Fit, Job, TrainingData
from pipelore.executor.workers.pool import Limits

_CONNECT_SECONDS, _CLOSE_SECONDS = 10, 0.5
_POLL_SECONDS, _WATCH_SECONDS = 0.5, 0.05


@dataclass(eq=False)
class _Table:
    """The inputs of one task, or of several targets."""

    frame: pd.DataFrame
    held: Any = None  # the cluster's copy. Unlike scattered data, a result outlives its worker


class ClusterPool:
    """Runs jobs on Dask workers, which may come and go. If one dies, its job runs elsewhere."""

    local = None
    megabytes = None  # each worker has its own limit

    def __init__(
        self,
        address: str,
        *,
        libraries: Sequence[str] = ("pipelore",),
        patience: float = 120.0,
        remedy: str = "The outcomes so far are kept: run this again to go on.",
    ) -> None:
        """Workers need the same versions of `libraries` as this machine.

        A job waits `patience` seconds for there to be a worker. `remedy` ends the error if not.
        """
        require_extra("dask")
        from distributed import Client

        # Its log repeats, with tracebacks, what is reported here in a sentence.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self._patience, self._remedy = patience, remedy
        self._versions = {name: dask_worker.installed_version(name) for name in libraries}
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PipeloreError(
                "Cannot reach a Dask scheduler at that address. Check that it is running, and give "
                "the address that it printed, such as tcp://host:8786."
            ) from error
        self.on_count: Callable[[], None] = lambda: None  # called after each count of the workers
        self._trouble: PipeloreError | None = None  # of the latest count
        self._workers: dict[str, WorkerFacts] = {}
        self._had_a_worker = time.monotonic()
        self._executor_size = 1
        self._executors = [ThreadPoolExecutor(1, "pipelore-cluster")]  # the last is in use
        self._tasks: WeakKeyDictionary[TrainingData, tuple[str, _Table]] = WeakKeyDictionary()
        self._lock, self._sending = threading.Lock(), threading.RLock()
        self._closed = threading.Event()
        try:
            self._count_workers()
        except BaseException:
            self.close()
            raise
        # Asking a scheduler that has died takes long, which must not hold up a run.
        threading.Thread(target=self._keep_counting, daemon=True).start()

    @property
    def trouble(self) -> PipeloreError | None:
        """What keeps it from working now."""
        if self._client.status == "running":
            return self._trouble
        return self._trouble or self._lost("stopped working")

    @property
    def threads(self) -> int:
        """Those of the workers that can take jobs now."""
        return 0 if self.trouble else sum(worker.threads for worker in self._workers.values())

    @property
    def size(self) -> int:
        return max(1, self.threads)

    def submit(
        self, training_data: TrainingData, job: Job, limits: Limits
    ) -> "Future[Fit | Failure | None]":
        """Queue a job. Its result is None if it becomes overdue."""
        with self._lock:
            if self._executor_size != (size := self.size):
                self._executors[-1].shutdown(wait=False)  # which still does its jobs
                self._executors.append(ThreadPoolExecutor(size, "pipelore-cluster"))
                self._executor_size = size
            return self._executors[-1].submit(self._perform, training_data, job, limits)

    def close(self) -> None:
        self._closed.set()
        for executor in self._executors:
            executor.shutdown(wait=False, cancel_futures=True)
        with suppress(TimeoutError):
            self._client.close(_CLOSE_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _keep_counting(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            try:
                self._count_workers()
                self._trouble = None
            except PipeloreError as error:
                self._trouble = error
            self.on_count()

    def _count_workers(self) -> None:
        """Take note of the workers that have joined or left."""
        try:
            present = self._client.nthreads()
            found = {}
            if new := [address for address in present if address not in self._workers]:
                asked = dask_worker.describe, self._versions
                found = self._client.run(*asked, workers=new, on_error="return")
        except (CancelledError, Exception) as error:
            raise self._stopped(error) from error
        workers = {address: each for address, each in self._workers.items() if address in present}
        for address, worker in found.items():
            if isinstance(worker, WorkerFacts):
                workers[address] = worker
            elif isinstance(worker, PipeloreError):
                raise worker
            elif not isinstance(worker, OSError):  # or else it has left again
                raise dask_worker.lacking(address, "pipelore", self._versions["pipelore"])
        self._workers = workers
        if workers:
            self._had_a_worker = time.monotonic()

    def _perform(
        self, training_data: TrainingData, job: Job, limits: Limits
    ) -> Fit | Failure | None:
        from distributed import KilledWorker

        if limits.is_overdue():
            return None
        try:
            key, held = self._held(training_data)
            order = partial(self._order, job, key, held.key, limits)
            reply, table = self._ask(order(), None, None, limits), None
            while worker := reply.lacks_the_task:  # twice, if another worker had to step in
                task = dask_worker.with_table(replace(training_data, own=None), pd.DataFrame())
                table = held if reply.lacks_the_table else table
                where = {"workers": [worker], "allow_other_workers": True}
                reply = self._ask(order(), task, table, limits, **where)
        except KilledWorker:
            return Failure("failed", "Crash", "Every Dask worker that took it up died.")
        except PipeloreError:
            raise
        except (CancelledError, Exception) as error:  # Dask has no one error for a lost scheduler
            raise self._stopped(error) from error
        if job.save_to and reply.fitted:
            job.save_to.write_bytes(reply.fitted)
        return reply.result

    def _held(self, training_data: TrainingData) -> tuple[str, Any]:
        """Its key, and the cluster's copy of its table."""
        with self._sending:
            if training_data not in self._tasks:
                frame = training_data.rows.frame
                same = (each for _, each in list(self._tasks.values()) if each.frame.equals(frame))
                self._tasks[training_data] = uuid4().hex, next(same, _Table(frame))
            key, table = self._tasks[training_data]
            # A reconnection cancels it.
            if table.held is None or table.held.status in ("cancelled", "error"):
                table.held = self._sent(dask_worker.hold, table.frame, key=f"table-{uuid4().hex}")
            return key, table.held

    def _sent(self, *call: Any, **options: Any) -> Any:
        import dask

        # Its warning advises scattering. The lock is for Dask's settings, which threads share.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
        with self._sending, dask.config.set(quiet):
            return self._client.submit(*call, **options)

    def _order(self, job: Job, task: str, table: str, limits: Limits) -> Order:
        by_machine = defaultdict(list)
        for address, worker in self._workers.items():
            by_machine[urlsplit(address).hostname].append(worker.memory_limit)
        return Order(
            job=replace(job, save_to=None, deadline=math.inf),
            task=task,
            table=table,
            keeps_the_fit=job.save_to is not None,
            seconds_to_deadline=job.deadline - time.monotonic(),
            cpu_seconds=limits.cpu_seconds,
            memory_limits=dict(by_machine),
            versions=self._versions,
        )

    def _ask(
        self, order: Order, task: TrainingData | None, table: Any, limits: Limits, **where: Any
    ) -> Reply:
        future = self._sent(dask_worker.fit, order, task, table, pure=False, **where)
        reply = Future[Reply]()

        def fetch() -> None:
            try:
                reply.set_result(future.result())
            except BaseException as error:
                reply.set_exception(error)

        # If a worker dies before it has sent its result, Dask waits for another without end.
        threading.Thread(target=fetch, daemon=True).start()
        try:
            while not wait([reply], _WATCH_SECONDS).done:
                if self._closed.is_set() or limits.is_overdue():
                    return Reply()
                if self._trouble:
                    raise self._trouble
                if not self._workers and time.monotonic() > self._had_a_worker + self._patience:
                    raise self._lost("has no worker")
            return reply.result()
        finally:
            future.release()  # which ends the job, if it is still running

    def _stopped(self, error: BaseException) -> PipeloreError:
        return self._lost(f"stopped working ({type(error).__name__})")

    def _lost(self, what: str) -> PipeloreError:
        # Messages end up in reports, and whoever knows the address can run code there.
        return PipeloreError(f"The Dask cluster {what}. {self._remedy}")
