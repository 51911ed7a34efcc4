"""Choose a workbook's sheet, and read the table on it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from types import NoneType
from typing import NamedTuple

import pandas as pd

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.io.frames import typed_column
from pipelore.tables.io.layout import HEAD_ROWS, Layout, Row
from pipelore.tables.io.limits import check_shape
from pipelore.tables.io.sheet import ReadOptions, Sheet
from pipelore.tables.names import locate

# A sheet is taken for the table, unasked, if it starts this many times fuller than any other.
_CLEAR_LEAD = 3
_MOST_SPACERS = 50


class Range(NamedTuple):
    """Merged cells. Rows count from 1 and columns from 0, and both ends belong to it."""

    top: int
    bottom: int
    left: int
    right: int


class Tab(NamedTuple):
    """A sheet of a workbook, which is read only when asked."""

    title: str
    is_visible: bool
    rows: Callable[[], Iterable[Row]]
    merged: Callable[[], Iterable[Range]]


def read_workbook(
    tabs: Sequence[Tab], name: str, options: ReadOptions, notices: list[str]
) -> Sheet:
    """The stored values of one sheet, with each merged cell filling its range."""
    tab = _choose(tabs, name, options.sheet)
    if options.sheet is None and len(tabs) > 1:
        notices.append(f"Read the sheet {tab.title!r}. Choose another with --sheet.")
    layout = Layout(enumerate(_rows(tab), start=1), name, options, notices, may_be_short=True)
    numbers, rows = [], []
    for number, row in layout.rows():
        numbers.append(number)
        rows.append(row)
        check_shape(name, len(rows), len(row))
    _fill_merged(rows, numbers, tab.merged(), layout.header, name)
    columns, spacers = {}, 0
    for position, title in enumerate(layout.header):
        values = [None if row[position] == "" else row[position] for row in rows]
        types = set(map(type, values))
        if not title and types == {NoneType} and (spacers := spacers + 1) > _MOST_SPACERS:
            continue  # one stray cell at the far right makes 16,000 of them
        columns[position] = typed_column(values, types)
    cells = pd.DataFrame(columns).set_axis([layout.header[at] for at in columns], axis=1)
    if empty := [title for title, column in cells.items() if title and column.isna().all()]:
        # A program that writes formulas leaves their results for Excel to compute.
        notices.append(
            f"Column {empty[0]!r} is empty. If it holds formulas, open the workbook in a "
            "spreadsheet program and save it."
        )
    return Sheet(cells, is_laid_out=True, lacks_header=layout.lacks_header)


def _choose(tabs: Sequence[Tab], name: str, wanted: str | None) -> Tab:
    if wanted is not None:
        titles = [tab.title for tab in tabs]
        [position] = locate([wanted], titles)
        if position is None:
            raise unknown_name("sheet", wanted, titles)
        return tabs[position]
    visible = [tab for tab in tabs if tab.is_visible] or tabs
    if len(visible) == 1:
        return visible[0]
    sizes = [
        sum(len(row) - row.count("") for row in islice(_rows(tab), HEAD_ROWS)) for tab in visible
    ]
    rivals = [t for t, size in zip(visible, sizes, strict=True) if size * _CLEAR_LEAD > max(sizes)]
    if len(rivals) > 1:
        listed = ", ".join(repr(tab.title) for tab in rivals)
        raise PipeloreError(f"{name} has tables on the sheets {listed}. Choose one with --sheet.")
    return visible[sizes.index(max(sizes))]


def _rows(tab: Tab) -> Iterator[Row]:
    for row in tab.rows():
        while row and row[-1] == "":
            row.pop()
        yield row


def _fill_merged(
    rows: list[Row], numbers: list[int], ranges: Iterable[Range], header: list[str], name: str
) -> None:
    """Copy the first cell of each range below the header to the rest of that range."""
    named = [position for position, title in enumerate(header) if title]
    filled = 0
    for top, bottom, left, right in ranges:
        first, end = bisect_left(numbers, top), bisect_right(numbers, bottom)
        right = min(right, len(header) - 1)
        # What spans the whole table is the heading of a section, and no value of each column.
        is_heading = len(named) > 1 and left <= named[0] and right >= named[-1]
        if first >= end or numbers[first] != top or left > right or is_heading:
            continue
        filled += (end - first) * (right + 1 - left)
        check_shape(name, filled // len(header), len(header))  # ranges may overlap without end
        for row in rows[first:end]:
            row[left : right + 1] = [rows[first][left]] * (right + 1 - left)
