import numpy as np
import pandas as pd
import pytest

from pipelore.pipelines.build import build, fit
from pipelore.pipelines.catalog import EXTRAPOLATING, REFERENCE
from tests.samples import task_of

STEADY_AMOUNT, STEADY_RATE = EXTRAPOLATING
STEPS = np.repeat(np.arange(40), 10)
X = np.random.default_rng(0).normal(size=400)
NOISE = np.random.default_rng(1).normal(size=400)


def error_later(pipeline, frame):
    """The RMSE on the last quarter, after training on the rest in shuffled order."""
    task = task_of(frame[STEPS < 30].sample(frac=1, random_state=0), time="t")
    model = build(pipeline, task.columns, "regression", seed=0)
    fit(model, task.features, task.truth.y, times=task.times)
    later = frame[STEPS >= 30]
    return np.sqrt(np.mean((model.predict(later) - later["y"]) ** 2))


@pytest.mark.parametrize(
    "time",
    [
        pd.Timestamp("2021-03-01") + pd.to_timedelta(7 * STEPS, "D"),
        1985 + STEPS,
        STEPS,
        1.7e9 + STEPS,
    ],
    ids=["date", "year", "counter", "unix"],
)
def test_a_linear_trend_is_extrapolated(time):
    frame = pd.DataFrame({"x": X, "t": time, "y": 100 + 3 * STEPS + 5 * np.abs(X) + NOISE})
    assert error_later(STEADY_AMOUNT, frame) < 2.5
    assert error_later(REFERENCE, frame) > 15


def test_exponential_growth_is_extrapolated():
    frame = pd.DataFrame({"x": X, "t": STEPS, "y": np.exp(STEPS / 10 + 0.1 * X + 0.02 * NOISE)})
    assert error_later(STEADY_RATE, frame) < 0.1 * frame["y"][STEPS >= 30].mean()


def test_each_store_keeps_its_own_slope():
    store = np.arange(400) % 2
    y = 200 + np.where(store, 2, -2) * STEPS + NOISE
    frame = pd.DataFrame({"store": np.array(["north", "south"])[store], "t": STEPS, "y": y})
    assert error_later(STEADY_AMOUNT, frame) < 2.5


def test_without_a_column_of_time_it_is_plain_boosting():
    frame = pd.DataFrame({"x": X, "y": 5 * X + NOISE})
    model = build(STEADY_AMOUNT, task_of(frame).columns, "regression", seed=0)
    assert fit(model, frame, frame["y"], times=STEPS).score(frame, frame["y"]) > 0.9
