"""A run's plan: its task, options and splits. Making one finds the user's mistakes early."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

from pipelore.errors import PipeloreError, listed
from pipelore.executor.ensemble.leaderboard import EnsembleCandidates
from pipelore.executor.options import RunOptions
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.names import locate
from pipelore.tasks.cases import Case
from pipelore.tasks.sizing import DEFAULT_BUDGET, first_sample, splits_for
from pipelore.tasks.splits import Splits, as_scored, split
from pipelore.tasks.task import Task
from pipelore.tasks.validation_table import read_validation

if TYPE_CHECKING:
    from pipelore.executor.earlier_run import EarlierBlend
    from pipelore.tasks.rows_to_predict import RowsToPredict


@dataclass(frozen=True)
class Plan:
    task: Task
    options: RunOptions
    budget: float | None
    measured: Task  # with the rows of a validation table, if there is one
    whole: Splits
    splits: Splits  # on which pipelines are first tried: `whole`, or a sample of it
    notices: Sequence[str]
    # The rest is for the searches that follow the main one.
    case: Case | None = None
    pipelines: Sequence[PipelineSpec] = ()  # to try in place of a search, for this `reason`
    reason: str = ""
    blend: EnsembleCandidates | None = None  # to score as it is, in place of choosing one
    refits: bool = True  # whether the blend's members go on to train on more rows
    first: Sequence[PipelineSpec] = ()  # those that `options.first` names
    test: "RowsToPredict | None" = None  # for which `task` has been arranged

    @cached_property
    def refitted(self) -> "EarlierBlend | None":
        """The blend of an earlier run that this search is to train again, if it is a refit."""
        earlier = self.options.earlier.get(self.task.target)
        return earlier.blend_for(self.task, self.case) if earlier else None

    @cached_property
    def scored(self) -> Task:
        """`measured`, with the weights and the metric by which to judge the validated rows."""
        task = as_scored(self.measured, self.splits)
        is_one_period = self.splits.protocol.scheme == "time" and len(self.splits.folds) == 1
        if is_one_period and task.metric.adjustment_rule:
            return replace(task, metric=task.metric.for_one_period())
        return task


def rows_to_predict(tasks: Sequence[Task], options: RunOptions) -> "RowsToPredict | None":
    """The rows of `--test`, read once for all the targets and compared with the training rows."""
    if options.test is None:
        if options.test_sheet is not None:
            raise PipeloreError("--test-sheet names a sheet of --test. Give that file too.")
        return None
    from pipelore.checks.comparison import compared_rows

    # A number of folds says nothing of which rows they hold out.
    has_folds = options.validation is not None or not isinstance(options.cv, Integral | None)
    test = compared_rows(tasks, options.test, options.test_sheet, has_folds=has_folds)
    if options.own or options.estimators:
        _require_every_column(tasks[0], test)
    return test


def _require_every_column(task: Task, test: "RowsToPredict") -> None:
    """A user's estimator may pick columns by name or position, so none can be left out for it."""
    from pipelore.predictor.given_layout import GivenLayout

    assert task.given is not None
    names = [name for name in GivenLayout.of(task.given.X).names if name not in task.targets]
    places = zip(names, locate(names, test.given.columns.tolist()), strict=True)
    if lacking := [name for name, place in places if place is None or name in test.left_out]:
        raise PipeloreError(
            f"Your estimator is given every column, but --test has no values of "
            f"{listed(lacking)}. Leave that out of the training rows too."
        )


def plan_run(task: Task, options: RunOptions, test: "RowsToPredict | None" = None) -> Plan:
    """`test` spares reading `options.test` again, where a run has several targets."""
    _check_goal(task, options.goal)
    budget = None if options.trials else float(options.budget or DEFAULT_BUDGET)
    if test := test or rows_to_predict([task], options):
        task = test.arrange(task)
    notices: list[str] = []
    if options.validation is not None:
        given = options.validation, options.validation_sheet
        measured, whole, notices = read_validation(task, *given, options.seed)
    elif options.cv is None or isinstance(options.cv, Integral):
        measured, whole = task, own_splits(task, options, budget)
        if options.cv and len(whole.folds) < int(options.cv):
            notices.append(f"The rows can fill only {len(whole.folds)} of the {options.cv} folds.")
    else:
        from pipelore.tasks.given_folds import given_splits

        measured, whole, notices = given_splits(task, options.cv, options.seed)
    if options.trials and options.budget:
        notices.append("A number of trials was given, so the budget is ignored.")
    notices += test.notices if test else ()
    splits = first_sample(measured, whole, budget)
    plan = Plan(task, options, budget, measured, whole, splits, notices, test=test)
    notices += plan.refitted.notices() if plan.refitted else ()
    return plan


def own_splits(task: Task, options: RunOptions, budget: float | None) -> Splits:
    """Pipelore's folds: as many as the user asked for, or else as suit the budget."""
    if options.cv is None:
        return splits_for(task, budget, options.seed)
    return split(task, folds=int(options.cv), seed=options.seed)


def _check_goal(task: Task, goal: float | None) -> None:
    if goal is not None and task.metric.loss(goal) < 0:
        best = f"{'most' if task.metric.higher_is_better else 'least'} {task.metric.best_score:g}"
        raise PipeloreError(f"--goal cannot be {goal:g}, as {task.metric.label} is at {best}.")
