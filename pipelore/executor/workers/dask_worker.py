"""What runs on a Dask worker. It passes each job to a process that can be killed at a limit."""

import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.executor.workers.jobs import Failure, Fit, Job, TrainingData
from pipelore.executor.workers.machine import MEGABYTE, USABLE_MEMORY, total_megabytes
from pipelore.executor.workers.pool import Limits, WorkerPool

Versions = Mapping[str, str | None]

# Dask drops a worker's copy of a table between two jobs. These last while a process works on them.
_TABLES: WeakValueDictionary[tuple[str, str], pd.DataFrame] = WeakValueDictionary()
_TASKS: WeakValueDictionary[tuple[str, str], TrainingData] = WeakValueDictionary()
_STARTING = threading.Lock()


@dataclass(frozen=True)
class WorkerFacts:
    threads: int
    memory_limit: int  # in bytes, or zero for none


@dataclass(frozen=True)
class Order:
    """A job in terms that hold on another machine, whose clock and disk are its own."""

    job: Job
    task: str  # the key of its training data
    table: str  # the key of that data's inputs, which several targets may share
    keeps_the_fit: bool
    seconds_to_deadline: float
    cpu_seconds: float
    memory_limits: Mapping[str | None, Sequence[int]]  # of all workers, by machine
    versions: Versions


@dataclass(frozen=True)
class Reply:
    result: Fit | Failure | None = None
    fitted: bytes | None = None  # the pipeline, as its file would hold it
    lacks_the_task: str | None = None  # the worker's address, if it did nothing for that reason
    lacks_the_table: bool = False


@cache
def installed_version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def describe(versions: Versions, dask_worker: Any) -> WorkerFacts:
    """Refuse a worker with other `versions`. Its processes begin their imports if it passes."""
    for library, wanted in versions.items():
        if installed_version(library) != wanted:
            raise lacking(dask_worker.address, library, wanted)
    with _STARTING:
        _local_pool(dask_worker.address, dask_worker.state.nthreads)
    return WorkerFacts(dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit or 0)


def lacking(worker: str, library: str, version: str | None) -> PipeloreError:
    machine = urlsplit(worker).hostname
    return PipeloreError(f"A Dask worker on {machine} lacks {library} {version}. Install it.")


def hold(table: pd.DataFrame) -> pd.DataFrame:
    return table


def with_table(training_data: TrainingData, table: pd.DataFrame) -> TrainingData:
    return replace(training_data, rows=replace(training_data.rows, frame=table))


def fit(order: Order, task: TrainingData | None, table: pd.DataFrame | None) -> Reply:
    """Do a job, or say what it lacks. `task` is the training data without its table."""
    from distributed import get_worker

    worker = get_worker()
    own = describe(order.versions, worker)  # it may have been given this job before it was noticed
    task_key, table_key = (worker.address, order.task), (worker.address, order.table)
    table = _TABLES.get(table_key) if table is None else _TABLES.setdefault(table_key, table)
    if (training_data := _TASKS.get(task_key)) is None:
        if task is None or table is None:
            return Reply(lacks_the_task=worker.address, lacks_the_table=table is None)
        training_data = _TASKS.setdefault(task_key, with_table(task, table))
    pool = _local_pool(worker.address, own.threads)
    on_this_machine = order.memory_limits.get(urlsplit(worker.address).hostname, ())
    pool.megabytes = allowed_megabytes(own.memory_limit, on_this_machine)
    # Dask marks a running task so once nobody waits for it, be it that the run has been killed.
    running = worker.state.tasks[worker.get_current_task()]
    limits = Limits(order.cpu_seconds, lambda: running.state == "cancelled")
    with tempfile.TemporaryDirectory(prefix="pipelore-") as folder:
        file = Path(folder, "fitted") if order.keeps_the_fit else None
        deadline = time.monotonic() + order.seconds_to_deadline
        job = replace(order.job, save_to=file, deadline=deadline)
        result = pool.submit(training_data, job, limits).result()
        return Reply(result, file.read_bytes() if file and isinstance(result, Fit) else None)


def allowed_megabytes(own_limit: int, limits_on_machine: Sequence[int]) -> float:
    """The memory for a worker's jobs. Limits that add up to more than the machine's are scaled."""
    total = total_megabytes()
    own, *every = (min(each / MEGABYTE, total) or total for each in (own_limit, *limits_on_machine))
    return USABLE_MEMORY * own * total / max(total, sum(every))


@cache
def _local_pool(worker: str, threads: int) -> WorkerPool:
    """`worker` is for the cache's key, since several workers may share a process."""
    return WorkerPool(threads)
