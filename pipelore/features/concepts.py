"""Concepts: what a column seems to be, from its kind, the words of its name and its values.

They are hints, by which recipes find their inputs and the graph compares columns across tables.
"""

import re
from collections.abc import Mapping

from pipelore.tables.inference.roles import words_of

_WORDS = {
    "amount": "price cost amount amt fee fare income salary wage revenue sales balance budget "
    "value spend pay payment tax limit gross charge charges profit loan debt rent",
    "count": "count num number n no qty quantity total cnt units times reviews votes",
    "share": "pct percent percentage rate ratio share prop proportion frac",
    "score": "score rating grade points rank position index level",
    "size": "length width height depth area size weight volume mass sqft distance diameter",
    "duration": "age duration days hours minutes seconds months years tenure delay term",
    "cycle": "hour month weekday day week dow quarter season minute",
    "year": "year yr",
    "entity id": "id key code user customer client account store product player name",
    "start time": "start begin from open opened created birth born pickup departure first issued",
    "end time": "end to until close closed updated dropoff arrival last due",
}
_NUMBERS_BY_NAME = "amount", "count", "share", "score", "size", "duration", "cycle"
_COORDINATES = {
    "latitude": re.compile(r"lat+(itude|dd)?|\by\b"),
    "longitude": re.compile(r"longt?itude|longdd|long?(?![a-z])|lng|\bx\b"),
}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "code", "id", "fips", "flight"}
_FEWEST_ENTITIES = 3  # as a natural logarithm, so about twenty

CONCEPTS = (
    *_WORDS,
    *_COORDINATES,
    *("measurement", "numeric code", "time", "flag", "category", "compound code", "list", "text"),
)


def concepts_of(name: str, kind: str, shape: Mapping[str, float]) -> dict[str, float]:
    """A weight from 0 to 1 for each concept that applies. `shape` is as in `ColumnProfile`."""
    words = set(words_of(name))
    named = {concept for concept, own in _WORDS.items() if not words.isdisjoint(own.split())}
    repeats = shape["distinct"] > _FEWEST_ENTITIES and shape["unique"] < 0.8
    weights: dict[str, float]
    if kind == "date":
        weights = {"time": 1} | {each: each in named for each in ("start time", "end time")}
    elif shape["distinct"] < 1:
        weights = {"flag": 1}
    elif kind == "numeric":
        weights = _of_numbers(name, named, shape)
        weights["entity id"] = repeats * weights["numeric code"]
    else:
        weights = {
            "category": kind == "categorical" and not repeats,
            "entity id": repeats * (1 if "entity id" in named else 0.6),
            "compound code": shape["digits"] * (shape["words"] < 4),
            "list": shape["lists"],
            "text": kind == "text" or shape["words"] >= 4,
        }
    return {concept: round(float(weight), 2) for concept, weight in weights.items() if weight > 0.1}


def place_of(name: str, concept: str) -> str | None:
    """What is left of a coordinate's name, which its partner shares, or None if it is not one."""
    spaced = " ".join(words_of(name) + re.findall(r"\d+", name))
    rest, found = re.subn(rf"(?:{_COORDINATES[concept].pattern})(?![a-z])", "", spaced)
    return rest.strip() if found else None


def _of_numbers(name: str, named: set[str], shape: Mapping[str, float]) -> dict[str, float]:
    is_whole = shape["whole"] == 1
    weights: dict[str, float] = {each: each in named for each in _NUMBERS_BY_NAME}
    weights |= {each: not is_whole and place_of(name, each) is not None for each in _COORDINATES}
    weights["year"] = shape["years"] * (1 if "year" in named else 0.6)
    weights["time"] = max(shape["epoch"], 0.6 * weights["year"])
    weights["numeric code"] = is_whole and not _CODE_WORDS.isdisjoint(words_of(name))
    if not any(weights.values()):
        is_skewed = shape["skew"] > 0.3 and not shape["negative"]
        weights["count" if is_whole else "amount"] = 0.5 * is_skewed
        weights["measurement"] = 1 - 0.5 * is_skewed
    return weights
