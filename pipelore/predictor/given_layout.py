"""Put new rows into the form of the `X` on which a user's own estimator was fitted.

Rows from Python mostly have that form already. Those of a file are text, and get the dtypes back.
Models pickle these classes.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelore.tables.columns import DELIMITER, Column, parse_column, pick_columns
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.spelling import MISSING, as_text, missing_spellings, without
from pipelore.tables.io.frames import as_frame
from pipelore.tables.names import clean_names
from pipelore.tables.text_dtype import TEXT_DTYPE
from pipelore.tasks.given_rows import take

# By what `pandas.api.types.infer_dtype` says of a column. Any other is handed on as it is.
_KINDS: dict[str, Any] = {
    **dict.fromkeys(("integer", "floating", "mixed-integer-float"), "numeric"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    "boolean": "boolean",
    "string": "text",
}


class ColumnForm(NamedTuple):
    dtype: Any
    content: str  # as `infer_dtype` names it
    labels: frozenset[str]  # spellings of "missing", such as "na" or "", that were text here


@dataclass(frozen=True, eq=False)
class GivenLayout:
    empty: Any  # `X` without its rows
    labels: pd.Index  # of its columns
    forms: tuple[ColumnForm, ...]

    @classmethod
    def of(cls, X: Any) -> Self:
        frame = as_pandas(X)
        forms = tuple(_form_of(values) for _, values in frame.items())
        return cls(take(X, np.arange(0)), frame.columns, forms)

    @property
    def names(self) -> list[str]:
        return clean_names(self.labels)

    def arrange(self, X: Any) -> Any:
        """The training columns of `X`, in their order, under their names and in their dtypes."""
        is_alike = type(X) is type(self.empty)
        if is_alike and isinstance(X, np.ndarray):
            return X
        if is_alike and not isinstance(X, pd.DataFrame):
            import narwhals

            if set(self.labels) <= set((own := narwhals.from_native(X)).columns):
                return own.select(*map(narwhals.col, self.labels)).to_native()
        cells = as_pandas(X)
        frame = pick_columns(self.names, cells)
        conventions = Conventions(frame, cells.attrs.get(DELIMITER))
        for place, (form, (_, values)) in enumerate(zip(self.forms, frame.items(), strict=True)):
            if (restored := _restored(values, form, conventions)) is not values:
                frame.isetitem(place, restored)
        return self._in_its_library(frame.set_axis(self.labels, axis=1).set_axis(cells.index))

    def _in_its_library(self, frame: pd.DataFrame) -> Any:
        if isinstance(self.empty, pd.DataFrame):
            return frame
        if isinstance(self.empty, np.ndarray):
            return frame.to_numpy(dtype=object if self.empty.dtype == object else None)
        import narwhals

        empty = narwhals.from_native(self.empty)
        table = pa.Table.from_pandas(frame, preserve_index=False)
        made = narwhals.from_arrow(table, backend=empty.implementation)
        # A cast to whole numbers would cut a fraction off.
        dtypes = {name: dtype for name, dtype in empty.schema.items() if not dtype.is_integer()}
        casts = (narwhals.col(n).cast(own) for n, own in dtypes.items() if made.schema[n] != own)
        return made.with_columns(*casts).to_native()


def as_pandas(X: Any) -> pd.DataFrame:
    """An array or another library's frame as one of pandas, and one of pandas as it is."""
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(X) if (frame := as_frame(X)) is None else frame


def _form_of(values: pd.Series) -> ColumnForm:
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    cells = pd.Series(values.cat.categories) if is_category else values
    content, labels = pd.api.types.infer_dtype(cells), set()
    if content == "string":
        labels = {each.lower() for each in missing_spellings(as_text(cells))}
        labels |= {""} if not values.hasnans and (cells == "").any() else set()
    return ColumnForm(values.dtype, content, frozenset(labels))


def _restored(values: pd.Series, form: ColumnForm, conventions: Conventions) -> pd.Series:
    kind = _KINDS.get(form.content)
    is_file_text = kind == "text" and bool(conventions.delimiter)
    is_same = values.dtype == form.dtype and (
        form.dtype != np.dtype(object) or pd.api.types.infer_dtype(values) == form.content
    )
    if kind is None or (is_same and not is_file_text):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).infer_objects()
    if kind == "text":
        values = _as_written(values, form, is_file_text)
    elif _KINDS.get(pd.api.types.infer_dtype(values)) != kind:
        values = pd.Series(parse_column(Column(str(values.name), kind), values, conventions))
        values = values.astype("boolean") if kind == "boolean" else values
    return _in_dtype(values, form)


def _as_written(values: pd.Series, form: ColumnForm, is_from_a_file: bool) -> pd.Series:
    if pd.api.types.infer_dtype(values) != "string":
        values = pd.Series(as_text(values), dtype=TEXT_DTYPE)
    if not is_from_a_file:
        return values
    is_gap = without(as_text(values), MISSING - form.labels).is_null()
    return values.mask(is_gap.to_numpy(zero_copy_only=False), "" if "" in form.labels else np.nan)


def _in_dtype(values: pd.Series, form: ColumnForm) -> pd.Series:
    """`values` in the dtype of training, unless that would change one of them."""
    dtype = form.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        values = _in_dtype(values, form._replace(dtype=dtype.categories.dtype))
        new = pd.Index(values.dropna().unique()).difference(dtype.categories)
        categories = dtype.categories.append(new) if len(new) else dtype.categories
        return values.astype(object).astype(pd.CategoricalDtype(categories, dtype.ordered))
    if form.content == "date":
        return pd.to_datetime(values).dt.date
    if isinstance(dtype, pd.DatetimeTZDtype) and values.dt.tz is None:
        values = values.dt.tz_localize("UTC")
    if form.content == "boolean" and values.hasnans and isinstance(dtype, np.dtype):
        return values.astype(object).where(values.notna(), np.nan)
    with suppress(ValueError, TypeError):  # a gap does not fit among whole numbers
        cast = values.astype(dtype)
        if form.content != "integer" or (cast == values)[values.notna()].all():
            return cast
    return values
