import numpy as np
import pandas as pd
import pytest

from pipelore.checks.drift import drift_from_training, drift_over_time, spreads_of
from pipelore.checks.sample import Sample
from pipelore.tables.columns import parse_columns
from tests.samples import task_of

SEASONS = np.array(["Winter", "Spring", "Summer", "Autumn"])
FROM_THE_VALUES = {
    "month": lambda days: days.month,
    "month's name": lambda days: days.month_name(),
    "short name": lambda days: days.strftime("%b"),
    "season": lambda days: SEASONS[days.month % 12 // 3],
    "quarter": lambda days: days.quarter,
    "year and quarter": lambda days: days.to_period("Q").astype(str),
    "week": lambda days: days.isocalendar().week.to_numpy(int),
    "day of the year": lambda days: days.day_of_year,
    "year": lambda days: days.year,
    "year and month": lambda days: 100 * days.year + days.month,
}
FROM_THE_DATE = {
    "season in another language": lambda days: np.array(list("甲乙丙丁"))[days.month % 12 // 3],
    "sine of the month": lambda days: np.sin(days.month * np.pi / 6),
    "temperature": lambda days: 10 - 9 * np.cos(days.day_of_year / 58) + np.sin(days.day * 9.0),
    "year from zero": lambda days: days.year - 2021,
}


def sales(**parts):
    days, random = pd.date_range("2021-01-01", periods=900), np.random.default_rng(0)
    price = random.normal(size=900)
    columns = {name: np.asarray(part(days)) for name, part in parts.items()}
    return pd.DataFrame(
        {"on": days, "price": price, **columns, "y": price + random.normal(size=900)}
    )


def at_prediction(task, cells):
    found = drift_from_training(spreads_of(Sample.of(task)), parse_columns(task.columns, cells))
    return [name for each in found for name in each.columns]


@pytest.mark.parametrize("part", FROM_THE_VALUES)
def test_a_part_of_the_calendar_is_known_by_its_values(part):
    frame = sales(c=FROM_THE_VALUES[part]).drop(columns="on")
    assert at_prediction(task_of(frame[:800]), frame[800:].assign(price=5.0)) == ["price"]


@pytest.mark.parametrize("part", [*FROM_THE_VALUES, *FROM_THE_DATE])
def test_a_column_that_follows_the_date_does_not_drift(part):
    frame = sales(c=(FROM_THE_VALUES | FROM_THE_DATE)[part])
    shuffled = frame[:800].sample(frac=1, random_state=0)
    assert at_prediction(task_of(shuffled), frame[800:]) == []
    assert list(drift_over_time(Sample.of(task_of(shuffled, time="on")))) == []


@pytest.mark.parametrize(
    ("name", "named"),
    [("Month", []), ("order_month", []), ("visits_per_month", ["visits_per_month"])],
)
def test_small_numbers_in_no_order_need_their_name(name, named):
    frame = sales(**{name: FROM_THE_VALUES["month"]}).drop(columns="on")
    assert at_prediction(task_of(frame[:800].sample(frac=1, random_state=0)), frame[800:]) == named


def test_a_seasonal_measurement_in_another_unit_is_named():
    frame = sales(c=FROM_THE_DATE["temperature"])
    assert at_prediction(task_of(frame[:800]), frame[800:].assign(c=frame.c * 1.8 + 32)) == ["c"]


def test_a_price_that_rises_every_month_does_drift():
    frame = sales(c=lambda days: 1.01 ** (12 * (days.year - 2021) + days.month))
    [finding] = drift_over_time(Sample.of(task_of(frame, time="on")))
    assert finding.columns == ("c",)


def test_a_target_that_moves_is_not_blamed_on_the_month():
    frame = sales(c=FROM_THE_VALUES["month"])[:360]
    frame["y"] += 4 * np.sin(frame.c * 2.0)
    found = drift_over_time(Sample.of(task_of(frame, time="on")))
    assert [each.columns for each in found] == [("y",)]
