"""Turn texts or pictures into the vectors of a pretrained encoder, on a scale that suits models."""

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
_FURTHEST_DEVIATION = 8.0  # a unit that was nearly silent in training must not drown the others
_ROWS_THAT_WEIGH_BLOCKS = 1_000
_LEAST_SHARE_EXPLAINED = 0.01


@dataclass(repr=False, eq=False)
class BlockScaler:
    """Centres a block of columns, and maybe standardises each. A missing cell becomes 0."""

    standardises: bool

    def fit_transform(self, block: np.ndarray) -> np.ndarray:
        known = np.maximum(1, np.isfinite(block).sum(axis=0))
        self.centre_ = (np.nansum(block, axis=0, dtype=float) / known).astype(np.float32)
        spread = np.nan_to_num(block - self.centre_, copy=False).std(axis=0)
        self.spread_ = np.where(spread > 0, spread if self.standardises else 1, np.inf)
        return self.transform(block)

    def transform(self, block: np.ndarray) -> np.ndarray:
        scaled = np.nan_to_num(block - self.centre_, copy=False)
        scaled /= self.spread_
        limit = _FURTHEST_DEVIATION if self.standardises else np.inf
        return scaled.clip(-limit, limit, out=scaled)


@dataclass(repr=False, eq=False)
class Embeddings(TransformerMixin, BaseEstimator):
    """Replaces each column of one role by its vectors, and weighs those against the other numbers.

    The result is made of blocks: the other numbers, each column's vectors, the cosines between
    them, and for two texts their products and differences. A block's variance is in proportion to
    the share of the target that it explains alone. So one penalty or kernel suits them all, and
    hundreds of weak columns do not drown three strong ones.
    """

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
        self.with_gaps_ = [p for p in positions(X, self.role) if X.iloc[:, p].isna().any()]
        blocks = self._blocks(X, with_pair=self.role == "text")
        self.scalers_ = {name: BlockScaler(standardises=name != "others") for name in blocks}
        blocks = {name: self.scalers_[name].fit_transform(each) for name, each in blocks.items()}
        shares = {name: 1.0 for name, block in blocks.items() if block.any()}
        if len(shares) > 1:
            shares = {name: self._explained(blocks[name], y, groups, times) for name in shares}
        # Unless the target is about how two texts relate, their pair only repeats them with noise.
        if shares.get("pair", 0) <= max(shares.get(name, 0) for name in ("0", "1")):
            shares.pop("pair", None)
        unit = _TOTAL_VARIANCE / (sum(shares.values()) or 1.0)
        self.factors_ = {
            name: float(np.sqrt(unit * share / blocks[name].var(axis=0).sum()))
            for name, share in shares.items()
        }
        return self._joined(X, blocks)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        blocks = self._blocks(X, with_pair="pair" in self.factors_)
        blocks = {name: self.scalers_[name].transform(blocks[name]) for name in self.factors_}
        return self._joined(X, blocks)

    def _blocks(self, X: pd.DataFrame, with_pair: bool) -> dict[str, np.ndarray]:
        vectors = [self._vectors(X.iloc[:, place]) for place in positions(X, self.role)]
        others = X.iloc[:, positions(X, "numbers")], X.iloc[:, self.with_gaps_].isna()
        blocks = {"others": np.hstack([each.to_numpy(dtype=np.float32) for each in others])}
        blocks |= {str(number): each for number, each in enumerate(vectors)}
        if len(vectors) > 1:
            blocks["cosines"] = np.column_stack([_cosines(*p) for p in combinations(vectors, 2)])
        if len(vectors) == 2 and with_pair:
            first, second = vectors
            blocks["pair"] = np.hstack([first * second, np.abs(first - second)])
        return blocks

    def _vectors(self, column: pd.Series) -> np.ndarray:
        views = [each.encode(column) for each in self.encoders]
        return np.mean(views, axis=0) if len(views) > 1 else views[0]

    def _explained(self, block: np.ndarray, y: Any, groups: Any, times: Any) -> float:
        """The leave-one-out R² of ridge regression on a sample of the rows."""
        rows = np.random.RandomState(self.seed).permutation(len(y))[:_ROWS_THAT_WEIGH_BLOCKS]
        y = numbered(np.asarray(y)[rows], self.classify)
        if not np.ptp(y) or not np.ptp(block[rows], axis=0).any():
            return _LEAST_SHARE_EXPLAINED
        related = (at(None if each is None else np.asarray(each), rows) for each in (groups, times))
        ridge = Ridge(classify=self.classify, seed=self.seed)
        ridge.fit(block[rows].astype(float), y, None, *related)
        truth = as_columns(y, self.classify)
        unexplained = ((ridge.left_out_ - truth) ** 2).mean() / truth.var(axis=0).mean()
        return max(1 - unexplained, _LEAST_SHARE_EXPLAINED)

    def _joined(self, X: pd.DataFrame, blocks: dict[str, np.ndarray]) -> pd.DataFrame:
        used = positions(X, "numbers") + ([] if self.keep else positions(X, self.role))
        rest = X.iloc[:, np.delete(np.arange(X.shape[1]), used)]
        weighed = [blocks[name] * factor for name, factor in self.factors_.items()]
        # A model needs a column even where nothing varies.
        return side_by_side(rest, *weighed or [np.zeros(len(X))])


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / lengths


@dataclass(repr=False, eq=False)
class EmbeddingScores(TransformerMixin, BaseEstimator):
    """Stacking: a learner's scores from the embeddings, for a model of the other columns.

    A training row's scores come from a fit without it, its group or later rows.
    """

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
        return _added_to(vectors, self.stacker_.fit_transform(vectors, y, groups, times))

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        vectors = self.embeddings_.transform(X)
        return _added_to(vectors, self.stacker_.transform(vectors))


def _added_to(vectors: pd.DataFrame, stacked: pd.DataFrame) -> np.ndarray:
    """The scores, or a constant where they were of no use, since a model needs a column."""
    scores = stacked.iloc[:, vectors.shape[1] :].to_numpy(dtype=float)
    return scores if scores.shape[1] else np.zeros((len(scores), 1))
