"""Find which of a table's first rows name its columns.

A row is told from data by comparing it with the rows below. A word above numbers speaks for a
header, and so does a new label above a few that repeat. A value like those below speaks for data.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, zip_longest
from statistics import median_high
from typing import NamedTuple

from pipelore.tables.inference.spelling import MISSING
from pipelore.tables.names import clean_names, locate

Cells = list[str]
"""A row's cells as trimmed text. A blank line has none."""

_NUMBER = re.compile(r"\W{0,3}\d[\d\W]*(?:(?<=\d)(?:[kKMB]|bn))?")
_NUMERAL = re.compile(r"[-+]?\d{1,15}(?:\.\d+)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBERED = re.compile(r"column_\d+")
_UNIT = re.compile(
    r"(?i)[(\[].{1,20}[)\]]|.{0,8}[%°²³$€£¥µ].{0,8}|(?!n/)\w{1,5}/\w{1,5}|(?:in )?(?:"
    r"[kmcdnu]?(?:g|m|l|s|v|a|w|j|n|pa|hz|wh|mol|bar|cal)[23]?|[kmg]b|t|h|k|c|f|hpa|in|ft|lbs?|oz|"
    r"mph|[rbp]pm|ppb|psi|db|mmhg|deg|degc|eur|usd|gbp|chf|jpy|pcs|pct|percent|count|"
    r"(?:unit|year|yr|month|week|day|hour|hr|min|minute|sec|second|mile|met(?:er|re)|dollar|euro)s?)"
)
_MOSTLY = 0.8
_FEWEST_ROWS_JUDGED = 8
_MOST_HEADER_ROWS = 3


class Header(NamedTuple):
    """The names, and the positions of the first row of the header and of the first below it."""

    names: Cells
    start: int
    end: int
    is_joined: bool = False
    """Whether the names are made of several rows. If not, any row after the first is left out."""
    looks_like_data: bool = False


class _Votes(NamedTuple):
    """Counts of a row's cells, by whether they suggest a header or data."""

    above_numbers: Cells
    new_labels: Cells
    like_data: Cells


def find_header(rows: list[Cells], count: int | None) -> Header:
    """The header below any titles. `count` is its number of rows, if the user gave that."""
    top = _first_full_row(rows)
    if count == 0:
        return _numbered(rows, top)
    if count != 1 and top and _heads_groups(rows[top - 1], rows[top]):
        return _of_rows(rows, top - 1, count or 2)
    if count:
        return _of_rows(rows, top, count)
    if _looks_like_data(rows[top], [row for row in rows[top + 1 :] if row != rows[top]]):
        return Header(rows[top], top, top + 1, looks_like_data=True)
    count = 1
    while count < _MOST_HEADER_ROWS and _goes_on_header(rows[top], rows[top + count :]):
        count += 1
    return _of_rows(rows, top, count)


def find_names(
    rows: list[Cells],
    count: int | None,
    wanted: Sequence[str],
    fits: Callable[[Cells, Cells], bool],
) -> Header:
    """Find the header with the `wanted` names. A row that `fits` them stays a data row."""
    guessed = find_header(rows, count)
    if count == 0:
        return _numbered(rows, _first_whole_row(rows, wanted))
    for header in (guessed, *_other_headers(rows, count)):
        if len(header.names) < len(wanted) or None in locate(wanted, clean_names(header.names)):
            continue
        end = header.end if count or header.is_joined else header.start + 1
        while end < header.end and _only_describes(rows[end]) and not fits(header.names, rows[end]):
            end += 1
        return header._replace(end=end, looks_like_data=False)
    if count is None and all(map(_NUMBERED.fullmatch, wanted)):
        return _numbered(rows, _first_whole_row(rows, wanted))
    return guessed


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number or a date rather than a name."""
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return _is_present(cell) and not is_number(cell)


def are_units(row: Cells) -> bool:
    """Whether the row has units such as `kg`, and nothing else."""
    words = list(filter(_is_present, row))
    return bool(words) and all(map(_UNIT.fullmatch, words))


def number_columns(rows: Sequence[Cells]) -> list[int]:
    """The columns that hold numbers and nothing else in the first few rows."""
    columns = zip(*[row for row in rows if _filled(row) > 1][:10], strict=False)
    present = (list(filter(_is_present, column)) for column in columns)
    return [p for p, cells in enumerate(present) if cells and all(map(is_number, cells))]


def _is_present(cell: str) -> bool:
    return bool(cell) and cell.lower() not in MISSING


def _filled(row: Cells) -> int:
    return len(row) - row.count("")


def _first_full_row(rows: list[Cells]) -> int:
    """The first row that is about as full as the table, unless a better header lies below it."""
    counts = [_filled(row) for row in rows]
    first = next(position for position, count in enumerate(counts) if count)
    usual = median_high([count for count in counts if count > 1] or [1])
    # pandas leaves the name of a saved index empty.
    top = next(p for p, n in enumerate(counts) if n and n + (not rows[p][0]) > usual / 2)
    if top > first and all(is_number(cell) for cell in rows[top] if cell):
        return first
    if counts[top] < max(counts) or rows[top][0].endswith(":"):
        for position in range(top + 1, len(rows)):
            row = rows[position]
            if counts[position] == max(counts):
                # Lines such as `Source,ERP` are narrower than the table, and set apart from it.
                is_apart = not counts[position - 1] and not any(rows[top][len(row) - 1 :])
                numbers = (row[p] for p in number_columns(rows[position + 1 :]) if p < len(row))
                if not any(map(is_number, row)) and (is_apart or any(map(is_word, numbers))):
                    return position
                if not row[0].endswith(":"):
                    break
    return top


def _first_whole_row(rows: list[Cells], wanted: Sequence[str]) -> int:
    """The first row of a table without a header: any that is no mere line of text."""
    return next((p for p, row in enumerate(rows) if len(row) >= min(2, len(wanted) or 1)), 0)


def _numbered(rows: list[Cells], start: int) -> Header:
    width = max(map(len, rows[start:]))
    return Header([f"column_{number}" for number in range(1, width + 1)], start, start)


def _other_headers(rows: list[Cells], count: int | None) -> Iterator[Header]:
    for each in (count,) if count else range(1, _MOST_HEADER_ROWS + 1):
        yield from (_of_rows(rows, start, each) for start, row in enumerate(rows) if any(row))


def _of_rows(rows: list[Cells], start: int, count: int) -> Header:
    """The names that `count` rows give: those of the first alone, if it tells all columns apart."""
    names, is_joined = rows[start], False
    for lower in rows[start + 1 : start + count]:
        if any(lower) and not _tells_apart(names, lower):
            names, is_joined = _joined(names, lower), True
    return Header(names, start, min(start + count, len(rows)), is_joined)


def _tells_apart(row: Cells, other: Cells) -> bool:
    """Whether `row` has a distinct name for each column that either row names."""
    names = [name for name, beside in zip_longest(row, other, fillvalue="") if name or beside]
    return all(names) and len(set(names)) == len(names)


def _joined(upper: Cells, lower: Cells) -> Cells:
    """Join the header's rows into names such as `2024 sales`."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    has_spans = any(below and not above for above, below in pairs[1:])
    names, group = [], ""
    for (above, below), (next_above, next_below) in pairwise([*pairs, ("", "")]):
        group = above or (group if below else "")
        stands_alone = has_spans and above and (next_above or not next_below)
        names.append(above if stands_alone else f"{group} {below}".strip())
    return names


def _heads_groups(upper: Cells, lower: Cells) -> bool:
    """Whether a sparse row above the header completes its names, and so is no title."""
    if _filled(upper) < 2 or _tells_apart(lower, upper):
        return False
    has_repeats = len(set(filter(None, lower))) < _filled(lower)
    # `Source,ERP` above a header whose first name is empty is still a title.
    return (has_repeats or any(upper[2:])) and _tells_apart(_joined(upper, lower), lower)


def _goes_on_header(names: Cells, rows: list[Cells]) -> bool:
    """Whether the first of `rows` holds further names, descriptions or units."""
    if len(rows) < 2 or rows[0] == names or len(names) < 2:
        return False
    row, below = rows[0], rows[1:]
    # The row after it may belong to the header too.
    words, labels, like_data = _votes(row, below[len(below) > _FEWEST_ROWS_JUDGED :])
    if like_data or not (words or labels or any(map(_YEAR.fullmatch, row))):
        return False
    if not _tells_apart(names[1:], row[1:]) and _tells_apart(_joined(names, row), row):
        return True
    if words and are_units(row):
        return True
    is_whole = _filled(row) >= _filled(names)
    if words:
        return len(set(words)) > 1 or (is_whole and bool(labels) and labels[0] != words[0])
    return is_whole and (len(labels) > 2 or len(labels) > len(set(labels)))


def _only_describes(row: Cells) -> bool:
    """Whether a row that a model cannot read is surely no data with a mistake in it."""
    return are_units(row) or (len(set(row)) > 2 and all(map(is_word, row)))


def _looks_like_data(names: Cells, below: list[Cells]) -> bool:
    words, labels, like_data = _votes(names, below)
    if _is_series([name for name in names if is_number(name)]):
        like_data = [cell for cell in like_data if not is_number(cell)]
    return not words and len(like_data) > len(labels)


def _is_series(names: Cells) -> bool:
    """Whether numbers run as the names of columns do: 0, 1, 2, or years, dates or wavelengths."""
    if len(names) < 2:
        return False
    if not all(map(_NUMERAL.fullmatch, names)):
        is_alike = len({_shape(name) for name in names}) == 1
        return is_alike and len(set(names)) == len(names) and (len(names) > 2 or "-" in names[0])
    steps = [round(float(right) - float(left), 6) for left, right in pairwise(names)]
    if not (min(steps) > 0 or max(steps) < 0):
        return False
    is_even = len(set(steps)) == 1 and (len(steps) > 1 or steps == [1])
    return is_even or len(steps) > 4 or all(map(_YEAR.fullmatch, names))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _votes(row: Cells, below: list[Cells]) -> _Votes:
    votes = _Votes([], [], [])
    fewest = min(2, len(row))
    columns = zip_longest(*(each for each in below if _filled(each) >= fewest), fillvalue="")
    for cell, column in zip(row, columns, strict=False):
        if not _is_present(cell) or not (values := list(filter(_is_present, column))):
            continue
        if sum(map(is_number, values)) >= _MOSTLY * len(values):
            if is_number(cell):
                votes.like_data.extend([cell] * _is_among(cell, values))
            elif not _NUMBER.match(cell):  # `1e-05` and `12 kg` are no names
                votes.above_numbers.append(cell)
            continue
        counts = Counter(values)
        if cell in counts:
            # A box to tick, as in a survey, holds its own name or nothing.
            votes.like_data.extend([cell] * (len(counts) > 1))
        elif len(values) >= _FEWEST_ROWS_JUDGED and _repeat(counts):
            votes.new_labels.append(cell)
    return votes


def _repeat(counts: Counter[str]) -> bool:
    """Whether the labels repeat so much that a new one is unlikely (the Good-Turing estimate)."""
    return sum(count == 1 for count in counts.values()) <= counts.total() / 10


def _is_among(cell: str, values: Cells) -> bool:
    """Whether a number could be one of a column's values."""
    numbers = [float(value) for value in values if _NUMERAL.fullmatch(value)]
    if not _NUMERAL.fullmatch(cell):
        return len(numbers) < len(values)
    is_judged = len(numbers) >= _FEWEST_ROWS_JUDGED or _YEAR.fullmatch(cell)
    if "." in cell or not (numbers and is_judged):
        return True
    low, high = min(numbers), max(numbers)
    reach = 0 if _YEAR.fullmatch(cell) and high - low > 200 else max(high - low, 1)
    return bool(reach) and low - reach <= float(cell) <= high + reach
