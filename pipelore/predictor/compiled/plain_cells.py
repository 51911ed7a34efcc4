"""Parse rows of Python's own values without pandas, where every cell is plainly what it seems.

Anything else, such as a number written as text, is left to the full parser, which also has the
notices and the errors for it.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelore.predictor.compiled.arrays import Labels, RowArrays
from pipelore.tables.columns import Column, parse_column, respelling_for
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.sentinels import is_sentinel
from pipelore.tables.inference.spelling import FALSE_AND_TRUE, MISSING
from pipelore.tables.text_dtype import TEXT_DTYPE

_NUMBERS = {float, int, bool, np.float64, np.int64, np.int32, np.int16, np.int8, np.bool_}
_TRUTHS = {word: float(at) for pair in FALSE_AND_TRUE for at, word in enumerate(pair)}
_ISO_DATE = re.compile(r"(19|20)\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9]*[A-Za-z][\w.@/-]*", re.ASCII)
_LONGEST_LABEL = 200
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


class _NotPlainError(Exception):
    pass


class UnseenLabel(NamedTuple):
    row: int
    column: str
    label: str


class PlainCells:
    def __init__(self, columns: Sequence[Column], known: Mapping[str, Set[str]]) -> None:
        """`known` has the labels of training, for every categorical column that is to have any."""
        self._columns, self._known = columns, known
        self._numbers: list[tuple[int, Callable[[Any], float]]] = []
        self._labels: list[tuple[int, Callable[[Any], str | None]]] = []
        for place, column in enumerate(columns):
            if column.kind in ("numeric", "boolean", "date"):
                self._numbers.append((place, _reading_numbers(column)))
            else:
                self._labels.append((place, _reading_labels(column, known.get(column.name))))

    def parse(self, rows: Sequence[Sequence[Any]]) -> RowArrays | None:
        """The rows, whose cells are in the order of the columns, or None unless all are plain."""
        numbers, labels = np.full((len(rows), len(self._columns)), np.nan), {}
        places = [place for place, _ in self._numbers]
        try:
            numbers[:, places] = [[read(row[at]) for at, read in self._numbers] for row in rows]
            for place, read_label in self._labels:
                own = [read_label(row[place]) for row in rows]
                codes = {e: at for at, e in enumerate(dict.fromkeys(filter(None, own)))}
                labels[place] = Labels(np.array([codes.get(e or "", -1) for e in own]), list(codes))
        except (_NotPlainError, ValueError, OverflowError):
            return None
        return RowArrays(numbers, labels)

    def unseen(self, rows: RowArrays) -> list[UnseenLabel]:
        """The cells of parsed rows with a label that training never saw."""
        return [
            UnseenLabel(row, name, label)
            for place, own in rows.labels.items()
            if (name := self._columns[place].name) in self._known
            for code, label in enumerate(own.distinct)
            if label not in self._known[name]
            for row in np.flatnonzero(own.codes == code).tolist()
        ]


def _is_missing(cell: Any) -> bool:
    return cell is None or cell is pd.NA or cell is pd.NaT or (type(cell) is float and cell != cell)


def _reading_numbers(column: Column) -> Callable[[Any], float]:
    if column.kind == "date":
        return lambda cell: _microseconds(cell, column)
    # Beside percentages, a plain number may be on another scale, which gets a notice.
    is_doubtful, is_boolean = column.percent == "percentages", column.kind == "boolean"

    def read(cell: Any) -> float:
        if type(cell) in _NUMBERS:
            number = float(cell)
            is_code = column.sentinels and is_sentinel(np.array(number), column.sentinels)
            if is_code or math.isinf(number) or (is_doubtful and abs(number) > 1):
                raise _NotPlainError
            return number
        if _is_missing(cell):
            return math.nan
        if is_boolean and type(cell) is str and cell.lower() in _TRUTHS:
            return _TRUTHS[cell.lower()]
        raise _NotPlainError

    return read


def _microseconds(cell: Any, column: Column) -> float:
    if _is_missing(cell):
        return math.nan
    if type(cell) is str and _ISO_DATE.fullmatch(cell):
        cell = datetime.fromisoformat(cell)
    if not isinstance(cell, datetime) or cell.tzinfo or column.is_zoned or column.sentinels:
        raise _NotPlainError
    return float((cell - _EPOCH) // _MICROSECOND)


def _reading_labels(column: Column, known: Set[str] | None) -> Callable[[Any], str | None]:
    respell = respelling_for(column, known or ())

    def read(cell: Any) -> str | None:
        if _is_missing(cell):
            return None
        if type(cell) in (int, np.int64) or (
            type(cell) is float and abs(cell) < 2**53 and cell % 1 == 0
        ):
            cell = str(int(cell))
        if type(cell) is not str or column.kind == "image":
            raise _NotPlainError
        if known and cell in known:
            return cell
        label = cell if _is_as_parsed(cell, column) else _parsed_label(cell, column)
        return label and respell(label)

    return read


@lru_cache(maxsize=4096)
def _parsed_label(text: str, column: Column) -> str | None:
    """What the full parser makes of one cell. Long ones would fill the cache."""
    if len(text) > _LONGEST_LABEL:
        raise _NotPlainError
    [label] = parse_column(column, pd.Series([text], dtype=TEXT_DTYPE), Conventions())
    return label if isinstance(label, str) else None


def _is_as_parsed(text: str, column: Column) -> bool:
    if text.isascii() and text.isdecimal():
        return len(text) >= column.digits
    return bool(_PLAIN_TEXT.fullmatch(text)) and text.lower() not in MISSING
