"""Inputs that users of other AutoML tools report as faults, each from the file to the answer."""

import json
import os
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from pipelore.executor.workers.pool import WorkerPool
from pipelore.kg.location import open_store
from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.operators.preparation import date_parts
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import customers, unpacked

RUN = "run table.csv --target y --no-starter --json"
QUICK = "--trials 2 --only linear,lightgbm"


@pytest.fixture
def train(pipelore):
    def run(frame, options=QUICK):
        frame.to_csv("table.csv", index=False)
        return pipelore(f"{RUN} {options}")

    return run


@pytest.fixture
def predict(pipelore):
    def columns(frame, options=""):
        frame.to_csv("new.csv", index=False)
        return pipelore(f"predict pipelore-model new.csv --json {options}").json["columns"]

    return columns


def known(*steps):
    """The id of a pipeline that the graph now holds."""
    pipelines = [pipeline_record(PipelineSpec(steps))]
    with open_store() as store:
        store.write(Batch(operators=operator_records(pipelines), pipelines=pipelines))
    return pipelines[0].id


@pytest.mark.slow
def test_a_pipeline_that_outlasts_the_budget_is_killed(train, unruly, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", WorkerPool)
    endless = known(date_parts(), unruly(act="spin"))
    result = train(customers(), f"--budget 20 --pipeline {REFERENCE.id} --pipeline {endless}").json
    assert [trial["status"] for trial in result["trials"]] == ["complete", "timeout"]
    with open_store() as store:
        assert {o.pipeline: o.status for o in store.outcomes()}[endless] == "timeout"
    assert result["score"] > 0.9


def test_a_class_of_one_row(train, predict):
    frame = customers(rows=21).assign(y=["a"] * 10 + ["b"] * 10 + ["c"])
    assert train(frame).status == 0
    assert list(predict(frame, "--proba")) == ["a", "b", "c"]


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (False, True), (2, 7)])
@pytest.mark.slow
def test_labels_come_back_and_the_positive_one_is_stated(train, predict, no, yes):
    frame = customers().assign(y=lambda rows: np.where(rows["y"] == "yes", yes, no))
    assert train(frame).json["task"]["positive"] == yes
    assert set(predict(frame)["prediction"]) == {no, yes}


def test_one_row_alone_and_a_new_category(train, predict):
    sex = ["F", "M"] * 30
    train(pd.DataFrame({"sex": sex, "y": np.tile([1, 5], 30) + np.sin(range(60)) / 9}))
    together = predict(pd.DataFrame({"sex": ["F", "M", "X"]}))["prediction"]
    alone = [predict(pd.DataFrame({"sex": [each]}))["prediction"][0] for each in "FMX"]
    assert alone == pytest.approx(together)
    assert together[:2] == pytest.approx([1, 5], abs=0.2)


@pytest.mark.slow
def test_copies_within_groups_score_near_chance(train):
    scores = []
    for seed in range(4):
        generator = np.random.default_rng(seed)
        people = pd.DataFrame(generator.normal(size=(10, 3)), columns=list("abc"))
        people = people.assign(id=range(10), y=generator.permutation(10) % 2)
        scores.append(
            train(people.loc[people.index.repeat(5)], f"{QUICK} --group id").json["score"]
        )
    assert np.mean(scores) == pytest.approx(0.5, abs=0.25)


def test_with_time_the_future_is_never_trained_on(train):
    frame = pd.DataFrame({"day": range(2_000, 2_300), "y": np.arange(300.0) + np.sin(range(300))})
    shuffled, ordered = (
        train(frame, f"--trials 1 --pipeline {REFERENCE.id} {option}").json["score"]
        for option in ("", "--time day")
    )
    assert shuffled < 5 < 20 < ordered


@pytest.mark.slow
def test_awkward_names_work_and_messages_use_them(train, predict, pipelore):
    frame = customers().set_axis(["a:b", "x[0]", "0", "0", "", "y"], axis=1)
    assert train(frame).json["task"]["features"] == ["a:b", "x[0]", "0", "0.1", "unnamed"]
    assert len(predict(frame)["prediction"]) == 200
    frame.drop(columns="x[0]").to_csv("new.csv", index=False)
    assert "lacks the column 'x[0]'" in pipelore("predict pipelore-model new.csv").err


def test_columns_are_reordered_and_added_and_cells_are_odd(train, predict):
    frame = customers("regression")
    train(frame)
    usual = predict(frame)["prediction"]
    odd = frame[frame.columns[::-1]].assign(extra=1).astype({"joined": str})
    odd.loc[0, "plan"], odd.loc[1, "spend"], odd.loc[2, "joined"] = pd.NA, np.inf, "2700-01-01"
    again = predict(odd)["prediction"]
    assert np.isfinite(again).all()
    assert again[3:] == pytest.approx(usual[3:])


