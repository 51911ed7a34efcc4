"""Whether a team's work on the old half of a task improves a short run on the new half.

Results are kept by system and task. Delete a system's file to measure it anew.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import histories, sitting
from benchmarks.contest import BlindGraph, Exam
from benchmarks.entrants import TARGET
from benchmarks.halves import HalvedTask, halved_tasks
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.standings import print_results
from pipelore.pipelines.catalog import shipped

SHORT, LONG = 10, 30


class System(NamedTuple):
    history: str | None
    budget: int


SYSTEMS = {
    "none": System(None, SHORT),
    "none_long": System(None, LONG),
    "run": System("run", SHORT),
    "run_15": System("run", 15),
    "run_20": System("run", 20),
    "optuna": System("optuna", SHORT),
    "poor": System("poor", SHORT),
    "wrong": System("wrong", SHORT),
}
LABELS = {
    "run": "A Pipelore run of 120 s",
    "optuna": "An Optuna search of 100 trials, through MLflow",
    "poor": "A poor search",
    "wrong": "Wrong scores",
}


def measure(
    system: System, task: HalvedTask, old: pd.DataFrame, exam: Exam, graph: BlindGraph
) -> dict[str, Any]:
    about: dict[str, Any] = {"task": task.name, "kind": task.kind}
    if system.history:
        add = partial(getattr(histories, system.history), histories.Past(task, old, exam.problem))
        graph = graph.with_history(f"{task.name.partition(':')[0]} {system.history}", add)
    if system.history in ("poor", "wrong"):
        about["first_is_theirs"] = _first_recommended(task, exam, graph) not in shipped()
    return about | sitting.measure("pipelore", exam, system.budget, graph, "", task.flags)


def _first_recommended(task: HalvedTask, exam: Exam, graph: BlindGraph) -> str:
    with tempfile.TemporaryDirectory() as folder:
        exam.train.to_parquet(table := f"{folder}/new.parquet")
        command = [sys.executable, "-m", "pipelore", "recommend", table, "--target", TARGET]
        command += ["--problem", exam.problem, "--graph", str(graph.fresh()), "--json", *task.flags]
        printed = subprocess.run(command, check=True, capture_output=True).stdout
    return json.loads(printed)["recommendations"][0]["pipeline"]


def run(given: argparse.Namespace, ledgers: dict[str, Ledger]) -> None:
    stop = time.monotonic() + 60 * given.minutes
    tasks = halved_tasks(given.corpus, given.rich, for_tuning=bool(given.tuning))
    graph = BlindGraph(given.graph, {each.family for each in tasks})
    for task in tasks:
        waiting = [name for name in given.systems if not ledgers[name].has(task=task.name)]
        if waiting and time.monotonic() < stop:
            old, exam = task.halves()
            # Machines differ, so an interruption must not leave a task's results on two of them.
            results = [measure(SYSTEMS[name], task, old, exam, graph) for name in waiting]
            for name, result in zip(waiting, results, strict=True):
                ledgers[name].add(**result)


def report(rows: pd.DataFrame) -> Iterator[str]:
    losses = rows.pivot(index="task", columns="system", values="loss").reindex(columns=[*SYSTEMS])
    yield f"| History | Tasks | Better at {SHORT} s on | Loss ratio: median | Geometric mean |"
    yield "|---" * 5 + "|"
    for name, label in LABELS.items():
        yield from _row(label, losses[name], losses["none"])
    yield f"\n| After a run, against no history at {LONG} s | Tasks | Better on | Median | Mean |"
    yield "|---" * 5 + "|"
    for name, system in SYSTEMS.items():
        if system.history == "run":
            yield from _row(f"{system.budget} s", losses[name], losses["none_long"])
    if "first_is_theirs" in rows:
        asked = rows.first_is_theirs.dropna()
        yield f"\nPoor or wrong work took first place in {asked.sum()} of {len(asked)} cases."


def _row(label: str, ours: pd.Series, theirs: pd.Series) -> Iterator[str]:
    if len(ratios := (ours / theirs).dropna()):
        better, mean = ratios < 1, np.exp(np.log(ratios).mean())
        yield (
            f"| {label} | {len(ratios)} | {better.sum()}, or {better.mean():.0%} "
            f"| {ratios.median():.3f} | {mean:.3f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv")
    parser.add_argument("rich", type=Path, help="the folder that holds index.csv and raw/")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the graphs")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--tuning", type=Path, help="use the tuning tasks, and keep results here")
    parser.add_argument("--losses", action="store_true", help="print every task's test loss")
    given = parser.parse_args()
    folder = given.tuning or RESULTS / "own_history"
    ledgers = {name: Ledger(folder / f"{name}.jsonl") for name in SYSTEMS}
    run(given, ledgers)
    print_results(ledgers, report, with_losses=given.losses)


if __name__ == "__main__":
    main()
