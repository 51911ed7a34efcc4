"""Put numbers on scales that suit linear models, kernels and networks."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import QuantileTransformer


@dataclass(repr=False, eq=False)
class Squash(TransformerMixin, BaseEstimator):
    """Centre and scale, then bend outliers smoothly towards plus or minus `limit`."""

    limit: float
    robust: bool = False

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.centre_, spread = X.mean(axis=0), X.std(axis=0)
        if self.robust:
            low, self.centre_, high = np.quantile(X, [0.16, 0.5, 0.84], axis=0)
            spread = np.where(high > low, (high - low) / 2, spread)
        # Rounding leaves a constant column a tiny spread, which must not be magnified.
        self.spread_ = np.where(np.ptp(X, axis=0) > 0, spread, np.inf)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        standard = (X - self.centre_) / self.spread_
        return standard / np.sqrt(1 + (standard / self.limit) ** 2)


@dataclass(repr=False, eq=False)
class NormalScores(TransformerMixin, BaseEstimator):
    """Ranks on a normal scale, with the tails cut so that a run of zeros is no outlier."""

    seed: int = 0

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.ranks_ = QuantileTransformer(n_quantiles=min(100, len(X)), random_state=self.seed).fit(
            X
        )
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return ndtri(0.02 + 0.96 * self.ranks_.transform(X))


class SignedLog(TransformerMixin, BaseEstimator):
    """Logarithmic beyond a tenth of a column's usual size, and linear around zero."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        usual = np.median(np.abs(X), axis=0)
        self.unit_ = np.where(usual > 0, usual / 10, 1.0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh(X / self.unit_)


@dataclass(repr=False, eq=False)
class Ramps(TransformerMixin, BaseEstimator):
    """Piecewise-linear encoding between quantiles. A penalty on its weights favours smoothness."""

    pieces: int

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        pieces = int(np.clip(1_000 // X.shape[1], 2, self.pieces))
        self.knots_ = [
            np.unique(np.quantile(values, np.linspace(0, 1, pieces + 1))) for values in X.T
        ]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        ramps = [
            np.clip((values[:, None] - knots[:-1]) / np.diff(knots), 0, 1) - 0.5
            for values, knots in zip(X.T, self.knots_, strict=True)
        ]
        return np.hstack(ramps)
