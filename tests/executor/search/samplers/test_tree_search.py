import math

import pytest

from pipelore.executor.config import SearchConfig
from pipelore.executor.search.samplers.recommended import RecommendedSampler
from pipelore.executor.search.samplers.tree_search import TreeSearchSampler
from pipelore.pipelines.catalog import REFERENCE, shipped
from tests.executor.states import state_after, trial_of


def proposed(store, *others, turn="compose", **options):
    config = SearchConfig(late_after=1, late_turns=(turn,))
    state = state_after(store, trial_of(REFERENCE, 1.0), config=config, **options)
    return TreeSearchSampler(*others).propose(state, math.inf)


@pytest.mark.parametrize(("turn", "count"), [("compose", 1), ("tune", 0)])
def test_it_goes_before_other_candidates_only_in_its_turn(store, turn, count):
    assert len(proposed(store, RecommendedSampler(), turn=turn, trials=9)) == count


def test_it_composes_out_of_turn_when_nothing_else_is_left(store):
    [candidate] = proposed(store, turn="tune", trials=9)
    assert candidate.pipeline.id not in shipped()


@pytest.mark.parametrize(("elapsed", "count"), [(2, 0), (20, 1)])
def test_planning_keeps_to_its_share_of_the_time(store, elapsed, count):
    assert len(proposed(store, elapsed=elapsed)) == count
