import numpy as np
import pytest

from tests.features.samples import computed


def ridge(matrix, y, penalty):
    matrix, y = np.array(matrix, float), np.array(y) - np.mean(y)
    return np.linalg.solve(matrix.T @ matrix + penalty * np.eye(matrix.shape[1]), matrix.T @ y)


def test_words_have_effects_whatever_their_case_and_order():
    y, half = [1, 1, 0], 0.5**0.5
    tea, jam = ridge([[1, 0], [half, half], [0, 1]], y, 2)
    new = {"basket": ["JAM; tea", "tea figs", "figs", "", None]}
    found = computed("item_effects", {"basket": ["tea", "tea, jam", "jam"]}, new, y=y)
    assert found == pytest.approx([half * (tea + jam), half * tea, 0, 0, 0], abs=1e-6)


def test_a_team_has_one_strength_on_either_side():
    y = [1, 1, 0]
    a, b, c = ridge([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], y, 2)
    played = {"home": ["a", "b", "c"], "away": ["b", "c", "a"]}
    new = {"home": ["a", "b", "new", None], "away": ["c", "a", "a", None]}
    assert computed("strength", played, new, y=y) == pytest.approx([a - c, b - a, -a, 0], abs=1e-6)


def test_the_effects_of_several_keys_add_up():
    y = [1, 0, 0]
    a, b, one, two = ridge([[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 1]], y, 8)
    training, new = (
        {"shop": list("aab"), "till": [1, 2, 2]},
        {"shop": list("ban"), "till": [1, 9, 2]},
    )
    found = computed("joint_effects", training, new, y=y)
    assert found == pytest.approx([b + one, a, two], abs=1e-6)
