"""Probabilities for a classifier that gives only margins."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from pipelore.pipelines.parts.learner import Learner


@dataclass(repr=False, eq=False, kw_only=True)
class CalibratedMargins(Learner):
    """Calibrates a classifier's margins on inner folds (Platt scaling).

    scikit-learn's own calibration refuses a class with fewer rows than it has folds.
    """

    classifier: Any

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
    ) -> Self:
        self.classifier_ = clone(self.classifier)
        self.calibration_ = self._fit_calibrated(
            self.classifier_,
            self._margins,
            X,
            y,
            sample_weight,
            self._inner_folds(y, groups, times),
        )
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        return self.calibration_(self._margins(X))

    def _margins(self, X: np.ndarray) -> np.ndarray:
        margins = self.classifier_.decision_function(X)
        return np.c_[-margins, margins] if margins.ndim == 1 else margins
