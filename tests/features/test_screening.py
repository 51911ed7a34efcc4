from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest

from pipelore.features.candidates import MOST_ROWS_KEPT
from pipelore.features.feature import Feature
from pipelore.features.registry import recipes
from pipelore.features.results import ColumnProfile, FeatureResult
from pipelore.features.screening import FEWEST_ROWS, ScreeningRequest, screen
from tests.features.samples import (
    DAY,
    START,
    everything,
    loans,
    offered,
    rows_of,
    screened,
    tickets,
)

ROWS = 800
pytestmark = pytest.mark.filterwarnings("error")


def with_noise(signal, **columns):
    random = np.random.default_rng(1)
    y = signal / signal.std() + 0.2 * random.normal(size=len(signal))
    return pd.DataFrame({**columns, "idle": random.normal(size=len(signal)), "y": y})


def best(screening):
    return next(iter(screening.kept))


def read_by(feature):
    """A feature's recipe, and the recipes and columns of its inputs."""
    if isinstance(feature, str):
        return {feature}
    return {feature.recipe}.union(*map(read_by, feature.inputs))


def test_a_ratio_is_found():
    random = np.random.default_rng(0)
    area, rate = np.exp(random.normal(5, 2, ROWS)), random.uniform(1, 1.5, ROWS)
    found = screened(with_noise(rate, price=area * rate, area=area))
    assert (best(found).recipe, set(best(found).columns)) == ("ratio", {"price", "area"})
    assert found.kept[best(found)] > 0.5


def test_a_difference_of_dates_is_found():
    random = np.random.default_rng(0)
    sent, days = START + random.integers(0, 3_000, ROWS) * DAY, random.integers(1, 9, ROWS)
    found = best(screened(with_noise(days, sent=sent, paid=sent + days * DAY)))
    assert "days_between" in read_by(found)


def test_a_part_of_a_code_is_found():
    assert {"first_part", "ticket_id"} <= read_by(best(screened(tickets())))


def test_a_distance_is_found():
    random = np.random.default_rng(0)
    lat, lon = random.uniform(-30, 30, (2, ROWS))
    length, angle = random.uniform(0, 1, ROWS), random.uniform(0, 2 * np.pi, ROWS)
    end = {"to_lat": lat + length * np.sin(angle), "to_lon": lon + length * np.cos(angle)}
    frame = with_noise(length, from_lat=lat, from_lon=lon, **end)
    assert "distance" in read_by(best(screened(frame)))


def test_an_entitys_history_is_found():
    gaps = np.random.default_rng(0).integers(1, 30, (40, 30))
    shop = np.repeat([f"s{each}" for each in range(40)], 30)
    frame = with_noise(gaps.ravel(), shop=shop, day=START + gaps.cumsum(axis=1).ravel() * DAY)
    assert best(screened(frame)) == Feature("time_since_last", ("day", "shop"))


def test_a_feature_that_later_rows_lack_is_not_kept():
    frame = loans(ROWS).assign(day=START + np.arange(ROWS) * DAY)

    def is_kept(frame):
        kept = screened(frame, time="day").kept
        return any(set(each.columns) == {"income", "outgoings"} for each in kept)

    assert is_kept(frame)
    assert not is_kept(frame.assign(outgoings=frame["outgoings"].mask(frame.index >= 0.75 * ROWS)))


def test_the_serial_number_of_a_sorted_table_is_not_offered():
    frame = tickets().sort_values("y").assign(ticket_id=[f"T{n:05}x" for n in range(600)])
    parts = {each.recipe for each in offered(rows_of(frame)) if each.inputs == ("ticket_id",)}
    assert not parts & {"first_number", "last_number", "first_part"}


def test_a_dropped_column_and_a_group_are_not_read():
    rows = rows_of(everything(), drop=["seat", "closed"], group="customer", weight="to_lat")
    read = {name for each in offered(rows) for name in each.columns}
    assert "guest" in read
    assert not read & {"seat", "closed", "customer", "to_lat", "y"}


def test_a_large_task_gets_no_recipe_that_keeps_its_rows():
    rows = rows_of(everything())
    small, large = offered(rows), offered(replace(rows, all_rows=MOST_ROWS_KEPT + 1))
    assert [each for each in small if not recipes()[each.recipe].keeps_rows] == large != small


