"""Get a user's table into a pipeline, and apply a transformer to one sort of column."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin, clone

from pipelore.errors import PipeloreError
from pipelore.pipelines.parts.magnitudes import Rescaling
from pipelore.tables.columns import Column, parse_columns, with_known_spellings
from pipelore.tables.text_dtype import TEXT_DTYPE

Role = Literal["numbers", "categories", "dates", "text", "pictures"]

# Far beyond any measurement, and small enough to be squared in single precision.
_LARGEST = 1e18

# Decorates whatever calls scikit-learn, so that a user's global settings do not reach inside.
default_config = config_context(
    transform_output="default", enable_metadata_routing=False, array_api_dispatch=False
)


def taken_by(method: Callable[..., Any], offered: dict[str, Any]) -> dict[str, Any]:
    """Those of the `offered` arguments that `method` names."""
    named = inspect.signature(method).parameters
    return {name: value for name, value in offered.items() if name in named}


def role_of(dtype: Any) -> Role:
    if isinstance(dtype, pd.CategoricalDtype):
        return "categories"
    if dtype == np.dtype(object):
        return "pictures"
    return "numbers" if dtype.kind == "f" else "dates" if dtype.kind == "M" else "text"


def positions(frame: pd.DataFrame, role: Role) -> list[int]:
    return [place for place, dtype in enumerate(frame.dtypes) if role_of(dtype) == role]


def side_by_side(*parts: pd.DataFrame | np.ndarray) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(part) for part in parts], axis=1, ignore_index=True)


def as_matrix(frame: pd.DataFrame | np.ndarray, rescaling: Rescaling | None = None) -> np.ndarray:
    """The frame as floats. A category becomes its code, which is -1 if missing or new."""
    matrix = frame.copy() if isinstance(frame, np.ndarray) else _as_floats(frame)
    matrix = matrix if rescaling is None else rescaling.apply(matrix)
    return np.maximum(np.minimum(matrix, _LARGEST, out=matrix), -_LARGEST, out=matrix)


def _as_floats(frame: pd.DataFrame) -> np.ndarray:
    numbers, categories = positions(frame, "numbers"), positions(frame, "categories")
    if len(numbers) + len(categories) < frame.shape[1]:
        role, step = (
            ("dates", "date_parts") if positions(frame, "dates") else ("text", "text_topics")
        )
        raise PipeloreError(
            f"The table has {role}, and this pipeline lacks the step {step} that turns such a "
            "column into numbers. Choose another pipeline, or drop the column."
        )
    matrix = np.empty(frame.shape)
    matrix[:, numbers] = frame.iloc[:, numbers].to_numpy(dtype=float)
    for place in categories:
        matrix[:, place] = frame.iloc[:, place].array.codes
    return matrix


def categories_in(values: pd.Categorical) -> pd.Index:
    labels = values.categories.to_numpy()[np.unique(values.codes[values.codes >= 0])]
    # pandas 2.2 would pickle text under the name of a class that later versions lack.
    is_portable = TEXT_DTYPE.storage == "pyarrow"
    return pd.Index(sorted(labels), dtype=TEXT_DTYPE if is_portable else object)


@dataclass(repr=False, eq=False)
class ReadColumns(TransformerMixin, BaseEstimator):
    """Pick and parse the task's columns, and rescale numbers of an extreme unit or offset.

    Categories are those of the rows that it was fitted on.
    """

    columns: tuple[Column, ...]

    rescaling_ = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame:
        frame = self._parse(X)
        self.categories_ = {
            name: categories_in(values.array)
            for name, values in frame.iloc[:, positions(frame, "categories")].items()
        }
        numbers = np.array(positions(frame, "numbers"), dtype=int)
        rescaling = Rescaling.of(frame.iloc[:, numbers].to_numpy(dtype=float))
        changed = rescaling.changed
        self.rescaled_ = frame.columns[numbers[changed]].tolist()
        self.rescaling_ = (
            Rescaling(*(each[changed] for each in rescaling)) if len(changed) else None
        )
        return self._conformed(frame)

    def transform(self, X: Any) -> pd.DataFrame:
        return self._conformed(with_known_spellings(self.columns, self._parse(X), self.categories_))

    def _conformed(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name, categories in self.categories_.items():
            values = frame[name].array
            if not values.categories.equals(categories):
                frame[name] = values.set_categories(categories)
        if self.rescaling_ is not None:
            frame[self.rescaled_] = self.rescaling_.apply(frame[self.rescaled_].to_numpy())
        # One block of numbers, where the parser leaves one per column, speeds up every later step.
        return frame.copy()

    def _parse(self, X: Any) -> pd.DataFrame:
        return parse_columns(self.columns, pd.DataFrame(X))


@dataclass(repr=False, eq=False)
class OnColumns(TransformerMixin, BaseEstimator):
    """Replace the columns of one role by what `transformer` makes of them, or add to them.

    Numbers and category codes reach the transformer as one matrix, and the rest as a frame.
    """

    transformer: Any
    role: Role
    keep: bool = False
    fewest_levels: int = 0  # columns with fewer distinct values are left alone

    def fit(self, X: pd.DataFrame, y: Any = None, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    @default_config
    def fit_transform(
        self, X: pd.DataFrame, y: Any = None, groups: Any = None, times: Any = None
    ) -> pd.DataFrame:
        self.positions_ = [
            place
            for place in positions(X, self.role)
            if not self.fewest_levels or X.iloc[:, place].nunique() >= self.fewest_levels
        ]
        if not self.positions_:
            return X
        self.transformer_ = clone(self.transformer)
        related = taken_by(self.transformer_.fit_transform, {"groups": groups, "times": times})
        return self._join(X, self.transformer_.fit_transform(self._chosen(X), y, **related))

    @default_config
    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        if not self.positions_:
            return X
        return self._join(X, self.transformer_.transform(self._chosen(X)))

    def _chosen(self, X: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        chosen = X.iloc[:, self.positions_]
        return as_matrix(chosen) if self.role in ("numbers", "categories") else chosen

    def _join(self, X: pd.DataFrame, made: np.ndarray) -> pd.DataFrame:
        rest = X if self.keep else X.iloc[:, np.delete(np.arange(X.shape[1]), self.positions_)]
        return side_by_side(rest, np.asarray(made, dtype=float))
