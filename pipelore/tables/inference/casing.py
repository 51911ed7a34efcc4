"""Tell whether a table uses letter case to part labels, as in the genotypes `AA`, `Aa` and `aa`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pipelore.tables.columns import Values
from pipelore.tables.inference.variants import label_key

_LONGEST_SYMBOL = 3
_SHORT_WORDS = ("yes", "no", "low", "mid", "bad", "old", "new", "on", "off", "red", "man")
_LETTERS_OF_AN_ALPHABET = 10
_MOST_LABELS_TESTED = 10
_MOST_ROWS_TESTED = 5_000
_BINS = 4
_CHANCE_OF_A_FALSE_ALARM = 1e-4


def variants_in(labels: pd.Categorical) -> list[list[str]]:
    """The spellings of each label that has several, the commonest first."""
    by_key = defaultdict(list)
    for label in labels.value_counts().sort_values(ascending=False, kind="stable").index:
        by_key[label_key(label)].append(label)
    return [spellings for spellings in by_key.values() if len(spellings) > 1]


def is_case_meaningful(labels: pd.Categorical, others: Sequence[Values]) -> bool:
    """Whether the variants among `labels` are different things. `others` are the other columns.

    Words never are, since files that were joined often differ both in case and in much else.
    """
    variants = variants_in(labels)
    if 2 * sum(map(_are_scrambled, variants)) > len(variants):
        return True
    if not all(map(_may_be_symbols, variants)):
        return False
    if sum(len(each[0]) == 1 for each in variants) >= _LETTERS_OF_AN_ALPHABET:
        return True
    if len(variants[0]) == len(labels.categories):
        return True  # the column would be left with one label
    tested = [labels.set_categories(each).codes for each in variants[:_MOST_LABELS_TESTED]]
    threshold = _CHANCE_OF_A_FALSE_ALARM / max(1, len(others))
    return any(_chance_of_independence(tested, other) < threshold for other in others)


def _may_be_symbols(spellings: list[str]) -> bool:
    """Whether they are short, like `a` and `A`, or one has a late capital, like `mmHg`."""
    is_short = len(spellings[0]) <= _LONGEST_SYMBOL and label_key(spellings[0]) not in _SHORT_WORDS
    return is_short or any(
        each.isalnum() and each[0].islower() and not each.islower() for each in spellings
    )


def _are_scrambled(spellings: list[str]) -> bool:
    """Whether several labels have capitals at random places, as generated keys do."""
    irregular = {
        each.replace(" ", "")
        for each in spellings
        if each not in (each.lower(), each.upper(), each.title(), each.capitalize())
    }
    return len(irregular) > 1 and not any(" " in each for each in spellings)


def _chance_of_independence(spellings: Iterable[np.ndarray], other: Values) -> float:
    """A chi-squared test of `other` against the spelling, stratified by label."""
    from scipy.special import chdtrc  # slow to import, and few tables come this far

    statistic, freedom = 0.0, 0
    for codes in spellings:
        rows = np.flatnonzero(codes >= 0)
        rows = rows[:: 1 + len(rows) // _MOST_ROWS_TESTED]
        counts = np.zeros((codes.max() + 1, _BINS + 1))
        np.add.at(counts, (codes[rows], _binned(other[rows])), 1)
        counts = counts[counts.sum(axis=1) >= 5]
        counts = counts[:, counts.sum(axis=0) >= 5]
        if min(counts.shape) > 1:
            expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
            statistic += ((counts - expected) ** 2 / np.maximum(expected, 2)).sum()
            freedom += (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(chdtrc(freedom, statistic)) if freedom else 1.0


def _binned(values: Values) -> np.ndarray:
    """Quartiles of numbers, or the commonest labels. The last bin has the rest and the missing."""
    series = pd.Series(values)
    if series.nunique() > _BINS and series.dtype.kind == "f":
        return (np.ceil(series.rank(pct=True) * _BINS) - 1).fillna(_BINS).to_numpy(dtype=int)
    counts = series.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return pd.Index(counts.index[:_BINS].tolist()).get_indexer(series) % (_BINS + 1)
