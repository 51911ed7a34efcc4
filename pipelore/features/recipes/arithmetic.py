"""Recipes that combine the numbers of one row, and patterns of its missing values."""

from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np

from pipelore.features.expressions import Call, Strings
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, calling, singly, symmetric

_MOST_IN_A_PATTERN, _MOST_IN_A_TRIPLE = 12, 6


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a - b


def absolute_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(a - b)


def ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a / b


def product_of(*factors: np.ndarray) -> np.ndarray:
    return reduce(np.multiply, factors)


def total(*terms: np.ndarray) -> np.ndarray:
    """Missing terms count as zero, unless all are missing."""
    return _total(np.array(terms, dtype=float))


def _total(terms: np.ndarray) -> np.ndarray:
    gaps = np.isnan(terms)
    # Added in turn, so that a row alone rounds as it does among others.
    return np.where(gaps.all(axis=0), np.nan, reduce(np.add, np.where(gaps, 0.0, terms)))


def least(*terms: np.ndarray) -> np.ndarray:
    return reduce(np.fmin, terms)


def greatest(*terms: np.ndarray) -> np.ndarray:
    return reduce(np.fmax, terms)


def deviation(*terms: np.ndarray) -> np.ndarray:
    values = np.array(terms, dtype=float)
    present = len(terms) - np.isnan(values).sum(axis=0)
    return np.sqrt(_total((values - _total(values) / present) ** 2) / present)


def count_of_nonzero(*terms: np.ndarray) -> np.ndarray:
    return _total(np.abs(np.sign(np.array(terms, dtype=float))))


def fraction_of(values: np.ndarray) -> np.ndarray:
    return np.round(values % 1, 6)


def trailing_zeros(values: np.ndarray) -> np.ndarray:
    return sum((values % 10**power == 0 for power in range(7)), start=values * 0)


def whole_multiples(values: np.ndarray, unit: int) -> np.ndarray:
    return values // unit


def count_of_gaps(*columns: Any) -> np.ndarray:
    return sum(map(_gaps_in, columns), start=np.zeros(1))


def pattern_of_gaps(*columns: Any) -> np.ndarray:
    return reduce(lambda bits, gaps: 2 * bits + gaps, map(_gaps_in, columns), np.zeros(1))


def _gaps_in(values: Any) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Strings) else np.isnan(values)


def _pairs(offer: Offer) -> Inputs:
    return combinations(offer.numbers, 2)


def _alike(offer: Offer) -> Inputs:
    return offer.alike


def _members(offer: Offer) -> Inputs:
    return ((each, *(o for o in group if o != each)) for group in offer.alike for each in group)


def _gappy(offer: Offer, most: int | None = None) -> Inputs:
    return [offer.gappy[:most]] if len(offer.gappy) > 1 else []


def _amounts(offer: Offer) -> Inputs:
    return singly(offer.by_concept.get("amount", ()))


_TWO, _MANY = ("first", "second"), ("term",)

RECIPES = (
    symmetric("difference", "{0} - {1}", _TWO, _pairs, calling(difference)),
    symmetric("absolute_difference", "|{0} - {1}|", _TWO, _pairs, calling(absolute_difference)),
    symmetric("ratio", "{0} / {1}", _TWO, _pairs, calling(ratio)),
    symmetric("product", "{0} * {1}", _TWO, _pairs, calling(product_of)),
    symmetric("sum", "{0} + {1}", _TWO, _pairs, calling(total)),
    symmetric(
        "product_of_three",
        "{0} * {1} * {2}",
        _MANY,
        lambda offer: combinations(offer.numbers[:_MOST_IN_A_TRIPLE], 3),
        calling(product_of),
    ),
    symmetric("total", "total of {all}", _MANY, _alike, calling(total)),
    symmetric("least", "least of {all}", _MANY, _alike, calling(least)),
    symmetric("greatest", "greatest of {all}", _MANY, _alike, calling(greatest)),
    symmetric("deviation", "standard deviation of {all}", _MANY, _alike, calling(deviation)),
    symmetric(
        "nonzero_count", "number not zero of {all}", _MANY, _alike, calling(count_of_nonzero)
    ),
    Recipe(
        "share_of_total",
        "{0} as a share of {all}",
        ("part", "term"),
        _members,
        lambda part, *terms: Call(ratio, (part, Call(total, (part, *terms)))),
    ),
    Recipe("fraction", "decimals of {0}", ("value",), _amounts, calling(fraction_of)),
    Recipe("roundness", "trailing zeros of {0}", ("value",), _amounts, calling(trailing_zeros)),
    Recipe(
        "leading_digits",
        "{0} in whole {n}s",
        ("code",),
        lambda offer: singly(offer.by_concept.get("numeric code", ())),
        calling(whole_multiples),
        settings=(100,),
        is_part=True,
        is_quantity=False,
    ),
    symmetric("missing_count", "number missing of {all}", _MANY, _gappy, calling(count_of_gaps)),
    symmetric(
        "missing_pattern",
        "which are missing of {all}",
        _MANY,
        lambda offer: _gappy(offer, _MOST_IN_A_PATTERN),
        calling(pattern_of_gaps),
        is_part=True,
        is_quantity=False,
    ),
)
