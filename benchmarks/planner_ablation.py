"""What the planner adds at 120 s, over no composition and over random composition.

It sets when the planner is used, so it runs on the tuning tasks.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contest import TUNING, BlindGraph, corpus_entries, exams
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.sitting import measure

BUDGET = 120
NAMES = {
    "pipelore_unplanned": "The catalog and its corrections",
    "pipelore_random": "Random composition",
    "pipelore": "Tree search",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the blind graph")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    given = parser.parse_args()
    graph = BlindGraph(given.graph, set(corpus_entries(given.corpus, TUNING).family))
    ledgers = {system: Ledger(RESULTS / "planner" / f"{system}.jsonl") for system in NAMES}
    stop = time.monotonic() + 60 * given.minutes
    for exam in exams(given.corpus, TUNING):
        if time.monotonic() > stop:
            break
        for system, ledger in ledgers.items():
            if not ledger.has(task=exam.name):
                result = measure(system, exam, BUDGET, graph, "", ["--whole-budget"])
                ledger.add(task=exam.name, budget=BUDGET, **result)

    runs = {name: pd.DataFrame(each.rows).set_index("task") for name, each in ledgers.items()}
    loss = "Test loss, over the catalog's: median | Geometric mean"
    print(f"| | Better on | {loss} | Trials | Weight of compositions |")
    print("|---" * 6 + "|")
    for system, own in runs.items():
        ratios = (own.loss / runs["pipelore_unplanned"].loss).dropna()
        print(
            f"| {NAMES[system]} | {(ratios < 1).sum()} of {len(ratios)} "
            f"| {ratios.median():.3f} | {np.exp(np.log(ratios).mean()):.3f} "
            f"| {own.trials.median():.0f} | {own.composed.mean():.0%} |"
        )


if __name__ == "__main__":
    main()
