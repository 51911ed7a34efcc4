import msgspec
import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.predictor.conformal import Conformal


def rows(count, seed):
    """The noise is four times as large at the site `far`."""
    random = np.random.default_rng(seed)
    site, x = random.choice(["near", "farsecret"], count), random.uniform(0, 987.654, count)
    y = x + random.normal(size=count) * np.where(site == "near", 1, 4)
    return pd.DataFrame({"site": pd.Categorical(site), "x": x}), x, y


def fitted(features, predictions, y, **options):
    defaults = {"units": None, "is_symmetric": False, "lowest": None}
    parts = np.arange(len(y)) % 3
    return Conformal.fit(features, predictions, y, parts=parts, **defaults | options)


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_everywhere_and_widen_where_errors_are_large(level):
    features, predictions, y = rows(20_000, 1)
    lower, upper = fitted(*rows(3_000, 0)).bounds(features, predictions, level)
    is_near, covered = features["site"] == "near", (lower <= y) & (y <= upper)
    for part in (is_near, ~is_near):
        assert covered[part].mean() == pytest.approx(level, abs=0.04)
    assert 3 < (upper - lower)[~is_near].mean() / (upper - lower)[is_near].mean() < 5


def test_it_keeps_no_label_and_no_extreme_value():
    features, predictions, y = rows(1_000, 0)
    stored = msgspec.msgpack.encode(fitted(features, predictions, y))
    assert b"secret" not in stored
    assert f"{features['x'].max():.6f}"[:-1].encode() not in stored


def test_a_few_groups_with_errors_of_their_own_widen_the_interval():
    features, predictions, _ = rows(1_200, 0)
    groups = np.arange(1_200) // 60
    y = predictions + np.random.default_rng(2).normal(size=20)[groups] + features["x"] % 0.2
    widths = [
        np.subtract(
            *fitted(features, predictions, y.to_numpy(), units=units).bounds(
                features, predictions, 0.8
            )
        )
        for units in (None, groups)
    ]
    assert widths[1].mean() < 1.03 * widths[0].mean() < 0


def test_across_time_the_bias_of_one_period_is_not_taken_for_the_next_one_s():
    features, predictions, y = rows(600, 0)
    lower, upper = fitted(features, predictions, y + 5, is_symmetric=True).bounds(
        features, predictions, 0.9
    )
    assert predictions - lower == pytest.approx(upper - predictions)


def test_a_target_that_stops_at_zero_gets_no_negative_bound():
    features, predictions, y = rows(600, 0)
    lower, _ = fitted(features, predictions, y, lowest=0.0).bounds(features, 0 * predictions, 0.9)
    assert lower.min() == 0


def test_a_level_that_the_rows_cannot_show_is_refused():
    features, predictions, y = rows(30, 0)
    conformal = fitted(features, predictions, y)
    assert np.isfinite(conformal.bounds(features, predictions, 0.93)).all()
    with pytest.raises(PipeloreError, match=r"199 rows.*0\.935 at most"):
        conformal.bounds(features, predictions, 0.99)
