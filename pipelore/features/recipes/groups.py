"""Recipes over the training rows that share a key: counts, statistics and target means."""

from dataclasses import dataclass
from itertools import combinations, permutations, product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipelore.features.expressions import Call, Strings, TrainingTarget
from pipelore.features.recipes.arithmetic import difference, ratio
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, singly, symmetric

_ROWS_OF_THE_PRIOR = 8.0
_ROWS_OF_A_LARGE_LEVEL = 40
_MOST_VALUES, _MOST_KEYS, _MOST_IN_A_CROSS = 10, 14, 8


class Levels:
    """Numbers the combinations of its keys' values. One that training lacked gets -1."""

    def fit_transform(self, target: Any, *keys: Any) -> np.ndarray:
        self.known_ = [
            key.distinct if isinstance(key, Strings) else pd.Index(pd.unique(key)) for key in keys
        ]
        levels, combinations = pd.factorize(self._combined(keys))
        self.combinations_ = pd.Index(combinations)
        return levels

    def transform(self, *keys: Any) -> np.ndarray:
        return self.combinations_.get_indexer(self._combined(keys))

    def _combined(self, keys: tuple[Any, ...]) -> np.ndarray:
        combined: Any = 0
        for known, key in zip(self.known_, keys, strict=True):
            if isinstance(key, Strings):
                places = pc.index_in(key.distinct, known).fill_null(-1).to_numpy()
                codes = key.per_row(places, len(known))
            else:
                codes = known.get_indexer(key)
            combined = combined * (len(known) + 2) + (codes.astype(np.int64) + 1)
        return combined


class OthersInGroup:
    """The number of other training rows with a row's level, as a new row would find it."""

    def fit_transform(self, target: TrainingTarget, levels: np.ndarray) -> np.ndarray:
        self.counts_ = np.append(np.bincount(levels), 0).astype(float)
        return self.counts_[levels] - 1

    def transform(self, levels: np.ndarray) -> np.ndarray:
        return self.counts_[levels]


class GroupMean:
    """A level's mean value. A training row that is alone gets none, as a new level would."""

    def fit_transform(self, target: Any, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        is_present = ~np.isnan(values)
        counts = np.bincount(levels, is_present)
        self.means_ = np.append(np.bincount(levels, np.nan_to_num(values)) / counts, np.nan)
        return np.where(counts[levels] > is_present, self.means_[levels], np.nan)

    def transform(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.means_[levels]


@dataclass
class GroupStatistic:
    statistic: str  # as pandas names it

    def fit_transform(self, target: Any, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        by_level = pd.Series(values).groupby(levels).agg(self.statistic)
        self.by_level_ = np.append(by_level.to_numpy(dtype=float), np.nan)
        return self.by_level_[levels]

    def transform(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.by_level_[levels]


@dataclass
class TargetOffset:
    """A level's smoothed mean target, less the overall mean. Training rows are cross-fitted."""

    label: int | None

    def fit_transform(self, target: TrainingTarget, levels: np.ndarray) -> np.ndarray:
        y, count = target.values(self.label), levels.max() + 2
        offsets = np.zeros(len(y))
        for train, held_out in target.folds:
            if len(train):
                offsets[held_out] = _offsets(levels[train], y[train], count)[levels[held_out]]
        self.offsets_ = _offsets(levels, y, count)
        if target.is_strict:
            return offsets
        # A row hardly moves the mean of a large level, while the folds' differences would mislead.
        is_large = np.bincount(levels)[levels] >= _ROWS_OF_A_LARGE_LEVEL
        return np.where(is_large, self.offsets_[levels], offsets)

    def transform(self, levels: np.ndarray) -> np.ndarray:
        return self.offsets_[levels]


def _offsets(levels: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    sizes = np.bincount(levels, minlength=count)
    return np.bincount(levels, y - y.mean(), count) / (sizes + _ROWS_OF_THE_PRIOR)


def _frequency(*keys: Call | str) -> Call:
    return Call(OthersInGroup, (Call(Levels, keys),))


def _mean(value: Call | str, key: Call | str) -> Call:
    return Call(GroupMean, (value, Call(Levels, (key,))))


def _statistic(name: str, value: Call | str, key: Call | str) -> Call:
    return Call(GroupStatistic, (value, Call(Levels, (key,))), (name,))


def _target_mean(*keys: Call | str, label: int | None) -> Call:
    return Call(TargetOffset, (Call(Levels, keys),), (label,))


def _keys(offer: Offer) -> Inputs:
    return singly(offer.fine_keys)


def _key_pairs(offer: Offer) -> Inputs:
    return combinations(offer.keys[:_MOST_KEYS], 2)


def _values_by_key(offer: Offer) -> Inputs:
    return product(offer.numbers[:_MOST_VALUES], offer.keys[:_MOST_KEYS])


def _values_by_fine_key(offer: Offer) -> Inputs:
    return ((value, key) for value, key in _values_by_key(offer) if key in offer.fine_keys)


def _values_by_entity(offer: Offer) -> Inputs:
    return product(offer.numbers[:_MOST_VALUES], offer.entities)


_BY, _KEYS = ("value", "key"), ("key",)

RECIPES = (
    Recipe("frequency", "rows with the same {0}", _KEYS, _keys, _frequency),
    symmetric("pair_frequency", "rows with the same {all}", _KEYS, _key_pairs, _frequency),
    Recipe(
        "share_in_group",
        "share of {0} within {1}",
        _BY,
        lambda offer: product(offer.keys[:_MOST_IN_A_CROSS], offer.entities),
        lambda value, key: Call(ratio, (_frequency(value, key), _frequency(key))),
    ),
    Recipe(
        "distinct_in_group",
        "distinct {0} by {1}",
        _BY,
        lambda offer: permutations(offer.entities, 2),
        lambda value, key: _statistic("nunique", Call(Levels, (value,)), key),
    ),
    Recipe("group_mean", "mean {0} by {1}", _BY, _values_by_fine_key, _mean),
    Recipe(
        "minus_group_mean",
        "{0} less its mean by {1}",
        _BY,
        _values_by_key,
        lambda value, key: Call(difference, (value, _mean(value, key))),
    ),
    Recipe(
        "over_group_mean",
        "{0} over its mean by {1}",
        _BY,
        _values_by_key,
        lambda value, key: Call(ratio, (value, _mean(value, key))),
    ),
    Recipe(
        "group_deviation",
        "standard deviation of {0} by {1}",
        _BY,
        _values_by_entity,
        lambda value, key: _statistic("std", value, key),
    ),
    Recipe(
        "above_group_least",
        "{0} less its least by {1}",
        _BY,
        _values_by_entity,
        lambda value, key: Call(difference, (value, _statistic("min", value, key))),
    ),
    Recipe(
        "over_group_greatest",
        "{0} over its greatest by {1}",
        _BY,
        _values_by_entity,
        lambda value, key: Call(ratio, (value, _statistic("max", value, key))),
    ),
    Recipe("target_mean", "mean {target} by {0}", _KEYS, _keys, _target_mean, is_supervised=True),
    symmetric(
        "cross", "mean {target} by {all}", _KEYS, _key_pairs, _target_mean, is_supervised=True
    ),
    symmetric(
        "cross_of_three",
        "mean {target} by {all}",
        _KEYS,
        lambda offer: combinations(offer.keys[:_MOST_IN_A_CROSS], 3),
        _target_mean,
        is_supervised=True,
    ),
)
