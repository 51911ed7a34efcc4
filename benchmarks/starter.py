"""Rebuild the starter knowledge: solve the corpus, and train the network on the outcomes.

Tasks that have outcomes in the starter are skipped, and a shard is written when it is full or the
work is interrupted, so it can be taken up again. Delete an outcomes file to measure its tasks anew.
"""

import argparse
import math
import re
import tempfile
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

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

TASKS_PER_SHARD = 25
PROVENANCE = ("source", "source_id", "licence", "target_basis", "synthetic")


def budget_for(task: Task) -> float:
    """CPU seconds: 55 on up to 2,000 rows and 200 on 50,000, and up to twice that for classes."""
    for_classes = min(2.0, max(1.0, len(task.classes) / 3) ** 0.5)
    return 55 * max(1.0, task.rows / 2_000) ** 0.4 * for_classes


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


def next_shard(folder: Path, pattern: str) -> Path:
    """The file that follows the last of those that match `pattern`."""
    numbers = (int(re.sub(r"\D", "", file.name)) for file in folder.glob(pattern))
    return folder / pattern.replace("*", f"{max(numbers, default=0) + 1:03}")


def solve(store: Store, corpus: Path, folder: Path, minutes: float) -> None:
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
        solver = Solver(store=store, pool=pool, source=starter.SOURCE)
        try:
            for entry in entries_of(corpus):
                if time.monotonic() > stop:
                    break
                if entry.cells["task"] in names or (task := entry.task()).id in solved:
                    continue
                limited = replace(solver, budget=budget_for(task))
                print(summary(task, limited.solve(task, solver.splits_for(task), entry.provenance)))
                solved.add(task.id)
                shard.append(task.id)
                if len(shard) == TASKS_PER_SHARD:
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


def profile_again(store: Store, corpus: Path, folder: Path) -> None:
    stored = {task.name: task for task in store.tasks()}
    for entry in entries_of(corpus):
        if known := stored.get(entry.cells["task"]):
            fresh = profiled_record(entry.task(), known.provenance)
            # The time that probes are charged must be from the machine that timed the trials.
            fresh = structs.replace(fresh, profile_seconds=known.profile_seconds)
            store.write(Batch(tasks=[fresh]))
    write_tasks(store, {outcome.task for outcome in store.outcomes()}, folder)


def train(store: Store, folder: Path) -> None:
    from pipelore.metalearn.learning import train_version

    write_snapshot(Batch(model_versions=[train_version(store)]), folder / starter.MODEL_FILE)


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    steps = ("solve", "profile", "train", "report")
    parser.add_argument("--steps", nargs="+", choices=steps, default=["solve", "train", "report"])
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--out", type=Path, default=starter.FOLDER)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, open_store(Path(scratch, "graph.db")) as store:
        for file in starter.starter_files(given.out):
            merge_batch(store, read_snapshot(file))
        if "solve" in given.steps:
            solve(store, given.corpus, given.out, given.minutes)
        if "profile" in given.steps:
            profile_again(store, given.corpus, given.out)
        if "train" in given.steps:
            train(store, given.out)
        if "report" in given.steps:
            report(store, given.out)


if __name__ == "__main__":
    main()
