"""Smooth per-row losses, which stand in for a metric wherever single rows are compared.

They choose the blend's weights, measure permutation importance and shape the score's interval.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelore.tasks.truth import Truth

# One confident mistake must not outweigh every other row of a fold.
SMALLEST_PROBABILITY = 1e-7

Linearised = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]


@dataclass(frozen=True)
class RowLoss:
    label: str
    linearised: Callable[[Truth, np.ndarray], Linearised]
    """Turns stacked predictions into [predictions, rows] values that can be averaged as the
    predictions would be, and a function that gives the loss of each such value."""
    best_constant: Callable[[Truth, int], np.ndarray | float]
    """The one prediction with the lowest loss on all rows, given the number of classes."""
    scale: Callable[[np.ndarray], np.ndarray] = np.asarray
    """Puts target values on the scale on which errors are measured."""
    is_sensitive_to_outliers: bool = False

    def per_row(self, truth: Truth, prediction: np.ndarray) -> np.ndarray:
        """The unweighted loss of each row."""
        [values], loss_of = self.linearised(truth, prediction[None])
        return loss_of(values)


def _log_losses(truth: Truth, predictions: np.ndarray) -> Linearised:
    # Only the true class's probability counts, so the other columns need not be averaged.
    of_true_class = predictions[:, np.arange(len(truth.y)), truth.y]
    return np.maximum(of_true_class, SMALLEST_PROBABILITY), lambda values: -np.log(values)


def _squared_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    return predictions - truth.y, np.square


def _absolute_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    return predictions - truth.y, np.abs


def _squared_log_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    logs = np.log1p(np.maximum(truth.y, 0))
    return predictions, lambda values: (np.log1p(np.maximum(values, 0)) - logs) ** 2


def _class_shares(truth: Truth, class_count: int) -> np.ndarray:
    counts = np.bincount(truth.y, truth.weights, class_count)
    return counts / counts.sum()


def _mean(truth: Truth, class_count: int) -> float:
    return truth.mean(truth.y)


def _median(truth: Truth, class_count: int) -> float:
    return np.quantile(truth.y, 0.5, weights=truth.weights, method="inverted_cdf")


def _mean_on_log_scale(truth: Truth, class_count: int) -> float:
    return np.expm1(truth.mean(np.log1p(truth.y)))


LOG_LOSS = RowLoss("log loss", _log_losses, _class_shares)
SQUARED_ERROR = RowLoss("squared error", _squared_errors, _mean, is_sensitive_to_outliers=True)
ABSOLUTE_ERROR = RowLoss("absolute error", _absolute_errors, _median)
SQUARED_LOG_ERROR = RowLoss("squared error", _squared_log_errors, _mean_on_log_scale, np.log1p)
