"""Rebuild the starter knowledge: solve tasks, and train the network on the outcomes.

Tasks that have outcomes in the starter are skipped, and a shard is written when it is full or the
work is interrupted, so it can be taken up again. Delete an outcomes file to measure its tasks anew.
"""

import argparse
import math
import os
import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from benchmarks.contest import make_encoders_ready
from benchmarks.rich_sets import text_and_image_sets
from pipelore.executor.workers.pool import WorkerPool
from pipelore.ingest.solver import Solver
from pipelore.ingest.sources.manifest import ManifestEntry, read_manifest
from pipelore.kg import starter
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, Outcome
from pipelore.kg.snapshot import merge_batch, read_snapshot, write_snapshot
from pipelore.kg.store import Store
from pipelore.metalearn.profiles.profile import profiled_record
from pipelore.tasks.task import Task

TASKS_PER_SHARD, RICH_SETS_PER_SHARD = 25, 5
PROVENANCE = ("source", "source_id", "licence", "target_basis", "synthetic")


class Listed(NamedTuple):
    """A task that the starter should have."""

    name: str
    read: Callable[[], Task]
    provenance: Mapping[str, str]
    budget: Callable[[Task], float]  # CPU seconds of fitting; encoders may take twice that more


def budget_for(task: Task) -> float:
    """CPU seconds: 55 on up to 2,000 rows and 200 on 50,000, and up to twice that for classes."""
    return 55 * max(1.0, task.rows / 2_000) ** 0.4 * _allowance_for_classes(task)


def rich_budget_for(task: Task) -> float:
    """For pictures it is what admits every backbone, and the fits leave most of it unused."""
    has_pictures = any(column.kind == "image" for column in task.columns)
    return 350 if has_pictures else 200 * _allowance_for_classes(task)


def _allowance_for_classes(task: Task) -> float:
    return min(2.0, max(1.0, len(task.classes) / 3) ** 0.5)


def entries_of(corpus: Path) -> list[ManifestEntry]:
    """Families take turns, so that any first part of the list is as varied as it can be."""
    entries = read_manifest(corpus / "tasks.csv")
    seen: dict[str, int] = {}
    turns = []
    for place in np.random.RandomState(0).permutation(len(entries)):
        entry = entries[place]
        seen[entry.cells["family"]] = turn = seen.get(entry.cells["family"], 0) + 1
        provenance = {name: entry.cells[name] for name in PROVENANCE if name in entry.cells}
        turns.append((turn, replace(entry, provenance=provenance)))
    return [entry for _, entry in sorted(turns, key=lambda pair: pair[0])]


def corpus_tasks(corpus: Path) -> Iterator[Listed]:
    for entry in entries_of(corpus):
        yield Listed(entry.cells["task"], entry.task, entry.provenance, budget_for)


def rich_tasks(rich: Path, unpacked: Path) -> Iterator[Listed]:
    """The text and image sets, in an order of which any first part has its share of both."""
    make_encoders_ready("text", "image")
    sets = list(text_and_image_sets(rich, unpacked))
    kinds = [each.kind for each in sets]
    turns = [kinds[:place].count(kind) / kinds.count(kind) for place, kind in enumerate(kinds)]
    for each in (sets[place] for place in np.argsort(turns, kind="stable")):
        yield Listed(f"{each.name}:{each.target}", each.task, each.provenance, rich_budget_for)


def next_shard(folder: Path, pattern: str) -> Path:
    """The file that follows the last of those that match `pattern`."""
    numbers = (int(re.sub(r"\D", "", file.name)) for file in folder.glob(pattern))
    return folder / pattern.replace("*", f"{max(numbers, default=0) + 1:03}")


def solve(
    store: Store, listed: Iterable[Listed], folder: Path, minutes: float, per_shard: int
) -> None:
    stop = time.monotonic() + 60 * minutes
    solved = {outcome.task for outcome in store.outcomes()}
    names = {task.name for task in store.tasks(solved)}
    shard: list[str] = []

    def write_shard() -> None:
        write_tasks(store, solved, folder)
        file = next_shard(folder, starter.OUTCOME_FILES)
        write_snapshot(Batch(outcomes=store.outcomes(shard)), file)
        shard.clear()

    with WorkerPool() as pool:
        solver = Solver(
            store=store, pool=pool, source=starter.SOURCE, screens=False, on_notice=print
        )
        try:
            for entry in listed:
                if time.monotonic() > stop:
                    break
                if entry.name in names or (task := entry.read()).id in solved:
                    continue
                limited = replace(solver, budget=entry.budget(task))
                outcomes = limited.solve(task, solver.splits_for(task), entry.provenance)
                print(summary(task, outcomes), flush=True)
                solved.add(task.id)
                shard.append(task.id)
                if len(shard) == per_shard:
                    write_shard()
        finally:
            if shard:
                write_shard()


