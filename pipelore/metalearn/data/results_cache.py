"""Cache the results of all a graph's tasks on disk, and read only the tasks that have changed."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from pipelore.identity import content_id
from pipelore.kg.gc_pause import gc_paused
from pipelore.kg.records import Outcome, TaskRecord
from pipelore.kg.store import Store
from pipelore.metalearn.data.external_results import summaries_of
from pipelore.metalearn.data.run_conditions import algorithms_compared
from pipelore.metalearn.data.screening_summary import ScreeningSummary, summary_of
from pipelore.metalearn.data.task_results import ALL_FOLDS, TaskResults, results_of
from pipelore.paths import atomic_write, cache_folder
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import Protocol

# Raise this when the same records would give other summaries, or a cached field is renamed.
_CACHE_VERSION = 13
_DTYPES = tuple(map(np.dtype, ("<f4", "<i8", "<i4", "i1", "?")))
_TASKS_PER_READ = 100


class SolvedTask(NamedTuple):
    """A task with the outcomes that Pipelore measured, or with those of one external protocol."""

    task: TaskRecord
    family: str
    outcomes: list[Outcome]
    protocols: dict[str, Protocol]
    restricted_to: tuple[str, ...] | None = None  # the algorithms that took part, if not all could

    def task_results(self, folds: slice = ALL_FOLDS) -> TaskResults:
        whole = results_of(self.task, self.family, self.outcomes, self.protocols, folds)
        return msgspec.structs.replace(whole, restricted_to=self.restricted_to)


class ResultsCache(msgspec.Struct, frozen=True):
    """The results of every task of a graph, at one revision."""

    revision: str = ""
    task_revisions: dict[str, str] = {}
    past_results: tuple[TaskResults, ...] = ()  # sorted by task
    pipelines: dict[str, PipelineSpec] = {}  # those in `past_results`, and the suggested
    screenings: list[ScreeningSummary] = []  # sorted by task


def cached_results(store: Store, earlier: ResultsCache | None = None) -> ResultsCache:
    """The current results of `store`. If `earlier` is given, it replaces the cache file."""
    file = _cache_file(store)
    cached = earlier or _read(file)
    # Revisions are read before records, so a write in between is fetched again next time.
    revision = store.revision()
    if revision == cached.revision:
        return cached
    revisions = store.task_revisions()
    changed = {task for task in revisions if revisions[task] != cached.task_revisions.get(task)}
    unchanged = revisions.keys() - changed
    kept = [each for each in cached.past_results if each.task in unchanged]
    records = store.pipelines()
    stored = {record.id: PipelineSpec(record.steps) for record in records}
    fresh = [
        summary
        for solved in read_tasks(store, changed)
        for summary in summaries_of(solved.task_results(), stored)
    ]
    past_results = sorted([*kept, *fresh], key=lambda each: each.task)
    used = set().union(*(each.pipelines for each in past_results))
    pipelines = {
        each.id: stored[each.id] for each in records if each.id in used or each.is_suggested
    }
    screenings = [each for each in cached.screenings if each.task in unchanged]
    screenings += _read_screenings(store, changed)
    screenings.sort(key=lambda each: each.task)
    cache = ResultsCache(revision, revisions, tuple(past_results), pipelines, screenings)
    if not earlier:
        _write(cache, file)
    return cache


def read_tasks(store: Store, tasks: Collection[str]) -> Iterator[SolvedTask]:
    """Read tasks in batches, so that the outcomes of a large graph are never all in memory."""
    for part in _in_parts(tasks):
        outcomes = store.outcomes(part)
        records, runs = store.tasks(part), {run.id: run for run in store.runs(part)}
        families = {table.id: table.family for table in store.tables({r.table for r in records})}
        protocols = {protocol.id: protocol for protocol in store.protocols()}
        external = {id for id, protocol in protocols.items() if protocol.origin}
        groups: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        for each in outcomes:
            groups[each.task][each.protocol if each.protocol in external else ""].append(each)
        for record in records:
            if record.table in families:  # or else it was forgotten a moment ago
                for group in list(groups[record.id].values()) or [[]]:
                    compared = algorithms_compared(group, runs)
                    yield SolvedTask(record, families[record.table], group, protocols, compared)


def _read_screenings(store: Store, tasks: Collection[str]) -> Iterator[ScreeningSummary]:
    for part in _in_parts(tasks):
        if not (screenings := store.screenings(part)):
            continue
        records = {task.id: task for task in store.tasks({each.task for each in screenings})}
        tables = {table.id: table for table in store.tables({r.table for r in records.values()})}
        protocols = {protocol.id: protocol for protocol in store.protocols()}
        for each in screenings:
            task = records.get(each.task)
            if task and task.table in tables:  # or else it was forgotten a moment ago
                yield summary_of(each, task, tables[task.table], protocols[each.protocol])


def _in_parts(tasks: Collection[str]) -> Iterator[list[str]]:
    ids = sorted(tasks)
    return (ids[start : start + _TASKS_PER_READ] for start in range(0, len(ids), _TASKS_PER_READ))


def _cache_file(store: Store) -> Path:
    return cache_folder() / f"{content_id(store.location, _CACHE_VERSION)}.msgpack"


def _read(file: Path) -> ResultsCache:
    def as_array(code: int, values: memoryview) -> np.ndarray:
        return np.frombuffer(values, _DTYPES[code])

    try:
        # The arrays are views of this one block, which is much quicker than a copy for each.
        content = np.fromfile(file, np.uint8).data.toreadonly()
        with gc_paused():
            return msgspec.msgpack.decode(content, type=ResultsCache, ext_hook=as_array)
    except (OSError, msgspec.DecodeError):
        return ResultsCache()


def _write(cache: ResultsCache, file: Path) -> None:
    """Save the cache. A failure is ignored, as it only makes the next read slower."""

    def as_content(array: np.ndarray) -> msgspec.msgpack.Ext:
        code = _DTYPES.index(np.dtype("<f4") if array.dtype.kind == "f" else array.dtype)
        return msgspec.msgpack.Ext(code, array.astype(_DTYPES[code], copy=False).tobytes())

    with contextlib.suppress(OSError, OverflowError):  # MessagePack has no integer past 64 bits
        content = msgspec.msgpack.encode(cache, enc_hook=as_content)
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(file) as draft:
            draft.write_bytes(content)
