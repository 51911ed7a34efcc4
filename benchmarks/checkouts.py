"""Run a checkout of Pipelore, this one or a release's, as its user would."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.contest import Exam
from benchmarks.entrants import TARGET

THIS = Path(__file__).parent.parent
_MAKE_BLIND_GRAPH = """
import pathlib, sys
from benchmarks.contest import BlindGraph
print(BlindGraph(pathlib.Path(sys.argv[1]), set(sys.argv[2:])).fresh())
"""


class Outcome(NamedTuple):
    run: dict[str, Any]  # as `run --json` prints it
    seconds: float
    losses: list[float]  # on each set of test rows


def pipelore(checkout: Path, *arguments: object) -> str:
    return _python(checkout, "-m", "pipelore", *arguments)


def blind_graph(checkout: Path, folder: Path, families: Collection[str]) -> Path:
    """The file of the checkout's own starter and networks, both without `families`."""
    return Path(_python(checkout, "-c", _MAKE_BLIND_GRAPH, folder.resolve(), *families).strip())


def _python(checkout: Path, *arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2_000:])
    return done.stdout


def fitted_and_scored(
    checkout: Path, exams: list[Exam], budget: float, graph: Path, options: Sequence[object] = ()
) -> Outcome:
    """One run on the training rows that `exams` share. The graph is only read."""
    with tempfile.TemporaryDirectory() as name:
        folder, first = Path(name), exams[0]
        first.train.to_parquet(folder / "train.parquet")
        rows = pd.concat([exam.test for exam in exams]).drop(columns=TARGET)
        rows.to_parquet(folder / "test.parquet", index=False)
        related = [each for file in first.related for each in ("--related", file)]
        started = time.monotonic()
        printed = pipelore(
            checkout,
            *("run", folder / "train.parquet", "--target", TARGET, "--problem", first.problem),
            *("--budget", budget, "--graph", graph, "--no-write", "--out", folder / "m", "--json"),
            *options,
            *related,
        )
        seconds = round(time.monotonic() - started, 1)
        proba = [] if first.problem == "regression" else ["--proba"]
        predicted = pipelore(
            checkout, "predict", folder / "m", folder / "test.parquet", "--json", *proba, *related
        )
    columns = pd.DataFrame(json.loads(predicted)["columns"])
    estimates = columns[sorted(columns, key=int)] if proba else columns["prediction"]
    parts = np.split(estimates.to_numpy(), np.cumsum([len(exam.test) for exam in exams])[:-1])
    losses = [exam.loss(part) for exam, part in zip(exams, parts, strict=True)]
    return Outcome(json.loads(printed), seconds, losses)
