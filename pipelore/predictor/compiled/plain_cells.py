"""Parse rows of Python's own values without pandas, where every cell is plainly what it seems.

Anything else, such as a number written as text or a label that training never saw, is left to the
full parser, which also has the notices and the errors for it.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from pipelore.predictor.compiled.arrays import Labels, RowArrays
from pipelore.tables.columns import Column
from pipelore.tables.inference.sentinels import is_sentinel
from pipelore.tables.inference.spelling import FALSE_AND_TRUE, MISSING

_NUMBERS = {float, int, bool, np.float64, np.int64, np.int32, np.int16, np.int8, np.bool_}
_TRUTHS = {word: float(at) for pair in FALSE_AND_TRUE for at, word in enumerate(pair)}
_ISO_DATE = re.compile(r"(19|20)\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9]*[A-Za-z][\w.@/-]*", re.ASCII)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)


class _NotPlainError(Exception):
    pass


class PlainCells:
    def __init__(self, columns: Sequence[Column], known: Mapping[str, Set[str]]) -> None:
        """`known` has the labels of training, for every categorical column that is to have any."""
        self._width = len(columns)
        self._numbers: list[tuple[int, Callable[[Any], float]]] = []
        self._labels: list[tuple[int, Callable[[Any], str | None]]] = []
        for place, column in enumerate(columns):
            if column.kind in ("numeric", "boolean", "date"):
                self._numbers.append((place, _reading_numbers(column)))
            else:
                self._labels.append((place, _reading_labels(column, known.get(column.name))))

    def parse(self, rows: Sequence[Sequence[Any]]) -> RowArrays | None:
        """The rows, whose cells are in the order of the columns, or None unless all are plain."""
        numbers, labels = np.full((len(rows), self._width), np.nan), {}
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
    def read(cell: Any) -> str | None:
        if _is_missing(cell):
            return None
        if type(cell) in (int, np.int64) or (
            type(cell) is float and abs(cell) < 2**53 and cell % 1 == 0
        ):
            cell = str(int(cell))
        if type(cell) is not str or column.kind == "image":
            raise _NotPlainError
        # An id or an entity's key may be new. It is plain if parsing would leave it as it is.
        if cell in known if known is not None else _is_as_parsed(cell, column):
            return cell
        raise _NotPlainError

    return read


def _is_as_parsed(text: str, column: Column) -> bool:
    if text.isascii() and text.isdecimal():
        return len(text) >= column.digits
    return bool(_PLAIN_TEXT.fullmatch(text)) and text.lower() not in MISSING
