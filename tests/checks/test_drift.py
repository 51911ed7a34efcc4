import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from pipelore.checks.drift import drift_from_training, drift_over_time, spreads_of
from pipelore.checks.sample import Sample
from pipelore.checks.spread import Spread, shifts
from tests.samples import customers, task_of

CHANGES = {
    "spend": lambda values: values + 1,
    "age": lambda values: values.mask(np.arange(len(values)) % 2 == 0),
    "plan": lambda values: values.replace("pro", "gold"),
}


def ordered(problem="regression"):
    return customers(problem, 800).sort_values("joined", ignore_index=True)


def over_time(frame):
    return list(drift_over_time(Sample.of(task_of(frame, time="joined"))))


@pytest.mark.parametrize("name", CHANGES)
def test_a_column_that_changes_is_named(name):
    frame, spreads = ordered(), spreads_of(Sample.of(task_of(customers(rows=800, seed=1))))
    assert list(drift_from_training(spreads, task_of(frame).features)) == []
    frame.loc[560:, name] = CHANGES[name](frame.loc[560:, name])
    [at_prediction] = drift_from_training(spreads, task_of(frame).features[560:])
    assert at_prediction.columns == over_time(frame)[0].columns == (name,)


def test_a_relation_that_changes_is_found_though_no_column_does():
    frame = ordered()
    frame.loc[560:, "spend"] *= -1
    [finding] = over_time(frame)
    assert finding.columns == ("spend",)
    assert finding.evidence["worsening"] > 1


def test_a_few_rows_are_no_evidence_of_drift():
    task = task_of(ordered())
    moved = task.features[:20].assign(spend=9.0)
    assert list(drift_from_training(spreads_of(Sample.of(task)), moved)) == []


def test_the_rows_of_a_group_are_not_each_evidence_of_drift():
    def visits(seed):
        patients = customers(rows=60, seed=seed).assign(patient=range(60))
        return patients.loc[patients.index.repeat(12)]

    spreads = spreads_of(Sample.of(task_of(visits(0), group="patient")))
    later = task_of(visits(1), group="patient").features
    assert list(drift_from_training(spreads, later)) == []
    [finding] = drift_from_training(spreads, later.assign(spend=later["spend"] + 1.5))
    assert finding.columns == ("spend",)


@pytest.mark.parametrize("name", ["spend", "plan", "joined"])
@pytest.mark.parametrize("rows", [5, 200])
def test_a_column_that_is_suddenly_empty_is_named(name, rows):
    task = task_of(ordered())
    new = task.features.sample(rows, random_state=0)
    new[name] = new[name].mask([True] * rows)
    [finding] = drift_from_training(spreads_of(Sample.of(task)), new)
    assert finding.columns == (name,)
    assert f"is empty in all {rows} rows" in finding.message


def test_a_column_that_was_mostly_empty_may_be_so_in_a_few_rows():
    task = task_of(ordered().assign(spend=lambda frame: frame.spend.where(frame.index % 10 == 0)))
    assert list(drift_from_training(spreads_of(Sample.of(task)), task.features[1:9])) == []


def test_streaks_are_seldom_taken_for_drift():
    random, task, alarms = np.random.default_rng(0), task_of(ordered(), time="joined"), 0
    for _ in range(30):
        streaks = pd.Series(lfilter([1], [1, -0.95], random.normal(size=800)))
        spread = Spread.of(streaks[:560], in_time_order=True)
        alarms += bool(shifts({"spend": spread}, task.features.assign(spend=streaks)[560:]))
    assert alarms <= 3


def test_spreads_hold_no_cell_of_the_table():
    random = np.random.default_rng(0)
    frame = customers(rows=300)[["y"]].assign(
        email=[f"person{each}@example.org" for each in random.integers(25, size=300)],
        salary=random.integers(30_000, 120_000, 300),
    )
    spreads = spreads_of(Sample.of(task_of(frame)))
    assert b"person" not in msgspec.json.encode(spreads)
    edges = np.array(spreads["salary"].edges)
    assert not np.isin(edges, frame.salary).any()
    assert frame.salary.quantile(0.05) < edges.min() < edges.max() < frame.salary.quantile(0.95)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e12])
@pytest.mark.parametrize("share", [0.03, 0.5, 0.97])
def test_both_values_of_a_flag_have_a_bin_whatever_their_unit(unit, share):
    flags = pd.Series(unit * (np.arange(100) < 100 * share))
    assert sorted(filter(None, Spread.of(flags).counts)) == sorted(flags.value_counts())


def test_a_spread_of_the_first_release_still_finds_drift():
    stored = b'{"counts": [300, 200, 0, 0], "labels": ["basic", "pro"]}'
    spreads = {"plan": msgspec.json.decode(stored, type=Spread)}
    usual = pd.DataFrame({"plan": pd.Categorical(60 * ["basic"] + 40 * ["pro"])})
    assert shifts(spreads, usual) == {}
    assert shifts(spreads, usual[60:]) == {"plan": 0.6}


def test_a_small_shift_of_a_column_of_mostly_zeros_is_found():
    values = pd.Series(np.r_[np.zeros(380), np.arange(1.0, 41, 2)])
    assert list(shifts({"x": Spread.of(values)}, pd.DataFrame({"x": values + 1}))) == ["x"]
