"""A run that is stopped, starved of time or held to a latency still ends with a model."""

import threading
import time

import pytest
from sklearn.model_selection import KFold

from pipelore.executor.config import SearchConfig
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.run import execute
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.catalog import QUICKEST
from tests.related_rows import visits
from tests.samples import customers, task_of
from tests.tasks.given import given_task

FRAME = customers(rows=300)


def stopped_after(count, task, store, pool):
    stop, heard = threading.Event(), []

    def on_trial(trial, _):
        heard.append(trial)
        if len(heard) == count:
            stop.set()

    if not count:
        stop.set()
    plan = plan_run(task, RunOptions(budget=3_600))
    return execute(plan, store, pool, time.monotonic(), on_trial, stop=stop)


def test_a_stopped_run_has_the_best_model_so_far(store, pool):
    result = stopped_after(2, task_of(FRAME), store, pool)
    assert (result.record.status, result.record.score > 0.9) == ("stopped", True)
    assert (result.model.predict(FRAME) == FRAME["y"]).mean() > 0.85
    assert "timeout" not in {each.status for each in store.outcomes()}


def test_a_run_that_is_stopped_before_any_trial_has_no_model(store, pool):
    with pytest.raises(KeyboardInterrupt):
        stopped_after(0, task_of(FRAME), store, pool)


def test_a_stopped_run_does_not_pass_off_the_flattered_score(store, pool):
    record = stopped_after(1, task_of(visits()), store, pool).record
    assert [each.score is None for each in record.scores] == [False, True]
    assert (record.score, record.interval) == (None, None)


@pytest.mark.parametrize(("rows", "trained"), [(300, None), (3_000, 1_000)])
def test_a_budget_that_ends_before_any_trial_gives_a_quick_model(run, rows, trained):
    result = run(task_of(customers(rows=rows)), budget=0.01, config=SearchConfig(grace_seconds=0))
    assert result.model.weights == {QUICKEST.id: 1}
    assert result.plan.splits.protocol.trained == trained
    assert result.record.score > 0.8
    assert any("The budget ended before a trial did" in each for each in result.notices)


@pytest.mark.slow
def test_a_latency_that_is_not_met_gives_the_fastest_model(run):
    result = run(task_of(FRAME), trials=3, max_latency=0.001)
    [member] = result.model.record.members
    times = {id: e.lead.row_seconds for id, e in result.main.state.leaderboard.entries.items()}
    assert (member.pipeline.id, len(member.files)) == (min(times, key=times.get), 1)
    assert (result.record.status, result.meets_latency) == ("too_slow", False)
    assert result.latency > 1_000 * min(times.values())


@pytest.mark.slow
def test_a_run_tries_the_first_recommendation_or_says_why_not(run):
    linear = Restrictions(only="linear")
    results = [run(task_of(FRAME), trials=count, restrictions=linear) for count in (4, 2, 1)]
    assert results[0].record.picks[0][0] == results[0].task_context.first_recommended
    for result in results:
        id = result.task_context.first_recommended
        is_explained = any(id in each for each in result.record.decisions)
        assert is_explained == (id not in dict(result.record.picks))


def test_a_last_resort_keeps_to_the_given_folds(store, pool):
    task = given_task(customers(rows=2_400))
    options = RunOptions(budget=0.01, cv=KFold(3), config=SearchConfig(grace_seconds=0))
    result = execute(plan_run(task, options), store, pool, time.monotonic())
    [fold] = result.plan.splits.folds
    assert fold.validation.tolist() == list(range(1_600, 2_400))
    assert (len(fold.train), fold.train.max() < 1_600) == (1_000, True)
