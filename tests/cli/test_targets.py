"""Several targets, test rows and a description, as the command line shows them."""

import json
import re
import subprocess
import sys
from pathlib import Path
from shlex import quote

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from pipelore.cli.options import METRICS_HELP
from pipelore.predictor.loading import load_model
from pipelore.tasks.metrics import METRICS
from tests.explaining.test_code import ALONE, CODE, loaded
from tests.samples import customers
from tests.several import labels

QUICK = "--no-starter --only linear --trials 1"
MARKUP = "<img src=x>"


def labelled(seed=0):
    """A target of each kind, and a label that is never set."""
    kinds = {"y": "binary", "size": "multiclass", "bill": "regression"}
    targets = {name: customers(problem, seed=seed)["y"] for name, problem in kinds.items()}
    frame = customers(seed=seed).assign(**targets, never="no")
    return frame.assign(pro=np.where(frame["plan"] == "pro", "yes", "no")).drop(columns="plan")


@pytest.mark.slow
def test_several_targets_from_the_run_to_the_rerun(pipelore):
    labelled().to_csv("old.csv", index=False)
    new = labelled(1).drop(columns=["y", "size", "bill", "never"])
    new.to_csv("new.csv", index=False)
    targets = ["bill", "never", "y", "size"]
    options = " ".join(f"--target {name}" for name in targets)
    run = pipelore(f"run old.csv {options} {QUICK} --single --test new.csv --out m --json").json
    assert [each["target"] for each in run["targets"]] == targets
    assert [each["metric"] for each in run["targets"]] == ["rmse", None, "roc_auc", "log_loss"]
    assert (run["score"], run["task"]["metric"], run["task"]["problem"]) == (None, "mixed", "mixed")
    assert run["targets"][2]["score"] > 0.9
    assert not set(targets) & set(run["task"]["features"])
    assert [row["description"].partition(":")[0] for row in run["trials"]] == ["bill", "y", "size"]

    predicted = pd.DataFrame(pipelore("predict m new.csv --json").json["columns"])
    chances = pd.DataFrame(pipelore("predict m new.csv --proba --json").json["columns"])
    pd.testing.assert_frame_equal(pd.read_csv("m/predictions.csv")[targets], predicted)
    exported = loaded(Path("m/pipeline.py").read_text())
    fitted, rows = exported.fit(exported.read("old.csv")), exported.read("new.csv")
    made = exported.predict(fitted, rows)
    assert made.columns.tolist() == targets
    assert (made[targets[1:]] == predicted[targets[1:]]).mean().min() > 0.97
    pd.testing.assert_frame_equal(
        exported.predict_proba(fitted, rows), chances, atol=0.1, rtol=0.01
    )

    assert "Name another place" in pipelore("predict m new.csv --out old.csv").err
    for name in ("m", run["run"], run["run"][:6]):
        assert re.search(
            rf"target 3 +y: roc_auc [\d.]+, run {run['run']}-3", pipelore(f"runs {name}").out
        )
    assert pipelore(f"runs {run['run']}-3 --json").json["score"] == run["targets"][2]["score"]
    assert len(pipelore("runs m --json").json["runs"]) == 3
    assert "never: a constant" in pipelore(f"runs m {run['run']}-3").out
    files = {name: Path("m", name).read_bytes() for name in ("report.html", "predictions.csv")}
    assert pipelore("rerun m --out m").out.startswith("Confirmed")
    assert {name: Path("m", name).read_bytes() for name in files} == files
    assert "def pipeline_3" in Path("m/pipeline.py").read_text()


@pytest.mark.slow
def test_the_mean_is_shown_and_the_names_stay_text(pipelore):
    labelled().drop(columns=["size", "bill"]).rename(columns={"y": CODE, "pro": MARKUP}).to_csv(
        "odd.csv", index=False
    )
    out = pipelore(f"run odd.csv --target {quote(CODE)} --target '{MARKUP}' {QUICK} --out m").out
    record = json.loads(Path("m/run.json").read_text())
    scores = [each["score"] for each in record["runs"]]
    assert all(f"{each:#.5g}" in out for each in scores)
    assert f"Score     ROC AUC {np.mean(scores):.5g} (95%" in out
    page = BeautifulSoup(Path("m/report.html").read_text("utf-8"), "html.parser")
    assert not page.select("img, script")
    assert [each.text for each in page.select(".target > summary bdi")] == [CODE, MARKUP]
    assert len(page.select(".target .confusion")) == 2
    assert f"{np.mean(scores):.5g}" in page.select_one(".headline").text
    assert MARKUP in page.select_one(".alarm").text  # which the other columns say nothing of
    command = [sys.executable, "-c", ALONE, "m/pipeline.py", "odd.csv", "odd.csv"]
    Path("made.csv").write_bytes(subprocess.check_output(command))
    assert pd.read_csv("made.csv").columns.tolist() == [CODE, MARKUP]


def test_recommendations_and_profiles_cover_every_target(pipelore):
    labelled().to_csv("old.csv", index=False)
    task = "old.csv --target y --target pro --target never --drop size --drop bill"
    found = pipelore(f"recommend {task} --no-starter --top 2 --json").json
    assert (found["task"]["name"], found["task"]["metric"]) == ("old:y,pro,never", "roc_auc")
    assert [len(each["recommendations"]) for each in found["targets"]] == [2, 2, 0]
    assert [each["targets"] for each in found["recommendations"]] == [["y", "pro"]] * 2
    assert "for 'y' and 'pro'" in pipelore(f"recommend {task} --top 1").out
    assert [each["target"] for each in pipelore(f"profile {task}").json["targets"]] == ["y", "pro"]


