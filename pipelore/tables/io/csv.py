"""CSV and TSV files, whatever their separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from operator import itemgetter

from pipelore.errors import PipeloreError
from pipelore.tables.io.layout import HEAD_ROWS, Layout, Row
from pipelore.tables.io.limits import check_shape
from pipelore.tables.io.sheet import ReadOptions, Sheet, text_frames

# Rarest in cells first, which is how ties are broken.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=([^\r\n" ])"?\r?\n?')
_PADDED_QUOTE = re.compile(' +"')
_NUMBER_WITH_COMMAS = re.compile(r"\W{0,3}\d[\d. ]*(?:,\d+|(?:,\d{3})+(?:\.\d+)?)\W{0,3}")
_LONG_LINE, _MOST_SEPARATORS_PER_CELL = 1_000, 10


def read_delimited(
    lines: Iterator[str], name: str, options: ReadOptions, notices: list[str]
) -> Iterator[Sheet]:
    """Every cell as a string. The `csv` module is used because it guesses and repairs nothing."""
    head = list(islice(_checked(lines, name), HEAD_ROWS))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        delimiter, head[0] = hint[1], "\n"
    else:
        delimiter = _delimiter(head)
    rows = _rows(chain(head, _checked(lines, name)), delimiter, _is_padded(head, delimiter), name)
    layout = Layout(rows, name, options, notices, may_be_short=False)
    data = map(itemgetter(1), layout.rows())
    for cells in text_frames(data, len(layout.header), name, in_chunks=options.in_chunks):
        yield Sheet(
            cells.set_axis(layout.header, axis=1),
            is_laid_out=True,
            lacks_header=layout.lacks_header,
            delimiter=delimiter,
        )


def _checked(lines: Iterator[str], name: str) -> Iterator[str]:
    """Pass the lines on, and refuse a huge one before splitting it fills the memory."""
    for line in lines:
        if len(line) > _LONG_LINE:
            check_shape(name, 0, max(map(line.count, _DELIMITERS)) // _MOST_SEPARATORS_PER_CELL)
        yield line


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Whether spaces follow the separators for looks. If not, they belong to the cells."""
    first = next((line for line in lines if delimiter in line), "")
    return first.count(delimiter) == first.count(f"{delimiter} ") > 0


def _delimiter(lines: list[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""

    def fit(delimiter: str) -> int:
        rows: list[Row] = []
        with suppress(csv.Error):  # reported, with its place, when the file is read
            rows.extend(filter(None, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
        cut = [position for position, row in enumerate(rows) if len(row) > 1]
        if not cut:
            return 0
        # Cuts that begin below an uncut line may be the commas in one column of `1,5` or of prose.
        is_number = _NUMBER_WITH_COMMAS.fullmatch(delimiter.join(rows[cut[0]]))
        if cut[0] and (is_number or 2 * len(cut) <= len(rows) - cut[0]):
            return 0
        return max(Counter(len(rows[position]) for position in cut).values())

    return max(_NO_DELIMITER + _DELIMITERS, key=fit)


def _rows(
    lines: Iterable[str], delimiter: str, is_padded: bool, name: str
) -> Iterator[tuple[int, Row]]:
    """Each row with the number of the line on which it starts."""
    line = ""
    remembered = ((line := text) for text in lines)
    reader = csv.reader(remembered, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    while True:
        number = reader.line_num + 1
        try:
            row = next(reader)
            is_irregular = ' "' in line and reader.line_num == number and not is_padded
            is_irregular = is_irregular and any(map(_PADDED_QUOTE.match, row))
        except StopIteration:
            return
        except csv.Error as error:
            # Text after a closing quote, as in `"a" , b`, is harmless within a single line.
            if reader.line_num > number or line.count('"') % 2 or "limit" in str(error):
                raise _unclosed(number, name) from None
            is_irregular = True
        if is_irregular:
            try:
                row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                raise _unclosed(number, name) from None
        yield number, row


def _unclosed(number: int, name: str) -> PipeloreError:
    return PipeloreError(
        f"Row {number} of {name} has a quote that is never closed, or a cell of more than "
        f"{csv.field_size_limit():,} characters. Put quotes around that cell and double each "
        "quote inside it."
    )
