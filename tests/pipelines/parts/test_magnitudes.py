"""The unit and the offset of a column or a target change nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from pipelore.pipelines.build import build
from pipelore.pipelines.operators import features, models
from pipelore.pipelines.operators.preparation import date_parts, target_means
from pipelore.pipelines.parts.magnitudes import Rescaling, rescaled
from pipelore.pipelines.registry import operators
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import task_of

FOREST = models.random_forest(trees=15, columns=1.0)
TREES = (
    FOREST,
    models.lightgbm(rate=0.3, leaf=5),
    models.xgboost(rate=0.3),
    models.catboost(rate=0.3, depth=3),
    operators()["DecisionTreeRegressor"](),
)
MOVES = [(1e-10, 0), (1e-60, 0), (1e40, 0), (1, 1.7e9), (1e9, 1.7e18)]
A, B = np.random.default_rng(0).normal(size=(2, 300))


def score(frame, *steps):
    model = build(PipelineSpec(steps), task_of(frame).columns, "regression", seed=0)
    model.fit(frame[:200], frame["y"][:200])
    return r2_score(frame["y"][200:], model.predict(frame[200:]))


@pytest.mark.parametrize("model", TREES, ids=lambda step: step.operator)
def test_of_features_and_of_the_target(model):
    plain = pd.DataFrame({"a": A, "b": B, "y": A + B})
    expected = score(plain, model)
    for unit, offset in MOVES:
        assert score(plain * unit + offset, model) == pytest.approx(expected, abs=0.03)


def test_of_dates_that_are_seconds_apart():
    when = pd.Timestamp("2024-05-01 10:00:30") + pd.to_timedelta(5 * A, "s")
    assert score(pd.DataFrame({"when": when, "y": A}), date_parts(), FOREST) > 0.9


@pytest.mark.parametrize("step", [target_means(), features.forest_scores()])
def test_of_features_made_from_the_target(step):
    shop = (3 * A).round().clip(-6, 6)
    frame = pd.DataFrame({"shop": [f"s{each}" for each in shop], "y": shop + 0.1 * B})
    tiny = frame.assign(y=1e-12 * frame["y"])
    assert score(tiny, step, FOREST) == pytest.approx(score(frame, step, FOREST), abs=0.03)


def test_a_generated_column_that_is_mostly_tiny_does_not_drown_the_others():
    frame = pd.DataFrame({"a": A, "b": B + 9 * (np.arange(300) % 3), "y": A})
    assert score(frame, features.mixture_memberships(), models.linear()) > 0.9


def test_ordinary_columns_are_left_alone():
    X = np.c_[A, 1990 + 10 * B, 1e6 * np.exp(A), A > 2, np.full(300, 7.0), np.full(300, np.nan)]
    assert len(Rescaling.of(X).changed) == 0


def test_a_few_small_cells_among_zeros_are_magnified_and_a_long_tail_is_not_lost():
    X = np.zeros((5_000, 2))
    X[1, 0], X[:, 1] = 1e-12, np.logspace(-80, 0, 5_000)
    assert rescaled(X)[1, 0] > 0.01
    assert rescaled(X)[:, 1].max() < 1e12
