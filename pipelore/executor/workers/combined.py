"""A run's pool that has this machine's workers and a Dask cluster's."""

import threading
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from pipelore.errors import PipeloreError, counted
from pipelore.executor.workers.cluster import ClusterPool
from pipelore.executor.workers.jobs import Failure, Fit, Job, TrainingData
from pipelore.executor.workers.pool import Limits, Pool, WorkerPool
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.stored import LIBRARIES

Pending = Future[Fit | Failure | None]


@dataclass(eq=False)
class _Queued:
    training_data: TrainingData
    job: Job
    limits: Limits
    is_local: bool  # whether only this machine may take it
    future: Pending = field(default_factory=Pending)


class CombinedPool:
    """Gives each job to a free worker. What the cluster cannot do is done here, so none is lost."""

    def __init__(self, local: WorkerPool, address: str) -> None:
        self.local, self.megabytes = local, local.megabytes
        # A fit that is made there must load here.
        self._cluster = ClusterPool(
            address, libraries=LIBRARIES, patience=0.0, remedy="Its fits were made here instead."
        )
        self._waiting: list[_Queued] = []
        self._busy, self._fits = Counter[Pool](), Counter[Pool]()
        self._troubles: dict[str, None] = {}
        self._lock, self._is_closed = threading.Lock(), False
        self._cluster.on_count = self._dispatch

    @property
    def size(self) -> int:
        """The cluster does not count while jobs wait for this machine, or they would pile up."""
        with self._lock:
            is_behind = any(each.is_local and not each.future.done() for each in self._waiting)
        return self.local.size + (0 if is_behind else self._cluster.threads)

    @property
    def summary(self) -> str:
        fits = counted(self._fits.total(), "fit")
        return f"The cluster made {self._fits[self._cluster]:,} of the {fits}."

    @property
    def notices(self) -> list[str]:
        """What went wrong with the cluster. One cause shows in several ways, so only the first."""
        return list(self._troubles)[:1]

    def submit(self, training_data: TrainingData, job: Job, limits: Limits) -> Pending:
        # Encoders read this machine's cache, and a user's estimator may import its modules.
        # Latencies compare only if one machine measures them.
        kinds = {column.kind for column in training_data.rows.columns}
        needs_its_files = training_data.own_for(job) or encoders_of(job.pipeline, kinds)
        is_local = bool(needs_its_files) or job.times_a_row
        queued = _Queued(training_data, job, limits, is_local)
        with self._lock:
            self._waiting.append(queued)
        self._dispatch()
        return queued.future

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._is_closed = True
        self._cluster.close()

    def _dispatch(self) -> None:
        """Start the waiting jobs, in their order, as far as there are free workers."""
        started: list[tuple[_Queued, Pool, Pending]] = []
        with self._lock:
            if self._cluster.trouble:
                self._troubles[str(self._cluster.trouble)] = None
            for queued in [] if self._is_closed else list(self._waiting):
                if (pool := self._free_pool(queued)) is None:
                    continue
                self._waiting.remove(queued)
                if queued.future.running() or queued.future.set_running_or_notify_cancel():
                    self._busy[pool] += 1
                    pending = pool.submit(queued.training_data, queued.job, queued.limits)
                    started.append((queued, pool, pending))
        for queued, pool, pending in started:  # outside the lock, as one may have ended already
            pending.add_done_callback(partial(self._ended, queued, pool))

    def _free_pool(self, queued: _Queued) -> Pool | None:
        if self._busy[self.local] < self.local.size:
            return self.local
        has_room = self._busy[self._cluster] < self._cluster.threads
        return self._cluster if has_room and not queued.is_local else None

    def _ended(self, queued: _Queued, pool: Pool, done: Pending) -> None:
        error = None if done.cancelled() else done.exception()
        result = None if done.cancelled() or error else done.result()
        # A failure there may be that machine's, and must not count against the pipeline.
        has_failed = bool(error) or (isinstance(result, Failure) and result.status != "timeout")
        is_retried = has_failed and pool is self._cluster
        with self._lock:
            self._busy[pool] -= 1
            self._fits[pool] += isinstance(result, Fit)
            if is_retried:
                queued.is_local = True
                self._waiting.insert(0, queued)
            if isinstance(error, PipeloreError):
                self._troubles[str(error)] = None
        if error and not is_retried:
            queued.future.set_exception(error)
        elif not is_retried:
            queued.future.set_result(result)
        self._dispatch()
