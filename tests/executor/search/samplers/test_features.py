from dataclasses import replace

import pytest

from pipelore.executor.search.schedulers import CountScheduler, ListScheduler, TimeScheduler
from pipelore.features.feature import Feature
from pipelore.features.screening import Screening, ScreeningRequest
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.mutations import capped
from tests.executor.states import SPLITS, state_after, trial_of
from tests.samples import regression_pipelines

RATIO = Feature("ratio", ("spend", "age"))
FOUND, NOTHING = (Screening(kept, (), (), 50, 50) for kept in ({RATIO: 0.2}, {}))


def played(scheduler, error=1.0, /, screening=FOUND, most=14, **ending):
    """The requests of a search whose plain trials are off by 2, and its enriched by `error`."""
    requests = []
    while len(requests) < most and (request := scheduler.choose([])):
        is_enriched = request.pipeline.is_enriched
        own = {"enriches": request.pipeline.plain.id, **ending} if is_enriched else {}
        splits = request.splits or SPLITS
        trial = trial_of(request.pipeline, error if is_enriched else 2.0, splits, **own)
        if isinstance(request.features, ScreeningRequest):
            trial = replace(trial, screenings=(screening,) * 3)
        scheduler.observe(trial)
        requests.append(request)
    return [each for each in requests if each.splits is None]


def enriched_among(requests):
    return [each for each in requests if each.pipeline.is_enriched]


@pytest.fixture
def state(store):
    return state_after(store, trial_of(REFERENCE, 2.0), features=True)


@pytest.mark.parametrize(("error", "fewest", "most"), [(1.0, 8, 14), (2.0, 3, 6), (3.0, 1, 1)])
def test_one_trial_screens_and_others_follow_as_far_as_features_help(state, error, fewest, most):
    first, *later = enriched_among(played(TimeScheduler(state), error))
    assert (first.pipeline, type(first.features)) == (REFERENCE.enriched, ScreeningRequest)
    assert all(each.features_for(0) == (RATIO,) for each in later)
    assert fewest <= 1 + len(later) <= most
    assert state.feature_gain() == pytest.approx(1 - error / 2)


@pytest.mark.parametrize(
    "ending",
    [
        {"status": "timeout"},
        {"status": "out_of_memory"},
        {"status": "failed", "error": "ValueError"},
        {"status": "partial", "screening": NOTHING},
        {"screening": NOTHING},
    ],
    ids=["timeout", "out of memory", "failed", "pruned", "nothing kept"],
)
@pytest.mark.parametrize("trials", [None, 14])
def test_a_screening_that_gives_no_features_is_not_repeated(store, ending, trials):
    state = state_after(store, trial_of(REFERENCE, 2.0), features=True, trials=trials)
    requests = played((CountScheduler if trials else TimeScheduler)(state), 3.0, **ending)
    assert len(enriched_among(requests)) == 1
    assert len(requests) > 8
    assert not any(entry.pipeline.is_enriched for entry, _ in state.leaderboard.ensemble().members)


def test_a_screening_whose_boosting_was_cut_still_gives_its_features(state):
    scheduler = TimeScheduler(state)
    asked = scheduler.choose([]).pipeline
    cut = replace(trial_of(capped(asked, 9), 1.0), cut_from=asked, screenings=(FOUND,) * 3)
    scheduler.observe(cut)
    assert state.features.sets.features == (RATIO,)


def test_a_pipeline_that_failed_is_not_the_one_to_screen(store):
    failed = trial_of(REFERENCE, 2.0, status="failed", error="ValueError")
    scheduler = TimeScheduler(state_after(store, failed, features=True))
    plain, second = played(scheduler, most=2)
    assert second.pipeline == plain.pipeline.enriched != REFERENCE.enriched


def test_named_pipelines_wait_for_the_screening(store):
    first, second, third = regression_pipelines(3).values()
    scheduler = ListScheduler(
        state_after(store), [first.enriched, second.enriched, third], "Named."
    )
    assert scheduler.choose([]).pipeline == first.enriched
    assert scheduler.choose([first.enriched.id]).pipeline == third
    assert scheduler.choose([first.enriched.id]) is None
    scheduler.observe(replace(trial_of(first.enriched, 1.0), screenings=(FOUND,) * 3))
    assert scheduler.choose([]).features_for(2) == (RATIO,)
