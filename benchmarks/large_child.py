"""Measure `pipelore run` and `predict` with a made-up child table of 5,000,000 rows, as CSV."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.metrics import roc_auc_score

from benchmarks.timing import usage_of

_CUSTOMERS, _TEST_ROWS, _SECONDS = 100_000, 20_000, 2 * 365 * 86_400


def write_tables(folder: Path, rows: int) -> None:
    """Customers who churn after a time without orders, and their orders, in 7 columns."""
    random, start = np.random.default_rng(0), np.datetime64("2023-01-01", "s")
    customers, seconds = (
        random.integers(_CUSTOMERS, size=rows),
        random.integers(_SECONDS, size=rows),
    )
    orders = {
        "order_id": np.arange(rows),
        "customer_id": customers,
        "placed": start + seconds,
        "amount": random.gamma(2, 20, rows).round(2),
        "items": random.integers(1, 9, rows),
        "channel": pa.array(["web", "shop", "phone"]).take(random.integers(3, size=rows)),
        "product_id": random.integers(5_000, size=rows),
    }
    pyarrow.csv.write_csv(pa.table(orders), folder / "orders.csv")
    limits = random.integers(365, 730, _CUSTOMERS) * 86_400
    is_recent = (seconds < limits[customers]) & (seconds >= limits[customers] - 30 * 86_400)
    recent = np.bincount(customers[is_recent], minlength=_CUSTOMERS)
    churned = random.random(_CUSTOMERS) < 0.8 / (1 + recent**2)
    table = pd.DataFrame({"customer_id": range(_CUSTOMERS), "day": start + limits, "y": churned})
    table.iloc[_TEST_ROWS:].to_csv(folder / "train.csv", index=False)
    table.iloc[:_TEST_ROWS].to_csv(folder / "test.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--budget", type=float, default=120)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_tables(folder := Path(name), given.rows)
        command = [sys.executable, "-m", "pipelore"]
        shared = ["--related", folder / "orders.csv", "--graph", folder / "graph.db"]
        options = ["--target", "y", "--budget", given.budget, "--out", folder / "model"]
        usage_of([*command, "stats", *shared[2:]])
        run = usage_of([*command, "run", folder / "train.csv", *options, *shared])
        options = ["--proba", "--keep", "y", "--out", folder / "out.csv"]
        files = folder / "model", folder / "test.csv"
        predict = usage_of([*command, "predict", *files, *options, *shared])
        out = pd.read_csv(folder / "out.csv")
    print(run.printed)
    print(f"run: {run.seconds} s and {run.megabytes} MB")
    print(f"predict: {predict.seconds} s and {predict.megabytes} MB")
    print(f"ROC AUC {roc_auc_score(out['y'], out.iloc[:, -1]):.4f} on {len(out):,} new rows")


if __name__ == "__main__":
    main()
