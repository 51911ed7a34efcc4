"""Find the rows that are totals and subtotals of other rows.

A label alone proves nothing, since a firm may be called Total. The row's numbers must also be the
sum, or the mean, of a block of rows that ends or begins beside it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipelore.errors import counted
from pipelore.tables.inference.notation import Conventions, read_quantity
from pipelore.tables.inference.spelling import as_text, is_written, matches

_TOTAL = (
    r"(?:(?:sub|sous|grand)[- ]?)?tota(?:l|ls|le|al|ux)|sum|(?:zwischen|gesamt)?summe|"
    r"(?:ins)?gesamt|(?:teil|gesamt)?ergebnis|suma|somme|razem|итого?|всего"
)
_CALLED_TOTAL = rf"(?i)(?:.*[^\pL\pN])?(?:{_TOTAL})(?:[^\pL\pN].*)?|.*[小合总總][计計].*"
_MEAN = "average|mean|all|overall"
_CALLED_MEAN = rf"(?i)(?:.*[^\pL\pN])?(?:{_MEAN})(?:[^\pL\pN].*)?"
# Classes of Unicode letters take milliseconds to compile, so these two screen each column first.
_MAY_BE_CALLED = rf"(?is).*(?:{_TOTAL}|{_MEAN}|[计計]).*"
_PLAIN_NUMBER = r"[-+\d.,]+"
_ONLY_TOTAL = r"(?i)(?:grand |sub-?)?totals?:?|sum(?:me)?:?|gesamt:?"
_LONGEST_LABEL = 80
_SCREENED_CELLS = 200
_SCREENED_ROWS, _FEWEST_SCREENED_SUSPECTS = 5_000, 10
_MOST_NUMBER_COLUMNS = 30
_MOST_BLOCKS_SPANNED = 100
_ROUNDING = 1e-3
# Small whole numbers, such as ratings, add up to each other by chance.
_SMALL = 20


class _Labels(NamedTuple):
    """Masks of the rows whose labels suggest a total."""

    is_called: np.ndarray
    is_mean: np.ndarray
    suspects: list[np.ndarray]
    """The sets of rows that may be a report's totals, each of which is tested as a whole."""


def without_totals(
    cells: pd.DataFrame, notices: list[str], *, may_be_unlabelled: bool
) -> pd.DataFrame:
    """`cells` without its totals. People may also leave the labels of a total empty."""
    is_total = totals_in(cells, notices, may_be_unlabelled=may_be_unlabelled)
    return cells[~is_total].reset_index(drop=True) if is_total.any() else cells


def totals_in(cells: pd.DataFrame, notices: list[str], *, may_be_unlabelled: bool) -> np.ndarray:
    """A mask of the rows that `without_totals` leaves out."""
    if len(cells) < 3:
        return np.zeros(len(cells), dtype=bool)
    is_total = _totals(cells, _labels(cells, may_be_unlabelled))
    last = pd.Series([cell for cell in cells.iloc[-1] if isinstance(cell, str)], dtype=object)
    if not is_total[-1] and matches(as_text(last), _ONLY_TOTAL).any():
        notices.append(
            "Kept the last row, which is called a total but adds up no column. If it is no data, "
            "delete it."
        )
    if not is_total.any():
        return is_total
    if is_total[:-1].any():
        notices.append(
            f"Left out {counted(int(is_total.sum()), 'row')} of totals and subtotals, the first "
            f"being row {is_total.argmax() + 1} below the header."
        )
    else:
        notices.append("Left out the last row, which holds totals.")
    return is_total


