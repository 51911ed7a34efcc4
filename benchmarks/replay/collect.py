"""Record every candidate's errors on the largest real task of each family, a file for each task.

Families whose results are reported elsewhere are left out, as choices are made on these recordings.
Beside that file goes a snapshot of the task and its outcomes, as a graph would hold them. Tasks
that have both are skipped, so the command can be taken up again.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.competitions import FAMILIES
from benchmarks.contest import REPORTED, corpus_entries
from benchmarks.ledger import RESULTS
from benchmarks.replay.candidates import candidates_in, compositions_for
from benchmarks.replay.recording import SNAPSHOT, Facts, Recording
from benchmarks.starter import entries_of
from pipelore.executor.config import SearchConfig
from pipelore.executor.ensemble.blend import parts_of
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.executor.workers.pool import WorkerPool
from pipelore.features.screening import ScreeningRequest
from pipelore.features.sets import FeatureSets
from pipelore.identity import content_id
from pipelore.ingest.solver import HOLDOUT_FROM_ROWS
from pipelore.ingest.sources.manifest import ManifestEntry
from pipelore.kg.location import open_store
from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import write_snapshot
from pipelore.kg.starter import SOURCE
from pipelore.metalearn.data.meta_dataset import is_for_tuning
from pipelore.metalearn.profiles.profile import profiled_record, table_record
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.registry import can_run
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.splits import Splits, split
from pipelore.tasks.task import Task

FOLDER = RESULTS / "replay"
TASKS = 300
_TRIAL_SECONDS = 30.0  # a quarter of what two cores have in a minute
_COMPOSITION_SECONDS = 15.0
_SCREENING_SECONDS = 6.0  # about what a run of 30 s gives to it


def chosen_entries(corpus: Path, rich: Path, count: int) -> list[ManifestEntry]:
    """The `count` largest, in a seeded order. Those for tuning, which are needed first, lead."""
    reported = {*corpus_entries(corpus, REPORTED).family, *FAMILIES}
    reported |= set(pd.read_csv(rich / "index.csv").family)
    tasks = pd.read_csv(corpus / "tasks.csv")
    tasks = tasks[~(tasks.synthetic | tasks.family.isin(reported))]
    # Among a table's targets, its source's own comes first.
    tasks = tasks.assign(is_own=tasks.target_basis == "source")
    tasks = tasks.sort_values(["rows", "is_own"], ascending=False, kind="stable")
    names = set(tasks.drop_duplicates("family").task[:count])
    chosen = [entry for entry in entries_of(corpus) if entry.cells["task"] in names]
    return sorted(chosen, key=lambda entry: not is_for_tuning(entry.cells["family"]))


def file_of(name: str, folder: Path) -> Path:
    return folder / f"{content_id(name)}.npz"


def splits_of(task: Task) -> Splits:
    """The folds on which the starter's outcomes were measured."""
    return split(task, folds=3 if task.rows < HOLDOUT_FROM_ROWS else 1, seed=0)


def trials_of(
    task: Task,
    pipelines: Sequence[PipelineSpec],
    composed: Sequence[PipelineSpec],
    pool: WorkerPool,
) -> list[Trial]:
    splits = splits_of(task)
    runner, folds = TrialRunner(pool, task, splits, SOURCE), len(splits.folds)

    def tried(requests: list[TrialRequest]) -> list[Trial]:
        return list(runner.trials(lambda _: requests.pop(0) if requests else None))

    runnable = [each for each in pipelines if can_run(each.plain, task.problem)]
    screening = ScreeningRequest(
        seconds=_SCREENING_SECONDS / folds, most_numbers=SearchConfig.most_numbers_combined
    )
    limit = _TRIAL_SECONDS + 2 * _SCREENING_SECONDS
    first = TrialRequest(REFERENCE.enriched, limit, features=screening)
    plain = [TrialRequest(each, _TRIAL_SECONDS) for each in runnable if each == each.plain]
    trials = tried([first, *plain, *(TrialRequest(p, _COMPOSITION_SECONDS) for p in composed)])
    screened = next(each for each in trials if each.pipeline == first.pipeline)
    if screened.prediction is not None:
        kept = [each.kept for each in screened.screenings]
        sets = FeatureSets.of(kept, is_ordered=splits.protocol.scheme == "time")
        others = [p for p in runnable if p.is_enriched and p != first.pipeline and sets.features]
        trials += tried([TrialRequest(each, _TRIAL_SECONDS, features=sets) for each in others])
    return trials


def recording_of(task: Task, family: str, trials: Sequence[Trial]) -> Recording:
    splits = trials[0].splits
    screened = next(each for each in trials if each.pipeline == REFERENCE.enriched)
    finished = [each for each in trials if each.loss(task.metric) < math.inf]
    finished = [each for each in finished if each.prediction is not None]
    finished.sort(key=lambda each: (each.loss(task.metric), each.pipeline.id))
    predictions = [np.asarray(each.prediction) for each in finished]
    truth, parts = task.truth[splits.validated], parts_of(splits)
    losses = np.array(
        [
            [task.metric.loss_on(truth[rows], each[rows]) for each in predictions]
            for rows in (parts == part for part in np.unique(parts))
        ]
    )
    facts = Facts(
        task=task.id,
        name=task.name,
        family=family,
        problem=task.problem,
        rows=task.rows,
        folds=len(splits.folds),
        part_rows=tuple(np.bincount(parts).tolist()),
        pipelines=tuple(each.pipeline.id for each in finished),
        seconds={each.pipeline.id: each.outcome.seconds for each in trials},
        screening_seconds=round(screened.screening_seconds, 3),
    )
    return Recording.of(facts, predictions, truth, parts, losses)


def snapshot_of(
    task: Task, entry: ManifestEntry, trials: Sequence[Trial], composed: Sequence[PipelineSpec]
) -> Batch:
    """Its only pipelines are the `composed` ones, as the list of candidates has the others."""
    records = list(map(pipeline_record, composed))
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "graph.db")) as empty:
        table = table_record(task, empty)
    return Batch(
        tables=[table],
        tasks=[profiled_record(task, entry.provenance)],
        operators=operator_records(records),
        pipelines=records,
        protocols=[trials[0].splits.protocol],
        outcomes=[each.outcome for each in trials],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("rich", type=Path, help="the folder that holds the rich sets' index.csv")
    parser.add_argument("--tasks", type=int, default=TASKS)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--out", type=Path, default=FOLDER)
    given = parser.parse_args()
    stop, pipelines = time.monotonic() + 60 * given.minutes, candidates_in(given.out)
    with WorkerPool() as pool:
        for entry in chosen_entries(given.corpus, given.rich, given.tasks):
            file = file_of(entry.cells["task"], given.out)
            if time.monotonic() < stop and not file.exists():
                task = entry.task()
                composed = [each for each in compositions_for(task) if each not in pipelines]
                trials = trials_of(task, pipelines, composed, pool)
                snapshot = snapshot_of(task, entry, trials, composed)
                write_snapshot(snapshot, file.with_suffix(SNAPSHOT))
                recording = recording_of(task, entry.cells["family"], trials)
                recording.save(file)
                facts = recording.facts
                print(
                    f"{facts.name}: {facts.rows} rows, {len(facts.pipelines)} of "
                    f"{len(facts.seconds)} pipelines in {sum(facts.seconds.values()):.0f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