@pytest.mark.slow
def test_ten_targets_are_one_run_and_its_rerun_replaces_its_model(pipelore):
    frame = labels(60, shares=[0.5, 0.5]).drop(columns="joined").rename(columns={"b": "j"})
    frame = frame.assign(**dict.fromkeys("bcdefghi", 0))
    frame.to_csv("old.csv", index=False)
    frame[["spend", "plan"]].to_csv("new.csv", index=False)
    options = " ".join(f"--target {name}" for name in "abcdefghij")
    run = pipelore(f"run old.csv {options} {QUICK} --test new.csv --out m --json").json
    [row] = pipelore("runs").out.splitlines()[1:]
    assert re.fullmatch(rf"{run['run']} .* roc_auc {run['score']:.5g} +old:a and 9 more", row)
    assert pipelore(f"runs {run['run']}-1 --json").json["score"] == run["targets"][0]["score"]
    assert pipelore("rerun m --out m").out.startswith("Confirmed")
    assert not Path("m-earlier-1").exists()


@pytest.mark.neo4j
def test_a_run_with_several_targets_is_found_and_rerun_from_neo4j(pipelore, neo4j_location):
    labelled().drop(columns=["size", "bill"]).to_csv("old.csv", index=False)
    graph = f"--graph {neo4j_location} --no-starter"
    targets = "--target y --target never --target pro"
    run = pipelore(f"run old.csv {targets} --only linear --trials 1 {graph} --json").json
    found = pipelore(f"runs {run['run']} {graph} --json").json
    assert (found["targets"], len(found["runs"])) == (["y", "never", "pro"], 2)
    assert found["score"] == pytest.approx(run["score"])
    assert pipelore(f"rerun {run['run']} --out again {graph}").out.startswith("Confirmed")


def test_the_model_is_saved_before_the_test_rows_are_predicted(pipelore, monkeypatch):
    def run_out_of_memory(test, model):
        saved.append(load_model(Path("m")).record.run)
        raise MemoryError

    run, saved = f"run customers.csv --target y {QUICK} --test new.csv --out m --json", []
    customers(seed=1, rows=20).drop(columns="y").to_csv("new.csv", index=False)
    assert pipelore(run).status == 0
    monkeypatch.setattr(
        "pipelore.executor.results.row_predictions.predict_target", run_out_of_memory
    )
    reply = pipelore(run)
    document = json.loads(reply.out)
    assert (reply.status, saved, document["test"]["predictions"]) == (4, [document["run"]], None)
    assert "were not predicted" in reply.err
    # The earlier model's predictions must not pass for this one's.
    assert not Path("m/predictions.csv").exists()
    assert not Path("m-earlier-1").exists()


def test_a_pooled_score_is_told_from_the_targets_own(pipelore):
    labelled().drop(columns=["size", "bill", "never"]).to_csv("old.csv", index=False)
    out = pipelore(f"run old.csv --target y --target pro --metric f1_micro {QUICK}").out
    assert "judged by micro F1" in " ".join(out.split())
    assert re.search(r"^Target +log loss", out, re.MULTILINE)
    assert re.search(r"Score micro F1 0\.\d+ .*pooled", " ".join(out.split()))


def test_ingestion_refuses_a_second_target(pipelore):
    reply = pipelore("ingest runs results.csv --table customers.csv --target y --target plan")
    assert reply.status == 2
    assert "takes one --target, but got 'y' and 'plan'" in reply.err


def test_a_description_stands_in_for_the_target(pipelore):
    customers().rename(columns={"y": "churn"}).to_csv("old.csv", index=False)
    sentence = "Predict churn. It is scored by log loss."
    Path("task.md").write_text(sentence)
    for given in (f"'{sentence}'", "task.md"):
        reply = pipelore(f"profile old.csv --describe {given}")
        assert (reply.json["target"], reply.json["metric"]) == ("churn", "log_loss")
        assert "scored by log loss" in reply.err
    assert pipelore("profile old.csv --target plan --describe task.md").json["target"] == "plan"
    assert "--describe" in pipelore("profile old.csv").err
    err = pipelore(f"run old.csv {QUICK} --describe 'Predict churn with an explainable model'").err
    assert (err.count("The target is 'churn'"), err.count("as with --single")) == (1, 1)


@pytest.mark.slow
def test_test_rows_are_explained_predicted_and_never_written_over(pipelore):
    later = customers(seed=1, rows=50).drop(columns=["y", "active"])
    later.assign(joined=later["joined"] + pd.Timedelta(days=300), spend=later["spend"] + 4).to_csv(
        "new.csv", index=False
    )
    run = f"run customers.csv --target y {QUICK}"
    reply = pipelore(f"{run} --test new.csv --out m")
    assert reply.status == 0
    assert reply.err.count("later by 'joined'") == 1
    assert "'spend'" in reply.out.partition("Finding")[2]
    assert f"Predicted 50 rows in {Path('m/predictions.csv')}" in reply.out
    assert pd.read_csv("m/predictions.csv").columns.tolist() == ["prediction", "no", "yes"]
    assert "later by" in BeautifulSoup(Path("m/report.html").read_bytes(), "html.parser").text
    for line in (
        f"{run} --test new.csv --out new.csv",
        f"{run} --test m/predictions.csv --out m",
        "predict m customers.csv --out new.csv",
    ):
        assert "Name another place" in pipelore(line).err, line
    test = pipelore(f"{run} --test new.csv --out m --json").json["test"]
    assert (test["kind"], test["rows"], test["left_out"]) == ("later_rows", 50, ["active"])
    assert test["predictions"] == "predictions.csv"


def test_the_help_names_every_metric():
    assert set(METRICS) <= set(re.findall(r"\w+", METRICS_HELP))
