"""Read a column of numbers or dates in the one notation that fits it, or say that two fit.

`1,234` and `01/02/2024` each have two readings. What settles them is, in order: the notation that
training or the user chose, the column's other cells, and the rest of the table.
"""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelore.tables.inference.dates import DATE_DTYPE, read_dates
from pipelore.tables.inference.numbers import (
    AS_WRITTEN,
    Scale,
    read_numerals,
    read_plain,
    without_unit,
)
from pipelore.tables.inference.spelling import (
    MISSING,
    Percentage,
    as_text,
    matches,
    narrowed,
    occurs,
    without,
)

Quantity = Literal["numeric", "date"]

NOTATIONS = {
    "point": "with a decimal point",
    "comma": "with a decimal comma",
    "clock": "as hours and minutes",
    "dmy": "with the day first",
    "mdy": "with the month first",
    "ymd": "with the year first",
    "serial": "as a spreadsheet's day number",
}
EXAMPLES = {"numeric": "1234.5", "date": "2024-01-31"}
_TRIED = {"numeric": ("point", "comma", "clock"), "date": ("dmy", "mdy")}
_OPPOSITES = {"point": "comma", "comma": "point", "dmy": "mdy", "mdy": "dmy"}
_NUMBERED = r"(?is).*\d.*|.?inf(?:inity)?"
_CODE = r"(?i)[a-pr-z]-?\d.*|.*_.*"  # as in `B4` and `class_1`, but `Q1 2024` is a date
_ROWS_CONSULTED = 200
_FITTING_SHARE = 0.8


@dataclass(frozen=True)
class Reading:
    """A column's parsed values, with its unreadable rows and any ambiguity of notation."""

    values: np.ndarray
    unread: np.ndarray
    """Rows that are neither missing nor readable."""
    notation: str | None = None
    """None if the cells gave nothing to decide."""
    rival: str | None = None
    """Another notation, which fits as well and gives `disputed_row` another value."""
    disputed_row: int = 0
    is_settled: bool = True
    """False if nothing in the table speaks for `notation` against `rival`."""
    foreign_row: int | None = None
    """The first unread row that the opposite notation could read."""


class Conventions:
    """A table's usual notation of numbers and dates, which settles its ambiguous columns."""

    def __init__(self, cells: pd.DataFrame | None = None, delimiter: str | None = None) -> None:
        self._cells = pd.DataFrame() if cells is None else cells
        self.delimiter = delimiter
        self._shown: dict[Quantity, str | None] = {}

    def notation(self, quantity: Quantity, text: pa.Array) -> str | None:
        """The table's notation for the ambiguous `text`, or None if the table shows none."""
        if quantity not in self._shown:
            self._shown[quantity] = self._only_notation_shown(quantity)
        if quantity == "date":
            # Nobody puts the month first between full stops.
            return "dmy" if matches(text, r"\d+\. ?\d+\..*").all() else self._shown[quantity]
        has_commas = occurs(text, ",")
        is_usual = self.delimiter == "," or (self.delimiter != ";" and not has_commas)
        return self._shown[quantity] or ("point" if is_usual else None)

    def _only_notation_shown(self, quantity: Quantity) -> str | None:
        may_be_text = [dtype.type in (str, np.object_) for dtype in self._cells.dtypes]
        head = self._cells.iloc[:_ROWS_CONSULTED, np.flatnonzero(may_be_text)]
        written = [cell if isinstance(cell, str) else None for cell in head.to_numpy().ravel()]
        encoded = without(as_text(pd.Series(written, dtype=object))).dictionary_encode("encode")
        distinct, codes = encoded.dictionary, encoded.indices.to_numpy().reshape(head.shape)
        first, second = _TRIED[quantity][:2]
        fits_first, fits_second = (
            pd.notna(_read(distinct, quantity, each))[codes] for each in (first, second)
        )
        # An address such as 10.100.200.100 is no evidence, since its column holds no numbers.
        filled = distinct.is_valid().to_numpy(zero_copy_only=False)[codes].sum(axis=0)
        is_witness = (fits_first | fits_second).sum(axis=0) >= _FITTING_SHARE * filled
        shows_first = (fits_first & ~fits_second & is_witness).any()
        shows_second = (fits_second & ~fits_first & is_witness).any()
        return None if shows_first == shows_second else first if shows_first else second


