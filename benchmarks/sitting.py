"""One system sits one exam: it is fitted as a process of its own, and predicts the test rows."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import entrants
from benchmarks.ablated import PARTS
from benchmarks.contest import BlindGraph, Exam
from benchmarks.timing import usage_of
from pipelore.checks.drift import spreads_of
from pipelore.checks.inspection import inspect
from pipelore.checks.sample import Sample
from pipelore.tasks.definition import read_task
from pipelore.tasks.metrics import DEFAULT_METRICS
from pipelore.tasks.task import TaskOptions

_MOST_STOLEN, _ATTEMPTS = 0.15, 3
_HUNG_AFTER_BUDGETS, _HUNG_AFTER_SECONDS = 3, 90


def measure(
    system: str,
    exam: Exam,
    budget: int,
    graph: BlindGraph,
    peers: str,
    options: Sequence[str] = (),
    use: Callable[[Path], dict[str, Any]] = lambda folder: {},
) -> dict[str, Any]:
    """`peers` is their Python. It starts again if the host held cores back, or if a peer failed.

    `use` measures more, in the folder that has `model`, `train.parquet` and `test.parquet`.
    """
    for _ in range(_ATTEMPTS):
        with tempfile.TemporaryDirectory() as folder:
            if system.startswith("pipelore"):
                python, fit = sys.executable, _ours(system, exam, budget, graph, Path(folder))
            else:
                about = [system, exam.problem, f"{folder}/model", f"{folder}/train.parquet"]
                python, fit = peers, [peers, entrants.__file__, "fit", *about, budget]
            result = _sit(system, exam, budget, [*fit, *options], python, Path(folder))
            result |= use(Path(folder)) if result["loss"] is not None else {}
        is_owed_another = result["loss"] is None and python == peers
        if not is_owed_another and result["stolen"] <= _MOST_STOLEN:
            break
        # FLAML uses CatBoost because AutoGluon brings it, and refits it with no deadline.
        if is_owed_another and system == "flaml":
            return measure(entrants.FLAML_ALONE, exam, budget, graph, peers) | {"alone": True}
    return result


def _ours(system: str, exam: Exam, budget: int, graph: BlindGraph, folder: Path) -> list[object]:
    variant = system.removeprefix("pipelore_")
    program = ["benchmarks.ablated", variant] if variant in PARTS else ["pipelore"]
    return [
        *(sys.executable, "-m", *program, "run", folder / "train.parquet", "--json"),
        *("--target", entrants.TARGET, "--problem", exam.problem, "--budget", budget),
        *("--out", folder / "model", "--graph"),
        *([folder / "empty.db", "--no-starter"] if variant == "empty" else [graph.fresh()]),
        *(each for file in exam.related for each in ("--related", file)),
    ]


def _sit(
    system: str, exam: Exam, budget: int, fit: list[object], python: str, folder: Path
) -> dict[str, Any]:
    model, test, predicted = (folder / name for name in ("model", "test.parquet", "predicted.npy"))
    exam.train.to_parquet(folder / "train.parquet")
    exam.test.drop(columns=entrants.TARGET).to_parquet(test)
    try:
        fitting = usage_of(fit, _HUNG_AFTER_BUDGETS * budget + _HUNG_AFTER_SECONDS)
        about = system, exam.problem, model, test, predicted, *exam.related
        predicting = usage_of([python, entrants.__file__, "predict", *about])
    except (RuntimeError, TimeoutError) as error:
        print(error, file=sys.stderr)
        return {"loss": None, "stolen": 0.0}
    result = {
        **exam.scores(np.load(predicted)),
        "seconds": fitting.seconds,
        "megabytes": fitting.megabytes,
        "stolen": fitting.stolen,
        "size": round(sum(file.stat().st_size for file in model.rglob("*")) / 1e6, 2),
        "latency": json.loads(predicting.printed.splitlines()[-1]),
    }
    is_ours = system.startswith("pipelore")
    return result | _of_our_run(json.loads(fitting.printed), exam) if is_ours else result


def _of_our_run(run: dict[str, Any], exam: Exam) -> dict[str, Any]:
    def total(field: str, reason: str = "") -> float:
        return round(sum(t[field] for t in run["trials"] if t["reason"].startswith(reason)), 2)

    loss, interval = DEFAULT_METRICS[exam.problem].loss, run["interval"]
    return {
        "estimate": float(f"{loss(run['score']):.6g}"),
        "worst": float(f"{max(map(loss, interval)):.6g}") if interval else None,
        "trials": len(run["trials"]),
        "stopped": any(each.startswith("Stopped") for each in run["decisions"]),
        "fitting": total("seconds"),
        "checking": _seconds_of_checks(exam),
        "repairing": total("seconds", "It repairs"),
        "composed": total("weight", "The planner"),
    }


def _seconds_of_checks(exam: Exam) -> float:
    task = read_task(exam.train, TaskOptions(target=entrants.TARGET, problem=exam.problem))
    started = time.thread_time()
    inspect(sample := Sample.of(task))
    spreads_of(sample)
    return round(time.thread_time() - started, 2)
