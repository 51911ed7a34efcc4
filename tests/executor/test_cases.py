"""Runs on rows that are not independent, with no option to say so."""

import numpy as np
import pandas as pd
import pytest

from pipelore.executor.rerun import rerun
from pipelore.explaining.report import report_of
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.predictor.input_checks import examine
from pipelore.predictor.loading import load_model
from pipelore.predictor.storage import save_model
from pipelore.tasks.definition import read_task
from pipelore.tasks.task import TaskOptions
from tests.related_rows import daily_sales, visits
from tests.samples import customers, task_of


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"]) ** 2))


def by_case(result):
    return {each.case: each for each in result.record.scores}


@pytest.mark.slow
def test_known_and_new_entities_each_get_a_score_that_holds(run, pool, tmp_path):
    visits("regression").to_csv(tmp_path / "visits.csv", index=False)
    result = run(read_task(tmp_path / "visits.csv", TaskOptions(target="y")), trials=2)
    save_model(result.model, tmp_path / "model", {})
    model, scores = load_model(tmp_path / "model"), by_case(result)
    known, new = visits("regression", seed=1), visits("regression", first=500, seed=2)

    assert result.record.score == scores["new_entities"].score > 2 * scores["usual"].score
    assert result.record.interval[0] < rmse(model, new) < result.record.interval[1]
    assert rmse(model, known) < 1.15 * scores["usual"].score
    assert [each.kind for each in result.findings].count("entities") == 1
    assert scores["new_entities"].applies in report_of(result, has_code=False).replace("&#39;", "'")

    [about_new], [about_known] = examine(model, new).notices, examine(model, known).notices
    assert about_new.startswith("These are rows with a new 'who': expect RMSE")
    assert about_known.startswith("These are rows with a known 'who'")
    mixed = pd.concat([known[:30], new[:10]])
    assert [each[:3] for each in examine(model, mixed).notices] == ["75%", "25%"]
    alone = np.r_[model.predict(known[:30]), model.predict(new[:10])]
    assert model.predict(mixed) == pytest.approx(alone)
    assert b"p12" not in (tmp_path / "model" / "model.json").read_bytes().split(b'"')

    again = rerun(result.record, pool)
    assert again.differences == []
    assert again.rebuilt.model.predict(mixed) == pytest.approx(alone)


@pytest.mark.slow
def test_known_entities_get_the_model_that_they_would_get_alone(run):
    both, one = (
        run(task_of(visits("regression"), group=group), trials=2, write=False)
        for group in (None, "none")
    )
    known = visits("regression", seed=1)
    assert one.record.scores == ()
    assert one.record.score == by_case(both)["usual"].score
    assert both.model.predict(known) == pytest.approx(one.model.predict(known))


@pytest.mark.slow
def test_later_rows_get_a_model_that_follows_the_trend(run):
    days = daily_sales(500, trend=1.0, walk=0.0)
    result, later = run(task_of(days[:400]), trials=2), days[400:]
    assert rmse(result.model, later) < result.record.interval[1] < 5
    assert examine(result.model, later).notices[0].startswith("These are rows with a later 'when'")
    assert "from the training period" in examine(result.model, days[:50]).notices[0]


def test_a_single_pipeline_is_scored_as_it_is_for_new_entities(run):
    result = run(task_of(visits("regression")), trials=2, single=True)
    [member] = result.model.record.members
    assert [row.pipeline for row in result.case_trials] == [member.pipeline.id]
    low, high = result.record.interval
    assert low < rmse(result.model, visits("regression", first=500, seed=2)) < high


def test_a_leak_gets_a_score_without_it_and_predict_names_it(run):
    frame = customers(rows=300)
    frame["refund"] = np.where(frame["y"] == "yes", 9.5 + frame["spend"], np.nan)
    result = run(task_of(frame), trials=1)
    scores = by_case(result)
    assert result.record.score == scores["usual"].score == 1
    assert 0.9 < scores["without_leak"].score < 1
    assert "rests on 'refund'" in examine(result.model, frame.assign(refund=np.nan)).notices[0]


@pytest.mark.parametrize(("group", "cases"), [(None, ["usual", "new_entities"]), ("none", [])])
@pytest.mark.slow
def test_what_tells_entities_apart_is_no_leak(run, group, cases):
    result = run(task_of(visits(effect=1e6), group=group), trials=1)
    assert list(by_case(result)) == cases
    assert "leak" not in [each.kind for each in result.findings]


@pytest.mark.slow
def test_a_case_adds_no_task_and_its_outcomes_are_kept_apart(run, store):
    task = task_of(visits("regression"))
    first = run(task, trials=2)
    assert (store.stats().tasks, store.stats().outcomes) == (1, 4)
    [task_results] = cached_results(store).past_results
    usual = {row.pipeline: row.score for row in first.leaderboard}
    assert dict(zip(task_results.pipelines, task_results.losses["rmse"], strict=True)) == (
        pytest.approx(usual)
    )
    second = run(task, trials=2)
    assert any("earlier run" in row.reason for row in second.case_trials)


@pytest.mark.slow
def test_a_budget_is_shared_with_the_cases(run):
    result = run(task_of(visits("regression")), budget=6)
    assert None not in [each.score for each in result.record.scores]
    assert {member.case for member in result.model.record.members} == {None, "new_entities"}


@pytest.mark.parametrize("step", ["examining.dependences", "run.plan_for"])
def test_a_fault_in_finding_or_searching_a_case_does_not_cost_the_model(run, monkeypatch, step):
    monkeypatch.setattr(f"pipelore.executor.{step}", lambda *_: 1 / 0)
    with pytest.warns(RuntimeWarning, match="goes on without"):
        result = run(task_of(visits("regression")), trials=1)
    assert rmse(result.model, visits("regression", seed=1)) < 1
    assert (result.record.score is None) == (step == "run.plan_for")


def test_a_stand_in_date_does_not_hide_later_rows(run):
    days = daily_sales(500, trend=1.0)
    days["when"] = days["when"].dt.strftime("%Y-%m-%d")
    days.loc[5, "when"] = "9999-12-31"
    model = run(task_of(days[:400]), trials=1).model
    assert examine(model, days[400:]).notices[0].startswith("These are rows with a later 'when'")
    assert examine(model, days[6:400]).notices[0].startswith("These are rows from the training")


@pytest.mark.slow
def test_a_later_row_of_a_new_entity_is_promised_the_worse_score(run):
    levels = np.random.default_rng(0).normal(0, 15, 25)
    shops = pd.concat(
        daily_sales(50, trend=1.0, walk=0.0, seed=number)
        .assign(shop=f"s{number}")
        .eval(f"y = y + {level}")
        for number, level in enumerate(levels)
    )
    result = run(task_of(shops.reset_index(drop=True)), trials=1)
    scores = by_case(result)
    assert scores["new_entities"].score > 2 * scores["later_rows"].score
    notice = examine(result.model, daily_sales(60)[50:].assign(shop="new")).notices[0]
    assert "a later 'when'" in notice
    assert "a new 'shop'" in notice
    assert f"expect RMSE {scores['new_entities'].score:.4g}" in notice


@pytest.mark.slow
def test_the_score_without_a_leak_is_not_promised_for_new_entities(run):
    frame = visits()
    frame["refund"] = np.where(frame["y"], 9.5 + frame["dose"], np.nan)
    notice = examine(run(task_of(frame), trials=1).model, frame).notices[-1]
    assert "rests on 'refund'" in notice
    assert ") for rows with a known " in notice