def test_rows_without_a_target_are_counted(train):
    frame = customers("regression")
    frame.loc[:2, "y"] = [np.nan, np.inf, -np.inf]
    assert train(frame).json["notices"][0] == (
        "Left out 3 of 200 rows with a missing or infinite 'y'."
    )


def test_ratings_get_a_guess_and_a_way_to_override_it(train):
    reply = train(customers().assign(y=np.arange(200) % 5 + 1))
    assert reply.json["task"]["problem"] in reply.err
    assert "--problem" in reply.err


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (customers().assign(y="yes"), "one"),
        (customers().assign(y=1.5), "one"),
        (customers(rows=6), "6 usable rows"),
        (customers()[["y"]].assign(same=1), "no usable feature"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_its_cause(train, frame, cause):
    reply = train(frame)
    assert (reply.status, reply.out) == (2, "")
    assert cause in reply.err


def test_if_every_pipeline_fails_there_is_no_dummy_model(train, unruly, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", WorkerPool)
    reply = train(customers(), f"--trials 1 --pipeline {known(date_parts(), unruly(act='raise'))}")
    assert reply.status == 2
    assert "1 failed with KeyError" in reply.err
    assert not Path("pipelore-model").exists()


@pytest.mark.slow
def test_pure_noise_scores_near_chance(train):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 50))).add_prefix("x")
    result = train(frame.assign(y=[0, 1] * 50), "--trials 10 --only linear,kernel,neighbours").json
    assert result["score"] == pytest.approx(0.5, abs=0.12)
    assert result["interval"][0] < 0.5 < result["interval"][1]
    assert "not clearly better" in result["verdicts"][0]
    assert all((t["score"] is None) == (t["status"] != "complete") for t in result["trials"])


def test_the_threshold_for_f1_is_tuned(train, predict):
    def rare(seed):
        generator, y = np.random.default_rng(seed), (np.arange(2_000) % 20 == 0).astype(int)
        return pd.DataFrame({"x": generator.normal(size=2_000) + 1.2 * y, "y": y})

    result, new = train(rare(0), f"{QUICK} --metric f1").json, rare(1)
    assert "the positive class wins from a probability of 0.1" in " ".join(result["verdicts"])
    tuned = np.array(predict(new)["prediction"], dtype=int)
    at_a_half = np.array(predict(new, "--proba")["1"]) > 0.5
    assert f1_score(new["y"], tuned) > f1_score(new["y"], at_a_half) + 0.1


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model_and_leaves_the_random_state(train, predict):
    states, results = pickle.dumps((np.random.get_state(), random.getstate())), []
    for _ in range(2):
        train(customers(), "--trials 4 --no-write")
        results.append(predict(customers(), "--proba"))
    assert results[0] == results[1]
    assert pickle.dumps((np.random.get_state(), random.getstate())) == states


@pytest.mark.slow
def test_it_runs_as_in_a_notebook_on_windows(tmp_path):
    """No main file, a running event loop, streams that are no files, no fork and no `resource`."""
    customers().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys, psutil  # whose half for Linux needs `resource`\n"
        "del os.fork\nsys.modules['resource'] = None\n"
    )
    cell = (
        "import asyncio, io, sys, pandas, pipelore\n"
        "sys.stdout = sys.stderr = io.StringIO()\n"
        "async def cell():\n"
        "    X = pandas.read_csv('table.csv'); y = X.pop('y')\n"
        "    return pipelore.PipeloreClassifier(trials=2, starter=False).fit(X, y).score_\n"
        "print(asyncio.run(cell()), hasattr(__import__('os'), 'fork'), file=sys.__stdout__)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    score, has_fork = subprocess.check_output(
        [sys.executable, "-"], input=cell, text=True, cwd=tmp_path, env=environment
    ).split()
    assert (float(score) > 0.9, has_fork) == (True, "False")


@pytest.mark.slow
def test_a_model_that_other_libraries_cannot_load_is_rebuilt(train, pipelore):
    train(customers())
    record = Path("pipelore-model/model.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"libraries": {"numpy": "1.0"}}))
    for file in Path("pipelore-model").rglob("*.pkl.zst"):
        file.write_bytes(unpacked(file).replace(b"sklearn.pipeline", b"sklearn.pipelimb"))
    message = pipelore("predict pipelore-model table.csv").err
    assert "`pipelore rerun FOLDER`" in message
    assert "numpy==1.0" in message
    assert pipelore("rerun pipelore-model --out pipelore-model").status == 0
    assert pipelore("predict pipelore-model table.csv").status == 0
