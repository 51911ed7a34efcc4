"""The tasks of a run: one for each target, with the table, the inputs and the folds in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from pipelore.errors import PipeloreError, listed, unknown_name
from pipelore.related.join import Joined
from pipelore.tables.names import as_keyword
from pipelore.tables.table import Table, TableSource
from pipelore.tasks.constant_targets import Constant, constant_for
from pipelore.tasks.definition import define_task, joined_for, read_for_options
from pipelore.tasks.metric_spellings import choose_metric, find_metric, is_builtin
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.sizing import models_in
from pipelore.tasks.target import UnlearnableError, has_class
from pipelore.tasks.task import Task, TaskOptions

if TYPE_CHECKING:
    from pipelore.tasks.given_rows import GivenRows

MOST_TARGETS = 500
MULTILABEL = "multilabel"  # as the problem: each target is binary
MICRO_F1 = "f1_micro"
_MOST_IN_A_NAME = 3


@dataclass(frozen=True, eq=False)
class TaskSet:
    """One target is the simple case: a set of one task."""

    tasks: tuple[Task, ...]  # never empty
    constants: tuple[Constant, ...] = ()  # for the targets from which nothing can be learned
    own_notices: tuple[str, ...] = ()
    is_pooled: bool = False  # whether they are labels whose micro F1 is the run's score

    @classmethod
    def of(cls, given: "Task | TaskSet") -> "TaskSet":
        return given if isinstance(given, TaskSet) else cls((given,))

    @property
    def targets(self) -> tuple[str, ...]:
        """All of them, in the user's order."""
        return self.tasks[0].targets or (self.tasks[0].target,)

    @property
    def name(self) -> str:
        """The first task's name, with all the targets in place of its own."""
        return name_with_targets(self.tasks[0].name, self.tasks[0].target, self.targets)

    @property
    def is_several(self) -> bool:
        return len(self.targets) > 1

    @property
    def notices(self) -> tuple[str, ...]:
        of_tasks = (notice for task in self.tasks for notice in task.notices)
        return tuple(dict.fromkeys([*of_tasks, *self.own_notices]))


def name_with_targets(name: str, target: str, targets: Sequence[str]) -> str:
    """The name of one target's task, with all the targets in place of that one."""
    together = ",".join(targets)
    if len(targets) > _MOST_IN_A_NAME:
        together = f"{targets[0]} and {len(targets) - 1} more"
    if name.endswith(f":{target}"):
        return name.removesuffix(target) + together
    return name.replace(target, together, 1)


def read_tasks(source: TableSource, options: TaskOptions, name: str | None = None) -> TaskSet:
    return define_tasks(*read_for_options(source, options), name)


def read_python_tasks(
    source: TableSource,
    options: TaskOptions,
    name: str | None = None,
    rows_of: "Callable[[Task], GivenRows] | None" = None,
) -> TaskSet:
    """`read_tasks` for Python, where the metric may be a scorer. No other interface takes code."""
    is_ours = is_builtin(options.metric)
    table, options = read_for_options(source, options)
    read = define_tasks(table, options if is_ours else replace(options, metric=None), name)
    tasks = [replace(task, given=rows_of(task)) if rows_of else task for task in read.tasks]
    if not is_ours:
        from pipelore.tasks.scorer_metric import with_scorer

        tasks = [with_scorer(task, options.metric) for task in tasks]
    return replace(read, tasks=tuple(tasks))