def test_the_ranking_and_the_limits_decide_what_is_measured():
    rows = rows_of(
        loans().assign(**{f"extra {n}": np.sin(n * np.arange(600)) for n in range(1, 6)})
    )
    whole = screen(rows, ScreeningRequest())
    assert whole.screened == whole.offered > 150
    assert screen(rows, ScreeningRequest()).kept == whole.kept
    assert screen(rows, ScreeningRequest(seconds=0)).screened == 150

    def products(table):
        return [n for n, each in enumerate(table.candidates) if each.recipe == "product"]

    few = screen(rows, ScreeningRequest(products, most_candidates=3))
    assert [each.recipe for each in few.results] == ["product"] * 3
    assert screen(rows[np.arange(FEWEST_ROWS - 1)], ScreeningRequest()).screened == 0


def test_stored_losers_stand_for_all_and_quote_no_cell():
    found = screened(everything(), most=400)
    assert len(found.results) < found.screened == 400
    assert sum(each.stands_for for each in found.results) == pytest.approx(400, rel=0.03)
    assert not any(word in repr(found) for word in ("Ajax", "Birch", "tea pot", "XYZ"))


def test_a_class_keeps_its_number_in_rows_that_lack_another():
    random = np.random.default_rng(0)
    frame = everything().assign(y=random.choice(list("abcde"), 400, p=[0.1, 0.1, 0.2, 0.25, 0.35]))
    rows = rows_of(frame)
    assert rows.labels == rows[np.flatnonzero(rows.truth.y != 0)].labels == [4, 3, 2]


def _huge(frame):
    signs = np.where(np.arange(len(frame)) % 3, 1.7e308, -1.7e308)
    return frame.assign(
        price_a=frame["price_a"] * 1e300,
        price_b=signs * np.linspace(0.5, 1, len(frame)),
        price_c=frame["price_c"].mask(frame.index % 7 == 0, np.inf),
        to_lat=frame["to_lat"].mask(frame.index % 9 == 0, 1e300),
    )


def _empty_but_for_a_few_rows(frame):
    return frame.mask(pd.Series(frame.index >= 4), axis=0).assign(y=frame["y"], x=frame["to_lon"])


ODD = {
    "huge values": (_huge, {}),
    "a huge target": (lambda f: f.assign(y=f["y"] * 1e150), {}),
    "a tiny target": (lambda f: f.assign(y=f["y"] * 1e-150), {}),
    "nearly empty columns": (_empty_but_for_a_few_rows, {}),
    "a nearly constant target": (
        lambda f: f.assign(y=0.5 + (f.index == 3)),
        {"problem": "regression"},
    ),
    "150 classes": (lambda f: f.assign(y=[f"k{n % 150}" for n in f.index]), {}),
    "uneven weights": (lambda f: f.assign(w=10.0 ** (f.index % 30 - 15)), {"weight": "w"}),
    "groups in time": (lambda f: f, {"group": "customer", "time": "opened"}),
    "one large group": (lambda f: f.assign(g=np.minimum(f.index, 3)), {"group": "g"}),
    "two moments": (lambda f: f.assign(t=1 + (f.index > 1)), {"time": "t"}),
    "text alone": (lambda f: f[["guest", "y"]], {"kinds": {"guest": "text"}}),
}


@pytest.mark.parametrize("odd", ODD)
def test_an_odd_table_gives_results_that_the_graph_can_hold(odd):
    change, options = ODD[odd]
    with np.errstate(over="ignore"):
        rows = rows_of(change(everything(320)), **options)
    found = screen(rows, ScreeningRequest(most_candidates=130))
    stored = found.columns, found.results
    shape = tuple[tuple[ColumnProfile, ...], tuple[FeatureResult, ...]]
    assert found.screened
    assert msgspec.json.decode(msgspec.json.encode(stored), type=shape) == stored


def test_a_fold_may_have_one_positive_row_or_none():
    rows = rows_of(everything().assign(y=np.arange(400) < 3))
    request = ScreeningRequest(most_candidates=100)
    one, none = (screen(rows[np.arange(first, 400)], request) for first in (2, 3))
    assert (one.screened, none.screened) == (100, 0)
    assert np.isfinite([each.gain for each in one.results]).all()
