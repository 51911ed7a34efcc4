import math
from collections import Counter

import pytest

from pipelore.executor.config import SearchConfig
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.tuning import LastTuningSampler, TuningSampler
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.catalog import EXTRA_TREES, FOR_LONG_RUNS, QUICKEST, REFERENCE
from pipelore.pipelines.mutations import doubting_labels, doubts_labels
from pipelore.pipelines.registry import algorithm_of
from tests.executor.states import state_after, trial_of

NO_NETWORKS = Restrictions(exclude="mlp")


def proposed(state, seconds=math.inf, times=100):
    return [each for _ in range(times) for each in LastTuningSampler().propose(state, seconds)]


@pytest.mark.parametrize(
    ("settings", "options", "is_due"),
    [
        ({}, {"elapsed": 600}, False),
        ({"fewest_trials_to_be_late": 1}, {"elapsed": 30}, False),
        ({"fewest_trials_to_be_late": 1}, {"elapsed": 70}, True),
        ({"fewest_trials_to_be_late": 1}, {"elapsed": 70, "trials": 9}, False),
        ({"late_after": 1}, {"trials": 9}, True),
        ({"late_after": 1, "late_turns": ("tune", "compose")}, {}, False),
        ({"late_after": 1}, {"restrictions": Restrictions(catalog_only=True)}, False),
    ],
)
def test_it_begins_after_many_trials_or_a_minute(store, settings, options, is_due):
    state = state_after(store, trial_of(REFERENCE, 1.0), config=SearchConfig(**settings), **options)
    assert bool(TuningSampler().propose(state, math.inf)) == is_due


@pytest.mark.parametrize(("budget", "is_due"), [(60, False), (61, True)])
def test_only_a_long_search_tunes_for_want_of_other_candidates(store, budget, is_due):
    assert bool(proposed(state_after(store, trial_of(REFERENCE, 1.0), budget=budget))) == is_due


def test_the_slow_pipelines_come_first_and_once(store):
    state = state_after(store, trial_of(REFERENCE, 1.0))
    assert [each.pipeline for each in proposed(state, times=1)] == list(FOR_LONG_RUNS)
    for pipeline in FOR_LONG_RUNS:
        state.start(Candidate(pipeline.enriched, reason="A test made it up."))
    assert {each.reason for each in proposed(state)} == {
        f"It is {REFERENCE.id} with other settings."
    }


@pytest.mark.parametrize(("error", "has_children"), [(1.2, True), (3.0, False)])
def test_a_model_outside_the_blend_is_tuned_if_it_is_close(store, error, has_children):
    trials = trial_of(REFERENCE, 1.0), trial_of(EXTRA_TREES, error)
    candidates = proposed(state_after(store, *trials, restrictions=NO_NETWORKS))
    counts = Counter(algorithm_of(each.pipeline) for each in candidates)
    assert counts["lightgbm"] > 75
    assert bool(counts["extra_trees"]) == has_children


def test_a_pruned_model_is_tuned_if_its_first_fold_was_close(store):
    pruned = pruned_at(EXTRA_TREES, 1.1)
    state = state_after(store, trial_of(REFERENCE, 1.0), pruned, restrictions=NO_NETWORKS)
    assert "extra_trees" in {algorithm_of(each.pipeline) for each in proposed(state)}


def pruned_at(pipeline, loss):
    return trial_of(pipeline, loss, status="partial", scores={"rmse": (loss, None, None)})


def test_features_and_doubts_that_were_given_up_do_not_come_back(store):
    given_up = pruned_at(REFERENCE.enriched, 0.9), pruned_at(doubting_labels(EXTRA_TREES), 0.9)
    state = state_after(store, trial_of(REFERENCE, 1.0), *given_up, restrictions=NO_NETWORKS)
    children = [each.pipeline for each in proposed(state)]
    assert children
    assert not any(each.is_enriched or doubts_labels(each) for each in children)


def test_a_tie_does_not_go_by_which_trial_ended_first(store):
    tied = [pruned_at(each, 1.1) for each in (EXTRA_TREES, QUICKEST)]
    one, other = (
        proposed(state_after(store, trial_of(REFERENCE, 1.0), *each, restrictions=NO_NETWORKS))
        for each in (tied, tied[::-1])
    )
    assert one == other


def test_a_variation_must_fit_in_a_share_of_the_time(store):
    parent = trial_of(REFERENCE, 1.0, fit_seconds=10.0, predict_seconds=0.0)
    state = state_after(store, parent, restrictions=NO_NETWORKS)

    def rates(seconds):
        candidates = proposed(state, seconds / state.config.tuned_share)
        return {each.pipeline.steps[-1].parameters["rate"] for each in candidates}

    assert (rates(9), rates(15), rates(25)) == (set(), {0.1}, {0.1, 0.05})
