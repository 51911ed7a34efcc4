"""Give a user's estimator its columns under the names and in the dtypes that it was written for."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.pipelines.parts.frames import categories_in, positions
from pipelore.tables.columns import Column, parse_columns, with_known_spellings


@dataclass(frozen=True)
class Given:
    """One column of the frame that the estimator gets."""

    column: str  # of the table
    dtype: str  # "number", "bool", "text", "category", "number category", "date" or "days"
    name: str | None = None  # by which the estimator knows it, if that differs
    fills_gaps: bool = False  # with the median, or with an empty text


@dataclass(repr=False, eq=False)
class RestoreColumns(TransformerMixin, BaseEstimator):
    """Parse the `given` ones of `columns`, and make of them a frame or, for a vectoriser, a Series.

    Categories and medians are those of the rows that it was fitted on.
    """

    columns: tuple[Column, ...]
    given: tuple[Given, ...]
    as_series: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> pd.DataFrame | pd.Series:
        frame = parse_columns(self._read(), pd.DataFrame(X))
        constants = {column.name for column in self.columns if column.kind == "constant"}
        self.categories_ = {
            name: categories_in(values.array)
            for name, values in frame.iloc[:, positions(frame, "categories")].items()
            if name not in constants
        }
        values = self._converted(frame)
        self.fills_ = {
            each: _usual_value(own, each.dtype) for each, own in values.items() if each.fills_gaps
        }
        values = self._filled(values)
        self.dtypes_ = {each: _narrowest(own, each.dtype) for each, own in values.items()}
        return self._assembled(values)

    def transform(self, X: Any) -> pd.DataFrame | pd.Series:
        read = self._read()
        frame = with_known_spellings(read, parse_columns(read, pd.DataFrame(X)), self.categories_)
        return self._assembled(self._filled(self._converted(frame)))

    def _read(self) -> list[Column]:
        names = {each.column for each in self.given}
        return [column for column in self.columns if column.name in names]

    def _converted(self, frame: pd.DataFrame) -> dict[Given, pd.Series]:
        columns = {column.name: column for column in self.columns}
        return {
            each: _in_dtype(frame[each.column], columns[each.column], each.dtype)
            for each in self.given
        }

    def _filled(self, values: dict[Given, pd.Series]) -> dict[Given, pd.Series]:
        gapped = (each for each in self.fills_ if values[each].hasnans)
        return values | {e: values[e].where(values[e].notna(), self.fills_[e]) for e in gapped}

    def _assembled(self, values: dict[Given, pd.Series]) -> pd.DataFrame | pd.Series:
        named = {e.name or e.column: _narrowed(own, self.dtypes_[e]) for e, own in values.items()}
        frame = pd.DataFrame(named)
        return frame.iloc[:, 0] if self.as_series else frame


def _in_dtype(parsed: pd.Series, column: Column, dtype: str) -> pd.Series:
    """A parsed column as floats, dates or Python strings, whichever `dtype` is made from."""
    if dtype == "date":
        is_date = parsed.dtype.kind == "M"
        return parsed if is_date else pd.to_datetime(parsed.astype(object), errors="coerce")
    if dtype in ("text", "category"):
        return _as_strings(parsed, column.kind)
    if parsed.dtype.kind == "M":
        if dtype == "days" or column.notation == "serial":
            return (parsed - pd.Timestamp("1899-12-30")) / pd.Timedelta(
                days=1
            )  # as spreadsheets do
        return (parsed.dt.year * 10_000 + parsed.dt.month * 100 + parsed.dt.day).astype(float)
    if parsed.dtype.kind == "f":
        return parsed
    labels = _as_strings(parsed, column.kind)
    if dtype == "bool":
        return labels.str.lower().map({"false": 0.0, "true": 1.0}).astype(float)
    return pd.to_numeric(labels, errors="coerce").astype(float)


def _as_strings(parsed: pd.Series, kind: str) -> pd.Series:
    if kind == "boolean":
        # Any pair of words for false and true sorts as these do.
        parsed = parsed.map({0.0: "no", 1.0: "yes"})
    elif parsed.dtype.kind in "fM":
        parsed = parsed.map(str, na_action="ignore")
    return parsed.astype(object).where(parsed.notna(), np.nan)


def _usual_value(values: pd.Series, dtype: str) -> Any:
    if dtype in ("text", "category"):
        return ""
    known = values.dropna().sort_values()
    # One of the values, so that codes and flags stay so.
    return known.iloc[len(known) // 2] if len(known) else pd.Timestamp(0) if dtype == "date" else 0


def _narrowest(values: pd.Series, dtype: str) -> Any:
    """The dtype in which pandas would hold the training rows, if it is not that of `values`."""
    if dtype in ("category", "number category"):
        known = np.unique(values.dropna().to_numpy())
        is_whole = dtype == "number category" and _are_whole(known)
        return pd.CategoricalDtype(known.astype(np.int64) if is_whole else known)
    if dtype in ("number", "bool") and _are_whole(values.to_numpy()):
        return np.dtype(np.int64 if dtype == "number" else bool)
    return None


def _narrowed(values: pd.Series, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        codes = dtype.categories.get_indexer(values)  # a new label counts as missing
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), index=values.index)
    return values.astype(dtype) if dtype is not None and _are_whole(values.to_numpy()) else values


def _are_whole(numbers: np.ndarray) -> bool:
    return bool(((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all())
