"""Histograms of columns, and tests of whether other rows have another distribution.

A spread is saved with every model, so it holds no cell of the table: numbers are counted between
rounded edges, and labels in buckets that a hash picks.
"""

import math
from collections.abc import Iterable, Mapping
from hashlib import blake2s
from typing import Self

import msgspec
import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pipelore.tables.io.pictures import holds_pictures

_BINS, _BUCKETS = 10, 24
_COMMON_LABELS, _SALTS = 8, 20
_FEWEST_ROWS = 30
_CHANCE_OF_AN_ALARM = 0.01  # over all of a table's columns, if nothing has changed
_CHANCE_OF_EMPTINESS = 0.05  # likewise
_LEAST_SHIFT = 0.1
_PERIODS, _CLEARLY_SERIAL = 12, 3.5


class Spread(msgspec.Struct, frozen=True, omit_defaults=True):
    """A histogram: the count of rows in each bin, and then that of the missing ones.

    The bins lie between `edges` or, given a `salt`, are buckets of labels. With neither, one bin
    holds every cell that is filled.
    """

    counts: tuple[int, ...]
    edges: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()  # only in models of the first release, which had a bin for each
    redundancy: float = 1.0  # how many rows say as much as one, where related rows are alike
    salt: int = 0

    @classmethod
    def of(
        cls, values: pd.Series, groups: np.ndarray | None = None, in_time_order: bool = False
    ) -> Self:
        if isinstance(values.dtype, pd.CategoricalDtype):
            empty = cls((0,) * (_BUCKETS + 1), salt=_salt_for(values))
        else:
            empty = cls._between(_edges(_sizes(values.dropna())))
        return empty._filled(values, groups, in_time_order)

    @classmethod
    def of_range(cls, values: pd.Series) -> Self:
        """One bin for all numbers near the range of `values`, and one on either side of it."""
        low, high = values.quantile([0.01, 0.99])
        reach = (high - low) / 4 or 1.0
        edges = -_just_above(reach - low, reach), _just_above(high + reach, reach)
        return cls._between(edges)._filled(values)

    @classmethod
    def of_gaps(cls, values: pd.Series, groups: np.ndarray | None = None) -> Self:
        """Only how many cells are missing."""
        return cls._between(())._filled(values, groups)

    @classmethod
    def _between(cls, edges: tuple[float, ...]) -> Self:
        return cls((0,) * (len(edges) + 2), edges)

    def _filled(
        self, values: pd.Series, groups: np.ndarray | None = None, in_time_order: bool = False
    ) -> Self:
        bins = self.bin_of(values)
        redundancy = max(
            1.0,
            1.0 if groups is None else _redundancy_of_groups(bins, groups),
            _redundancy_of_periods(bins) if in_time_order else 1.0,
        )
        counts = np.bincount(bins, minlength=len(self.counts))
        return msgspec.structs.replace(
            self, counts=tuple(counts.tolist()), redundancy=round(redundancy, 2)
        )

    def count(self, values: pd.Series) -> np.ndarray:
        """`values` in these bins."""
        return np.bincount(self.bin_of(values), minlength=len(self.counts))

    def bin_of(self, values: pd.Series) -> np.ndarray:
        bins = len(self.counts) - 1
        if bins == 1:
            places = np.zeros(len(values), int)
        elif isinstance(values.dtype, pd.CategoricalDtype):
            labels = values.cat.categories
            places = (
                _hashes(labels, self.salt)
                if self.salt
                else pd.Index(self.labels).get_indexer(labels)
            )
            places = np.append(places % bins, 0)[values.cat.codes]
        else:
            places = np.searchsorted(self.edges, _sizes(values))
        return np.where(values.isna(), bins, places)


def shifts(spreads: Mapping[str, Spread], rows: pd.DataFrame) -> dict[str, float]:
    """The columns whose distribution has clearly changed, each with the share that moved."""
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


