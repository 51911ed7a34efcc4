import math

from pipelore.executor.search.samplers.team import TeamSampler
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.pipelines.catalog import REFERENCE
from tests.executor.states import SPLITS, TASK, state_after, state_for
from tests.metalearn.recommend.test_earlier_versions import THEIRS, add

LOSSES = {THEIRS[0].id: 0.9, THEIRS[1].id: 0.8, THEIRS[2].id: 0.95, REFERENCE.id: 1.0}
COLUMNS = [column.name for column in TASK.columns]


def test_the_best_two_of_last_year_come_first_and_cite_it(store):
    add(store, LOSSES, columns=COLUMNS)
    state = state_after(store)
    first, second = TeamSampler().propose(state, math.inf)
    assert (first.pipeline, second.pipeline) == (THEIRS[1], THEIRS[0])
    state.start(first)
    assert "last year" in state.started[first.pipeline.id].why()
    assert TeamSampler().propose(state, math.inf) == [second]


def test_they_leave_half_of_the_time_to_others(store):
    add(store, LOSSES, columns=COLUMNS)
    state = state_after(store)
    seconds = state.forecast.seconds(THEIRS[1])
    assert TeamSampler().propose(state, 2.1 * seconds)
    assert not TeamSampler().propose(state, 1.9 * seconds)


def test_the_users_restrictions_hold_for_them(store):
    add(store, LOSSES, columns=COLUMNS)
    restrictions = Restrictions(exclude="neighbours")
    context = context_for(KnowledgeCache(store), TASK, SPLITS.protocol, restrictions)
    assert TeamSampler().propose(state_for(context), math.inf) == []
