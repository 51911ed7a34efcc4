from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from scipy.special import expit, logit

from pipelore.executor.ensemble.blend import Bounds, calibrated, fit_blend
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.validation.jackknife import Jackknife
from pipelore.executor.validation.validator import Validator
from pipelore.pipelines.catalog import catalog
from pipelore.predictor.postprocess import temperature_scaled
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.splits import split
from pipelore.tasks.truth import Truth
from pipelore.tasks.validation_table import with_validation
from tests.executor.states import SPLITS, TASK, trial_of
from tests.samples import customers, task_of

FIRST, SECOND = catalog("regression")[:2]
NOISE = np.random.default_rng(1).normal(size=(2, 300))
NOISE /= np.sqrt((NOISE**2).mean(axis=1, keepdims=True))


def assessed(*trials, single=False, optimism=0.0):
    validator = Validator(TASK, SPLITS, lambda entry: entry.seconds)
    leaderboard = Leaderboard(TASK, SPLITS, single, favourite=validator.favourite)
    for trial in trials:
        leaderboard.add(trial)
    return validator.assess(leaderboard.ensemble(), optimism)


def test_the_margin_is_that_of_a_mean_where_the_metric_is_one():
    task = task_of(customers("regression", 4_000), metric="mae")
    splits, random = split(task, folds=5, seed=0), np.random.default_rng(0)
    jackknife, y = Jackknife(task, splits), task.truth.y[splits.validated]
    margins = [jackknife.estimate(y + random.normal(9, size=4_000)).margin for _ in range(20)]
    assert np.mean(margins) == pytest.approx(2.09 / 4_000**0.5, rel=0.1)


def test_the_rows_of_a_group_count_as_one():
    frame = customers("regression", 600).assign(person=np.arange(600) // 20)
    errors = np.random.default_rng(0).normal(9, size=30)[frame["person"]]

    def margin(**options):
        task = task_of(frame, metric="mae", **options)
        splits = split(task, folds=3, seed=0)
        return Jackknife(task, splits).estimate((task.truth.y + errors)[splits.validated]).margin

    assert margin(group="person") > 3 * margin()


@pytest.mark.parametrize(
    ("error", "seconds", "words", "chosen"),
    [
        (1.02, 1.0, "should take 33% of the time", SECOND),
        (1.02, 2.9, "not clearly cheaper", FIRST),
        (2.00, 1.0, "clearly beats the runner-up", FIRST),
    ],
)
def test_the_cheaper_is_preferred_only_if_they_cannot_be_told_apart(error, seconds, words, chosen):
    trials = trial_of(FIRST, NOISE[0]), trial_of(SECOND, error * NOISE[1], fit_seconds=seconds)
    assessment = assessed(*trials, single=True)
    assert words in assessment.verdicts[1]
    [(member, _)] = assessment.ensemble.members
    assert member.pipeline == assessment.single.pipeline == chosen
    assert assessment.score >= member.lead.score(TASK.metric) - 1e-9


def test_a_model_no_better_than_a_constant_is_called_so():
    assert assessed(trial_of(FIRST, NOISE[0])).beats_a_constant
    guess = assessed(trial_of(FIRST, TASK.truth.y.mean() + 0.1 * NOISE[0] - TASK.truth.y))
    assert not guess.beats_a_constant
    assert "do not rely on it" in guess.verdicts[0]


def test_the_interval_moves_with_what_earlier_runs_hide():
    plain, later = (assessed(trial_of(FIRST, NOISE[0]), optimism=each) for each in (0, 0.5))
    assert plain.interval[0] < plain.score < plain.interval[1]
    assert later.interval == pytest.approx(np.add(plain.interval, 0.5))


def test_timid_probabilities_are_sharpened_for_log_loss_alone():
    random = np.random.default_rng(0)
    true = random.dirichlet([1, 1, 1], 5_000)
    truth = Truth((random.random((5_000, 1)) > true.cumsum(axis=1)).sum(axis=1))
    timid = temperature_scaled(true, 1 / 1.5)[None]

    def inverse_temperature(metric):
        given = timid, truth, METRICS[metric], Bounds()
        return calibrated(fit_blend(*given), *given).inverse_temperature

    assert inverse_temperature("log_loss") == pytest.approx(1.5, abs=0.1)
    assert inverse_temperature("roc_auc") == 1


def test_a_saved_model_applies_its_temperature(run):
    frame = customers("multiclass")
    model = run(task_of(frame), trials=1).model
    plain = replace(model, record=structs.replace(model.record, inverse_temperature=1.0))
    assert model.record.inverse_temperature != 1
    expected = temperature_scaled(plain.estimate(frame), model.record.inverse_temperature)
    np.testing.assert_allclose(model.estimate(frame), expected)


def test_a_long_tail_is_not_flattered_by_a_mean_over_folds():
    errors = np.where(np.arange(300) == 0, 300**0.5 * 10, 0.0)
    assert assessed(trial_of(FIRST, errors)).score == pytest.approx(10)


@pytest.mark.parametrize("metric", ["rmse", "r2", "roc_auc"])
def test_noise_does_not_beat_a_constant_on_a_target_that_drifts(run, metric):
    random = np.random.default_rng(0)
    rise = np.arange(400) / 400
    y = random.random(400) < rise if metric == "roc_auc" else 200 * rise + random.normal(size=400)
    frame = pd.DataFrame({"x": random.normal(size=400), "day": 1_000 + np.arange(400), "y": y})
    result = run(task_of(frame, time="day", drop=["day"], metric=metric), trials=2)
    assert not result.assessment.beats_a_constant
    assert [each.columns for each in result.findings if each.kind == "drift"] == [("y",)]


def test_the_constant_guess_is_the_best_for_the_metric(run):
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"x": random.normal(size=400)})
    codes = noise.assign(y=["once", "also once", *random.choice(list("abcde"), 398)])
    result = run(task_of(codes, metric="balanced_accuracy"), trials=1)
    assert (
        "not clearly better than a constant guess, which scores 0.2." in result.record.verdicts[0]
    )
    amounts = np.tile([1.0, 2, 3, 100], 100)
    weighted = task_of(
        noise.assign(y=amounts, w=amounts), problem="regression", metric="mae", weight="w"
    )
    # Guessing 100 costs (99 + 2 * 98 + 3 * 97) / 106.
    assert "which scores 5.528" in run(weighted, trials=1).record.verdicts[0]


