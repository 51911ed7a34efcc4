"""Whole runs on the text and image sets, beside tuned linear models and AutoGluon.

Results are kept by system and set. Delete a system's file to measure it anew. The linear models
have no time limit, so `--systems linear` may share the machine, unlike `--systems timed`.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import feature_peers, sitting
from benchmarks.contest import BlindGraph, Exam, make_encoders_ready
from benchmarks.entrants import TARGET
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.rich_sets import RichSet, text_and_image_sets
from benchmarks.side_by_side import lateness, optimism
from benchmarks.standings import System, Target, print_results, standings, wall_times
from benchmarks.timing import usage_of

SYSTEMS = {
    "pipelore_short": System("Pipelore", {"text": 30}),
    "pipelore": System("Pipelore", {"text": 300, "images": 300}),
    "autogluon": System("AutoGluon", {"text": 30}),
    "tfidf": System("A linear model on TF-IDF", {"text": None}),
    "minilm": System("A linear model on MiniLM", {"text": None}),
    "tfidf_minilm": System("The mean of those on TF-IDF and MiniLM", {"text": None}),
    "resnet": System("A linear model on ResNet-18", {"images": None}),
}
# Each name lists the encoders of the models whose mean it is.
LINEAR = "tfidf", "minilm", "tfidf_minilm", "resnet"
GROUPS = {"linear": LINEAR, "timed": tuple(name for name in SYSTEMS if name not in LINEAR)}

ON_IMAGES = Target("images", "pipelore", "resnet", 5 / 7)
TARGETS = (
    Target("text", "pipelore_short", "tfidf", 0.7, worse=0.1),
    Target("text", "pipelore_short", "autogluon", 0.85),
    Target("text", "pipelore", "tfidf_minilm", 0.75),
    ON_IMAGES,
)
_COLUMN_KINDS = {"text": "text", "images": "image"}
_GRAPHS = 4
_A_POINT = 0.01

Predicted = tuple[np.ndarray, dict[str, Any]]


def hidden_with(rich_set: RichSet, chosen: Sequence[RichSet]) -> set[str]:
    """The families that its graph lacks. A graph for each family would take too long to train."""
    families = list(dict.fromkeys(each.family for each in chosen))
    return set(families[families.index(rich_set.family) % _GRAPHS :: _GRAPHS])


def linear_model(exam: Exam, encoder: str) -> Predicted:
    with tempfile.TemporaryDirectory() as folder:
        exam.train.to_parquet(Path(folder, "train.parquet"))
        exam.test.drop(columns=TARGET).to_parquet(Path(folder, "test.parquet"))
        program = sys.executable, "-m", "benchmarks.linear_peer"
        usage = usage_of([*program, folder, exam.problem, encoder])
        facts = json.loads(usage.printed) | {"seconds": usage.seconds}
        return np.load(Path(folder, "predicted.npy")), facts


def _mean_of(system: str, exam: Exam, model: Callable[[str], Predicted]) -> dict[str, Any]:
    predictions, facts = zip(*map(model, system.split("_")), strict=True)
    seconds = round(sum(each["seconds"] for each in facts), 1)
    about = facts[0] if len(facts) == 1 else {"seconds": seconds}
    return exam.scores(np.mean(predictions, axis=0)) | about


def measure(
    systems: Sequence[str], rich_set: RichSet, graph: BlindGraph, given: argparse.Namespace
) -> Iterator[dict[str, Any]]:
    others = () if rich_set.problem == "regression" else ("accuracy",)
    exam = replace(rich_set.exam(), other_metrics=others)
    typed = feature_peers.prepared(rich_set, exam) if rich_set.kind == "text" else exam
    model = cache(partial(linear_model, typed))
    for system in systems:
        budget = SYSTEMS[system].budgets[rich_set.kind]
        if budget is None:
            result = _mean_of(system, exam, model)
        elif system == "autogluon":
            result = sitting.measure(system, typed, budget, graph, given.peers)
        else:
            make_encoders_ready(_COLUMN_KINDS[rich_set.kind])
            result = sitting.measure(system, exam, budget, graph, "")
        yield {"task": rich_set.name, "kind": rich_set.kind, "budget": budget} | result


def run(given: argparse.Namespace, chosen: Sequence[RichSet], ledgers: dict[str, Ledger]) -> None:
    stop = time.monotonic() + 60 * given.minutes
    named = [each for name in given.systems for each in GROUPS.get(name, [name])]
    if "autogluon" in named:
        # A package that is missing must not be recorded as a peer's failure.
        subprocess.run([given.peers, "-W", "ignore", "-c", "import autogluon.tabular"], check=True)
    for rich_set in chosen:
        waiting = [
            system
            for system in dict.fromkeys(named)
            if rich_set.kind in SYSTEMS[system].budgets
            and not ledgers[system].has(task=rich_set.name)
        ]
        is_wanted = not given.only or {rich_set.name, rich_set.kind}.intersection(given.only)
        if waiting and is_wanted and time.monotonic() < stop:
            graph = BlindGraph(given.folder, hidden_with(rich_set, chosen))
            # Machines differ, so an interruption must not leave a set's results on two of them.
            results = list(measure(waiting, rich_set, graph, given))
            for system, result in zip(waiting, results, strict=True):
                ledgers[system].add(**result)


def accuracy_standing(rows: pd.DataFrame) -> str | None:
    """Whether a run on pictures was ever a point less accurate. One without a model was."""
    ours, theirs = ON_IMAGES.paired(rows.reindex(columns=[*{*rows, "accuracy"}]), "accuracy")
    leads = (ours.fillna(0) - theirs).dropna().round(6)
    if leads.empty:
        return None
    return (
        f"Points of accuracy over the linear model on {len(leads)} image sets: "
        f"{100 * leads.min():+.1f} at worst ({leads.idxmin()}), {100 * leads.median():+.1f} in "
        f"the median; never a point worse: {'met' if leads.min() > -_A_POINT else 'missed'}"
    )


def report(rows: pd.DataFrame) -> Iterator[str]:
    yield from standings(TARGETS, SYSTEMS, rows)
    yield from wall_times(SYSTEMS, rows)
    yield from filter(None, [accuracy_standing(rows)])
    if len(ours := rows[rows.system.str.startswith("pipelore") & rows.loss.notna()]):
        yield lateness(ours)
        yield f"Memory: {ours.megabytes.median():.0f} MB, and {ours.megabytes.max():.0f} at most"
        yield from optimism(ours[(ours.loss > 0) & (ours.estimate > 0)].astype({"budget": int}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rich", type=Path, help="the folder that holds index.csv and text/")
    parser.add_argument("peers", help="the Python of an environment that has AutoGluon")
    parser.add_argument("folder", type=Path, help="for the blind graphs and unpacked pictures")
    parser.add_argument("--systems", nargs="*", choices=[*SYSTEMS, *GROUPS], default=list(SYSTEMS))
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no set after this")
    parser.add_argument("--tuning", type=Path, help="use the tuning sets, and keep results here")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these sets or kinds of set")
    parser.add_argument("--losses", action="store_true", help="print every set's test loss")
    given = parser.parse_args()
    sets = text_and_image_sets(given.rich, given.folder.resolve() / "pictures")
    chosen = [each for each in sets if each.is_for_tuning == bool(given.tuning)]
    known = {name for each in chosen for name in (each.name, each.kind)}
    if unknown := set(given.only or ()) - known:
        parser.error(f"{sorted(unknown)} are not {'tuning' if given.tuning else 'reported'} sets.")
    folder = given.tuning or RESULTS / "text_and_images"
    ledgers = {system: Ledger(folder / f"{system}.jsonl") for system in SYSTEMS}
    run(given, chosen, ledgers)
    print_results(ledgers, report, with_losses=given.losses)


if __name__ == "__main__":
    main()
