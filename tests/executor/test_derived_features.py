"""Whole runs that derive features."""

import io
import subprocess
import sys
import time
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from sklearn.base import clone

from pipelore import PipeloreRegressor
from pipelore.errors import PipeloreError
from pipelore.executor.config import SearchConfig
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.rerun import rerun
from pipelore.executor.run import execute
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import TrialRequest
from pipelore.explaining.code import code_of
from pipelore.features.feature import Feature
from pipelore.features.screening import ScreeningRequest
from pipelore.features.sets import FeatureSets
from pipelore.metalearn.features.recommender import FeatureRecommender
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.pipelines.catalog import QUICKEST
from pipelore.predictor.input_checks import examine
from pipelore.predictor.loading import load_model
from pipelore.predictor.new_rows import TableReading
from pipelore.predictor.predictions import predict_file
from pipelore.predictor.storage import save_model
from pipelore.tables.table import read_cells
from pipelore.tasks.definition import read_task
from pipelore.tasks.sizing import sampled
from pipelore.tasks.splits import split
from pipelore.tasks.task import TaskOptions
from pipelore.tasks.truth import Truth
from tests.explaining.test_code import ALONE
from tests.features.samples import DAY, START, everything, loans, tickets
from tests.related import shop
from tests.samples import task_of

QUICK = {
    "trials": 3,
    "restrictions": Restrictions(only="linear"),
    "config": SearchConfig(screened_without_a_budget=40),
}


def rmse(model, rows):
    return np.sqrt(np.mean((model.predict(rows) - rows["y"]) ** 2))


def enriched(result):
    return [e for e in result.main.state.leaderboard.entries.values() if e.pipeline.is_enriched]


def exported_predictions(result, folder, *files):
    (folder / "pipeline.py").write_text(code_of(result.record, result.plan.task), encoding="utf-8")
    command = [sys.executable, "-c", ALONE, "pipeline.py", *files]
    return pd.read_csv(io.BytesIO(subprocess.check_output(command, cwd=folder)))["prediction"]


@pytest.fixture
def saved(tmp_path):
    def task(frame, **options):
        frame.to_csv(tmp_path / "old.csv", index=False)
        return read_task(tmp_path / "old.csv", TaskOptions(target="y", **options))

    return task


def test_the_model_is_saved_predicts_from_a_file_and_is_confirmed(
    run, pool, saved, store, tmp_path
):
    result, new = run(saved(tickets()), **QUICK), tickets(200, seed=1)
    assert result.record.score < 0.5
    assert "ticket_id" in result.features[0].columns
    save_model(result.model, tmp_path / "model", {})
    model = load_model(tmp_path / "model")
    new.to_csv(tmp_path / "new.csv", index=False)
    predicted = predict_file(model, tmp_path / "new.csv").table.iloc[:, 0]
    assert np.std(predicted - new["y"]) < 0.5
    assert model.predict(new[:1]) == pytest.approx(predicted[0])
    # New identifiers are expected, and a derived column is none of the user's.
    checked = examine(model, new.assign(ticket_id=["QQ-1", *new["ticket_id"][1:]]))
    assert (checked.notices, checked.findings) == ([], [])

    [screening] = store.screenings()
    assert (screening.task, screening.run) == (result.record.task, result.record.id)
    assert screening.gain > 0.5
    best = screening.features[0]
    assert [screening.columns[place].name for place in best.inputs] == ["ticket_id"]
    assert best.recipe == "first_part"
    [outcome] = [each for each in store.outcomes() if each.enriches]
    assert outcome.enriches == enriched(result)[0].pipeline.plain.id

    again = rerun(result.record, pool)
    assert again.differences == []
    assert again.rebuilt.model.record == result.model.record
    np.testing.assert_array_equal(again.rebuilt.model.predict(new), model.predict(new))

    sets = result.record.recipe.features
    later = structs.replace(sets, features=(Feature("moon_phase", ("x",)), *sets.features[1:]))
    record = structs.replace(
        result.record, recipe=structs.replace(result.record.recipe, features=later)
    )
    assert "'moon_phase', is not installed" in rerun(record, pool).differences[0]


def test_an_identifier_is_needed_only_if_it_is_read(run):
    task = task_of(frame := tickets())
    assert {each.name for each in task.spare} == {"ticket_id", "other_id"}
    model = run(task, **QUICK, single=True).model
    assert rmse(model, frame.drop(columns="other_id")) < 0.5
    with pytest.raises(PipeloreError, match="lacks the column 'ticket_id'"):
        model.predict(frame.drop(columns="ticket_id"))