def define_tasks(table: Table, options: TaskOptions, name: str | None = None) -> TaskSet:
    """A task for each target. One that cannot be learned gets a constant, if another can be."""
    if as_keyword(options.problem or "") == MULTILABEL:
        options = replace(options, problem="binary")
    if len(options.targets) > MOST_TARGETS:
        raise PipeloreError(
            f"There are {len(options.targets):,} targets; the limit is {MOST_TARGETS}."
        )
    targets = tuple(dict.fromkeys(table.column(each).name for each in options.targets))
    if len(targets) < 2:
        return TaskSet((define_task(table, replace(options, target=options.targets[:1]), name),))

    from pipelore.tasks.shared_folds import SharedFolds

    joined = joined_for(table, options, targets)
    tasks, errors = list[Task](), dict[str, UnlearnableError]()
    for target in targets:
        try:
            task = _task_among(targets, table, replace(options, target=target), name, joined)
        except UnlearnableError as error:
            if table.frame[target].isna().all():
                raise
            errors[target] = error
        else:
            tasks.append(_with_the_inputs_of(tasks[0], task) if tasks else task)
    if not tasks:
        raise next(iter(errors.values()))
    notices = [*_on_the_positive_class(options, tasks), *_on_the_metric(options, tasks)]
    is_pooled = all((each.problem, each.metric.name) == ("binary", MICRO_F1) for each in tasks)
    if is_pooled:
        tasks = [replace(each, metric=METRICS["log_loss"]) for each in tasks]
        notices.append(
            "Micro F1 pools all labels. So each is modelled by log loss, and one threshold is then "
            "chosen for all."
        )
    if errors:
        notices.append(
            f"Too few rows have a second value of {listed(list(errors))} to learn from, so the "
            "model predicts a constant there, and the score leaves that out."
        )
    shared = SharedFolds(tasks[0], [models_in(each) for each in tasks])
    return TaskSet(
        tuple(replace(each, shared=shared) for each in tasks),
        tuple(constant_for(table, target, options.problem, tasks) for target in errors),
        tuple(notices),
        is_pooled,
    )


def _task_among(
    targets: tuple[str, ...],
    table: Table,
    options: TaskOptions,
    name: str | None,
    joined: Joined | None,
) -> Task:
    """The task of one target, with the metric and the positive class only if they suit its kind."""
    name = name and f"{name}:{options.target}"
    plain = replace(options, metric=None, positive=None)
    task = define_task(table, plain, name, targets=targets, joined=joined)
    is_binary, positive = task.problem == "binary", options.positive
    has_positive = is_binary and positive is not None and has_class(task.classes, positive)
    own = options if has_positive else replace(options, positive=None)
    if metric := find_metric(options.metric or ""):
        # Over several labels, scikit-learn's macro average is the mean of each one's own score.
        is_recall = is_binary and as_keyword(options.metric) == "recall_macro"
        own = replace(own, metric="recall" if is_recall else metric.name)
        is_guessed = options.problem is None and table.column(task.target).kind == "numeric"
        may_be_amounts = is_guessed and task.problem == "multiclass"
        if task.problem not in metric.problems and not (
            may_be_amounts and metric.problems == ("regression",)
        ):
            own = replace(own, metric=None)
    if own.metric is None and own.positive is None:
        return task
    return define_task(table, own, name, targets=targets, joined=joined)


def _on_the_positive_class(options: TaskOptions, tasks: Sequence[Task]) -> list[str]:
    """Refuse a positive class that no binary target has, and name the targets that lack it."""
    if options.positive is None:
        return []
    if not (binary := [each for each in tasks if each.problem == "binary"]):
        raise PipeloreError("--positive applies to binary targets only, but there is none.")
    lacking = [each.target for each in binary if each.options.positive is None]
    if len(lacking) == len(binary):
        classes = dict.fromkeys(str(label) for each in binary for label in each.classes)
        raise unknown_name("class", str(options.positive), list(classes))
    if not lacking:
        return []
    return [f"The class {options.positive!r} is not in {listed(lacking)}, so the default applies."]


def _on_the_metric(options: TaskOptions, tasks: Sequence[Task]) -> list[str]:
    """Refuse a metric that suits no target, and name the targets that it does not suit."""
    others = [each for each in tasks if options.metric and not each.options.metric]
    if len(others) == len(tasks):
        choose_metric(options.metric, others[0].problem)
    return [
        f"The metric {options.metric} does not apply to {each.target!r}, a {each.problem} target, "
        f"so that is judged by {each.metric.label}. To read all targets alike, set --problem."
        for each in others
    ]


def _with_the_inputs_of(first: Task, task: Task) -> Task:
    """`task` without its own copy of the inputs, if it has the rows of `first`."""
    if not np.array_equal(first.row_numbers, task.row_numbers):
        return task
    spare = first.spare_values if first.spare == task.spare else task.spare_values
    return replace(task, table=first.table, features=first.features, spare_values=spare)
