"""How large a model may be: which members and fits are worth what they add to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelore.executor.ensemble.entries import Entry
from pipelore.pipelines.pretrained import encoders_of
from pipelore.tasks.metrics import Metric
from pipelore.tasks.sizing import DEFAULT_BUDGET
from pipelore.tasks.truth import Truth

# A smaller member always stays, as dropping those that seem idle on the validated rows overfits.
_FREE_MEGABYTES = 10
_LEAST_SHARE_OF_ANY_FIT = 0.015


@dataclass(frozen=True)
class SizePolicy:
    # Beside a member's fit on all rows, those of its folds add little, and each takes time.
    least_share_of_a_fit: float = 0.1  # of the blend
    gain_per_megabyte: float = 1e-4  # the share of the loss that a large member must remove
    most_megabytes: float = 100.0  # beyond which no member gets a further fit

    @classmethod
    def for_budget(cls, budget: float | None) -> Self:
        """Whoever spends more than a minute on a model cares less for its size."""
        factor, usual = max(1.0, (budget or 0.0) / DEFAULT_BUDGET), cls()
        return cls(
            max(_LEAST_SHARE_OF_ANY_FIT, usual.least_share_of_a_fit / factor),
            usual.gain_per_megabyte / factor,
        )

    def too_costly(
        self, members: Sequence[tuple[Entry, float]], truth: Truth, metric: Metric
    ) -> Entry | None:
        """The member that falls shortest of paying for its size, if any does."""
        sizes = {entry: _megabytes_added(entry, members) for entry, _ in members}
        large = [entry for entry, size in sizes.items() if size > _FREE_MEGABYTES]
        if not large or len(members) == 1:
            return None

        def loss(without: Entry | None) -> float:
            rest = [(entry.prediction, weight) for entry, weight in members if entry is not without]
            blended = np.average([e for e, _ in rest], axis=0, weights=[w for _, w in rest])
            return truth.mean(metric.row_loss.per_row(truth, blended))

        whole = loss(None)
        lacking = {e: whole * (1 + self.gain_per_megabyte * sizes[e]) - loss(e) for e in large}
        worst = max(large, key=lacking.__getitem__)
        return worst if lacking[worst] > 0 else None


def _megabytes_added(entry: Entry, members: Sequence[tuple[Entry, float]]) -> float:
    """Those of its first fit, and of the pretrained weights that no other member needs."""
    shared = {
        e.weights for other, _ in members if other is not entry for e in encoders_of(other.pipeline)
    }
    own = {each.weights for each in encoders_of(entry.pipeline)} - shared
    return entry.megabytes + sum(each.megabytes for each in own)
