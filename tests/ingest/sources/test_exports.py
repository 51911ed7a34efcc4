"""The tables that MLflow, Optuna and scikit-learn's searches write."""

from pathlib import Path

import optuna
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.ingest.translate.from_text import outline_from_text
from pipelore.kg.location import open_store
from tests.ingest.samples import stored_outcomes
from tests.samples import customers

MLFLOW = """\
run_id,experiment_id,status,metrics.val_auc,metrics.training_roc_auc,params.max_depth,params.C,\
params.max_features,params.owner,tags.estimator_name
a,3,FINISHED,0.8,0.9,2.0,,None,Ann,RandomForestClassifier
b,3,FINISHED,0.7,1.0,9.0,,1.0,Bo,RandomForestClassifier
c,3,FINISHED,0.6,1.0,,0.5,,Bo,SVC
d,3,FAILED,,,3.0,,,Bo,XGBClassifier
e,3,RUNNING,0.99,,4.0,,,Bo,XGBClassifier
"""
EARNED = {
    "RandomForestClassifier(max_depth=2, max_features=None)": 0.2,
    "RandomForestClassifier(max_depth=9, max_features=1.0)": 0.3,
    "SVC(C=0.5)": 0.4,
}


@pytest.fixture
def ingest(pipelore):
    def command(content, options=""):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv()
        Path("export.csv").write_text(content)
        return pipelore(f"ingest runs export.csv --no-starter --json {options}")

    return command


def losses():
    return dict(stored_outcomes()[["pipeline", "loss"]].itertuples(index=False))


def by_id(expected):
    ids = [translate(outline_from_text(text)).id for text in expected]
    return pytest.approx(dict(zip(ids, expected.values(), strict=True)), abs=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--metric auc",
        "--metric metrics.val_auc",
        "--column task=experiment_id --column pipeline=tags.estimator_name --column "
        "score=metrics.val_auc --column setting=params.max_depth",
        "--table customers.csv --target y --budget 0",
    ],
)
def test_mlflows_export(ingest, options):
    report = ingest(MLFLOW, options).json
    assert losses() == by_id(EARNED)
    assert "experiment 3: left out 2 unfinished runs." in report["notices"]
    name = "customers:y" if "--table" in options else "export, experiment 3"
    assert set(stored_outcomes()["name"]) == {name}


def test_mlflows_export_as_a_spreadsheet_saves_it(ingest):
    head, _, rows = MLFLOW.partition("\n")
    rows = rows.replace(".0,", ",").replace(",", ";").replace(".", ",")
    ingest(f"{head.replace(',', ';')}\n{rows}")
    assert losses() == by_id(EARNED)


def test_mlflows_export_under_a_header_in_capitals(ingest):
    head, _, rows = MLFLOW.partition("\n")
    ingest(f"{head.upper().replace('_', ' ')}\n{rows}")
    assert losses() == by_id(EARNED)


def test_a_score_that_is_no_number_costs_only_its_row(ingest):
    reply = ingest(MLFLOW.replace("0.7", "high"))
    assert "export.csv, row 2: Its score 'high' is no number." in reply.err
    assert (reply.status, len(losses())) == (2, 2)


def test_the_download_of_mlflows_browser(ingest):
    ingest(
        "Start Time,Duration,Run ID,Name,Source Type,Source Name,User,Status,max_depth,num_leaves,"
        "train_size,training_log_loss,val_neg_log_loss,wall,estimator_class,estimator_name\n"
        "2026-03-01 10:00:00,9.0s,a,owl,LOCAL,a.py,ann,FINISHED,'-1,8,0.8,0.1,'-0.3,3,"
        "lightgbm.sklearn.LGBMClassifier,LGBMClassifier\n"
        "2026-03-01 10:01:00,1.2min,b,fox,LOCAL,a.py,ann,FINISHED,3,4,0.8,0.2,'-0.4,4,"
        "lightgbm.sklearn.LGBMClassifier,LGBMClassifier\n"
    )
    assert losses() == by_id(
        {"LGBMClassifier(num_leaves=8)": 0.3, "LGBMClassifier(max_depth=3, num_leaves=4)": 0.4}
    )


def test_a_namesake_of_the_users_own_cannot_run(ingest):
    report = ingest(
        "run_id,metrics.auc,params.C,tags.estimator_name,tags.estimator_class\n"
        "a,0.8,2,SVC,team.models.SVC\nb,0.7,2,SVC,sklearn.svm._classes.SVC\n"
    ).json
    assert (report["outcomes"], report["runnable"], len(report["cannot_run"])) == (2, 1, 1)