def test_the_groups_of_a_validation_table_count_as_one_each():
    frame = customers("regression", 300).assign(person=np.arange(300) // 60)
    later = customers("regression", 300, seed=1).assign(person=9 + np.arange(300) // 60)
    errors = np.repeat([1.0, 3, 5, 7, 9], 60)

    def margin(**options):
        task, splits = with_validation(task_of(frame, metric="mae", **options), later, 0)
        return Jackknife(task, splits).estimate(task.truth.y[splits.validated] + errors).margin

    assert margin(group="person") == pytest.approx(
        2.776 * np.std([1, 3, 5, 7, 9], ddof=1) / 5**0.5, rel=0.01
    )
    assert margin() < 1


@pytest.mark.parametrize(("metric", "share"), [("f1", 0.85), ("accuracy", 0.1)])
@pytest.mark.parametrize("signal", [0.0, 1.0])
def test_the_verdict_looks_at_the_ranking_before_it_blames_the_features(metric, share, signal):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    chances = expit(signal * x + logit(share))
    frame = pd.DataFrame({"x": x, "y": (random.random(600) < chances).astype(int)})
    task = task_of(frame, metric=metric, positive=1)
    splits, said = split(task, folds=5, seed=0), expit(0.5 * x + logit(share))
    leaderboard = Leaderboard(task, splits)
    prediction = np.c_[1 - said, said][splits.validated]
    leaderboard.add(replace(trial_of(FIRST, 1.0), splits=splits, prediction=prediction))
    verdict = Validator(task, splits, lambda _: 1.0).assess(leaderboard.ensemble()).verdicts[0]
    assert "not clearly better than a constant guess" in verdict
    assert ("little signal" in verdict, "than chance (ROC AUC" in verdict) == (
        not signal,
        bool(signal),
    )
