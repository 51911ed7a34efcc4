from datetime import datetime

import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.inference.zones import zone_notices
from pipelore.tables.table import read_table
from tests.tables.samples import contents, kinds, one_column


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024/1/31", "2024-01-31"),
        ("31/01/2024", "2024-01-31"),
        ("1/31/2024 1:30 PM", "2024-01-31 13:30"),
        ("01.02.2024", "2024-02-01"),
        ("31-Jan-24", "2024-01-31"),
        ("Wed, January 31st, 2024", "2024-01-31"),
        ("Sept 2024", "2024-09-01"),
        ("2024-Q3", "2024-07-01"),
        ("2024-01-31T10:00:00.123456Z", "2024-01-31 10:00:00.123456"),
        ("2024-01-31 01:00-05:30", "2024-01-31 06:30"),
        ("2700-01-31", "2700-01-31"),
    ],
)
def test_dates_are_read_as_people_write_them(cell, moment):
    assert contents(one_column([cell, "NaT"]))["a"] == [datetime.fromisoformat(moment), None]


def test_day_or_month_first_stops_until_an_option_settles_it():
    cells = ["01/01/2024", "03/04/2024"]
    with pytest.raises(PipeloreError, match=r"'03/04/2024' in row 2.*a=date:dmy.*a=date:mdy"):
        one_column(cells)
    assert contents(one_column(cells, "date:dmy"))["a"][1] == datetime(2024, 4, 3)
    assert contents(one_column(cells, "date:mdy"))["a"][1] == datetime(2024, 3, 4)


def test_one_late_cell_settles_the_order():
    table = one_column(["03/04/2024"] * 1000 + ["03/14/2024"])
    assert contents(table)["a"][0] == datetime(2024, 3, 4)


def test_another_column_settles_the_order_with_a_notice():
    table = read_table(pd.DataFrame({"a": ["03/04/2024", None], "b": ["13/04/2024", None]}))
    assert contents(table)["a"][0] == datetime(2024, 4, 3)
    assert "taken to be written with the day first" in table.notices[0]


def test_both_orders_in_one_column_are_refused():
    with pytest.raises(PipeloreError, match="'03/14/2024' in row 2, which is not written with"):
        one_column(["13/02/2024", "03/14/2024", "15/02/2024"])


def test_a_two_digit_year_gets_a_notice():
    cells = ["24-01-15", "24-02-20"]
    assert contents(one_column(cells))["a"][0] == datetime(2015, 1, 24)
    assert "--kind a=date:ymd" in one_column(cells).notices[0]
    table = one_column(cells, "date:ymd")
    assert contents(table)["a"] == [datetime(2024, 1, 15), datetime(2024, 2, 20)]
    assert table.notices == ()


@pytest.mark.parametrize("cell", ["2024-02-30", "2024-01-01 99:00"])
def test_an_impossible_moment_counts_as_missing_with_a_notice(cell):
    table = one_column([*(f"2024-01-{day}" for day in range(10, 30)), cell])
    assert contents(table)["a"][-1] is None
    assert "no date counts as missing (1 in all, first in row 21)" in table.notices[0]


def test_eight_digits_are_dates_only_if_all_of_them_can_be():
    days = list(range(20240101, 20240107))
    assert contents(one_column(days))["a"][-1] == datetime(2024, 1, 6)
    assert kinds(one_column([*days, 20241399]))["a"] == "numeric"


def test_day_numbers_are_dates_on_request():
    cells = [45000, 45001.5]
    assert "--kind due_date=date:serial" in one_column(cells, name="due_date").notices[0]
    assert "date:serial" in one_column(list(range(45_000, 45_500, 70)), name="joined").notices[0]
    table = one_column(cells, "date:serial")
    assert contents(table)["a"] == [datetime(2023, 3, 15), datetime(2023, 3, 16, 12)]


def test_a_month_as_a_spreadsheet_shows_it_gets_a_notice():
    table = read_table(pd.DataFrame({"month": ["Jan-21", "Dec-99"]}))
    assert table.frame["month"].astype(str).tolist() == ["2021-01-01", "1999-12-01"]
    assert "taken for a month and its year" in table.notices[0]


@pytest.mark.parametrize("form", [lambda times: times, lambda times: times.astype(str)])
def test_times_that_gain_or_lose_their_zone_are_pointed_out(form):
    local = pd.Series(pd.date_range("2024-01-01 09:30", periods=3, freq="h"))
    plain, zoned = (
        pd.DataFrame({"at": form(times)}) for times in (local, local.dt.tz_localize("Asia/Tokyo"))
    )

    def notices(trained, later):
        return list(zone_notices(read_table(trained).columns, later))

    assert notices(plain, plain) == notices(zoned, zoned) == []
    assert notices(zoned, pd.DataFrame({"at": ["", "NA", None]})) == []
    assert "taken to be UTC" in notices(zoned, plain)[0]
    assert "converted to UTC" in notices(plain, zoned)[0]


@pytest.mark.parametrize(
    "stored",
    [
        lambda days: [day.isoformat() for day in days],
        lambda days: [day.date() for day in days],
        lambda days: pd.Series(days, dtype="datetime64[s]"),
        lambda days: pd.Series(days, dtype="datetime64[us]").dt.tz_localize("UTC"),
        lambda days: pd.Series(days, dtype="timestamp[ms][pyarrow]"),
        lambda days: pd.Series([day.date() for day in days], dtype="date32[pyarrow]"),
    ],
)
def test_the_open_ends_of_a_period_stay_the_dates_that_they_are(stored):
    days = [datetime(9999, 12, 31), datetime(2024, 1, 31), datetime(1, 1, 1)]
    assert contents(one_column(stored(days)))["a"] == days


def test_the_ends_of_a_stored_range_do_not_wrap_round():
    for far in (
        pd.Series([pd.Timestamp.min, pd.Timestamp("2024"), pd.Timestamp.max, None]),
        pd.Series([-(2**62), 0, 2**62, -(2**63)]).to_numpy().view("datetime64[s]"),
    ):
        first, middle, last, absent = one_column(far).frame["a"].to_numpy()
        assert first < middle < last
        assert pd.isna(absent)
