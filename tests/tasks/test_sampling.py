import numpy as np
import pandas as pd
import pytest

from pipelore.executor.ensemble.blend import fit_blend
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.sizing import sampled
from pipelore.tasks.splits import as_scored, split
from pipelore.tasks.truth import Truth
from tests.samples import task_of

ROWS = 80_000
FRAUD = pd.DataFrame({"x": np.random.default_rng(0).normal(size=ROWS)})
FRAUD["y"], FRAUD["day"] = np.arange(ROWS) % 500 == 0, np.arange(ROWS) % 997


@pytest.mark.parametrize("options", [{}, {"time": "day"}])
def test_a_sample_keeps_a_rare_class_and_weighs_the_rest_up(options):
    task = task_of(FRAUD, **options)
    whole = split(task, folds=1, seed=0)
    sample, y = sampled(task, whole, 2_000), task.truth.y
    [full], [fold] = whole.folds, sample.folds
    assert (len(fold.train), len(fold.validation)) == (2_000, 10_000)
    assert y[fold.train].sum() == y[full.train].sum()
    assert y[fold.validation].sum() == y[full.validation].sum()
    share = np.average(y[fold.train], weights=fold.train_weights)
    assert share == pytest.approx(y[full.train].mean())
    scored = as_scored(task, sample).truth[fold.validation]
    assert scored.mean(scored.y) == pytest.approx(y[full.validation].mean())
    assert set(fold.train) <= set(sampled(task, whole, 4_000).folds[0].train)


def test_a_sampled_period_stays_in_time_order():
    task = task_of(FRAUD.assign(y=FRAUD["x"] ** 2), time="day")
    [fold] = sampled(task, split(task, folds=1, seed=0), 2_000).folds
    assert len(fold.validation) == 10_000
    assert (np.diff(task.times[fold.validation]) >= 0).all()


def test_a_blend_is_chosen_on_every_row_of_a_rare_class():
    y = (np.arange(60_000) % 600 == 1).astype(int)  # which every second or fourth row would miss
    blind, seeing = np.full(len(y), 1e-5), np.where(y, 0.9, 1e-3)
    predictions = np.array([np.c_[1 - each, each] for each in (blind, seeing)])
    assert fit_blend(predictions, Truth(y), METRICS["roc_auc"]).weights[1] > 0.8


def test_the_seed_changes_the_folds_of_unequal_groups():
    group = np.repeat(np.arange(40), np.arange(40) + 2)
    task = task_of(FRAUD[: len(group)].assign(y=lambda f: f["x"] ** 2, g=group), group="g")
    first, second = (split(task, folds=5, seed=seed).folds for seed in (0, 1))
    assert not {tuple(f.validation) for f in first} & {tuple(f.validation) for f in second}
    sizes = [len(fold.validation) for fold in first]
    assert max(sizes) < 1.5 * min(sizes)
