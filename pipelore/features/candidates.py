"""List the features that recipes could derive from a table's training rows."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelore.features.binning import bins_of
from pipelore.features.expressions import Evaluator, Strings
from pipelore.features.feature import Feature, Input
from pipelore.features.profiles import profile_of
from pipelore.features.recipes.recipe import Offer, Recipe
from pipelore.features.registry import expression_of, name_of, recipes
from pipelore.features.results import ColumnProfile
from pipelore.features.roles import MOST_NUMBERS, offer_of
from pipelore.features.training_rows import TrainingRows

# Beyond this, what keeps the training rows would make a model too large.
MOST_ROWS_KEPT = 200_000
_MOST_UNIQUE_IN_A_PART, _MOST_MISSING_IN_A_PART = 0.8, 0.97
_RELATION_OF_A_LEAK = 0.95
_ROWS_CORRELATED, _MOST_LABELS = 500, 64


class FeatureCandidate(NamedTuple):
    """What a ranking may know of a feature. A `FeatureResult` has the same attributes."""

    recipe: str
    inputs: tuple[int, ...]  # places among the columns
    setting: int
    correlation: float


@dataclass(frozen=True)
class CandidateSet:
    """A task's columns, its own and their parts, and the features that could be derived."""

    columns: Sequence[ColumnProfile]
    candidates: Sequence[FeatureCandidate]
    rows: int
    classify: bool
    is_ordered: bool
    has_groups: bool

    def in_turns(self) -> np.ndarray:
        """The order of a graph that knows nothing: each recipe's first candidate, and so on."""
        seen, turns = Counter[str](), []
        for each in self.candidates:
            turns.append(seen[each.recipe])
            seen[each.recipe] += 1
        return np.argsort(turns, kind="stable")


def candidates_of(
    rows: TrainingRows,
    evaluate: Evaluator,
    most_numbers: int = MOST_NUMBERS,
    also: Sequence[Feature] = (),
) -> tuple[list[Feature], CandidateSet]:
    """The features and their descriptions, in the same order. `evaluate` is on the same rows.

    They include those of `also` that can be computed, though no recipe may offer them.
    """
    usable = [r for r in recipes().values() if rows.all_rows <= MOST_ROWS_KEPT or not r.keeps_rows]
    profiles: dict[Input, ColumnProfile] = {
        each.name: profile_of(each.name, each.kind, evaluate(each.name), rows)
        for each in (*rows.columns, *rows.spare)
    }
    offer = offer_of(profiles, evaluate, rows.joins)
    parts = _features([each for each in usable if each.is_part], offer, rows.labels, profiles)
    profiles |= _without_leaks(dict(_useful_parts(parts, profiles, evaluate, rows)), profiles)
    offer = offer_of(profiles, evaluate, rows.joins, most_numbers)
    others = _features([each for each in usable if not each.is_part], offer, rows.labels, profiles)
    usable_parts = (each for each in parts if each in profiles and _is_learnable(profiles[each]))
    features = [*usable_parts, *others]
    for each in also:
        if recipes()[each.recipe] in usable and _add_parts(each, profiles, evaluate, rows):
            features += [each] * (each not in features)

    place_of = {each: place for place, each in enumerate(profiles)}
    ranks = _unit_ranks([evaluate(expression_of(each)) for each in profiles])
    candidates = []
    for each in features:
        places = tuple(place_of[input] for input in each.inputs)
        correlation = abs(ranks[places[0]] @ ranks[places[1]]) if len(places) > 1 else 0.0
        candidates.append(FeatureCandidate(each.recipe, places, each.setting, float(correlation)))
    facts = rows.classify, rows.times is not None, rows.has_groups
    return features, CandidateSet(list(profiles.values()), candidates, rows.all_rows, *facts)


