"""Past screenings as arrays: which recipes helped on which tasks, concepts and named columns."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from pipelore.features.concepts import CONCEPTS
from pipelore.metalearn.data.screening_summary import (
    ScreeningSummary,
    joined,
    places_of,
    recoded,
    tally_places,
)
from pipelore.tables.names import folded

_KEPT_OF_THE_PRIOR = 1.0  # shrinks a lift towards none


class NamedEvidence(NamedTuple):
    """Sums over past screenings, as [of another target, of this one] x [seen, kept, gain]."""

    features: dict[int, np.ndarray]  # by `feature_key`
    columns: dict[str, np.ndarray]  # by folded name, of the features that read the column


@dataclass(frozen=True)
class Recall:
    """What the graph knows that bears on one table. It is small enough to send to a worker."""

    recipes: Sequence[str]
    tasks: np.ndarray  # [N, task features]
    offsets: np.ndarray  # [N] on the log of each task's attention, so that a family counts once
    kept: np.ndarray  # [N, recipes]
    expected: np.ndarray  # [N, recipes] had all of a task's candidates been kept equally often
    lifts: np.ndarray  # [recipes, 2, concepts] logarithms, for first and for later inputs
    named: NamedEvidence


def task_features(
    concepts: Mapping[str, float], rows: int, classify: bool, is_ordered: bool, has_groups: bool
) -> list[float]:
    shares = map(math.sqrt, map(concepts.get, CONCEPTS, repeat(0.0)))
    return [*shares, math.log(max(1, rows) / 2_000) / 2, classify, is_ordered, has_groups]


class FeatureMemory:
    def __init__(self, summaries: Sequence[ScreeningSummary], recipes: Sequence[str]) -> None:
        """Screenings of tasks with a leak are left out, as are recipes that are not named."""
        self.summaries = used = [e for e in summaries if e.is_leak_free and e.kept.size]
        self.recipes, place_of = recipes, places_of(recipes)
        sizes = Counter(each.family for each in used)
        self._weights = np.array([1 / sizes[each.family] for each in used])
        self._tasks = np.array([_features_of(each) for each in used], np.float32)

        rows, is_kept = _rows_of(e.kept for e in used), joined((e.kept for e in used), bool)
        recipe = recoded([e.recipe for e in used], [e.recipes for e in used], place_of)
        shape = len(used), len(recipes) + 1  # a spare first column takes those that are not named
        cells = rows * shape[1] + recipe + 1
        kept, screened = (
            np.bincount(cells, each, math.prod(shape)).reshape(shape).astype(np.float32)
            for each in (is_kept, joined(e.stands_for for e in used))
        )
        rates = kept.sum(axis=1) / screened.sum(axis=1)
        self._kept, self._expected = kept[:, 1:], rates[:, None] * screened[:, 1:]
        starts = np.searchsorted(rows, rows[is_kept])
        self._keepers = rows[is_kept], np.flatnonzero(is_kept) - starts
        self._kept_keys = joined((e.key for e in used), np.int64)[is_kept]

        tallies = [each.tallies for each in used]
        rows = _rows_of(each.kept for each in tallies)
        self._entries = [
            rows,
            tally_places(tallies, place_of, places_of(CONCEPTS)) + 1,
            joined(each.kept for each in tallies),
            rates[rows] * joined(each.screened for each in tallies),
        ]

    def keepers(self, key: int) -> dict[int, float]:
        """The summaries that kept the feature with this `feature_key`, each with its gain there."""
        rows, places = (each[self._kept_keys == key].tolist() for each in self._keepers)
        return {r: self.summaries[r].gain[place] for r, place in zip(rows, places, strict=True)}

    def times_kept(self, recipe: str, inputs: Sequence[Mapping[str, float]]) -> np.ndarray:
        """For each summary, how many features of `recipe` it kept on inputs with such concepts."""
        wanted = np.zeros((len(self.recipes), 2, len(CONCEPTS)))
        for turn, concepts in enumerate(inputs):
            wanted[self.recipes.index(recipe), min(turn, 1)] += [
                concepts.get(c, 0) for c in CONCEPTS
            ]
        rows, places, kept = self._kept_entries
        return np.bincount(rows, kept * np.r_[0, wanted.ravel()][places], len(self.summaries))

    @cached_property
    def _kept_entries(self) -> list[np.ndarray]:
        return [each[self._entries[2] > 0] for each in self._entries[:3]]

    def recall(self, columns: Collection[str], target: str, is_used: np.ndarray) -> Recall:
        """For a table with these columns, from the summaries that the mask `is_used` leaves."""
        rows, places, *counts = self._entries
        weights, size = (self._weights * is_used)[rows], len(self.recipes) * 2 * len(CONCEPTS)
        kept, expected = (np.bincount(places, weights * each, size + 1)[1:] for each in counts)
        lifts = np.log((kept + _KEPT_OF_THE_PRIOR) / (expected + _KEPT_OF_THE_PRIOR))
        used = [each for each, counts in zip(self.summaries, is_used, strict=True) if counts]
        return Recall(
            self.recipes,
            self._tasks,
            np.where(is_used, np.log(self._weights), -1e4).astype(np.float32),
            self._kept,
            self._expected,
            lifts.reshape(len(self.recipes), 2, -1).astype(np.float32),
            _named(used, set(map(folded, columns)), folded(target)),
        )


def _rows_of(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """For each entry of the arrays end to end, the number of its array."""
    counts = [*map(len, arrays)]
    return np.repeat(np.arange(len(counts), dtype=np.int32), counts)


def _features_of(summary: ScreeningSummary) -> list[float]:
    facts = summary.problem != "regression", summary.scheme == "time", summary.has_groups
    return task_features(summary.concepts, summary.rows, *facts)


def _named(summaries: Sequence[ScreeningSummary], names: set[str], target: str) -> NamedEvidence:
    named = NamedEvidence(defaultdict(_no_evidence), defaultdict(_no_evidence))
    for each in summaries:
        if names.isdisjoint(each.columns):
            continue
        side = int(folded(each.target) == target)
        # A part, such as "weekday of sold", is shared if its name ends in that of a shared column.
        shared = tuple(names.intersection(each.columns))
        is_shared = np.array([name.rstrip(")").endswith(shared) for name in each.columns])
        # A later table may share rows with this one. Favouring what won on them by chance would
        # flatter its score, so only clear gains count, and none if the folds did not confirm them.
        is_confirmed = each.total_gain is None or each.total_gain > 0
        gains = each.gain * (each.gain > 2 * each.gain_by_chance) * is_confirmed
        kept = each.kept & (gains > 0)
        counts = np.c_[np.ones(len(kept)), kept, gains]
        for row in np.flatnonzero(is_shared[each.first] & is_shared[each.second] & (gains > 0)):
            named.features[int(each.key[row])][side] += counts[row]
        for place in np.flatnonzero(is_shared):
            reads = kept & ((each.first == place) | (each.second == place))
            named.columns[each.columns[place]][side] += 1, reads.sum(), each.added_gain[reads].sum()
    return NamedEvidence(dict(named.features), dict(named.columns))


def _no_evidence() -> np.ndarray:
    return np.zeros((2, 3), np.float32)
