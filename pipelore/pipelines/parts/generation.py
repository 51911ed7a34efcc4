"""Make new features from the ones that a table has."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from pipelore.pipelines.parts.frames import (
    as_matrix,
    default_config,
    positions,
    side_by_side,
    taken_by,
)
from pipelore.pipelines.parts.learner import as_columns, at, numbered
from pipelore.pipelines.parts.relevance import most_relevant
from pipelore.tasks.inner_folds import cross_folds, leave_one_out_weights

_FEWEST_ROWS_TO_SCORE_FROM = 10


@dataclass(repr=False, eq=False)
class _FromRelevantColumns(TransformerMixin, BaseEstimator):
    classify: bool
    columns: int
    seed: int = 0

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.chosen_ = most_relevant(X, y, self.classify, self.seed, self.columns)
        return self


class Arithmetic(_FromRelevantColumns):
    """Sums, differences, products and ratios of the most relevant numbers, for tree models."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        first, second = (X[:, self.chosen_[side]] for side in np.triu_indices(len(self.chosen_), 1))
        ratios = np.divide(first, second, out=np.full_like(first, np.nan), where=second != 0)
        return np.hstack([first + second, first - second, first * second, ratios])


class Products(_FromRelevantColumns):
    """Squares and pairwise products, scaled down so that a penalty prefers the plain columns."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        first, second = (X[:, self.chosen_[side]] for side in np.triu_indices(len(self.chosen_)))
        return 0.3 * first * second


@dataclass(repr=False, eq=False)
class CategoryPairs(TransformerMixin, BaseEstimator):
    """Adds a category for each pair of the most relevant columns that have few distinct values."""

    classify: bool
    columns: int
    seed: int = 0

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        matrix = as_matrix(X)
        discrete = np.flatnonzero(
            [len(np.unique(values)) <= max(2, len(X) ** 0.5) for values in matrix.T]
        )
        chosen = discrete[
            most_relevant(matrix[:, discrete], y, self.classify, self.seed, self.columns)
        ]
        self.levels_ = {
            pair: joint_levels(matrix, pair).unique() for pair in combinations(chosen, 2)
        }
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = as_matrix(X)
        made = [
            _category(levels, joint_levels(matrix, pair)) for pair, levels in self.levels_.items()
        ]
        return side_by_side(X, *made)


@dataclass(repr=False, eq=False)
class NumbersAsCategories(TransformerMixin, BaseEstimator):
    """Adds a category for each number with few distinct values, such as an hour or a code."""

    most_levels: int

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        most = min(self.most_levels, len(X) // 5)
        levels = {
            place: pd.Index(X.iloc[:, place].dropna().unique()) for place in positions(X, "numbers")
        }
        self.levels_ = {place: known for place, known in levels.items() if 2 < len(known) <= most}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return side_by_side(
            X, *(_category(known, X.iloc[:, place]) for place, known in self.levels_.items())
        )


@dataclass(repr=False, eq=False)
class GroupDeviations(TransformerMixin, BaseEstimator):
    """Adds how far the most relevant numbers lie from their mean within a category."""

    classify: bool
    columns: int
    seed: int = 0

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        matrix = as_matrix(X)
        numbers, categories = (
            places[most_relevant(matrix[:, places], y, self.classify, self.seed, self.columns)]
            for places in (np.array(positions(X, role), int) for role in ("numbers", "categories"))
        )
        self.numbers_ = numbers
        values = pd.DataFrame(matrix[:, numbers])
        self.means_ = {place: values.groupby(matrix[:, place]).mean() for place in categories}
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = as_matrix(X)
        deviations = (
            matrix[:, self.numbers_] - means.reindex(matrix[:, place]).to_numpy()
            for place, means in self.means_.items()
        )
        return side_by_side(X, *deviations)


def statistics_per_row(X: np.ndarray) -> np.ndarray:
    """Summary statistics of each row, for like columns such as pixels or monthly sums."""
    X = np.nan_to_num(X)
    return np.c_[X.mean(axis=1), X.std(axis=1), X.min(axis=1), X.max(axis=1), (X == 0).sum(axis=1)]


def sines_and_cosines(X: np.ndarray, octaves: int) -> np.ndarray:
    """Periodic features, from which networks learn fine detail faster than from the number."""
    angles = np.hstack([X * 2.0**octave for octave in range(1, octaves + 1)])
    return 0.5 * np.c_[np.sin(angles), np.cos(angles)]


def joint_levels(matrix: np.ndarray, pair: tuple[int, int]) -> pd.Index:
    """Two columns as one complex number, which an index can look up."""
    first, second = np.nan_to_num(matrix[:, pair], nan=np.pi).T
    return pd.Index(first + 1j * second)


def _category(levels: pd.Index, values: Any) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(levels.get_indexer(values), range(len(levels))))


@dataclass(repr=False, eq=False)
class AddScores(TransformerMixin, BaseEstimator):
    """Stacking: adds another learner's scores, which are leave-one-out for training rows.

    Where rows are grouped or in time, its group and all later rows are left out too.
    """

    preparation: Any
    learner: Any

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    @default_config
    def fit_transform(
        self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None
    ) -> pd.DataFrame:
        y = numbered(y, self.learner.classify)
        groups, times = (None if each is None else np.asarray(each) for each in (groups, times))
        self.preparation_ = clone(self.preparation)
        matrix = as_matrix(self.preparation_.fit_transform(X, y))
        self.learner_ = self._fitted(matrix, y, groups, times)
        columns = as_columns(y, self.learner.classify)
        if leave_one_out_weights(y, groups, times, self.learner.classify) is None:
            left_out = self._cross_fitted(matrix, y, groups, times)
        else:
            left_out = self.learner_.left_out_
        # A leave-one-out score runs slightly against its own row's target. Where the learner has
        # found nothing, that is all the score holds, and trees would learn it.
        self.is_useful_ = ((left_out - columns) ** 2).mean() < 0.98 * columns.var(axis=0).mean()
        return side_by_side(X, left_out) if self.is_useful_ else X

    @default_config
    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.is_useful_:
            return X
        return side_by_side(X, self.learner_.scores(as_matrix(self.preparation_.transform(X))))

    def _fitted(self, matrix: np.ndarray, y: np.ndarray, groups: Any, times: Any) -> Any:
        learner = clone(self.learner)
        return learner.fit(matrix, y, **taken_by(learner.fit, {"groups": groups, "times": times}))

    def _cross_fitted(self, matrix: np.ndarray, y: np.ndarray, groups: Any, times: Any) -> Any:
        """Scores from inner folds. Rows with too little to learn from get the mean target."""
        scores = np.tile(as_columns(y, self.learner.classify).mean(axis=0), (len(y), 1))
        for train, rows in cross_folds(len(y), groups, times, seed=self.learner.seed, parts=4):
            if len(train) >= _FEWEST_ROWS_TO_SCORE_FROM and np.ptp(y[train]) > 0:
                learner = self._fitted(matrix[train], y[train], at(groups, train), at(times, train))
                found = learner.scores(matrix[rows])
                # The training rows may lack the last classes.
                scores[rows] = np.pad(found, ((0, 0), (0, scores.shape[1] - found.shape[1])))
        return scores
