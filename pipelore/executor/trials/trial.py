"""A trial: one pipeline on the folds of one protocol, and the outcome that its fits add up to."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipelore.executor.own_estimators import OwnEstimator
from pipelore.executor.workers.jobs import Failure, Fit
from pipelore.features.feature import Feature
from pipelore.features.screening import Screening, ScreeningRequest
from pipelore.features.sets import FeatureSets
from pipelore.kg.records import Outcome
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.metrics import Metric, scored_metrics
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task


@dataclass(frozen=True)
class PruneReason:
    kind: str  # such as "too_slow"
    message: str  # for the leaderboard


@dataclass(frozen=True)
class TrialRequest:
    """A pipeline to try, and the limits on all of its folds together."""

    pipeline: PipelineSpec
    cpu_seconds: float = math.inf
    is_overdue: Callable[[], bool] = lambda: False
    splits: Splits | None = None  # if not the runner's own
    # If given, the first fold runs alone, and this may then give a reason to leave the others out.
    prune: Callable[[Fit], PruneReason | None] | None = None
    deadline: float = math.inf  # for boosting on a hold-out, which then keeps the rounds it has
    features: FeatureSets | ScreeningRequest | None = None  # for an enriched pipeline
    # Whether its encoders may go on for so many more CPU seconds. If not, it is withdrawn.
    may_encode: Callable[[float], bool] = lambda seconds: True

    def features_for(self, fold: int | None) -> tuple[Feature, ...] | ScreeningRequest:
        if not self.pipeline.is_enriched:
            return ()
        if isinstance(self.features, FeatureSets):
            return self.features.for_fold(fold)
        return self.features or ()


@dataclass(frozen=True, eq=False)
class Trial:
    pipeline: PipelineSpec
    splits: Splits
    outcome: Outcome
    prediction: np.ndarray | None = None  # for `splits.validated`; None unless complete
    files: tuple[Path, ...] = ()  # the fitted pipelines that stand for it in a model
    file_megabytes: float = 0.0  # of the largest of those
    cause: str | None = None  # why it is not complete
    converged: bool = True
    tuned: dict[str, float] = field(default_factory=dict)  # what its learners usually chose
    row_seconds: float = 0.0
    added_megabytes: float = 0.0
    clock_seconds: float = 0.0  # for which its finished folds were fitting and predicting
    screenings: tuple[Screening, ...] = ()  # of its finished folds, if it screened features
    screening_seconds: float = 0.0  # of CPU, which are not in the outcome
    cut_from: PipelineSpec | None = None  # the requested pipeline, if this one is a part of that
    own: OwnEstimator | None = None  # if it fitted that object, and did not build its pipeline
    ended: float = field(default_factory=time.monotonic)

    @property
    def is_refit(self) -> bool:
        """Whether it trained on every row, which leaves it no score to put in the graph."""
        return not len(self.splits.folds[0].validation)

    @property
    def seconds(self) -> float:
        """Of CPU, for fitting, predicting and screening."""
        return self.outcome.seconds + self.screening_seconds

    def score(self, metric: Metric) -> float | None:
        return self.outcome.score(metric.name)

    def loss(self, metric: Metric) -> float:
        return math.inf if (score := self.score(metric)) is None else metric.loss(score)


def with_scorer(task: Task, splits: Splits, results: Sequence[Any]) -> list[Any]:
    """The `results` of the first folds, each `Fit` with the score by a user's scorer added.

    That runs in this process, and on the folds together, as they share the rows for a threshold.
    """
    metric, scored = task.metric, list(results)
    fits = {n: fit for n, fit in enumerate(results) if isinstance(fit, Fit) and fit.scores}
    if not (metric.is_scorer and fits):
        return scored
    rows = [splits.folds[number].validation for number in fits]
    pooled = np.concatenate([np.asarray(fit.prediction) for fit in fits.values()])
    decided = metric.thresholded(task.truth[np.concatenate(rows)], pooled)
    parts = np.split(decided, np.cumsum([len(each) for each in rows])[:-1])
    scores = [metric.compute(task.truth[own], part) for own, part in zip(rows, parts, strict=True)]
    unscored = (task.truth[own] for own, score in zip(rows, scores, strict=True) if score is None)
    # A mean without the folds on which it made the scorer fail would flatter the pipeline.
    if any(metric.is_defined_on(each, len(task.classes)) for each in unscored):
        scores = [None] * len(scores)
    for (number, fit), score in zip(fits.items(), scores, strict=True):
        scored[number] = replace(fit, scores=fit.scores | {metric.name: score})
    return scored


def outcome_of(
    task: Task,
    request: TrialRequest,
    splits: Splits,
    results: Sequence[Fit | Failure | None],
    failure: Failure | None,
    megabytes: float | None,
) -> Outcome:
    """`results` has an entry for each fold, and `megabytes` is the pool's limit."""
    folds = [result if isinstance(result, Fit) else None for result in results]
    fits = [fit for fit in folds if fit]
    wasted = sum(result.seconds for result in results if isinstance(result, Failure))
    fit_seconds = sum(fit.fit_seconds for fit in fits) + wasted
    scores = {
        metric.name: tuple(_rounded(fit.scores.get(metric.name)) if fit else None for fit in folds)
        for metric in (*scored_metrics(task.problem), task.metric)
    }
    iterations = [fit.best_iteration for fit in fits if fit.best_iteration is not None]
    limits = {"timeout": min(request.cpu_seconds, fit_seconds), "out_of_memory": megabytes}
    return Outcome(
        task=task.id,
        pipeline=request.pipeline.id,
        protocol=splits.protocol.id,
        status=failure.status if failure else "complete",
        source="",
        scores={name: row for name, row in scores.items() if any(s is not None for s in row)},
        training_loss=_rounded(folds[0].training_loss) if folds[0] else None,
        fit_seconds=round(fit_seconds, 3),
        predict_seconds=round(sum(fit.predict_seconds for fit in fits), 4),
        peak_megabytes=float(round(max(result.peak_megabytes for result in results if result))),
        best_iteration=round(float(np.mean(iterations))) if iterations else None,
        limit=_rounded(limits.get(failure.status)) if failure else None,
        error=(failure.error or None) if failure else None,
    )


def _rounded(value: float | None) -> float | None:
    """Six digits are beyond any fold's precision, and keep snapshots small."""
    return None if value is None or not math.isfinite(value) else float(f"{value:.6g}")
