"""Decide whether a column holds numbers or dates, and in which notation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipelore.errors import PipeloreError
from pipelore.tables.columns import Column, finite, place, read_as
from pipelore.tables.inference.decision import Assumption, Decision, first_row, kind_option
from pipelore.tables.inference.notation import (
    EXAMPLES,
    NOTATIONS,
    Conventions,
    Quantity,
    Reading,
    read_quantity,
)
from pipelore.tables.inference.numbers import ANY_SUFFIX, Scale, read_plain, shared_unit, unit_signs
from pipelore.tables.inference.scales import has_magnitudes, percent_cells, percent_reading
from pipelore.tables.inference.spelling import as_text, is_written, matches, occurs, without
from pipelore.tables.inference.zones import is_zoned

_SCREENED_CELLS = 200
# A few words among many different numbers or dates are remarks, such as "refused" or "<0.1".
_MOST_STRAY_SHARE = 0.2
_FEWEST_VALUES_PER_STRAY = 10
_FEWEST_AMOUNTS = 10  # with a unit; fewer, such as `36 months` and `60 months`, are labels
_WITH_TWO_DIGIT_YEAR = r"\d\d?[-/. ]+\w+[-/. ]+\d\d(?:[T ,].*)?"
_MONTH_AND_TWO_DIGITS = r"\pL+-\d\d"


def guess_quantity(
    name: str, cells: pd.Series, quantity: Quantity, conventions: Conventions
) -> Decision | None:
    """The column as numbers or as dates, or None if too many of its cells are neither."""
    if quantity == "numeric" and (plain := _plain_numbers(name, cells, conventions)):
        return plain
    column = Column(name, quantity)
    if is_written(cells) and _is_mostly_unread(_spread(cells), quantity, conventions):
        if quantity == "numeric" and has_magnitudes(name, _spread(cells)):
            column = replace(column, has_magnitudes=True)
        elif unit := _unit(cells, quantity, _FEWEST_AMOUNTS):
            column = replace(column, unit=unit)
        else:
            return None
    column, reading = _read(column, cells, conventions)
    read = reading.values[pd.notna(reading.values)]
    if is_written(cells) and not len(read):
        return None
    strays = cells[reading.unread]
    if reading.foreign_row is not None:  # those are a fault to report, not a sign of labels
        strays = strays[_as_written(column, strays, conventions).unread]
    if len(strays) and (
        len(strays) > _MOST_STRAY_SHARE * (len(strays) + len(read))
        or len(as_text(strays).unique()) * _FEWEST_VALUES_PER_STRAY > len(np.unique(read))
    ):
        return None
    column = replace(column, notation=_notation(cells, reading, conventions))
    return _accepted(column, cells, reading, conventions)


def force_quantity(
    name: str, cells: pd.Series, quantity: Quantity, notation: str | None, conventions: Conventions
) -> Decision:
    """The column as the numbers or dates that the user says it holds."""
    is_scaled = quantity == "numeric" and has_magnitudes(name, _spread(cells), fewest=1)
    unit = "" if is_scaled else _unit(cells, quantity, fewest=1)
    column = Column(name, quantity, notation, unit=unit, has_magnitudes=is_scaled)
    column, reading = _read(column, cells, conventions)
    if reading.unread.sum() > pd.notna(reading.values).sum():
        choice = f"{quantity}:{notation}" if notation else quantity
        raise PipeloreError(
            f"{place(name, cells, int(reading.unread.argmax()))}, and most of its cells do not fit "
            f"{kind_option(name, choice)}. Write them like {EXAMPLES[quantity]}, or choose "
            "another kind."
        )
    column = replace(column, notation=notation or _notation(cells, reading, conventions))
    return _accepted(column, cells, reading, conventions, is_chosen=notation is not None)


def _plain_numbers(name: str, cells: pd.Series, conventions: Conventions) -> Decision | None:
    """Numbers as a program writes them, which need no search for signs, suffixes or units."""
    if not isinstance(cells.dtype, pd.StringDtype):
        return None
    values = read_plain(without(as_text(cells)))
    if values is None or np.isnan(values).all():
        return None
    nothing = np.zeros(len(cells), dtype=bool)
    notation = _notation(cells, Reading(values, unread=nothing), conventions)
    column = Column(name, "numeric", notation, percent=percent_reading(values, nothing))
    return Decision(column, finite(values))


def _read(column: Column, cells: pd.Series, conventions: Conventions) -> tuple[Column, Reading]:
    """Read the cells, and again with suffixes if those explain some that were left unread."""
    reading = _as_written(column, cells, conventions)
    may_be_scaled = column.kind == "numeric" and not (column.unit or column.has_magnitudes)
    if may_be_scaled and reading.unread.any() and has_magnitudes(column.name, cells):
        return _read(replace(column, has_magnitudes=True), cells, conventions)
    return column, reading


def _as_written(column: Column, cells: pd.Series, conventions: Conventions) -> Reading:
    """Read the cells with `7%` as 7. The scale of percentages is decided later."""
    quantity: Quantity = "date" if column.kind == "date" else "numeric"
    scale = Scale(suffixes=ANY_SUFFIX if column.has_magnitudes else "")
    return read_quantity(cells, quantity, conventions, column.notation, (), column.unit, scale)


def _notation(cells: pd.Series, reading: Reading, conventions: Conventions) -> str | None:
    # Between semicolons a decimal point is unusual, so a later `1.234` needs it remembered.
    is_unusual = conventions.delimiter == ";" and reading.values.dtype.kind == "f"
    return reading.notation or ("point" if is_unusual and occurs(as_text(cells), ".") else None)


def _spread(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: max(1, len(cells) // _SCREENED_CELLS)]


def _is_mostly_unread(cells: pd.Series, quantity: Quantity, conventions: Conventions) -> bool:
    reading = read_quantity(cells, quantity, conventions)
    return reading.unread.sum() > pd.notna(reading.values).sum() and reading.foreign_row is None


def _unit(cells: pd.Series, quantity: Quantity, fewest: int) -> str:
    if quantity == "date" or not is_written(cells):
        return ""
    return shared_unit(without(as_text(_spread(cells))), fewest)


def _accepted(
    column: Column,
    cells: pd.Series,
    reading: Reading,
    conventions: Conventions,
    *,
    is_chosen: bool = False,
) -> Decision:
    assumptions = list(_of_the_notation(column, cells, reading))
    if reading.unread.any():
        column = replace(column, has_remarks=True)
        noun = "date" if column.kind == "date" else "number"
        template = (
            f"a cell that is no {noun} counts as missing{{where}}. To keep every cell as a label, "
            "pass {option}."
        )
        where = f"{reading.unread.sum():,} in all, {first_row(reading.unread)}"
        assumptions.append(Assumption(template, "categorical", where=where))
    if column.kind == "date" and is_zoned(cells):
        column = replace(column, is_zoned=True)
    if is_written(cells) and not is_chosen:
        assumptions.extend(_customary_readings(column, cells, reading.values))
    decision = Decision(column, finite(reading.values), tuple(assumptions))
    return decision if column.kind == "date" else _on_its_scale(decision, cells, conventions)


def _on_its_scale(decision: Decision, cells: pd.Series, conventions: Conventions) -> Decision:
    """Rescale percentages to fractions, unless the column's other cells contradict that."""
    points = np.asarray(decision.values)
    is_signed = percent_cells(cells) & ~np.isnan(points)
    column = replace(decision.column, percent=percent_reading(points, is_signed))
    if column.percent == "percentages":
        values = finite(read_as(column, cells, conventions).values)
        return replace(decision, column=column, values=values, former=points)
    if column.percent:
        return replace(decision, column=column)
    template = (
        "percentages{where} stand beside plain numbers of their size, so 7% is read as 7. If the "
        "plain numbers are fractions, write the whole column one way."
    )
    doubt = Assumption(template, where=first_row(is_signed))
    return replace(decision, column=column, assumptions=(*decision.assumptions, doubt))


