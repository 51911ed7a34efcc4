"""Turn a table with text into one sparse matrix: TF-IDF n-grams, beside the other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from pipelore.pipelines.parts.frames import positions
from pipelore.pipelines.parts.tokens import NgramCounts, count_ngrams

_CHARACTERS_AT_ONCE = 200_000  # so that their n-grams fit in the processor's cache
_LONGEST_TEXT = 50_000  # which also keeps a count within 16 bits
_MOST_NGRAMS_READ = 40_000_000  # from one column; beyond that, its longest texts are cut
_SHORTEST_CUT, _WORD_LENGTH = 100, 5
_MOST_NGRAMS_KEPT = 200_000
_SHORTEST_RUN_OF_CHARACTERS = 3
# The lengths of a row's numbers together and of its categories together, where its text has 1.
_LENGTH_OF_NUMBERS, _LENGTH_OF_CATEGORIES = 0.5, 0.5


@dataclass(repr=False, eq=False)
class TfIdf:
    """Weighs the n-grams that occur in two or more training texts. Rows have length 1, or 0."""

    of_words: bool
    sizes: range
    cased: bool = False

    def fit(self, texts: Sequence[str]) -> Self:
        self._learn(texts)
        return self

    def fit_transform(self, texts: Sequence[str]) -> sparse.csr_array:
        return sparse.vstack([self._weighed(each) for each in self._learn(texts)], format="csr")

    def transform(self, texts: Sequence[str]) -> sparse.csr_array:
        return sparse.vstack([self._weighed(each) for each in self._counted(texts)], format="csr")

    def rarities_of(self, hashes: np.ndarray) -> np.ndarray:
        """The inverse document frequencies. An unknown n-gram counts as one of the rarest."""
        rarest = self.rarities_.max(initial=1)
        return np.append(self.rarities_, rarest)[self.known_.get_indexer(hashes)]

    def _learn(self, texts: Sequence[str]) -> list[NgramCounts]:
        self.cut_ = self._affordable_length(np.array([len(text) for text in texts]))
        batches = list(self._counted(texts))
        hashes = np.concatenate([batch.hashes for batch in batches])
        hashes, frequencies = np.unique(hashes, return_counts=True)
        # With the commonest first, the coefficients that are read most lie close together.
        repeated = np.flatnonzero(frequencies > 1)
        kept = repeated[np.argsort(-frequencies[repeated], kind="stable")][:_MOST_NGRAMS_KEPT]
        self.known_ = pd.Index(hashes[kept])
        self.rarities_ = 1 + np.log((1 + len(texts)) / (1 + frequencies[kept]), dtype=np.float32)
        return batches

    def _affordable_length(self, lengths: np.ndarray) -> int:
        """How many characters of each text to read, so that time and memory stay bounded."""
        most = _MOST_NGRAMS_READ * (_WORD_LENGTH if self.of_words else 1) / len(self.sizes)
        cut = _LONGEST_TEXT
        while cut > _SHORTEST_CUT and lengths.clip(max=cut).sum() > most:
            cut = cut * 3 // 4
        return cut

    def _counted(self, texts: Sequence[str]) -> Iterator[NgramCounts]:
        texts = [text[: self.cut_] for text in texts]
        batches = np.cumsum([1 + len(text) for text in texts]) // _CHARACTERS_AT_ONCE
        starts = np.flatnonzero(np.diff(batches, prepend=-1))
        for start, end in zip(starts, [*starts[1:], len(texts)], strict=True):
            yield count_ngrams(texts[start:end], self.of_words, self.sizes, self.cased)

    def _weighed(self, batch: NgramCounts) -> sparse.csr_array:
        columns = self.known_.get_indexer(batch.hashes)
        entries = np.flatnonzero(columns >= 0)
        columns, starts = columns[entries], np.searchsorted(entries, batch.starts)
        values = (1 + np.log(batch.counts[entries], dtype=np.float32)) * self.rarities_[columns]
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        values /= np.sqrt(np.bincount(rows, values**2)).astype(np.float32)[rows]
        parts = values, columns.astype(np.int32), starts.astype(np.int32)
        return sparse.csr_array(parts, shape=(len(starts) - 1, len(self.known_)))


def texts_in(frame: pd.DataFrame) -> list[list[str]]:
    """The cells of each text column. A missing text is an empty one."""
    return [frame.iloc[:, place].fillna("").tolist() for place in positions(frame, "text")]


@dataclass(repr=False, eq=False)
class Ngrams(TransformerMixin, BaseEstimator):
    """Each text's n-grams of up to so many `words` and `characters`, and then the other columns.

    Categories are one-hot encoded, however many there are. Numbers must be imputed and scaled.
    """

    words: int
    characters: int
    cased: bool = True  # for the characters; words never are

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> sparse.csr_array:
        units = (
            (True, range(1, self.words + 1), False),
            (False, range(_SHORTEST_RUN_OF_CHARACTERS, self.characters + 1), self.cased),
        )
        columns = texts_in(X)
        self.encoders_ = [[TfIdf(*unit) for unit in units if unit[1]] for _ in columns]
        self.spread_ = float(np.sqrt(self._numbers(X).var(axis=0).sum())) or 1.0
        pairs = zip(self.encoders_, columns, strict=True)
        return self._joined(X, [each.fit_transform(texts) for own, texts in pairs for each in own])

    def transform(self, X: pd.DataFrame) -> sparse.csr_array:
        pairs = zip(self.encoders_, texts_in(X), strict=True)
        return self._joined(X, [each.transform(texts) for own, texts in pairs for each in own])

    def _numbers(self, X: pd.DataFrame) -> np.ndarray:
        return X.iloc[:, positions(X, "numbers")].to_numpy(dtype=np.float32)

    def _joined(self, X: pd.DataFrame, blocks: list[sparse.csr_array]) -> sparse.csr_array:
        for block in blocks:
            block.data *= len(blocks) ** -0.5
        categories = positions(X, "categories")
        for place in categories:
            indicators = _sparse_indicators(X.iloc[:, place].array)
            blocks.append(indicators * (_LENGTH_OF_CATEGORIES / len(categories) ** 0.5))
        blocks.append(sparse.csr_array(self._numbers(X) * (_LENGTH_OF_NUMBERS / self.spread_)))
        return sparse.hstack(blocks, format="csr", dtype=np.float32)


def _sparse_indicators(values: pd.Categorical) -> sparse.csr_array:
    """A column for missing and new categories, and then one for each known category."""
    starts = np.arange(len(values) + 1, dtype=np.int32)
    parts = np.ones(len(values), np.float32), values.codes.astype(np.int32) + 1, starts
    return sparse.csr_array(parts, shape=(len(values), len(values.categories) + 1))