def test_trials_inherit_from_their_parent_which_is_no_result_itself(ingest):
    report = ingest(
        "run_id,metrics.val_auc,params.C,params.kernel,params.n_trials,params.model,"
        "tags.mlflow.parentRunId\n"
        "a,0.8,2,,,,p\nb,0.7,3,,,,p\np,0.8,,linear,2,SVC,\n"
    ).json
    assert losses() == by_id({"SVC(C=2, kernel='linear')": 0.2, "SVC(C=3, kernel='linear')": 0.3})
    assert report["repeats"] == 0


def test_training_scores_are_no_results_but_their_pipelines_can_be_measured(ingest):
    content = "run_id,metrics.training_score,params.C,tags.estimator_name\na,1,2,LogisticRegression"
    assert "no score on validation rows" in ingest(content).err
    assert "on training rows" in ingest(content, "--metric training_score").err
    [comparison] = ingest(content, "--table customers.csv --target y").json["comparisons"]
    assert [(e["status"], e["claimed"]) for e in comparison["pipelines"]] == [("complete", None)]


def test_optunas_trials(ingest):
    def objective(trial):
        if trial.suggest_categorical("classifier", ["SVC", "forest"]) == "SVC":
            return -trial.suggest_float("svc_c", 0.1, 0.9)
        depth = trial.suggest_int("rf_max_depth", 2, 9)
        if depth == 9:
            trial.report(-0.01, 0)
            raise optuna.TrialPruned
        return -depth / 10

    study = optuna.create_study(direction="maximize")
    study.enqueue_trial({"classifier": "SVC", "svc_c": 0.5})
    for depth in (3, 3, 9):
        study.enqueue_trial({"classifier": "forest", "rf_max_depth": depth})
    study.optimize(objective, n_trials=4)
    assert "What does 'value' measure?" in ingest(study.trials_dataframe()).err
    options = "--metric log_loss --estimator RandomForestClassifier"
    assert ingest(study.trials_dataframe(), options).json["repeats"] == 1
    assert losses() == by_id({"SVC(C=0.5)": 0.5, "RandomForestClassifier(max_depth=3)": 0.3})


@pytest.mark.filterwarnings("ignore")
def test_the_results_of_a_grid_search(ingest):
    frame = customers()
    trees = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_features="sqrt"))
    grid = {"decisiontreeclassifier__max_features": [None, 1, 1.0, -1]}
    search = GridSearchCV(trees, grid, scoring="roc_auc").fit(frame[["spend", "age"]], frame["y"])
    found = pd.DataFrame(search.cv_results_)

    unnamed = ingest(found, "--metric auc --dry-run").json
    assert (unnamed["outcomes"], unnamed["runnable"]) == (3, 0)
    assert "--estimator" in unnamed["cannot_run"][0]["reason"]
    text = "make_pipeline(StandardScaler(), DecisionTreeClassifier(max_features='sqrt'))"
    ingest(found, f'--metric auc --estimator "{text}"')
    assert losses() == pytest.approx(
        {
            translate(outline_of(trees.set_params(**row.params))).id: 1 - row.mean_test_score
            for row in found[:3].itertuples()
        },
        abs=1e-5,
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (MLFLOW.replace("c,3", "c,4"), "--table customers.csv --target y", "'experiment_id=3'"),
        (MLFLOW.replace("training_roc", "test"), "", "could each be the score"),
        (MLFLOW, "--metric rmse", "Choose from 'val_auc'"),
        ("params,mean_test_score,n_resources\n{},0.8,5\n", "--metric auc", "A halving search"),
    ],
)
def test_an_ambiguous_export_is_refused(ingest, content, options, message):
    reply = ingest(content, options)
    assert (reply.status, message in reply.err) == (2, True), reply.err
    with open_store() as store:
        assert store.tasks() == []


def test_what_all_autologged_runs_share_is_ignored_whatever_other_runs_log(ingest):
    logged = {
        f"params.{name}": str(value)
        for name, value in DecisionTreeClassifier().get_params().items()
    }
    whole = logged | {"params.store": "east", "tags.estimator_name": "DecisionTreeClassifier"}
    by_hand = {"params.model": "DecisionTreeClassifier", "params.max_depth": "3"}
    runs = pd.DataFrame([whole, by_hand]).assign(
        run_id=["a", "b"], **{"metrics.val_auc": [0.8, 0.7]}
    )
    assert ingest(runs).json["runnable"] == 2
