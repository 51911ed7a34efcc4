"""Recipes for differences of dates and for places in a cycle. A date is its days since 1970."""

from itertools import combinations, product
from typing import Any

import numpy as np

from pipelore.features.expressions import Call
from pipelore.features.recipes.arithmetic import difference
from pipelore.features.recipes.recipe import Inputs, Offer, Recipe, calling, singly, symmetric

_WEEKDAY_OF_1970 = 3
_MOST_SECONDS = 1e11


def whole_days(days: np.ndarray) -> np.ndarray:
    return np.floor(days)


def days_into_cycle(days: np.ndarray, length: int, parts_of_a_day: int) -> np.ndarray:
    """The whole parts of a day that have passed in a cycle of `length` days from a Monday."""
    return np.floor((days + _WEEKDAY_OF_1970) * parts_of_a_day + 1e-6) % (length * parts_of_a_day)


def weeks_since_1970(days: np.ndarray) -> np.ndarray:
    return (days + _WEEKDAY_OF_1970) // 7


def calendar_field(days: np.ndarray, unit: str, within: str | None) -> np.ndarray:
    """The whole units, such as months, since the start of a larger one, or else since 1970."""
    dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("M8[D]")
    start = dates.astype(f"M8[{within}]") if within else np.zeros(1, "M8[D]")
    count = dates.astype(f"M8[{unit}]") - start.astype(f"M8[{unit}]")
    return count.astype(float) + days * 0


def days_of_timestamp(stamps: np.ndarray) -> np.ndarray:
    """From seconds since 1970, or from milliseconds."""
    return np.where(stamps > _MOST_SECONDS, stamps / 1_000, stamps) / 86_400


def years_after(days: np.ndarray, year: np.ndarray) -> np.ndarray:
    return 1970 + days / 365.25 - year


def _dates(offer: Offer) -> Inputs:
    return singly(offer.dates)


def _part(name: str, wording: str, *call: Any) -> Recipe:
    return Recipe(name, wording, ("date",), _dates, calling(*call), is_part=True, is_quantity=False)


def _of_a_timestamp(name: str, wording: str, *cycle: int) -> Recipe:
    return Recipe(
        name,
        wording,
        ("timestamp",),
        lambda offer: singly(offer.timestamps),
        lambda stamps: Call(days_into_cycle, (Call(days_of_timestamp, (stamps,)),), cycle),
        is_part=True,
        is_quantity=False,
    )


RECIPES = (
    symmetric(
        "days_between",
        "days from {0} to {1}",
        ("start", "end"),
        lambda offer: combinations(offer.dates, 2),
        lambda start, end: Call(difference, (end, start)),
        is_part=True,
    ),
    Recipe(
        "years_since",
        "years from {1} to {0}",
        ("date", "year"),
        lambda offer: product(offer.dates, offer.by_concept.get("year", ())),
        calling(years_after),
        is_part=True,
    ),
    _part("hour", "hour of {0}", days_into_cycle, 1, 24),
    _part("minute_of_day", "minute of the day of {0}", days_into_cycle, 1, 1_440),
    _part("weekday", "weekday of {0}", days_into_cycle, 7, 1),
    _part("hour_of_week", "hour of the week of {0}", days_into_cycle, 7, 24),
    _part("month", "month of {0}", calendar_field, "M", "Y"),
    _part("day_of_year", "day of the year of {0}", calendar_field, "D", "Y"),
    _part("year", "year of {0}", calendar_field, "Y", None),
    _part("week", "week of {0}", weeks_since_1970),
    _part("day", "day of {0}", whole_days),
    _of_a_timestamp("timestamp_hour", "hour of {0} as a timestamp", 1, 24),
    _of_a_timestamp("timestamp_weekday", "weekday of {0} as a timestamp", 7, 1),
)
