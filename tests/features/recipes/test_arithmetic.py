import numpy as np
import pytest

from tests.features.samples import computed

A, B, C = [6, 1, np.nan, np.nan], [-2, 0, 3, np.nan], [2, 2, 5, np.nan]


@pytest.mark.parametrize(
    ("recipe", "inputs", "expected"),
    [
        ("difference", (A, B), [8, 1, None, None]),
        ("absolute_difference", (B, A), [8, 1, None, None]),
        ("ratio", (A, B), [-3, None, None, None]),
        ("product", (A, B), [-12, 0, None, None]),
        ("product", ([1e300], [1e300]), [None]),
        ("sum", (A, B), [4, 1, 3, None]),
        ("product_of_three", (A, B, C), [-24, 0, None, None]),
        ("total", (A, B, C), [6, 3, 8, None]),
        ("nonzero_count", ([0, 2.0], [0, -1.0], [3, np.nan]), [1, 2]),
        ("least", (A, B, C), [-2, 0, 3, None]),
        ("greatest", (A, B, C), [6, 2, 5, None]),
        ("deviation", (A, B, C), [(32 / 3) ** 0.5, (2 / 3) ** 0.5, 1, None]),
        ("share_of_total", (C, A, B), [1 / 3, 2 / 3, 5 / 8, None]),
        ("missing_count", (A, B, ["a", None, "b", None]), [0, 1, 1, 3]),
        ("missing_pattern", (A, B, ["a", None, "b", None]), [0, 1, 4, 7]),
        ("fraction", ([19.99, 1_000.99, 5, np.nan],), [0.99, 0.99, 0, None]),
        ("roundness", ([2.5, 7, 70, 7_000, np.nan],), [0, 1, 2, 4, None]),
    ],
)
def test_known_values(recipe, inputs, expected):
    assert computed(recipe, dict(zip("abc", inputs, strict=False))) == pytest.approx(expected)


def test_leading_digits():
    assert computed("leading_digits", {"zip": [90_210, 99]}, setting=100) == [902, 0]
