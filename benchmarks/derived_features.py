"""Whole runs on raw and related sets: with and without derived features, and beside the peers.

Results are kept by system and set. Delete a system's file to measure it anew.
"""

import argparse
import math
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import feature_peers, sitting
from benchmarks.contest import BlindGraph, Exam
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.rich_sets import RichSet, rich_sets
from benchmarks.side_by_side import lateness, optimism
from benchmarks.standings import System, Target, print_results, standings, wall_times

SYSTEMS = {
    "pipelore": System("Pipelore", {"raw": 60, "related": 120}),
    "pipelore_plain": System("Pipelore with `--no-features`", {"raw": 60, "related": 120}),
    "pipelore_short": System("Pipelore", {"raw": 20}),
    "pipelore_empty": System("Pipelore on an empty graph", {"raw": 20}),
    "autogluon_bagged": System("AutoGluon, bagged", {"raw": 60}),
    "openfe": System("OpenFE with LightGBM", {"raw": 300}),
    "featuretools": System("featuretools with AutoGluon, bagged", {"related": 120}),
}

TARGETS = (
    Target("raw", "pipelore", "pipelore_plain", 0.7, 0.95, 0.1),
    Target("raw", "pipelore", "autogluon_bagged", 0.8),
    Target("raw", "pipelore", "openfe", 0.8),
    Target("raw", "pipelore_short", "pipelore_empty", 0.75),
    Target("related", "pipelore", "featuretools", 0.7),
    Target("related", "pipelore", "pipelore_plain"),
)


def measure(
    system: str, rich_set: RichSet, exam: Exam, graph: BlindGraph, given: argparse.Namespace
) -> dict[str, Any]:
    budget = SYSTEMS[system].budgets[rich_set.kind]
    assert budget is not None
    about = {"task": rich_set.name, "kind": rich_set.kind, "budget": budget}
    if system.startswith("pipelore"):
        options = [*rich_set.flags, *["--no-features"] * (system == "pipelore_plain")]
        return about | sitting.measure(system, exam, budget, graph, "", options)
    exam = feature_peers.prepared(rich_set, exam)
    if system == "openfe":
        return about | feature_peers.openfe(rich_set, exam, budget, given.feature_peers)
    if system == "featuretools":
        exam, facts = feature_peers.with_featuretools(rich_set, exam, given.feature_peers)
        about |= facts
    return about | feature_peers.autogluon(rich_set, exam, budget, graph, given.peers)


def run(given: argparse.Namespace, chosen: Sequence[RichSet], ledgers: dict[str, Ledger]) -> None:
    stop = time.monotonic() + 60 * given.minutes
    graph = BlindGraph(given.graph, {each.family for each in chosen})
    for rich_set in (each for each in chosen if not given.only or each.name in given.only):
        waiting = [
            system
            for system in given.systems
            if rich_set.kind in SYSTEMS[system].budgets
            and not ledgers[system].has(task=rich_set.name)
        ]
        if waiting and time.monotonic() < stop:
            _require_peers(waiting, given)
            exam = rich_set.exam()
            # Machines differ, so an interruption must not leave a set's results on two of them.
            results = [measure(system, rich_set, exam, graph, given) for system in waiting]
            for system, result in zip(waiting, results, strict=True):
                ledgers[system].add(**result)


def _require_peers(systems: Sequence[str], given: argparse.Namespace) -> None:
    """A package that is missing must not be recorded as a peer's failure."""
    for python, module, users in (
        (given.peers, "autogluon.tabular", {"autogluon_bagged", "featuretools"}),
        (given.feature_peers, "openfe", {"openfe"}),
        (given.feature_peers, "featuretools", {"featuretools"}),
    ):
        if users.intersection(systems):
            subprocess.run([python, "-W", "ignore", "-c", f"import {module}"], check=True)


def report(rows: pd.DataFrame) -> Iterator[str]:
    yield from standings(TARGETS, SYSTEMS, rows)
    yield from wall_times(SYSTEMS, rows)
    if "tried" in rows and len(cut := rows[rows.tried < rows.get("offered", 0)]):
        yield f"OpenFE had time for only some of its candidates on {cut.task.tolist()}"
    if len(ours := rows[rows.system.isin(["pipelore", "pipelore_short"])]):
        yield lateness(ours)
        yield from optimism(ours[(ours.loss > 0) & (ours.estimate > 0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rich", type=Path, help="the folder that holds index.csv and raw/")
    parser.add_argument("peers", help="the Python of an environment that has AutoGluon")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the blind graph")
    parser.add_argument(
        "--feature-peers", help="the Python with OpenFE and featuretools, if another"
    )
    parser.add_argument("--systems", nargs="*", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no set after this")
    parser.add_argument("--tuning", type=Path, help="use the tuning sets, and keep results here")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure only these sets")
    parser.add_argument("--losses", action="store_true", help="print every set's test loss")
    given = parser.parse_args()
    given.feature_peers = given.feature_peers or given.peers
    chosen = [each for each in rich_sets(given.rich) if each.is_for_tuning == bool(given.tuning)]
    if unknown := set(given.only or ()) - {each.name for each in chosen}:
        parser.error(f"{sorted(unknown)} are not {'tuning' if given.tuning else 'reported'} sets.")
    folder = given.tuning or RESULTS / "derived_features"
    ledgers = {system: Ledger(folder / f"{system}.jsonl") for system in SYSTEMS}
    run(given, chosen, ledgers)
    print_results(ledgers, report, with_losses=given.losses)


if __name__ == "__main__":
    main()
