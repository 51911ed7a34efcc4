"""Read results from Python objects: an estimator, a fitted search or an Optuna study."""

import re
from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pipelore import user_code
from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.ingest.source import (
    ExternalResult,
    Item,
    LiveEstimator,
    Measured,
    Notice,
    Rejected,
    ToMeasure,
    external_protocol,
)
from pipelore.ingest.translate.estimators import check_suits, translate, untranslated
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.ingest.translate.metrics import MetricScale, as_logged, scorer_scale
from pipelore.ingest.translate.outlines import Outline
from pipelore.kg.records import PipelineRecord, Status
from pipelore.tables.names import clean_names
from pipelore.tasks.task import Task

_UNFINISHED: dict[str, Status] = {"PRUNED": "partial", "FAIL": "failed"}
_WITHOUT_COLUMN_NAMES = ("sklearn", "lightgbm", "xgboost", "catboost")
_UNNAMED = "The study does not say what its trials fitted. Name that with --estimator."


def read_estimator(estimator: Any, task: Task, inputs: pd.DataFrame) -> Iterator[Item]:
    """An estimator to measure. `inputs` has the task's rows as the user's table has them."""
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise PipeloreError(f"Give a scikit-learn estimator, not {type(estimator).__name__}.")
    if not hasattr(estimator, "predict"):
        raise PipeloreError(
            f"Give an estimator that predicts. {type(estimator).__name__} does not."
        )
    if is_classifier(estimator) != bool(task.classes):
        raise PipeloreError(
            f"The estimator does not solve a {task.problem} task. Check the target, or name the "
            "problem."
        )
    objects: dict[str, LiveEstimator] = {}
    pipeline = _translated(estimator, task, _offered(estimator, task, inputs), objects)
    yield ToMeasure(task, [pipeline], objects)


def read_search(search: Any, task: Task, inputs: pd.DataFrame) -> Iterator[Item]:
    """The candidates of a fitted `GridSearchCV` or `RandomizedSearchCV`, with their fold scores."""
    found = getattr(search, "cv_results_", None)
    if found is None:
        raise PipeloreError("Give a GridSearchCV or RandomizedSearchCV that has been fitted.")
    if "n_resources" in found:
        raise PipeloreError("A halving search scores its candidates unequally, so cannot be kept.")
    scales, frame = _scales_of(search), _searched_on(search, task, inputs)
    results, objects = [], dict[str, LiveEstimator]()
    for place, settings in enumerate(found["params"]):
        candidate = clone(search.estimator).set_params(**clone(settings, safe=False))
        by_fold = {
            key: [found[f"split{fold}_test_{key}"][place] for fold in range(search.n_splits_)]
            for key in scales
        }
        seconds = float(found["mean_fit_time"][place] * search.n_splits_)
        pipeline = _translated(candidate, task, frame, objects)
        results.append(_result(pipeline, by_fold, scales, seconds))
    how = re.sub(r" at 0x\w+", "", repr([check_cv(search.cv), search.scoring]))
    scale = next(iter(scales.values()))
    protocol = external_protocol(f"search:{content_id(how)}", scale, search.n_splits_)
    yield Measured(task, protocol, results, objects)


