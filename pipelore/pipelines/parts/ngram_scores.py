"""Stack an n-gram model under another, which reads its scores beside the other columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from pipelore.pipelines.parts.frames import positions, side_by_side
from pipelore.pipelines.parts.learner import numbered
from pipelore.pipelines.parts.ngram_models import score_columns
from pipelore.tasks.inner_folds import cross_folds


@dataclass(repr=False, eq=False)
class NgramScores(TransformerMixin, BaseEstimator):
    """Stacking: replaces the text by a learner's scores, which are out-of-fold for training rows.

    The folds hold other groups, and in time earlier rows.
    """

    ngrams: Any
    learner: Any

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(
        self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None
    ) -> pd.DataFrame:
        y = numbered(y, self.learner.classify)
        groups, times = (None if each is None else np.asarray(each) for each in (groups, times))
        self.ngrams_ = clone(self.ngrams)
        matrix = self.ngrams_.fit_transform(X.iloc[:, positions(X, "text")])
        self.learner_ = clone(self.learner).fit(matrix, y, None, groups, times)
        scores = np.tile(score_columns(y, self.learner.classify).mean(axis=0), (len(y), 1))
        for fold in cross_folds(len(y), groups, times, seed=self.learner.seed, parts=5):
            if len(fold[0]):
                scores[fold[1]] = self.learner_.scores_without(matrix, y, fold)
        return self._in_place_of_text(X, scores)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        matrix = self.ngrams_.transform(X.iloc[:, positions(X, "text")])
        return self._in_place_of_text(X, self.learner_.scores(matrix))

    def _in_place_of_text(self, X: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        others = np.delete(np.arange(X.shape[1]), positions(X, "text"))
        return side_by_side(X.iloc[:, others], scores.astype(float))
