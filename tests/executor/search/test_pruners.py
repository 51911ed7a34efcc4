import numpy as np
import pytest

from pipelore.executor.search.pruners import LoserPruner, reason_to_prune
from pipelore.executor.workers.jobs import Fit
from pipelore.features.feature import Feature
from pipelore.features.screening import Screening
from tests.executor.states import SPLITS, TASK, state_after, trial_of
from tests.samples import regression_pipelines

A, B, C = regression_pipelines(3).values()
NOISE = np.random.default_rng(0).normal(size=(2, TASK.rows))


def first_fold(errors, **fields):
    trial, rows = trial_of(C, errors), len(SPLITS.folds[0].validation)
    scores = {"rmse": trial.outcome.scores["rmse"][0]}
    return Fit(trial.prediction[:rows], scores, None, 1.0, 0.0, 1.0, None, **fields)


@pytest.mark.parametrize(
    ("errors", "single", "is_dropped"),
    [
        (3 * NOISE[0], False, True),
        (0.9 * NOISE[0], False, False),
        (NOISE[0] + 0.05 * NOISE[1], True, False),  # behind by less than chance
        (-3 * NOISE[0], False, False),  # poor alone, but its errors cancel the leader's
        (-3 * NOISE[0], True, True),
    ],
)
def test_only_a_clear_loser_that_adds_nothing_is_dropped(store, errors, single, is_dropped):
    state = state_after(store, trial_of(A, NOISE[0]), trial_of(B, 2 * NOISE[0]), single=single)
    assert bool(LoserPruner().should_prune(state, first_fold(errors))) == is_dropped


def test_a_pipeline_that_is_too_slow_for_the_model_is_dropped(store):
    state = state_after(store, trial_of(A, 1.0), max_latency=10_000)
    assert reason_to_prune(state, first_fold(0.1, row_seconds=1.0)) is None
    assert reason_to_prune(state, first_fold(0.1, row_seconds=20.0)).kind == "too_slow"


@pytest.mark.parametrize(
    ("errors", "kept", "kind"),
    [(0.9, ["x"], None), (3.0, ["x"], "behind"), (0.9, [], "no_features")],
)
def test_the_screening_trial_is_judged_by_its_twin_and_not_by_the_leader(store, errors, kept, kind):
    state = state_after(store, trial_of(A, 0.1 * NOISE[0]), trial_of(B, NOISE[0]))
    state.features.for_trial(B.enriched)
    screening = Screening({Feature("fraction", (name,)): 0.1 for name in kept}, (), (), 9, 9)
    reason = reason_to_prune(state, first_fold(errors * NOISE[0], screening=screening))
    assert (reason and reason.kind) == kind
