"""The base class of the learners, with inner folds and probability calibration."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax
from sklearn.base import BaseEstimator

from pipelore.pipelines.parts.magnitudes import rescaled
from pipelore.tasks.inner_folds import InnerFold, inner_folds, leave_one_out_weights

_CELLS_OF_A_BLOCK, _FEWEST_ROWS_OF_A_BLOCK = 100_000, 64


class Validation(NamedTuple):
    """The training rows by whose held-out scores a learner tunes and calibrates itself."""

    folds: list[InnerFold]  # none for leave-one-out
    rows: np.ndarray  # in the order of the folds
    weights: np.ndarray  # of those rows


@dataclass(repr=False, eq=False, kw_only=True)
class Learner(BaseEstimator, ABC):
    """Learns classes numbered from zero, or a standardised value, from a matrix."""

    classify: bool
    seed: int = 0
    absolute: bool = False  # for values: whether to minimise absolute error, not squared
    rates: bool = False  # whether values are 0 or more, and fitted by the Poisson deviance

    can_fit_rates = False

    @abstractmethod
    def estimate(self, X: np.ndarray) -> np.ndarray:
        """Class probabilities, or values."""

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.estimate(X).argmax(axis=1) if self.classify else self.estimate(X)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.estimate(X)

    def __getstate__(self) -> dict[str, Any]:
        """Without the scores of its training rows, which only fitting reads."""
        return {name: each for name, each in super().__getstate__().items() if name != "left_out_"}

    def _loss(self, y: np.ndarray, estimate: np.ndarray, weights: np.ndarray | None) -> float:
        if self.classify:
            per_row = -np.log(np.maximum(estimate[np.arange(len(y)), y], 1e-7))
        else:
            per_row = self._errors(y - estimate)
        return float(np.average(per_row, weights=weights))

    def _errors(self, residuals: np.ndarray) -> np.ndarray:
        return np.abs(residuals) if self.absolute else residuals**2

    def _inner_folds(
        self,
        y: np.ndarray,
        groups: np.ndarray | None,
        times: np.ndarray | None,
        *,
        parts: int = 4,
        used: int | None = None,
    ) -> list[InnerFold]:
        """Folds within the training rows to stop and tune on, so the scored rows stay unseen.

        Unless `used` says otherwise, a small table uses them all and a large one the first.
        """
        used = used or (parts if len(y) < 1_000 else 1)
        return inner_folds(
            y, groups, times, classify=self.classify, seed=self.seed, parts=parts, used=used
        )

    def _validation(
        self,
        y: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
        times: np.ndarray | None,
    ) -> Validation:
        """Choose leave-one-out validation where groups and time allow it, and else inner folds."""
        weights = np.ones(len(y)) if weights is None else weights
        factors = leave_one_out_weights(y, groups, times, self.classify)
        if factors is not None:
            rows = np.flatnonzero(factors)
            return Validation([], rows, (factors * weights)[rows])
        folds = self._inner_folds(y, groups, times)
        rows = np.concatenate([held_out for _, held_out in folds])
        return Validation(folds, rows, weights[rows])

    def _fit_calibrated(
        self,
        classifier: Any,
        margins_of: Callable[[np.ndarray], np.ndarray],
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        folds: list[InnerFold],
    ) -> "Calibration":
        """Fit `classifier`, and learn on inner folds what its margins mean."""
        margins = []
        for train, held_out in folds:
            classifier.fit(X[train], y[train], sample_weight=at(weights, train))
            margins.append(margins_of(X[held_out]))
        classifier.fit(X, y, sample_weight=weights)
        scored = np.concatenate([held_out for _, held_out in folds])
        return Calibration().fit(np.vstack(margins), y[scored], at(weights, scored))


def at(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def blocks_of(X: np.ndarray, width: int | None = None) -> list[np.ndarray]:
    """Views of so few rows that arrays of this `width`, or of theirs, fit the processor's cache."""
    size = max(_FEWEST_ROWS_OF_A_BLOCK, _CELLS_OF_A_BLOCK // max(1, width or X.shape[1]))
    return [X[start : start + size] for start in range(0, max(1, len(X)), size)]


def repeat_by_weight(weights: np.ndarray) -> np.ndarray:
    """Row numbers that emulate weights: every row at least once, and heavy ones more often."""
    copies = np.maximum(1, np.round(2 * weights / weights.mean())).astype(int)
    return np.repeat(np.arange(len(weights)), copies)


def numbered(y: Any, classify: bool) -> np.ndarray:
    """Classes from zero, or values as floats of no extreme unit or offset."""
    if classify:
        return np.unique(np.asarray(y), return_inverse=True)[1]
    return rescaled(np.asarray(y, float)[:, None])[:, 0]


def as_columns(y: np.ndarray, classify: bool) -> np.ndarray:
    """The target for least squares: a column per class, or the one column of values."""
    return np.eye(y.max() + 1)[y] if classify else y[:, None]


def supervised_sample(
    X: np.ndarray, y: Any, classify: bool, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most `size` rows, with the target, of any labels or scale, as centred columns."""
    y = numbered(y, classify)
    rows = np.random.RandomState(seed).permutation(len(X))[:size]
    columns = as_columns(y, classify)[rows]
    columns = columns - columns.mean(axis=0)
    return X[rows], columns / (columns.std() or 1.0)


class Calibration:
    """Turns scores into probabilities: softmax(slope * score + offset of the class).

    It must be fitted on scores of rows that the scorer did not learn from.
    """

    def fit(
        self, scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None, *, shifts: bool = True
    ) -> Self:
        """Unless it `shifts`, the offsets are zero, and the highest score stays the likeliest."""
        classes = scores.shape[1]
        weights = np.ones(len(y)) if weights is None else weights
        self.spread = float((scores - scores.mean(axis=0)).std()) or 1.0
        scores = scores / self.spread
        # Softened labels keep the slope finite when the scores separate the classes.
        doubt = 1.0 / (len(y) + 2)
        wanted = np.eye(classes)[y] * (1 - doubt) + doubt / classes

        def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            slope, offsets = parameters[0], parameters[1:]
            logs = log_softmax(slope * scores + offsets, axis=1)
            errors = (np.exp(logs) - wanted) * weights[:, None]
            loss = -(wanted * logs).sum(axis=1) @ weights + offsets @ offsets
            return loss, np.r_[(errors * scores).sum(), errors.sum(axis=0) + 2 * offsets]

        # Held-out scores of pure noise run against the labels; a positive slope ignores that.
        bounds = [(0.02, None)] + [(None, None) if shifts else (0, 0)] * classes
        start = np.r_[1.0, np.zeros(classes)]
        self.parameters = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
        return self

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.parameters[0] * scores / self.spread + self.parameters[1:], axis=1)


def probabilities_of(logits: np.ndarray) -> np.ndarray:
    """A column for each class. One column of logits is that of the second of two classes."""
    if logits.shape[1] > 1:
        return softmax(logits, axis=1)
    chances = expit(logits)
    return np.concatenate([1 - chances, chances], axis=1)


def soft_log(votes: np.ndarray) -> np.ndarray:
    """Smoothed logarithms of vote shares, so that a class with no vote is not ruled out."""
    return np.log(votes + 0.02 / votes.shape[1])
