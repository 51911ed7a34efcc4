"""Decide whether a column holds numbers or dates, and in which notation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipelore.errors import PipeloreError
from pipelore.tables.columns import Column, finite, place
from pipelore.tables.decision import Decision, any_of, kind_option
from pipelore.tables.notation import EXAMPLES, NOTATIONS, Habits, Quantity, Reading, read_quantity
from pipelore.tables.numerals import shared_unit, unit_signs
from pipelore.tables.spelling import as_text, is_written, matches, occurs, without
from pipelore.tables.zones import is_zoned

_SCREENED_CELLS = 200
# A few words among many different numbers or dates are remarks, such as "refused" or "<0.1".
_MOST_STRAY_SHARE = 0.2
_FEWEST_VALUES_PER_STRAY = 10
_FEWEST_AMOUNTS = 10  # with a unit; fewer, such as `36 months` and `60 months`, are labels
_WITH_TWO_DIGIT_YEAR = r"\d\d?[-/. ]+\w+[-/. ]+\d\d(?:[T ,].*)?"
_MONTH_AND_TWO_DIGITS = r"\pL+-\d\d"


def guess_quantity(
    name: str, cells: pd.Series, quantity: Quantity, habits: Habits
) -> Decision | None:
    """The column as numbers or as dates, or None if too many of its cells are neither."""
    unit = ""
    if is_written(cells) and _is_mostly_unread(_spread(cells), quantity, habits):
        unit = _unit(cells, quantity, _FEWEST_AMOUNTS)
        if not unit:
            return None
    reading = read_quantity(cells, quantity, habits, unit=unit)
    read = reading.values[pd.notna(reading.values)]
    if is_written(cells) and not len(read):
        return None
    strays = cells[reading.unread]
    if reading.foreign_row is not None:  # those are a fault to report, not a sign of labels
        strays = strays[read_quantity(strays, quantity, habits, unit=unit).unread]
    if len(strays) and (
        len(strays) > _MOST_STRAY_SHARE * (len(strays) + len(read))
        or len(as_text(strays).unique()) * _FEWEST_VALUES_PER_STRAY > len(np.unique(read))
    ):
        return None
    notation = _notation(cells, reading, habits)
    return _accepted(Column(name, quantity, notation, unit=unit), cells, reading)


def force_quantity(
    name: str, cells: pd.Series, quantity: Quantity, notation: str | None, habits: Habits
) -> Decision:
    """The column as the numbers or dates that the user says it holds."""
    unit = _unit(cells, quantity, fewest=1)
    reading = read_quantity(cells, quantity, habits, notation, unit=unit)
    if reading.unread.sum() > pd.notna(reading.values).sum():
        choice = f"{quantity}:{notation}" if notation else quantity
        raise PipeloreError(
            f"{place(name, cells, int(reading.unread.argmax()))}, and most of its cells do not fit "
            f"{kind_option(name, choice)}. Write them like {EXAMPLES[quantity]}, or choose "
            "another kind."
        )
    column = Column(name, quantity, notation or _notation(cells, reading, habits), unit=unit)
    return _accepted(column, cells, reading, is_chosen=notation is not None)


def _notation(cells: pd.Series, reading: Reading, habits: Habits) -> str | None:
    # Between semicolons a decimal point is unusual, so a later `1.234` needs it remembered.
    is_unusual = habits.delimiter == ";" and reading.values.dtype.kind == "f"
    return reading.notation or ("point" if is_unusual and occurs(as_text(cells), ".") else None)


def _spread(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: max(1, len(cells) // _SCREENED_CELLS)]


def _is_mostly_unread(cells: pd.Series, quantity: Quantity, habits: Habits) -> bool:
    reading = read_quantity(cells, quantity, habits)
    return reading.unread.sum() > pd.notna(reading.values).sum() and reading.foreign_row is None


def _unit(cells: pd.Series, quantity: Quantity, fewest: int) -> str:
    if quantity == "date" or not is_written(cells):
        return ""
    return shared_unit(without(as_text(_spread(cells))), fewest)


def _accepted(
    column: Column, cells: pd.Series, reading: Reading, *, is_chosen: bool = False
) -> Decision:
    name, notation, rival = column.name, column.notation or "point", reading.rival
    if reading.foreign_row is not None:
        raise PipeloreError(
            f"{place(name, cells, reading.foreign_row)}, which is not written "
            f"{NOTATIONS[notation]} like the rest. Write the whole column one way, or pass "
            f"{kind_option(name, 'categorical')}."
        )
    notices = []
    if rival:
        where = place(name, cells, reading.disputed_row)
        one, other = (kind_option(name, f"{column.kind}:{way}") for way in (notation, rival))
        if not reading.is_settled:
            raise PipeloreError(
                f"{where}, which can be read in two ways. Pass {one} if it is written "
                f"{NOTATIONS[notation]}, or {other} if {NOTATIONS[rival]}."
            )
        # A plain 1.234 is what everyone expects; any other choice is worth a word.
        if column.notation:
            notices.append(
                f"{where}, taken to be written {NOTATIONS[notation]}. If it is not, pass {other}."
            )
    if reading.unread.any():
        strays = as_text(cells[reading.unread]).unique()
        column = replace(column, missing=tuple(sorted(set(pc.ascii_lower(strays).to_pylist()))))
        notices.append(
            f"Column {name!r} is {column.kind}, so {any_of(strays.to_pylist())} counts as missing "
            f"({reading.unread.sum():,} of its cells, first in row {reading.unread.argmax() + 1}). "
            f"To keep every cell as a label, pass {kind_option(name, 'categorical')}."
        )
    if column.kind == "date" and is_zoned(cells):
        column = replace(column, is_zoned=True)
    if is_written(cells) and not is_chosen:
        notices.extend(_assumptions(column, cells, reading.values))
    return Decision(column, finite(reading.values), tuple(notices))


def _assumptions(column: Column, cells: pd.Series, values: np.ndarray) -> Iterator[str]:
    """Notices of readings that are the usual ones, but that the cells do not prove."""
    name = column.name
    text = pc.if_else(pd.notna(values), as_text(cells), None)
    if column.kind == "date":
        if (short := matches(text, _WITH_TWO_DIGIT_YEAR)).any():
            row = int(short.argmax())
            yield (
                f"{place(name, cells, row)}, taken to be {values[row].astype('datetime64[D]')}. "
                f"If the year comes first, pass {kind_option(name, 'date:ymd')}. If the century "
                "is wrong, write years in full."
            )
        elif (short := matches(text, _MONTH_AND_TWO_DIGITS)).any():
            row = int(short.argmax())
            yield (
                f"{place(name, cells, row)}, taken to be the month "
                f"{values[row].astype('datetime64[M]')}. If it is not, write dates in full or pass "
                f"{kind_option(name, 'categorical')}."
            )
    elif column.notation == "clock":
        if (short := matches(text, r"\d+:\d+")).any():
            yield (
                f"{place(name, cells, int(short.argmax()))}, taken to be hours and minutes. If it "
                "is minutes and seconds, write the hours in front."
            )
    elif len(signs := unit_signs(text)) > 1:
        yield (
            f"Column {name!r} mixes amounts in {' and '.join(signs)}, which are not converted. "
            "Write them all in one unit."
        )
