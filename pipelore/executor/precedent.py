"""What the graph knows of the very task that a run is about to try."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Self

import numpy as np

from pipelore.kg.records import Outcome
from pipelore.kg.store import Store
from pipelore.metalearn.experience import FAILED, losses_of
from pipelore.tables.metrics import Metric
from pipelore.tables.protocol import Protocol

_WINNERS_WITHOUT_A_BLEND = 3


class Precedent:
    def __init__(self, outcomes: Iterable[Outcome], protocol: Protocol, metric: Metric) -> None:
        """`outcomes` may be under several protocols. The run's own is `protocol`."""
        by_protocol: dict[str, dict[str, Outcome]] = defaultdict(dict, {protocol.id: {}})
        for outcome in outcomes:
            by_protocol[outcome.protocol][outcome.pipeline] = outcome
        self.own = by_protocol[protocol.id]
        self._groups = list(by_protocol.values())
        self._protocol, self._metric = protocol, metric
        self.settled = {
            id: outcome
            for group in reversed(self._groups)
            for id, outcome in group.items()
            if outcome.is_conclusive or outcome.status == "partial"
        }

    @classmethod
    def read(cls, store: Store, task: str, protocol: Protocol, metric: Metric) -> Self:
        """Other folds of the same rows count too, but not a sample or another validation table."""
        rows_of = attrgetter("rows", "trained", "validation", "origin")
        alike = {other.id for other in store.protocols() if rows_of(other) == rows_of(protocol)}
        outcomes = [outcome for outcome in store.outcomes([task]) if outcome.protocol in alike]
        return cls(outcomes, protocol, metric)

    def winners(self, allowed: Collection[str]) -> list[str]:
        """Under each protocol, the best and the other members of its blend, best first."""
        winners = []
        for group in self._groups:
            losses = {id: loss for id, loss in self.losses(group).items() if id in allowed}
            ranked = sorted(losses, key=losses.__getitem__)
            blended = [id for id in ranked if group[id].blend_weight]
            winners += [*ranked[:1], *blended] if blended else ranked[:_WINNERS_WITHOUT_A_BLEND]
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
