"""Find the table among the titles, units, totals and footnotes that people put around one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, takewhile
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, counted
from pipelore.tables.limits import check_shape
from pipelore.tables.notation import Habits, read_quantity
from pipelore.tables.spelling import MISSING

Row = list[Any]
"""A row's cells, with "" for an empty one. A blank line has no cells."""

HEAD_ROWS = 100
_NUMBER = re.compile(r"\W{0,3}\d[\d\W]*")
_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?|sum(?:me)?:?|gesamt:?")
_COMMENT_MARKS = ("# ", "```")
_FOOTNOTE = re.compile(r"(?i)# |```|\*+ ?\w|\(\d+ rows?\b|(?:source|note)s?:")


class Layout:
    """The header of some numbered rows, and the data rows below it."""

    def __init__(self, rows: Iterable[tuple[int, Row]], name: str, *, may_be_short: bool) -> None:
        """`may_be_short` says that the format leaves out the empty cells at the end of a row."""
        rows = iter(rows)
        head = list(islice(rows, HEAD_ROWS))
        written = [[str(cell).strip() for cell in row] for _, row in head]
        if not any(map(any, written)):
            raise PipeloreError(f"{name} is empty. A table needs a header and rows below it.")
        top = _header_position(written)
        below = written[top + 1 :]
        self._header_as_written = head[top][1]
        self.header = written[top]
        if may_be_short:
            self.header += [""] * (max(map(len, written[top:])) - len(self.header))
        check_shape(name, 0, len(self.header))
        self.notices: list[str] = []
        if any(map(any, written[:top])):
            self.notices.append(f"Took row {head[top][0]} as the header and left out those above.")
        if _looks_like_data(self.header, below):
            self.notices.append("The column names look like values. If they are, add a header row.")
        if below and _is_units(below[0], below[1:]):
            top += 1
            self.notices.append(f"Left out row {head[top][0]}, which holds units.")
        self._name = name
        self._rows = chain(head[top + 1 :], rows)
        self._may_be_short = may_be_short
        self._usual_width = median_high([len(row) for row in below if any(row)] or [0])
        self._named = [position for position, cell in enumerate(self.header) if cell]
        self._numbered = _number_columns(list(takewhile(any, written[top + 1 :])))

    def rows(self) -> Iterator[Row]:
        """The data rows, each as wide as the header."""
        width = len(self.header)
        # Empty rows and notes are data only if more data follows them.
        held: list[tuple[int, Row]] = []
        for number, row in self._rows:
            if len(row) == width and row[-1] != "" and not held and not self._is_header(row):
                yield row
            elif self._is_header(row):
                self.notices.append(f"Left out row {number}, which repeats the header.")
            elif self._may_end_table(row, after_gap=bool(held)):
                held.append((number, row))
                check_shape(self._name, len(held), 1)
            else:
                if held:
                    self._refuse_second_table(number, row)
                for earlier in held:
                    is_empty_in_a_sheet = self._may_be_short and not earlier[1]
                    if width == 1 or is_empty_in_a_sheet or not _is_filler(earlier[1]):
                        yield self._fitted(*earlier)
                held.clear()
                yield self._fitted(number, row)
        if notes := [number for number, row in held if _filled(row)]:
            self.notices.append(f"Left out the notes below the table, from row {notes[0]}.")

    def without_totals(self, cells: pd.DataFrame) -> pd.DataFrame:
        """`cells` without a last row that is called a total and does add up a column."""
        if len(cells) < 3 or not any(_TOTAL.fullmatch(str(c).strip()) for c in cells.iloc[-1]):
            return cells
        habits = Habits(cells)
        for _, column in cells.items():
            values = read_quantity(column, "numeric", habits).values
            if values[-1] and np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-3, atol=0):
                self.notices.append("Left out the last row, which holds totals.")
                return cells.iloc[:-1]
        self.notices.append(
            "Kept the last row, which is called a total but adds up no column. If it is no data, "
            "delete it and any subtotals."
        )
        return cells

    def _is_header(self, row: Row) -> bool:
        # One word, or numbers such as 0, 1, may head a table and be data in it too.
        return row == self._header_as_written and sum(not _is_number(str(c)) for c in row if c) > 1

    def _refuse_second_table(self, number: int, row: Row) -> None:
        cells = [str(cell).strip() for cell in row]
        words = [p for p in self._numbered if p < len(cells) and _is_word(cells[p])]
        if words and words == self._numbered and not any(map(_is_number, cells)):
            raise PipeloreError(
                f"Row {number} of {self._name} looks like the header of a second table. Keep only "
                "one table or, if that row is data, delete the empty row above it."
            )

    def _may_end_table(self, row: Row, after_gap: bool) -> bool:
        if len(self.header) == 1:
            return not row
        if not _filled(row):
            return True
        first = next((str(cell).strip() for cell in row[: self._named[0] + 1] if cell != ""), "")
        is_note = _filled(row) == 1 and _is_word(first)
        return is_note and (after_gap or _FOOTNOTE.match(first) is not None)

    def _fitted(self, number: int, row: Row) -> Row:
        width = len(self.header)
        is_short = not self._may_be_short and 0 < len(row) <= self._named[-1]
        # A surplus cell shifts its neighbours, even if the one that it pushes out is empty.
        is_long = _filled(row[width:]) or (
            len(row) > max(width, self._usual_width) and _filled(row)
        )
        if is_short or is_long:
            if is_short:
                remedy = "Add the cells that it lacks, even if they are empty"
            elif self._may_be_short:
                remedy = "Name every column, or clear the cells beside the table"
            else:
                remedy = "Name every column, and put quotes around a cell that holds the separator"
            raise PipeloreError(
                f"Row {number} of {self._name} has {counted(len(row), 'cell')}, but the "
                f"header has {width}. {remedy}."
            )
        return row[:width] + [""] * (width - len(row))


