"""Whole runs on the sets with several targets, beside two usual ways to predict them.

The peers are a LightGBM for each target and scikit-learn's extra trees for all targets at once,
both with their default settings, and on TF-IDF for text. A quarter of the rows is the test.
Labels are scored by their mean ROC AUC, and amounts by their mean R².
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from benchmarks.checkouts import THIS, blind_graph
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.rich_sets import new_rows_of
from benchmarks.timing import usage_of
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.opening import open_graph
from pipelore.tables.table import read_table

TUNING = ("birds", "goemotions_ekman", "water_quality")
PEERS = ("lightgbm", "extra_trees")


@dataclass(frozen=True)
class Exam:
    name: str
    family: str
    targets: list[str]
    is_labels: bool
    train: pd.DataFrame
    test: pd.DataFrame

    def score(self, predictions: np.ndarray) -> float:
        """A target whose test rows are all alike has no score."""
        metric, truth = roc_auc_score if self.is_labels else r2_score, self.test[self.targets]
        pairs = zip(truth.to_numpy(dtype=float).T, predictions.T, strict=True)
        return round(float(np.mean([metric(y, own) for y, own in pairs if np.ptp(y)])), 4)


def exams(rich: Path) -> Iterator[Exam]:
    entries = pd.read_csv(rich / "index.csv", keep_default_na=False)
    for entry in entries[entries["kind"] == "multi"].itertuples():
        frame = pd.read_parquet(rich / str(entry.path))
        is_test = new_rows_of(frame, None, None, np.random.default_rng(0))
        facts = str(entry.name), str(entry.family), str(entry.target).split("|")
        yield Exam(*facts, entry.problem == "multilabel", frame[~is_test], frame[is_test])


def graph_without(family: str, folder: Path) -> Path:
    """The starter or, if that knows the family, a blind one, whose networks take long to train."""
    folder.mkdir(parents=True, exist_ok=True)
    with open_graph(file := folder / "starter.db") as store:
        is_known = any(each.family == family for each in store.tables())
        cached_results(store)  # as any earlier command would have left it
    if not is_known:
        return file
    with open_graph(file := blind_graph(THIS, folder, [family])) as store:
        cached_results(store)
    return file


def by_pipelore(exam: Exam, budget: float, graph: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        train, test, model, out = (
            Path(name, each) for each in ("train.parquet", "test.parquet", "model", "out.parquet")
        )
        exam.train.to_parquet(train, index=False)
        exam.test.drop(columns=exam.targets).to_parquet(test, index=False)
        command: list[object] = [sys.executable, "-m", "pipelore"]
        options = [f"--target={each}" for each in exam.targets]
        options += [] if exam.is_labels else ["--problem", "regression", "--metric", "r2"]
        options += ["--budget", str(budget), "--graph", str(graph), "--no-write"]
        usage = usage_of([*command, "run", train, *options, "--out", model])
        usage_of([*command, "predict", model, test, "--out", out, *["--proba"] * exam.is_labels])
        record = json.loads((model / "run.json").read_text())
        return {
            "score": exam.score(pd.read_parquet(out)[exam.targets].to_numpy()),
            "seconds": usage.seconds,
            "reported": record["score"],
            "interval": record["interval"],
        }


def by_a_peer(exam: Exam, peer: str) -> dict[str, Any]:
    began = time.perf_counter()
    (X, new), y = _matrices(exam), exam.train[exam.targets].to_numpy(dtype=float)
    if peer == "extra_trees" and exam.is_labels:
        forest = ExtraTreesClassifier(n_jobs=-1, random_state=0).fit(X, y)
        columns = [each[:, -1] for each in forest.predict_proba(new)]
    elif peer == "extra_trees":
        columns = list(ExtraTreesRegressor(n_jobs=-1, random_state=0).fit(X, y).predict(new).T)
    elif exam.is_labels:
        models = (LGBMClassifier(verbosity=-1).fit(X, each) for each in y.T)
        columns = [np.asarray(each.predict_proba(new))[:, -1] for each in models]
    else:
        columns = [LGBMRegressor(verbosity=-1).fit(X, each).predict(new) for each in y.T]
    seconds = round(time.perf_counter() - began, 1)
    return {"score": exam.score(np.column_stack(columns)), "seconds": seconds}


def _matrices(exam: Exam) -> tuple[Any, Any]:
    train, test = (each.drop(columns=exam.targets) for each in (exam.train, exam.test))
    numbers = train.select_dtypes(["number", "bool"]).columns.tolist()
    texts = [each.name for each in read_table(train).columns if each.kind == "text"]
    others = [name for name in train.columns if name not in (*numbers, *texts)]
    encoder = make_column_transformer(
        (SimpleImputer(strategy="median"), numbers),
        (OneHotEncoder(handle_unknown="ignore", min_frequency=5), others),
        *((TfidfVectorizer(min_df=2), name) for name in texts),
    )
    types = dict.fromkeys(numbers, float) | dict.fromkeys([*texts, *others], object)
    train, test = (
        each.astype(types).fillna(dict.fromkeys([*texts, *others], "")) for each in (train, test)
    )
    return encoder.fit_transform(train), encoder.transform(test)


def print_table(ledger: Ledger) -> None:
    rows = pd.DataFrame(ledger.rows)
    print("Test scores; higher is better")
    print(rows.pivot_table("score", "set", "system", margins=True, margins_name="mean").round(4))
    print("Seconds")
    print(rows.pivot_table("seconds", "set", "system"))
    if own := [row for row in ledger.rows if row.get("interval")]:
        gap = np.mean([row["reported"] - row["score"] for row in own])
        print(f"The reported score is {gap:+.4f} from the test's on average, in {len(own)} runs.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rich", type=Path, help="the folder that holds index.csv and multi/")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the graphs")
    parser.add_argument("--budgets", nargs="*", type=float, default=[20, 60], metavar="SECONDS")
    parser.add_argument("--tuning", type=Path, help="use the tuning sets, and keep results here")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these sets")
    given = parser.parse_args()
    chosen = [each for each in exams(given.rich) if (each.name in TUNING) == bool(given.tuning)]
    if unknown := set(given.only or ()) - {each.name for each in chosen}:
        parser.error(f"{sorted(unknown)} are not {'tuning' if given.tuning else 'reported'} sets.")
    ledger = Ledger((given.tuning or RESULTS) / "several_targets.jsonl")
    for exam in (each for each in chosen if each.name in (given.only or [each.name])):
        for peer in PEERS:
            if not ledger.has(set=exam.name, system=peer):
                ledger.add(set=exam.name, system=peer, **by_a_peer(exam, peer))
        for budget in given.budgets:
            if not ledger.has(set=exam.name, system=(system := f"pipelore {budget:g} s")):
                graph = graph_without(exam.family, given.graph)
                ledger.add(set=exam.name, system=system, **by_pipelore(exam, budget, graph))
    print_table(ledger)


if __name__ == "__main__":
    main()
