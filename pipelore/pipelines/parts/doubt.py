"""Down-weight training rows whose target is probably wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelore.checks.labels import doubts_of
from pipelore.pipelines.parts.boosting import LightGBM
from pipelore.pipelines.parts.learner import at

_PARTS = 3
_WEIGHT_OF_A_SUSPECT = 0.1


@dataclass(repr=False, eq=False, kw_only=True)
class DoubtLabels(LightGBM):
    """Finds suspect targets by out-of-fold predictions within the training rows alone."""

    def weights(
        self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, categorical: Sequence[int]
    ) -> np.ndarray:
        # These folds choose no setting, and rows of any time may show that a label is wrong.
        expected = np.eye(y.max() + 1)[y] if self.classify else y.copy()
        for train, held_out in self._inner_folds(y, groups, None, parts=_PARTS, used=_PARTS):
            self.fit(X[train], y[train], groups=at(groups, train), categorical=categorical)
            expected[held_out] = self.estimate(X[held_out])
        return np.where(doubts_of(y, expected) > 0, _WEIGHT_OF_A_SUSPECT, 1.0)
