"""Fit a peer, or predict with any system's saved model. `sitting.py` runs this as a script.

It imports a system only when asked for it, so it also runs in the peers' environment.
"""

import json
import os
import pickle
import sys
import timeit
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TARGET = "what to predict"
PICTURES = "image"  # the column of paths in an image set
CORES = 2
FLAML_ALONE = "flaml_without_catboost"

_ROWS_TIMED = 25
_METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}
_STACKED: dict[str, Any] = {
    "presets": "best_quality",
    "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},
}
_BAGGED = _STACKED | {"num_bag_folds": 5, "num_stack_levels": 0, "dynamic_stacking": False}
_STRUCTURES = {"--time": "time_on", "--group": "group_on"}


def fit(
    system: str,
    problem: str,
    folder: Path,
    train: pd.DataFrame,
    budget: float,
    split: Sequence[str] = (),
) -> None:
    """`split` is `--time COLUMN` or `--group COLUMN`, which only AutoGluon takes."""
    if system.startswith("autogluon"):
        from autogluon.tabular import TabularPredictor

        predictor = TabularPredictor(
            TARGET, problem, _METRICS[problem], path=str(folder), verbosity=0
        )
        options = {"autogluon_bagged": _BAGGED, "autogluon_stacked": _STACKED}.get(system, {})
        if split:
            options = options | {"validation_structure": {_STRUCTURES[split[0]]: split[1]}}
        predictor.fit(train, time_limit=budget, num_cpus=CORES, **options)
        return
    X, y = train.drop(columns=TARGET), train[TARGET]
    model: Any
    if system.startswith("flaml"):
        from flaml import AutoML

        os.chdir(folder.parent)  # CatBoost writes its logs into the working folder
        if system == FLAML_ALONE:
            sys.modules["catboost"] = None  # type: ignore[assignment]  # so its import fails
        task = "regression" if problem == "regression" else "classification"
        model = AutoML(task=task, metric=_METRICS[problem], n_jobs=CORES, seed=0, verbose=0)
        model.fit(X, y, time_budget=budget)
    else:
        from lightgbm import LGBMClassifier, LGBMRegressor

        model = (LGBMRegressor if problem == "regression" else LGBMClassifier)(verbosity=-1)
        model.fit(_for_lightgbm(X), y)
    folder.mkdir()
    (folder / "model.pkl").write_bytes(pickle.dumps(model))


def load(
    system: str, problem: str, folder: Path, related: Sequence[str] = ()
) -> Callable[[pd.DataFrame], Any]:
    """A function from rows to values or class probabilities, with every model in memory."""
    model: Any
    if system.startswith("pipelore"):
        import pipelore

        warnings.simplefilter("ignore")  # its notices, such as of drift
        model = pipelore.load(folder, related=list(related))
        return model.predict if problem == "regression" else model.predict_proba
    if system.startswith("autogluon"):
        from autogluon.tabular import TabularPredictor

        model = TabularPredictor.load(str(folder))
        model.persist()
    else:
        model = pickle.loads((folder / "model.pkl").read_bytes())
    return model.predict if problem == "regression" else model.predict_proba


def _for_lightgbm(X: pd.DataFrame) -> pd.DataFrame:
    """It takes neither text nor every character in a name."""
    words = X.select_dtypes(exclude=["number", "bool"])
    X = X.astype(dict.fromkeys(words, "category"))
    return X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1)


def main(
    action: str, system: str, problem: str, folder: str, table: str, last: str, *more: str
) -> None:
    """To fit, `last` is the budget and `more` the split; else, an output file and related files."""
    rows = pd.read_parquet(table)
    if action == "fit":
        fit(system, problem, Path(folder), rows, budget=float(last), split=more)
        return
    predict = load(system, problem, Path(folder), more)
    rows = _for_lightgbm(rows) if system == "lightgbm" else rows
    np.save(last, np.asarray(predict(rows), dtype=float))
    singly = (partial(predict, rows.iloc[[row]]) for row in range(min(_ROWS_TIMED, len(rows))))
    seconds = np.median([timeit.timeit(call, number=1) for call in singly])
    print(json.dumps(round(1_000 * seconds, 2)))


if __name__ == "__main__":
    main(*sys.argv[1:])
