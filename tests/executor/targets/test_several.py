"""Whole runs with several targets."""

import io
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from pipelore.errors import PipeloreError
from pipelore.executor.config import SearchConfig
from pipelore.executor.options import RunOptions
from pipelore.executor.rerun import rerun
from pipelore.executor.targets.record import find_runs, load_runs
from pipelore.executor.targets.rerun import rerun_targets
from pipelore.executor.targets.steps import plan_set
from pipelore.kg.location import open_store
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.predictor.loading import load_model
from pipelore.predictor.new_rows import TableReading
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.predictions import predict_file
from pipelore.predictor.storage import save_model
from tests.related.shop import shop
from tests.related_rows import visits
from tests.several import MIXED, labels, mixed, tasks_of

QUICK = {"trials": 1, "cv": 3, "restrictions": Restrictions(only="linear")}
ONE_SEARCH = SearchConfig(least_search_seconds=1e3, share_for_profiles=0)


@pytest.fixture(scope="module")
def done(run_set, tmp_path_factory):
    """A run on targets of mixed kinds, its graph, and the folder with its table and its model."""
    folder = tmp_path_factory.mktemp("several")
    mixed().to_csv(folder / "train.csv", index=False)
    mixed(seed=1).drop(columns=list(MIXED)).to_csv(folder / "new.csv", index=False)
    with open_store(folder / "graph.db") as store:
        results = run_set(tasks_of(folder / "train.csv", MIXED), store, **QUICK)
        save_model(results.model, folder / "model", results.record.as_artifact())
        yield results, store, folder


def test_the_graph_gets_an_ordinary_task_and_run_for_each_target(done):
    results, store, _ = done
    assert sorted(each.target for each in store.tasks()) == ["amount", "churned", "tier"]
    assert sorted(each.id for each in store.runs()) == [f"{results.id}-{n}" for n in "123"]
    assert all(each.score is not None for each in store.runs())
    assert (results.metric, results.score) == (None, None)  # their metrics differ


def test_the_saved_model_predicts_a_column_for_each_target(done):
    model, truth = load_model(done[2] / "model"), mixed(seed=1)
    predicted = predict_file(model, done[2] / "new.csv", keep=["plan"])
    table = predicted.table
    assert (list(table.columns), predicted.kept) == (["plan", *MIXED], 1)
    assert (table["churned"] == truth["churned"]).mean() > 0.85
    assert (table["tier"] == truth["tier"]).mean() > 0.75
    assert (table["amount"] - truth["amount"]).abs().mean() < 2.5
    assert set(table["never"]) == {"no"}
    again = pickle.loads(pickle.dumps(model)).predict(truth)
    pd.testing.assert_frame_equal(again, table[list(MIXED)])


def test_probabilities_are_the_positive_class_of_a_label_and_every_class_of_the_others(done):
    truth = mixed(seed=1)
    table = done[0].model.predict_proba(truth)
    tiers = ["tier=high", "tier=low", "tier=mid"]
    assert list(table.columns) == ["churned", "amount", *tiers, "never"]
    assert ((table["churned"] > 0.5) == (truth["churned"] == "yes")).mean() > 0.85
    assert np.allclose(table[tiers].sum(axis=1), 1)
    assert not table["never"].any()


def test_a_rerun_confirms_every_target_and_gives_the_same_model(done, pool):
    results, store, folder = done
    record = load_runs(folder / "model")
    assert record == results.record
    assert find_runs(store, results.id[:6]).runs == record.runs
    again = rerun_targets(record, pool)
    assert again.differences == []
    new = mixed(seed=1)
    pd.testing.assert_frame_equal(
        again.rebuilt.model.predict_proba(new), results.model.predict_proba(new)
    )


def test_one_target_can_be_rerun_alone(done, pool):
    assert find_runs(done[1], f"{done[0].id}-2") is None
    assert rerun(done[0].by_target["amount"].record, pool).differences == []


def test_a_rerun_names_a_changed_table_once(done, pool, tmp_path):
    mixed(rows=149).to_csv(tmp_path / "other.csv", index=False)
    again = rerun_targets(done[0].record, pool, tmp_path / "other.csv")
    assert again.rebuilt is None
    assert again.differences.count("It had 150 rows and has 149.") == 1


