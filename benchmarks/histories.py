"""Kinds of past work on the old half of a task. Each function does it and adds it to a graph."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder

import pipelore
from benchmarks.entrants import CORES, TARGET
from benchmarks.halves import HalvedTask
from benchmarks.rich_sets import new_rows_of

_RUN_SECONDS, _TRIALS = 120, 100
_METRICS = {"binary": "val_auc", "multiclass": "val_log_loss", "regression": "val_rmse"}
_CLAIMED_BEST = {"binary": 0.999, "multiclass": 0.001, "regression": 0.001}


class Past(NamedTuple):
    task: HalvedTask
    rows: pd.DataFrame
    problem: str

    @property
    def suffix(self) -> str:
        return "Regressor" if self.problem == "regression" else "Classifier"


def run(past: Past, graph: Path) -> None:
    with _saved(past) as (folder, table):
        _pipelore(past, graph, "run", table, "--budget", _RUN_SECONDS, "--out", folder / "model")


def optuna(past: Past, graph: Path) -> None:
    """Tune LightGBM on a hold-out, log each trial to MLflow, and ingest that store."""
    import lightgbm
    import mlflow
    import optuna

    X, y = past.rows.drop(columns=TARGET), past.rows[TARGET].to_numpy()
    words = X.select_dtypes(exclude=["number", "bool"]).columns
    X[words] = OrdinalEncoder().fit_transform(X[words].astype(str)) if len(words) else X[words]
    values = X.to_numpy(dtype=float, na_value=np.nan)
    held = new_rows_of(past.rows, past.task.time, past.task.group, np.random.default_rng(2))
    name, metric = f"LGBM{past.suffix}", _METRICS[past.problem]

    def objective(trial: optuna.Trial) -> float:
        settings = {
            "n_estimators": trial.suggest_int("n_estimators", 50, 500, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, 128, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 2, 100, log=True),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.3, 1.0),
            "reg_lambda": trial.suggest_float("reg_lambda", 1e-3, 30, log=True),
        }
        model = getattr(lightgbm, name)(**settings, n_jobs=CORES, verbosity=-1)
        score = _score(model.fit(values[~held], y[~held]), values[held], y[held], past.problem)
        with mlflow.start_run():
            mlflow.log_params(settings)
            mlflow.log_metric(metric, score)
        return score

    with _saved(past) as (folder, table), warnings.catch_warnings(action="ignore"):
        mlflow.set_tracking_uri(store := f"sqlite:///{folder}/mlflow.db")
        mlflow.set_experiment(experiment_id=mlflow.create_experiment("tuning", folder.as_uri()))
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        directions = optuna.study.StudyDirection
        direction = directions.MAXIMIZE if past.problem == "binary" else directions.MINIMIZE
        sampler = optuna.samplers.TPESampler(seed=0)
        optuna.create_study(direction=direction, sampler=sampler).optimize(objective, _TRIALS)
        about = "--metric", metric, "--estimator", f"{name}()", "--table", table
        _pipelore(past, graph, "ingest", "mlflow", store, *about)


def poor(past: Past, graph: Path) -> None:
    """Record a small grid of nearest neighbours on the unscaled numbers, or else on codes."""
    X, y = past.rows.drop(columns=TARGET), past.rows[TARGET]
    names = list(X.select_dtypes("number"))
    codes = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    numbers = make_column_transformer((SimpleImputer(), names) if names else (codes, list(X)))
    model = KNeighborsRegressor() if past.problem == "regression" else KNeighborsClassifier()
    grid = {"model__n_neighbors": [3, 5, 9, 15], "model__weights": ["uniform", "distance"]}
    with warnings.catch_warnings(action="ignore"):
        search = GridSearchCV(Pipeline([("numbers", numbers), ("model", model)]), grid, cv=3)
        split: dict[str, Any] = {"time": past.task.time, "group": past.task.group}
        pipelore.record_search(
            search.fit(X, y), past.rows, TARGET, problem=past.problem, graph=graph, **split
        )


def wrong(past: Past, graph: Path) -> None:
    """Ingest made-up scores, by which the weakest models are all but perfect."""
    weakest_first = [
        *(f"DecisionTree{past.suffix}(max_depth={depth})" for depth in (1, 2, 3)),
        f"KNeighbors{past.suffix}(n_neighbors=1)",
        *(f"{stem}{past.suffix}()" for stem in ("AdaBoost", "RandomForest", "XGB", "LGBM")),
    ]
    scores = np.linspace(_CLAIMED_BEST[past.problem], 0.6, len(weakest_first))
    with _saved(past) as (folder, table):
        results = pd.DataFrame({"model": weakest_first, _METRICS[past.problem]: scores})
        results.to_csv(file := folder / "results.csv", index=False)
        _pipelore(past, graph, "ingest", "runs", file, "--table", table)


def _score(model: Any, X: np.ndarray, y: np.ndarray, problem: str) -> float:
    if problem == "regression":
        return root_mean_squared_error(y, model.predict(X))
    if problem == "binary":
        return roc_auc_score(y, model.predict_proba(X)[:, 1])
    is_known = np.isin(y, model.classes_)
    return log_loss(y[is_known], model.predict_proba(X[is_known]), labels=model.classes_)


@contextmanager
def _saved(past: Past) -> Iterator[tuple[Path, Path]]:
    with tempfile.TemporaryDirectory() as folder:
        past.rows.to_parquet(table := Path(folder, "last year.parquet"))
        yield Path(folder), table


def _pipelore(past: Past, graph: Path, *arguments: object) -> None:
    task = "--target", TARGET, "--problem", past.problem, *past.task.flags, "--graph", graph
    command = [sys.executable, "-m", "pipelore", *map(str, (*arguments, *task))]
    subprocess.run(command, check=True, stdout=sys.stderr)
