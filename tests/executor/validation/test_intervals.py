from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score, make_scorer

from pipelore.executor.ensemble.blend import cross_fit, fit_blend
from pipelore.executor.validation.intervals import interval_of
from pipelore.executor.validation.jackknife import Jackknife, blocks_of
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.scorer_metric import with_scorer
from pipelore.tasks.splits import Fold, split
from pipelore.tasks.truth import Truth
from tests.samples import task_of


def task_with(rows, classes=False, **columns):
    """A task whose target the test replaces. Each of `columns` fills the option of its name."""
    x = np.random.default_rng(0).normal(size=rows)
    frame = pd.DataFrame({"x": x, "y": x > 0 if classes else x + 0.5, **columns})
    return task_of(frame, **{name: name for name in columns})


def interval(task, splits, y, prediction, metric="rmse", weights=None):
    task = replace(task, truth=Truth(y, weights), metric=METRICS[metric])
    return interval_of(task, splits, prediction, Jackknife(task, splits).estimate(prediction))


def covers(found, loss):
    return found.losses[0] <= loss <= found.losses[1]


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize("drift", [0.0, 1.0], ids=["a random walk", "a trend"])
def test_the_interval_holds_for_the_coming_period(folds, drift):
    task, random, hits = task_with(450, time=np.arange(450) + 0.5), np.random.default_rng(0), []
    splits = split(task, folds=folds, seed=0)
    for _ in range(60):
        y = random.normal(drift, 1, 580).cumsum() + random.normal(size=580)
        last_seen = [np.full(len(each.validation), y[each.train[-1]]) for each in splits.folds]
        found = interval(task, splits, y[:450], np.concatenate(last_seen))
        hits.append(covers(found, rmse(y[450:] - y[449])))
    assert np.mean(hits) >= 0.85
    assert "coming period" in found.remark


def test_steady_periods_give_a_narrow_interval():
    task = task_with(2_000, time=np.arange(2_000) + 0.5)
    splits, y = split(task, folds=5, seed=0), np.random.default_rng(0).normal(size=2_000)
    low, high = interval(task, splits, y, np.zeros(len(splits.validated))).losses
    assert 0.75 < low < 1 < high < 1.4


def test_periods_are_periods_in_a_file_sorted_by_store():
    task = task_with(600, time=np.tile(np.arange(200), 3) + 0.5)
    splits, y = split(task, folds=1, seed=0), task.times - 150
    [fold], zeros = splits.folds, np.zeros(len(splits.validated))
    by_store = replace(splits, folds=(Fold(fold.train, np.sort(fold.validation)),))
    blocks = pd.Series(task.times[by_store.validated]).groupby(blocks_of(by_store, 4, task.times))
    assert (blocks.max().to_numpy()[:-1] < blocks.min().to_numpy()[1:]).all()
    expected = interval(task, splits, y, zeros).losses
    assert interval(task, by_store, y, zeros).losses == pytest.approx(expected)