def read_study(
    study: Any, task: Task, inputs: pd.DataFrame, metric: str, estimator: Any
) -> Iterator[Item]:
    """The finished trials of a single-objective Optuna study."""
    if not hasattr(study, "get_trials"):
        raise PipeloreError(f"Give an Optuna study, not {type(study).__name__}.")
    if not isinstance(metric, str):
        raise PipeloreError(f"metric must name what the objective measured, not {metric!r}.")
    if not (estimator is None or callable(estimator) or hasattr(estimator, "get_params")):
        raise PipeloreError(
            f"--estimator must be an estimator, its class, or a function, not {estimator!r}."
        )
    if len(study.directions) > 1:
        raise PipeloreError("A study with several objectives has no one ranking to keep.")
    trials = [each for each in study.get_trials(deepcopy=False) if each.state.is_finished()]
    complete = [each for each in trials if each.state.name == "COMPLETE"]
    values = [each.value for each in complete]
    scale = as_logged(metric, "higher" if study.direction.name == "MAXIMIZE" else "lower", values)
    # A trial that ended early may not have drawn all its parameters, and is then no pipeline.
    drawn = {frozenset(each.params) for each in complete}
    results, objects, rejected = [], dict[str, LiveEstimator](), []
    for trial in (each for each in trials if frozenset(each.params) in drawn):
        try:
            if estimator is None:
                outline = Outline(f"study {study.study_name}", trial.params)
                pipeline = untranslated(outline, _UNNAMED, not trial.params and str(trial.number))
            else:
                made = _of_trial(estimator, trial.params)
                pipeline = _translated(made, task, _offered(made, task, inputs), objects)
            seconds = trial.duration.total_seconds() if trial.duration else 0.0
            if status := _UNFINISHED.get(trial.state.name):
                # The objective is the user's code, so its failure may be no fault of the pipeline.
                cause = "Crash" if status == "failed" else None
                results.append(ExternalResult(pipeline, status, {}, seconds, cause))
            else:
                results.append(_result(pipeline, {"": [trial.value]}, {"": scale}, seconds))
        except (ValueError, KeyError, TypeError) as error:
            if trial.state.name == "COMPLETE":
                cause = f"{type(error).__name__}: {error}"
                rejected.append(Rejected(f"trial {trial.number}", cause))
    if rejected and len(rejected) == len(complete):
        raise PipeloreError(
            f"No trial can be recorded. In {rejected[0].place}: {rejected[0].message}"
        )
    yield from rejected
    if not complete:
        yield Notice("The study has no complete trial.")
    yield Measured(task, external_protocol(f"optuna:{study.study_name}", scale), results, objects)


def _of_trial(estimator: Callable[[dict[str, Any]], Any] | Any, settings: dict[str, Any]) -> Any:
    if isinstance(estimator, type):
        return estimator(**settings)
    if hasattr(estimator, "get_params"):
        return clone(estimator).set_params(**settings)
    if not hasattr(made := estimator(dict(settings)), "fit"):
        raise TypeError(f"--estimator returned {type(made).__name__}, which is no estimator.")
    return made


def _translated(
    estimator: Any, task: Task, frame: pd.DataFrame | list[str], objects: dict[str, LiveEstimator]
) -> PipelineRecord:
    """The estimator's pipeline. If that cannot run, the estimator is added to `objects`."""
    outline = outline_of(estimator)
    pipeline = translate(outline, task, frame)
    check_suits(pipeline, task.problem)
    if pipeline.reason:
        # Its outline lacks what its code refers to, such as a function's globals.
        pipeline = untranslated(outline, pipeline.reason, user_code.digest_of(estimator))
        if isinstance(frame, pd.DataFrame):
            objects[pipeline.id] = _live(estimator, task, frame)
    return pipeline


def _live(estimator: Any, task: Task, frame: pd.DataFrame) -> LiveEstimator:
    """A vectorizer in front takes one column, and would read a frame's names as its rows."""
    first = estimator
    while getattr(first, "steps", None):
        first = first.steps[0][1]
    texts = [each.name for each in task.columns if each.kind == "text" and each.name in frame]
    texts = list(frame.columns) if frame.shape[1] == 1 else texts
    if not hasattr(first, "build_analyzer") or len(texts) != 1:
        return LiveEstimator(estimator, frame)
    as_a_series = FunctionTransformer(itemgetter(texts[0]))
    return LiveEstimator(make_pipeline(as_a_series, estimator), frame[texts])


def _offered(estimator: Any, task: Task, inputs: pd.DataFrame) -> pd.DataFrame:
    """All of `inputs` for an estimator that picks its columns, and for others the features."""
    parts = [estimator, *getattr(estimator, "get_params", dict)().values()]
    for part in (each for each in parts if hasattr(each, "fit")):
        picks = any(hasattr(part, name) for name in ("transformers", "func", "build_analyzer"))
        if picks or type(part).__module__.partition(".")[0] not in _WITHOUT_COLUMN_NAMES:
            return inputs
    return inputs.loc[:, np.isin(clean_names(inputs.columns), task.features.columns)]


def _searched_on(search: Any, task: Task, inputs: pd.DataFrame) -> pd.DataFrame | list[str]:
    """The columns that the search was fitted on or, if the table lacks some, their names."""
    names = list(getattr(search, "feature_names_in_", ()))
    if names and set(names) <= set(inputs.columns):
        return inputs[names]
    # A runnable pipeline gets one-hot encoding where it needs it, which is what `get_dummies` did.
    levels = tuple(f"{each.name}_" for each in task.columns if each.kind != "numeric")
    if all(name in inputs or name.startswith(levels) for name in names):
        return _offered(search.estimator, task, inputs)
    return names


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
