"""The first step of a pipeline that uses derived features."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.features.expressions import Call, Evaluator, Strings, TrainingTarget, as_arrays
from pipelore.tables.columns import Column, parse_columns, with_known_spellings


@dataclass(repr=False, eq=False)
class DeriveFeatures(TransformerMixin, BaseEstimator):
    """Add a column for each of `expressions`, which read `columns`.

    What is made from the target is cross-fitted, so `fit_transform` differs from `transform`.
    """

    columns: tuple[Column, ...]
    expressions: dict[str, Any]
    classify: bool
    seed: int = 0
    class_count: int = 0  # of the task, whose class numbers the expressions use

    def fit(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(self, X: Any, y: Any, groups: Any = None, times: Any = None) -> pd.DataFrame:
        self.fitted_: dict[Call, Any] = {}
        self.spellings_: dict[str, list[str]] = {}
        y = self._class_numbers(np.asarray(y)) if self.classify else y
        return self._extended(X, TrainingTarget.of(y, self.classify, groups, times, self.seed))

    def transform(self, X: Any) -> pd.DataFrame:
        return self._extended(X, None)

    def _class_numbers(self, y: np.ndarray) -> np.ndarray:
        are_numbers = y.dtype.kind in "iu" and 0 <= y.min() <= y.max() < self.class_count
        return y if are_numbers else np.unique(y, return_inverse=True)[1]

    def _extended(self, X: Any, target: TrainingTarget | None) -> pd.DataFrame:
        cells = (X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)).reset_index(drop=True)
        parsed = with_known_spellings(
            self.columns, parse_columns(self.columns, cells), self.spellings_
        )
        if target is not None:
            merged = (each.name for each in self.columns if each.merges_variants)
            self.spellings_ = {name: parsed[name].dropna().unique().tolist() for name in merged}
        arrays = as_arrays(self.columns, parsed)
        evaluate = Evaluator(arrays, self.fitted_, target)
        derived = {name: _as_column(evaluate(each)) for name, each in self.expressions.items()}
        # Of two columns with one name the first is read, and `X` may have any other columns.
        extended = pd.concat([pd.DataFrame(derived, index=cells.index), cells], axis=1)
        extended.attrs = cells.attrs
        return extended


def _as_column(values: Any) -> Any:
    if isinstance(values, Strings):
        return pd.Categorical.from_codes(values.codes, values.distinct.to_pylist())
    return values