def test_the_interval_holds_for_a_batch_of_new_groups():
    task, random, hits = task_with(400, group=np.arange(400) // 10), np.random.default_rng(0), []
    splits = split(task, folds=5, seed=0)
    for _ in range(100):
        y = np.repeat(random.normal(size=50), 10) + random.normal(0, 0.5, 500)
        found = interval(task, splits, y[:400], np.zeros(400))
        hits.append(covers(found, rmse(y[400:])))
    assert np.mean(hits) >= 0.88
    assert "10 new groups" in found.remark
    in_blocks = interval(replace(task, group=None), splits, y[:400], np.zeros(400))
    assert "about 100 new rows" in in_blocks.remark


@pytest.mark.parametrize(("rows", "sigma", "given"), [(100, 0.3, 1), (100, 1.3, 0), (1_000, 1, 1)])
def test_a_skewed_target_is_covered_or_gets_no_interval(rows, sigma, given):
    task, random = task_with(rows), np.random.default_rng(0)
    splits, mean = split(task, folds=5, seed=0), np.exp(sigma**2 / 2)
    true = mean * np.sqrt(np.expm1(sigma**2))
    samples = random.lognormal(0, sigma, (80, rows))
    found = [interval(task, splits, y, np.full(rows, mean)) for y in samples]
    assert np.mean([not each.losses or covers(each, true) for each in found]) >= 0.9
    assert np.mean([bool(each.losses) for each in found]) == pytest.approx(given, abs=0.05)
    assert all("cannot be estimated" in each.remark for each in found if not each.losses)


def test_a_perfect_accuracy_gets_the_exact_binomial_interval():
    task = task_with(100, classes=True)
    splits, y = split(task, folds=5, seed=0), task.truth.y
    found = interval(task, splits, y, np.eye(2)[y[splits.validated]], "accuracy")
    assert found.losses == pytest.approx((0, 1 - 0.025 ** (1 / 100)))


def test_three_positives_allow_no_interval():
    task = task_with(100, classes=True)
    splits, y = split(task, folds=5, seed=0), (np.arange(100) < 3).astype(int)
    found = interval(task, splits, y, np.eye(2)[y[splits.validated]], "roc_auc")
    assert found.losses is None
    assert "only 3 validated rows" in found.remark


def test_weights_decide_where_the_interval_lies():
    task = task_with(1_000, classes=True)
    splits, y = split(task, folds=5, seed=0), task.truth.y
    never = np.tile([1.0, 0.0], (1_000, 1))
    found = interval(task, splits, y, never, "accuracy", weights=np.where(y, 1.0, 99.0))
    assert covers(found, 0.01)
    assert found.losses[1] < 0.03


def test_dated_rows_get_an_interval_for_the_coming_period_from_random_folds():
    task, random, hits, widenings = task_with(900), np.random.default_rng(0), [], []
    splits, zeros = split(task, folds=5, seed=0), np.zeros(900)
    for _ in range(60):
        y = random.normal(size=1_200)
        own = replace(task, truth=Truth(y[:900]))
        given = own, splits, zeros, Jackknife(own, splits).estimate(zeros)
        plain, dated = interval_of(*given), interval_of(*given, np.arange(900))
        hits.append(covers(dated, rmse(y[900:])))
        widenings.append(np.ptp(dated.losses) / np.ptp(plain.losses))
    assert np.mean(hits) >= 0.9
    assert 1.5 < np.median(widenings) < 2.7
    assert "coming period" in dated.remark


def test_a_scorers_interval_does_not_depend_on_the_size_of_its_class_factors():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=150), "y": random.choice(list("abc"), 150)})
    task = with_scorer(task_of(frame), make_scorer(cohen_kappa_score))
    splits = split(task, folds=3, seed=0)
    prediction = (
        np.eye(3)[task.truth.y[splits.validated]] * 0.3 + random.dirichlet([1] * 3, 150) * 0.7
    )
    loss = Jackknife(task, splits).estimate(prediction)
    plain, scaled = (interval_of(task, splits, prediction * each, loss) for each in (1, 3))
    assert scaled.losses == pytest.approx(plain.losses)


def drawn(name, rows, random):
    """A target and a fair model's prediction, which still needs the metric's post-processing."""
    signal, noise = random.normal(size=(2, rows))
    if name in ("precision", "recall", "mcc", "brier"):
        chance = expit(1.5 * signal - 2)
        return (random.random(rows) < chance).astype(int), np.c_[1 - chance, chance]
    if name == "quadratic_kappa":
        return (signal + noise).round().clip(-2, 2), signal
    if name == "poisson":
        return random.poisson(np.exp(signal + noise / 2)).astype(float), np.exp(signal + 1 / 8)
    return np.exp((signal + noise) / 2), np.exp(signal / 2)


@pytest.mark.parametrize(
    "name",
    [
        *("precision", "recall", "mcc", "brier", "quadratic_kappa"),
        *("mape", "poisson", "pinball:0.9", "pearson", "spearman"),
    ],
)
def test_the_interval_holds_after_post_processing(name):
    metric, random, hits = METRICS[name], np.random.default_rng(0), []
    new_y, new = drawn(name, 10_000, random)
    task = replace(task_with(300, classes=new.ndim == 2), metric=metric)
    splits = split(task, folds=3, seed=0)
    for _ in range(40):
        y, prediction = drawn(name, 300, random)
        applied = cross_fit(
            prediction[None, splits.validated], replace(task, truth=Truth(y)), splits
        ).applied
        found = interval(task, splits, y, applied, name)
        kept = fit_blend(prediction[None], Truth(y), metric)
        hits.append(
            not found.losses or covers(found, metric.loss_on(Truth(new_y), kept.apply(new[None])))
        )
    assert np.mean(hits) >= 0.85
