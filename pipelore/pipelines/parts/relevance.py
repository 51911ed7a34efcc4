"""Find out which columns and directions matter, and select or stretch them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import solve
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import scale

from pipelore.pipelines.parts.frames import default_config
from pipelore.pipelines.parts.kernel import typical_distance
from pipelore.pipelines.parts.learner import supervised_sample
from pipelore.pipelines.parts.magnitudes import rescaled

_MOST_TARGET_COLUMNS = 8


def _few_columns(columns: np.ndarray, seed: int) -> np.ndarray:
    """Project many target columns at random onto a few, which keeps distances and saves time."""
    if columns.shape[1] <= _MOST_TARGET_COLUMNS:
        return columns
    return columns @ np.random.RandomState(seed).normal(
        size=(columns.shape[1], _MOST_TARGET_COLUMNS)
    )


@default_config
def relevance(X: np.ndarray, y: Any, classify: bool, seed: int) -> np.ndarray:
    """Each column's importance to a small forest."""
    X, columns = supervised_sample(np.nan_to_num(X), y, classify, 2_000, seed)
    X, columns = rescaled(X), _few_columns(columns, seed)
    forest = ExtraTreesRegressor(
        24, min_samples_leaf=5, max_features=min(X.shape[1], 50), random_state=seed
    )
    return forest.fit(X, columns[:, 0] if columns.shape[1] == 1 else columns).feature_importances_


def most_relevant(X: np.ndarray, y: Any, classify: bool, seed: int, count: int) -> np.ndarray:
    if X.shape[1] <= count:
        return np.arange(X.shape[1])
    return np.sort(np.argsort(-relevance(X, y, classify, seed), kind="stable")[:count])


@dataclass(repr=False, eq=False)
class KeepRelevant(TransformerMixin, BaseEstimator):
    """The most relevant `share` of the columns, and never more than `most`."""

    classify: bool
    share: float
    most: int
    seed: int = 0

    def fit(self, X: np.ndarray, y: Any) -> Self:
        count = min(self.most, max(2, round(self.share * X.shape[1])))
        self.kept_ = most_relevant(X, y, self.classify, self.seed, count)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept_]


@dataclass(repr=False, eq=False)
class DropCorrelated(TransformerMixin, BaseEstimator):
    """Drops each column whose correlation with an earlier, kept one exceeds `above`."""

    above: float

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        standard = scale(X)
        follows = np.abs(standard.T @ standard) / len(X) > self.above
        self.kept_: list[int] = []
        for place in range(X.shape[1]):
            if not follows[place, self.kept_].any():
                self.kept_.append(place)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.kept_]


@dataclass(repr=False, eq=False)
class WeighByRelevance(TransformerMixin, BaseEstimator):
    """Stretch the columns that matter, so that distances depend on them most."""

    classify: bool
    seed: int = 0

    def fit(self, X: np.ndarray, y: Any) -> Self:
        importance = relevance(X, y, self.classify, self.seed) + 1e-6
        self.factors_ = np.sqrt(importance / importance.mean())
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X * self.factors_


@dataclass(repr=False, eq=False)
class LearnDistance(TransformerMixin, BaseEstimator):
    """Stretch the directions in which a kernel model's prediction changes, and repeat.

    The stretch is a root of the mean outer product of that model's gradients, as in recursive
    feature machines. With `rotate` off only its diagonal is used, which needs fewer rows.
    """

    classify: bool
    rotate: bool
    rounds: int
    seed: int = 0

    def fit(self, X: np.ndarray, y: Any) -> Self:
        X, columns = supervised_sample(X, y, self.classify, 1_200, self.seed)
        columns = _few_columns(columns, self.seed)
        self.stretch_ = np.eye(X.shape[1])
        for _ in range(self.rounds):
            outer = (
                self.stretch_ @ _gradient_outer_product(X @ self.stretch_, columns) @ self.stretch_
            )
            if not outer.any():
                break
            strengths, directions = np.linalg.eigh(
                outer if self.rotate else np.diag(np.diag(outer))
            )
            strengths = np.maximum(strengths, 0) / strengths.mean()
            self.stretch_ = (directions * strengths**0.4) @ directions.T
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X @ self.stretch_


def _gradient_outer_product(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    width = 2 * typical_distance(X)
    distances = euclidean_distances(X)
    similarity = np.exp(-distances / width)
    weights = solve(similarity + 0.02 * np.eye(len(X)), columns, assume_a="pos")
    # The kernel has a cusp at distance zero, where a row's own pull is left out.
    pull = np.divide(
        similarity, distances, out=np.zeros_like(distances), where=distances > 1e-5 * width
    )
    outer = np.zeros((X.shape[1], X.shape[1]))
    for weight in weights.T:
        gradients = pull @ (X * weight[:, None]) - X * (pull @ weight)[:, None]
        outer += gradients.T @ gradients
    return outer
