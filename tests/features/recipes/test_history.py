import numpy as np
import pytest

from tests.features.samples import computed

# Not in order, with two rows at one time and a row with none.
TRAINING = {
    "price": [30, 10, 99, 20, 40, 7],
    "day": [5, 1, 2, 3, 5, np.nan],
    "shop": ["a", "a", "b", "a", "a", "a"],
}
NEW = {"price": [50] * 5, "day": [9, 3, 1, 9, np.nan], "shop": ["a", "a", "a", "new", "a"]}


def timeline(columns):
    return {name: columns[name] for name in ("day", "shop")}


@pytest.mark.parametrize(
    ("recipe", "own", "new"),
    [
        ("earlier_rows", [2, 0, 0, 1, 2, 0], [4, 1, 0, 0, 0]),
        ("time_since_last", [2, None, None, 2, 2, None], [4, 2, None, None, None]),
        ("time_since_first", [4, None, None, 2, 4, None], [8, 2, None, None, None]),
    ],
)
def test_only_strictly_earlier_rows_count(recipe, own, new):
    assert computed(recipe, timeline(TRAINING)) == own
    assert computed(recipe, timeline(TRAINING), timeline(NEW)) == new


@pytest.mark.parametrize(
    ("recipe", "own", "new"),
    [
        ("lag", [20, None, None, 10, 20, None], [40, 10, None, None, None]),
        ("change", [10, None, None, 10, 20, None], [10, 40, None, None, None]),
        ("window", [15, None, None, 10, 15, None], [30, 10, None, None, None]),
    ],
)
def test_only_strictly_earlier_values_count(recipe, own, new):
    assert computed(recipe, TRAINING, setting=3) == own
    assert computed(recipe, TRAINING, NEW, setting=3) == new


def test_recent_targets_are_those_of_strictly_earlier_rows():
    y = [1, 1, 0, 1, 0, 0]
    found = computed("entity_target", timeline(TRAINING), y=y, setting=3)
    assert found == pytest.approx([1 / 4, 0, 0, 0.5 / 3, 1 / 4, 0])
    found = computed("recent_target", {"day": TRAINING["day"]}, y=y, setting=1)
    assert found == pytest.approx([0.5 / 3, 0, 0.5 / 3, -0.5 / 3, 0.5 / 3, 0])


def test_in_time_a_rows_past_ends_where_its_period_begins():
    days = np.arange(100)
    found = computed("earlier_rows", {"day": days, "shop": ["a"] * 100}, times=days)
    assert found[10:] == (days[10:] // 10 * 10).tolist()


def test_one_huge_value_does_not_reach_another_entitys_window():
    training = {"price": [1e300, 1, 2], "day": [1, 1, 2], "shop": ["a", "b", "b"]}
    assert computed("window", training, setting=10) == [None, None, 1]
