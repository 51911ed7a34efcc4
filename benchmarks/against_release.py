"""This checkout beside the last release, on the side-by-side tasks and their random splits.

`python -m benchmarks.against_release CORPUS RELEASE FOLDER`, where RELEASE is a checkout of the
release and FOLDER is for their graphs. The two take turns on one machine.
"""

import argparse
import os
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.checkouts import THIS, blind_graph, fitted_and_scored, pipelore
from benchmarks.contest import REPORTED, Exam, corpus_entries, exams
from benchmarks.entrants import TARGET
from benchmarks.ledger import RESULTS, Ledger


def _warm_graph(checkout: Path, folder: Path, families: Collection[str], exam: Exam) -> Path:
    """A blind graph, with the cache that any earlier command would have left."""
    graph = blind_graph(checkout, folder, families)
    exam.train.to_parquet(table := folder.resolve() / "warm.parquet")
    pipelore(checkout, "recommend", table, "--target", TARGET, "--graph", graph)
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "release", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--budgets", type=int, nargs="+", default=[30])
    given = parser.parse_args()
    ledger = Ledger(RESULTS / "against_release.jsonl")
    os.environ["PIPELORE_CACHE"] = str(given.folder.resolve() / "cache")
    families = set(corpus_entries(given.corpus, REPORTED).family)
    checkouts, graphs = {"release": given.release, "now": THIS}, dict[str, Path]()
    for budget in given.budgets:
        for exam in exams(given.corpus, REPORTED):
            if ledger.has(task=exam.name, budget=budget):
                continue
            graphs = graphs or {
                name: _warm_graph(checkout, given.folder / name, families, exam)
                for name, checkout in checkouts.items()
            }
            row: dict[str, object] = {}
            for name, checkout in checkouts.items():
                run, seconds, [loss] = fitted_and_scored(checkout, [exam], budget, graphs[name])
                row |= {name: loss, f"{name}_seconds": seconds}
            cases = [each["case"] for each in run["scores"]]
            ledger.add(task=exam.name, budget=budget, cases=cases, **row)

    print("| Budget | Tasks | Median loss, over the release's | Geometric mean | Better | Worse |")
    print("|---|---|---|---|---|---|")
    for budget, rows in pd.DataFrame(ledger.rows).groupby("budget"):
        ratios = rows["now"] / rows["release"]
        figures = f"{ratios.median():.3f} | {np.exp(np.log(ratios).mean()):.3f}"
        print(f"| {budget} s | {len(rows)} | {figures} | {sum(ratios < 1)} | {sum(ratios > 1)} |")


if __name__ == "__main__":
    main()
