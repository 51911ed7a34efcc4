"""Probabilities for a classifier that gives only margins."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from pipelore.pipelines.parts.learner import Calibration, Learner, at


@dataclass(repr=False, eq=False, kw_only=True)
class CalibratedMargins(Learner):
    """scikit-learn's own calibration refuses a class with fewer rows than it has folds."""

    classifier: Any

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Self:
        self.classifier_ = clone(self.classifier)
        folds = self._inner_folds(y, groups, parts=4, used=4 if len(y) < 1_000 else 1)
        margins = []
        for train, held_out in folds:
            self.classifier_.fit(X[train], y[train], sample_weight=at(sample_weight, train))
            margins.append(self._margins(X[held_out]))
        scored = np.concatenate([held_out for _, held_out in folds])
        self.calibration_ = Calibration().fit(
            np.vstack(margins), y[scored], at(sample_weight, scored)
        )
        self.classifier_.fit(X, y, sample_weight=sample_weight)
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return self.calibration_(self._margins(X))

    def _margins(self, X: np.ndarray) -> np.ndarray:
        margins = self.classifier_.decision_function(X)
        return np.c_[-margins, margins] if margins.ndim == 1 else margins
