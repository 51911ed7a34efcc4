"""The first step of a pipeline that uses derived features."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.features.expressions import Call, Evaluator, Strings, TrainingTarget, as_arrays
from pipelore.tables.columns import Column, parse_columns


@dataclass(repr=False, eq=False)
class DeriveFeatures(TransformerMixin, BaseEstimator):
    """Add a column for each of `expressions`, which read `columns`.

    What is made from the target is cross-fitted, so `fit_transform` differs from `transform`.
    """

    columns: tuple[Column, ...]
    expressions: dict[str, Any]
    classify: bool
    seed: int = 0

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> pd.DataFrame:
        self.fitted_: dict[Call, Any] = {}
        return self._extended(X, TrainingTarget.of(y, self.classify, groups, times, self.seed))

    def transform(self, X: Any) -> pd.DataFrame:
        return self._extended(X, None)

    def _extended(self, X: Any, target: TrainingTarget | None) -> pd.DataFrame:
        cells = X.reset_index(drop=True)
        arrays = as_arrays(self.columns, parse_columns(self.columns, cells))
        evaluate = Evaluator(arrays, self.fitted_, target)
        derived = {name: _as_column(evaluate(each)) for name, each in self.expressions.items()}
        extended = pd.concat([cells, pd.DataFrame(derived, index=cells.index)], axis=1)
        extended.attrs = X.attrs
        return extended


def _as_column(values: Any) -> Any:
    if isinstance(values, Strings):
        return pd.Categorical.from_codes(values.codes, values.distinct.to_pylist())
    return values