def _add_parts(
    feature: Feature, profiles: dict[Input, ColumnProfile], evaluate: Evaluator, rows: TrainingRows
) -> bool:
    """Describe the features that `feature` reads. False if it cannot be computed on these rows."""
    try:
        evaluate(expression_of(feature))
    except (TypeError, ValueError, LookupError, AttributeError):  # a shared graph may hold any
        return False
    for part in feature.inputs:
        if isinstance(part, Feature) and part not in profiles:
            _add_parts(part, profiles, evaluate, rows)
            kind, values = recipes()[part.recipe].kind, evaluate(expression_of(part))
            profiles[part] = profile_of(name_of(part), kind, values, rows, part.recipe)
    return True


def _features(
    chosen: Sequence[Recipe], offer: Offer, labels: Sequence[int | None], columns: Iterable[Input]
) -> list[Feature]:
    """Symmetric inputs come in the table's order, so that folds agree on it."""
    place_of, features = {each: place for place, each in enumerate(columns)}, []
    for recipe in chosen:
        variants = list(product(recipe.settings or [0], labels if recipe.is_supervised else [None]))
        for inputs in recipe.inputs(offer):
            if recipe.is_symmetric:
                inputs = sorted(inputs, key=place_of.__getitem__)
            if len(set(inputs)) == len(inputs):
                features += [Feature(recipe.name, tuple(inputs), *each) for each in variants]
    return list(dict.fromkeys(features))


def _without_leaks(
    parts: Mapping[Feature, ColumnProfile], columns: Mapping[Input, ColumnProfile]
) -> dict[Input, ColumnProfile]:
    """Leave out all parts of an identifier if one gives the target away, as it was made from it."""
    leaking = {
        part.inputs[0]
        for part, profile in parts.items()
        if columns[part.inputs[0]].kind == "identifier"
        and profile.shape.get("relation", 0) > _RELATION_OF_A_LEAK
    }
    return {part: profile for part, profile in parts.items() if part.inputs[0] not in leaking}


def _useful_parts(
    parts: Sequence[Feature],
    columns: Mapping[Input, ColumnProfile],
    evaluate: Evaluator,
    rows: TrainingRows,
) -> Iterator[tuple[Feature, ColumnProfile]]:
    """Yield the parts that differ from the columns and from each other."""
    sources = {name for part in parts for name in part.columns}
    seen = {_signature(evaluate(name)) for name in sources}
    for part in parts:
        values = evaluate(expression_of(part))
        if (signature := _signature(values)) in seen:
            continue
        seen.add(signature)
        profile = profile_of(name_of(part), recipes()[part.recipe].kind, values, rows, part.recipe)
        missing, unique = profile.shape.get("missing", 0), profile.shape.get("unique", 0)
        # An identifier's part that does not repeat is a serial number, which may give away how the
        # table was sorted.
        is_serial = columns[part.inputs[0]].kind == "identifier" and part.recipe != "clock"
        must_repeat = is_serial or profile.kind == "categorical"
        varies = (profile.shape.get("distinct") or missing) and missing <= _MOST_MISSING_IN_A_PART
        if varies and not (must_repeat and unique >= _MOST_UNIQUE_IN_A_PART):
            yield part, profile


def _is_learnable(part: ColumnProfile) -> bool:
    """A part with many labels serves other recipes as a key, but a model would overfit it."""
    return part.kind != "categorical" or math.exp(part.shape.get("distinct", 0)) <= _MOST_LABELS


def _signature(values: np.ndarray | Strings) -> tuple[bool, bytes]:
    """Equal for strings that group the rows alike, and for numbers that rank them alike."""
    if isinstance(values, Strings):
        return True, pd.factorize(values.codes)[0].tobytes()
    return False, pd.factorize(values, sort=True)[0].tobytes()


def _unit_ranks(columns: Sequence[Any]) -> np.ndarray:
    """A vector for each column, such that the product of two is their rank correlation."""
    count = len(columns[0].codes if isinstance(columns[0], Strings) else columns[0])
    some = slice(None, None, 1 + count // _ROWS_CORRELATED)
    ranks = np.zeros((len(columns), len(range(count)[some])), np.float32)
    for own, values in zip(ranks, columns, strict=True):
        if not isinstance(values, Strings) and (is_present := ~np.isnan(values[some])).any():
            bins = bins_of(values[some], values[some])[is_present]
            own[is_present] = bins - bins.mean()
    return ranks / (np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-9)
