"""The `Column` record of how to parse a column, and the functions that parse cells by it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.errors import PipeloreError, listed
from pipelore.tables.inference.dates import DATE_DTYPE
from pipelore.tables.inference.notation import (
    EXAMPLES,
    NOTATIONS,
    Conventions,
    Quantity,
    Reading,
    read_quantity,
)
from pipelore.tables.inference.numbers import ANY_SUFFIX, CLEAR_SUFFIX, Percent, Scale
from pipelore.tables.inference.sentinels import is_sentinel
from pipelore.tables.inference.spelling import (
    MISSING,
    Percentage,
    as_labels,
    as_text,
    is_written,
    matches,
    read_truths,
    without,
)
from pipelore.tables.inference.variants import merged, respelled, respelling
from pipelore.tables.io.nested import with_parts
from pipelore.tables.io.pictures import Picture
from pipelore.tables.names import clean_names, locate
from pipelore.tables.text_dtype import TEXT_DTYPE

Kind = Literal[
    "numeric", "categorical", "boolean", "date", "text", "identifier", "constant", "image"
]
Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray

DELIMITER = "pipelore.delimiter"
"""The key of `DataFrame.attrs` under which cells carry the separator of their file."""
ROWS_BEFORE = "pipelore.rows_before"
"""The key of `DataFrame.attrs` for how many rows of their file come before the cells."""

_MOST_NAMES_LISTED = 12


@dataclass(frozen=True)
class Column:
    """A column's name and kind, with all that is needed to parse later cells as the first were.

    It is saved with models and holds none of the table's cells. A field's default must parse as
    the first release did, since the columns of its models lack the later fields.
    """

    name: str
    kind: Kind
    notation: str | None = None
    """A key of `NOTATIONS`, or `words` for a boolean. None if training had nothing to decide."""
    missing: tuple[str, ...] = ()
    """Further words for a missing value. The first release listed them; see `has_remarks`."""
    labels: tuple[str, ...] = ()
    """Usual spellings of a missing value, such as `na`, that are labels here."""
    unit: str = ""
    """What follows each number, such as `kg`."""
    digits: int = 0
    """The length of codes with leading zeros, which spreadsheets strip."""
    is_zoned: bool = False
    """Whether its times had offsets, and so are in UTC."""
    has_remarks: bool = False
    """Whether a cell that is no number or date, such as `refused`, counts as missing."""
    sentinels: tuple[float, ...] = ()
    """Numbers that stand for a missing value, such as -999."""
    has_magnitudes: bool = False
    """Whether its numbers had suffixes, as in `12.5K`, so that even `3m` is three million."""
    percent: Percent = ""
    """The scale in training. After `percentages` or `fractions`, `7%` is 0.07. After larger plain
    numbers its scale is `unknown`, and it is refused as text. Otherwise it is 7."""
    merges_variants: bool = False
    """Whether labels that differ only in letter case or stray spaces are one label."""
    vector_length: int = 0
    """If it is one number of a vector, how many the vector has. Not all need be features."""

    @property
    def scale(self) -> Scale:
        """How the signs after its numbers are read."""
        # Where training took `12B` for a remark, prediction must too.
        clear = "" if self.unit or self.has_remarks or self.missing else CLEAR_SUFFIX
        return Scale(bool(self.percent), ANY_SUFFIX if self.has_magnitudes else clear)


def parse_columns(columns: Sequence[Column], cells: pd.DataFrame) -> pd.DataFrame:
    """Pick `columns` out of `cells` and parse them. Parsing the result again changes nothing.

    Numeric and boolean columns become float64, dates datetime64[us], text and identifiers
    `TEXT_DTYPE`, and categorical and constant columns a `category` of strings. An image column
    has the dtype `object`, and its files must have been read by `NewPictures`.
    """
    lengths = {column.name: column.vector_length for column in columns}
    frame = pick_columns([column.name for column in columns], cells, lengths)
    # Floats are checked as one block: visiting 1,600 columns one by one would cost far more.
    is_float = (frame.dtypes == np.float64).to_numpy()
    block = frame.loc[:, is_float].to_numpy(dtype=float)
    sentinels = tuple({code for column in columns for code in column.sentinels})
    is_clean = is_float.copy()
    is_clean[is_float] = ~(np.isinf(block) | is_sentinel(block, sentinels)).any(axis=0)
    unparsed = [
        column
        for column, is_ready in zip(columns, is_clean, strict=True)
        if not (is_ready and column.kind in ("numeric", "boolean"))
        and not _is_parsed(column, frame[column.name])
    ]
    if not unparsed:
        return frame
    # A label such as `1,2` says nothing about how numbers are written.
    quantities = [column.name for column in unparsed if column.kind in ("numeric", "date")]
    conventions = Conventions(frame[quantities], cells.attrs.get(DELIMITER))
    parsed = {
        column.name: parse_column(column, frame[column.name], conventions) for column in unparsed
    }
    rest = frame.drop(columns=list(parsed))
    return pd.concat([rest, pd.DataFrame(parsed)], axis=1)[frame.columns]


def parse_column(column: Column, cells: pd.Series, conventions: Conventions) -> Values:
    """One column's values, of the dtype that its kind has."""
    match column.kind:
        case "numeric" | "date":
            reading = read_as(column, cells, conventions)
            return _masked(column, _trusted(reading, column.kind, column, cells))
        case "boolean":
            return _masked(column, _parse_boolean(column, cells))
        case "text" | "identifier":
            return pd.array(_labels(column, _label_text(column, cells)), dtype=TEXT_DTYPE)
        case "image":
            return _parse_image(column, cells)
        case _:
            labels = _parse_categorical(column, cells)
            return merged(labels) if column.merges_variants else labels


