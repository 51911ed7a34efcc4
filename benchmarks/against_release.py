"""This checkout beside the last release, on the side-by-side tasks and their random splits.

`python -m benchmarks.against_release CORPUS RELEASE FOLDER`, where RELEASE is a checkout of the
release and FOLDER is for a graph. The two take turns on one machine.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.checkouts import THIS, fitted_and_scored, pipelore
from benchmarks.contest import REPORTED, BlindGraph, corpus_entries, exams
from benchmarks.ledger import RESULTS, Ledger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "release", "graph"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--budgets", type=int, nargs="+", default=[10])
    given = parser.parse_args()
    ledger = Ledger(RESULTS / "against_release.jsonl")
    blind = BlindGraph(given.graph, set(corpus_entries(given.corpus, REPORTED).family))
    checkouts, graph = {"release": given.release, "now": THIS}, None
    for budget in given.budgets:
        for exam in exams(given.corpus, REPORTED):
            if ledger.has(task=exam.name, budget=budget):
                continue
            if graph is None:
                graph = blind.fresh()
                exam.train.to_parquet(table := given.graph / "warm.parquet")
                for checkout in checkouts.values():  # each keeps a cache of the graph
                    target = exam.train.columns[-1]
                    pipelore(checkout, "recommend", table, "--target", target, "--graph", graph)
            row: dict[str, object] = {}
            for name, checkout in checkouts.items():
                run, seconds, [loss] = fitted_and_scored(checkout, [exam], budget, graph)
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
