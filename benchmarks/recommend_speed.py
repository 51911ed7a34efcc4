"""Time `pipelore recommend` on 10,000 x 30 as a whole process, and a warm profile on its own.

Run it with nothing else running. For Neo4j, run it under `scripts/with_neo4j.py`, whose empty
server it fills with the starter knowledge. A last graph holds that knowledge ten times over.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace

from benchmarks.timing import graphs, seconds_and_megabytes, usage_of
from pipelore.identity import content_id
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.kg.starter import merge_starter
from pipelore.metalearn.profiles.profile import profile_of
from pipelore.tables.table import read_table
from pipelore.tasks.definition import define_task
from pipelore.tasks.task import TaskOptions

ROWS = 10_000
_TIMES_THE_STARTER = 10
_ONLY_IMPORTS = "import gc, os; gc.disable(); import lightgbm, onnxruntime, pandas; os._exit(0)"


def table(problem: str) -> pd.DataFrame:
    """22 numbers with 5% of their cells missing, 8 categories and a target."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(ROWS, 22)).round(4)
    signal = numbers[:, 0] * numbers[:, 1] + numbers[:, 2] + random.normal(size=ROWS)
    numbers[random.random(numbers.shape) < 0.05] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("amount_")
    for levels in (2, 3, 4, 6, 8, 12, 30, 100):
        frame[f"kind_{levels}"] = np.char.add("k", random.integers(levels, size=ROWS).astype(str))
    targets = {
        "binary": signal > 1,
        "multiclass": np.digitize(signal, [-1.5, -0.5, 0.5, 1.5]),
        "regression": signal.round(4),
    }
    return frame.assign(y=targets[problem])


def profile_milliseconds(file: Path, repeats: int) -> float:
    task = define_task(read_table(file), TaskOptions(target="y"))
    times = []
    for _ in range(1 + repeats):
        started = time.perf_counter()
        profile_of(task)
        times.append(1_000 * (time.perf_counter() - started))
    return statistics.median(times[1:])


def loading_seconds(file: Path) -> float:
    """The starter's records alone, without the edges that the first command then derives."""
    started = time.perf_counter()
    with open_store(file) as store:
        merge_starter(store)
    return time.perf_counter() - started


def enlarge(file: Path, times: int) -> None:
    """Fill a graph with the starter so many `times`. Each copy has its own ids and families."""
    with open_store(file) as store:
        merge_starter(store)
        tables, tasks = store.tables(), store.tasks()
        outcomes, screenings = store.outcomes(), store.screenings()
        for copy in range(1, times):
            ids = {id: content_id(id, copy) for task in tasks for id in (task.id, task.table)}
            batch = Batch(
                tables=[replace(e, id=ids[e.id], family=f"{e.family} {copy}") for e in tables],
                tasks=[replace(e, id=ids[e.id], table=ids[e.table]) for e in tasks],
                outcomes=[replace(e, task=ids[e.task]) for e in outcomes],
                screenings=[replace(e, task=ids[e.task]) for e in screenings],
            )
            store.write(batch)


def timed(graph: str, files: Sequence[Path]) -> str:
    """The table's cells for the median and slowest time, and for the peak memory."""
    measured = [
        seconds_and_megabytes("recommend", str(file), "--target", "y", "--graph", graph)
        for file in files
    ]
    seconds, megabytes = zip(*measured, strict=True)
    return f"{statistics.median(seconds):.2f} s | {max(seconds):.2f} s | {max(megabytes):.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PIPELORE_CACHE"] = folder
        files = [
            Path(folder, f"{problem}.csv") for problem in ("binary", "multiclass", "regression")
        ]
        for file in files:
            table(file.stem).to_csv(file, index=False)
            print(f"Warm profile, {file.stem}: {profile_milliseconds(file, repeats):.0f} ms")
        loads = (loading_seconds(Path(folder, f"new-{turn}.db")) for turn in range(repeats))
        print(f"Loading the starter into SQLite: {statistics.median(loads):.1f} s")
        imports = (usage_of([sys.executable, "-c", _ONLY_IMPORTS]) for _ in files * repeats)
        print(f"Its libraries' imports: {statistics.median(e.seconds for e in imports):.1f} s")

        print("\n| Store | Median | Slowest | Peak memory | Filling a new graph |")
        print("|---|---|---|---|---|")
        for store, graph in graphs(folder).items():
            filling, _ = seconds_and_megabytes("stats", "--graph", graph)
            print(f"| {store} | {timed(graph, files * repeats)} | {filling:.1f} s |")
        enlarge(large := Path(folder, "large.db"), _TIMES_THE_STARTER)
        timed(str(large), files[:1])  # which fills the cache, as any earlier command would
        cells = timed(str(large), files * repeats)
        print(f"| SQLite, {_TIMES_THE_STARTER} times as large | {cells} | |")


if __name__ == "__main__":
    main()
