"""Keep a submission from the best blend so far on disk, in case the run is killed."""

import math
import time
from collections.abc import Callable, Mapping

from pipelore.checks.sample import Sample
from pipelore.executor.ensemble.assembly import assemble
from pipelore.executor.results import run_record
from pipelore.executor.results.row_predictions import TargetPredictions, predict_target
from pipelore.executor.run_set import model_set
from pipelore.executor.search.loop import BestSoFar
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import models_of
from pipelore.tasks.task_set import TaskSet

_SHARE_OF_THE_TIME = 0.04  # so far, that all interim submissions together may take
_SHARE_FOR_THE_FIRST = 0.1  # of the budget
_GROWTH = 1.2  # of the time so far, from one submission to the next


class Pace:
    """Says when to write: often early on, when blends change most, and never at much cost."""

    def __init__(self, budget: float | None) -> None:
        self._budget = budget or math.inf
        self._spent = self._latest_cost = 0.0
        self._latest: float | None = None

    def is_due(self, elapsed: float) -> bool:
        """Whether enough of the run has passed since the latest submission."""
        return self._latest is None or elapsed >= _GROWTH * self._latest

    def can_afford(self, elapsed: float, expected: float, *, is_urgent: bool = False) -> bool:
        """An urgent one may draw on half of the whole budget's share ahead of time."""
        if self._latest is None:
            return expected <= _SHARE_FOR_THE_FIRST * self._budget
        time_so_far = max(elapsed, self._budget / 2) if is_urgent else elapsed
        return self._spent + max(expected, self._latest_cost) <= _SHARE_OF_THE_TIME * time_so_far

    def note(self, elapsed: float, cost: float) -> None:
        self._spent += cost
        self._latest, self._latest_cost = elapsed, cost


class InterimSubmissions:
    def __init__(
        self,
        tasks: TaskSet,
        started: float,
        write: Callable[[Mapping[str, TargetPredictions]], None],
    ) -> None:
        """A target that has no model yet gets a constant in what `write` is given."""
        self._tasks, self._started, self._write = tasks, started, write
        self._pace: Pace | None = None
        self._searches: dict[str, BestSoFar] = {}
        self._written: dict[str, object] = {}  # what each target's predictions were made by
        self._predictions: dict[str, TargetPredictions] = {}

    def offer(self, best: BestSoFar) -> None:
        """Write a submission if one is due, and some target's blend has changed."""
        plan, began = best.plan, time.monotonic()
        self._searches[plan.task.target] = best
        pace = self._pace = self._pace or Pace(plan.budget)
        elapsed, has_a_gap = began - self._started, len(self._written) < len(self._searches)
        if not (has_a_gap or pace.is_due(elapsed)):
            return
        blends = {target: _fits_in(each) for target, each in self._searches.items()}
        changed = [self._searches[t] for t, each in blends.items() if each != self._written.get(t)]
        times = [each.prediction_time() for each in changed]
        expected = sum(each.pipelines for each in times)
        if not changed or not pace.can_afford(elapsed, expected, is_urgent=has_a_gap):
            return
        try:
            self._submit(changed)
            self._written = blends
        finally:
            # The test rows are encoded only once, and the final submission needs that too.
            encoding = max(each.encoders for each in times)
            pace.note(elapsed, max(expected, time.monotonic() - began - encoding))

    def _submit(self, changed: list[BestSoFar]) -> None:
        test = changed[0].plan.test
        assert test is not None
        for each in changed:
            model = _model_of(each)
            self._predictions[model.record.target] = predict_target(test, model)
        for each_model in models_of(model_set("", self._tasks, [model])):
            if (target := each_model.record.target) not in self._predictions:
                self._predictions[target] = predict_target(test, each_model)
        self._write(self._predictions)


def _fits_in(best: BestSoFar) -> object:
    """The blend's fitted pipelines and their weights."""
    ensemble = best.leaderboard.ensemble()
    return ensemble and [(entry.files(), weight) for entry, weight in ensemble.members]


def _model_of(best: BestSoFar) -> Model:
    """The model that the run would save if it ended now."""
    result = best.result()
    context = result.state.task_context
    record = run_record.opened(result.plan, context, "")
    record = run_record.closed(record, context, result, {}, (), was_stopped=True)
    sample = context.sample or Sample.of(result.plan.task)
    return assemble(sample, record, list(result.files.values()))
