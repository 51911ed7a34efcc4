"""`pipelore solve` on competitions' folders, against their medal lines and beside AutoGluon.

Results are kept by system, competition and budget. Delete a line of a system's file to measure it
anew. Never delete from `scorings.jsonl`, which counts how often the answers have been read.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import entrants
from benchmarks.contest import BlindGraph, make_encoders_ready
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.submissions import AUC, LINES, LOG_LOSS, Listed, listed_in
from benchmarks.timing import usage_of

OURS, PEER = "pipelore", "autogluon_bagged"
# The corpus's copies and relatives of the competitions' tables.
FAMILIES = "titanic", "stat2data_titanic", "ames_house_prices", "bike_sharing", "plants100", "leaf"
TARGETS = {
    "nomad2018-predict-transparent-conductors": "silver",
    "spooky-author-identification": "bronze",
    "leaf-classification": "bronze",
    "aerial-cactus-identification": "median",
}
_HUNG_AFTER_BUDGETS, _HUNG_AFTER_SECONDS = 2, 90


def solve(listed: Listed, budget: int, graph: Path, submission: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        command = [sys.executable, "-m", "pipelore", "solve", listed.folder, "--budget", budget]
        usage = usage_of([*command, "--out", out, "--graph", graph, "--json"], _patience(budget))
        shutil.copy(out / "submission.csv", submission)
    run = json.loads(usage.printed)
    facts: dict[str, Any] = {
        "seconds": usage.seconds,
        "megabytes": usage.megabytes,
        "stolen": usage.stolen,
    }
    facts |= {"metric": run["task"]["metric"], "estimate": run["score"]}
    return facts | {"trials": len(run["trials"])}


def suits_the_peer(listed: Listed) -> bool:
    """AutoGluon Tabular needs columns to learn from, and a comparison needs answers."""
    return bool(listed.lines) and (listed.folder / "test.csv").exists()


def autogluon(listed: Listed, budget: int, python: str, submission: Path) -> dict[str, Any]:
    """It is told the task. Targets share the budget, and for RMSLE it learns their logarithms."""
    id, *columns = listed.sample
    train, test = (
        pd.read_csv(listed.folder / name, dtype={id: object}) for name in ("train.csv", "test.csv")
    )
    inputs = [name for name in test if name != id]
    problem = {AUC: "binary", LOG_LOSS: "multiclass"}.get(listed.metric, "regression")
    made, seconds, share = dict[str, np.ndarray](), 0.0, budget / len(listed.targets)
    for target in listed.targets:
        y, classes = pd.factorize(train[target], sort=True)
        y = np.log1p(train[target]) if problem == "regression" else y
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            train[inputs].assign(**{entrants.TARGET: y}).to_parquet(folder / "train.parquet")
            test[inputs].to_parquet(folder / "test.parquet")
            program, about = (python, entrants.__file__), (PEER, problem, folder / "model")
            for action, table, last in ("fit", "train", share), ("predict", "test", folder / "y"):
                command = [*program, action, *about, folder / f"{table}.parquet", last]
                seconds += usage_of(command, _patience(share)).seconds
            predicted = np.load(folder / "y.npy")
        if problem == "multiclass":
            shares = predicted / predicted.sum(axis=1, keepdims=True)  # it computes in float32
            made |= dict(zip(map(str, classes), shares.T, strict=True))
        else:
            made[target] = predicted[:, 1] if problem == "binary" else np.expm1(predicted).clip(0)
    pd.DataFrame(made, test[id]).loc[listed.sample[id], columns].to_csv(submission)
    return {"seconds": round(seconds, 1)}


def _patience(budget: float) -> float:
    return _HUNG_AFTER_BUDGETS * budget + _HUNG_AFTER_SECONDS


def measure(system: str, listed: Listed, given: argparse.Namespace) -> dict[str, Any]:
    """Make a submission, and keep it in the folder under its digest until it is scored."""
    (made := given.folder / "submissions" / "latest.csv").parent.mkdir(parents=True, exist_ok=True)
    made.unlink(missing_ok=True)
    if system == OURS:
        graph = BlindGraph(given.folder, FAMILIES).fresh()
        make_encoders_ready("text", "image")
    else:
        # A package that is missing must not be recorded as a peer's failure.
        subprocess.run([given.peers, "-W", "ignore", "-c", "import autogluon.tabular"], check=True)
    try:
        if system == OURS:
            facts = solve(listed, given.budget, graph, made)
        else:
            facts = autogluon(listed, given.budget, given.peers, made)
    except (RuntimeError, TimeoutError) as error:
        print(error, file=sys.stderr)
        return {"faults": ["the run failed"], "submission": None}
    faults, digest = list(listed.faults(made)), hashlib.sha256(made.read_bytes()).hexdigest()[:16]
    made.replace(made.with_stem(digest))
    return facts | {"faults": faults, "submission": digest}


def score_once(listed: Listed, system: str, row: dict[str, Any], folder: Path, log: Ledger) -> None:
    named = {"task": listed.name, "submission": row["submission"]}
    if listed.lines and not row["faults"] and not log.has(**named):
        score = listed.score(folder / "submissions" / f"{row['submission']}.csv")
        time = datetime.now(UTC).isoformat(timespec="seconds")
        log.add(**named, system=system, budget=row["budget"], time=time, score=round(score, 8))


def run(given: argparse.Namespace, chosen: Sequence[Listed], ledgers: dict[str, Ledger]) -> None:
    for listed in chosen:
        for system in given.systems:
            if system == PEER and not suits_the_peer(listed):
                continue
            if (row := _row(ledgers[system], listed, given.budget)) is None:
                row = {"task": listed.name, "budget": given.budget} | measure(system, listed, given)
                ledgers[system].add(**row)
            if not given.unscored:
                score_once(listed, system, row, given.folder, ledgers["scorings"])


def report(listed: Sequence[Listed], budget: int, ledgers: dict[str, Ledger]) -> Iterator[str]:
    scorings = ledgers["scorings"].rows
    scores = {(each["task"], each["submission"]): each["score"] for each in scorings}
    yield "| Task | Valid | Time | Its estimate | Score | Reaches | Target | AutoGluon | Scorings |"
    yield "|---" * 9 + "|"
    valid = 0
    for each in listed:
        if (ours := _row(ledgers[OURS], each, budget)) is None:
            continue
        valid += not ours["faults"]
        score = scores.get((each.name, ours["submission"]))
        reached = [line for line in LINES if score is not None and each.reaches(score, line)]
        target = TARGETS.get(each.name, "")
        if target and (score is not None or ours["faults"]):
            target += ": met" if target in reached else ": missed"
        theirs = _row(ledgers[PEER], each, budget) or {"submission": None, "faults": []}
        cells = (
            f"{each.name}, {each.metric}",
            "; ".join(ours["faults"]) or "yes",
            f"{ours['seconds']:,.0f} s" if "seconds" in ours else "",
            # It names its own metric, which differs where the description states none.
            f"{ours.get('metric', '')} {_figure(ours.get('estimate'))}".strip(),
            _figure(score),
            next(iter(reached), "" if score is None else "no line"),
            target,
            "; ".join(theirs["faults"]) or _figure(scores.get((each.name, theirs["submission"]))),
            sum(s["task"] == each.name and s["system"] == OURS for s in scorings) or "",
        )
        yield f"| {' | '.join(map(str, cells))} |"
    yield f"\nValid submissions at {budget} s: {valid} of {len(listed)}."
    own = sum(each["system"] == OURS for each in scorings)
    yield f"Scorings against the answers: {own} of Pipelore, {len(scorings) - own} of AutoGluon."


def _row(ledger: Ledger, listed: Listed, budget: int) -> dict[str, Any] | None:
    rows = (row for row in ledger.rows if (row["task"], row["budget"]) == (listed.name, budget))
    return next(rows, None)


def _figure(score: float | None) -> str:
    """With enough digits that an AUC just short of 1 does not pass for it."""
    return "" if score is None else f"{score:.{5 if round(score, 4) != 1 else 7}g}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("competitions", type=Path, help="the folder that holds index.csv")
    parser.add_argument("peers", help="the Python of an environment that has AutoGluon")
    parser.add_argument("folder", type=Path, help="for the blind graph and the submissions")
    parser.add_argument("--budget", type=int, default=1_800, help="seconds for each competition")
    parser.add_argument("--systems", nargs="*", choices=[OURS, PEER], default=[OURS, PEER])
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these competitions")
    parser.add_argument("--unscored", action="store_true", help="leave the answers unread")
    parser.add_argument("--results", type=Path, default=RESULTS / "competitions")
    given = parser.parse_args(arguments)
    listed = listed_in(given.competitions)
    if unknown := set(given.only or ()) - {each.name for each in listed}:
        parser.error(f"{sorted(unknown)} are not in index.csv.")
    ledgers = {name: Ledger(given.results / f"{name}.jsonl") for name in (OURS, PEER, "scorings")}
    run(given, [each for each in listed if each.name in (given.only or [each.name])], ledgers)
    print("\n".join(report(listed, given.budget, ledgers)))


if __name__ == "__main__":
    main()
