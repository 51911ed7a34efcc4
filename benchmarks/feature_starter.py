"""Rebuild the starter's feature memory: screen every candidate on each task, and train on that.

Tasks that have a screening in the starter are skipped, and a shard is written when it is full or
the work is interrupted. Delete a screenings file to measure its tasks anew.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from benchmarks.rich_sets import rich_sets
from benchmarks.starter import entries_of, next_shard
from pipelore.features.screening import ScreeningRequest, screen
from pipelore.features.training_rows import TrainingRows
from pipelore.kg import starter
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch, ScreeningRecord
from pipelore.kg.snapshot import merge_batch, read_snapshot, write_snapshot
from pipelore.kg.store import Store
from pipelore.metalearn.profiles.profile import profiled_record, table_record
from pipelore.tasks.splits import split
from pipelore.tasks.task import Task

SCREENINGS_PER_SHARD = 50
FEWEST_ROWS = 400  # of a corpus task; fewer show little but noise


class Unscreened(NamedTuple):
    name: str
    read: Callable[[], Task]
    provenance: dict[str, str] | None  # None for a task that the starter has solved


def tasks_of(corpus: Path, rich: Path) -> Iterator[Unscreened]:
    """A rich set is screened under its own split and, if that is another, under random folds."""
    for each in rich_sets(rich):
        name = f"{each.name}:{each.target}"
        yield Unscreened(name, each.task, each.provenance)
        if each.flags and each.kind == "raw":
            yield Unscreened(
                f"{name} (random folds)", partial(each.task, is_split=False), each.provenance
            )
    for entry in entries_of(corpus):
        if int(entry.cells["rows"]) >= FEWEST_ROWS:
            yield Unscreened(entry.cells["task"], entry.task, None)


def screened(store: Store, unscreened: Unscreened, stored_id: str | None) -> Batch:
    task = unscreened.read()
    protocol = split(task, folds=1, seed=0).protocol
    screening = screen(TrainingRows.of(task, task.units), ScreeningRequest())
    record = ScreeningRecord(
        task=stored_id or task.id,
        protocol=protocol.id,
        source=starter.SOURCE,
        columns=screening.columns,
        features=screening.results,
        screened=screening.screened,
    )
    print(f"{unscreened.name}: kept {len(screening.kept)} of {screening.screened}", flush=True)
    batch = Batch(protocols=[protocol], screenings=[record])
    if stored_id is None:
        batch.tables = [table_record(task, store)]
        profiled = profiled_record(task, unscreened.provenance)
        batch.tasks = [structs.replace(profiled, name=unscreened.name)]
    return batch


def screen_all(store: Store, corpus: Path, rich: Path, folder: Path, minutes: float) -> None:
    stop, shard = time.monotonic() + 60 * minutes, list[Batch]()
    solved = {task.name: task.id for task in store.tasks({each.task for each in store.outcomes()})}
    done = {task.name for task in store.tasks({each.task for each in store.screenings()})}

    def write_shard() -> None:
        whole = Batch(
            tables=list({each.id: each for batch in shard for each in batch.tables}.values()),
            tasks=[each for batch in shard for each in batch.tasks],
            protocols=list({each for batch in shard for each in batch.protocols}),
            screenings=[each for batch in shard for each in batch.screenings],
        )
        write_snapshot(whole, next_shard(folder, starter.SCREENING_FILES))
        merge_batch(store, whole)
        shard.clear()

    try:
        for each in tasks_of(corpus, rich):
            if time.monotonic() > stop:
                break
            if each.name not in done and (each.provenance or each.name in solved):
                shard.append(screened(store, each, None if each.provenance else solved[each.name]))
            if len(shard) == SCREENINGS_PER_SHARD:
                write_shard()
    finally:
        if shard:
            write_shard()


def train(store: Store, folder: Path) -> None:
    from pipelore.metalearn.features.learning import train_version

    write_snapshot(
        Batch(model_versions=[train_version(store)]), folder / starter.FEATURE_MODEL_FILE
    )


def report(store: Store) -> None:
    screenings = store.screenings()
    tables = store.tables({task.table for task in store.tasks({each.task for each in screenings})})
    results = [result for each in screenings for result in each.features]
    print(
        f"{len(screenings)} screenings on {len(tables)} tables in "
        f"{len({table.family for table in tables})} families; "
        f"{sum(each.screened for each in screenings):,} candidates screened, {len(results):,} "
        f"stored and {sum(each.kept for each in results):,} kept"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("rich", type=Path, help="the folder that holds index.csv and raw/")
    steps = ("screen", "train", "report")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--out", type=Path, default=starter.FOLDER)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, open_store(Path(scratch, "graph.db")) as store:
        for file in starter.starter_files(given.out):
            merge_batch(store, read_snapshot(file))
        if "screen" in given.steps:
            screen_all(store, given.corpus, given.rich, given.out, given.minutes)
        if "train" in given.steps:
            train(store, given.out)
        if "report" in given.steps:
            report(store)


if __name__ == "__main__":
    main()
