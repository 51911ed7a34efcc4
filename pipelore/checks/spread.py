"""How a column's values are spread, and whether other rows are spread otherwise."""

from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np
import pandas as pd
from scipy.special import chdtrc

_BINS, _MOST_LABELS = 10, 20
_FEWEST_ROWS = 30
_CHANCE_OF_AN_ALARM = 0.01  # over all of a table's columns, if nothing has changed
_LEAST_SHIFT = 0.1


class Spread(msgspec.Struct, frozen=True, omit_defaults=True):
    """Rows in each bin: between `edges`, or for each of `labels` and the rest, then missing."""

    counts: tuple[int, ...]
    edges: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    redundancy: float = 1.0  # how many rows say as much as one, where those of a group are alike

    @classmethod
    def of(cls, values: pd.Series, groups: np.ndarray | None = None) -> Self:
        if isinstance(values.dtype, pd.CategoricalDtype):
            empty = cls((), labels=tuple(values.value_counts().index[:_MOST_LABELS]))
        else:
            known = _sizes(values.dropna())
            edges = np.quantile(known, np.arange(1, _BINS) / _BINS) if len(known) else known
            # The lowest value is an edge too, or a column of mostly ones would have one bin.
            empty = cls((), edges=tuple(np.unique([*edges, *np.sort(known)[:1]]).tolist()))
        return msgspec.structs.replace(
            empty,
            counts=tuple(empty.count(values).tolist()),
            redundancy=1.0 if groups is None else _redundancy(empty.bin_of(values), groups),
        )

    def count(self, values: pd.Series) -> np.ndarray:
        """`values` in these bins."""
        return np.bincount(self.bin_of(values), minlength=len(self.labels or self.edges) + 2)

    def bin_of(self, values: pd.Series) -> np.ndarray:
        bins = len(self.labels or self.edges) + 1
        if isinstance(values.dtype, pd.CategoricalDtype):
            places = pd.Index(self.labels).get_indexer(values.cat.categories) % bins
            places = np.append(places, 0)[values.cat.codes]
        else:
            places = np.searchsorted(self.edges, _sizes(values))
        return np.where(values.isna(), bins, places)


def shifts(spreads: Mapping[str, Spread], rows: pd.DataFrame) -> dict[str, float]:
    """The columns that are clearly spread otherwise, each with the share of rows that has moved."""
    found = {}
    for name, spread in spreads.items() if len(rows) >= _FEWEST_ROWS else ():
        counts = np.array([spread.counts, spread.count(rows[name])])
        shares = counts / counts.sum(axis=1, keepdims=True)
        moved = np.abs(shares[0] - shares[1]).sum() / 2
        if moved >= _LEAST_SHIFT:
            counts = counts / spread.redundancy
            chance = min(_chance_of_any_change(counts), _chance_of_a_trend(counts, spread))
            if 2 * len(spreads) * chance < _CHANCE_OF_AN_ALARM:
                found[name] = round(float(moved), 3)
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def _redundancy(bins: np.ndarray, groups: np.ndarray) -> float:
    """The design effect: the variance of the rows' sum, over that of independent rows."""
    centred = bins - bins.mean()
    by_group = np.bincount(groups, centred)
    return round(max(1.0, float(by_group @ by_group / max(centred @ centred, 1e-9))), 2)


def _sizes(values: pd.Series) -> np.ndarray:
    """Numbers as they are, and texts by their length."""
    return (values if values.dtype.kind == "f" else values.str.len()).to_numpy(dtype=float)


def _chance_of_any_change(counts: np.ndarray) -> float:
    """Chi-squared, with the bins pooled that are too small for it."""
    is_small = counts.sum(axis=0) * counts.sum(axis=1).min() / counts.sum() < 5
    counts = np.c_[counts[:, ~is_small], counts[:, is_small].sum(axis=1)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 2)).sum()
    return float(chdtrc(max(1, expected.any(axis=0).sum() - 1), statistic))


def _chance_of_a_trend(counts: np.ndarray, spread: Spread) -> float:
    """A rank-sum test on the bins, which sees a shift in far fewer rows."""
    filled = counts[:, :-1]
    sizes, both = filled.sum(axis=1), filled.sum(axis=0)
    if not spread.edges or sizes.min() < _FEWEST_ROWS / 2 or both.max() == both.sum():
        return 1.0
    ranks = np.cumsum(both) - both / 2 - both.sum() / 2
    earlier, later = filled @ ranks / sizes
    variance = np.average(ranks**2, weights=both) * (1 / sizes).sum()
    return float(chdtrc(1, (later - earlier) ** 2 / variance))