def read_as(column: Column, cells: pd.Series, conventions: Conventions) -> Reading:
    """The cells as the numbers or dates of `column`, with nothing refused or masked yet."""
    quantity: Quantity = "date" if column.kind == "date" else "numeric"
    how = column.notation, column.missing, column.unit, column.scale
    return read_quantity(cells, quantity, conventions, *how)


def with_known_spellings(
    columns: Iterable[Column], frame: pd.DataFrame, known: Mapping[str, Iterable[str]]
) -> pd.DataFrame:
    """A parsed frame in which `female` is `Female`, if that is among its column's `known` labels.

    A `Column` lists no labels, so whoever holds them does this last step of parsing.
    """
    frame = frame.copy(deep=False)
    for name in (each.name for each in columns if each.merges_variants and each.name in known):
        labels = frame[name].array
        if (spelled := respelled(labels, known[name])) is not labels:
            frame[name] = spelled
    return frame


def respelling_for(column: Column, known: Iterable[str]) -> Callable[[str], str]:
    """A function that does to one label what `with_known_spellings` does to a frame."""
    return respelling(known if column.merges_variants else ())


def place(name: str, cells: pd.Series, row: int) -> str:
    """Name a cell's column and row for a message. Rows count from 1, below the header."""
    return f"Column {name!r} has {str(cells.iloc[row]).strip()!r} in row {row_number(cells, row)}"


def row_number(cells: pd.Series | pd.DataFrame, row: int) -> int:
    """The row number, in the whole table, of the row at this position in `cells`."""
    return row + 1 + cells.attrs.get(ROWS_BEFORE, 0)


def finite(values: np.ndarray) -> np.ndarray:
    """`values` with missing values in place of infinite ones."""
    return np.where(np.isinf(values), np.nan, values) if values.dtype.kind == "f" else values


def pick_columns(
    wanted: list[str], cells: pd.DataFrame, vector_lengths: Mapping[str, int] | None = None
) -> pd.DataFrame:
    """The unparsed columns of these names, whatever their case and spacing in `cells`."""
    names = cells.columns.tolist()
    if names != wanted:
        cells = with_parts(cells, wanted, vector_lengths or {})
        positions = locate(wanted, clean_names(cells.columns))
        if absent := [name for name, at in zip(wanted, positions, strict=True) if at is None]:
            lacking = listed(absent, _MOST_NAMES_LISTED)
            raise PipeloreError(
                f"The table lacks the column{'s' * (len(absent) > 1)} {lacking}, which training "
                "used. Every such column is needed, though its cells may be empty."
            )
        cells = cells.iloc[:, positions].set_axis(wanted, axis=1)
    return cells.reset_index(drop=True)


def _masked(column: Column, values: np.ndarray) -> np.ndarray:
    if not column.sentinels:
        return values
    return np.where(is_sentinel(values, column.sentinels), np.nan, values)


def _is_parsed(column: Column, cells: pd.Series) -> bool:
    if column.kind in ("categorical", "constant") and isinstance(cells.dtype, pd.CategoricalDtype):
        categories = cells.dtype.categories
        is_plain = categories.dtype == TEXT_DTYPE and not cells.dtype.ordered
        return is_plain and _are_labels(column, tuple(categories.tolist()))
    return column.kind == "date" and cells.dtype == DATE_DTYPE