def _is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return _NUMBER.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING and not _is_number(cell)


def _filled(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _is_filler(row: Row) -> bool:
    """A blank line or a comment. A row of bare separators is a row of missing cells instead."""
    return len(row) < 2 and (not _filled(row) or str(row[0]).startswith(_COMMENT_MARKS))


def _header_position(rows: list[list[str]]) -> int:
    """The first row that is about as full as the table, unless a better header lies below it."""
    counts = [_filled(row) for row in rows]
    first = next(position for position, count in enumerate(counts) if count)
    usual = median_high([count for count in counts if count > 1] or [1])
    # pandas leaves the name of a saved index empty.
    top = next(p for p, n in enumerate(counts) if n and n + (not rows[p][0]) > usual / 2)
    if top > first and all(_is_number(cell) for cell in rows[top] if cell):
        return first
    if counts[top] < max(counts) or rows[top][0].endswith(":"):
        for position in range(top + 1, len(rows)):
            row = rows[position]
            if counts[position] == max(counts):
                # Lines such as `Source,ERP` are narrower than the table, and set apart from it.
                is_apart = not counts[position - 1] and not any(rows[top][len(row) - 1 :])
                if not any(map(_is_number, row)) and (
                    is_apart or _words_above_numbers(row, rows[position + 1 :])
                ):
                    return position
                if not row[0].endswith(":"):
                    break
    return top


def _looks_like_data(header: list[str], below: list[list[str]]) -> bool:
    """Whether a number heads each column of numbers, other than rising ones such as years."""
    names = [header[position] for position in _number_columns(below) if position < len(header)]
    names = [name for name in names if name]
    if len(names) > 1 and all(map(str.isdecimal, names)):
        return not all(int(left) < int(right) for left, right in pairwise(names))
    return bool(names) and all(map(_is_number, names))


def _is_units(row: list[str], below: list[list[str]]) -> bool:
    """Whether `row` has words such as `kg` above columns of numbers, and nothing anywhere else."""
    words = [cell for cell in row if cell and cell.lower() not in MISSING]
    is_wide = len(_number_columns(below)) > 1
    return is_wide and 0 < _words_above_numbers(row, below) == len(words)


def _words_above_numbers(row: list[str], below: list[list[str]]) -> int:
    cells = (row[position] for position in _number_columns(below) if position < len(row))
    return sum(map(_is_word, cells))


def _number_columns(rows: Sequence[list[str]]) -> list[int]:
    """The columns that hold numbers and nothing else in the first few rows."""
    columns = zip(*[row for row in rows if _filled(row) > 1][:10], strict=False)
    present = ([c for c in column if c and c.lower() not in MISSING] for column in columns)
    return [p for p, cells in enumerate(present) if cells and all(map(_is_number, cells))]