def emptied(spreads: Mapping[str, Spread], rows: pd.DataFrame) -> dict[str, float]:
    """The columns that are empty in all `rows` beyond chance, each with the share once filled."""
    gaps = {name: each.counts[-1] / sum(each.counts) for name, each in spreads.items()}
    at_risk, is_empty = np.count_nonzero(list(gaps.values())), rows.isna().all()
    return {
        name: round(1 - share, 3)
        for name, share in sorted(gaps.items(), key=lambda pair: pair[1])
        if len(rows) > 1 and is_empty[name] and at_risk * share ** len(rows) < _CHANCE_OF_EMPTINESS
    }


def _edges(known: np.ndarray) -> tuple[float, ...]:
    """Round numbers next to the deciles. None is near the lowest or highest, unless that is one."""
    if not len(known):
        return ()
    deciles = np.quantile(known, np.arange(1, _BINS) / _BINS, method="lower")
    levels = np.unique([known.min(), *deciles, known.max()])
    if len(levels) == 1:
        return -_just_above(-levels[0], 1.0), _just_above(levels[0], 1.0)
    # A value that many rows share, such as zero, gets a bin that its nearest neighbours miss.
    distinct, counts = np.unique(known, return_counts=True)
    places = np.searchsorted(distinct, levels)
    is_common = counts[places] > max(_BINS, len(known) / _BINS)
    spacings = np.where(is_common, _spacings(distinct)[places], _spacings(levels))
    edges = [_just_above(*each) for each in zip(levels[:-1], spacings, strict=False)]
    if levels[0] < deciles[0]:
        edges[0] = -_just_above(-levels[1], spacings[1])
    return tuple(sorted(set(edges)))


def _spacings(levels: np.ndarray) -> np.ndarray:
    """The distance from each of the sorted `levels` to the nearest other."""
    gaps = np.diff(levels)
    return np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])


def _just_above(value: float, spacing: float) -> float:
    """A number with few digits that exceeds `value` by less than half of `spacing`."""
    digits = -math.floor(math.log10(max(spacing, 1e-300) / 2.5))
    step = 10.0**-digits
    return round((math.floor(value / step + 0.5 + 1e-6) + 0.5) * step, digits + 1)


def _salt_for(values: pd.Series) -> int:
    """The first hash salt under which the commonest labels share the fewest buckets."""
    counts = values.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    common = counts.index[:_COMMON_LABELS]
    return max(range(1, _SALTS + 1), key=lambda salt: len(set(_hashes(common, salt) % _BUCKETS)))


def _hashes(labels: Iterable[str], salt: int) -> np.ndarray:
    digests = (blake2s(f"{salt} {label}".encode(), digest_size=4).digest() for label in labels)
    return np.array([int.from_bytes(each) for each in digests], dtype=np.int64)


def _redundancy_of_groups(bins: np.ndarray, groups: np.ndarray) -> float:
    """The design effect: the variance of the rows' sum, over that of independent rows."""
    centred = bins - bins.mean()
    by_group = np.bincount(groups, centred)
    return float(by_group @ by_group / max(centred @ centred, 1e-9))


def _redundancy_of_periods(bins: np.ndarray) -> float:
    """The design effect of values that come in streaks.

    It is taken from the steps between periods, so that a steady trend does not excuse itself.
    """
    if len(bins) < _PERIODS * _PERIODS or not np.ptp(bins):
        return 1.0
    means = [each.mean() for each in np.array_split(bins, _PERIODS)]
    effect = float(np.diff(means).var(ddof=1) / 2 * len(bins) / _PERIODS / bins.var())
    # A streak that outlasts a period is partly lost in those steps, hence the doubling.
    return 2 * effect if effect > _CLEARLY_SERIAL else 1.0


def _sizes(values: pd.Series) -> np.ndarray:
    """Numbers as they are, texts by their length, and pictures by their brightness."""
    if holds_pictures(values):
        return values.map(lambda each: each.brightness, na_action="ignore").to_numpy(dtype=float)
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
