"""Write a table as Parquet, as a workbook, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Real
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelore.errors import PipeloreError, counted
from pipelore.paths import atomic_write, expanded
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.io.frames import from_arrow_column
from pipelore.tables.text_dtype import TEXT_DTYPE

MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
_OTHER_ENDINGS = (
    *(".xlsm", ".xls", ".ods", ".arff", ".tsv", ".json", ".jsonl", ".ndjson", ".feather", ".arrow"),
    *(".gz", ".bz2", ".xz", ".zip"),
)
# After + - or @, a cell is harmful only with a function's name before a bracket, a program
# (`cmd|x!A0`) or another file (`[book]sheet!A1`). `+1-555-0100` and `-10-0` have none of them.
_STARTS_A_FORMULA = re.compile(r"\s*(?:([=\uff1d])\s*\S|[-+@\uff0d\uff0b\uff20])")
_CALL = re.compile(r"(?<![\w.])[\d.]*+[^\W\d][\w.]*+\s*+\(|![\s$']*+\w")
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS, _LONGEST_SHEET_CELL = 1_048_576, 16_384, 32_767
_NOT_IN_A_SHEET = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SHEET_DIGITS = 15
_HELD_IN_MEMORY = 1 << 24


def write_table(frames: Iterable[pd.DataFrame], out: Path | IO[bytes]) -> list[str]:
    """Write all of the frames as one table, or nothing, and give any notices.

    A path's ending tells the format, and a stream gets CSV.
    """
    if not isinstance(out, Path):
        return _write_at_once(frames, "csv", out)
    path = expanded(out)
    if path.suffix.lower() in _OTHER_ENDINGS:
        raise PipeloreError(f"Name a .csv, .parquet or .xlsx file to write, not {path}.")
    form = _FORMATS.get(path.suffix.lower(), "csv")
    try:
        if path.is_char_device() or path.is_fifo():
            with path.open("wb") as stream:
                return _write_at_once(frames, form, stream)
        with atomic_write(path.resolve()) as draft, draft.open("xb") as stream:
            return _WRITERS[form](frames, stream)
    except OSError as error:
        raise PipeloreError(
            f"Cannot write {path}: {error.strerror}. Name a file in a writable folder."
        ) from error


def as_bytes(frame: pd.DataFrame, form: str) -> tuple[bytes, list[str]]:
    """The frame in one of the formats of `MEDIA_TYPES`, and any notices."""
    stream = io.BytesIO()
    notices = _WRITERS[form]([frame], stream)
    return stream.getvalue(), notices


def as_csv(frame: pd.DataFrame) -> bytes:
    """UTF-8, with an apostrophe before any text that could make a spreadsheet call something."""
    return as_bytes(frame, "csv")[0]


def as_written(column: pd.Series) -> pd.Series:
    """A column's cells as text, with every digit and space. Lists and records become JSON."""
    column = _without_arrow_type(column)
    if column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Series([_spelled(cell) for cell in column], column.index, dtype=TEXT_DTYPE)
    try:
        return column.astype(TEXT_DTYPE)
    except NotImplementedError:  # pandas cannot print a zoned time past the year 9999
        return column.dt.tz_convert(None).astype(TEXT_DTYPE) + "+00:00"


