"""What training decided about each column, and parsing cells by those decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.errors import PipeloreError, listed
from pipelore.tables.dates import DATE_DTYPE
from pipelore.tables.names import clean_names, locate
from pipelore.tables.notation import EXAMPLES, NOTATIONS, Habits, Quantity, Reading, read_quantity
from pipelore.tables.spelling import MISSING, as_labels, as_text, read_truths, without

Kind = Literal["numeric", "categorical", "boolean", "date", "text", "identifier", "constant"]
Values: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray

DELIMITER = "pipelore.delimiter"
"""The key of `DataFrame.attrs` under which cells carry the separator of their file."""

_MOST_NAMES_LISTED = 12


@dataclass(frozen=True)
class Column:
    """A column's name and kind, with all that is needed to parse later cells as the first were."""

    name: str
    kind: Kind
    notation: str | None = None
    """A key of `NOTATIONS`, or `words` for a boolean. None if training had nothing to decide."""
    missing: tuple[str, ...] = ()
    """Words that stand for a missing value here, besides the usual ones."""
    labels: tuple[str, ...] = ()
    """Usual spellings of a missing value, such as `na`, that are labels here."""
    unit: str = ""
    """What follows each number, such as `kg`."""
    digits: int = 0
    """The length of codes with leading zeros, which spreadsheets strip."""
    is_zoned: bool = False
    """Whether its times had offsets, and so are in UTC."""


def parse_columns(columns: Sequence[Column], cells: pd.DataFrame) -> pd.DataFrame:
    """Pick `columns` out of `cells` and parse them. Parsing the result again changes nothing.

    Numeric and boolean columns become float64, dates datetime64[us], text and identifiers `str`,
    and categorical and constant columns a `category` of strings.
    """
    frame = pick_columns([column.name for column in columns], cells)
    # Floats are checked as one block: visiting 1,600 columns one by one would cost far more.
    is_float = (frame.dtypes == np.float64).to_numpy()
    is_finite = is_float.copy()
    is_finite[is_float] = ~np.isinf(frame.loc[:, is_float].to_numpy(dtype=float)).any(axis=0)
    unparsed = [
        column
        for column, is_ready in zip(columns, is_finite, strict=True)
        if not (is_ready and column.kind in ("numeric", "boolean"))
        and not _is_parsed(column, frame[column.name])
    ]
    if not unparsed:
        return frame
    # A label such as `1,2` says nothing about how numbers are written.
    quantities = [column.name for column in unparsed if column.kind in ("numeric", "date")]
    habits = Habits(frame[quantities], cells.attrs.get(DELIMITER))
    parsed = {column.name: parse_column(column, frame[column.name], habits) for column in unparsed}
    rest = frame.drop(columns=list(parsed))
    return pd.concat([rest, pd.DataFrame(parsed)], axis=1)[frame.columns]


def parse_column(column: Column, cells: pd.Series, habits: Habits) -> Values:
    """One column's values, of the dtype that its kind has."""
    match column.kind:
        case "numeric" | "date":
            how = column.notation, column.missing, column.unit
            reading = read_quantity(cells, column.kind, habits, *how)
            return _trusted(reading, column.kind, column, cells)
        case "boolean":
            return _parse_boolean(column, cells)
        case "text" | "identifier":
            return pd.array(_labels(column, as_text(cells)), dtype="str")
        case _:
            return _parse_categorical(column, cells)


def place(name: str, cells: pd.Series, row: int) -> str:
    """The start of a message about one cell. Rows count from 1, below the header."""
    return f"Column {name!r} has {str(cells.iloc[row]).strip()!r} in row {row + 1}"


def finite(values: np.ndarray) -> np.ndarray:
    """`values` with missing values in place of infinite ones."""
    return np.where(np.isinf(values), np.nan, values) if values.dtype.kind == "f" else values


def pick_columns(wanted: list[str], cells: pd.DataFrame) -> pd.DataFrame:
    """The unparsed columns of these names, whatever their case and spacing in `cells`."""
    names = cells.columns.tolist()
    if names != wanted:
        positions = locate(wanted, clean_names(names))
        if absent := [name for name, at in zip(wanted, positions, strict=True) if at is None]:
            lacking = listed(absent, _MOST_NAMES_LISTED)
            raise PipeloreError(
                f"The table lacks the column{'s' * (len(absent) > 1)} {lacking}, which training "
                "used. Every such column is needed, though its cells may be empty."
            )
        cells = cells.iloc[:, positions].set_axis(wanted, axis=1)
    return cells.reset_index(drop=True)


def _is_parsed(column: Column, cells: pd.Series) -> bool:
    if column.kind in ("categorical", "constant") and isinstance(cells.dtype, pd.CategoricalDtype):
        categories = cells.dtype.categories
        is_plain = categories.dtype == "str" and not cells.dtype.ordered
        return is_plain and _are_labels(column, tuple(categories.tolist()))
    return column.kind == "date" and cells.dtype == DATE_DTYPE


@lru_cache(maxsize=4096)
def _are_labels(column: Column, categories: tuple[str, ...]) -> bool:
    labels = _parse_categorical(column, pd.Series(categories, dtype="str")).categories
    return tuple(labels.tolist()) == categories


def _labels(column: Column, text: pa.Array) -> pa.Array:
    return as_labels(without(text, MISSING.difference(column.labels)), column.digits)


def _parse_categorical(column: Column, cells: pd.Series) -> pd.Categorical:
    if cells.dtype == object:  # whose cells may be unhashable, or equal like 1 and True
        cells = pd.Series(as_text(cells), dtype="str")
    codes, distinct = pd.factorize(cells)
    labels = _labels(column, as_text(pd.Series(distinct)))
    categories = labels.drop_null().unique().sort()
    recoded = np.append(pc.index_in(labels, categories).fill_null(-1).to_numpy(), -1)
    return pd.Categorical.from_codes(recoded[codes], pd.Index(pd.array(categories, dtype="str")))


def _parse_boolean(column: Column, cells: pd.Series) -> np.ndarray:
    reading = read_quantity(cells, "numeric", Habits(), missing=column.missing)
    if not reading.unread.any():
        return finite(reading.values)
    truths = read_truths(as_text(cells))
    unknown = reading.unread & np.isnan(truths)
    # Beside "yes" and "no", a "maybe" is a new category. Beside 0 and 1 it is a mistake.
    if unknown.any() and column.notation != "words":
        raise PipeloreError(
            f"{place(column.name, cells, int(unknown.argmax()))}, which is neither true nor "
            "false. Correct that cell or leave it empty."
        )
    return finite(np.where(reading.unread, truths, reading.values))


def _trusted(reading: Reading, quantity: Quantity, column: Column, cells: pd.Series) -> np.ndarray:
    noun = "number" if quantity == "numeric" else "date"
    if reading.unread.any():
        how = f" written {NOTATIONS[reading.notation]}" if reading.notation else ""
        raise PipeloreError(
            f"{place(column.name, cells, int(reading.unread.argmax()))}, which is not a "
            f"{noun}{how}. Correct that cell or leave it empty."
        )
    if reading.notation and reading.rival and not reading.is_settled:
        raise PipeloreError(
            f"{place(column.name, cells, reading.disputed_row)}, which could be written "
            f"{NOTATIONS[reading.notation]} or {NOTATIONS[reading.rival]}, and the training "
            f"table had no such {noun}. Write the column like {EXAMPLES[quantity]}."
        )
    return finite(reading.values)
