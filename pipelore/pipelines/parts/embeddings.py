"""Turn texts or pictures into the vectors of a pretrained encoder, on a scale that suits models."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.preprocessing import FunctionTransformer

from pipelore.encoders.encoder import Encoder
from pipelore.pipelines.parts.frames import Role, positions, side_by_side
from pipelore.pipelines.parts.generation import AddScores
from pipelore.pipelines.parts.learner import as_columns, at, numbered
from pipelore.pipelines.parts.linear import Ridge

_TOTAL_VARIANCE = 30.0  # as of a table of thirty standardised columns
_ROWS_THAT_WEIGH_BLOCKS = 2_000
_LEAST_SHARE_EXPLAINED = 0.01
_COMPONENTS_BESIDE_SCORES = 8


@dataclass(repr=False, eq=False)
class Embeddings(TransformerMixin, BaseEstimator):
    """Replaces each column of one role by its centred vectors, or by zeros where it is missing."""

    encoders: tuple[Encoder, ...]  # the mean of their vectors counts
    role: Role
    classify: bool
    seed: int = 0
    keep: bool = False

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(
        self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None
    ) -> pd.DataFrame:
        blocks = list(self._blocks(X))
        self.centres_ = [_mean_of_known(block) for block in blocks]
        blocks = self._centred(blocks)
        self.scales_ = [np.ones(block.shape[1], np.float32) for block in blocks]
        variances = np.array([block.var(axis=0).sum() for block in blocks])
        shares = (variances > 0).astype(float)
        if shares.sum() > 1:
            shares = np.array([self._explained(block, y, groups, times) for block in blocks])
            shares = shares.clip(min=_LEAST_SHARE_EXPLAINED) * (variances > 0)
        wanted = _TOTAL_VARIANCE * shares / (shares.sum() or 1.0)
        self.factors_ = np.sqrt(wanted / np.where(variances > 0, variances, 1.0)).astype(np.float32)
        return self._joined(X, blocks)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._joined(X, self._centred(list(self._blocks(X))))

    def _blocks(self, X: pd.DataFrame) -> Iterator[np.ndarray]:
        columns = [X.iloc[:, place] for place in positions(X, self.role)]
        vectors = [
            sum(each.encode(column) for each in self.encoders) / len(self.encoders)
            for column in columns
        ]
        yield X.iloc[:, positions(X, "numbers")].to_numpy(dtype=np.float32, copy=True)
        yield from vectors
        if len(vectors) > 1:
            yield np.column_stack([(u * v).sum(axis=1) for u, v in combinations(vectors, 2)])

    def _centred(self, blocks: list[np.ndarray]) -> list[np.ndarray]:
        pairs = zip(blocks, self.centres_, strict=True)
        return [np.nan_to_num(block - centre, copy=False) for block, centre in pairs]

    def _explained(self, block: np.ndarray, y: Any, groups: Any, times: Any) -> float:
        if not block.any():
            return 0.0
        rows = np.random.RandomState(self.seed).permutation(len(y))[:_ROWS_THAT_WEIGH_BLOCKS]
        y = numbered(np.asarray(y)[rows], self.classify)
        ridge = Ridge(classify=self.classify, seed=self.seed)
        ridge.fit(block[rows].astype(float), y, None, at(groups, rows), at(times, rows))
        truth = as_columns(y, self.classify)
        return 1 - ((ridge.left_out_ - truth) ** 2).mean() / (truth.var(axis=0).mean() or 1.0)

    def _joined(self, X: pd.DataFrame, blocks: list[np.ndarray]) -> pd.DataFrame:
        used = positions(X, "numbers") + ([] if self.keep else positions(X, self.role))
        rest = X.iloc[:, np.delete(np.arange(X.shape[1]), used)]
        scaled = [block * factor for block, factor in zip(blocks, self.factors_, strict=True)]
        return side_by_side(rest, np.hstack(scaled))


def _mean_of_known(block: np.ndarray) -> np.ndarray:
    counts = np.isfinite(block).sum(axis=0).clip(min=1)
    return (np.nansum(block, axis=0, dtype=float) / counts).astype(np.float32)


@dataclass(repr=False, eq=False)
class EmbeddingScores(TransformerMixin, BaseEstimator):
    """Stacking: a learner's scores from the embeddings, which are held out for training rows."""

    embeddings: Embeddings
    learner: Any

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None) -> Self:
        self.fit_transform(X, y, groups, times)
        return self

    def fit_transform(
        self, X: pd.DataFrame, y: Any, groups: Any = None, times: Any = None
    ) -> np.ndarray:
        self.embeddings_ = clone(self.embeddings)
        vectors = self.embeddings_.fit_transform(X, y, groups, times)
        self.stacker_ = AddScores(FunctionTransformer(), self.learner)
        sample = vectors.to_numpy()[:_ROWS_THAT_WEIGH_BLOCKS]
        self.directions_ = np.linalg.svd(sample, full_matrices=False)[2][:_COMPONENTS_BESIDE_SCORES]
        return self._reduced(self.stacker_.fit_transform(vectors, y, groups, times))

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        return self._reduced(self.stacker_.transform(self.embeddings_.transform(X)))

    def _reduced(self, stacked: pd.DataFrame) -> np.ndarray:
        vectors, scores = np.hsplit(stacked.to_numpy(dtype=float), [self.directions_.shape[1]])
        return np.c_[scores, vectors @ self.directions_.T]
