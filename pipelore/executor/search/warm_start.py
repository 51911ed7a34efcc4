"""A task's outcomes in earlier runs: its winners are fitted again, and its losers skipped."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Self

import numpy as np

from pipelore.kg.records import Outcome
from pipelore.kg.store import Store
from pipelore.metalearn.data.run_conditions import RunConditions
from pipelore.metalearn.data.task_results import FAILED, losses_of
from pipelore.tasks.metrics import DEFAULT_METRICS, Metric
from pipelore.tasks.protocol import Protocol

_WINNERS_WITHOUT_A_BLEND = 3
_SCORED = ("complete", "partial")
# What must be the same for an outcome under one protocol to say anything under another.
_SETTING = attrgetter(
    *("rows", "trained", "validation", "origin"),
    *("version", "commoner_is_positive", "objective", "case", "cv", "metric"),
)


class WarmStart:
    def __init__(
        self,
        outcomes: Iterable[Outcome],
        protocol: Protocol,
        metric: Metric,
        is_on_equal_terms: Callable[[Outcome], bool] = lambda _: True,
    ) -> None:
        """`outcomes` may be under several protocols. The run's own is `protocol`."""
        by_protocol: dict[str, dict[str, Outcome]] = defaultdict(dict, {protocol.id: {}})
        for outcome in outcomes:
            if outcome.status != "partial" or is_on_equal_terms(outcome):
                by_protocol[outcome.protocol][outcome.pipeline] = outcome
        self.own = by_protocol[protocol.id]
        self._groups = list(by_protocol.values())
        self._protocol, self._metric = protocol, metric
        # Not worth another trial, unless among the winners.
        self.settled = {
            id: outcome
            for group in reversed(self._groups)
            for id, outcome in group.items()
            if (is_on_equal_terms(outcome) if outcome.status in _SCORED else outcome.is_conclusive)
        }

    @classmethod
    def read(
        cls,
        store: Store,
        task: str,
        protocol: Protocol,
        metric: Metric,
        conditions: RunConditions | None = None,
    ) -> Self:
        """Other folds of the same rows count too, but not a sample or another validation table."""
        alike = {other.id for other in store.protocols() if _SETTING(other) == _SETTING(protocol)}
        outcomes = [outcome for outcome in store.outcomes([task]) if outcome.protocol in alike]
        if conditions is None or not outcomes:
            return cls(outcomes, protocol, metric)
        runs = {run.id: run for run in store.runs([task])}
        equal = [run for run in runs.values() if RunConditions.of_run(run) == conditions]
        # An outcome names the first run that measured it, and a later one may have tried it again.
        again = {id for run in equal if run.protocol in alike for id, _ in run.picks}
        is_default = conditions.is_open and metric in DEFAULT_METRICS.values()

        def is_on_equal_terms(outcome: Outcome) -> bool:
            run = runs.get(outcome.run or "")
            return outcome.pipeline in again or (run in equal if run else is_default)

        return cls(outcomes, protocol, metric, is_on_equal_terms)

    def winners(self, allowed: Collection[str]) -> list[str]:
        """Under each protocol, the best and the other members of its blend, best first."""
        winners = []
        for group in self._groups:
            losses = {id: loss for id, loss in self.losses(group).items() if id in allowed}
            ranked = sorted(losses, key=losses.__getitem__)
            blended = [id for id in ranked if group[id].blend_weight]
            leaders = ranked[:_WINNERS_WITHOUT_A_BLEND]
            is_decided = blended and self.settled.keys() >= set(leaders)
            winners += [*(leaders[:1] if is_decided else leaders), *blended]
        return list(dict.fromkeys(winners))

    def losses(self, outcomes: Mapping[str, Outcome]) -> dict[str, float]:
        losses = losses_of(outcomes.values(), self._protocol, self._metric.name)
        return {id: loss for id, loss in losses.items() if loss != FAILED}

    def optimism(self, refitted: Collection[str]) -> float:
        """How much too low a loss is that is estimated from `refitted` alone.

        They were singled out on every fold, so choosing among them on other folds is no safeguard.
        Choosing among all that were tried is, and the stored scores show the difference.
        """
        gaps = [0.0]
        for group in self._groups:
            known = [id for id in self.losses(group) if group[id].status == "complete"]
            if chosen := [group[id] for id in known if id in refitted]:
                gaps.append(
                    self._cross_fitted([group[id] for id in known]) - self._cross_fitted(chosen)
                )
        return max(gaps)

    def _cross_fitted(self, outcomes: Sequence[Outcome]) -> float:
        """The mean loss on each fold of the pipeline that is best on the others."""
        scores = np.array([outcome.scores[self._metric.name] for outcome in outcomes], dtype=float)
        scores = scores[:, np.isfinite(scores).all(axis=0)]
        if scores.shape[1] < 2:
            return 0.0
        losses = 1 - scores if self._metric.higher_is_better else scores
        best = (losses.sum(axis=1, keepdims=True) - losses).argmin(axis=0)
        return float(losses[best, np.arange(len(best))].mean())
