import numpy as np
import pandas as pd
import pytest

from tests.features.samples import computed

WRITTEN = ["1700-03-01", "1969-12-31T23:59", "1970-01-01", "2024-02-29T07:00", "NaT"]
DATES = pd.Series(np.array(WRITTEN, "M8[us]"))
BY_PANDAS = {
    "hour": DATES.dt.hour,
    "minute_of_day": 60 * DATES.dt.hour + DATES.dt.minute,
    "weekday": DATES.dt.day_of_week,
    "hour_of_week": 24 * DATES.dt.day_of_week + DATES.dt.hour,
    "month": DATES.dt.month - 1,
    "day_of_year": DATES.dt.day_of_year - 1,
    "year": DATES.dt.year - 1970,
}


@pytest.mark.parametrize("recipe", BY_PANDAS)
def test_a_place_in_a_cycle(recipe):
    assert computed(recipe, {"when": DATES}) == [*BY_PANDAS[recipe][:-1], None]


def test_a_day_begins_at_midnight_and_a_week_on_monday():
    when = {"when": np.array(["1969-12-28T23:00", "1969-12-29", "1970-01-04T23:00"], "M8[us]")}
    assert computed("day", when) == [-4, -3, 3]
    assert computed("week", when) == [-1, 0, 0]


def test_differences():
    end = np.array(["1970-01-02T12:00", "NaT"], "M8[us]")
    start = np.array(["1969-12-31", "2020-01-01"], "M8[us]")
    assert computed("days_between", {"start": start, "end": end}) == [2.5, None]
    ages = computed("years_since", {"sold": start, "built": [1_960, 2_000]})
    assert ages == pytest.approx([10, 20], abs=0.01)


@pytest.mark.parametrize("per_second", [1, 1_000])
def test_a_timestamp_has_an_hour_and_a_weekday(per_second):
    stamps = {"at": [per_second * pd.Timestamp("2021-03-05 17:30").timestamp()]}
    assert computed("timestamp_hour", stamps) == [17]
    assert computed("timestamp_weekday", stamps) == [4]
