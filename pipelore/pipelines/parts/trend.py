"""A linear trend in time, which is taken out of the target so that trees need not extrapolate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.base import BaseEstimator

# A column that follows the time more closely than this would take the trend's place.
_MOST_CORRELATION_WITH_TIME = 0.7
_LEAST_GAIN_OF_OWN_SLOPES = 0.05


@dataclass(repr=False, eq=False)
class LinearTrend(BaseEstimator):
    """The slope of the target on the column that tells the time, given the other columns.

    Where the levels of a category, such as stores, plainly differ in slope, each gets its own.
    """

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        times: np.ndarray | None,
        categorical: Sequence[int],
    ) -> Self:
        """Without `times`, the rows are taken to be in order. With no such column, it is flat."""
        self.column_ = _time_column(X, np.arange(len(X)) if times is None else times, categorical)
        self.category_: int | None = None
        if self.column_ is None:
            return self
        self.centre_, self.spread_ = X[:, self.column_].mean(), X[:, self.column_].std()
        elapsed = self._elapsed(X)
        weights = np.ones(len(y)) if weights is None else weights
        # Frisch-Waugh: what the other columns leave of the target, on what they leave of the time.
        both = np.c_[elapsed, y]
        ridge = linear_model.Ridge(alpha=1.0 + 0.01 * len(y))
        controls = _controls(X, both, categorical)
        time_left, y_left = (both - ridge.fit(controls, both, weights).predict(controls)).T
        self.slope_ = (weights * time_left) @ y_left / ((weights * time_left) @ time_left)

        residuals = y_left - self.slope_ * time_left
        least_error = (1 - _LEAST_GAIN_OF_OWN_SLOPES) * residuals @ residuals
        for place in categorical:
            slopes, gain = _slopes_by_level(X[:, place], elapsed, residuals)
            if (error := residuals @ residuals - gain) < least_error:
                least_error, self.category_, self.own_slopes_ = error, place, slopes
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.column_ is None:
            return np.zeros(len(X))
        slopes = self.slope_
        if self.category_ is not None:
            slopes += self.own_slopes_.reindex(X[:, self.category_], fill_value=0.0).to_numpy()
        return slopes * self._elapsed(X)

    def _elapsed(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num((X[:, self.column_] - self.centre_) / self.spread_)


def _time_column(X: np.ndarray, times: np.ndarray, categorical: Sequence[int]) -> int | None:
    """Find the time column: it never decreases as `times` grow, and changes when they do."""
    order = np.argsort(times, kind="stable")
    time_passes = times[order][1:] != times[order][:-1]
    best, most_agreement, least_bend = None, 0, np.inf
    for place in np.delete(np.arange(X.shape[1]), list(categorical)):
        steps = np.diff(X[order, place])
        if not ((steps >= 0).all() and steps.any()):
            continue
        agreement = int(((steps > 0) == time_passes).sum())
        # A running total rises with the time too, but in less even steps.
        bend = steps[steps > 0].std() / steps[steps > 0].mean()
        if (agreement, -bend) > (most_agreement, -least_bend):
            best, most_agreement, least_bend = int(place), agreement, bend
    return best


def _controls(X: np.ndarray, both: np.ndarray, categorical: Sequence[int]) -> np.ndarray:
    """Standardised columns to hold fixed. A category counts by its means of time and target."""
    means = [pd.DataFrame(both).groupby(X[:, place]).transform("mean") for place in categorical]
    numbers = pd.DataFrame(np.hstack([np.delete(X, list(categorical), axis=1), *means]))
    standard = ((numbers - numbers.mean()) / numbers.std()).fillna(0.0).to_numpy()
    correlations = np.abs(both[:, 0] @ standard) / len(X)
    return standard * ((correlations < _MOST_CORRELATION_WITH_TIME) & (numbers.std() > 1e-12).array)


def _slopes_by_level(
    levels: np.ndarray, elapsed: np.ndarray, residuals: np.ndarray
) -> tuple[pd.Series, float]:
    """Each level's slope, shrunk, and the squared error that they save beyond chance."""
    centred = elapsed - pd.Series(elapsed).groupby(levels).transform("mean").to_numpy()
    sums = pd.DataFrame({"tt": centred**2, "ty": centred * residuals}).groupby(levels).sum()
    # A level that was seen only briefly, such as a month's name, keeps the common slope.
    slopes = sums["ty"] / (sums["tt"] + 2.0)
    return slopes, float(slopes @ sums["ty"] - 2 * len(sums) * residuals.var())
