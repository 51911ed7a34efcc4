"""Plan and carry out a run for each target of a `TaskSet`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from pipelore.errors import PipeloreError
from pipelore.executor import run
from pipelore.executor.downloads import with_weights
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan, plan_run, rows_to_predict
from pipelore.executor.run_set import Results
from pipelore.executor.workers.pool import RunPool
from pipelore.kg.store import Store
from pipelore.tables.io.unpacking import STANDARD_INPUT, Upload, called, opened
from pipelore.tables.table import TableSource
from pipelore.tasks.target import UnlearnableError
from pipelore.tasks.task import Task
from pipelore.tasks.task_set import TaskSet

if TYPE_CHECKING:
    from pipelore.tasks.rows_to_predict import RowsToPredict


def plan_set(
    tasks: TaskSet, options: RunOptions, options_for: Callable[[RunOptions, Task], RunOptions]
) -> tuple[TaskSet, list[Plan]]:
    """A plan for each target that can be validated, and `tasks` with a notice of any other."""
    tasks, options = _described(tasks, options)
    if options.max_latency:
        options = replace(options, max_latency=options.max_latency / len(tasks.tasks))
    if tasks.is_pooled and options.goal is not None:
        raise PipeloreError("--goal is for each target alone, so it cannot be for their micro F1.")
    _check_criterion(tasks, options)
    if tasks.is_several:
        options = replace(options, validation=_rereadable(options.validation))
    plans, errors, test = [], {}, rows_to_predict(tasks.tasks, options)
    for task in tasks.tasks:
        try:
            plans.append(_plan(task, options_for(options, task), test, tasks.is_several))
        except UnlearnableError as error:
            errors[task.target] = error
    if not plans:
        raise next(iter(errors.values()))
    notices = (f"The model predicts a constant for {name!r}. {e}" for name, e in errors.items())
    return replace(tasks, own_notices=(*tasks.own_notices, *notices)), plans


def _check_criterion(tasks: TaskSet, options: RunOptions) -> None:
    if (criterion := options.criterion) is None:
        return
    if not any(task.problem == "binary" for task in tasks.tasks):
        first = tasks.tasks[0]
        found = f"has {len(first.classes)} classes" if first.classes else "is a number"
        raise PipeloreError(
            f"{criterion.flag} chooses between two classes, but {first.target!r} {found}."
        )
    if tasks.is_pooled:
        raise PipeloreError(
            f"{criterion.flag} gives each label its own threshold, but micro F1 has one for all. "
            "Choose another --metric."
        )


def _described(tasks: TaskSet, options: RunOptions) -> tuple[TaskSet, RunOptions]:
    """The options with the constraints of the description, and the tasks with the reasons."""
    if not (text := tasks.tasks[0].options.describe):
        return tasks, options
    from pipelore.executor.described import described_run

    options, notices = described_run(options, text)
    told = tuple(replace(each, notices=(*each.notices, *notices)) for each in tasks.tasks)
    return replace(tasks, tasks=told), options


def _plan(task: Task, options: RunOptions, test: "RowsToPredict | None", is_several: bool) -> Plan:
    """One of several targets takes folds if the validation table cannot score it."""
    try:
        return plan_run(task, options, test)
    except UnlearnableError:
        if options.validation is None or not is_several:
            raise
    plan = plan_run(task, replace(options, validation=None, validation_sheet=None), test)
    notice = "The validation table has too few of its values, so it is scored on folds instead."
    return replace(plan, notices=[*plan.notices, notice])


def _rereadable(table: TableSource | None) -> TableSource | None:
    """Each target reads the validation table, and a pipe can be read only once."""
    if not isinstance(table, str | Path) or not (
        (file := Path(table)) == STANDARD_INPUT or file.is_fifo()
    ):
        return table
    with ExitStack() as stack:
        return Upload(called(file), opened(file, stack).read())


def with_all_weights(
    plans: Sequence[Plan], store: Store, cores: int, announce: Callable[[str], None]
) -> tuple[list[Plan], float]:
    """`with_weights` for all targets. They have the same inputs, and so the same encoders."""
    first, seconds = with_weights(plans[0], store, cores, announce)
    failures = first.notices[len(plans[0].notices) :]
    return [replace(each, notices=[*each.notices, *failures]) for each in plans], seconds


def execute_set(
    tasks: TaskSet,
    plans: Sequence[Plan],
    store: Store,
    pool: RunPool,
    started: float,
    **hooks: Unpack[run.Hooks],
) -> Results:
    """As `run.execute`, for all `plans` within one budget."""
    if not tasks.is_several:
        return Results.of(tasks, run.execute(plans[0], store, pool, started, **hooks))
    from pipelore.executor.targets.several import execute_several

    return execute_several(tasks, plans, store, pool, started, hooks)
