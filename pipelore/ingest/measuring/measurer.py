"""Measure the reference and some outside pipelines on a task, in worker processes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import Trial, TrialRequest, outcome_of
from pipelore.executor.workers import pool as workers
from pipelore.executor.workers.jobs import Failure
from pipelore.ingest.live_estimators import own_estimators
from pipelore.ingest.source import LiveEstimator
from pipelore.kg.records import Outcome
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.given_rows import GivenRows
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

_LEAST_SHARE = 0.02  # of the budget, below which no trial starts
_MORE_TIME = 1.2  # times its earlier limit, for which a trial that timed out starts again


def usual_splits(task: Task) -> Splits:
    """The folds of a run with no options, which can therefore go on from these outcomes."""
    return plan_run(task, RunOptions()).splits


class Measurer:
    """Its workers start with the first trial, and end when `stack` is closed."""

    def __init__(
        self, source: str, budget: float, stack: ExitStack, objects: Mapping[str, LiveEstimator]
    ) -> None:
        """`objects` are fitted in place of the pipelines with their ids."""
        self._source, self._budget, self._stack, self._objects = source, budget, stack, objects

    def trials(
        self,
        task: Task,
        splits: Splits,
        theirs: Sequence[PipelineSpec],
        recommended: PipelineSpec | None,
        known: Mapping[str, Outcome],
    ) -> Iterator[Trial]:
        """Run the reference, `theirs` in order, and `recommended`, until the budget is spent.

        The `known` outcomes are not measured again, but count against the budget. So an ingestion
        that is resumed ends where one without a break would, and one that is repeated does nothing.
        """
        left, runner = self._budget, None
        pipelines = {each.id: each for each in (REFERENCE, *theirs, recommended) if each}
        for pipeline in pipelines.values():
            limit = min(left, self._budget / 2) if pipeline in theirs[:-1] else left
            outcome = known.get(pipeline.id)
            if left >= _LEAST_SHARE * self._budget and is_wanted(outcome, limit):
                runner = runner or TrialRunner(self._pool, task, splits, self._source)
                for trial in self._trial(runner, TrialRequest(pipeline, limit)):
                    outcome = trial.outcome
                    if outcome.status == "timeout":
                        # One fold's share of the limit ends it, long before the whole is used.
                        outcome = structs.replace(outcome, limit=round(limit, 3))
                    yield replace(trial, outcome=outcome)
            left -= outcome.seconds if outcome else 0.0

    def _trial(self, runner: TrialRunner, request: TrialRequest) -> Iterator[Trial]:
        pipeline, waiting = request.pipeline, [request]
        if live := self._objects.get(pipeline.id):
            task, splits = runner.task, runner.splits
            task = replace(task, given=replace(GivenRows.of_a_table(task), X=live.inputs))
            try:
                [own] = own_estimators([live.estimator], task)
            except PipeloreError as error:  # such as one that holds an open connection
                failure = Failure("failed", "OSError", str(error).replace(" in --pipeline", ""))
                outcome = outcome_of(task, request, splits, [failure], failure, None)
                outcome = structs.replace(outcome, source=self._source)
                return iter([Trial(pipeline, splits, outcome, cause=failure.message)])
            runner = replace(runner, task=task, own=[replace(own, pipeline=pipeline)])
        return runner.trials(lambda running: waiting.pop() if waiting else None)

    @cached_property
    def _pool(self) -> workers.WorkerPool:
        return self._stack.enter_context(workers.WorkerPool())


def is_wanted(earlier: Outcome | None, limit: float) -> bool:
    """Whether a trial with this limit could tell more than the `earlier` outcome does."""
    if earlier is None:
        return True
    if earlier.status == "timeout":
        return limit > _MORE_TIME * (earlier.limit or 0.0)
    return not earlier.is_conclusive
