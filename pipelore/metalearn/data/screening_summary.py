"""Condense a screening into arrays, so that a run can read hundreds of them quickly.

Recipes and concepts are coded by their places in each summary's own sorted names, so a summary
stays valid when the registry grows.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat

import msgspec
import numpy as np
from msgspec import Struct

from pipelore.features.written import Written, written_in
from pipelore.kg.records import ScreeningRecord, TableRecord, TaskRecord
from pipelore.metalearn.profiles.patterns import LEAKY
from pipelore.tables.names import folded
from pipelore.tasks.protocol import Protocol


class Tallies(Struct, frozen=True, kw_only=True):
    """Weighted numbers of features, with an entry per recipe, side and concept that occurs.

    A feature counts as `stands_for` times the concept's weight in its first input, and on the
    later side times the mean weight in its other inputs.
    """

    recipes: tuple[str, ...]
    concepts: tuple[str, ...]
    recipe: np.ndarray  # places in `recipes`
    side: np.ndarray  # 0 for the first input, and 1 for the later ones
    concept: np.ndarray  # places in `concepts`
    screened: np.ndarray
    kept: np.ndarray


class ScreeningSummary(Struct, frozen=True, kw_only=True):
    """One screening. Each array has an entry per stored feature."""

    task: str
    name: str
    family: str
    table: str
    target: str
    problem: str
    rows: int
    source: str
    scheme: str
    has_groups: bool
    is_leak_free: bool
    total_gain: float | None  # of the kept features together
    columns: tuple[str, ...]  # folded names, derived columns included
    concepts: dict[str, float]  # mean weights in the table's own columns
    recipes: tuple[str, ...]
    recipe: np.ndarray  # places in `recipes`
    first: np.ndarray  # the place of the first input in `columns`
    second: np.ndarray  # that of the last input, which is the first if there is only one
    key: np.ndarray  # as from `feature_key`
    gain: np.ndarray
    added_gain: np.ndarray
    kept: np.ndarray
    stands_for: np.ndarray
    tallies: Tallies
    written: tuple[Written, ...] = ()  # its features, if they came from a team's own code

    @property
    def gain_by_chance(self) -> float:
        """About the largest gain among a few thousand candidates that are only noise."""
        return 12 / max(1, self.rows)


def feature_key(recipe: str, setting: int, names: Iterable[str]) -> int:
    """A signed 64-bit hash that is the same for a feature in any table with these folded names."""
    content = msgspec.json.encode((recipe, setting, sorted(names)))
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)


def summary_of(
    screening: ScreeningRecord, task: TaskRecord, table: TableRecord, protocol: Protocol
) -> ScreeningSummary:
    features = screening.features
    names = tuple(folded(column.name) for column in screening.columns)
    own = [column for column in screening.columns if column.recipe is None]
    concepts: dict[str, float] = defaultdict(float)
    for column in own:
        for concept, weight in column.concepts.items():
            concepts[concept] += weight / len(own)
    recipes = places_of(sorted({each.recipe for each in features}))
    keys = [feature_key(f.recipe, f.setting, [names[i] for i in f.inputs]) for f in features]
    return ScreeningSummary(
        task=task.id,
        name=task.name,
        family=table.family,
        table=table.id,
        target=task.target,
        problem=task.problem,
        rows=task.rows,
        source=screening.source,
        scheme=protocol.scheme,
        has_groups=task.group is not None,
        is_leak_free=LEAKY not in task.patterns,
        total_gain=screening.gain,
        columns=names,
        concepts=dict(sorted(concepts.items())),
        recipes=tuple(recipes),
        recipe=np.array([recipes[each.recipe] for each in features], np.int32),
        first=np.array([each.inputs[0] for each in features], np.int32),
        second=np.array([each.inputs[-1] for each in features], np.int32),
        key=np.array(keys, np.int64),
        gain=_shares([each.gain for each in features]),
        added_gain=_shares([each.added_gain for each in features]),
        kept=np.array([each.kept for each in features], bool),
        stands_for=np.array([each.stands_for for each in features], np.float32),
        tallies=_tallies(screening, recipes),
        written=written_in(screening.columns, features) if protocol.origin else (),
    )


def places_of(names: Iterable[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def recoded(
    codes: Sequence[np.ndarray], names: Sequence[Sequence[str]], places: Mapping[str, int]
) -> np.ndarray:
    """Join arrays of places in their own `names`, as places among `places`, or -1 where absent."""
    known = np.fromiter(map(places.get, chain.from_iterable(names), repeat(-1)), np.int32)
    starts = np.cumsum([0, *map(len, names)], dtype=np.int32)[:-1]
    return known[joined(codes, np.int32) + np.repeat(starts, [*map(len, codes)])]


def joined(arrays: Iterable[np.ndarray], dtype: type = np.float32) -> np.ndarray:
    """The arrays end to end, even if there are none."""
    return np.concatenate([np.zeros(0, dtype), *arrays], dtype=dtype)


def tally_places(
    tallies: Sequence[Tallies], recipes: Mapping[str, int], concepts: Mapping[str, int]
) -> np.ndarray:
    """Each entry's place in a flat [recipes, 2, concepts] array, or -1 if a name is absent."""
    recipe = recoded([e.recipe for e in tallies], [e.recipes for e in tallies], recipes)
    concept = recoded([e.concept for e in tallies], [e.concepts for e in tallies], concepts)
    places = (2 * recipe + joined((e.side for e in tallies), np.int8)) * len(concepts) + concept
    return np.where((recipe < 0) | (concept < 0), -1, places)


def _shares(gains: Sequence[float]) -> np.ndarray:
    """Gains within -1 to 1, so that one wild number cannot outweigh all other screenings."""
    return np.clip(gains, -1, 1).astype(np.float32)


def _tallies(screening: ScreeningRecord, recipes: dict[str, int]) -> Tallies:
    weights = [column.concepts.items() for column in screening.columns]
    screened: dict[tuple[str, int, str], float] = defaultdict(float)
    kept: dict[tuple[str, int, str], float] = defaultdict(float)
    for each in screening.features:
        for side, inputs in enumerate((each.inputs[:1], each.inputs[1:])):
            for place in inputs:
                share = each.stands_for / len(inputs)
                for concept, weight in weights[place]:
                    screened[each.recipe, side, concept] += share * weight
                    if each.kept:
                        kept[each.recipe, side, concept] += share * weight
    cells = sorted(screened)
    concepts = places_of(sorted({concept for *_, concept in cells}))
    return Tallies(
        recipes=tuple(recipes),
        concepts=tuple(concepts),
        recipe=np.array([recipes[recipe] for recipe, *_ in cells], np.int32),
        side=np.array([side for _, side, _ in cells], np.int8),
        concept=np.array([concepts[concept] for *_, concept in cells], np.int32),
        screened=np.array([screened[cell] for cell in cells], np.float32),
        kept=np.array([kept[cell] for cell in cells], np.float32),
    )
