"""Run trials fold by fold on a pool, and turn each into an outcome as it finishes."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipelore.executor.jobs import Failure, Fit, Job, Material
from pipelore.executor.pool import Limits, Pool
from pipelore.kg.records import Outcome
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.folds import Splits, used_rows
from pipelore.tables.metrics import Metric, metrics_for
from pipelore.tables.task import Task


@dataclass(frozen=True)
class Pick:
    """A pipeline to try, and the limits on all of its folds together."""

    pipeline: PipelineSpec
    cpu_seconds: float = math.inf
    is_overdue: Callable[[], bool] = lambda: False


@dataclass(frozen=True, eq=False)
class Trial:
    pipeline: PipelineSpec
    outcome: Outcome
    prediction: np.ndarray | None  # for the validation rows, fold after fold; None unless complete
    files: tuple[Path, ...]  # the fitted pipelines that stand for it in a model
    cause: str | None  # why it is not complete

    def score(self, metric: Metric) -> float | None:
        return self.outcome.score(metric.name)

    def row(self, description: str, metric: Metric, weight: float = 0.0) -> dict[str, Any]:
        """Its line of a leaderboard."""
        return {
            "pipeline": self.pipeline.id,
            "description": description,
            "status": self.outcome.status,
            "score": self.score(metric),
            "seconds": round(self.outcome.seconds, 3),
            "weight": weight,
            "cause": self.cause,
        }


Chooser = Callable[[Sequence[str]], Pick | None]


@dataclass(frozen=True)
class Bench:
    """Where one task's trials run. Fitted pipelines are kept only if there is a `folder`."""

    pool: Pool
    task: Task
    splits: Splits
    source: str
    run: str | None = None
    folder: Path | None = None

    def trials(self, choose: Chooser) -> Iterator[Trial]:
        """Yield trials as they finish, until none is running and `choose` has no more.

        `choose` is asked whenever a worker is free, and is told the ids of the running pipelines.
        """
        task, seed = self.task, self.splits.protocol.seed
        material = Material(
            task.columns,
            task.features,
            task.truth,
            task.problem,
            len(task.classes),
            self.splits.units,
            seed,
        )
        running: list[_Running] = []
        while True:
            for finished in [started for started in running if started.is_over()]:
                running.remove(finished)
                if trial := self._conclude(finished):
                    yield trial
            busy = [
                future for started in running for future in started.futures if not future.done()
            ]
            if len(busy) < self.pool.size and (
                pick := choose([r.pick.pipeline.id for r in running])
            ):
                running.append(self._start(material, pick))
            elif not running:
                return
            elif not any(started.is_over() for started in running):
                wait(busy, return_when=FIRST_COMPLETED)

    def _start(self, material: Material, pick: Pick) -> "_Running":
        def file(part: object) -> Path | None:
            return self.folder and self.folder / f"{pick.pipeline.id}-{part}.pkl"

        # The folds of a time split see only the distant past, so they make no model to keep.
        refit = self.folder is not None and self.splits.protocol.scheme == "time"
        jobs = [
            Job(
                pick.pipeline,
                fold.train,
                fold.validation,
                None if refit else file(number),
                number == 0,
            )
            for number, fold in enumerate(self.splits.folds)
        ]
        if refit:
            rows = used_rows(self.task, self.splits.protocol.rows, self.splits.protocol.seed)
            jobs.append(Job(pick.pipeline, rows, None, file("all")))
        # Folds differ in cost, so each may take more than an even share.
        share = min(1.0, 1.5 / len(jobs))
        limits = Limits(pick.cpu_seconds * share, pick.is_overdue)
        return _Running(pick, jobs, [self.pool.submit(material, job, limits) for job in jobs])

    def _conclude(self, started: "_Running") -> Trial | None:
        results = [None if future.cancelled() else future.result() for future in started.futures]
        if not any(results):
            return None
        folds = [
            result if isinstance(result, Fit) else None
            for result in results[: len(self.splits.folds)]
        ]
        fits = [fit for fit in folds if fit]
        failures = [result for result in results if isinstance(result, Failure)]
        if not failures and None in results:
            failures = [Failure("timeout", "Timeout", "The budget ended before its last fold.")]
        failure = failures[0] if failures else None

        fit_seconds = sum(fit.fit_seconds for fit in fits) + sum(f.seconds for f in failures)
        scores = {
            metric.name: tuple(_rounded(fit.scores[metric.name]) if fit else None for fit in folds)
            for metric in metrics_for(self.task.problem)
        }
        iterations = [fit.best_iteration for fit in fits if fit.best_iteration is not None]
        limits = {
            "timeout": min(started.pick.cpu_seconds, fit_seconds),
            "out_of_memory": self.pool.megabytes,
        }
        outcome = Outcome(
            task=self.task.id,
            pipeline=started.pick.pipeline.id,
            protocol=self.splits.protocol.id,
            status=failure.status if failure else "complete",
            source=self.source,
            scores={name: row for name, row in scores.items() if any(s is not None for s in row)},
            training_loss=_rounded(folds[0].training_loss) if folds[0] else None,
            fit_seconds=round(fit_seconds, 3),
            predict_seconds=round(sum(fit.predict_seconds for fit in fits), 4),
            peak_megabytes=float(round(max(result.peak_megabytes for result in results if result))),
            best_iteration=round(float(np.mean(iterations))) if iterations else None,
            limit=_rounded(limits.get(failure.status)) if failure else None,
            error=failure.error if failure else None,
            run=self.run,
        )
        if failure:
            return Trial(
                started.pick.pipeline, outcome, None, (), f"{failure.error}: {failure.message}"
            )
        prediction = np.concatenate([fit.prediction for fit in fits if fit.prediction is not None])
        files = tuple(job.save_to for job in started.jobs if job.save_to)
        return Trial(started.pick.pipeline, outcome, prediction, files, None)


@dataclass(eq=False)
class _Running:
    pick: Pick
    jobs: list[Job]
    futures: "list[Future[Fit | Failure | None]]"

    def __post_init__(self) -> None:
        for future in self.futures:
            future.add_done_callback(self._abandon_if_failed)

    def is_over(self) -> bool:
        return all(future.done() for future in self.futures)

    def _abandon_if_failed(self, done: "Future[Fit | Failure | None]") -> None:
        if not done.cancelled() and (done.exception() or not isinstance(done.result(), Fit)):
            for future in self.futures:
                future.cancel()


def _rounded(value: float | None) -> float | None:
    """Six digits are beyond any fold's precision, and keep snapshots small."""
    return None if value is None or not math.isfinite(value) else float(f"{value:.6g}")
