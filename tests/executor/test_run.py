import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from sklearn.metrics import roc_auc_score

from pipelore.errors import PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.run import execute
from pipelore.executor.workers.pool import WorkerPool
from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.metalearn.profiles import profile
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.catalog import REFERENCE, catalog, general, shipped
from pipelore.pipelines.registry import algorithm_of, operators
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.stored import load_pipeline
from pipelore.tasks.sizing import sampled
from pipelore.tasks.splits import split
from tests.samples import customers, task_of

LINEAR = catalog("binary")[1].id


def tried(result):
    return {row.pipeline for row in result.leaderboard}


@pytest.mark.slow
def test_each_outcome_is_in_the_graph_as_it_finishes(run, store):
    counts = []
    result = run(task_of(customers()), lambda *_: counts.append(store.stats().outcomes), trials=2)
    assert counts == [1, 2]
    assert store.runs() == [result.record]
    assert result.record.score > 0.9
    weights = {each.pipeline: each.blend_weight for each in store.outcomes() if each.blend_weight}
    assert weights == pytest.approx(result.model.weights, abs=1e-4)
    assert "has-dates" in store.tasks()[0].patterns


def test_the_graph_holds_no_cell(run, store):
    run(task_of(customers().replace({"pro": "secret plan", "yes": "secret label"})), trials=1)
    everything = store.tables(), store.tasks(), store.outcomes(), store.runs()
    assert "spend" in repr(everything)
    assert "secret" not in repr(everything)


@pytest.mark.slow
def test_the_same_seed_and_trials_give_the_same_model_and_write_nothing(run, store):
    frame, revision = customers("regression"), store.revision()
    first, second, reseeded = (
        run(task_of(frame), trials=3, write=False, seed=seed).model.predict(frame)
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, second)
    assert (first != reseeded).all()
    assert store.revision() == revision


@pytest.mark.slow
def test_a_repeated_run_refits_its_winner_and_spends_the_rest_on_new_pipelines(run):
    task = task_of(customers())
    first, second = run(task, trials=2), run(task, trials=2)
    assert tried(first) & tried(second) == {first.leaderboard[0].pipeline}
    assert len(tried(second)) == 2


def test_an_interrupted_run_keeps_its_outcomes(run, store):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(task_of(customers()), interrupt, trials=1)
    assert store.stats().outcomes == 1
    assert store.runs()[0].score is None


@pytest.mark.slow
def test_algorithms_can_be_restricted(run):
    only = Restrictions(only="Linear, neighbours", exclude=["neighbours"])
    result = run(task_of(customers()), trials=2, restrictions=only)
    assert {algorithm_of(shipped()[id]) for id in tried(result)} == {"linear"}


def test_a_budget_too_small_for_anything_still_gives_a_model(run):
    result = run(task_of(customers()), budget=0.01)
    assert tried(result) == {REFERENCE.id}
    assert result.record.score > 0.9


def test_an_unknown_pipeline_is_named(run):
    with pytest.raises(PipeloreError, match=f"Did you mean '{LINEAR}'"):
        run(task_of(customers()), pipelines=[LINEAR[:-1]])


def test_a_validation_table_is_scored_and_not_trained_on(run, store):
    held_out = customers(seed=1, rows=80)
    task = task_of(customers())
    result = run(task, pipelines=[LINEAR], validation=held_out[held_out.columns[::-1]])
    by_hand = roc_auc_score(held_out["y"] == "yes", result.model.estimate(held_out)[:, 1])
    assert result.leaderboard[0].score == pytest.approx(by_hand, abs=1e-5)
    assert result.record.score == pytest.approx(by_hand, abs=1e-5)
    assert [(each.id, each.rows) for each in store.tasks()] == [(task.id, 200)]
    assert store.protocols()[0].scheme == "given"


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["yes", "no", "maybe"], "class 'maybe'"), (["no"] * 3, "leaves ROC AUC undefined")],
)
def test_a_validation_table_that_cannot_be_scored_is_refused(labels, message):
    task = task_of(customers().replace({"yes": "aye"}))
    table = customers(rows=3).assign(y=labels).replace({"yes": "aye"})
    with pytest.raises(PipeloreError, match=message):
        plan_run(task, RunOptions(validation=table))


def test_a_bad_cell_is_blamed_on_the_validation_table():
    table = customers(seed=1).astype({"age": str})
    table.loc[2, "age"] = "about 40"
    with pytest.raises(PipeloreError, match=r"^--validation: Column 'age' has 'about 40' in row 3"):
        plan_run(task_of(customers()), RunOptions(validation=table))


def test_a_validation_table_must_not_be_the_training_table():
    task = task_of(customers(), time="joined")
    with pytest.raises(PipeloreError, match="in the training table too"):
        plan_run(task, RunOptions(validation=customers()))
    mixed = pd.concat([customers().head(10), customers(rows=90, seed=1)])
    copies, times = plan_run(task, RunOptions(validation=mixed)).notices
    assert "10% of its rows are copies" in copies
    assert "'joined' begins before" in times


