"""The last step of every pipeline: it lets any learner take any labels, target and weights."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import has_fit_parameter

from pipelore.pipelines.parts.frames import as_matrix, positions

TargetScale = Literal["untouched", "linear", "log", "sqrt"]


@dataclass(repr=False, eq=False)
class _Adapter(BaseEstimator):
    learner: Any
    weigher: Any = None  # gives a factor on each training row's weight

    def _fit_learner(
        self, X: pd.DataFrame, y: np.ndarray, weights: Any, groups: Any, deadline: float
    ) -> None:
        self.learner_ = clone(self.learner)
        matrix, categorical = as_matrix(X), positions(X, "categories")
        weights = None if weights is None else np.asarray(weights, dtype=float)
        groups = None if groups is None else np.asarray(groups)
        if self.weigher is not None:
            factors = clone(self.weigher).weights(matrix, y, groups, categorical)
            weights = factors if weights is None else factors * weights
        offered = {"sample_weight": weights, "groups": groups, "categorical": categorical}
        if weights is not None and not has_fit_parameter(self.learner_, "sample_weight"):
            rows = _repeat_by_weight(weights)
            matrix, y, offered = matrix[rows], y[rows], {"categorical": categorical}
        offered["deadline"] = deadline
        taken = {
            name: value for name, value in offered.items() if has_fit_parameter(self.learner_, name)
        }
        self.learner_.fit(matrix, y, **taken)


def _repeat_by_weight(weights: np.ndarray) -> np.ndarray:
    """Every row once, so that no class vanishes, and the heavy ones more often."""
    copies = np.maximum(1, np.round(2 * weights / weights.mean())).astype(int)
    return np.repeat(np.arange(len(weights)), copies)


@dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, _Adapter):
    """Hands `learner` classes numbered from zero, and gives the user's labels back."""

    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        deadline: float = math.inf,
    ) -> Self:
        self.classes_, codes = np.unique(np.asarray(y), return_inverse=True)
        self.order_, self.factors_ = np.arange(len(self.classes_)), np.ones(len(self.classes_))
        # No sample justifies certainty, and log loss punishes it without bound.
        self.doubt_ = 0.1 / len(codes)
        if len(self.classes_) > 1:
            self._fit_learner(X, codes, sample_weight, groups, deadline)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        if len(self.classes_) == 1:
            return np.ones((len(X), 1))
        probabilities = self.learner_.predict_proba(as_matrix(X)).astype(float)[:, self.order_]
        probabilities += self.doubt_ / len(self.classes_)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[(self.predict_proba(X) * self.factors_).argmax(axis=1)]

    def relabel(self, labels: np.ndarray, factors: np.ndarray) -> None:
        """Give each class a label, and a factor on its probability when a label is picked."""
        self.order_ = np.argsort(labels)
        self.classes_, self.factors_ = labels[self.order_], factors[self.order_]


@dataclass(repr=False, eq=False)
class Regressor(RegressorMixin, _Adapter):
    """Hands `learner` a standardised target on the chosen scale, and undoes that in predictions."""

    scale: TargetScale = "linear"

    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        deadline: float = math.inf,
    ) -> Self:
        y = np.asarray(y, dtype=float)
        low, high = y.min(), y.max()
        self.shift_ = 0.0
        if self.scale in ("log", "sqrt") and low <= 0:
            self.shift_ = -low + (0.25 * (y - low).mean() if self.scale == "log" else 0.0)
        self.constant_ = low if low == high else None
        if self.constant_ is None:
            scaled = _SCALES[self.scale][0](y + self.shift_)
            self.centre_, self.spread_ = scaled.mean(), scaled.std()
            if self.scale == "untouched":
                self.centre_, self.spread_ = 0.0, 1.0
            # A trend may go on, but an outlier in a feature must not give an absurd value.
            self.bounds_ = low - (high - low), high + (high - low)
            self._fit_learner(
                X, (scaled - self.centre_) / self.spread_, sample_weight, groups, deadline
            )
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.constant_ is not None:
            return np.full(len(X), self.constant_)
        scaled = self.learner_.predict(as_matrix(X)).astype(float) * self.spread_ + self.centre_
        return np.clip(_SCALES[self.scale][1](scaled) - self.shift_, *self.bounds_)


_SCALES: dict[str, tuple[Any, Any]] = {
    "untouched": (np.asarray, np.asarray),
    "linear": (np.asarray, np.asarray),
    "log": (np.log, lambda logs: np.exp(np.minimum(logs, 700.0))),
    "sqrt": (np.sqrt, lambda roots: np.maximum(roots, 0.0) ** 2),
}
