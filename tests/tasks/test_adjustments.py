from dataclasses import replace

import numpy as np
import pytest

from pipelore.tasks.adjustments import Adjustment, cross_fitted
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.truth import Truth

ROWS = 4_000


def fitted(name, y, prediction, weights=None):
    return METRICS[name].adjustment_rule(Truth(y, weights), prediction)


def test_a_mean_becomes_a_quantile_also_where_errors_grow_with_it():
    random = np.random.default_rng(0)
    mean = random.uniform(1, 20, ROWS)
    y = mean * random.exponential(size=ROWS)
    is_covered = y <= fitted("pinball:0.9", y, mean).apply(mean)
    assert [is_covered[mean < 5].mean(), is_covered[mean > 15].mean()] == pytest.approx(
        [0.9, 0.9], abs=0.025
    )


def test_a_low_quantile_of_counts_is_not_negative():
    random = np.random.default_rng(0)
    mean = random.uniform(0, 9, ROWS)
    adjustment = fitted("pinball:0.1", random.poisson(mean).astype(float), mean)
    assert adjustment.offset < 0
    assert adjustment.apply(mean).min() == 0


def test_no_factor_has_a_lower_mape():
    random = np.random.default_rng(0)
    y, values, weights = random.lognormal(size=(3, 200))
    truth, mape = Truth(y, weights), METRICS["mape"]
    best = mape.compute(truth, fitted("mape", y, values, weights).apply(values))
    assert best <= min(mape.compute(truth, each * values) for each in np.linspace(0.01, 2, 400))


def test_an_impossible_rate_gets_the_floor_that_the_counts_ask_for():
    y, values = np.tile([0.0] * 9 + [1.0] + [2.0] * 10, 5), np.tile([-1.0] * 10 + [2.0] * 10, 5)
    assert fitted("poisson", y, values).floor == pytest.approx(0.105)


@pytest.mark.parametrize("as_classes", [False, True])
def test_cut_points_beat_rounding(as_classes):
    random, kappa = np.random.default_rng(0), METRICS["quadratic_kappa"]
    skill = random.normal(size=ROWS)
    y = np.digitize(skill + 1.5 * random.normal(size=ROWS), [-2.5, -1, 1, 2.5])
    mean = np.polyval(np.polyfit(skill, y, 1), skill)
    prediction, rounded = mean, mean.round()
    if as_classes:
        closeness = np.exp(-((mean[:, None] - np.arange(5)) ** 2) / 1.5)
        prediction = rounded = closeness / closeness.sum(axis=1, keepdims=True)
    assert kappa.score(Truth(y), prediction) > kappa.compute(Truth(y), rounded) + 0.07


def test_only_the_targets_own_levels_are_predicted():
    y = np.array([0.0, 10, 20, 50] * 5)
    assert set(fitted("quadratic_kappa", y, y / 3).apply(np.arange(-99, 99.0))) == {0, 10, 20, 50}


def test_a_record_gets_the_adjustment_without_its_levels():
    whole = Adjustment(2.0, -1.0, levels=(3.0, 7.0))
    assert whole.without_levels().levels == ()
    assert whole.without_levels().with_levels_of(np.array([7.0, 3, 7])) == whole
    assert Adjustment(2.0).with_levels_of(np.arange(3)) == Adjustment(2.0)


@pytest.mark.parametrize("name", ["pinball:0.9", "mape", "poisson", "quadratic_kappa"])
def test_no_row_decides_its_own_adjustment(name):
    y, values = np.random.default_rng(0).integers(1, 9, (2, 50)) - np.array([[0.0], [3.0]])
    rule, other = METRICS[name].adjustment_rule, np.r_[1_000, y[1:]]
    first, second = (cross_fitted(rule, Truth(each), values) for each in (y, other))
    assert first[0] == second[0]


@pytest.mark.parametrize("name", ["pinball:0.9", "mape", "poisson", "quadratic_kappa"])
def test_a_constant_prediction_has_a_finite_score(name):
    assert np.isfinite(METRICS[name].score(Truth(np.arange(1.0, 300)), np.zeros(299)))


@pytest.mark.parametrize("name", ["pinball:0.9", "pinball", "mape", "quadratic_kappa"])
def test_the_drift_of_one_period_is_not_carried_into_the_next(name):
    random, rule = np.random.default_rng(0), METRICS[name].for_one_period().adjustment_rule
    values = random.uniform(20, 30, ROWS)
    y = (values + random.normal(size=ROWS)).round()
    usual, drifted = (replace(rule(Truth(each), values), levels=None) for each in (y, y + 5))
    assert drifted.apply(values) == pytest.approx(usual.apply(values), rel=0.01)
    unbiased = replace(fitted(name, y, values), levels=None)
    assert usual.apply(values) == pytest.approx(unbiased.apply(values), rel=0.01)
