"""The last step of every pipeline, which adapts labels, targets and weights to a learner."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.validation import has_fit_parameter

from pipelore.pipelines.parts.frames import as_matrix, default_config, positions, taken_by
from pipelore.pipelines.parts.learner import repeat_by_weight
from pipelore.pipelines.parts.magnitudes import Rescaling
from pipelore.tasks.row_losses import rank_scale

TargetScale = Literal["untouched", "linear", "log", "log1p", "sqrt", "rank", "relative"]

# How far predictions may pass the training targets, in multiples of their range.
_REACH, _REACH_OF_A_TREND = 1, 10
_MOST_RANKS_KEPT = 1_000


@dataclass(repr=False, eq=False)
class _Adapter(BaseEstimator):
    learner: Any
    weigher: Any = None  # gives a factor on each training row's weight

    rescaling_ = None  # of generated columns
    adjustment_ = None  # the model's, once the pipeline is used alone
    # Under scikit-learn's metadata routing, these need no `set_fit_request`.
    __metadata_request__fit = dict.fromkeys(("sample_weight", "groups", "times"), True)
    __metadata_request__score = dict.fromkeys(("sample_weight",), True)

    def _training_matrix(self, X: pd.DataFrame) -> np.ndarray:
        if sparse.issparse(X):  # of n-grams
            return X
        matrix = as_matrix(X)
        # Scaling steps have run by now, so a magnified tail would drown the other columns.
        rescaling = Rescaling.of(matrix, largest_magnified=1)
        for of_columns in rescaling:
            of_columns[positions(X, "categories")] = 0
        self.rescaling_ = rescaling if len(rescaling.changed) else None
        return rescaling.apply(matrix)

    def _matrix(self, X: pd.DataFrame) -> np.ndarray:
        return X if sparse.issparse(X) else as_matrix(X, self.rescaling_)

    def _fit_learner(
        self, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray | None, **offered: Any
    ) -> None:
        self.learner_ = clone(self.learner)
        if self.weigher is not None:
            weigher = clone(self.weigher)
            factors = weigher.weights(matrix, y, **taken_by(weigher.weights, offered))
            weights = factors if weights is None else factors * weights
        if weights is not None and not has_fit_parameter(self.learner_, "sample_weight"):
            rows = repeat_by_weight(weights)
            matrix, y = matrix[rows], y[rows]
            offered |= {
                name: offered[name][rows]
                for name in ("groups", "times")
                if offered[name] is not None
            }
        offered["sample_weight"] = weights
        self.learner_.fit(matrix, y, **taken_by(self.learner_.fit, offered))


def _described(X: pd.DataFrame, groups: Any, times: Any) -> dict[str, Any]:
    """The groups, times and categorical columns, for learners that take them."""
    return {
        "groups": None if groups is None else np.asarray(groups),
        "times": None if times is None else np.asarray(times),
        "categorical": [] if sparse.issparse(X) else positions(X, "categories"),
    }


@dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, _Adapter):
    """Hands `learner` classes numbered from zero, and gives the user's labels back.

    Each class's mean weight is taken out of the weights and put into the probabilities (prior
    correction), so that the light rows of a rare class are still learned from.
    """

    class_weights_ = None
    sharpness_ = 1.0  # the inverse temperature, under the name that pickles hold

    @default_config
    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        deadline: float = math.inf,
    ) -> Self:
        codes, weights = self._fit_classes(y, sample_weight)
        if len(self.classes_) > 1:
            described = _described(X, groups, times)
            self._fit_learner(
                self._training_matrix(X), codes, weights, deadline=deadline, **described
            )
        return self

    def _fit_classes(self, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """Number the classes. Return each row's number, and its weight within its class."""
        self.classes_, codes = np.unique(np.asarray(y), return_inverse=True)
        self.order_, self.factors_ = np.arange(len(self.classes_)), np.ones(len(self.classes_))
        # No sample justifies certainty, and log loss punishes it without bound.
        self.doubt_ = 0.1 / len(codes)
        self.class_weights_, self.sharpness_, weights = None, 1.0, None
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=float)
            self.class_weights_ = np.bincount(codes, weights) / np.bincount(codes)
            means = self.class_weights_[codes]
            weights = np.divide(weights, means, out=np.ones(len(codes)), where=means > 0)
            weights = None if np.allclose(weights, 1.0) else weights
        return codes, weights

    @default_config
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        if len(self.classes_) == 1:
            return np.ones((len(X), 1))
        probabilities = self.learner_.predict_proba(self._matrix(X)).astype(float)
        probabilities += self.doubt_ / len(self.classes_)
        if self.class_weights_ is not None:
            probabilities *= self.class_weights_
        probabilities = probabilities[:, self.order_] ** self.sharpness_
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        scores = self.predict_proba(X) * self.factors_
        return self.classes_[adjusted(scores, self.adjustment_).argmax(axis=1)]

    def relabel(
        self, labels: np.ndarray, factors: np.ndarray, inverse_temperature: float = 1.0
    ) -> None:
        """Give each class a label, and a factor on its probability when a label is picked.

        `inverse_temperature` calibrates the probabilities by temperature scaling.
        """
        self.order_, self.sharpness_ = np.argsort(labels), inverse_temperature
        self.classes_, self.factors_ = labels[self.order_], factors[self.order_]


