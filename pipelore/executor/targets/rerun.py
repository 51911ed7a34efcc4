"""Make the model of a run with several targets again, one target after another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from pipelore.executor.rerun import Rebuilt, Rerun, changes_in, rerun, table_of
from pipelore.executor.run_set import model_set
from pipelore.executor.targets.record import RunSetRecord
from pipelore.executor.trials.trial import Trial
from pipelore.executor.workers.pool import Pool
from pipelore.predictor.model_set import ModelSet
from pipelore.related.sources import Related
from pipelore.tasks.constant_targets import constant_for
from pipelore.tasks.task import Task
from pipelore.tasks.task_set import TaskSet


@dataclass(frozen=True)
class RebuiltSet:
    model: ModelSet
    record: RunSetRecord
    tasks: tuple[Task, ...]  # of the record's runs
    scores_checked: int


def rerun_targets(
    record: RunSetRecord,
    pool: Pool,
    table: Path | None = None,
    validation: Path | None = None,
    on_trial: Callable[[Trial], None] | None = None,
    related: Related = (),
    saved_weights: Sequence[Path] = (),
) -> Rerun[RebuiltSet]:
    """`rerun` for each target of a run. One that had no model gets a constant again."""
    read = table_of(record.runs[0], table)
    differences, parts = list[str](), list[Rebuilt]()
    for run in record.runs:
        own = rerun(run, pool, table, validation, on_trial, related, saved_weights, read)
        assert run.setup is not None
        of_the_table = set(changes_in(read, run.setup))
        differences += [
            each if each in of_the_table else f"For {run.setup.target!r}: {each}"
            for each in own.differences
        ]
        if own.rebuilt is None:
            return Rerun(differences, own.libraries)
        parts.append(own.rebuilt)
    tasks = tuple(each.task for each in parts)
    lacking = [name for name in record.targets if name not in {each.target for each in tasks}]
    constants = tuple(constant_for(read, name, None, tasks) for name in lacking)
    model = model_set(record.id, TaskSet(tasks, constants), [each.model for each in parts])
    record = structs.replace(record, runs=tuple(each.record for each in parts))
    if differences:
        record = structs.replace(record, score=None, interval=None)
    checked = sum(each.scores_checked for each in parts)
    return Rerun(differences, own.libraries, RebuiltSet(model, record, tasks, checked))
