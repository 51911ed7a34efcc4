import numpy as np
import pandas as pd
import pytest

from pipelore.executor.ensemble.blend import cross_fit, fit_blend
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.splits import split
from pipelore.tasks.truth import Truth
from tests.samples import task_of


def as_probabilities(positive):
    return np.stack([1 - positive, positive], axis=-1)


def test_errors_that_cancel_are_blended_and_a_useless_trial_is_not():
    y = np.linspace(0, 1, 50)
    blend = fit_blend(np.array([y + 1, y - 1, y + 9]), Truth(y), METRICS["rmse"])
    assert blend.weights.tolist() == [0.5, 0.5, 0]


def test_trials_that_the_rows_cannot_tell_apart_share_the_weight():
    random = np.random.default_rng(0)
    y, alike = random.normal(size=60), random.normal(0, 0.1, size=(4, 60))
    assert fit_blend(alike, Truth(y), METRICS["rmse"]).weights.max() <= 0.6


def test_a_nearly_exact_trial_shares_nothing_with_a_poor_one():
    random = np.random.default_rng(0)
    predictions = random.normal(size=(2, 30)) * [[0.01], [1.0]]
    assert fit_blend(predictions, Truth(np.zeros(30)), METRICS["rmse"]).weights.tolist() == [1, 0]


def test_the_threshold_for_f1_is_tuned():
    y = (np.arange(100) >= 95).astype(int)
    timid = as_probabilities(np.where(y, 0.2, 0.02))[None]
    blend = fit_blend(timid, Truth(y), METRICS["f1"])
    assert (blend.apply(timid).argmax(axis=1) == y).all()


def test_the_estimate_is_not_flattered_by_picking_among_many():
    random = np.random.default_rng(0)
    task = task_of(pd.DataFrame({"x": random.normal(size=200), "y": [0, 1] * 100}))
    splits = split(task, folds=5, seed=0)
    truth = task.truth[splits.validated]
    guesses = as_probabilities(random.random((120, 200)))
    assert task.metric.score(truth, fit_blend(guesses, truth, task.metric).apply(guesses)) > 0.7
    assert cross_fit(guesses, task, splits).score == pytest.approx(0.5, abs=0.1)
