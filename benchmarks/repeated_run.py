"""Measure the computing that a repeated run saves on its way to the first run's score.

Each task is run twice, on a starter graph that has forgotten its family. The second run has arrived
once a blend of its trials so far does as well on the out-of-fold rows as the first run's blend. One
that never arrives has saved nothing.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.catalog_check import TASKS
from pipelore.executor.ensemble.blend import fit_blend
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan, plan_run
from pipelore.executor.run import execute
from pipelore.executor.trials.trial import Trial
from pipelore.executor.workers.pool import WorkerPool
from pipelore.ingest.sources.manifest import read_manifest
from pipelore.kg.store import Store
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.opening import open_graph

SAME_LOSS = 1.001


def trials_of(plan: Plan, store: Store, pool: WorkerPool) -> list[Trial]:
    """In the order in which they finished, without repeats on other folds."""
    trials: list[Trial] = []
    execute(plan, store, pool, time.monotonic(), lambda trial, _: trials.append(trial))
    return [trial for trial in trials if trial.splits is plan.splits]


def blend_loss(trials: Sequence[Trial], plan: Plan) -> float:
    predictions = np.array([trial.prediction for trial in trials if trial.prediction is not None])
    if not len(predictions):
        return np.inf
    truth, metric = plan.task.truth[plan.splits.validated], plan.task.metric
    score = metric.compute(truth, fit_blend(predictions, truth, metric).apply(predictions))
    return np.inf if score is None else metric.loss(score)


def seconds_to_reach(loss: float, trials: Sequence[Trial], plan: Plan) -> float:
    """The CPU seconds of the trials that it took, or infinity."""
    for count in range(1, len(trials) + 1):
        if blend_loss(trials[:count], plan) <= loss * SAME_LOSS:
            return sum(trial.outcome.seconds for trial in trials[:count])
    return np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    parser.add_argument("--budget", type=float, default=20)
    parser.add_argument("--tasks", nargs="+", default=TASKS)
    given = parser.parse_args()
    entries = {entry.cells["task"]: entry for entry in read_manifest(given.corpus / "tasks.csv")}
    print("| Task | CPU seconds to the score, first run | Second run | Saved |\n|---|---|---|---|")
    savings = []
    with WorkerPool() as pool:
        for name in given.tasks:
            plan = plan_run(entries[name].task(), RunOptions(budget=given.budget))
            with tempfile.TemporaryDirectory() as folder, open_graph(Path(folder, "g.db")) as store:
                for task_results in cached_results(store).past_results:
                    if task_results.family == plan.task.family:
                        store.forget(task_results.task)
                runs = [trials_of(plan, store, pool) for _ in range(2)]
            loss = blend_loss(runs[0], plan)
            first, second = (seconds_to_reach(loss, trials, plan) for trials in runs)
            savings.append(1 - second / first if np.isfinite(second) else 0.0)
            print(f"| {name} | {first:.1f} | {second:.1f} | {savings[-1]:.0%} |", flush=True)
    print(f"\nMedian saving: {np.median(savings):.0%}")


if __name__ == "__main__":
    main()