def _totals(cells: pd.DataFrame, labels: _Labels) -> np.ndarray:
    numbers = cache(lambda count: _numbers(cells.iloc[:count]))
    is_total = np.zeros(len(cells), dtype=bool)

    def proven(suspects: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(suspects | is_total[: len(suspects)])
        if not (values := numbers(len(suspects))).size:
            return rows[:0]
        found = rows[_add_up(values, rows, labels.is_mean[rows], labels.is_called[rows])]
        # If most rows of such a label are data, the few that add up do so by chance.
        return found if 2 * suspects[found].sum() >= suspects.sum() else rows[:0]

    for suspects in labels.suspects:
        start = suspects[:_SCREENED_ROWS]
        if not (suspects & ~is_total).any() or suspects.mean() > 2 / 3:
            continue
        # The first rows spare a large table with such a category the reading of all its numbers.
        if start.sum() < _FEWEST_SCREENED_SUSPECTS or len(proven(start)):
            is_total[proven(suspects)] = True
    return is_total


def _labels(cells: pd.DataFrame, may_be_unlabelled: bool) -> _Labels:
    is_called, is_mean, has_label, is_end = np.zeros((4, len(cells)), dtype=bool)
    suspects = []
    screened = cells.iloc[np.r_[: len(cells) : 1 + len(cells) // _SCREENED_CELLS, -1]]
    for position, dtype in enumerate(cells.dtypes):
        if dtype.kind in "biufmM":
            continue
        some = as_text(screened.iloc[:, position]).drop_null()
        if (words := ~matches(some, _PLAIN_NUMBER)).any():
            words = matches(some, r"(?s).*\pL.*")
        # A total may stand among numbers too, as among years, but then at the left or at the end.
        if position > 1 and not words.any():
            continue
        text = as_text(cells.iloc[:, position])
        if len(words) and words.mean() > 0.5:
            has_label |= text.is_valid().to_numpy(zero_copy_only=False)
        text = pc.if_else(pc.less_equal(pc.utf8_length(text), _LONGEST_LABEL), text, None)
        encoded = text.dictionary_encode()
        if not matches(encoded.dictionary, _MAY_BE_CALLED).any():
            continue
        totals, means = (
            np.append(matches(encoded.dictionary, label), False)[encoded.indices.fill_null(-1)]
            for label in (_CALLED_TOTAL, _CALLED_MEAN)
        )
        suspects += [each for each in (totals | means, totals) if each.any()]
        is_called |= totals | means
        is_mean |= means
    is_blank = ~has_label & (may_be_unlabelled and has_label.any())
    is_end[[0, -1]] = True
    return _Labels(is_called, is_mean, [*suspects, is_blank, is_end & (is_called | is_blank)])


def _numbers(cells: pd.DataFrame) -> np.ndarray:
    """The last few columns of numbers, as a matrix."""
    conventions, columns = Conventions(cells), list[np.ndarray]()
    for position in reversed(range(cells.shape[1])):
        column = cells.iloc[:, position]
        if column.dtype.kind in "bM" or len(columns) == _MOST_NUMBER_COLUMNS:
            continue
        if is_written(column):
            start = read_quantity(column.iloc[:_SCREENED_CELLS], "numeric", conventions)
            if start.unread.mean() > 0.5:
                continue
        values = read_quantity(column, "numeric", conventions).values
        columns.append(np.where(np.abs(values) < 1e200, values, np.nan))
    return np.array(columns).T


def _add_up(
    values: np.ndarray, rows: np.ndarray, is_mean: np.ndarray, is_called: np.ndarray
) -> np.ndarray:
    """Which of `rows` sum up the others above them, or else below them."""
    above = _add_up_above(values, rows, is_mean, is_called)
    flipped = (len(values) - 1 - rows)[::-1]
    below = _add_up_above(values[::-1], flipped, is_mean[::-1], is_called[::-1])[::-1]
    return above | below


def _add_up_above(
    values: np.ndarray, rows: np.ndarray, is_mean: np.ndarray, is_called: np.ndarray
) -> np.ndarray:
    data = values.copy()
    data[rows] = np.nan
    # Running figures at the top of the table, and then at each of `rows`.
    sums, counts, nonzero = (
        np.vstack([np.zeros(data.shape[1]), np.nancumsum(each, axis=0)[rows]])
        for each in (data, ~np.isnan(data), np.nan_to_num(data) != 0)
    )
    own, places = values[rows], np.arange(1, len(rows) + 1)
    is_given = np.nan_to_num(own) != 0
    is_telling = is_given & ((np.abs(own) >= _SMALL) | (own != np.floor(own)))
    # A total of several blocks comes straight after the subtotal of the last of them.
    is_outer = np.r_[False, np.diff(rows) == 1]
    is_total, repeats_a_row = np.zeros((2, len(rows)), dtype=bool)
    for back in (len(rows), *range(1, min(len(rows), _MOST_BLOCKS_SPANNED))):
        spans_all = back == len(rows)
        at = np.flatnonzero(~is_total & (is_outer | (back == 1) | spans_all))
        end, start = places[at], np.maximum(places[at] - back, 0)
        block, size, parts = (each[end] - each[start] for each in (sums, counts, nonzero))
        is_sum = np.isclose(block, own[at], rtol=_ROUNDING, atol=0) & is_given[at]
        given, matched = is_given[at].sum(axis=1), is_sum.sum(axis=1)
        is_real = is_sum & (parts > 1)
        proofs = (is_real & is_telling[at]).sum(axis=1)
        is_whole = (matched == given) & is_real.any(axis=1)
        # Among many columns and many rows, one match in a thousand is chance.
        is_proven = (proofs > 1) | ((proofs == 1) & (given <= 6)) | is_whole
        is_total[at] = np.where(is_called[at], is_proven, is_whole & (proofs > 1))
        with np.errstate(invalid="ignore", divide="ignore"):
            is_near = np.isclose(block / size, own[at], rtol=_ROUNDING, atol=0.005)
        is_near &= is_telling[at] & (size > 2) & ~_is_flat(data)
        is_total[at] |= is_mean[at] & (is_near.sum(axis=1) == given) & (given > 1)
        repeats_a_row[at] |= is_called[at] & (back == 1) & (matched == given) & (given > 0)
    # The subtotal of a single row is believed if most of the others are proven.
    is_believed = is_total.sum() > (~is_total & ~repeats_a_row).sum()
    return is_total | (repeats_a_row & is_believed)


def _is_flat(data: np.ndarray) -> np.ndarray:
    """The columns whose values are so alike that any of them is near their mean."""
    low, high = np.fmin.reduce(data[:1000]), np.fmax.reduce(data[:1000])
    return ~(high - low > 0.1 * np.maximum(np.abs(high), 1))
