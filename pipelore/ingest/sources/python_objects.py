"""Read results from Python objects: an estimator, a fitted search or an Optuna study."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv

from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.ingest.source import ExternalResult, Item, Measured, Rejected, external_protocol
from pipelore.ingest.translate.estimators import check_suits, translate
from pipelore.ingest.translate.metrics import MetricScale, scale_of, scorer_scale
from pipelore.ingest.translate.outlines import Outline, outline_of
from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import PipelineRecord, Status
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import REFERENCE
from pipelore.predictor.model import predict_with
from pipelore.tasks.metrics import metrics_for
from pipelore.tasks.splits import split
from pipelore.tasks.task import Task

_FOLDS = 3
_UNFINISHED: dict[str, Status] = {"PRUNED": "partial", "FAIL": "failed"}


def measure_estimator(estimator: Any, task: Task, frame: Any) -> Iterator[Item]:
    """Cross-validate `estimator` beside the reference pipeline, so that it can be ranked.

    `frame` holds the task's rows as the user's estimator expects them.
    """
    if is_classifier(estimator) != bool(task.classes):
        raise PipeloreError(
            f"The estimator does not solve a {task.problem} task. Check the target, or name the "
            "problem."
        )
    pipeline, splits = _translated(estimator, task), split(task, folds=_FOLDS, seed=0)
    labels = np.array(task.classes)[task.truth.y] if task.classes else task.truth.y
    place_of = {label: place for place, label in enumerate(task.classes)}

    def theirs(train: np.ndarray, validation: np.ndarray) -> np.ndarray:
        fitted = clone(estimator).fit(frame.iloc[train], labels[train])
        if not task.classes:
            return np.ravel(fitted.predict(frame.iloc[validation]))
        if not hasattr(fitted, "predict_proba"):
            places = [place_of[label] for label in fitted.predict(frame.iloc[validation])]
            return np.eye(len(place_of))[places]
        probabilities = np.zeros((len(validation), len(place_of)))
        places = [place_of[label] for label in fitted.classes_]
        probabilities[:, places] = fitted.predict_proba(frame.iloc[validation])
        return probabilities

    def reference(train: np.ndarray, validation: np.ndarray) -> np.ndarray:
        fitted = build(REFERENCE, task.columns, task.problem, 0)
        fitted.fit(task.features.iloc[train], task.truth.y[train])
        return predict_with(fitted, task.features.iloc[validation], len(task.classes))

    metrics, leading = metrics_for(task.problem), task.metric
    if task.classes and not hasattr(estimator, "predict_proba"):
        metrics = [metric for metric in metrics if metric.name == "accuracy"]
        [leading] = metrics
    results = []
    for record, predict in ((pipeline, theirs), (pipeline_record(REFERENCE), reference)):
        started = time.process_time()
        folds = [
            (task.truth[each.validation], predict(each.train, each.validation))
            for each in splits.folds
        ]
        scores = {metric.name: tuple(metric.score(*fold) for fold in folds) for metric in metrics}
        results.append(
            ExternalResult(record, "complete", scores, round(time.process_time() - started, 3))
        )
    scale = MetricScale(leading.name, leading.higher_is_better)
    origin = f"python:{splits.protocol.id}"
    yield Measured(task, external_protocol(origin, scale, len(splits.folds)), results)


def read_search(search: Any, task: Task) -> Iterator[Item]:
    """The candidates of a fitted `GridSearchCV` or `RandomizedSearchCV`, with their fold scores."""
    found = getattr(search, "cv_results_", None)
    if found is None:
        raise PipeloreError("Give a GridSearchCV or RandomizedSearchCV that has been fitted.")
    if "n_resources" in found:
        raise PipeloreError("A halving search scores its candidates unequally, so cannot be kept.")
    scales = _scales_of(search)
    results = []
    for place, settings in enumerate(found["params"]):
        candidate = clone(search.estimator).set_params(**clone(settings, safe=False))
        by_fold = {
            key: [found[f"split{fold}_test_{key}"][place] for fold in range(search.n_splits_)]
            for key in scales
        }
        seconds = float(found["mean_fit_time"][place] * search.n_splits_)
        results.append(_result(_translated(candidate, task), by_fold, scales, seconds))
    how = re.sub(r" at 0x\w+", "", repr([check_cv(search.cv), search.scoring]))
    folds = content_id(how)
    protocol = external_protocol(f"search:{folds}", next(iter(scales.values())), search.n_splits_)
    yield Measured(task, protocol, results)


def read_study(study: Any, task: Task, metric: str, estimator: Any) -> Iterator[Item]:
    """The finished trials of a single-objective Optuna study."""
    if len(study.directions) > 1:
        raise PipeloreError("A study with several objectives has no one ranking to keep.")
    scale = scale_of(metric, "higher" if study.direction.name == "MAXIMIZE" else "lower")
    results = []
    for trial in study.get_trials(deepcopy=False):
        if not trial.state.is_finished():
            continue
        try:
            pipeline = _of_trial(estimator, trial.params, study.study_name, task)
            seconds = trial.duration.total_seconds() if trial.duration else 0.0
            if status := _UNFINISHED.get(trial.state.name):
                # The objective is the user's code, so its failure may be no fault of the pipeline.
                cause = "Crash" if status == "failed" else None
                results.append(ExternalResult(pipeline, status, {}, seconds, cause))
            else:
                results.append(_result(pipeline, {"": [trial.value]}, {"": scale}, seconds))
        except (ValueError, KeyError, TypeError) as error:
            if trial.state.name == "COMPLETE":
                yield Rejected(f"trial {trial.number}", f"{type(error).__name__}: {error}")
    if results:
        yield Measured(task, external_protocol(f"optuna:{study.study_name}", scale), results)


def _of_trial(
    estimator: Callable[[dict[str, Any]], Any] | Any,
    settings: dict[str, Any],
    name: str,
    task: Task,
) -> PipelineRecord:
    if estimator is None:
        return translate(Outline(f"study {name}", settings))
    if hasattr(estimator, "get_params"):
        return _translated(clone(estimator).set_params(**settings), task)
    return _translated(estimator(dict(settings)), task)


def _translated(estimator: Any, task: Task) -> PipelineRecord:
    pipeline = translate(outline_of(estimator))
    check_suits(pipeline, task.problem)
    return pipeline


def _scales_of(search: Any) -> dict[str, MetricScale]:
    """The search's metrics by their keys in its results, the one that it ranks by first."""
    scoring = search.scoring
    if not search.multimetric_:
        named = {"score": scoring or ("accuracy" if is_classifier(search.estimator) else "r2")}
    elif isinstance(scoring, Mapping):
        named = dict(scoring)
    else:
        named = {key[10:]: key[10:] for key in search.cv_results_ if key.startswith("mean_test_")}
    return {
        key: scorer_scale(named[key])
        if isinstance(named[key], str)
        else MetricScale(f"scorer_{key}", True)
        for key in sorted(named, key=lambda key: key != search.refit)
    }


def _result(
    pipeline: PipelineRecord,
    by_fold: Mapping[str, list[float]],
    scales: Mapping[str, MetricScale],
    seconds: float,
) -> ExternalResult:
    scores: dict[str, tuple[float | None, ...]] = {
        scales[key].metric: tuple(scales[key].score(float(value)) for value in values)
        for key, values in reversed(list(by_fold.items()))  # of two for one metric, the first
        if np.isfinite(values).all()
    }
    if next(iter(scales.values())).metric in scores:
        return ExternalResult(pipeline, "complete", scores, round(seconds, 3))
    return ExternalResult(pipeline, "failed", {}, round(seconds, 3), "Reported")
