import numpy as np
import pandas as pd
import pytest

from pipelore.pipelines.build import build, fit
from pipelore.pipelines.library_calls import estimator_of
from pipelore.pipelines.operators import models
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.truth import Truth

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(size=(1_600, 2)), columns=["a", "b"])
NOISE = RANDOM.normal(size=1_600)
COUNTS = RANDOM.poisson(np.exp(6 * X["a"] + 2 * X["b"] - 4)).astype(float)
TARGETS = {
    "pinball": 9 * X["a"] + NOISE**5,
    "poisson": COUNTS,
    "mape": np.exp(5 * X["a"] + 0.5 * NOISE),
    "spearman": np.exp(8 * X["a"] * X["b"] + 2 * NOISE),
}
LIGHTGBM = models.lightgbm(rate=0.2, leaves=4)


def predicted(model, y, objective):
    columns = [Column(name, "numeric") for name in X]
    pipeline = build(PipelineSpec((model,)), columns, "regression", 0, objective)
    return fit(pipeline, X[:800], y[:800]).predict(X[800:])


def is_a_gain(name, model, y):
    metric, truth = METRICS[name], Truth(y[800:])
    own, usual = (metric.score(truth, predicted(model, y, each)) for each in (name, None))
    return metric.loss(own) < 0.98 * metric.loss(usual)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("pinball", LIGHTGBM),
        ("poisson", LIGHTGBM),
        ("poisson", models.xgboost(rate=0.2, depth=2)),
        ("poisson", models.linear()),
        ("mape", LIGHTGBM),
        ("mape", models.linear()),
        ("spearman", LIGHTGBM),
    ],
)
def test_training_on_the_metric_beats_post_processing_alone(name, model):
    assert is_a_gain(name, model, np.asarray(TARGETS[name]))


def test_a_negative_target_is_weighted_for_mape():
    assert is_a_gain("mape", LIGHTGBM, -np.asarray(TARGETS["mape"]))


def test_ranks_are_predicted_in_the_targets_units():
    y = np.asarray(1_000 + 50 * X["a"])
    assert predicted(models.linear(), y, "spearman") == pytest.approx(y[800:], abs=3)
    skewed = predicted(models.linear(), np.asarray(1_000.5 + X["a"] + X["b"]), "spearman")
    assert len(set(skewed)) == len(skewed)


def test_one_count_among_zeros_still_gives_a_model():
    y = (np.arange(1_600) == 7).astype(float)
    for model in (LIGHTGBM, models.linear()):
        assert 0 <= np.median(predicted(model, y, "poisson")) < 0.01


@pytest.mark.parametrize(
    ("model", "objective", "ending"),
    [
        (models.linear(), "pinball", "at 0.5, rows are weighted again towards the median."),
        (models.catboost(), "poisson", "rsm falls below 1."),
        (models.linear(), "poisson", "For Poisson deviance, it is a Poisson regression."),
    ],
)
def test_an_estimators_note_says_what_it_trains_on(model, objective, ending):
    assert estimator_of(PipelineSpec((model,)), "regression", objective).note.endswith(ending)
