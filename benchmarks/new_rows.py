"""Whether a run's interval holds on later rows or new entities, though no option names them.

`python -m benchmarks.new_rows RICH RELEASE`, where RELEASE is a checkout of the last release.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.checkouts import THIS, fitted_and_scored, pipelore
from benchmarks.contest import Exam
from benchmarks.entrants import TARGET
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.rich_sets import new_rows_of
from pipelore.tasks.metrics import DEFAULT_METRICS

_USUAL_SHARE = 0.15


def exams_of(rich: Path, entry: Any) -> list[Exam]:
    """The last quarter of the rows or a quarter of the entities, and a random part of the rest."""
    frame = pd.read_parquet(rich / entry.path).dropna(subset=[entry.target]).reset_index(drop=True)
    random = np.random.default_rng(0)
    is_new = new_rows_of(frame, entry.time if pd.notna(entry.time) else None, entry.group, random)
    is_usual = ~is_new & (random.random(len(frame)) < _USUAL_SHARE)
    trains, y = ~is_new & ~is_usual, frame.pop(entry.target)
    if entry.problem != "regression":
        y = pd.Series(pd.Index(sorted(y[trains].unique())).get_indexer(y))
        is_new, is_usual = is_new & (y >= 0), is_usual & (y >= 0)
    frame[TARGET] = y
    train = frame[trains].reset_index(drop=True)
    return [Exam(entry.name, entry.problem, train, frame[rows]) for rows in (is_new, is_usual)]


def measure(checkout: Path, exams: list[Exam], budget: float, graph: Path) -> dict[str, Any]:
    run, seconds, (new, usual) = fitted_and_scored(checkout, exams, budget, graph)
    loss = DEFAULT_METRICS[exams[0].problem].loss
    ends = run["interval"] and sorted(float(f"{loss(end):.6g}") for end in run["interval"])
    return {
        "cases": [each["case"] for each in run.get("scores", [])],
        "claimed": float(f"{loss(run['score']):.6g}"),
        "interval": ends,
        "new": new,
        "usual": usual,
        "seconds": seconds,
    }


def report(rows: pd.DataFrame) -> Iterator[str]:
    """An interval that is not given covers nothing."""
    low, high = (rows["interval"].str[end].astype(float) for end in (0, 1))
    rows = rows.assign(
        covered=(low <= rows["new"]) & (rows["new"] <= high),
        worse=rows["new"] > high,
        width=high / low,
        excess=rows["new"] / rows["claimed"],
    )
    yield "| | Sets | Covered | Worse than the interval | No interval | Loss over the claimed "
    yield "| Upper end over lower | Several scores |\n|---|---|---|---|---|---|---|---|\n"
    for system, own in rows.groupby("system"):
        covered = f"{own['covered'].sum()}, or {own['covered'].mean():.0%}"
        excess = f"{own['excess'].median():.2f}, at most {own['excess'].max():.1f}"
        yield f"| {system} | {len(own)} | {covered} | {own['worse'].sum()} "
        yield f"| {own['width'].isna().sum()} | {excess} | {own['width'].median():.2f} "
        yield f"| {own['cases'].map(bool).sum()} |\n"
    ours, theirs = (rows[rows["system"] == s].set_index("task") for s in ("Now", "Release"))
    for name in ("new", "usual"):
        ratios = (ours[name] / theirs[name])[ours["cases"].map(bool)].dropna()
        yield f"\nWith several scores, the loss on {name} rows is {ratios.median():.3f} of the "
        yield f"release's in the median, and lower on {(ratios < 1).sum()} of {len(ratios)}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rich", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("--budget", type=float, default=10)
    given = parser.parse_args()
    ledger = Ledger(RESULTS / "new_rows.jsonl")
    entries = pd.read_csv(given.rich / "index.csv").query("kind == 'raw'")
    with tempfile.TemporaryDirectory() as folder:
        for system, checkout in {"Now": THIS, "Release": given.release}.items():
            graph = Path(folder) / f"{system}.db"
            for entry in entries.dropna(subset=["time", "group"], how="all").itertuples():
                if ledger.has(system=system, task=entry.name):
                    continue
                if not graph.exists():
                    pipelore(checkout, "stats", "--graph", graph)
                result = measure(checkout, exams_of(given.rich, entry), given.budget, graph)
                ledger.add(system=system, task=entry.name, budget=given.budget, **result)
    print("".join(report(pd.DataFrame(ledger.rows))))


if __name__ == "__main__":
    main()