def test_saving_replaces_only_a_model_of_the_same_targets(done, tmp_path):
    results, folder = done[0], tmp_path / "model"
    assert save_model(results.model, folder, {}) is None
    assert save_model(results.model, folder, {}) is None
    assert len(list(folder.glob("fitted-*"))) == 1
    assert "is for another task" in save_model(results.first.model, folder, {})
    assert load_model(tmp_path / "model-earlier-1").targets == MIXED


def test_only_the_worse_end_of_the_means_interval_is_narrowed(run_set, store):
    results = run_set(tasks_of(labels().drop(columns="joined"), "abc"), store, **QUICK)
    records = [each.record for each in results.by_target.values()]
    assert results.score == pytest.approx(np.mean([each.score for each in records]))
    assert find_runs(store, results.id).score == pytest.approx(results.score)
    low, high = np.mean([each.interval for each in records], axis=0)
    assert low < results.interval[0] < results.score < results.interval[1] == pytest.approx(high)


def test_copies_of_one_target_are_no_more_certain_than_it(run_set, store):
    frame = labels(shares=[0.5]).drop(columns="joined")
    results = run_set(tasks_of(frame.assign(b=frame["a"]), "ab"), store, **QUICK)
    assert results.interval == pytest.approx(results.first.record.interval)


def test_micro_f1_gives_all_labels_one_threshold(run_set, store, pool, tmp_path):
    labels().drop(columns="joined").to_csv(tmp_path / "train.csv", index=False)
    results = run_set(tasks_of(tmp_path / "train.csv", "abc", metric="f1_micro"), store, **QUICK)
    assert len({each.record.class_factors for each in results.model.models}) == 1
    new = labels(2_000, seed=1)
    score = f1_score(new[list("abc")], results.model.predict(new), average="micro")
    assert results.metric.name == "f1_micro"
    assert results.interval[0] < score < results.interval[1]
    assert rerun_targets(find_runs(store, results.id), pool).differences == []


def test_a_run_that_is_stopped_in_its_first_search_has_a_model_for_every_target(run_set, store):
    stop, announced = threading.Event(), set()
    hooks = {
        "stop": stop,
        "on_trial": lambda *_: stop.set(),
        "on_blend": lambda best: stop.is_set() or announced.add(best.result().plan.task.target),
    }
    results = run_set(tasks_of(labels(), "abc"), store, hooks, budget=3_600, cv=2)
    assert announced == {"a", "b", "c"}
    assert results.was_stopped
    assert [each.record.score > 0.8 for each in results.by_target.values()] == [True] * 3


def test_a_target_that_a_stopped_run_never_reached_gets_its_base_rate(run_set, store):
    stop = threading.Event()
    hooks = {"stop": stop, "on_trial": lambda *_: stop.set()}
    results = run_set(tasks_of(labels(), "ab"), store, hooks, **QUICK)
    assert list(results.by_target) == ["a"]
    assert np.allclose(results.model.predict_proba(labels())["b"], 0.3, atol=0.01)
    assert any("stopped before a trial of 'b'" in each for each in results.notices)


def test_a_run_that_is_stopped_at_once_has_no_model(run_set, store):
    (stop := threading.Event()).set()
    with pytest.raises(KeyboardInterrupt):
        run_set(tasks_of(labels(), "ab"), store, {"stop": stop}, budget=60)


def test_no_target_is_taken_for_the_entity_of_another(run_set, store):
    random = np.random.default_rng(0)
    kinds = random.integers(0, 40, 400)
    frame = pd.DataFrame(random.normal(size=(40, 4))[kinds], columns=list("pqrs"))
    frame += 0.05 * random.normal(size=frame.shape)
    frame = frame.assign(kind=[f"k{n}" for n in kinds], toxic=random.integers(0, 2, 40)[kinds])
    results = run_set(tasks_of(frame, ["kind", "toxic"]), store, **QUICK)
    assert all("kind" not in each.columns for each in results.by_target["toxic"].cases)


