"""Time `pipelore run` on a made-up CSV file of 1,000,000 rows by 30 columns, and test its model."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

from benchmarks.timing import Usage, usage_of
from pipelore.predictor.loading import load_model
from pipelore.predictor.model_set import models_of

_TEST_ROWS = 50_000


def made_up(rows: int) -> pd.DataFrame:
    """25 numbers, 5 categories and two classes."""
    X, y = make_classification(
        rows, 30, n_informative=15, n_clusters_per_class=12, flip_y=0.05, random_state=0
    )
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    for name in frame.columns[:5]:
        frame[name] = pd.qcut(frame[name], 12, labels=list("abcdefghijkl"))
    return frame.assign(y=y)


def run_and_predict(
    train: pd.DataFrame, test: pd.DataFrame, budget: float
) -> tuple[Usage, np.ndarray]:
    """What a run on `train` as a CSV file uses, on a graph that is filled, and its estimates."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PIPELORE_CACHE"] = f"{folder}/cache"
        table, model = Path(folder, "table.csv"), Path(folder, "model")
        train.to_csv(table, index=False)
        command, graph = [sys.executable, "-m", "pipelore"], ["--graph", f"{folder}/graph.db"]
        usage_of([*command, "stats", *graph])
        options = ["--target", "y", "--budget", budget, "--out", model, *graph]
        usage = usage_of([*command, "run", table, *options])
        return usage, models_of(load_model(model))[0].estimate(test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--budget", type=float, default=120)
    given = parser.parse_args()
    frame = made_up(given.rows + _TEST_ROWS)
    test = frame.iloc[given.rows :]
    usage, predicted = run_and_predict(frame.iloc[: given.rows], test, given.budget)
    score = roc_auc_score(test["y"], predicted[:, 1])
    print(usage.printed)
    print(
        f"{usage.seconds} s and {usage.megabytes} MB; ROC AUC {score:.4f} on {len(test):,} new rows"
    )


if __name__ == "__main__":
    main()
