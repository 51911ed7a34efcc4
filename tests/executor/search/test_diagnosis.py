from collections import Counter
from dataclasses import replace

import pytest
from msgspec import structs

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.diagnosis import Diagnoses, diagnose
from pipelore.pipelines.catalog import REFERENCE
from tests.executor.states import TASK, trial_of


@pytest.mark.parametrize(
    ("error", "fields", "diagnosis"),
    [
        (2.0, {"status": "timeout"}, "timeout"),
        (2.0, {"status": "out_of_memory"}, "out_of_memory"),
        (2.0, {"status": "failed", "error": "ValueError"}, "bad_input"),
        (2.0, {"status": "failed", "error": "Crash"}, None),
        (2.0, {"training_loss": 0.2}, "overfit"),
        (2.0, {"training_loss": 0.2, "status": "partial"}, "overfit"),
        (0.9, {"training_loss": 0.2}, None),  # it is the best so far, whatever its gap
        (2.0, {"training_loss": 1.9}, "underfit"),
        (1.0, {"training_loss": 0.95}, None),
    ],
)
def test_a_diagnosis(error, fields, diagnosis):
    assert diagnose(trial_of(REFERENCE, error, **fields), TASK.metric, 1.0) == diagnosis


def test_a_fit_that_did_not_converge_is_diagnosed():
    trial = replace(trial_of(REFERENCE, 1.0), converged=False)
    assert diagnose(trial, TASK.metric, 1.0) == "no_convergence"


def after_an_overfit(tally):
    diagnoses = Diagnoses("regression", TASK.metric, Counter(tally))
    diagnoses.expect(REFERENCE.id, [trial_of(REFERENCE, 1.0).outcome])
    diagnoses.review(trial_of(REFERENCE, 2.0, training_loss=0.1), Candidate(REFERENCE))
    return diagnoses, max(
        diagnoses.corrections_of(REFERENCE.id, 1.0), key=lambda each: each.expected_improvement
    )


@pytest.mark.parametrize("name", ["overfit: a stronger penalty", "overfit: fewer columns"])
def test_a_correction_that_helped_before_is_preferred(name):
    _, best = after_an_overfit({(name, True): 4, (name, False): 1})
    assert (best.correction, best.expected_improvement) == (name, 5 / 8)


@pytest.mark.parametrize(("error", "helped"), [(1.5, True), (2.5, False)])
def test_whether_it_helped_is_noted_and_only_a_help_is_corrected_again(error, helped):
    diagnoses, best = after_an_overfit({})
    diagnoses.expect(best.pipeline.id, [trial_of(REFERENCE, 1.0).outcome])
    noted = diagnoses.review(trial_of(best.pipeline, error, training_loss=0.1), best).outcome
    assert (noted.corrects, noted.correction, noted.helped) == (
        REFERENCE.id,
        best.correction,
        helped,
    )
    assert any(diagnoses.corrections_of(best.pipeline.id, 1.0)) == helped


@pytest.mark.parametrize(
    ("scores", "diagnosis"),
    [
        ({"rmse": (2.0, 2.0, 2.0), "r2": (0.6,)}, "underfit"),
        ({"rmse": (1.2, 0.5, 0.5), "r2": (0.6,)}, None),  # it leads, though not on the first fold
        ({"rmse": (2.0, 2.0, 2.0), "r2": (0.995,)}, None),
    ],
)
def test_neither_the_leader_nor_a_nearly_perfect_trial_is_underfit(scores, diagnosis):
    diagnoses = Diagnoses("regression", TASK.metric, Counter())
    diagnoses.expect(REFERENCE.id, [trial_of(REFERENCE, 1.0).outcome])
    trial = trial_of(REFERENCE, 2.0, training_loss=1.9)
    trial = replace(trial, outcome=structs.replace(trial.outcome, scores=scores))
    assert diagnoses.review(trial, Candidate(REFERENCE)).outcome.diagnosis == diagnosis