def test_a_class_of_one_row_has_its_column(run):
    frame = pd.DataFrame({"x": np.arange(21.0) ** 2, "y": ["a"] * 10 + ["b"] * 10 + ["c"]})
    probabilities = run(task_of(frame), trials=2).model.estimate(frame)
    assert probabilities.shape == (21, 3)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_a_time_ordered_model_learns_from_the_latest_rows_too(run):
    days = np.arange(200.0) + 100
    frame = pd.DataFrame({"day": days, "y": np.where(days >= 285, 50.0, 0.0) + np.sin(days)})
    # One group spans all of the time, so that the last fold does not train on its early rows.
    frame["shop"] = np.where((days < 115) | (days > 297), 0, days // 5)
    frame.loc[:14, "y"] = -50
    result = run(task_of(frame, time="day", group="shop"), pipelines=[REFERENCE.id])
    assert result.model.predict(frame.iloc[[0, -1]]) == pytest.approx([-50, 50], abs=20)


def test_if_every_pipeline_fails_the_causes_are_listed(unruly, store, monkeypatch):
    monkeypatch.setitem(unruly.defaults, "act", "raise")
    general.cache_clear()
    plan = plan_run(task_of(customers()), RunOptions(restrictions=Restrictions(only="unruly")))
    with WorkerPool(1) as pool, pytest.raises(PipeloreError, match="1 failed with KeyError"):
        execute(plan, store, pool, time.monotonic())
    assert [outcome.status for outcome in store.outcomes()] == ["failed"]


@pytest.mark.parametrize(
    "options", [{"budget": 0}, {"budget": float("nan")}, {"budget": "30"}, {"trials": 0}]
)
def test_senseless_limits_are_refused(options):
    with pytest.raises(PipeloreError, match="must be"):
        RunOptions(**options)


def test_the_first_trial_is_under_way_before_the_table_is_profiled(run, pool, monkeypatch):
    events = []

    def noting(name, function):
        return lambda *arguments: events.append(name) or function(*arguments)

    monkeypatch.setattr(pool, "submit", noting("fit", pool.submit))
    monkeypatch.setattr(profile, "profile_of", noting("profile", profile.profile_of))
    run(task_of(customers()), budget=0.01)
    assert events == ["fit", "profile"]


@pytest.mark.slow
def test_a_single_pipeline_is_the_best_one_fitted_on_every_row(run):
    result = run(task_of(customers()), trials=3, single=True)
    [member] = result.model.record.members
    assert member.pipeline.id == result.leaderboard[0].pipeline
    [fitted] = map(load_pipeline, result.model.pickles.values())
    assert fitted[-1].doubt_ == 0.1 / 200


def test_a_limit_on_latency_that_leaves_room_keeps_every_fit(run):
    task = task_of(customers())
    assert len(run(task, pipelines=[LINEAR], max_latency=10**6).model.pickles) == 6


def test_a_goal_that_is_met_ends_the_run_and_one_that_cannot_be_is_refused(run, store):
    result = run(task_of(customers()), budget=600, goal=0.8)
    assert result.record.score >= 0.8
    assert {each.status for each in store.outcomes()} <= {"complete", "partial"}
    assert "goal of ROC AUC 0.8 was met" in result.record.decisions[-1]
    with pytest.raises(PipeloreError, match="ROC AUC is at most 1"):
        run(task_of(customers()), goal=90)


def test_bad_input_is_corrected_and_the_graph_learns_that_it_helped(run, store):
    bare = PipelineSpec((operators()["GaussianNB"](),))  # it cannot take missing cells
    records = [structs.replace(pipeline_record(bare), is_suggested=True)]
    store.write(Batch(pipelines=records, operators=operator_records(records)))
    result = run(task_of(customers()), trials=2, restrictions=Restrictions(only="bayes"))
    noted = {(o.status, o.diagnosis, o.corrects, o.correction, o.helped) for o in store.outcomes()}
    assert noted == {
        ("failed", "bad_input", None, None, None),
        ("complete", None, bare.id, "bad_input: clean input", True),
    }
    assert result.record.score > 0.85


@pytest.mark.slow
def test_a_large_table_is_tried_on_a_sample_and_its_winner_grows(store, pool):
    task = task_of(customers("regression", 3_000))
    options = RunOptions(budget=600, restrictions=Restrictions(only="mlp", catalog_only=True))
    whole = split(task, folds=1, seed=0)
    plan = replace(plan_run(task, options), whole=whole, splits=sampled(task, whole, 100))
    result = execute(plan, store, pool, time.monotonic())
    assert {each.trained for each in store.protocols()} > {100, 2_400}
    assert "on up to 3,000" in result.record.decisions[-1]
    assert result.record.score < 2.5


def test_the_members_of_a_blend_are_fitted_on_every_row_too(run):
    result = run(task_of(customers()), trials=2)
    for member, part in zip(result.model.record.members, result.record.recipe.parts, strict=True):
        assert part.is_refit
        assert (1 <= len(member.files) <= 6, member.first_counts) == (True, 4)


@pytest.mark.parametrize(("classes", "algorithm"), [(3, "lightgbm"), (12, "extra_trees")])
@pytest.mark.slow
def test_many_classes_open_with_a_pipeline_that_is_quick_for_them(run, classes, algorithm):
    frame = customers(rows=400).assign(y=[f"class {row % classes}" for row in range(400)])
    result = run(task_of(frame), budget=30, goal=9.0)
    assert algorithm_of(shipped()[result.record.picks[0][0]]) == algorithm
