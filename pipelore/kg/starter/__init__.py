"""The starter knowledge that ships with Pipelore, as snapshots in this folder.

This module loads it into a graph, and `view` reads it without loading. `python -m
benchmarks.starter` writes the snapshots.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec import structs

from pipelore.kg.records import Batch, ModelVersion
from pipelore.kg.snapshot import merge_batch, read_snapshot, read_up_to_screenings
from pipelore.kg.store import Store

FOLDER = Path(__file__).parent
TASKS_FILE = "tasks.jsonl.gz"  # everything that outcomes refer to
MODEL_FILE = "model.jsonl.gz"
FEATURE_MODEL_FILE = "feature-model.jsonl.gz"
OUTCOME_FILES = "outcomes-*.jsonl.gz"
SCREENING_FILES = "screenings-*.jsonl.gz"  # each may bring tables, tasks and protocols too
SOURCE = "starter"

_CHOICE = "starter"
_DIGEST = "starter:"
_FORGOTTEN = "forgotten:"


def merge_starter(
    store: Store,
    *,
    wanted: bool = True,
    on_progress: Callable[[int, int], None] | None = None,
    until: float = math.inf,
) -> bool:
    """Fill a new graph, or bring one that has the starter up to date, replacing no record.

    A fill that was interrupted, or had reached `until` on the clock of `time.monotonic`, goes on
    at the next call. `on_progress` is told how many files are done, and of how many.
    Returns whether anything was loaded.
    """
    record_choice(store, wanted=wanted)
    lacking = lacking_files(store, wanted=wanted)
    batches, done = read_starter(store, lacking), 0
    for file, digest in lacking.items():
        if time.monotonic() >= until:
            break
        merge_batch(store, next(batches), replace=False)
        store.write(Batch(settings={_DIGEST + file.name: digest}))
        done += 1
        if on_progress:
            on_progress(done, len(lacking))
    return done > 0


def record_choice(store: Store, *, wanted: bool) -> None:
    """Record once whether the graph takes the starter, so that one begun without it stays so."""
    if _CHOICE not in store.settings():
        store.write(Batch(settings={_CHOICE: _first_choice(store, wanted)}), replace=False)


def lacking_files(store: Store, *, wanted: bool) -> dict[Path, str]:
    """The starter files that the graph still needs, each with its digest."""
    settings = store.settings()
    choice = settings.get(_CHOICE) or _first_choice(store, wanted)
    has_starter = choice == "kept" or any(name.startswith(_DIGEST) for name in settings)
    if not (wanted and has_starter):
        return {}
    digests = {file: hashlib.sha256(file.read_bytes()).hexdigest()[:16] for file in starter_files()}
    return {f: digest for f, digest in digests.items() if settings.get(_DIGEST + f.name) != digest}


def read_starter(
    store: Store, files: Iterable[Path], read: Callable[[Path], Batch] = read_snapshot
) -> Iterator[Batch]:
    """The records of each file, without the tasks that this graph has forgotten."""
    forgotten = {n.removeprefix(_FORGOTTEN) for n in store.settings() if n.startswith(_FORGOTTEN)}
    for file in files:
        yield _without(read(file), forgotten)


def _first_choice(store: Store, wanted: bool) -> str:
    return "kept" if wanted and not store.stats().tasks else "declined"


def exclude_from_starter(store: Store, task: str) -> None:
    """Mark `task` as forgotten if it came with the starter, so that no upgrade restores it."""
    sources = {each.source for each in store.outcomes([task])}
    sources |= {each.source for each in store.screenings([task])}
    # A run replaces the starter's screening, so a task that came with one alone may show no trace.
    screened = (read_up_to_screenings(file).tasks for file in FOLDER.glob(SCREENING_FILES))
    if SOURCE in sources or any(each.id == task for tasks in screened for each in tasks):
        store.write(Batch(settings={_FORGOTTEN + task: "yes"}))


def _without(batch: Batch, forgotten: set[str]) -> Batch:
    tasks = [task for task in batch.tasks if task.id not in forgotten]
    used = {task.table for task in tasks}
    return structs.replace(
        batch,
        tables=[table for table in batch.tables if table.id in used],
        tasks=tasks,
        outcomes=[outcome for outcome in batch.outcomes if outcome.task not in forgotten],
        screenings=[each for each in batch.screenings if each.task not in forgotten],
        model_versions=[
            structs.replace(version, is_stale=not forgotten.isdisjoint(version.tasks))
            for version in batch.model_versions
        ],
    )


def starter_files(folder: Path | None = None) -> list[Path]:
    """The files that exist, in the order in which they must be loaded."""
    patterns = TASKS_FILE, MODEL_FILE, FEATURE_MODEL_FILE, OUTCOME_FILES, SCREENING_FILES
    return [file for pattern in patterns for file in sorted((folder or FOLDER).glob(pattern))]


@cache
def starter_model() -> ModelVersion:
    [version] = read_snapshot(FOLDER / MODEL_FILE).model_versions
    return version


@cache
def starter_feature_model() -> ModelVersion:
    [version] = read_snapshot(FOLDER / FEATURE_MODEL_FILE).model_versions
    return version
