import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from tests.related.shop import DAY, HOUR, START, earlier, shop, task_of

KEYS = [f"k{number}" for number in range(12)]


def counts(limit, times, names=("day", "at"), **options):
    """How many of the events at `times` the first main row gets. It alone has several."""
    main = pd.DataFrame({"key": KEYS, names[0]: limit, "y": np.arange(12) * 0.5})
    events = pd.DataFrame({"key": KEYS[0], names[1]: times})
    task = task_of(main, {"events": events}, link=["events.key=key"], **options)
    return task.features["count of events"][0]


def test_a_row_at_the_cutoff_is_not_read():
    assert counts(START, START + np.array([-30, -1, 0, 1]) * HOUR) == 2


def test_a_dated_row_is_not_read_during_its_own_day():
    assert counts(START + 15 * HOUR, START + np.array([-2, -1, 0, 1]) * DAY) == 2


def test_years_count_as_times():
    assert counts(2020, [2018, 2019, 2020, 2021], ("season", "year")) == 2
    assert counts(START + 200 * DAY, [2021, 2022, 2023, 2024], ("day", "year")) == 2
    assert counts(2023, START + np.array([-9, -1, 0, 9]) * DAY, ("year", "at")) == 2


def test_time_zones():
    times = pd.Series(START + np.array([-20, -10, -1, 1]) * HOUR).dt.tz_localize("UTC")
    assert counts("2023-01-01T02:00+02:00", times) == 3
    assert counts(START, times) == 1  # a local midnight may be up to 14 hours earlier


def test_numbers_that_may_be_times_need_the_option():
    names, days = ("snapshot_day", "order_day"), [3, 4, 5, 6]
    with pytest.raises(PipeloreError, match=r"--cutoff events.order_day=snapshot_day"):
        counts(5, days, names)
    assert counts(5, days, names, cutoff=["events.order_day=snapshot_day"]) == 2
    assert counts(5, days, names, cutoff=["events=none"]) == 4
    assert counts(np.arange(5, 17), days, ("round", "round"), time="round") == 2


def test_dates_that_were_saved_as_numbers_are_not_overlooked():
    names, serials = ("day", "placed"), 44_927 + np.arange(-3, 4)
    with pytest.raises(PipeloreError, match=r"--kind events.placed=date:serial"):
        counts(START, serials, names)
    assert counts(START, serials, names, kinds={"events.placed": "date:serial"}) == 3
    for times in [2021, 2022, 2023], [1_672_000_000, 1_673_000_000]:
        with pytest.raises(PipeloreError, match="has times in 'placed'"):
            counts(START, times, names)


def test_times_without_a_cutoff_are_refused():
    main, related = shop()
    with pytest.raises(PipeloreError, match=r"--cutoff orders.placed=COLUMN.*--cutoff orders=none"):
        task_of(main.drop(columns="day"), related)
    with pytest.raises(PipeloreError, match=r"orders.placed=day or --cutoff orders.placed=end"):
        task_of(main.assign(end=main["day"] + 9 * DAY), related)
    unread = related["orders"].drop(columns="placed").assign(order_date=["spring", "fall"] * 300)
    with pytest.raises(PipeloreError, match="has times in 'order_date'"):
        task_of(main, {"orders": unread})


def test_the_time_option_or_an_equal_name_settles_it():
    main, related = shop()
    expected = [len(earlier(related["orders"], row)) for row in main.itertuples()]
    main = main.assign(end=main["day"] + 9 * DAY)
    for task in (
        task_of(main, related, time="day"),
        task_of(main.rename(columns={"day": "Placed"}), related),
    ):
        assert task.features["count of orders"].tolist() == expected


def test_a_cutoff_before_every_row_is_refused():
    main, related = shop()
    with pytest.raises(PipeloreError, match="No linked row of the related table 'orders'"):
        task_of(main.assign(day=main["day"] - 999 * DAY), related)


def test_past_dates_of_a_lookup_are_attributes():
    main, related = shop()
    days = np.arange(40) * DAY
    customers = related["customers"].assign(born=START - 9_000 * DAY + days, joined=START - days)
    task = task_of(main, {"customers": customers})
    kinds = {column.name: column.kind for column in task.columns}
    assert (kinds["customers.born"], kinds["customers.joined"]) == ("date", "date")
    assert kinds["customers.region"] == "categorical"


def test_one_event_for_each_key_is_read_only_once_it_has_happened():
    main, related = shop()
    left = related["customers"].assign(left=START + np.arange(40) * 9 * DAY)
    task = task_of(main, {"leavers": left})
    has_left = main["customer_id"].map(left.set_index("customer_id")["left"]) < main["day"]
    assert task.features["latest leavers.age"].notna().tolist() == has_left.tolist()
    assert "leavers.age" not in task.inputs
    with pytest.raises(PipeloreError, match=r"--cutoff leavers.left=day"):
        task_of(main, {"leavers": left.assign(left=left["left"].mask(left["age"] > 50))})


def test_a_child_without_times_takes_those_of_its_parent():
    main, related = shop()
    orders = related["orders"]
    items = pd.concat([orders[["order_id", "customer_id"]]] * 2).assign(tax=np.arange(1_200) * 0.5)
    task = task_of(main, {"orders": orders, "items": items})
    assert task.features["count of items"].tolist() == [
        2 * len(earlier(orders, row)) for row in main.itertuples()
    ]


def test_a_later_event_of_an_earlier_row_is_not_read():
    main, related = shop()
    orders = related["orders"]
    returns = orders.dropna().head(200)[["order_id", "placed"]]
    returns = returns.assign(sent=returns["placed"] + 60 * DAY).drop(columns="placed")
    task = task_of(main, {"orders": orders, "returns": returns})
    assert task.features["count of returns"].tolist() == [
        earlier(orders, row)["order_id"].isin(returns["order_id"][returns["sent"] < row.day]).sum()
        for row in main.itertuples()
    ]


def test_both_tables_may_be_dated_by_a_third():
    races = pd.DataFrame({"race_id": range(1, 31), "date": START + np.arange(30) * 7 * DAY})
    entries = pd.DataFrame({"race_id": np.repeat(range(1, 31), 3), "driver_id": KEYS[:3] * 30})
    drivers = pd.DataFrame({"driver_id": KEYS})
    related = {
        "races": races,
        "drivers": drivers,
        "results": entries.assign(points=np.arange(90) * 0.5),
    }
    main = entries.assign(y=np.arange(90) * 0.25)
    by_driver = ["results.driver_id=driver_id"]
    for link, cutoff in [
        (by_driver, []),
        (by_driver, ["results.races.date=races.date"]),
        ([], []),
    ]:
        task = task_of(main, related, link=link, cutoff=cutoff)
        assert task.features["count of results"].tolist() == (entries["race_id"] - 1).tolist()


def test_the_target_is_read_only_from_earlier_rows():
    main, related = shop()
    task = task_of(main, {"again": main})
    assert task.features["latest again.y"].isna()[main["day"].idxmin()]
    assert not np.isclose(task.features["latest again.y"], main["y"]).any()
    customers = related["customers"].assign(Y=np.arange(40) * 0.5)
    task = task_of(main, {"again": main, "customers": customers}, cutoff=["again=none"])
    assert not {"again.y", "customers.Y"} & set(task.join_sources.values())
    assert "Left out 'customers.Y' and 'again.y'" in " ".join(task.notices)
