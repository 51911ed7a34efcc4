"""Pipelore beside LightGBM, FLAML and AutoGluon: the same rows, cores and seconds, one at a time.

Results are kept by system, task and budget. Delete a system's file to measure it anew.
"""

import argparse
import math
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import entrants
from benchmarks.contest import REPORTED, TUNING, BlindGraph, corpus_entries, exams
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.sitting import measure

NAMES = {
    "pipelore": "Pipelore",
    "autogluon_bagged": "AutoGluon, bagged",
    "autogluon": "AutoGluon, default",
    "flaml": "FLAML",
    "lightgbm": "LightGBM",
    "pipelore_empty": "Pipelore, empty graph",
    "pipelore_unchecked": "Pipelore, no data checks",
}
BUDGETS = 10, 30, 120
# LightGBM takes no budget, so one fit stands for them all.
ONLY_AT = {"lightgbm": 10, "pipelore_empty": 10, "pipelore_unchecked": 30}
LARGEST = 8  # only these get the longest budget
# Our budget, the rival and its budget, and the share of tasks to be won.
TARGETS = (
    (30, "autogluon_bagged", 30, 0.65),
    (30, "autogluon", 30, 0.65),
    (30, "flaml", 30, 0.85),
    (10, "flaml", 30, 0.70),
    (10, "pipelore_empty", 10, 0.70),
    (30, "pipelore_unchecked", 30, None),
)


def run(given: argparse.Namespace, ledgers: dict[str, Ledger]) -> None:
    names, stop = TUNING if given.tuning else REPORTED, time.monotonic() + 60 * given.minutes
    entries = corpus_entries(given.corpus, names)
    graph = BlindGraph(given.graph, set(entries.family))
    # Machines differ, so an interrupted benchmark must not leave a task's results on two of them.
    for exam in exams(given.corpus, names):
        if time.monotonic() > stop:
            break
        for budget, system in product(given.budgets, given.systems):
            is_wanted = ONLY_AT.get(system, budget) == budget and (
                budget < BUDGETS[-1] or exam.name in entries.index[-LARGEST:]
            )
            if is_wanted and not ledgers[system].has(task=exam.name, budget=budget):
                result = measure(system, exam, budget, graph, given.peers)
                ledgers[system].add(task=exam.name, budget=budget, **result)


def report(ledgers: dict[str, Ledger]) -> Iterator[str]:
    rows = pd.DataFrame([row | {"system": s} for s, each in ledgers.items() for row in each.rows])
    plain = rows[rows.system == "lightgbm"]
    rows = pd.concat([rows, *(plain.assign(budget=budget) for budget in BUDGETS[1:])])
    rows["loss"] = rows.loss.astype(float).fillna(math.inf)  # no model is the worst result
    losses = rows.pivot_table("loss", "task", ["system", "budget"])
    yield "| Pipelore at | Against | Better on | Worse on | Median loss, over theirs | Target |"
    yield "|---" * 6 + "|"
    for budget, rival, theirs, target in TARGETS:
        if {("pipelore", budget), (rival, theirs)} <= set(losses):
            ratios = (losses["pipelore", budget] / losses[rival, theirs]).dropna()
            better, worse = ratios < 1, ratios > 1
            won = f"{better.sum()} of {len(ratios)}, {better.mean():.0%} | {worse.sum()}"
            against, wanted = f"{NAMES[rival]} at {theirs} s", f"{target:.0%}" if target else ""
            yield f"| {budget} s | {against} | {won} | {ratios.median():.3f} | {wanted} |"
    for budget, part in rows[~rows.system.str.startswith("pipelore_")].groupby("budget"):
        yield from _standings(part[part.task.isin(part.task[part.system == "pipelore"])], budget)
    yield from _timekeeping(rows[rows.system == "pipelore"])
    yield from optimism(rows[rows.system == "pipelore"])


def _standings(rows: pd.DataFrame, budget: object) -> Iterator[str]:
    losses = rows.pivot_table("loss", "task", "system")
    ranks = losses.rank(axis=1)
    headings = "Wins | Mean rank | Wall time | Longest | Memory | Model | One row"
    yield f"\n| {budget} s, {len(losses)} tasks | {headings} |"
    yield "|---" * 8 + "|"
    for system in ranks.mean().sort_values().index:
        own = rows[rows.system == system]
        yield (
            f"| {NAMES[system]} | {(ranks[system] == 1).sum()} | {ranks[system].mean():.2f} "
            f"| {own.seconds.median():.1f} s | {own.seconds.max():.1f} s "
            f"| {own.megabytes.median():.0f} MB | {own['size'].median():.1f} MB "
            f"| {own.latency.median():.0f} ms |"
        )


def lateness(ours: pd.DataFrame) -> str:
    late = ours[~(ours.seconds <= ours.budget + np.maximum(0.1 * ours.budget, 2))]
    return f"Late: {len(late)} of {len(ours)} runs {late.task.tolist()}"


def _timekeeping(ours: pd.DataFrame) -> Iterator[str]:
    yield f"\n{lateness(ours)}"
    yield f"Largest model: {ours['size'].max():.0f} MB. Slowest row: {ours.latency.max():.0f} ms"
    whole = ours[(ours.budget == BUDGETS[1]) & ~ours.stopped.astype(bool)]
    busy = whole.fitting / (entrants.CORES * whole.seconds)
    yield f"Fitting: {busy.median():.0%} of both cores in the median, {busy.min():.0%} at least"
    for budget, runs in ours.groupby("budget"):
        share = (runs.checking + runs.repairing) / (entrants.CORES * runs.seconds)
        yield f"Checks at {budget} s: {share.median():.1%} in the median, {share.max():.1%} at most"


def optimism(ours: pd.DataFrame) -> Iterator[str]:
    yield "\n| Budget | Test loss over the reported | Worse than that | Beyond its interval |"
    yield "|---" * 4 + "|"
    for budget, runs in ours.groupby("budget"):
        logs = np.log(runs.loss / runs.estimate)
        low, high = np.exp(stats.t.interval(0.95, len(logs) - 1, logs.mean(), stats.sem(logs)))
        yield (
            f"| {budget} s | {np.exp(logs.mean()):.3f} ({low:.3f}-{high:.3f}) "
            f"| {(logs > 0).sum()} of {len(runs)} | {(runs.loss > runs.worst).sum()} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("peers", help="the Python of an environment that has the peers")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the blind graph")
    parser.add_argument("--systems", nargs="*", choices=NAMES, default=list(NAMES))
    parser.add_argument("--budgets", nargs="+", type=int, choices=BUDGETS, default=BUDGETS)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--tuning", type=Path, help="use the tuning tasks, and keep results here")
    parser.add_argument("--losses", action="store_true", help="print every task's test loss")
    given = parser.parse_args()
    folder = given.tuning or RESULTS / "side_by_side"
    ledgers = {system: Ledger(folder / f"{system}.jsonl") for system in NAMES}
    run(given, ledgers)
    if ledgers["pipelore"].rows:
        print("\n".join(report(ledgers)))
    if given.losses:
        rows = [row | {"system": s} for s, each in ledgers.items() for row in each.rows]
        print(pd.DataFrame(rows).pivot_table("loss", ["budget", "task"], "system").to_string())


if __name__ == "__main__":
    main()
