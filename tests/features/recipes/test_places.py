import numpy as np
import pytest

from tests.features.samples import computed

LINE = {"lat": [0.0] * 6, "lon": [0, 1, 2, 10, 11, np.nan]}
NEW = {"lat": [0, 3, np.nan, 1e300], "lon": [0.0, 6, 0, 0]}


def test_distance_and_bearing():
    journeys = {"a": [0, 0, 51.5], "b": [0, 179.5, -0.13], "c": [-90, 0, 48.86]}
    journeys["d"] = [0, -179.5, 2.35]
    assert computed("distance", journeys) == pytest.approx([10_007.5, 111.2, 343], abs=0.5)
    assert computed("bearing", journeys) == pytest.approx([180, 90, 148], abs=0.5)


def test_rotation_and_distance_from_the_centre():
    assert computed("rotation", {"lat": [2], "lon": [0]}, setting=30) == pytest.approx([1])
    assert computed("from_centre", LINE, NEW) == pytest.approx([2, 5, None, 1e300])


def test_nearest_rows():
    near = {name: [values[0], *values[2:]] for name, values in NEW.items()}
    assert computed("sparseness", LINE, near, setting=3) == [1, None, None]
    found = computed("neighbours_target", LINE, near, y=[1, 0, 1, 1, 1, 1], setting=2)
    assert found == [0.5, None, None]
    priced = LINE | {"price": [2, np.nan, 4, 9, 9, 9]}
    assert computed("neighbours_value", priced, near | {"price": [0] * 3}, setting=2)[0] == 3