def test_no_target_is_taken_for_the_time_of_another(run_set, store):
    random = np.random.default_rng(0)
    days = np.sort(random.uniform(0, 1_000, 400)).round(1)
    frame = pd.DataFrame({"wear": days / 100 + 0.1 * random.normal(size=400), "days": days})
    frame["level"] = 5 * np.sin(days / 60) + 0.3 * random.normal(size=400)
    results = run_set(tasks_of(frame, ["days", "level"]), store, **QUICK)
    assert all("days" not in each.columns for each in results.by_target["level"].cases)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["roc_auc", "f1_micro"])
def test_the_interval_allows_for_what_all_labels_gain_from_more_rows(run_set, store, metric):
    random, names = np.random.default_rng(3), list("abcdefghij")
    X = random.normal(size=(5_300, 40))
    y = X @ random.normal(size=(40, 10)) / 6 + 0.4 * random.normal(size=(5_300, 10)) > 0.6
    frame = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(y.astype(int), columns=names))
    results, new = run_set(tasks_of(frame[:300], names, metric=metric), store, **QUICK), frame[300:]
    if metric == "f1_micro":
        score = f1_score(new[names], results.model.predict(new), average="micro")
    else:
        score = roc_auc_score(new[names], results.model.predict_proba(new))
    assert results.score + 0.02 < score < results.interval[1]


def test_a_label_that_is_only_set_late_gets_a_constant(run_set, store):
    frame = labels()
    frame["b"] = (frame["joined"].rank() > 195).astype(int)
    results = run_set(tasks_of(frame, "ab", time="joined"), store, **QUICK)
    assert (list(results.by_target), results.model.targets) == (["a"], ("a", "b"))
    assert any("predicts a constant for 'b'" in each for each in results.notices)


def test_every_target_reads_a_validation_table_that_is_piped_in(monkeypatch):
    piped = labels(seed=1).to_csv(index=False).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    _, plans = plan_set(tasks_of(labels(), "ab"), RunOptions(validation="-"), lambda own, _: own)
    assert [len(each.splits.validated) for each in plans] == [200, 200]


def test_a_label_that_the_validation_table_lacks_is_scored_on_folds():
    options = RunOptions(validation=labels(shares=(0.5, 0, 0.1), seed=1))
    _, plans = plan_set(tasks_of(labels(), "ab"), options, lambda own, _: own)
    assert [each.splits.protocol.scheme for each in plans] == ["given", "folds"]


def test_amounts_give_no_probabilities(run_set, store, tmp_path):
    main, related = shop()
    main.to_csv(tmp_path / "new.csv", index=False)
    tasks = tasks_of(main.assign(z=-main["y"]), "yz", related=related, time="day")
    model = run_set(tasks, store, **QUICK).model
    table = predict_file(model, tmp_path / "new.csv", reading=TableReading(related=related)).table
    assert table["y"].corr(main["y"]) > 0.7 > -0.7 > table["z"].corr(main["y"])
    with pytest.raises(PipeloreError, match="gives no probabilities"):
        predict_file(
            model, tmp_path / "new.csv", Outputs(proba=True), reading=TableReading(related=related)
        )


def test_a_budget_that_is_over_at_once_gives_each_target_its_quick_model(run_set, store):
    results = run_set(tasks_of(labels(), "ab"), store, budget=0.1, cv=2)
    assert "each got one quick pipeline" in results.decisions[0]
    assert [len(each.leaderboard) for each in results.by_target.values()] == [1, 1]
    assert results.score > 0.8


@pytest.mark.slow
def test_a_short_budget_searches_one_target_and_fits_its_winners_to_the_rest(run_set, store):
    frame = visits("regression")
    frame = frame.assign(**{name: frame["y"] * n for n, name in enumerate("abcd", start=2)})
    results = run_set(tasks_of(frame, "yabcd"), store, budget=30, cv=2, config=ONE_SEARCH)
    assert "the run searched on 'y'" in results.decisions[0]
    last = results.by_target["d"]
    assert any("did well on the target 'y'" in row.reason for row in last.leaderboard)
    assert [each.score is not None for each in last.record.scores] == [True, True]
    assert "probe_trees" not in last.task_context.record.profile
