"""Runs with `--test`, from the plan to the saved predictions."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pipelore import service
from pipelore.checks.findings import Finding
from pipelore.errors import PipeloreError
from pipelore.executor.follow_up_plans import cases_of
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.rerun import rerun
from pipelore.executor.results.row_predictions import predictions_for
from pipelore.executor.results.saved_run import load_run
from pipelore.predictor.loading import load_model
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.predictions import predict_file
from pipelore.tasks.definition import read_task
from pipelore.tasks.task import TaskOptions
from pipelore.tasks.task_set import read_tasks
from tests import pictures
from tests.related import shop
from tests.related_rows import daily_sales, visits
from tests.samples import customers, task_of
from tests.tasks.given import given_task


def served(read, folder, **options):
    options = RunOptions(trials=1, features=False, **options)
    places = {"graph": folder / "graph.db", "out": folder / "model"}
    return service.run(read, options, started=time.monotonic(), starter=False, workers=1, **places)


@pytest.fixture(scope="module")
def new_people(tmp_path_factory):
    """A run for new people, whose doses are larger and whose `bill` is not known yet."""
    folder = tmp_path_factory.mktemp("people")
    visits().assign(bill=lambda f: 10.5 * f["y"]).to_csv(folder / "train.csv", index=False)
    test = visits(first=500, entities=20, seed=1).assign(dose=lambda f: f["dose"] + 2)
    test.assign(visit_id=[f"{each:04}" for each in test.index]).to_csv(
        folder / "new.csv", index=False
    )
    task = read_task(folder / "train.csv", TaskOptions(target="y"))
    return folder, served(lambda: task, folder, test=folder / "new.csv")


@pytest.mark.slow
def test_one_search_gives_the_score_for_those_rows_and_their_drift(new_people):
    _, finished = new_people
    result = finished.result
    assert (result.cases, result.record.scores) == ({}, ())
    assert [each.name for each in result.model.record.columns] == ["height", "dose"]
    assert result.record.score < 0.8  # random folds, or the bill, would give over 0.9
    assert "Left out 'bill', which the test rows lack." in result.notices
    assert result.plan.test.comparison.reason in result.record.decisions
    assert [each.columns for each in result.findings if each.kind == "drift"] == [("dose",)]
    assert "In the test rows" in finished.artifacts["report.html"]


@pytest.mark.slow
def test_the_saved_predictions_are_those_of_the_saved_model(new_people):
    folder, _ = new_people
    written = pd.read_csv(folder / "model" / "predictions.csv", dtype={"visit_id": str})
    model, file = load_model(folder / "model"), folder / "new.csv"
    labels, shares = (predict_file(model, file, Outputs(proba=p)).table for p in (False, True))
    assert list(written) == ["visit_id", "prediction", "False", "True"]
    assert written["visit_id"][:2].tolist() == ["0000", "0001"]
    assert written["prediction"].tolist() == labels["prediction"].tolist()
    assert written["True"].to_numpy() == pytest.approx(shares["True"])


@pytest.mark.slow
def test_a_rerun_makes_the_same_model(new_people, pool):
    folder, finished = new_people
    again = rerun(load_run(folder / "model"), pool)
    assert again.differences == []
    table = predictions_for(finished.result.plan.test, again.rebuilt.model).table
    pd.testing.assert_frame_equal(table, finished.predictions.table)


@pytest.mark.slow
def test_a_failure_to_predict_is_a_notice(new_people):
    _, finished = new_people
    model = finished.result.model
    damaged = replace(model, pickles=dict.fromkeys(model.pickles, b""))
    predictions = predictions_for(finished.result.plan.test, damaged)
    assert (predictions.table, predictions.artifacts()) == (None, {})
    assert predictions.notices[0].startswith("The test rows were not predicted")


@pytest.mark.slow
def test_several_targets_share_blocks_of_time_and_one_table_of_predictions(tmp_path):
    sales = daily_sales().assign(busy=lambda f: np.where(f["price"] < 9, "yes", "no"), late=1.5)
    sales["shut"] = "no"
    sales["late"] *= sales["y"]
    is_test = sales["when"].dt.day > 20
    tasks = read_tasks(sales[~is_test], TaskOptions(target=["y", "busy", "shut"]))
    finished = served(lambda: tasks, tmp_path, test=sales[is_test][["when", "price"]])
    plans = [each.plan for each in finished.results.by_target.values()]
    assert [each.test.comparison.kind for each in plans] == ["time_blocks"] * 2
    for one, other in zip(*(each.splits.folds for each in plans), strict=True):
        assert np.array_equal(one.validation, other.validation)
        assert not set(plans[0].task.groups[one.train]) & set(plans[0].task.groups[one.validation])
    table = finished.predictions.table
    assert list(table) == ["when", "y", "busy", "shut", "busy=yes", "shut=yes"]
    assert (set(table["shut"]), set(table["shut=yes"])) == ({"no"}, {0.0})
    assert (table["busy"] == sales["busy"][is_test].to_numpy()).mean() > 0.9


@pytest.mark.slow
def test_related_tables_are_joined_to_later_rows(run):
    main, related = shop.shop(rows=200)
    main = main.sort_values("day", ignore_index=True)
    result = run(shop.task_of(main[:160], related), trials=1, features=False, test=main[160:])
    predicted = predictions_for(result.plan.test, result.model).table["prediction"]
    assert result.plan.splits.protocol.scheme == "time"
    assert result.plan.test.comparison.kind == "later_rows"
    assert np.corrcoef(predicted, main["y"][160:])[0, 1] > 0.7


@pytest.mark.slow
def test_a_rerun_keeps_the_random_folds_that_the_user_asked_for(run, pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main, related = shop.shop()
    shop.save(main, related)
    task = shop.task_of("visits.csv", ["customers.csv", "orders.csv"], time="none")
    record = run(task, trials=1, features=False, test=main[:20]).record
    assert (record.setup.options["time"], "group" in record.setup.options) == ("none", False)
    assert rerun(record, pool).differences == []


@pytest.mark.slow
def test_rows_that_are_partly_later_get_a_blend_each(run):
    sales = daily_sales()
    is_test = (sales.index >= 350) | (sales.index % 7 == 0)
    result = run(task_of(sales[~is_test]), trials=1, features=False, test=sales[is_test])
    assert [each.case for each in result.record.scores] == ["usual", "later_rows"]
    assert len(predictions_for(result.plan.test, result.model).table) == is_test.sum()


def test_a_leak_that_holds_a_placeholder_in_the_test_rows_gets_a_score_without_it():
    frame = customers("regression").assign(bill=lambda f: 3 * f["y"])
    leak = Finding(kind="leak", columns=("bill",), message="", action="")
    known, unknown = (
        cases_of(plan_run(task_of(frame), RunOptions(test=each)), [], [leak])
        for each in (frame[:50], frame[:50].assign(bill=99))
    )
    assert (known, [each.kind for each in unknown]) == ([], ["without_leak"])


def test_an_estimator_of_the_users_needs_even_the_columns_that_are_no_features():
    frame = customers().assign(order_id=lambda f: [f"o{each}" for each in f.index])
    task, options = given_task(frame), RunOptions(estimators=[object()])
    assert plan_run(task, replace(options, test=frame)).test.count == len(frame)
    with pytest.raises(PipeloreError, match="no values of 'order_id'"):
        plan_run(task, replace(options, test=frame.drop(columns="order_id")))


def test_joined_columns_that_need_a_missing_time_are_left_out():
    main, related = shop.shop()
    task = shop.task_of(main, related)
    plan = plan_run(task, RunOptions(test=main[["customer_id"]]))
    kept = [name for name in plan.task.features if name in task.joins]
    assert kept == ["customers.age", "customers.region"]
    assert any("cannot be joined" in each for each in plan.notices)


def test_pictures_are_found_beside_the_test_file(tmp_path):
    task = read_task(pictures.saved(tmp_path / "a", *pictures.album()), TaskOptions(target="y"))
    table, files = pictures.album(rows=4, seed=1)
    test = plan_run(task, RunOptions(test=pictures.saved(tmp_path / "b", table, files))).test
    assert test.ids.tolist() == table["photo"].tolist()
    assert test.cells["photo"].notna().all()
    assert not set(test.cells["photo"]) & set(task.features["photo"])
    with pytest.raises(PipeloreError, match="--test: No picture"):
        plan_run(task, RunOptions(test=pictures.saved(tmp_path / "c" / "d" / "e", table, {})))


def test_a_validation_table_or_given_folds_prevail_and_a_number_of_folds_is_kept():
    sales = daily_sales()
    task, later = given_task(sales[:300]), sales[350:]

    def protocol(**options):
        return plan_run(task, RunOptions(test=later, **options)).splits.protocol

    assert protocol(validation=sales[300:350]).scheme == "given"
    assert protocol(cv=[(np.arange(100, 300), np.arange(100))]).cv
    assert (protocol(cv=2).scheme, protocol(cv=2).folds) == ("time", 2)


def test_the_targets_of_the_test_rows_change_nothing():
    task, rows = task_of(customers()), customers(seed=1)
    plans = [
        plan_run(task, RunOptions(test=each))
        for each in (rows, rows.assign(y="nonsense"), rows.drop(columns="y"))
    ]
    assert len({(each.task.id, each.splits.protocol.id) for each in plans}) == 1
    assert all(each.test.cells.equals(plans[0].test.cells) for each in plans)
