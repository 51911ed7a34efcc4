"""A real MLflow store, filled by autologging in a process of its own."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipelore.ingest.translate.metrics import scale_of
from pipelore.kg.location import open_store
from tests.ingest.samples import stored_outcomes

PAST_WORK = """
import lightgbm, mlflow, optuna, pandas as pd, xgboost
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
        mlflow.log_param("held_out", 100)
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
mlflow.set_experiment("scorers")
trees = make_pipeline(StandardScaler(), DecisionTreeClassifier(min_samples_leaf=3, random_state=0))
depths = {"decisiontreeclassifier__max_depth": [1, 2, 3, 4, 5, 6, None]}
others = {"decisiontreeclassifier": [LogisticRegression(C=2)], "standardscaler": ["passthrough"]}
leaves = {"decisiontreeclassifier__min_samples_leaf": [9]}
for grid, scoring, refit in (
    ([depths, others, leaves], "roc_auc", True),
    (depths, None, True),
    (depths, {"right": "accuracy", "loss": "neg_log_loss"}, "loss"),
):
    with mlflow.start_run():
        GridSearchCV(trees, grid, cv=2, scoring=scoring, refit=refit).fit(X, y)
mlflow.sklearn.autolog(disable=True)
mlflow.set_experiment("study")
def objective(trial):
    model = LogisticRegression(C=trial.suggest_float("C", 1e-3, 10, log=True)).fit(X[:200], y[:200])
    value = roc_auc_score(y[200:], model.predict_proba(X[200:])[:, 1])
    with mlflow.start_run(nested=True, run_name=str(trial.number)):
        mlflow.log_params(trial.params)
        mlflow.log_metric("value", value)
        # As Optuna's callback does.
        state = "COMPLETE" if trial.number else "PRUNED"
        mlflow.set_tags({"number": trial.number, "state": state, "direction": "MAXIMIZE"})
    return value
with mlflow.start_run():
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=4)
    mlflow.log_params({"n_trials": 4} | study.best_params)
    mlflow.log_metric("value", study.best_value)
mlflow.set_experiment("boosters")
mlflow.xgboost.autolog(log_models=False, log_datasets=False, importance_types=[])
mlflow.lightgbm.autolog(log_models=False, log_datasets=False)
seen, unseen = (X[:200], y[:200]), (X[200:], y[200:])
xgboost.XGBClassifier(n_estimators=7, eval_metric="logloss").fit(*seen, eval_set=[unseen])
with mlflow.start_run():
    mlflow.log_param("held_out", 100)
    native = {"objective": "binary:logistic", "eta": 0.9, "device": "cpu"}
    sets = [(xgboost.DMatrix(*rows), f"validation_{n}") for n, rows in enumerate((seen, unseen))]
    model = xgboost.train(native, sets[0][0], 500, evals=sets, early_stopping_rounds=2)
    open("stopped.txt", "w").write(f"{model.best_iteration + 1} {model.best_score}")