def read_quantity(
    cells: pd.Series,
    quantity: Quantity,
    conventions: Conventions,
    notation: str | None = None,
    missing: Collection[str] = (),
    unit: str = "",
    scale: Scale = AS_WRITTEN,
) -> Reading:
    """Read `cells` of any dtype. `missing` adds to the usual spellings of a missing value."""
    nothing = np.zeros(len(cells), dtype=bool)
    if (values := _stored_values(cells, quantity)) is not None:
        return Reading(values, unread=nothing)
    if quantity == "numeric" and cells.dtype == object:
        # In a mix of numbers and text, as in a spreadsheet, a notation applies to the text alone.
        is_number = np.array([isinstance(cell, Real | Decimal) for cell in cells], dtype=bool)
        if is_number.any():
            written = cells.mask(is_number, "")
            reading = read_quantity(written, quantity, conventions, notation, missing, unit, scale)
            reading.values[is_number] = [_stored_number(cell, scale) for cell in cells[is_number]]
            return reading
    text = without_unit(without(narrowed(as_text(cells)), MISSING.union(missing)), unit)
    is_plain = quantity == "numeric" and notation != "comma"
    if is_plain and (values := read_plain(text)) is not None:
        return Reading(values.copy(), unread=nothing)
    if not (matches(text, _NUMBERED) & ~matches(text, _CODE)).any():
        # Most columns of labels stop here, before the costly patterns are compiled.
        blank = np.full(len(text), None, dtype=float if quantity == "numeric" else DATE_DTYPE)
        return Reading(blank, unread=text.is_valid().to_numpy(zero_copy_only=False))
    return _read_text(text, quantity, conventions, notation, scale)


def _stored_number(cell: Real | Decimal, scale: Scale) -> float:
    if isinstance(cell, Percentage) and not scale.divides_percent:
        return cell.points
    try:
        return float(cell)
    except OverflowError:  # a whole number of 400 digits
        return np.nan


def _read(
    text: pa.Array, quantity: Quantity, notation: str, scale: Scale = AS_WRITTEN
) -> np.ndarray:
    return (
        read_dates(text, notation) if quantity == "date" else read_numerals(text, notation, scale)
    )


def _stored_values(cells: pd.Series, quantity: Quantity) -> np.ndarray | None:
    if quantity == "numeric" and cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    if quantity == "numeric" and cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan) / 3600
    if quantity == "date" and cells.dtype.kind == "M":
        return _in_microseconds(pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy())
    return None


def _in_microseconds(moments: np.ndarray) -> np.ndarray:
    """Cast times to microseconds. NumPy's own cast overflows on the extremes of a unit."""
    ticks, (unit, _) = moments.view(np.int64), np.datetime_data(moments.dtype)
    if unit == "ns":
        ticks = ticks // 1_000
    else:
        factor = int(np.array(1, f"m8[{unit}]") // np.timedelta64(1, "us"))
        limit = np.iinfo(np.int64).max // factor
        ticks = ticks.clip(-limit, limit) * factor
    return np.where(np.isnat(moments), np.datetime64("NaT"), ticks.view(DATE_DTYPE))


def _read_text(
    text: pa.Array, quantity: Quantity, conventions: Conventions, given: str | None, scale: Scale
) -> Reading:
    encoded = text.dictionary_encode(null_encoding="encode")
    distinct, codes = encoded.dictionary, encoded.indices.to_numpy()
    tried = (given,) if given and given not in _TRIED[quantity] else _TRIED[quantity]
    values = {notation: _read(distinct, quantity, notation, scale) for notation in tried}
    read = {notation: pd.notna(values[notation]) for notation in tried}
    most = max(cells.sum() for cells in read.values())
    best = [notation for notation in tried if read[notation].sum() == most]

    def disputed(one: str, other: str) -> np.ndarray:
        return read[one] & read[other] & (values[one] != values[other])

    chosen, rival, convention = best[0], None, None
    if given:
        # Numbers that can mean only one thing are welcome with either decimal mark.
        if {given, chosen} != {"point", "comma"} or disputed(given, chosen).any():
            chosen = given
    elif len(best) > 1 and disputed(*best[:2]).any():
        convention = conventions.notation(quantity, distinct.drop_null())
        chosen = convention or chosen
        rival = _OPPOSITES[chosen]
    is_settled = rival is None or convention is not None
    is_plain = chosen == "point" and is_settled and not occurs(distinct, ",")
    is_decided = bool(given or rival or len(best) == 1) and not is_plain

    unread = distinct.is_valid().to_numpy(zero_copy_only=False) & ~read[chosen]
    foreign = unread & read.get(_OPPOSITES.get(chosen, ""), False)
    return Reading(
        values[chosen][codes],
        unread[codes],
        notation=chosen if is_decided else None,
        rival=rival,
        disputed_row=int(disputed(chosen, rival)[codes].argmax()) if rival else 0,
        is_settled=is_settled,
        foreign_row=int(foreign[codes].argmax()) if foreign.any() else None,
    )
