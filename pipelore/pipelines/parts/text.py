"""Turn one column of text into numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer

_HASHED_WORDS, _HASHED_CHARACTERS = 64, 500


@dataclass(repr=False, eq=False)
class TextEncoder:
    """Latent semantic analysis: the main directions of TF-IDF n-grams, of total variance 1."""

    n_components: int
    analyzer: str
    ngram_range: tuple[int, int]
    random_state: int

    tsvd_ = None  # stays so if there are no more n-grams than directions

    def fit_transform(self, texts: pd.Series) -> np.ndarray:
        self.vectorizer_ = TfidfVectorizer(analyzer=self.analyzer, ngram_range=self.ngram_range)
        counts = self.vectorizer_.fit_transform(texts).astype(np.float32)
        if min(counts.shape) > self.n_components:
            self.tsvd_ = TruncatedSVD(self.n_components, random_state=self.random_state).fit(counts)
        directions = self._directions(counts)
        spread = np.sqrt(directions.var(axis=0).sum())
        self.scaling_factor_ = spread if spread > 1e-6 else 1.0
        return directions / self.scaling_factor_

    def transform(self, texts: pd.Series) -> np.ndarray:
        counts = self.vectorizer_.transform(texts).astype(np.float32)
        return self._directions(counts) / self.scaling_factor_

    def _directions(self, counts: Any) -> np.ndarray:
        if self.tsvd_ is None:
            return counts[:, : self.n_components].toarray()
        return self.tsvd_.transform(counts)


def hashed_words(texts: pd.DataFrame) -> np.ndarray:
    """For each text: its length, and hashed counts of its first words. Long texts cost no more."""
    hasher = HashingVectorizer(n_features=_HASHED_WORDS, alternate_sign=False)
    parts = []
    for _, values in texts.fillna("").items():
        parts.append(np.log1p(values.str.len().to_numpy(dtype=float)))
        parts.append(hasher.transform(values.str.slice(0, _HASHED_CHARACTERS)).toarray())
    return np.column_stack(parts)