def _without_arrow_type(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    array = pa.chunked_array(pa.array(column))
    return from_arrow_column(array, str(column.name)).set_axis(column.index)


def _spelled(cell: Any) -> str | None:
    if isinstance(cell, list | tuple | dict | np.ndarray):
        return json.dumps(cell, ensure_ascii=False, default=_for_json)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    if isinstance(cell, Percentage):
        cell = float(cell)
    return None if pd.isna(cell) else str(cell)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else _spelled(value)


def _write_at_once(frames: Iterable[pd.DataFrame], form: str, out: IO[bytes]) -> list[str]:
    """Buffer the output, so that the stream gets nothing if a later row fails."""
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as draft:
        notices = _WRITERS[form](frames, draft)
        draft.seek(0)
        shutil.copyfileobj(draft, out)
    out.flush()
    return notices


def _write_csv(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> list[str]:
    escaped: dict[str, int] = {}

    def inert(name: str, cells: list[Any]) -> list[Any]:
        for row, cell in enumerate(cells):
            if isinstance(cell, str) and could_call(cell):
                cells[row], escaped[name] = f"'{cell}", escaped.get(name, 0) + 1
        return cells

    for number, frame in enumerate(frames):
        columns = []
        for name, column in frame.items():
            cells = as_written(column).to_numpy(dtype=object, na_value="").tolist()
            cells = [str(name), *cells] if number == 0 else cells
            is_numeric = column.dtype.kind in "biuf" and number
            columns.append(cells if is_numeric else inert(str(name), cells))
        stream.write(_csv_lines(zip(*columns, strict=True)).encode())
    if not escaped:
        return []
    return [
        f"Put an apostrophe before {counted(sum(escaped.values()), 'cell')} that a spreadsheet "
        f"could run as a formula, first in column {next(iter(escaped))!r}. A .parquet or .xlsx "
        "file keeps every cell as it is."
    ]


def could_call(cell: str) -> bool:
    """Whether a spreadsheet could take a cell for a formula that calls something."""
    start = _STARTS_A_FORMULA.match(cell)
    return start is not None and bool(start[1] or _CALL.search(cell, start.end()))


def _csv_lines(rows: Iterable[Iterable[str]]) -> str:
    class Lines(list[str]):
        def write(self, line: str) -> None:
            self.append(line[:-2] + "\n")

    lines = Lines()
    # Only with both characters in the line's ending is a cell quoted for holding either.
    csv.writer(lines, lineterminator="\r\n").writerows(rows)
    return "".join(lines)


def _write_parquet(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> list[str]:
    import pyarrow.parquet as pq

    writer = None
    with ExitStack() as stack:
        for frame in frames:
            table = pa.table({str(name): _as_arrow(column) for name, column in frame.items()})
            if writer is None:
                schema = table.schema.with_metadata(_note_for_pandas(table))
                writer = stack.enter_context(pq.ParquetWriter(stream, schema))
            writer.write_table(table.cast(writer.schema))
    return []


def _note_for_pandas(table: pa.Table) -> dict[bytes, bytes]:
    """Metadata for pandas, which would otherwise read nullable integers as rounded floats."""
    gapped = {
        name: from_arrow_column(pa.chunked_array([[None]], array.type), name)
        for name, array in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_integer(array.type)
        and (array.null_count or np.abs(array.to_numpy().astype(float)).max() >= 2**53)
    }
    return pa.Schema.from_pandas(pd.DataFrame(gapped), False).metadata if gapped else {}


def _as_arrow(column: pd.Series) -> pa.Array:
    """Convert to Arrow. A column of Python objects may mix types, so it becomes text."""
    array = pa.array(as_written(column) if column.dtype == object else column)
    kind = array.type
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        # Polars stores categories so, and Arrow cannot write those as Parquet.
        return array.cast(pa.dictionary(kind.index_type, pa.large_string(), kind.ordered))
    return array


def _write_xlsx(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> list[str]:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def as_cell(value: Any) -> Any:
        if not isinstance(value, str | float):
            return value
        # openpyxl would take `=A1` for a formula, and round a float to 16 digits.
        cell = WriteOnlyCell(sheet, value if isinstance(value, str) else repr(value))
        cell.data_type = "s" if isinstance(value, str) else "n"
        return cell

    try:
        for row in _sheet_rows(frames):
            sheet.append([as_cell(value) for value in row])
    except Exception:
        book.save(io.BytesIO())  # only saving removes openpyxl's temporary file
        raise
    book.save(stream)
    return []


def _sheet_rows(frames: Iterable[pd.DataFrame]) -> Iterator[Iterable[Any]]:
    rows = 1
    for number, frame in enumerate(frames):
        rows += len(frame)
        if rows > _MOST_SHEET_ROWS or frame.shape[1] > _MOST_SHEET_COLUMNS:
            raise PipeloreError(
                f"A sheet holds {_MOST_SHEET_ROWS:,} rows and {_MOST_SHEET_COLUMNS:,} columns at "
                "most. Write a .parquet or .csv file."
            )
        if number == 0:
            yield [_sheet_value(str(name), name) for name in frame.columns]
        columns = (
            [_sheet_value(value, name) for value in _without_arrow_type(column).array]
            for name, column in frame.items()
        )
        yield from zip(*columns, strict=True)


def _sheet_value(value: Any, name: object) -> Any:
    """The value if a sheet can hold it exactly, and otherwise its text."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if (text := _spelled(value)) is None:
        return None
    if isinstance(value, int | np.integer):
        return int(value) if abs(int(value)) < 10**_SHEET_DIGITS else text
    if isinstance(value, Decimal) and len(value.as_tuple().digits) > _SHEET_DIGITS:
        return text
    if isinstance(value, Real | Decimal) and np.isfinite(float(text)):
        return float(text)
    if isinstance(value, datetime | time):
        has_fraction = value.microsecond % 1000 or getattr(value, "nanosecond", 0)
        if value.tzinfo or has_fraction:
            return text
    if isinstance(value, time) or (isinstance(value, date) and 1900 < value.year <= 9999):
        return value
    if len(text) > _LONGEST_SHEET_CELL or _NOT_IN_A_SHEET.search(text):
        raise PipeloreError(
            f"Column {name!r} has a cell with a control character, or with more than "
            f"{_LONGEST_SHEET_CELL:,} characters, which no sheet can hold. Write a .parquet file."
        )
    return text or None


_WRITERS = {"csv": _write_csv, "parquet": _write_parquet, "xlsx": _write_xlsx}
