"""Find the table among the titles, units and footnotes that people put around one."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from statistics import median_high
from typing import Any

import pandas as pd

from pipelore.errors import PipeloreError, counted
from pipelore.tables.io.header import (
    Header,
    are_units,
    find_header,
    find_names,
    is_number,
    is_word,
    number_columns,
)
from pipelore.tables.io.limits import check_shape
from pipelore.tables.io.sheet import ReadOptions
from pipelore.tables.names import clean_names

Row = list[Any]
"""A row's cells, with "" for an empty one. A blank line has no cells."""

HEAD_ROWS = 100
_COMMENT_MARKS = ("# ", "```")
_FOOTNOTE = re.compile(r"(?i)# |```|\*+ ?\w|\(\d+ rows?\b|(?:source|note)s?:")
_MOST_NOTES = 50


class Layout:
    """The header of some numbered rows, and the data rows below it."""

    def __init__(
        self,
        rows: Iterable[tuple[int, Row]],
        name: str,
        options: ReadOptions,
        notices: list[str],
        *,
        may_be_short: bool,
    ) -> None:
        """`may_be_short` says that the format leaves out the empty cells at the end of a row."""
        rows = iter(rows)
        head = list(islice(rows, HEAD_ROWS))
        written = [[str(cell).strip() for cell in row] for _, row in head]
        if not any(map(any, written)):
            raise PipeloreError(f"{name} is empty. A table needs a header and rows below it.")
        check_shape(name, 0, max(map(len, written)))
        self._name, self._notices, self._expected = name, notices, options.expected
        self._may_be_short = may_be_short
        if options.expected:
            found = find_names(written, options.header_rows, options.expected.names, self._fits)
        else:
            found = find_header(written, options.header_rows)
        notices.extend(_about(found, written, [number for number, _ in head], options))
        below = written[found.end :]
        self.header, self.lacks_header = list(found.names), found.looks_like_data
        if may_be_short:
            self.header += [""] * (max(map(len, written[found.start :])) - len(self.header))
        self._header_as_written = head[found.start][1] if found.end > found.start else None
        self._rows = chain(head[found.end :], rows)
        self._usual_width = median_high([len(row) for row in below if any(row)] or [0])
        self._named = [position for position, cell in enumerate(self.header) if cell]
        self._numbered = number_columns(list(takewhile(any, below)))

    def rows(self) -> Iterator[tuple[int, Row]]:
        """The data rows with their numbers, each as wide as the header."""
        width = len(self.header)
        # Empty rows and notes are data if more data follows them.
        held: list[tuple[int, Row]] = []
        first_repeat = repeats = 0
        for number, row in self._rows:
            if self._is_header(row):
                first_repeat, repeats = first_repeat or number, repeats + 1
            elif len(row) == width and row[-1] != "" and not held:
                yield number, row
            elif self._may_end_table(row, after_gap=bool(held)):
                held.append((number, row))
                check_shape(self._name, len(held), max(1, min(len(row), width)))
            else:
                if held:
                    self._refuse_second_table(number, row)
                yield from self._released(held)
                held.clear()
                yield number, self._fitted(number, row)
        kept = self._count_to_predict(held) if self._expected else 0
        yield from self._released(held[:kept])
        if repeats:
            others = f", and {repeats - 1:,} more like it" if repeats > 1 else ""
            self._notices.append(f"Left out row {first_repeat}, which repeats the header{others}.")
        if notes := [number for number, row in held[kept:] if _filled(row)]:
            self._notices.append(f"Left out the notes below the table, from row {notes[0]}.")

    def _released(self, held: list[tuple[int, Row]]) -> Iterator[tuple[int, Row]]:
        for number, row in held:
            is_empty_in_a_sheet = self._may_be_short and not row
            if len(self.header) == 1 or is_empty_in_a_sheet or not self._is_filler(row):
                yield number, self._fitted(number, row)

    def _count_to_predict(self, held: list[tuple[int, Row]]) -> int:
        """How many of the last rows are to be predicted, though they are empty or like notes."""
        end = len(held)
        notes = [position for position, (_, row) in enumerate(held) if _filled(row)]
        for position in reversed(notes[-_MOST_NOTES:]):
            if self._fits(self.header, held[position][1]):
                break
            end = position
        while end and not self._has_every_cell(held[end - 1][1], self.header):
            end -= 1
        return end

    def _has_every_cell(self, row: Row, names: list[str]) -> bool:
        """Whether the row has all its cells, unlike a blank line or the empty rest of a sheet."""
        return bool(row) and (self._may_be_short or not any(names[len(row) :]))

    def _fits(self, names: list[str], row: Row) -> bool:
        """Whether the model can predict the row."""
        if self._expected is None or not self._has_every_cell(row, names):
            return False
        cells = [[*row, *[""] * len(names)][: len(names)]]
        return self._expected.fits(pd.DataFrame(cells, columns=clean_names(names), dtype=object))

    def _is_header(self, row: Row) -> bool:
        if row != self._header_as_written:
            return False
        # One word, or numbers such as 0, 1, may head a table and be data in it too.
        return sum(not is_number(str(cell).strip()) for cell in row if cell) > 1

    def _is_filler(self, row: Row) -> bool:
        """Whether it is a blank line or a comment. Bare separators are a row of missing cells."""
        if len(row) > 1 or (self._may_be_short and self._fits(self.header, row)):
            return False
        return not _filled(row) or str(row[0]).startswith(_COMMENT_MARKS)

    def _refuse_second_table(self, number: int, row: Row) -> None:
        cells = [str(cell).strip() for cell in row]
        words = [p for p in self._numbered if p < len(cells) and is_word(cells[p])]
        is_all_words = words and words == self._numbered and not any(map(is_number, cells))
        if is_all_words and not self._fits(self.header, row):
            raise PipeloreError(
                f"Row {number} of {self._name} looks like the header of a second table. Keep only "
                "one table or, if that row is data, delete the empty row above it."
            )

    def _may_end_table(self, row: Row, after_gap: bool) -> bool:
        if len(self.header) == 1:
            return not row
        if not _filled(row):
            return True
        first = next(filter(None, (str(cell).strip() for cell in row[: self._named[0] + 1])), "")
        is_note = _filled(row) == 1 and is_word(first)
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


def _about(
    header: Header, rows: list[list[str]], numbers: list[int], options: ReadOptions
) -> Iterator[str]:
    """Notices of what was guessed about the header."""
    first, count = numbers[header.start], header.end - header.start
    if any(map(any, rows[: header.start])):
        yield f"Took row {first} as the {'header' if count else 'first'} and left out those above."
    if options.header_rows is not None or count == 1:
        return
    if not count:
        yield "Took the file to have no header, like the one that the model was trained on."
        return
    second, last = numbers[header.start + 1], numbers[header.end - 1]
    if header.is_joined:
        guess = f"Made the column names of rows {first} to {last}."
    elif count > 2:
        guess = f"Left out rows {second} to {last}, which describe the columns."
    else:
        what = "holds units" if are_units(rows[header.start + 1]) else "describes the columns"
        guess = f"Left out row {second}, which {what}."
    yield f"{guess} If the header is one row, pass --header-rows 1."


def _filled(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row)
