"""Recipes that take compound codes and names apart, by regular expressions in RE2's syntax."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.features.expressions import Strings
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, calling, singly, symmetric

# Whatever is not ASCII counts as a letter, since Unicode's classes take milliseconds to compile.
SEPARATOR = r"[\x00-/:-@\[-`{-\x7f]"
_ALPHANUMERIC, _LETTER = r"[^\x00-/:-@\[-`{-\x7f]+", r"[^\x00-@\[-`{-\x7f]"
_DECIMAL = r"[0-9]{1,15}(?:\.[0-9]{1,15})?"
_CLOCK_FIELDS = rf"(?P<a>[0-9]{{1,4}}) ?[:h] ?(?P<b>{_DECIMAL})(?::(?P<c>{_DECIMAL}))?"


def matched_text(strings: Strings, pattern: str) -> Strings:
    return strings.renamed(pc.struct_field(pc.extract_regex(strings.distinct, pattern), 0))


def matched_number(strings: Strings, pattern: str) -> np.ndarray:
    return strings.per_row(_group_as_floats(pc.extract_regex(strings.distinct, pattern), 0))


def clock_reading(strings: Strings) -> np.ndarray:
    """Read 1:20.5 or 1h 20 as 80.5 or 80, in the unit of the second field."""
    fields = pc.extract_regex(strings.distinct, _CLOCK_FIELDS)
    first, second, third = (_group_as_floats(fields, place) for place in range(3))
    return strings.per_row(60 * first + second + np.nan_to_num(third) / 60)


def shape_of(strings: Strings) -> Strings:
    """Each run of letters becomes `a`, and each digit `9`."""
    letters = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(strings.distinct, 0, 40), f"{_LETTER}+", "a"
    )
    return strings.renamed(pc.replace_substring_regex(letters, "[0-9]", "9"))


def count_of_matches(strings: Strings, pattern: str) -> np.ndarray:
    return strings.per_row(pc.count_substring_regex(strings.distinct, pattern).to_numpy())


def length_of(strings: Strings) -> np.ndarray:
    return strings.per_row(pc.utf8_length(strings.distinct).to_numpy())


def are_equal(a: Strings, b: Strings) -> np.ndarray:
    places = pc.index_in(pc.utf8_lower(a.distinct), pc.utf8_lower(b.distinct)).fill_null(-1)
    own = pc.index_in(pc.utf8_lower(b.distinct), pc.utf8_lower(b.distinct))
    return 1 - np.sign(np.abs(a.per_row(places.to_numpy()) - b.per_row(own.to_numpy())))


def _group_as_floats(matches: pa.Array, place: int) -> np.ndarray:
    text = pc.struct_field(matches, place)
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def _strings(offer: Offer) -> Inputs:
    return singly(offer.strings)


def _codes(offer: Offer) -> Inputs:
    """Identifiers too, for recipes that cut at separators and so cannot split a serial number."""
    return singly(offer.codes)


def _text(name: str, wording: str, pattern: str, inputs: Any = _codes) -> Recipe:
    expression = calling(matched_text, pattern)
    return Recipe(name, wording, ("text",), inputs, expression, kind="categorical", is_part=True)


def _number(name: str, wording: str, *call: Any) -> Recipe:
    return Recipe(name, wording, ("text",), _codes, calling(*call), is_part=True)


_FIRST = rf"^{SEPARATOR}*"

RECIPES = (
    _text("first_part", "first part of {0}", rf"{_FIRST}(?P<a>{_ALPHANUMERIC})"),
    _text(
        "second_part",
        "second part of {0}",
        rf"{_FIRST}{_ALPHANUMERIC}{SEPARATOR}+(?P<a>{_ALPHANUMERIC})",
    ),
    _text("last_part", "last part of {0}", rf"(?P<a>{_ALPHANUMERIC}){SEPARATOR}*$"),
    _text("first_item", "first item of {0}", r"^[,;|]?(?P<a>[^,;|]+)"),
    _text("last_item", "last item of {0}", r"[,;|] *(?P<a>[^,;|]+)[,;|]?$"),
    _text("bracketed", "bracketed part of {0}", r"[(\[](?P<a>[^)\]]+)"),
    _text("title", "abbreviation in {0}", rf"(?P<a>{_LETTER}{{2,}})\. "),
    _text("letters", "letters before the number in {0}", rf"^(?P<a>{_LETTER}+){SEPARATOR}?[0-9]"),
    _text("prefix", "first 3 characters of {0}", r"^(?P<a>[^ ]{3})[^ ]+$", _strings),
    _text("suffix", "last 3 characters of {0}", r"^[^ ]+(?P<a>[^ ]{3})$", _strings),
    Recipe(
        "shape",
        "form of {0}",
        ("text",),
        _strings,
        calling(shape_of),
        kind="categorical",
        is_part=True,
    ),
    _number("clock", "{0} as a duration", clock_reading),
    _number("first_number", "first number in {0}", matched_number, rf"(?P<a>{_DECIMAL})"),
    _number(
        "second_number",
        "second number in {0}",
        matched_number,
        rf"^[^0-9]*[0-9.]+[^0-9.][^0-9]*(?P<a>{_DECIMAL})",
    ),
    _number("last_number", "last number in {0}", matched_number, rf"(?P<a>{_DECIMAL})[^0-9]*$"),
    _number("item_count", "number of items in {0}", count_of_matches, r"[^,;|]+"),
    Recipe(
        "word_count",
        "number of words in {0}",
        ("text",),
        _strings,
        calling(count_of_matches, _ALPHANUMERIC),
    ),
    Recipe("length", "length of {0}", ("text",), _strings, calling(length_of)),
    symmetric(
        "equality",
        "whether {0} is {1}",
        ("first", "second"),
        lambda offer: offer.sides,
        calling(are_equal),
    ),
)