native = {"objective": "binary", "num_leaves": 4, "verbose": -1}
lightgbm.train(native, lightgbm.Dataset(*seen), 9, valid_sets=[lightgbm.Dataset(*unseen)])
"""
CHURN = "--experiment churn --metric val_auc --table january.csv --target y"


def month(seed):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    y = (X[:, 0] + X[:, 2]) * (X[:, 1] - X[:, 2]) > 0
    return pd.DataFrame(X, columns=["spend", "tenure", "calls"]).assign(y=y)


@pytest.fixture(scope="module")
def past_work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    month(1).to_csv(folder / "january.csv", index=False)
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    subprocess.run([sys.executable, "-c", PAST_WORK], cwd=folder, env=environment, check=True)
    return folder


@pytest.fixture
def ingest(pipelore, past_work):
    month(1).to_csv("january.csv", index=False)

    def command(options, budget=0):
        measuring = f"--budget {budget}" if "--table" in options or "--manifest" in options else ""
        return pipelore(f"ingest mlflow sqlite:///{past_work}/mlflow.db {options} {measuring}")

    return command


@pytest.mark.slow
def test_a_teams_winner_is_recommended_and_run_on_the_next_similar_table(ingest, pipelore):
    report = ingest(f"{CHURN} --json", budget=60).json
    assert (report["outcomes"] - report["measured"], report["pipelines"]) == (4, 5)

    month(2).to_csv("february.csv", index=False)
    [first] = pipelore("recommend february.csv --target y --top 1 --json").json["recommendations"]
    assert first["description"].startswith("LogisticRegression (C 30) after")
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
    reply = ingest("--manifest map.csv --metric mean_test_score --no-starter")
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


def test_an_optuna_search_runs_once_its_estimator_is_named(ingest):
    options = "--experiment study --metric auc --table january.csv --target y --no-starter --json"
    unnamed = ingest(f"{options} --dry-run").json
    assert (unnamed["outcomes"], unnamed["runnable"]) == (3, 0)
    assert [each["count"] for each in unnamed["cannot_run"]] == [3]
    report = ingest(f"{options} --estimator LogisticRegression", budget=60).json
    assert (report["runnable"], report["repeats"], report["cannot_run"]) == (3, 0, [])
    assert report["comparisons"][0]["verdict"].count("clearly worse") == 1


def test_the_score_is_found_without_its_name(ingest):
    reply = ingest(f"{CHURN.replace('--metric val_auc', '')} --no-starter")
    assert "took 'val_auc' as the score of 4 runs" in reply.err


SCORERS = "--experiment scorers --table january.csv --target y --no-starter --metric"


def rankings():
    with open_store() as store:
        metrics = {each.id: each.metric for each in store.protocols()}
        return Counter(metrics[each.protocol] for each in store.outcomes())


def models():
    return {name.partition(" after")[0] for name in stored_outcomes()["description"]}


def test_every_candidate_is_ranked_among_those_of_its_scorer(ingest):
    reply = ingest(f"{SCORERS} mean_test_score --json")
    assert rankings() == {"roc_auc": 9, "accuracy": 7, "log_loss": 7}
    assert (reply.json["pipelines"], reply.json["runnable"]) == (9, 9)
    assert models() > {
        "DecisionTreeClassifier (min samples leaf 3)",
        "DecisionTreeClassifier (min samples leaf 9)",
        "DecisionTreeClassifier (max depth 1, min samples leaf 3)",
        "LogisticRegression (C 2)",
    }


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("best_cv_score", {"roc_auc": 1, "accuracy": 1, "log_loss": 1}),
        ("mean_test_right", {"accuracy": 7}),
    ],
)
def test_other_scores_of_a_search(ingest, metric, expected):
    ingest(f"{SCORERS} {metric}")
    assert rankings() == expected


def test_without_its_table_of_results_a_search_counts_by_its_children(pipelore, past_work):
    shutil.copy(past_work / "mlflow.db", "copy.db")
    with closing(sqlite3.connect("copy.db")) as database, database:
        database.execute("UPDATE runs SET artifact_uri = 's3://bucket/run'")
    month(1).to_csv("january.csv", index=False)
    reply = pipelore(f"ingest mlflow copy.db {SCORERS} mean_test_score --budget 0")
    assert "only the child runs of 3 of the searches" in reply.err
    assert rankings() == {"roc_auc": 5, "accuracy": 5, "log_loss": 5}


@pytest.mark.parametrize("metric", ["validation_0-logloss", "valid_0-binary_logloss"])
def test_autologged_boosters_can_run_and_are_scored_on_unseen_rows(ingest, past_work, metric):
    report = ingest(f"{SCORERS.replace('scorers', 'boosters')} {metric} --json").json
    assert (report["runnable"], rankings()) == (3, {"log_loss": 3})
    rounds, loss = (past_work / "stopped.txt").read_text().split()
    stopped = f"XGBClassifier (learning rate 0.9, n estimators {rounds})"
    assert models() == {
        stopped,
        "XGBClassifier (n estimators 7)",
        "LGBMClassifier (n estimators 9, num leaves 4)",
    }
    outcomes = stored_outcomes()
    [found] = outcomes["loss"][outcomes["description"].str.startswith(stopped)]
    assert found == pytest.approx(float(loss), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "value", "metric", "score"),
    [
        ("validation_1-mlogloss", 0.4, "log_loss", 0.4),
        ("validation_0-error", 0.1, "accuracy", 0.9),
        ("valid_0-l2", 9.0, "rmse", 3.0),
        ("valid_1-l1", 2.0, "mae", 2.0),
        ("eval-aucpr", 0.7, "average_precision", 0.7),
    ],
)
def test_the_boosters_names_for_metrics(name, value, metric, score):
    scale = scale_of(name, None)
    assert (scale.metric, scale.score(value)) == (metric, pytest.approx(score))


def test_it_is_idempotent_and_can_be_removed(ingest, pipelore):
    assert ingest(f"{CHURN} --no-starter --dry-run --json").json["outcomes"] == 4
    source = ingest(f"{CHURN} --no-starter --json").json["source"]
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
        (CHURN.replace("val_auc", "profit"), "no logged metric 'profit'"),
        (CHURN.replace("churn", "chrun"), "Did you mean 'churn'"),
        (CHURN.replace("--experiment churn", ""), "Which experiments used january.csv?"),
        (CHURN.replace("--target y", "--target spend"), "does not score a regression task"),
        ("--metric val_auc", "--table with --target, or --manifest"),
    ],
)
def test_bad_options_are_explained(ingest, options, message):
    reply = ingest(f"{options} --no-starter")
    assert (reply.status, message in reply.err) == (2, True), reply.err


def test_a_wrong_path_creates_no_store(pipelore):
    assert "There is no MLflow store" in pipelore("ingest mlflow sqlite:///missing.db").err
    assert not Path("missing.db").exists()
