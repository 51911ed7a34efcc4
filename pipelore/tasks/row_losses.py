"""Smooth per-row losses, which stand in for a metric wherever single rows are compared.

They choose the blend's weights, measure permutation importance and shape the score's interval.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipelore.tasks.truth import Truth

# One confident mistake must not outweigh every other row of a fold.
SMALLEST_PROBABILITY = 1e-7
_LEAST_SHARE_OF_THE_MEAN = 0.01  # of a predicted rate, for the same reason
_FACTORS, _ROWS_FOR_A_FACTOR, _FEWEST_BEYOND_A_QUANTILE = (0.25, 3.0), 10_000, 20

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
    reads_every_class: bool = False
    """Whether the linearised values have a last axis for the classes, which the loss sums over."""

    def per_row(self, truth: Truth, prediction: np.ndarray) -> np.ndarray:
        """The unweighted loss of each row."""
        [values], loss_of = self.linearised(truth, prediction[None])
        return loss_of(values)


def _log_losses(truth: Truth, predictions: np.ndarray) -> Linearised:
    # Only the true class's probability counts, so the other columns need not be averaged.
    of_true_class = predictions[:, np.arange(len(truth.y)), truth.y]
    return np.maximum(of_true_class, SMALLEST_PROBABILITY), lambda values: -np.log(values)


def _brier_losses(truth: Truth, predictions: np.ndarray) -> Linearised:
    errors = predictions - np.eye(predictions.shape[2])[truth.y]
    # Of two classes, the second's error mirrors the first's.
    errors = errors[..., :1] if predictions.shape[2] == 2 else errors
    return errors, lambda values: np.einsum("...c,...c->...", values, values)


def _squared_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    return predictions - truth.y, np.square


def _absolute_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    return predictions - truth.y, np.abs


def _squared_log_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    logs = np.log1p(np.maximum(truth.y, 0))
    return predictions, lambda values: (np.log1p(np.maximum(values, 0)) - logs) ** 2


def _squared_errors_of_levels(truth: Truth, predictions: np.ndarray) -> Linearised:
    """Of ordered classes, the prediction is the expected rank."""
    if predictions.ndim == 3:
        predictions = predictions @ np.arange(predictions.shape[2])
    return predictions - truth.y, np.square


def _squared_rank_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    # A mean of ranks is close to the rank of the mean, and far quicker.
    scale = rank_scale(truth.y, truth.weights)
    return np.interp(predictions, *scale) - np.interp(truth.y, *scale), np.square


def _relative_errors(truth: Truth, predictions: np.ndarray) -> Linearised:
    """The blend will be scaled, so each prediction counts at its own best scale."""
    factors = np.array([[least_relative_factor(truth, each)] for each in predictions])
    return factors * predictions / truth.y - 1, np.abs


def _poisson_deviances(truth: Truth, predictions: np.ndarray) -> Linearised:
    floor = truth.y[truth.y > 0].min(initial=_LEAST_SHARE_OF_THE_MEAN * truth.y.mean()) or 1.0
    return predictions, lambda rates: poisson_deviances(truth.y, np.maximum(rates, floor))


def _pinball_losses(quantile: float, truth: Truth, predictions: np.ndarray) -> Linearised:
    """The blend will be scaled and shifted, so each prediction counts at its own best."""
    factors, offsets = np.array([quantile_line(quantile, truth, each) for each in predictions]).T
    excess = predictions * factors[:, None] + offsets[:, None] - truth.y
    return excess, partial(pinball_losses, quantile)


def poisson_deviances(y: np.ndarray, rates: np.ndarray) -> np.ndarray:
    return 2 * (y * (np.log(np.where(y > 0, y, 1)) - np.log(rates)) - y + rates)


def pinball_losses(quantile: float, excess: np.ndarray) -> np.ndarray:
    """The losses of predictions that are too high by `excess`."""
    return np.maximum((1 - quantile) * excess, -quantile * excess)


def rank_scale(values: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values, and the mean rank of each as a share of all rows."""
    levels, level_of_row = np.unique(values, return_inverse=True)
    counts = np.bincount(level_of_row, weights)
    return levels, (counts.cumsum() - counts / 2) / counts.sum()


