"""A run's plan: its task, options and splits. Making one finds the user's mistakes early."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from pipelore.errors import PipeloreError
from pipelore.executor.ensemble.leaderboard import EnsembleCandidates
from pipelore.executor.options import RunOptions
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.cases import Case
from pipelore.tasks.sizing import DEFAULT_BUDGET, first_sample, splits_for
from pipelore.tasks.splits import Splits, as_scored, split
from pipelore.tasks.task import Task
from pipelore.tasks.validation_table import read_validation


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

    @cached_property
    def scored(self) -> Task:
        """`measured`, with the weights by which a sample's validated rows stand for all."""
        return as_scored(self.measured, self.splits)


def plan_run(task: Task, options: RunOptions) -> Plan:
    _check_goal(task, options.goal)
    budget = None if options.trials else float(options.budget or DEFAULT_BUDGET)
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
    return Plan(
        task, options, budget, measured, whole, first_sample(measured, whole, budget), notices
    )


def own_splits(task: Task, options: RunOptions, budget: float | None) -> Splits:
    """Pipelore's folds: as many as the user asked for, or else as suit the budget."""
    if options.cv is None:
        return splits_for(task, budget, options.seed)
    return split(task, folds=int(options.cv), seed=options.seed)


def _check_goal(task: Task, goal: float | None) -> None:
    if goal is not None and task.metric.loss(goal) < 0:
        best = f"{'most' if task.metric.higher_is_better else 'least'} {task.metric.best_score:g}"
        raise PipeloreError(f"--goal cannot be {goal:g}, as {task.metric.label} is at {best}.")
