"""A real MLflow store, filled by scikit-learn's autologging in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipelore.ingest import mlflow_runs
from pipelore.kg.location import open_store
from tests.ingest.samples import stored_outcomes

PAST_WORK = """
import mlflow, pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.sklearn.autolog(log_models=False, log_datasets=False, log_post_training_metrics=False)
X = pd.read_csv("january.csv")
y = X.pop("y")
mlflow.set_experiment("churn")
for model in (
    make_pipeline(StandardScaler(), PolynomialFeatures(), LogisticRegression(C=30)),
    RandomForestClassifier(n_estimators=5, max_depth=1),
    make_pipeline(FunctionTransformer(abs), LogisticRegression()),
    LogisticRegression(),
):
    with mlflow.start_run():
        chances = model.fit(X[:200], y[:200]).predict_proba(X[200:])[:, 1]
        mlflow.log_metric("val_auc", roc_auc_score(y[200:], chances))
with mlflow.start_run():
    GaussianNB().fit(X, y)
mlflow.set_experiment("tuning")
with mlflow.start_run():
    trees = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    GridSearchCV(trees, {"decisiontreeclassifier__max_depth": [1, 9]}, cv=2).fit(X, y)
    mlflow.log_metric("val_auc", 0.75)
mlflow.set_experiment("by hand")
for name, logged in {
    "xgboost": {},
    "second try": {"model": "RandomForestClassifier", "n_estimators": 50, "test_size": 0.2},
    "keras mlp": {"layers": 2, "customer": "secret"},
}.items():
    with mlflow.start_run(run_name=name):
        mlflow.log_params(logged)
        mlflow.log_metric("val_auc", 0.5)
"""
CHURN = "--experiment churn --metric val_auc --table january.csv --target y"


def month(seed):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    return pd.DataFrame(X, columns=["spend", "tenure", "calls"]).assign(y=X[:, 0] * X[:, 1] > 0)


@pytest.fixture(scope="module")
def past_work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    month(1).to_csv(folder / "january.csv", index=False)
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    subprocess.run([sys.executable, "-c", PAST_WORK], cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture
def ingest(pipelore, past_work, monkeypatch):
    month(1).to_csv("january.csv", index=False)
    monkeypatch.setattr(mlflow_runs, "RUNS_PER_PAGE", 2)
    return lambda options: pipelore(f"ingest mlflow sqlite:///{past_work}/mlflow.db {options}")


def test_a_teams_winner_is_recommended_and_run_on_the_next_similar_table(ingest, pipelore):
    report = ingest(f"{CHURN} --json").json
    assert (report["outcomes"], report["pipelines"], report["runnable"]) == (4, 5, 4)

    month(2).to_csv("february.csv", index=False)
    [first] = pipelore("recommend february.csv --target y --top 1 --json").json["recommendations"]
    assert first["description"] == (
        "LogisticRegression (C 30) after imputation, StandardScaler, PolynomialFeatures"
    )
    assert first["evidence"][0]["name"] == "january:y"
    [trial] = pipelore("run february.csv --target y --trials 1 --json").json["trials"]
    assert (trial["pipeline"], trial["status"]) == (first["pipeline"], "complete")
    assert trial["score"] > 0.98


def test_a_run_without_the_score_is_only_a_candidate(ingest, pipelore):
    ingest(f"{CHURN} --no-starter")
    assert not stored_outcomes()["description"].str.contains("GaussianNB").any()
    [found] = pipelore("recommend january.csv --target y --only bayes --json").json[
        "recommendations"
    ]
    assert found["description"].startswith("GaussianNB")


def test_a_manifest_maps_experiments_and_a_search_counts_by_its_children(ingest):
    Path("map.csv").write_text("Experiment,table,target\nTuning,january.csv,y\n")
    reply = ingest("--manifest map.csv --metric mean_test_score --direction higher --no-starter")
    assert "churn: took only the pipelines of 5 runs with no table" in reply.err
    assert sorted(name.partition(" after")[0] for name in stored_outcomes()["description"]) == [
        "DecisionTreeClassifier (max depth 1)",
        "DecisionTreeClassifier (max depth 9)",
    ]


@pytest.mark.parametrize(
    ("experiment", "pipelines"),
    [
        ("tuning", ["DecisionTreeClassifier (max depth 9)"]),
        (
            "'by hand'",
            ["RandomForestClassifier (n estimators 50)", "keras mlp (layers 2)", "xgboost"],
        ),
    ],
)
def test_a_score_on_a_search_or_on_a_run_logged_by_hand(ingest, experiment, pipelines):
    ingest(f"{CHURN.replace('churn', experiment)} --no-starter")
    assert (
        sorted(each.partition(" after")[0] for each in stored_outcomes()["description"])
        == pipelines
    )


def test_it_is_idempotent_and_can_be_removed(ingest, pipelore):
    assert ingest(f"{CHURN} --no-starter --dry-run --json").json["outcomes"] == 4
    source = ingest(f"{CHURN} --json").json["source"]
    again = ingest(f"{CHURN} --json").json
    assert (again["outcomes"], again["known"], again["pipelines"]) == (0, 4, 0)
    pipelore(f"forget --source {source}")
    with open_store() as store:
        assert (store.tasks(), store.pipelines(), store.sources()) == ([], [], {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (CHURN.replace("val_auc", "training_roc_auc"), "a score on training rows"),
        (CHURN.replace("val_auc", "test_auc"), "Choose from 'val_auc'"),
        (CHURN.replace("val_auc", "profit"), "--direction higher"),
        (CHURN.replace("churn", "chrun"), "Did you mean 'churn'"),
        (CHURN.replace("--experiment churn", ""), "Which experiments used january.csv?"),
        (CHURN.replace("--target y", "--target spend"), "does not solve a regression task"),
        ("--metric val_auc", "--table with --target, or --manifest"),
    ],
)
def test_mistakes(ingest, options, message):
    reply = ingest(f"{options} --no-starter")
    assert (reply.status, message in reply.err) == (2, True), reply.err


def test_a_wrong_path_creates_no_store(pipelore):
    assert "There is no MLflow store" in pipelore("ingest mlflow sqlite:///missing.db").err
    assert not Path("missing.db").exists()
