"""Adjustments: the shift, scale, floor or cut points that fit a prediction to a metric.

Learners mostly estimate a mean, which is not what a quantile, a relative error or an agreement
rewards. A rule fits the difference to out-of-fold predictions, with at most two numbers.

Without `corrects_bias`, a rule keeps the predictions' overall level. That is for rows of one period
of time, which may all be too high or too low for reasons that the next period will not share.
"""

import math
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from pipelore.tasks.row_losses import (
    least_relative_factor,
    poisson_deviances,
    quantile_line,
    quantile_of,
)
from pipelore.tasks.truth import Truth

_PARTS = 5
_FLOORS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)  # as shares of the mean target


@dataclass(frozen=True)
class Adjustment:
    """Scales and shifts a prediction, and then clips it or moves it to the nearest level."""

    factor: float = 1.0
    offset: float = 0.0
    floor: float | None = None
    # The values that may be predicted, in order. For classes, the rank of each column.
    levels: tuple[float, ...] | None = None

    def apply(self, prediction: np.ndarray) -> np.ndarray:
        """The adjusted values or, for probabilities, a 1 in the column of the chosen class."""
        levels = np.array(self.levels or ())
        if prediction.ndim == 2:
            ranks = prediction @ levels * self.factor + self.offset
            return np.eye(len(levels))[np.abs(ranks[:, None] - levels).argmin(axis=1)]
        values = prediction * self.factor + self.offset
        if len(levels):
            return levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]
        return values if self.floor is None else np.maximum(values, self.floor)

    def without_levels(self) -> Self:
        """The form that a run's record holds, as levels are cells of the table."""
        return self if self.levels is None else replace(self, levels=())

    def with_levels_of(self, y: np.ndarray) -> Self:
        """The full form, given the target's values or class numbers."""
        return self if self.levels is None else replace(self, levels=tuple(np.unique(y).tolist()))


class AdjustmentRule(Protocol):
    def __call__(
        self, truth: Truth, prediction: np.ndarray, /, *, corrects_bias: bool = True
    ) -> Adjustment: ...


def cross_fitted(rule: AdjustmentRule, truth: Truth, prediction: np.ndarray) -> np.ndarray:
    """Each row's prediction under the adjustment that the other parts of the rows give."""
    if len(prediction) < 2:
        return prediction
    adjusted, parts = np.empty(prediction.shape), np.arange(len(prediction)) % _PARTS
    for own in (parts == part for part in np.unique(parts)):
        adjusted[own] = rule(truth[~own], prediction[~own]).apply(prediction[own])
    return adjusted


def to_quantile(
    quantile: float, truth: Truth, values: np.ndarray, *, corrects_bias: bool = True
) -> Adjustment:
    """A linear quantile regression on the prediction, as errors often grow with it."""
    factor, offset = quantile_line(quantile, truth, values)
    if not corrects_bias:  # learners estimate the median if that is wanted, and otherwise the mean
        errors = truth.y - values
        offset -= quantile_of(errors, 0.5, truth.weights) if quantile == 0.5 else truth.mean(errors)
    # The shift must not make a quantile negative where no target is.
    return Adjustment(factor, offset, 0.0 if offset < 0 <= truth.y.min() else None)


def to_least_relative_error(
    truth: Truth, values: np.ndarray, *, corrects_bias: bool = True
) -> Adjustment:
    """The factor with the least MAPE."""
    factor, rows = least_relative_factor(truth, values), truth.y * values > 0
    if not corrects_bias and rows.any():  # learners estimate the mean of the logarithm
        factor /= math.exp(truth[rows].mean(np.log(truth.y[rows] / values[rows])))
    return Adjustment(factor)


def to_positive_rates(
    truth: Truth, values: np.ndarray, *, corrects_bias: bool = True
) -> Adjustment:
    """The floor with the least deviance. A rate of zero would make any count impossible."""
    floors = np.array(_FLOORS) * (abs(truth.mean(truth.y)) or 1.0)
    losses = [truth.mean(poisson_deviances(truth.y, np.maximum(values, each))) for each in floors]
    return Adjustment(floor=float(floors[np.argmin(losses)]))


def to_levels(truth: Truth, prediction: np.ndarray, *, corrects_bias: bool = True) -> Adjustment:
    """Cut points for quadratic kappa, on the values or on the classes' expected rank.

    Of all linear maps of a prediction, kappa is highest for the one that gives it the target's
    mean and variance. The cut points are where that passes from one level to the next.
    """
    levels = np.arange(prediction.shape[1]) if prediction.ndim == 2 else np.unique(truth.y)
    values = prediction @ levels if prediction.ndim == 2 else prediction
    wanted, given = (
        math.sqrt(truth.mean((each - truth.mean(each)) ** 2)) for each in (truth.y, values)
    )
    factor = wanted / given if given > 1e-9 * wanted > 0 else 1.0
    offset = truth.mean(truth.y if corrects_bias else values) - factor * truth.mean(values)
    return Adjustment(factor, offset, levels=tuple(levels.tolist()))
