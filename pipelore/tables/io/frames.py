"""Convert Arrow tables and other libraries' frames to pandas without changing their values."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from datetime import datetime, timedelta
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.errors import PipeloreError
from pipelore.tables.inference.dates import DATE_DTYPE
from pipelore.tables.text_dtype import TEXT_DTYPE


def as_frame(source: Any) -> pd.DataFrame | None:
    """`source` as a pandas frame, or None if it has no named columns."""
    if isinstance(source, pd.DataFrame):
        return _in_usual_dtypes(source)
    if isinstance(source, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return from_arrow(with_saved_index(pa.table(source)))
    # One of SciPy's sparse formats is a mapping too.
    is_mapping = isinstance(source, Mapping) and not hasattr(source, "toarray")
    if is_mapping or (isinstance(source, np.ndarray) and source.dtype.names):
        try:
            return pd.DataFrame(source)
        except (ValueError, TypeError) as error:
            raise PipeloreError(f"The columns do not make a table: {error}.") from error
    if isinstance(source, np.ndarray | pd.Series | Sequence):
        return None
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        return from_arrow(frame.to_arrow())
    if hasattr(source, "to_pandas") and isinstance(frame := source.to_pandas(), pd.DataFrame):
        return _in_usual_dtypes(frame)
    return None


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a frame. Whole numbers stay whole beside a null."""
    saved = _pandas_metadata(table).get("columns", ())
    categories = {each.get("field_name") for each in saved if each["pandas_type"] == "categorical"}
    columns = {}
    for position, (name, array) in enumerate(zip(table.column_names, table.columns, strict=True)):
        column = from_arrow_column(array, name)
        # Parquet itself restores only the categories that are strings.
        columns[position] = column.astype("category") if name in categories else column
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.num_rows), copy=False)
    return frame.set_axis(table.column_names, axis=1)


def from_arrow_column(array: pa.ChunkedArray, name: str) -> pd.Series:
    """One column of `from_arrow`."""
    try:
        return _converted(array)
    except MemoryError:
        raise
    except (pa.ArrowException, ValueError, OverflowError, KeyError, TypeError) as error:
        raise PipeloreError(
            f"Column {name!r}, of the type {array.type}, has values that cannot be read "
            f"({error}). Convert it to numbers, dates or text, or leave it out of the table."
        ) from error


def with_saved_index(table: pa.Table, rows_before: int = 0) -> pa.Table:
    """`table` with the index that pandas saved as a column if it has a name, and else without."""
    for index in _pandas_metadata(table).get("index_columns", ()):
        if isinstance(index, str):
            if index.startswith("__index_level_") and index in table.column_names:
                table = table.drop_columns(index)
        # Evenly spaced whole numbers are stored only as a range.
        elif index.get("name") and str(index["name"]) not in table.column_names:
            values = range(index["start"], index["stop"], index["step"])[rows_before:]
            if len(values) >= len(table):
                table = table.append_column(str(index["name"]), pa.array(values[: len(table)]))
    return table


def typed_column(values: list[Any], types: Set[type]) -> pd.Series:
    """Python values of these types as a column, in a dtype that changes none of them."""
    present = types - {NoneType}
    dtype: Any = object
    if present == {int}:
        dtype = "Int64" if NoneType in types or None in values else "int64"
    elif present == {bool}:
        dtype = "boolean"
    elif present == {str}:
        dtype = TEXT_DTYPE
    elif present in ({float}, {float, int}):
        dtype = float
    with suppress(OverflowError, TypeError, UnicodeError):
        column = pd.Series(values, dtype=dtype)
        # Only times are left to pandas, which would round long ids and strip a float's subclass.
        are_times = all(issubclass(kind, datetime | timedelta) for kind in present)
        return _as_times(column) if are_times else column
    return pd.Series(values, dtype=object)


def _as_times(column: pd.Series) -> pd.Series:
    times = column.infer_objects()
    # pandas 2 infers only nanoseconds, which end in the year 2262.
    if times.dtype == object and {getattr(cell, "tzinfo", "") for cell in times.dropna()} == {None}:
        return times.astype(DATE_DTYPE)
    return times


def _pandas_metadata(table: pa.Table) -> dict[str, Any]:
    return table.schema.pandas_metadata or {}


def _in_usual_dtypes(frame: pd.DataFrame) -> pd.DataFrame:
    """`frame` with no `ArrowDtype`, and with `TEXT_DTYPE` for its columns of Python strings."""
    converted = {}
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            array = pa.chunked_array(pa.array(frame.iloc[:, position]))
            converted[position] = from_arrow_column(array, frame.columns[position]).array
        # pandas 2 keeps text as objects, which take many times as long to parse.
        elif dtype == np.dtype(object) and _are_strings(
            cells := frame.iloc[:, position].to_numpy()
        ):
            with suppress(UnicodeError):
                converted[position] = pd.array(cells, dtype=TEXT_DTYPE)
    if converted:
        frame = frame.copy(deep=False)
    for position, values in converted.items():
        frame.isetitem(position, values)
    return frame


def _are_strings(cells: np.ndarray) -> bool:
    """Whether all are text or missing. A subclass of `str` may print as something else."""
    return set(map(type, cells[pd.notna(cells)])) == {str}


def _converted(array: pa.ChunkedArray) -> pd.Series:
    kind = array.type
    if pa.types.is_run_end_encoded(kind):
        return _converted(pc.run_end_decode(array))
    if pa.types.is_integer(kind) and array.null_count:
        dtype = pd.api.types.pandas_dtype(str(kind).title().replace("Ui", "UI"))
        return array.to_pandas(types_mapper={kind: dtype}.get)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return pd.Series(pd.array(array.cast(pa.large_string()), dtype=TEXT_DTYPE))
    if pa.types.is_dictionary(kind) and pa.types.is_unsigned_integer(kind.index_type):
        # These are Polars' categories, which older versions of Arrow cannot hand to pandas.
        return _converted(array.cast(pa.dictionary(pa.int64(), kind.value_type, kind.ordered)))
    if pa.types.is_time64(kind):  # Python's times have no nanoseconds
        return array.cast(pa.time64("us"), safe=False).to_pandas()
    if pa.types.is_struct(kind):
        return _records(array)
    return array.to_pandas(date_as_object=False)


def _records(array: pa.ChunkedArray) -> pd.Series:
    """Structs as dicts. Arrow's own would round long ids and turn some times into numbers."""
    names = [field.name for field in array.type]
    fields = [_converted(field) for field in array.flatten()]
    columns = [field.astype(object).where(field.notna(), None).tolist() for field in fields]
    records = [
        dict(zip(names, values, strict=True)) if is_valid else None
        for is_valid, *values in zip(array.is_valid().to_pylist(), *columns, strict=True)
    ]
    return pd.Series(records, dtype=object)
