"""Turn dates, text and category codes into numbers."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from pipelore.pipelines.parts.learner import as_columns, numbered
from pipelore.pipelines.parts.text import TextEncoder
from pipelore.tasks.inner_folds import InnerFold, cross_folds

_SMOOTHING = 5.0
_TWO_LETTERS = re.compile(r"\w\w")  # of any script; to the `str` methods of pandas 2, only ASCII


def date_parts(dates: pd.DataFrame | np.ndarray) -> np.ndarray:
    """For each date: days since 1970, its calendar fields, and its place on the year's circle."""
    moments = np.asarray(dates, dtype="datetime64[us]")
    minute, day, month, year = (moments.astype(f"datetime64[{unit}]") for unit in "mDMY")
    a_day = np.timedelta64(1, "D")
    angle = 2 * np.pi * ((day - year) / a_day + 1) / 365.25
    hours, minutes = np.divmod((minute - day) / np.timedelta64(1, "m"), 60)
    parts = [
        (moments - np.datetime64(0, "us")) / a_day,
        (month - year) / np.timedelta64(1, "M") + 1,
        (day - month) / a_day + 1,
        (day - np.datetime64("1970-01-05")) / a_day % 7,  # a Monday
        hours + minutes / 60,
        np.sin(angle),
        np.cos(angle),
    ]
    return np.stack(parts, axis=2).reshape(len(moments), -1)


@dataclass(repr=False, eq=False)
class TextTopics(TransformerMixin, BaseEstimator):
    """For each text: its length, and the main directions of its TF-IDF n-grams."""

    words: bool
    components: int
    seed: int = 0

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> np.ndarray:
        self.encoders_ = [self._encoder_for(texts) for _, texts in X.fillna("").items()]
        return self._encoded(X, TextEncoder.fit_transform)

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return self._encoded(X, lambda encoder, texts: encoder.transform(texts.rename("text")))

    def _encoder_for(self, texts: pd.Series) -> TextEncoder | None:
        if not texts.str.strip().any():
            return None
        has_words = any(map(_TWO_LETTERS.search, texts))
        return TextEncoder(
            # More directions than the rows can weigh would drown the other columns.
            min(self.components, max(1, texts.nunique() // 2), 2 + len(texts) // 5),
            analyzer="word" if self.words and has_words else "char_wb",
            ngram_range=(1, 2) if self.words else (3, 4),
            random_state=self.seed,
        )

    def _encoded(self, X: pd.DataFrame, encode: Callable[..., np.ndarray]) -> np.ndarray:
        parts = []
        for encoder, (_, texts) in zip(self.encoders_, X.fillna("").items(), strict=True):
            parts.append(np.log1p(texts.str.len().to_numpy(dtype=float)))
            if encoder is not None:
                parts.append(encode(encoder, texts))
        return np.column_stack(parts)


@dataclass(repr=False, eq=False)
class TargetMeans(TransformerMixin, BaseEstimator):
    """A category's smoothed mean target. Training rows get means from the other folds.

    Those folds hold other groups, and in time earlier rows.
    """

    classify: bool
    seed: int = 0

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(
        self, X: np.ndarray, y: Any, groups: Any = None, times: Any = None
    ) -> np.ndarray:
        y = numbered(y, self.classify)
        is_multiclass = self.classify and y.max() > 1
        kind = "multiclass" if is_multiclass else "continuous"
        self.encoder_ = TargetEncoder(target_type=kind, smooth=_SMOOTHING).fit(X, y)
        columns = as_columns(y, is_multiclass)
        if groups is None and times is None:
            # `TargetEncoder` stratifies its own folds, and so refuses classes of a few rows.
            folds = list(KFold(min(10, len(X)), shuffle=True, random_state=self.seed).split(X))
            return np.hstack([_out_of_fold_means(codes, columns, folds) for codes in X.T])
        related = (None if each is None else np.asarray(each) for each in (groups, times))
        parts = cross_folds(len(y), *related, seed=self.seed, parts=10)
        return np.hstack([_cross_fitted_means(codes, columns, parts) for codes in X.T])

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.encoder_.transform(X)


def _out_of_fold_means(
    codes: np.ndarray, columns: np.ndarray, folds: list[InnerFold]
) -> np.ndarray:
    """Each row's mean from its fold's training rows, smoothed as `TargetEncoder` does it."""
    distinct, levels = np.unique(codes, return_inverse=True)
    means = np.empty(columns.shape)
    for train, held_out in folds:
        counts = np.bincount(levels[train], minlength=len(distinct)) + _SMOOTHING
        for place, values in enumerate(columns[train].T):
            sums = np.full(len(distinct), _SMOOTHING * values.mean())
            np.add.at(sums, levels[train], values)
            means[held_out, place] = (sums / counts)[levels[held_out]]
    return means


def _cross_fitted_means(
    codes: np.ndarray, columns: np.ndarray, folds: list[InnerFold]
) -> np.ndarray:
    """Each row's mean from its fold's training rows, as an offset from the mean of all rows.

    A category that those rows lack gets the same value in every fold. scikit-learn would give it
    the fold's own mean, which tells a model the fold, and so something of the row's target.
    """
    levels = np.unique(codes, return_inverse=True)[1]
    means = np.tile(columns.mean(axis=0), (len(codes), 1))
    for train, held_out in folds:
        if len(train):
            sums = np.zeros((levels.max() + 1, columns.shape[1]))
            np.add.at(sums, levels[train], columns[train] - columns[train].mean(axis=0))
            counts = np.bincount(levels[train], minlength=len(sums))
            means[held_out] += (sums / (counts[:, None] + _SMOOTHING))[levels[held_out]]
    return means


class Frequencies(TransformerMixin, BaseEstimator):
    """The logarithm of how often each category occurred in training."""

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.counts_ = [pd.Series(codes).value_counts() for codes in X.T]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        counts = [
            known.reindex(codes, fill_value=1)
            for known, codes in zip(self.counts_, X.T, strict=True)
        ]
        return np.log(np.column_stack(counts))
