import numpy as np
import pytest

from pipelore.checks.drift import drift_from_training, drift_over_time, spreads_of
from pipelore.checks.sample import Sample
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