@lru_cache(maxsize=4096)
def _are_labels(column: Column, categories: tuple[str, ...]) -> bool:
    cells = pd.Series(categories, dtype=TEXT_DTYPE)
    labels = pd.Categorical(parse_column(column, cells, Conventions()))
    return tuple(labels.categories.tolist()) == categories


def _label_text(column: Column, cells: pd.Series) -> pa.Array:
    if cells.dtype == object and not column.percent:
        shown = [cell.points if isinstance(cell, Percentage) else cell for cell in cells]
        cells = pd.Series(shown, dtype=object)
    return as_text(cells)


def _labels(column: Column, text: pa.Array) -> pa.Array:
    return as_labels(without(text, MISSING.difference(column.labels)), column.digits)


def _parse_categorical(column: Column, cells: pd.Series) -> pd.Categorical:
    if cells.dtype == object:  # whose cells may be unhashable, or equal like 1 and True
        cells = pd.Series(_label_text(column, cells), dtype=TEXT_DTYPE)
    codes, distinct = pd.factorize(cells)
    labels = _labels(column, as_text(pd.Series(distinct)))
    categories = labels.drop_null().unique().sort()
    recoded = np.append(pc.index_in(labels, categories).fill_null(-1).to_numpy(), -1)
    known = pd.Index(pd.array(categories, dtype=TEXT_DTYPE))
    return pd.Categorical.from_codes(recoded[codes], known)


def _parse_image(column: Column, cells: pd.Series) -> np.ndarray:
    # No file is opened here: only the table's reader knows which files its cells may name.
    pictures = cells.to_numpy(dtype=object, na_value=None)
    if not all(cell is None or isinstance(cell, Picture) for cell in pictures):
        raise TypeError(f"The pictures of {column.name!r} have not been read.")
    return pictures


def _parse_boolean(column: Column, cells: pd.Series) -> np.ndarray:
    scale = Scale(divides_percent=bool(column.percent))
    reading = read_quantity(cells, "numeric", Conventions(), missing=column.missing, scale=scale)
    if not reading.unread.any():
        return finite(reading.values)
    truths = read_truths(as_text(cells))
    unknown = reading.unread & np.isnan(truths)
    # Beside "yes" and "no", a "maybe" is a new category. Beside 0 and 1 it is a mistake.
    if unknown.any() and column.notation != "words" and not column.has_remarks:
        raise PipeloreError(
            f"{place(column.name, cells, int(unknown.argmax()))}, which is neither true nor "
            "false. Correct that cell or leave it empty."
        )
    return finite(np.where(reading.unread, truths, reading.values))


def _trusted(reading: Reading, quantity: Quantity, column: Column, cells: pd.Series) -> np.ndarray:
    noun = "number" if quantity == "numeric" else "date"
    first_unread = int(reading.unread.argmax()) if reading.unread.any() else None
    # A number in the wrong notation is a fault even where words count as missing.
    if (row := reading.foreign_row if column.has_remarks else first_unread) is not None:
        how = f" written {NOTATIONS[reading.notation]}" if reading.notation else ""
        raise PipeloreError(
            f"{place(column.name, cells, row)}, which is not a "
            f"{noun}{how}. Correct that cell or leave it empty."
        )
    if reading.notation and reading.rival and not reading.is_settled:
        raise PipeloreError(
            f"{place(column.name, cells, reading.disputed_row)}, which could be written "
            f"{NOTATIONS[reading.notation]} or {NOTATIONS[reading.rival]}, and the training "
            f"table had no such {noun}. Write the column like {EXAMPLES[quantity]}."
        )
    if column.percent == "unknown" and (row := _first_percent_sign(cells, reading)) is not None:
        raise PipeloreError(
            f"{place(column.name, cells, row)}, but the training table had plain numbers above 1, "
            "so its scale is unknown. Write it without the sign, as the training table would."
        )
    return finite(reading.values)


def _first_percent_sign(cells: pd.Series, reading: Reading) -> int | None:
    """The first row with a percentage written as text. Workbook percentages do not count."""
    if not is_written(cells):
        return None
    if cells.dtype == object:
        cells = cells.where([isinstance(cell, str) for cell in cells])
    is_signed = matches(as_text(cells), ".*[%\uff05].*") & (np.abs(reading.values) > 0)
    return int(is_signed.argmax()) if is_signed.any() else None
