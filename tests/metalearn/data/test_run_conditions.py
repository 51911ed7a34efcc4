"""What a run teaches later ones depends on the conditions on which its pipelines competed."""

import pytest
from msgspec import structs

from pipelore.executor.options import RunOptions
from pipelore.executor.results.run_record import setup_of
from pipelore.executor.search.warm_start import WarmStart
from pipelore.kg.records import RunRecord
from pipelore.metalearn.data.run_conditions import RunConditions
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.splits import split
from tests.samples import PROTOCOL, customers, outcome, regression_pipelines, solved, task_of

TASK = task_of(customers("regression"))
WINNER, LOSER = regression_pipelines(2)
LINEAR = Restrictions(only="linear")


def remember(store, metric="rmse", **options):
    """A run in which one pipeline was dropped after its first fold."""
    facts = {"task": "task", "protocol": PROTOCOL.id, "seed": 0, "started": "2024"}
    run = RunRecord(id="r", metric=metric, setup=setup_of(TASK, RunOptions(**options)), **facts)
    dropped = outcome("task", LOSER, 2.0, run="r", status="partial")
    outcomes = [outcome("task", WINNER, 1.0, run="r"), dropped]
    store.write(structs.replace(solved({"task": [1, 2]}), outcomes=outcomes, runs=[run]))


def settled(store, protocol=PROTOCOL, metric="rmse", **options):
    conditions = RunConditions.of(metric, RunOptions(**options).as_recorded())
    return set(WarmStart.read(store, "task", protocol, METRICS[metric], conditions).settled)


@pytest.mark.parametrize(
    "conditions", [{"single": True}, {"max_latency": 5}, {"metric": "r2"}, {"restrictions": LINEAR}]
)
def test_only_what_lost_under_equal_conditions_is_skipped(store, conditions):
    remember(store, **conditions)
    assert settled(store, **conditions) == {WINNER, LOSER}
    assert settled(store) == set()


@pytest.mark.parametrize(
    "change", [{"commoner_is_positive": True}, {"version": 9}, {"objective": "mae"}]
)
def test_outcomes_under_other_conditions_do_not_skip_a_pipeline(store, change):
    remember(store)
    assert settled(store, structs.replace(PROTOCOL, seed=1)) == {WINNER, LOSER}
    assert settled(store, structs.replace(PROTOCOL, **change)) == set()


def test_a_restricted_run_is_evidence_only_for_the_algorithms_it_compared(run, store):
    run(TASK, trials=2, restrictions=LINEAR)
    assert {each.blend_weight for each in store.outcomes()} == {None}
    other = task_of(customers("regression", seed=1))
    protocol = split(other, folds=3, seed=0).protocol
    past_tasks = [
        context_for(KnowledgeCache(store), other, protocol, restrictions).recommender.neighbours
        for restrictions in (Restrictions(), LINEAR)
    ]
    assert past_tasks == [0, 1]
