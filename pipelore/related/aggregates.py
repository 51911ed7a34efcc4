"""Aggregates of each key's earlier rows, by binary search and running totals.

The rows are sorted once by key and time, so a key's rows before any cutoff are one slice. Every
running total starts afresh with each key. So neither a later row nor another key's can change a
result, even by rounding.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd


class SortedRows:
    """The rows of a child table that have a key and a time, in that order."""

    def __init__(self, codes: np.ndarray, times: np.ndarray) -> None:
        kept = np.flatnonzero((codes >= 0) & ~np.isnan(times))
        self._moments, ranks = np.unique(times[kept], return_inverse=True)
        places = self._place(codes[kept], ranks)
        order = np.argsort(places, kind="stable")
        self._places, self.rows = places[order], kept[order].astype(np.int32)
        self.codes, self.times = codes[self.rows].astype(np.int32), times[self.rows]

    def before(self, codes: np.ndarray, limits: np.ndarray | float) -> np.ndarray:
        """Where each key's rows before its limit end. An unknown key's end at 0."""
        ranks = np.searchsorted(self._moments, limits)
        return np.searchsorted(self._places, self._place(codes, ranks))

    def _place(self, codes: np.ndarray, ranks: Any) -> np.ndarray:
        return codes.astype(np.int64) * (len(self._moments) + 1) + ranks


class RunningTotals:
    """The running statistics of one column of sorted rows. Missing values are skipped."""

    def __init__(self, values: np.ndarray, codes: np.ndarray) -> None:
        present = ~np.isnan(values)
        self._places = np.r_[np.int32(0), np.cumsum(present, dtype=np.int32)]
        self._values, self._codes = values[present], codes if present.all() else codes[present]

    def aggregate(
        self, name: str, start: np.ndarray, since: np.ndarray, end: np.ndarray, size: int
    ) -> np.ndarray:
        """An aggregate of the rows from `start` to `end`. Sums and means begin at `since`."""
        start, since, end = self._places[start], self._places[since], self._places[end]
        if name in ("mean_of_latest", "trend"):
            latest = self._mean(start, np.maximum(start, end - size), end)
            return latest - self._mean(start, start, end) if name == "trend" else latest
        if name.startswith(("mean", "share")):
            return self._mean(start, since, end)
        if name.startswith("sum"):
            return self._sum(start, since, end)
        running = self._values if name == "latest" else getattr(self, f"_{name}")
        return last_of(running, start, end, 0 if name == "distinct" else np.nan)

    def _sum(self, start: np.ndarray, since: np.ndarray, end: np.ndarray) -> np.ndarray:
        return last_of(self._sums, start, end, 0) - last_of(self._sums, start, since, 0)

    def _mean(self, start: np.ndarray, since: np.ndarray, end: np.ndarray) -> np.ndarray:
        return self._sum(start, since, end) / np.where(end > since, end - since, np.nan)

    def _by_key(self, values: np.ndarray) -> Any:
        return pd.Series(values).groupby(self._codes, sort=False)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self._by_key(self._values).cumsum().to_numpy()

    @cached_property
    def _min(self) -> np.ndarray:
        return self._by_key(self._values).cummin().to_numpy()

    @cached_property
    def _max(self) -> np.ndarray:
        return self._by_key(self._values).cummax().to_numpy()

    @cached_property
    def _std(self) -> np.ndarray:
        # Measured from the key's first value, large numbers keep their small differences.
        keys = self._by_key(self._values)
        shifted, count = self._values - keys.transform("first").to_numpy(), keys.cumcount() + 1
        sums, squares = (self._by_key(each).cumsum() for each in (shifted, shifted**2))
        return np.sqrt((squares - sums**2 / count).clip(lower=0) / (count - 1)).to_numpy()

    @cached_property
    def _distinct(self) -> np.ndarray:
        return self._by_key((self._repeats() == 0).astype(np.int32)).cumsum().to_numpy()

    @cached_property
    def _commonest(self) -> np.ndarray:
        # The score falls with the position, so a tie goes to the label that got there first.
        size = max(1, len(self._values))
        scores = self._repeats() * size + (size - 1 - np.arange(len(self._values)))
        return self._values[size - 1 - self._by_key(scores).cummax().to_numpy() % size]

    def _repeats(self) -> np.ndarray:
        """How often each row's key has had its value before."""
        codes, distinct = pd.factorize(self._values)
        pairs = self._codes.astype(np.int64) * len(distinct) + codes
        return pd.Series(pairs).groupby(pairs, sort=False).cumcount().to_numpy()


def last_of(values: np.ndarray, start: np.ndarray, end: np.ndarray, empty: float) -> np.ndarray:
    """The last value of each slice."""
    found, is_filled = np.full(len(end), empty, dtype=float), end > start
    found[is_filled] = values[end[is_filled] - 1]
    return found
