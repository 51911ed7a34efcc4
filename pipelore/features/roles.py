"""Decide which roles a table's columns can play in recipes: number, key, time and so on."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product
from typing import Any

import pyarrow.compute as pc

from pipelore.features.concepts import CONCEPTS, place_of
from pipelore.features.expressions import Strings
from pipelore.features.feature import Feature, Input
from pipelore.features.recipes.recipe import Offer
from pipelore.features.registry import recipes
from pipelore.features.results import ColumnProfile
from pipelore.tables.inference.roles import words_of

MOST_NUMBERS = 24
_MOST_SETS, _MOST_IN_A_SET = 8, 30
_MANY_ZEROS = 0.2
_PARTS_OF_A_COLUMN_AT_ONCE = 2


class _Traits:
    """A profile's facts, by the names that the rules below use."""

    def __init__(self, profile: ColumnProfile) -> None:
        self.kind, self.concepts = profile.kind, profile.concepts
        self.shape = defaultdict(float, profile.shape)
        self.distinct = math.exp(self.shape["distinct"])
        self.is_own = profile.recipe is None
        self.is_string = profile.kind in ("categorical", "text", "identifier")
        self.is_code = "numeric code" in profile.concepts
        self.is_quantity = profile.recipe is None or recipes()[profile.recipe].is_quantity


def _is_number(column: _Traits) -> bool:
    is_measured = column.kind == "numeric" and column.is_quantity and not column.is_code
    return is_measured and column.distinct > 2.5


def _is_key(column: _Traits) -> bool:
    is_label = column.is_string or column.is_code or column.kind == "date" or not column.is_quantity
    is_usable = column.distinct > 1 and column.kind != "identifier"
    return is_usable and column.shape["unique"] < (0.75 if is_label else 0.05)


def _is_entity(column: _Traits) -> bool:
    # Numbered entities, such as the stores of a panel, have about as many rows each.
    is_even = column.shape["whole"] == 1 and column.shape["commonest"] < 1.5 / column.distinct
    is_numbered = column.is_own and is_even and "cycle" not in column.concepts
    is_named = column.is_string or column.is_code
    return _is_key(column) and column.distinct > 6.5 and (is_named or is_numbered)


def _is_string(column: _Traits) -> bool:
    return column.is_string and column.is_own and column.distinct > 3.5


def _is_list(column: _Traits) -> bool:
    has_items = column.shape["words"] > 1.3 or column.shape["lists"] > 0.2
    return _is_string(column) and has_items and column.distinct > 12 and column.kind != "identifier"


def _is_gappy(column: _Traits) -> bool:
    return column.is_own and column.shape["missing"] > 0 and column.kind != "identifier"


# Each role's rule, and the most columns that play it.
_ROLES: dict[str, tuple[Callable[[_Traits], bool], int]] = {
    "keys": (_is_key, 40),
    "fine_keys": (lambda column: _is_key(column) and column.distinct > 8.5, 40),
    "entities": (_is_entity, 6),
    "dates": (lambda column: column.kind == "date", 5),
    "timestamps": (lambda column: column.is_own and column.shape["epoch"] > 0, 2),
    "times": (
        lambda column: "time" in column.concepts and column.is_own and column.distinct > 3.5,
        2,
    ),
    "strings": (lambda column: _is_string(column) and column.kind != "identifier", 12),
    "codes": (_is_string, 12),
    "lists": (_is_list, 12),
    "gappy": (_is_gappy, _MOST_IN_A_SET),
}


def offer_of(
    profiles: Mapping[Input, ColumnProfile],
    values: Callable[[str], Any],
    joins: Mapping[str, str],
    most_numbers: int = MOST_NUMBERS,
) -> Offer:
    """`values` gives a column's values, and `joins` the aggregate of each optional joined one."""
    ranked = sorted(profiles, key=lambda each: -profiles[each].shape.get("relation", 0))
    traits = {each: _Traits(profiles[each]) for each in ranked}
    roles: dict[str, Any] = {
        role: _varied([each for each in ranked if applies(traits[each])])[:most]
        for role, (applies, most) in (_ROLES | {"numbers": (_is_number, most_numbers)}).items()
    }
    own = [each for each in ranked if isinstance(each, str) and each not in joins]
    by_concept = {
        concept: [name for name in own if concept in traits[name].concepts][:_MOST_SETS]
        for concept in CONCEPTS
    }
    by_aggregate = defaultdict(list)
    for name, aggregate in joins.items():
        by_aggregate[aggregate].append(name)
    points = [
        (lat, lon)
        for lat, lon in product(by_concept["latitude"], by_concept["longitude"])
        if place_of(lat, "latitude") == place_of(lon, "longitude")
    ]
    labels = {key: values(key) for key in own if key in roles["keys"] and traits[key].is_string}
    summable = {n: traits[n] for n in own if _is_number(traits[n]) or traits[n].kind == "boolean"}
    return Offer(
        **roles,
        points=points,
        sides=_sides(labels),
        alike=_alike(summable),
        by_concept=by_concept,
        by_aggregate=by_aggregate,
    )


def _varied(inputs: Sequence[Input]) -> list[Input]:
    """`inputs` in their order, except that one column's many parts do not crowd the others out."""
    uses, turns = Counter[tuple[str, ...]](), {}
    for each in inputs:
        source = each.columns if isinstance(each, Feature) else (each,)
        turns[each] = uses[source] // _PARTS_OF_A_COLUMN_AT_ONCE if isinstance(each, Feature) else 0
        uses[source] += 1
    return sorted(inputs, key=turns.__getitem__)


def _sides(labels: Mapping[str, Strings]) -> list[tuple[Input, Input]]:
    """Pairs of columns that draw on the same labels, as a home and an away team do."""
    pairs: list[tuple[Input, Input]] = []
    for (first, a), (second, b) in combinations(labels.items(), 2):
        fewer = min(len(a.distinct), len(b.distinct))
        if fewer > 3 and pc.is_in(a.distinct, b.distinct).true_count > fewer / 2:
            pairs.append((first, second))
    return pairs[:_MOST_SETS]


def _alike(columns: Mapping[str, _Traits]) -> list[tuple[str, ...]]:
    """Sets of three columns or more that share a first or last word, a scale or many zeros."""
    sets: dict[object, list[str]] = defaultdict(list)
    for name, column in columns.items():
        words, scale = (
            words_of(name),
            (round(column.shape["magnitude"]), column.shape["whole"] == 1),
        )
        for place, shared in enumerate((words[:1], words[-1:], scale)):
            sets[place, *shared, column.kind].append(name)
        if column.shape["zero"] > _MANY_ZEROS:
            sets["zeros", column.kind].append(name)
    distinct = {tuple(sorted(own[:_MOST_IN_A_SET])) for own in sets.values() if len(own) > 2}
    return sorted(distinct, key=lambda names: (-len(names), names))[:_MOST_SETS]
