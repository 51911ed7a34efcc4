"""A fitted forest in a few arrays, far smaller than scikit-learn's and quicker for one row."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

_PATHS_AT_ONCE = 50_000  # pairs of a row and a tree, whose arrays then stay in the cache


class PackedTrees(NamedTuple):
    """Splits are numbered from 0 across all trees, and leaves from -1 downwards."""

    roots: np.ndarray
    features: np.ndarray  # of each split
    thresholds: np.ndarray
    children: np.ndarray  # [splits, 2], the left one first
    missing_go_right: np.ndarray
    values: np.ndarray  # [leaves, outputs], in single precision

    @classmethod
    def of(cls, estimators: Sequence[Any]) -> Self:
        parts, splits, leaves = [], 0, 0
        for tree in (each.tree_ for each in estimators):
            is_split = tree.children_left >= 0
            counts = np.cumsum(is_split)
            numbers = np.where(
                is_split, splits + counts - 1, counts - np.arange(len(counts)) - 1 - leaves
            )
            children = numbers[np.c_[tree.children_left, tree.children_right][is_split]]
            parts.append(
                (
                    numbers[:1].astype(np.int32),
                    tree.feature[is_split].astype(np.min_scalar_type(tree.n_features)),
                    rounded_down(tree.threshold[is_split]),
                    children.astype(np.int32),
                    tree.missing_go_to_left[is_split] == 0,
                    tree.value[~is_split, 0].astype(np.float32),
                )
            )
            splits, leaves = splits + counts[-1], leaves + len(counts) - counts[-1]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def combined(self, X: np.ndarray, *, by_median: bool = False) -> np.ndarray:
        """The mean or the median over the trees, as [rows, outputs]."""
        X, size = (
            np.ascontiguousarray(X, dtype=np.float32),
            max(1, _PATHS_AT_ONCE // len(self.roots)),
        )
        parts = []
        for start in range(0, len(X), size):
            values = self.values[self._leaves(X[start : start + size])]
            parts.append(
                np.median(values, axis=0) if by_median else values.mean(axis=0, dtype=float)
            )
        return np.concatenate(parts, dtype=float)

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """The place in `values` of each row's leaf, as [trees, rows]. All descend together."""
        cells, children, has_gaps = X.ravel(), self.children.ravel(), np.isnan(X).any()
        ends = np.repeat(self.roots.astype(np.intp), len(X))
        moving = np.flatnonzero(ends >= 0)
        nodes, starts = ends[moving], moving % len(X) * X.shape[1]
        while len(moving):
            found = cells.take(starts + self.features.take(nodes))
            goes_right = found > self.thresholds.take(nodes)
            if has_gaps:
                goes_right |= np.isnan(found) & self.missing_go_right.take(nodes)
            nodes = children.take(2 * nodes + goes_right).astype(np.intp)
            if nodes.min() < 0:
                ends[moving] = nodes
                is_on = nodes >= 0
                moving, nodes, starts = moving[is_on], nodes[is_on], starts[is_on]
        return (-1 - ends).reshape(len(self.roots), len(X))


def rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """In single precision, such that every cell of that precision falls on the same side."""
    single = thresholds.astype(np.float32)
    return np.where(single > thresholds, np.nextafter(single, np.float32(-np.inf)), single)
