"""What the last step does for every learner: objectives, the floor at zero, and weights."""

import numpy as np
import pandas as pd
import pytest

from pipelore.pipelines.build import build, fit
from pipelore.pipelines.operators import models, preparation
from pipelore.pipelines.parts.adapters import stops_at_zero
from pipelore.pipelines.registry import operators
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import task_of

pytestmark = pytest.mark.filterwarnings("ignore")
LEARNERS = (
    models.lightgbm(rate=0.2),
    models.lightgbm(rate=0.2, leaves=4, linear_leaves=True),
    models.xgboost(rate=0.2, depth=3),
    models.catboost(rate=0.2, depth=3),
    models.extra_trees(trees=30),
    models.linear(),
    models.sparse_linear(),
    models.kernel_ridge(landmarks=50),
)


def fitted(frame, model, objective=None, **given):
    task, steps = task_of(frame), (preparation.standardise(), model)
    built = build(PipelineSpec(steps), task.columns, task.problem, 0, objective)
    return fit(built, frame, frame["y"], **given)


def claims(seed):
    """A fifth of the rows cost far more, so the mean lies well above the median."""
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, 500)
    y = 5 + 10 * x + random.normal(size=500) + 60 * (random.random(500) < 0.2)
    return pd.DataFrame(random.normal(size=(500, 4))).add_prefix("noise").assign(x=x, y=y)


@pytest.mark.parametrize("model", LEARNERS, ids=lambda step: step.operator)
@pytest.mark.parametrize(
    ("objective", "loss"),
    [
        ("mae", lambda y, found: np.abs(y - found).mean()),
        ("rmsle", lambda y, found: np.mean((np.log1p(y) - np.log1p(found)) ** 2)),
    ],
    ids=["mae", "rmsle"],
)
def test_the_metric_reaches_the_learner(model, objective, loss):
    seen, unseen = claims(0), claims(1)
    told, untold = (fitted(seen, model, each).predict(unseen) for each in (objective, None))
    assert loss(unseen["y"], told) < 0.9 * loss(unseen["y"], untold)


@pytest.mark.parametrize("model", [models.linear(), operators()["LinearRegression"]()])
def test_counts_of_one_or_more_are_never_predicted_below_zero(model):
    x = np.random.default_rng(0).normal(size=300)
    frame = pd.DataFrame({"x": x, "y": 1 + np.round(10 * np.exp(x))})
    assert fitted(frame, model).predict(frame).min() == 0


def test_only_a_target_that_plainly_stops_at_zero_is_held_there():
    random = np.random.default_rng(0)
    assert stops_at_zero(random.lognormal(size=300))
    assert stops_at_zero(random.normal(5, 4, 300).clip(0, 8))
    assert stops_at_zero(random.poisson(30, 300).astype(float))
    assert not stops_at_zero(np.linspace(100.5, 8.5, 300))
    assert not stops_at_zero(np.r_[-0.5, random.lognormal(size=300)])


@pytest.mark.parametrize("model", [models.xgboost(rate=0.3), models.linear(), models.svm()])
def test_the_scale_of_weights_changes_nothing(model):
    frame, weights = claims(0), np.linspace(0.5, 1.5, 500)
    small, large = (fitted(frame, model, weights=weights * unit) for unit in (1, 256))
    np.testing.assert_allclose(small.predict(frame), large.predict(frame))


@pytest.mark.parametrize(
    "model",
    [
        models.xgboost(rate=0.2),
        models.random_forest(trees=40, leaf=5),
        operators()["LinearDiscriminantAnalysis"](),
    ],
    ids=lambda step: step.operator,
)
def test_a_sample_with_all_rows_of_a_rare_class_gives_the_whole_tables_probabilities(model):
    random, y = np.random.default_rng(0), np.repeat([0, 1], [600, 150])
    frame = pd.DataFrame({"x": random.normal(size=750) + 2 * y, "y": y})
    pipeline = fitted(frame, model, weights=np.where(y, 1, 100))
    chances = pipeline.predict_proba(pd.DataFrame({"x": random.normal(size=2_000)}))[:, 1]
    assert chances.mean() == pytest.approx(150 / 60_000, rel=0.6)
    assert pipeline.predict_proba(frame[y == 1])[:, 1].mean() > 5 * chances.mean()


def test_relabelling_applies_temperature_scaling():
    frame = claims(0).assign(y=lambda table: table["y"] > 11)
    pipeline = fitted(frame, models.linear())
    squares = pipeline.predict_proba(frame) ** 2
    pipeline[-1].relabel(pipeline.classes_, np.ones(2), inverse_temperature=2.0)
    np.testing.assert_allclose(
        pipeline.predict_proba(frame), squares / squares.sum(axis=1)[:, None]
    )
