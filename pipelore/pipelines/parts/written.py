"""The last step around a user's estimator, which leaves its input and predictions as they are."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from pipelore.pipelines.parts.adapters import Classifier, adjusted
from pipelore.pipelines.parts.fit_arguments import keyword_for_weights
from pipelore.pipelines.parts.frames import default_config
from pipelore.pipelines.parts.learner import Calibration, Learner, at, repeat_by_weight


@dataclass(repr=False, eq=False)
class WrittenClassifier(Classifier):
    """Hands `learner` a frame and classes numbered from zero, and gives the user's labels back."""

    seed: int = 0

    @default_config
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        deadline: float = math.inf,
    ) -> Self:
        codes, weights = self._fit_classes(y, sample_weight)
        self.doubt_ = 0.0
        if len(self.classes_) == 1:
            return self
        with _global_seed(self.seed):
            self.learner_ = _fitted_copy(self.learner, X, codes, weights)
            # A stack with the default final estimator has this method only once it is fitted.
            if not hasattr(self.learner_, "predict_proba"):
                scaled = _ScaledMargins(classify=True, seed=self.seed, fitted=self.learner_)
                self.learner_ = scaled.fit(X, codes, weights, groups, times)
        return self

    def _matrix(self, X: Any) -> Any:
        return X


@dataclass(repr=False, eq=False)
class WrittenRegressor(RegressorMixin, BaseEstimator):
    """Hands `learner` a frame and the target in its own units."""

    learner: Any
    seed: int = 0

    bounds_ = -np.inf, np.inf  # which a metric that takes no negative value narrows
    adjustment_ = None

    @default_config
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        deadline: float = math.inf,
    ) -> Self:
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        weights = None if weights is None else weights / weights.mean()
        with _global_seed(self.seed):
            self.learner_ = _fitted_copy(self.learner, X, np.asarray(y, dtype=float), weights)
        return self

    @default_config
    def predict(self, X: Any) -> np.ndarray:
        values = np.ravel(self.learner_.predict(X)).astype(float).clip(*self.bounds_)
        return adjusted(values, self.adjustment_)


@dataclass(repr=False, eq=False, kw_only=True)
class _ScaledMargins(Learner):
    """Probabilities for a classifier that has none, by temperature scaling on inner folds.

    Unlike Platt scaling, this leaves the likeliest class the one that the classifier predicts.
    """

    fitted: Any  # the classifier, on all the rows

    def fit(self, X: Any, y: np.ndarray, weights: Any, groups: Any, times: Any) -> Self:
        self.class_count_ = y.max() + 1
        folds = self._inner_folds(y, groups, times)
        margins = [
            self._margins(
                _fitted_copy(self.fitted, X.iloc[train], y[train], at(weights, train)),
                X.iloc[held_out],
            )
            for train, held_out in folds
        ]
        scored = np.concatenate([held_out for _, held_out in folds])
        self.calibration_ = Calibration().fit(
            np.vstack(margins), y[scored], at(weights, scored), shifts=False
        )
        return self

    def estimate(self, X: Any) -> np.ndarray:
        return self.calibration_(self._margins(self.fitted, X))

    def _margins(self, fitted: Any, X: Any) -> np.ndarray:
        if hasattr(fitted, "decision_function"):
            margins = fitted.decision_function(X)
            margins = np.c_[-margins, margins] if margins.ndim == 1 else margins
            if margins.shape[1] == self.class_count_:  # and not one for each pair of classes
                return margins
        return np.eye(self.class_count_)[np.ravel(fitted.predict(X)).astype(int)]


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed NumPy's own generator, on which steps draw that take no seed, as `mutual_info_*` do."""
    earlier = np.random.get_state()
    np.random.seed(seed)
    try:
        yield
    finally:
        np.random.set_state(earlier)


def _fitted_copy(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> Any:
    fitted = clone(estimator)
    if weights is None:
        fitted.fit(X, y)
    elif keyword := keyword_for_weights(fitted):
        fitted.fit(X, y, **{keyword: weights})
    else:
        rows = repeat_by_weight(weights)
        fitted.fit(X.iloc[rows].reset_index(drop=True), y[rows])
    return fitted