def _of_the_notation(column: Column, cells: pd.Series, reading: Reading) -> Iterator[Assumption]:
    """Refuse a column in two notations, or in one that nothing settles."""
    name, notation, rival = column.name, column.notation or "point", reading.rival
    if reading.foreign_row is not None:
        raise PipeloreError(
            f"{place(name, cells, reading.foreign_row)}, which is not written "
            f"{NOTATIONS[notation]} like the rest. Write the whole column one way, or pass "
            f"{kind_option(name, 'categorical')}."
        )
    if rival and not reading.is_settled:
        one, other = (kind_option(name, f"{column.kind}:{way}") for way in (notation, rival))
        raise PipeloreError(
            f"{place(name, cells, reading.disputed_row)}, which can be read in two ways. Pass "
            f"{one} if it is written {NOTATIONS[notation]}, or {other} if {NOTATIONS[rival]}."
        )
    # A plain 1.234 is what everyone expects; any other choice gets a notice.
    if rival and column.notation:
        yield Assumption(
            f"a cell with two readings{{where}} is taken to be written {NOTATIONS[notation]}. If "
            "it is not, pass {option}.",
            f"{column.kind}:{rival}",
            where=f"first in row {reading.disputed_row + 1}",
        )


def _customary_readings(
    column: Column, cells: pd.Series, values: np.ndarray
) -> Iterator[Assumption]:
    """The assumptions for readings that are customary, but that the cells do not prove."""
    text = pc.if_else(pd.notna(values), as_text(cells), None)
    if column.kind == "date":
        if (short := matches(text, _WITH_TWO_DIGIT_YEAR)).any():
            template = (
                "the last two digits of a date{where} are taken for a year from 1969 to 2068. If "
                "the year comes first, pass {option}. If the century is wrong, write years in full."
            )
            yield Assumption(template, "date:ymd", where=first_row(short))
        elif (short := matches(text, _MONTH_AND_TWO_DIGITS)).any():
            template = (
                "a cell like Jan-24{where} is taken for a month and its year. If it is not, write "
                "dates in full or pass {option}."
            )
            yield Assumption(template, "categorical", where=first_row(short))
    elif column.notation == "clock":
        if (short := matches(text, r"\d+:\d+")).any():
            template = (
                "a cell like 12:30{where} is taken to be hours and minutes. If it is minutes and "
                "seconds, write the hours in front."
            )
            yield Assumption(template, where=first_row(short))
    elif len(signs := unit_signs(text)) > 1:
        yield Assumption(
            f"amounts in {' and '.join(signs)} are mixed, and are not converted. Write them all in "
            "one unit."
        )
