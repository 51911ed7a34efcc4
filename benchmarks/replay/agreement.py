"""Whether replayed runs agree with real ones, which get the same rows, graph and seconds.

The first part of a recording's rows is the test set of both. Results are kept by task.
"""

import argparse
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import sitting
from benchmarks.contest import BlindGraph, Exam
from benchmarks.entrants import TARGET
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.replay.collect import FOLDER, file_of, splits_of
from benchmarks.replay.policies import by_the_network, in_order
from benchmarks.replay.recording import SNAPSHOT, Recording, errors_of
from benchmarks.replay.runs import Policy, replay
from benchmarks.starter import entries_of
from pipelore.executor.ensemble.blend import parts_of
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import read_snapshot
from pipelore.metalearn.data.meta_dataset import read_meta_dataset
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.gnn.inference import current_version
from pipelore.metalearn.graph.opening import open_graph
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.pipelines.catalog import general
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth

_TASKS, _BUDGETS = 24, (10, 30)
_WITH_THE_GRAPH, _WITHOUT = "pipelore", "pipelore_empty"
_CLEAR = math.log(1.01)


@dataclass(frozen=True)
class SquaredExam(Exam):
    """Its loss is the mean squared error, or the Brier loss, which is what a replay knows."""

    def loss(self, prediction: np.ndarray) -> float:
        errors = errors_of(prediction, Truth(self.test[TARGET].to_numpy()))
        return float(f"{errors @ errors:.6g}")


def exam_of(task: Task) -> SquaredExam:
    splits, frame = splits_of(task), task.features.assign(**{TARGET: task.truth.y})
    is_tested = np.isin(np.arange(task.rows), splits.validated[parts_of(splits) == 0])
    parts = (frame[rows].reset_index(drop=True) for rows in (~is_tested, is_tested))
    return SquaredExam(task.name, task.problem, *parts)


def policies_for(snapshot: Batch, graph: Path) -> dict[str, Policy]:
    [task], [table], [protocol] = snapshot.tasks, snapshot.tables, snapshot.protocols
    with open_graph(graph) as store:
        meta_tasks, pipelines, _ = read_meta_dataset(store)
        data = Policies(meta_tasks, pipelines, current_version(store)).data
    recommender = Recommender(data, task, table.family)
    return {
        _WITH_THE_GRAPH: by_the_network(recommender, recommender.expected_seconds(protocol)),
        _WITHOUT: in_order([each.id for each in general(task.problem)]),
    }


def measure(task: Task, file: Path, graph: BlindGraph) -> Iterator[dict[str, Any]]:
    """The replay gets the CPU time that the real run gave to its trials."""
    exam, recording = exam_of(task), Recording.load(file)
    policies = policies_for(read_snapshot(file.with_suffix(SNAPSHOT)), graph.fresh())
    for system, budget in product(policies, _BUDGETS):
        real = sitting.measure(system, exam, budget, graph, "", ["--no-features"])
        seconds = real.get("fitting", budget) / 2
        replayed = replay(recording, 0, policies[system], seconds).at(seconds)
        replayed_loss = float(f"{replayed:.6g}") if replayed < math.inf else None
        yield {"system": system, "budget": budget, "real": real["loss"], "replayed": replayed_loss}


def report(rows: Sequence[dict[str, Any]]) -> Iterator[str]:
    runs = pd.DataFrame({"task": row["task"], **run} for row in rows for run in row["runs"])
    losses = runs.set_index(["system", "budget", "task"]).sort_index().astype(float)
    logs = losses.where(losses > 0).apply(np.log)
    gaps = np.exp((logs.real - logs.replayed).dropna())
    yield (
        f"In {len(gaps)} of {len(logs)} runs both have a loss. The real over the replayed has the "
        f"median {gaps.median():.3f} and the quartiles {gaps.quantile(0.25):.3f} and "
        f"{gaps.quantile(0.75):.3f}.\n"
    )
    yield "| Change | Real loss ratio | Replayed | Rank correlation | Same sign, if over 1% |"
    yield "|---" * 5 + "|"
    short, long = _BUDGETS
    changes = {
        f"{long} s in place of {short}": ((_WITH_THE_GRAPH, long), (_WITH_THE_GRAPH, short)),
        f"The graph, at {short} s": ((_WITH_THE_GRAPH, short), (_WITHOUT, short)),
        f"The graph, at {long} s": ((_WITH_THE_GRAPH, long), (_WITHOUT, long)),
    }
    for name, (after, before) in changes.items():
        change = (logs.xs(after) - logs.xs(before)).dropna()
        clear = change[change.real.abs() > _CLEAR]
        yield (
            f"| {name} | {np.exp(change.real.mean()):.3f} | {np.exp(change.replayed.mean()):.3f} "
            f"| {change.real.corr(change.replayed, method='spearman'):.2f} "
            f"| {(clear.real * clear.replayed > 0).sum()} of {len(clear)} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("graph", type=Path, help="a folder in which to keep the graph")
    parser.add_argument("--recordings", type=Path, default=FOLDER)
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no task after this")
    given = parser.parse_args()
    stop, ledger = time.monotonic() + 60 * given.minutes, Ledger(RESULTS / "replay_agreement.jsonl")
    files = ((e, file_of(e.cells["task"], given.recordings)) for e in entries_of(given.corpus))
    chosen = [(entry, file) for entry, file in files if file.exists()][:_TASKS]
    graph = BlindGraph(given.graph, {entry.cells["family"] for entry, _ in chosen})
    for entry, file in chosen:
        if time.monotonic() < stop and not ledger.has(task=entry.cells["task"]):
            ledger.add(task=entry.cells["task"], runs=list(measure(entry.task(), file, graph)))
    print("\n".join(report(ledger.rows)))


if __name__ == "__main__":
    main()
