"""What a model costs to keep and to use, on the side-by-side tasks, and what its small size costs.

Results are kept by system, task and budget. Delete a system's file to measure it anew.
"""

import argparse
import math
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import model_uses
from benchmarks.checkouts import fitted_and_scored
from benchmarks.contest import REPORTED, TUNING, BlindGraph, Exam, corpus_entries, exams
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.side_by_side import LARGEST
from benchmarks.sitting import measure

SYSTEMS = "pipelore", "before", "autogluon", "lightgbm"
SHORT, LONG = 30, 120
_FEWEST_TEST_ROWS = 500


def run(given: argparse.Namespace, ledgers: dict[str, Ledger]) -> None:
    names, stop = TUNING if given.tuning else REPORTED, time.monotonic() + 60 * given.minutes
    entries = corpus_entries(given.corpus, names)
    graph = BlindGraph(given.graph, set(entries.family))
    for exam in exams(given.corpus, given.only or names):
        wanted = [(system, SHORT) for system in given.systems]
        wanted += [("pipelore", LONG)] * (
            exam.name in entries.index[-LARGEST:] and not given.tuning
        )
        if time.monotonic() > stop:
            break
        for system, budget in wanted:
            if not ledgers[system].has(task=exam.name, budget=budget):
                result = _measure(system, exam, budget, graph, given)
                ledgers[system].add(task=exam.name, budget=budget, **result)


def _measure(
    system: str, exam: Exam, budget: int, graph: BlindGraph, given: argparse.Namespace
) -> dict[str, Any]:
    if system == "before":
        return {"loss": fitted_and_scored(given.before, [exam], budget, graph.fresh()).losses[0]}
    if (system, budget) != ("pipelore", SHORT):
        return measure(system, exam, budget, graph, given.peers)
    return measure(system, exam, budget, graph, given.peers, use=partial(_uses, exam, given.bare))


def _uses(exam: Exam, bare_python: str, folder: Path) -> dict[str, Any]:
    found = model_uses.intervals(exam, folder) | model_uses.served(exam, folder)
    return found | model_uses.compact(exam, folder, bare_python) | model_uses.script(exam, folder)


def report(ledgers: dict[str, Ledger]) -> Iterator[str]:
    rows = pd.DataFrame([row | {"system": s} for s, each in ledgers.items() for row in each.rows])
    short = rows[rows.budget == SHORT].set_index("task")
    ours, before, autogluon, lightgbm = (short[short.system == each] for each in SYSTEMS)
    yield f"| Measure, on {len(ours)} tasks | Median | Least | Most | Count |"
    yield "|---" * 5 + "|"

    def line(name: str, values: pd.Series, counted: str = "", is_so: Any = None) -> str:
        values = values.dropna()
        figures = " | ".join(f"{values.agg(each):,.4g}" for each in ("median", "min", "max"))
        count = f"{is_so(values).sum()} of {len(values)} {counted}" if is_so else ""
        return f"| {name} | {figures} | {count} |"

    yield line("One row, ms", ours.latency)
    yield line("Over AutoGluon's", ours.latency / autogluon.latency, "under 1", lambda e: e < 1)
    yield line("Over LightGBM's", ours.latency / lightgbm.latency)
    for budget, runs in rows[rows.system == "pipelore"].groupby("budget"):
        yield line(f"Model at {budget} s, MB", runs["size"], "over 200", lambda e: e > 200)
    yield line("Loss over that before", ours.loss / before.loss, "under 1", lambda e: e < 1)
    yield line("ONNX: loss over the blend's", ours.compact_loss / ours.loss)
    yield line("ONNX: one row, ms", ours.compact_latency, "under 1", lambda e: e < 1)
    yield line("ONNX: MB", ours.compact_size)
    yield line("ONNX: seconds to make", ours.compact_seconds)
    if "covered" in ours:
        covered = ours.covered[ours.test_rows >= _FEWEST_TEST_ROWS]
        yield line(
            "90% intervals cover", covered, "from 87 to 94%", lambda e: e.between(0.87, 0.94)
        )
    yield line("Rows served a second", ours.served, "at 200 or more", lambda e: e >= 200)
    yield line("Errors in serving", ours.errors)
    yield line("pipeline.py: lines", ours.lines, "under 150", lambda e: e < 150)
    yield line("Short scripts: lines", ours.lines[ours.is_short.astype(bool)], "", lambda e: e > 0)
    yield line("Short scripts: loss over the full one's", ours.script_loss / ours.full_script_loss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("peers", help="the Python of an environment that has AutoGluon")
    parser.add_argument("bare", help="the Python of one that has only onnxruntime and NumPy")
    parser.add_argument("before", type=Path, help="a checkout from before models were made small")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the blind graph")
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--only", nargs="+", help="some of the tasks")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    parser.add_argument("--tuning", type=Path, help="use the tuning tasks, and keep results here")
    given = parser.parse_args()
    folder = given.tuning or RESULTS / "production"
    ledgers = {system: Ledger(folder / f"{system}.jsonl") for system in SYSTEMS}
    run(given, ledgers)
    if ledgers["pipelore"].rows:
        print("\n".join(report(ledgers)))


if __name__ == "__main__":
    main()
