"""Fill the missing cells that a user's steps leave or make, where their model would refuse them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

_ROWS_FOR_MEDIANS = 2_000


@dataclass(repr=False, eq=False)
class FillGaps(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put each column's median in place of NaN. Input that has none is passed on as it is.

    scikit-learn's trees take NaN only in dense input, and whether a `ColumnTransformer` gives that
    depends on the rows. So for them it fills `only_sparse` input.
    """

    only_sparse: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self.medians_ = np.zeros(X.shape[1:])
        self.n_features_in_ = self.medians_.size
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy(dtype=object)
        if not self._applies_to(X):
            return self
        some = slice(None, None, 1 + X.shape[0] // _ROWS_FOR_MEDIANS)
        if sparse.issparse(X):
            rows = X.tocsr()[some].tocsc()
            places = np.flatnonzero(2 * np.diff(rows.indptr) >= rows.shape[0])  # or else it is 0
            numbers = pd.DataFrame(rows[:, places].toarray(), columns=places)
        else:
            rows = pd.DataFrame(X).iloc[some].set_axis(range(X.shape[1]), axis=1)
            numbers = rows.infer_objects().select_dtypes("number")
        medians = numbers.dropna(axis=1, how="all").median()
        self.medians_[medians.index.to_numpy(dtype=int)] = medians
        return self

    def transform(self, X: Any) -> Any:
        if not self._applies_to(X):
            return X
        if isinstance(X, pd.DataFrame):
            gapped = X.columns[X.isna().any()].intersection(X.select_dtypes("number").columns)
            return X.fillna(pd.Series(self.medians_, X.columns)[gapped]) if len(gapped) else X
        if not sparse.issparse(X):
            return np.where(gaps, self.medians_, X) if (gaps := pd.isna(X)).any() else X
        if not np.isnan(X.tocsr().data).any():
            return X
        filled = X.tocsr(copy=True)
        gaps = np.isnan(filled.data)
        filled.data[gaps] = self.medians_[filled.indices[gaps]]
        return filled

    def _applies_to(self, X: Any) -> bool:
        return sparse.issparse(X) or (X.ndim == 2 and not self.only_sparse)