def quantile_of(values: np.ndarray, quantile: float, weights: np.ndarray | None) -> float:
    return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))


def quantile_line(quantile: float, truth: Truth, values: np.ndarray) -> tuple[float, float]:
    """The factor and the offset on `values` with the least pinball loss.

    The factor stays 1 where too few rows lie beyond the quantile to tell.
    """
    from scipy.optimize import minimize_scalar

    rows = slice(None, None, 1 + len(values) // _ROWS_FOR_A_FACTOR)
    sample = truth[rows]

    def loss(factor: float) -> float:
        residuals = sample.y - factor * values[rows]
        offset = quantile_of(residuals, quantile, sample.weights)
        return sample.mean(pinball_losses(quantile, offset - residuals))

    factor = 1.0
    if len(sample.y) * min(quantile, 1 - quantile) >= _FEWEST_BEYOND_A_QUANTILE:
        best = float(minimize_scalar(loss, bounds=_FACTORS, options={"xatol": 0.005}).x)
        factor = best if loss(best) < (1 - 1e-9) * loss(factor) else factor
    return factor, quantile_of(truth.y - factor * values, quantile, truth.weights)


def least_relative_factor(truth: Truth, values: np.ndarray) -> float:
    """The positive factor on `values` that gives the least MAPE, which is a weighted median."""
    rows = (truth.y != 0) & (values != 0)
    if not rows.any():
        return 1.0
    ratios = truth.y[rows] / values[rows]
    factor = quantile_of(ratios, 0.5, truth[rows].reweighted(1 / np.abs(ratios)).weights)
    return factor if factor > 0 else 1.0


def _class_shares(truth: Truth, class_count: int) -> np.ndarray:
    counts = np.bincount(truth.y, truth.weights, class_count)
    return counts / counts.sum()


def _mean(truth: Truth, class_count: int) -> float:
    return truth.mean(truth.y)


def _median(truth: Truth, class_count: int) -> float:
    return quantile_of(truth.y, 0.5, truth.weights)


def _mean_on_log_scale(truth: Truth, class_count: int) -> float:
    return np.expm1(truth.mean(np.log1p(truth.y)))


def _shares_or_mean(truth: Truth, class_count: int) -> np.ndarray | float:
    return (_class_shares if class_count else _mean)(truth, class_count)


def _relative_median(truth: Truth, class_count: int) -> float:
    return quantile_of(truth.y, 0.5, truth.reweighted(1 / np.abs(truth.y)).weights)


def _quantile(quantile: float, truth: Truth, class_count: int) -> float:
    return quantile_of(truth.y, quantile, truth.weights)


def pinball_loss(quantile: float) -> RowLoss:
    return RowLoss("pinball loss", partial(_pinball_losses, quantile), partial(_quantile, quantile))


LOG_LOSS = RowLoss("log loss", _log_losses, _class_shares)
BRIER_LOSS = RowLoss("Brier score", _brier_losses, _class_shares, reads_every_class=True)
SQUARED_ERROR = RowLoss("squared error", _squared_errors, _mean, is_sensitive_to_outliers=True)
ABSOLUTE_ERROR = RowLoss("absolute error", _absolute_errors, _median)
SQUARED_LOG_ERROR = RowLoss("squared error", _squared_log_errors, _mean_on_log_scale, np.log1p)
SQUARED_ERROR_OF_LEVELS = RowLoss("squared error", _squared_errors_of_levels, _shares_or_mean)
SQUARED_RANK_ERROR = RowLoss("squared error of the ranks", _squared_rank_errors, _median)
RELATIVE_ERROR = RowLoss("relative error", _relative_errors, _relative_median)
POISSON_DEVIANCE = RowLoss("Poisson deviance", _poisson_deviances, _mean)
