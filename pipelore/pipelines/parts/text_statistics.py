"""Describe texts without their words: by lengths and counts, and by how alike two columns are."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.pipelines.parts.ngrams import TfIdf, texts_in
from pipelore.pipelines.parts.tokens import code_points, count_ngrams, looked_up

# Single characters, and then Unicode's categories: capitals, digits, punctuation and symbols.
_COUNTED = (" ", "\n", "!", "?", ",", ".", "Lu", "Nd", "P", "S")
_MOST_COLUMNS_COMPARED, _CHARACTERS_DESCRIBED = 4, 2_000
_TEXTS_THAT_TELL_RARITY, _TEXTS_DESCRIBED_AT_ONCE = 2_000, 1_000
_COMPARED_BY = ((True, range(1, 2)), (True, range(2, 3)), (False, range(3, 4)))
_NUMBER_IN_TEXT = re.compile(r"\d+(?:[.,]\d+)*")


class _WeighedNgrams(NamedTuple):
    keys: np.ndarray  # sorted, with the row in the upper half and the n-gram's hash in the lower
    rarities: np.ndarray


@dataclass(repr=False, eq=False)
class TextStatistics(TransformerMixin, BaseEstimator):
    """Each text's length and make-up, and the similarities of each pair of the first columns."""

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        sample = X.iloc[:: 1 + len(X) // _TEXTS_THAT_TELL_RARITY, :_MOST_COLUMNS_COMPARED]
        texts = [text[:_CHARACTERS_DESCRIBED] for column in texts_in(sample) for text in column]
        self.units_ = [TfIdf(*unit).fit(texts) for unit in _COMPARED_BY if X.shape[1] > 1]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        columns, size = texts_in(X), _TEXTS_DESCRIBED_AT_ONCE
        batches = ([each[row : row + size] for each in columns] for row in range(0, len(X), size))
        return np.vstack([self._described(batch) for batch in batches])

    def _described(self, whole: list[list[str]]) -> np.ndarray:
        lengths = np.log1p([[len(text) for text in column] for column in whole])
        columns = [[text[:_CHARACTERS_DESCRIBED] for text in column] for column in whole]
        parts = [*lengths, *map(_make_up, columns)]
        compared = columns[:_MOST_COLUMNS_COMPARED]
        weighed = [[_with_rarities(texts, unit) for unit in self.units_] for texts in compared]
        for one, other in combinations(range(len(compared)), 2):
            pairs = zip(weighed[one], weighed[other], strict=True)
            parts += [_overlaps(*pair, len(columns[0])) for pair in pairs]
            parts.append(_numbers_in_common(columns[one], columns[other]))
            parts.append(np.abs(lengths[one] - lengths[other]))
        return np.column_stack(parts)


def _make_up(texts: list[str]) -> np.ndarray:
    """The share of each text's characters that are of each of the counted sorts."""
    codes, rows = code_points(texts)
    width = len(_COUNTED) + 1
    cells = rows.view(np.int64) * width + looked_up(codes, _place_among_counted)
    counts = np.bincount(cells, minlength=len(texts) * width).reshape(-1, width)
    return np.sqrt(counts[:, :-1] / np.maximum(counts.sum(axis=1, keepdims=True), 1))


@cache
def _place_among_counted(character: str) -> int:
    category = unicodedata.category(character)
    names = (name for name in (category, character, category[0]) if name in _COUNTED)
    return next(map(_COUNTED.index, names), len(_COUNTED))


def _with_rarities(texts: list[str], unit: TfIdf) -> _WeighedNgrams:
    hashes, _, starts = count_ngrams(texts, unit.of_words, unit.sizes)
    rows = np.repeat(np.arange(len(texts)), np.diff(starts))
    return _WeighedNgrams(rows << 32 | hashes, unit.rarities_of(hashes))


def _overlaps(one: _WeighedNgrams, other: _WeighedNgrams, count: int) -> np.ndarray:
    """For each row: the cosine of two texts, and how much of each is found in the other."""

    def total(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(keys >> 32, values, count)

    keys, places, _ = np.intersect1d(one.keys, other.keys, assume_unique=True, return_indices=True)
    shared = one.rarities[places]
    first, second = (total(keys, shared) / total(*each).clip(min=1) for each in (one, other))
    squares = (total(each.keys, each.rarities**2) for each in (one, other))
    cosines = total(keys, shared**2) / np.sqrt(np.multiply(*squares)).clip(min=1)
    return np.c_[cosines, np.minimum(first, second), np.maximum(first, second)]


def _numbers_in_common(texts: list[str], others: list[str]) -> np.ndarray:
    """For each row: how many numbers both texts name, and how many only one does."""
    numbers = ([set(_NUMBER_IN_TEXT.findall(text)) for text in each] for each in (texts, others))
    return np.log1p([(len(a & b), len(a ^ b)) for a, b in zip(*numbers, strict=True)])
