"""Expressions over columns, and their evaluation on training rows and on new rows.

A function in an expression reads one row at a time. A class learns from the training rows in
`fit_transform(target, ...)`, and its `transform(...)` then reads one row at a time. So a new row
gets the same value alone as in any batch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.columns import Column
from pipelore.tasks.inner_folds import InnerFold, cross_folds, is_ordered

_SHUFFLED_PARTS, _PERIODS = 5, 10
_TAIL_CLIPPED = 0.005


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    inputs: tuple["str | Call", ...]  # a string is a column's name
    settings: tuple[Any, ...] = ()


class Strings(NamedTuple):
    """A column of strings, with each distinct one held once."""

    codes: np.ndarray  # -1 where it is missing
    distinct: pa.Array

    def per_row(self, of_distinct: np.ndarray, missing: float = np.nan) -> np.ndarray:
        return np.append(of_distinct, missing)[self.codes]

    def renamed(self, names: pa.Array) -> "Strings":
        """With a new name for each distinct string. Names may repeat, or be null."""
        encoded = names.dictionary_encode()
        codes = encoded.indices.fill_null(-1).to_numpy()
        return Strings(self.per_row(codes, -1), encoded.dictionary)


class TrainingTarget(NamedTuple):
    """The training rows' target, and folds with which to keep each row's own out of its value."""

    y: np.ndarray
    folds: list[InnerFold]
    is_ordered: bool
    is_strict: bool = False  # whether a row must not count even where it is one among many

    @classmethod
    def of(
        cls, y: Any, classify: bool, groups: Any = None, times: Any = None, seed: int = 0
    ) -> "TrainingTarget":
        """`y` has values, or the task's class numbers, of which these rows may lack some."""
        groups, times = (None if each is None else np.asarray(each) for each in (groups, times))
        y = np.asarray(y, dtype=int if classify else float)
        if not classify:
            y = y.clip(*np.quantile(y, [_TAIL_CLIPPED, 1 - _TAIL_CLIPPED]))
        parts = _PERIODS if is_ordered(times) else _SHUFFLED_PARTS
        return cls(y, cross_folds(len(y), groups, times, seed=seed, parts=parts), is_ordered(times))

    def values(self, label: int | None) -> np.ndarray:
        """The target as numbers, or whether each row is of the class `label`."""
        return (self.y if label is None else self.y == label).astype(float)


def as_arrays(columns: Sequence[Column], frame: pd.DataFrame) -> dict[str, Any]:
    """Parsed columns as expressions read them: floats, dates as days since 1970, or `Strings`."""
    return {column.name: _as_input(column, frame[column.name]) for column in columns}


def _as_input(column: Column, values: pd.Series) -> np.ndarray | Strings:
    if column.kind == "date":
        return (values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    if column.kind in ("numeric", "boolean"):
        return values.to_numpy(dtype=float)
    if column.kind == "image":  # of which a recipe sees only whether it is missing
        return np.where(values.isna(), np.nan, 0.0)
    codes, distinct = pd.factorize(values)
    strings = Strings(codes, pa.array(np.asarray(distinct, dtype=object), pa.large_string()))
    return strings.renamed(pc.utf8_lower(strings.distinct)) if column.merges_variants else strings


class Evaluator:
    """Computes expressions on some rows, each once. Given a target, it adds to `fitted`."""

    def __init__(
        self,
        arrays: Mapping[str, Any],
        fitted: dict[Call, Any],
        target: TrainingTarget | None = None,
    ) -> None:
        self._known: dict[Any, Any] = dict(arrays)
        self._fitted, self._target = fitted, target

    def __call__(self, expression: str | Call) -> Any:
        if isinstance(expression, Call) and expression not in self._known:
            with np.errstate(all="ignore"):
                values = self._compute(expression)
            if isinstance(values, np.ndarray) and values.dtype.kind == "f":
                values = np.where(np.isinf(values), np.nan, values)
            self._known[expression] = values
        return self._known[expression]

    def forget(self, expression: str | Call) -> None:
        """Free an expression's values, and what was fitted for it."""
        if isinstance(expression, Call):
            self._known.pop(expression, None)
            self._fitted.pop(expression, None)

    def _compute(self, call: Call) -> Any:
        inputs = [self(each) for each in call.inputs]
        if not isinstance(call.function, type):
            return call.function(*inputs, *call.settings)
        if self._target is None:
            return self._fitted[call].transform(*inputs)
        self._fitted[call] = call.function(*call.settings)
        return self._fitted[call].fit_transform(self._target, *inputs)
