import numpy as np
import pytest

from pipelore.features.recipes.groups import Levels
from tests.features.samples import computed

SHOPS = ["a", "a", "a", "b", None, None]
TRAINING = {"price": [1, 3, 8, 5, 2, np.nan], "shop": SHOPS}
NEW = {"price": [2.0, 2, 2, 2], "shop": ["new", "b", "a", None]}


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ("group_mean", [None, 5, 4, 2]),
        ("minus_group_mean", [None, -3, -2, 0]),
        ("over_group_mean", [None, 0.4, 0.5, 1]),
        ("group_deviation", [None, None, 13**0.5, None]),
        ("above_group_least", [None, -3, 1, 0]),
        ("over_group_greatest", [None, 0.4, 0.25, 1]),
        ("distinct_in_group", [None, 1, 3, 2]),
        ("pair_frequency", [0, 0, 0, 1]),
        ("share_in_group", [None, 0, 0, 0.5]),
    ],
)
def test_known_values_of_new_rows(recipe, expected):
    assert computed(recipe, TRAINING, NEW) == pytest.approx(expected)


def test_a_training_row_is_treated_as_a_new_one_would_be():
    assert computed("frequency", {"shop": SHOPS}) == [2, 2, 2, 0, 1, 1]
    assert computed("frequency", {"shop": SHOPS}, {"shop": NEW["shop"]}) == [0, 1, 3, 2]
    assert computed("group_mean", TRAINING) == [4, 4, 4, None, None, 2]


def test_a_target_mean_is_smoothed_towards_the_overall_mean():
    y, new = [2, 2, 0, 2, 1, 1], {"shop": NEW["shop"]}
    found = computed("target_mean", {"shop": SHOPS}, new, y=y, label=2)
    assert found == pytest.approx([0, 0.5 / 9, 0.5 / 11, -1 / 10])


def test_a_key_that_names_rows_tells_nothing_of_their_labels():
    y = np.arange(50) % 2
    assert set(computed("target_mean", {"id": np.arange(50)}, y=y)) == {0}


def test_combinations_of_large_keys_stay_apart():
    keys = [np.random.default_rng(seed).permutation(70_000).astype(float) for seed in range(3)]
    levels = Levels()
    assert levels.fit_transform(None, *keys).tolist() == list(range(70_000))
    assert set(levels.transform(keys[0], keys[1], np.roll(keys[2], 1))) == {-1}
