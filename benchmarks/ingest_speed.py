"""Time `pipelore ingest runs` as a whole process, on 100,000 made-up outcomes and on a million.

Run it with nothing else running, and under `scripts/with_neo4j.py` for Neo4j's figures.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import graphs, seconds_and_megabytes

MODELS = ("RandomForestClassifier(max_depth={})", "weka.J48 {}", "knn {}", "GBM {}", "mlp {}")
PIPELINES = [model.format(number) for model in MODELS for number in range(1, 21)]


def write_results(outcomes: int, folder: Path) -> list[str]:
    """A long table and a table of meta-features. Returns the arguments that name them."""
    random, count = np.random.default_rng(0), outcomes // len(PIPELINES)
    tasks = [f"task {number}" for number in range(count)]
    results = {
        "task": np.repeat(tasks, len(PIPELINES)),
        "pipeline": np.tile(PIPELINES, count),
        "auc": random.uniform(0.5, 1, outcomes).round(5),
        "seconds": random.exponential(5, outcomes).round(2),
    }
    sizes = {"rows": (100, 100_000), "columns": (2, 500), "classes": (2, 9)}
    features = {name: random.integers(*limits, count) for name, limits in sizes.items()}
    files = folder / f"results-{outcomes}.csv", folder / f"features-{outcomes}.csv"
    pd.DataFrame(results).to_csv(files[0], index=False)
    pd.DataFrame({"task": tasks, **features}).to_csv(files[1], index=False)
    return [str(files[0]), "--features", str(files[1])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().outcomes
    print("| Store | Outcomes | Time | Peak memory | Removing them |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PIPELORE_CACHE"] = folder
        files = {size: write_results(size, Path(folder)) for size in sizes}
        for store, graph in graphs(folder).items():
            common = "--source", "made up", "--graph", graph, "--no-starter"
            for size, arguments in files.items():
                seconds, megabytes = seconds_and_megabytes("ingest", "runs", *arguments, *common)
                removal, _ = seconds_and_megabytes("forget", *common)
                figures = f"{seconds:.1f} s | {megabytes:.0f} MB | {removal:.1f} s"
                print(f"| {store} | {size:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