def summary(task: Task, outcomes: list[Outcome]) -> str:
    unfinished = [outcome.error for outcome in outcomes if outcome.status != "complete"]
    return (
        f"{task.name}: {task.rows} x {len(task.columns)}, {len(outcomes)} outcomes in "
        f"{sum(outcome.seconds for outcome in outcomes):.0f} s, unfinished {unfinished}"
    )


def write_tasks(store: Store, ids: Collection[str], folder: Path) -> None:
    tasks = store.tasks(ids)
    batch = Batch(
        tables=store.tables({task.table for task in tasks}),
        tasks=tasks,
        operators=store.operators(),
        pipelines=store.pipelines(),
        protocols=store.protocols(),
    )
    write_snapshot(batch, folder / starter.TASKS_FILE)


def profile_again(store: Store, listed: Iterable[Listed], folder: Path) -> None:
    stored = {task.name: task for task in store.tasks()}
    for entry in listed:
        if known := stored.get(entry.name):
            fresh = profiled_record(entry.read(), known.provenance)
            # The time that probes are charged must be from the machine that timed the trials.
            fresh = structs.replace(
                fresh, profile_seconds=known.profile_seconds, encodings=known.encodings
            )
            store.write(Batch(tasks=[fresh]))
    write_tasks(store, {outcome.task for outcome in store.outcomes()}, folder)


def train(store: Store, folder: Path) -> None:
    from pipelore.metalearn.learning import train_version

    write_snapshot(Batch(model_versions=[train_version(store)]), folder / starter.MODEL_FILE)


def score(store: Store, folder: Path) -> None:
    """Score both packaged networks on the held-out families again, without training them."""
    from pipelore.metalearn.features.examples import read_examples
    from pipelore.metalearn.features.learning import FeatureHoldOut
    from pipelore.metalearn.learning import scored_again

    features = FeatureHoldOut(read_examples(store)).with_scores(starter.starter_feature_model())
    versions = {
        starter.MODEL_FILE: scored_again(store, starter.starter_model()),
        starter.FEATURE_MODEL_FILE: features,
    }
    for name, version in versions.items():
        write_snapshot(Batch(model_versions=[version]), folder / name)


def report(store: Store, folder: Path) -> None:
    stats, outcomes = store.stats(), store.outcomes()
    tasks = store.tasks({outcome.task for outcome in outcomes})
    tables = store.tables({task.table for task in tasks})
    statuses = [outcome.status for outcome in outcomes]
    megabytes = sum(file.stat().st_size for file in starter.starter_files(folder)) / 1e6
    print(
        f"{len(tasks)} tasks ({sum(task.rows >= 10_000 for task in tasks)} of 10,000 rows or "
        f"more) on {len(tables)} tables in {len({each.family for each in tables})} families; "
        f"{statuses.count('complete')} complete outcomes of {stats.pipelines} pipelines, "
        f"{statuses.count('timeout')} time-outs and "
        f"{statuses.count('failed') + statuses.count('out_of_memory')} failures; "
        f"{sum(outcome.seconds for outcome in outcomes) / 3600:.1f} CPU-hours; {megabytes:.1f} MB"
    )
    encodings = [each for task in tasks for each in task.encodings]
    print(
        f"{sum(bool(task.encodings) for task in tasks)} tasks tried pretrained encoders, which "
        f"took {sum(each.seconds for each in encodings) / 3600:.1f} CPU-hours more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds tasks.csv, or with --rich index.csv")
    parser.add_argument("--rich", action="store_true", help="take the text and image sets")
    steps = ("solve", "profile", "train", "score", "report")
    parser.add_argument("--steps", nargs="+", choices=steps, default=["solve", "train", "report"])
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--out", type=Path, default=starter.FOLDER)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, open_store(Path(scratch, "graph.db")) as store:
        # An encoder is timed only on values that the cache lacks.
        os.environ["PIPELORE_CACHE"] = scratch
        listed = list(
            rich_tasks(given.folder, Path(scratch)) if given.rich else corpus_tasks(given.folder)
        )
        for file in starter.starter_files(given.out):
            merge_batch(store, read_snapshot(file))
        if "solve" in given.steps:
            per_shard = RICH_SETS_PER_SHARD if given.rich else TASKS_PER_SHARD
            solve(store, listed, given.out, given.minutes, per_shard)
        if "profile" in given.steps:
            profile_again(store, listed, given.out)
        if "train" in given.steps:
            train(store, given.out)
        if "score" in given.steps:
            score(store, given.out)
        if "report" in given.steps:
            report(store, given.out)


if __name__ == "__main__":
    main()
