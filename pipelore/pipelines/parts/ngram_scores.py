"""Stack an n-gram model under another, which reads its scores beside the other columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from pipelore.pipelines.parts.frames import positions, side_by_side
from pipelore.pipelines.parts.learner import numbered
from pipelore.pipelines.parts.ngram_models import in_quickest_order
from pipelore.tasks.inner_folds import InnerFold, cross_folds


@dataclass(repr=False, eq=False)
class NgramScores(TransformerMixin, BaseEstimator):
    """Stacking: replaces the text by learners' scores, which are out-of-fold for training rows.

    The folds hold other groups, and in time earlier rows.
    """

    ngrams: Any
    learners: tuple[Any, ...]

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(
        self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None
    ) -> pd.DataFrame:
        y = numbered(y, self.learners[0].classify)
        groups, times = (None if each is None else np.asarray(each) for each in (groups, times))
        self.ngrams_ = clone(self.ngrams)
        matrix = in_quickest_order(self.ngrams_.fit_transform(X.iloc[:, positions(X, "text")]))
        self.learners_ = [clone(each).fit(matrix, y, None, groups, times) for each in self.learners]
        folds = cross_folds(len(y), groups, times, seed=self.learners[0].seed, parts=5)
        scores = [_out_of_fold_scores(each, matrix, y, folds) for each in self.learners_]
        return self._in_place_of_text(X, scores)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = self.ngrams_.transform(X.iloc[:, positions(X, "text")])
        return self._in_place_of_text(X, [each.scores(matrix) for each in self.learners_])

    def _in_place_of_text(self, X: pd.DataFrame, scores: list[np.ndarray]) -> pd.DataFrame:
        others = np.delete(np.arange(X.shape[1]), positions(X, "text"))
        return side_by_side(X.iloc[:, others], np.hstack(scores, dtype=float))


def _out_of_fold_scores(learner: Any, X: Any, y: np.ndarray, folds: list[InnerFold]) -> np.ndarray:
    """Rows with nothing to learn from, such as the earliest, get the others' mean scores."""
    scores = np.full((len(y), len(learner.intercepts_)), np.nan)
    for train, held_out in folds:
        if len(train):
            scores[held_out] = learner.scores_without(X, y, (train, held_out))
    is_scored = ~np.isnan(scores[:, 0])
    scores[~is_scored] = scores[is_scored].mean(axis=0) if is_scored.any() else 0.0
    return scores
