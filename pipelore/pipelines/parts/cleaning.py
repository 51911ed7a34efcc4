"""Count missing cells, merge rare categories and clip outliers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.pipelines.parts.frames import positions


def missing_per_row(X: np.ndarray) -> np.ndarray:
    return np.log1p(np.isnan(X).sum(axis=1, keepdims=True))


@dataclass(repr=False, eq=False)
class MergeRare(TransformerMixin, BaseEstimator):
    """Treats categories of few rows as missing, like those not seen in training."""

    fewest_rows: int

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        counts = {
            place: X.iloc[:, place].value_counts(sort=False) for place in positions(X, "categories")
        }
        self.kept_ = {
            place: count.index[count >= self.fewest_rows].tolist()
            for place, count in counts.items()
        }
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        X = X.copy()
        for place, kept in self.kept_.items():
            X.isetitem(place, X.iloc[:, place].cat.set_categories(kept))
        return X


@dataclass(repr=False, eq=False)
class Clip(TransformerMixin, BaseEstimator):
    """Winsorises each column at its `share` and `1 - share` quantiles."""

    share: float

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        self.bounds_ = np.nanquantile(X, [self.share, 1 - self.share], axis=0)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X.clip(*self.bounds_)