@pytest.mark.slow
def test_its_code_predicts_alike_without_the_package(run, saved, tmp_path):
    result = run(saved(tickets()), **QUICK, single=True)
    tickets(50, seed=1).to_csv(tmp_path / "new.csv", index=False)
    assert result.features
    expected = result.model.predict(read_cells(tmp_path / "new.csv"))
    found = exported_predictions(result, tmp_path, "old.csv", "new.csv")
    assert (found - expected).abs().max() < 0.05 * expected.std()  # a short script is not exact


@pytest.mark.slow
def test_so_does_its_code_with_related_tables(run, pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main, related = shop.shop(rows=500)
    files = ["orders.csv", "customers.csv"]
    plain = shop.task_of(main, related)
    wanted = next(each.name for each in plain.spare if plain.joins[each.name] == "std")
    main["y"] = plain.inputs[wanted].fillna(20) + np.random.default_rng(0).normal(size=500)
    shop.save(main, related)
    task = read_task("visits.csv", TaskOptions(target="y", related=files))
    result = run(task, **QUICK | {"config": SearchConfig()}, single=True)
    assert wanted in {each.name for each in result.model.record.columns}

    visits = tmp_path / "visits.csv"
    expected = predict_file(result.model, visits, reading=TableReading(related=files)).table
    found = exported_predictions(result, tmp_path, "visits.csv", "visits.csv", *files)
    assert found.tolist() == pytest.approx(expected.iloc[:, 0].tolist())
    assert rerun(result.record, pool).differences == []


@pytest.mark.parametrize(
    "options",
    [{"features": False}, {"restrictions": Restrictions(only="linear", catalog_only=True)}],
    ids=["no features", "catalog only"],
)
def test_none_are_tried_if_the_user_says_so(run, store, options):
    result = run(task_of(tickets()), **QUICK | options)
    assert (enriched(result), result.features, store.screenings()) == ([], [], [])
    assert len(result.leaderboard) > 1
    assert rmse(result.model, tickets().drop(columns="ticket_id")) > 1.5


def test_an_enriched_pipeline_is_never_recommended_but_can_be_named(run, store):
    task = task_of(tickets(300))
    [entry] = enriched(run(task, **QUICK))
    offered = KnowledgeCache(store).for_problem("regression", "rmse").pipelines
    assert entry.pipeline.plain.id in offered
    assert not any(each.is_enriched for each in offered.values())
    named = {"pipelines": [entry.pipeline.id], "config": QUICK["config"], "trials": 1}
    result = run(task_of(tickets(300, seed=1)), **named)
    assert [row.pipeline for row in result.leaderboard] == [entry.pipeline.id]
    assert result.record.score < 0.6
    with pytest.raises(
        PipeloreError, match=f"Leave out --no-features, or name {entry.pipeline.plain.id}"
    ):
        run(task, **named, features=False)


def test_a_second_run_screens_with_the_enriched_pipeline_that_won_the_first(run):
    task = task_of(tickets(300))
    [winner], [again] = (enriched(run(task, **QUICK)) for _ in range(2))
    assert again.pipeline == winner.pipeline


def test_a_screening_that_fails_is_shown_and_the_model_is_plain(run, store, monkeypatch):
    monkeypatch.setattr(FeatureRecommender, "ranking", lambda _: attrgetter("nothing"))
    result = run(task_of(tickets(300)), **QUICK | {"trials": 5})
    [entry] = enriched(result)
    assert entry.lead.cause.startswith("AttributeError")
    assert (result.features, result.record.recipe.features, store.screenings()) == ([], None, [])
    assert np.isfinite(rmse(result.model, tickets().drop(columns="ticket_id")))


@pytest.mark.parametrize("has_the_code", [True, False])
def test_a_validation_table_scores_them_if_it_has_their_columns(
    run, pool, saved, tmp_path, has_the_code
):
    def with_roles(frame, first):
        rows = first + np.arange(len(frame))
        return frame.assign(batch=rows // 5, day=START + rows * DAY)

    later = with_roles(tickets(100, seed=1), 400).drop(columns=[] if has_the_code else "ticket_id")
    later.to_csv(tmp_path / "later.csv", index=False)
    task = saved(with_roles(tickets(400), 0), group="batch", time="day")
    result = run(task, **QUICK, validation=tmp_path / "later.csv")
    assert (result.record.score < 0.6) == has_the_code
    assert enriched(result)[0].lead.outcome.status == "complete"
    assert rmse(result.model, later) == pytest.approx(result.record.score, rel=0.1)
    assert rerun(result.record, pool).differences == []


@pytest.mark.slow
def test_the_search_without_a_leak_derives_nothing_from_it(run):
    frame = tickets(400).assign(refund=lambda each: each["y"].round(2) * 3)
    result = run(task_of(frame), **QUICK)
    [(case, search)] = result.cases.items()
    assert case.dropped == ("refund",)
    assert not any("refund" in each.name for each in search.state.features.screening.columns)
    assert 0.25 < search.assessment.score < 0.6


@pytest.mark.slow
def test_each_case_has_features_of_its_own(run, pool, saved):
    frame, person = tickets(560), np.repeat(np.arange(70), 8)
    own = np.random.default_rng(5).normal(0, 3, 70)
    frame = frame.assign(who=[f"p{each}" for each in person], y=frame["y"] + own[person])
    result = run(saved(frame), **QUICK | {"config": SearchConfig(screened_without_a_budget=100)})
    [case] = result.record.cases
    assert case.case.dropped == ("who",)
    read = {name for each in case.recipe.features.features for name in each.columns}
    assert "ticket_id" in read
    assert "who" not in read
    new = tickets(200, seed=1).assign(who="someone new")
    assert np.std(result.model.predict(new) - new["y"]) < 1.5
    assert rerun(result.record, pool).differences == []


@pytest.mark.slow
def test_a_first_sample_that_grows_keeps_its_features(store, pool, saved):
    plan = plan_run(task := saved(tickets(6_000)), RunOptions(**QUICK))
    whole = split(task, folds=1, seed=0)
    plan = replace(plan, whole=whole, splits=sampled(task, whole, 1_000))
    result = execute(plan, store, pool, time.monotonic())
    [entry] = enriched(result)
    first, grown, *_ = entry.trials
    assert grown.splits.protocol.trained > first.splits.protocol.trained
    assert (len(first.screenings), grown.screenings) == (1, ())
    assert first.screening_seconds > grown.screening_seconds == 0
    [row] = [each for each in result.leaderboard if each.pipeline == entry.pipeline.id]
    fitting = sum(each.outcome.seconds for each in entry.trials)
    assert row.seconds == pytest.approx(fitting + first.screening_seconds, abs=0.001)
    assert grown.score(task.metric) < 0.5
    assert rmse(result.model, tickets(seed=1)) < 0.5
    assert rerun(result.record, pool).differences == []


def test_a_folds_features_owe_nothing_to_the_labels_that_score_it(pool):
    task = task_of(loans(300))
    splits = split(task, folds=2, seed=0)

    def kept(task):
        waiting = [TrialRequest(QUICKEST.enriched, features=ScreeningRequest())]
        runner = TrialRunner(pool, task, splits, "test")
        [trial] = runner.trials(lambda _: waiting.pop() if waiting else None)
        return [each.kept for each in trial.screenings], trial.prediction[: len(scored)]

    scored, y = splits.folds[0].validation, task.truth.y.copy()
    y[scored] = (task.features["age"] * task.features["size"])[scored]
    (before, predicted), (after, again) = kept(task), kept(replace(task, truth=Truth(y)))
    assert before[0] == after[0] != {}
    assert before[1] != after[1]
    np.testing.assert_array_equal(predicted, again)


def test_a_plain_member_with_more_folds_than_were_screened_gets_no_features():
    sets = FeatureSets.of([{Feature("length", ("code",)): 0.1}], is_ordered=False)
    assert TrialRequest(QUICKEST, features=sets).features_for(4) == ()
    assert TrialRequest(QUICKEST.enriched, features=sets).features_for(0) == sets.features


@pytest.mark.slow
def test_on_shuffled_labels_the_score_stays_at_chance(run):
    scores = []
    for seed in range(3):
        frame = everything(500, seed).assign(y=lambda each: each["y"] > 0)
        config = SearchConfig(screened_without_a_budget=1_000)
        result = run(task_of(frame), **QUICK | {"config": config})
        assert result.main.state.features.sets.features
        scores.append(
            (result.record.score, enriched(result)[0].lead.score(result.plan.task.metric))
        )
    # The standard error of such a mean is about 0.017.
    assert np.mean(scores, axis=0) == pytest.approx([0.5, 0.5], abs=0.045)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"max_latency": 200}, {"goal": 0.5}], ids=str)
def test_under_a_budget_they_reach_the_model_also_in_a_second_run(run, pool, saved, options):
    task = saved(tickets())
    for _ in range(1 if options else 2):
        result = run(task, budget=12, restrictions=Restrictions(only="linear"), **options)
        assert rmse(result.model, tickets(seed=1)) < 0.5
        assert rerun(result.record, pool).differences == []


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_estimators_single_pipeline_derives_them_itself():
    frame, new = tickets(300), tickets(50, seed=1)
    X, y = frame.drop(columns="y"), frame["y"]
    model = PipeloreRegressor(trials=3, only="linear", single=True, starter=False).fit(X, y)
    expected = model.predict(new.drop(columns="y"))
    assert np.std(expected - new["y"]) < 0.6
    for pipeline in (model.pipeline_, clone(model.pipeline_).fit(X, y)):
        assert pipeline.predict(new) == pytest.approx(expected)