@dataclass(repr=False, eq=False)
class Regressor(RegressorMixin, _Adapter):
    """Hands `learner` a standardised target on the chosen scale, and undoes that in predictions."""

    scale: TargetScale = "linear"
    trend: Any = None  # is fitted first, and leaves its residuals to `learner`

    trend_ = None

    @default_config
    def fit(
        self,
        X: pd.DataFrame,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        deadline: float = math.inf,
    ) -> Self:
        y = np.asarray(y, dtype=float)
        low, high = y.min(), y.max()
        self.shift_ = shift_for(y, self.scale)
        self.constant_ = low if low == high else None
        if self.constant_ is not None:
            return self
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=float)
        self.is_positive_ = low > 0
        if self.scale == "relative" and not self.is_positive_:
            weights = (1 if weights is None else weights) / np.abs(y)
        # With a mean of one, weights leave the strength of every penalty as it is.
        weights = None if weights is None else weights / weights.mean()
        matrix, described = self._training_matrix(X), _described(X, groups, times)
        if self.scale == "rank":
            self.ranks_ = _thinned_rank_scale(y, weights)
        scaled = self._conversions()[0](y + self.shift_)
        if self.trend is not None:
            self.trend_ = clone(self.trend)
            self.trend_.fit(matrix, scaled, weights, described["times"], described["categorical"])
            scaled = scaled - self.trend_.predict(matrix)
        # The range is divided out first, so that no square overflows or vanishes.
        unit = np.ldexp(1.0, np.frexp(np.ptp(scaled))[1])
        self.centre_, self.spread_ = scaled.mean(), (scaled / unit).std() * unit or 1.0
        if self.scale == "untouched" and not len(Rescaling.of(y[:, None]).changed):
            self.centre_, self.spread_ = 0.0, 1.0
        if getattr(self.learner, "rates", False):
            self.centre_, self.spread_ = 0.0, scaled.mean()
        # A trend may go on, but an outlier in a feature must not give an absurd value.
        reach = (_REACH if self.trend is None else _REACH_OF_A_TREND) * (high - low)
        floor = 0.0 if self.scale == "log1p" or stops_at_zero(y) else -np.inf
        self.bounds_ = max(low - reach, floor), high + reach
        standard = (scaled - self.centre_) / self.spread_
        self._fit_learner(matrix, standard, weights, deadline=deadline, **described)
        return self

    @default_config
    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.constant_ is not None:
            return adjusted(np.full(len(X), self.constant_), self.adjustment_)
        matrix = self._matrix(X)
        scaled = self.learner_.predict(matrix).astype(float) * self.spread_ + self.centre_
        if self.trend_ is not None:
            scaled += self.trend_.predict(matrix)
        values = np.clip(self._conversions()[1](scaled) - self.shift_, *self.bounds_)
        return adjusted(values, self.adjustment_)

    def _conversions(self) -> tuple[Any, Any]:
        """The functions to the scale and back."""
        if self.scale == "relative":  # where there is no logarithm, weights make errors relative
            return _SCALES["log" if self.is_positive_ else "linear"]
        if self.scale != "rank":
            return _SCALES[self.scale]
        values, ranks = self.ranks_
        return partial(np.interp, xp=values, fp=ranks), partial(np.interp, xp=ranks, fp=values)


def adjusted(prediction: np.ndarray, adjustment: Any) -> np.ndarray:
    return prediction if adjustment is None else adjustment.apply(prediction)


def _thinned_rank_scale(y: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Some values and their ranks. It goes on past its ends, so that no predictions tie there."""
    values, ranks = rank_scale(y, weights)
    kept = np.unique(np.searchsorted(ranks, np.linspace(ranks[0], ranks[-1], _MOST_RANKS_KEPT)))
    inner = np.interp([ranks[0] + 0.25, ranks[-1] - 0.25], ranks, values)
    low, high = values[[0, -1]] + 4 * _REACH_OF_A_TREND * (values[[0, -1]] - inner)
    return (
        np.r_[low, values[kept], high],
        np.r_[ranks[0] - _REACH_OF_A_TREND, ranks[kept], ranks[-1] + _REACH_OF_A_TREND],
    )


def shift_for(y: np.ndarray, scale: str) -> float:
    """What must be added to a target before its logarithm or its root is taken."""
    if scale not in ("log", "sqrt") or (low := y.min()) > 0:
        return 0.0
    return float(-low + (0.25 * (y - low).mean() if scale == "log" else 0.0))


def stops_at_zero(y: np.ndarray) -> bool:
    """Whether the target is never negative, and looks as if it could not be.

    A temperature or a balance that merely has not yet gone below zero does not.
    """
    low, near_low, median, high = np.quantile(y, [0, 0.05, 0.5, 1])
    are_counts = not (y % 1).any()
    # Were it symmetric, its longer tail would have a mirror image below zero.
    is_skewed = high - median > median
    reaches_zero = 4 * low <= near_low
    return bool(low >= 0 and (are_counts or is_skewed or reaches_zero))


_SCALES: dict[str, tuple[Any, Any]] = {
    "untouched": (np.asarray, np.asarray),
    "linear": (np.asarray, np.asarray),
    "log": (np.log, lambda logs: np.exp(np.minimum(logs, 700.0))),
    "log1p": (np.log1p, lambda logs: np.expm1(np.minimum(logs, 700.0))),
    "sqrt": (np.sqrt, lambda roots: np.maximum(roots, 0.0) ** 2),
}
