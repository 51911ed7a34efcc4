"""Recipes over an entity's strictly earlier training rows: lags, windows and elapsed time."""

from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from pipelore.features.expressions import Call, TrainingTarget
from pipelore.features.recipes.arithmetic import difference
from pipelore.features.recipes.groups import Levels
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, singly

_EVERY_ROW = 10**9
_ROWS_OF_NO_OFFSET = 2.0
_HUGE = 1e10  # times the median size; a window counts such a value as missing
_MOST_LAGGED, _MOST_PAIRED = 6, 5


class Past(NamedTuple):
    """Each row's past is `order[start:end]`, in the training rows sorted by entity and time."""

    order: np.ndarray | None  # None for new rows
    start: np.ndarray
    end: np.ndarray


class Timeline:
    """Finds each row's past.

    Where rows are validated in time, new rows lack the latest history, so a training row's past
    also ends where its period begins.
    """

    def fit_transform(self, target: TrainingTarget, levels: np.ndarray, times: np.ndarray) -> Past:
        timed = np.flatnonzero(~np.isnan(times))
        self.moments_ = np.unique(times[timed])
        places = self._places(levels[timed], times[timed])
        order = np.argsort(places, kind="stable")
        self.places_, until = places[order], times.copy()
        for _, period in target.folds if target.is_ordered else ():
            until[period] = np.fmin.reduce(times[period]) + times[period] * 0
        return self.transform(levels, until)._replace(order=timed[order])

    def transform(self, levels: np.ndarray, times: np.ndarray) -> Past:
        start = np.searchsorted(self.places_, levels * (len(self.moments_) + 1))
        end = np.searchsorted(self.places_, self._places(levels, times))
        return Past(None, start, np.where(np.isnan(times), start, end))

    def _places(self, levels: np.ndarray, times: np.ndarray) -> np.ndarray:
        return levels * (len(self.moments_) + 1) + np.searchsorted(self.moments_, times)


@dataclass
class Lag:
    """The value so many rows back, or in the entity's first row if it has fewer."""

    rows: int

    def fit_transform(self, target: Any, values: np.ndarray, past: Past) -> np.ndarray:
        self.values_ = np.append(values[past.order], np.nan)
        return self.transform(values, past)

    def transform(self, values: np.ndarray, past: Past) -> np.ndarray:
        places = np.maximum(past.start, past.end - self.rows)
        return self.values_[np.where(past.end > past.start, places, -1)]


@dataclass
class WindowMean:
    rows: int

    def fit_transform(self, target: Any, values: np.ndarray, past: Past) -> np.ndarray:
        ordered = values[past.order]
        sizes = np.abs(ordered)
        # In the running sum, one huge value would wipe out the windows of every later entity.
        if (sizes > 0).any():
            ordered = np.where(sizes > _HUGE * np.median(sizes[sizes > 0]), np.nan, ordered)
        self.sums_ = np.r_[0, np.nancumsum(ordered)]
        self.counts_ = np.r_[0, np.cumsum(~np.isnan(ordered))].astype(np.int32)
        return self.transform(values, past)

    def transform(self, values: np.ndarray, past: Past) -> np.ndarray:
        start, end = np.maximum(past.start, past.end - self.rows), past.end
        return (self.sums_[end] - self.sums_[start]) / (self.counts_[end] - self.counts_[start])


@dataclass
class TargetWindow:
    """The smoothed mean target of the latest earlier rows, less the overall mean."""

    rows: int
    label: int | None

    def fit_transform(self, target: TrainingTarget, past: Past) -> np.ndarray:
        y = target.values(self.label)
        self.sums_ = np.r_[0, np.cumsum(y[past.order] - y.mean())]
        return self.transform(past)

    def transform(self, past: Past) -> np.ndarray:
        start, end = np.maximum(past.start, past.end - self.rows), past.end
        return (self.sums_[end] - self.sums_[start]) / (end - start + _ROWS_OF_NO_OFFSET)


def rows_before(past: Past) -> np.ndarray:
    return (past.end - past.start).astype(float)


def one_level(times: np.ndarray) -> np.ndarray:
    return np.zeros(len(times), dtype=np.int64)


def _past(time: Call | str, *keys: Call | str) -> Call:
    return Call(Timeline, (Call(Levels, keys) if keys else Call(one_level, (time,)), time))


def _lag(value: Call | str, time: Call | str, key: Call | str, rows: int = 1) -> Call:
    return Call(Lag, (value, _past(time, key)), (rows,))


def _window(value: Call | str, time: Call | str, key: Call | str, n: int) -> Call:
    return Call(WindowMean, (value, _past(time, key)), (n,))


def _target_window(*inputs: Call | str, n: int, label: int | None) -> Call:
    return Call(TargetWindow, (_past(*inputs),), (n, label))


def _timelines(offer: Offer) -> Inputs:
    return product(offer.times, offer.entities)


def _values(offer: Offer) -> Inputs:
    return product(offer.numbers[:_MOST_LAGGED], offer.times, offer.entities)


def _paired(offer: Offer) -> Inputs:
    pairs = list(combinations(offer.keys[:_MOST_PAIRED], 2))
    return ((time, *pair) for time in offer.times for pair in pairs)


def _recipe(*fields: Any, **options: Any) -> Recipe:
    return replace(Recipe(*fields, **options), keeps_rows=True)


_WHEN, _WHAT = ("time", "key"), ("value", "time", "key")

RECIPES = (
    _recipe(
        "earlier_rows",
        "earlier rows of {1} by {0}",
        _WHEN,
        _timelines,
        lambda time, key: Call(rows_before, (_past(time, key),)),
    ),
    _recipe(
        "time_since_last",
        "{0} since the last row of {1}",
        _WHEN,
        _timelines,
        lambda time, key: Call(difference, (time, _lag(time, time, key))),
    ),
    _recipe(
        "time_since_first",
        "{0} since the first row of {1}",
        _WHEN,
        _timelines,
        lambda time, key: Call(difference, (time, _lag(time, time, key, _EVERY_ROW))),
    ),
    _recipe("lag", "previous {0} of {2} by {1}", _WHAT, _values, _lag),
    _recipe(
        "change",
        "change in {0} since the last row of {2} by {1}",
        _WHAT,
        _values,
        lambda value, time, key: Call(difference, (value, _lag(value, time, key))),
    ),
    _recipe(
        "window", "mean {0} in the last {n} rows of {2} by {1}", _WHAT, _values, _window, (10,)
    ),
    _recipe(
        "recent_target",
        "mean {target} in the last {n} rows by {0}",
        _WHEN,
        lambda offer: singly(offer.times),
        _target_window,
        (10, 100),
        is_supervised=True,
    ),
    _recipe(
        "entity_target",
        "mean {target} in the last {n} rows of {rest} by {0}",
        _WHEN,
        lambda offer: [*_timelines(offer), *_paired(offer)],
        _target_window,
        (3, 10, 40),
        is_supervised=True,
    ),
)
