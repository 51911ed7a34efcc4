"""Prepare a user's estimator objects for the workers, each under its pipeline in the graph."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sklearn import get_config
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from pipelore import user_code
from pipelore.errors import PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.executor.own_estimators import OwnEstimator
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.pipelines.foreign import foreign_pipeline
from pipelore.pipelines.registry import can_run
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.given_layout import GivenLayout, as_pandas
from pipelore.predictor.own_estimators import (
    OwnClassifier,
    OwnRegressor,
    unfitted_copy,
    weights_keyword,
)
from pipelore.tasks.task import Task

_LONGEST_DESCRIPTION = 160


def with_estimators(options: RunOptions, task: Task) -> RunOptions:
    """`options` with its `estimators` ready to run: first of all, or beside the named ids alone."""
    own = own_estimators(options.estimators, task)
    for place, each in enumerate(own):
        if options.write and each.reason:
            notice = f"{each.name} is remembered by its name alone. {each.reason}"
            own[place] = replace(each, notices=(*each.notices, notice))
    ids = [] if options.searches else [each.pipeline.id for each in own]
    return replace(options, own=own, pipelines=[*ids, *options.pipelines])


def own_estimators(estimators: Sequence[Any], task: Task) -> list[OwnEstimator]:
    """They are fitted on `task.given`. One that is given twice counts once."""
    assert task.given is not None
    layout, config = GivenLayout.of(task.given.X), get_config()
    by_digest: dict[str, OwnEstimator] = {}
    for given in estimators:
        name, estimator = name_of(given), _unfitted(given, task)
        if (digest := user_code.digest_of(estimator)) in by_digest:
            continue
        ignores_weights = task.given.weights is not None and not weights_keyword(estimator, config)
        pipeline, reason = _as_data(estimator, task, layout)
        if pipeline is None:  # as data, it is known to read no such column
            _require_no_leaking_id(name, task, layout)
        elif ignores_weights:
            reason = "As data it would be fitted with weights, which its score was not."
        elif any(pipeline == each.pipeline for each in by_digest.values()):
            reason = "As data it would be the same as another estimator of the run."
        if reason or pipeline is None:
            pipeline = foreign_pipeline(name, algorithm=name_of(_model(estimator)), rest=digest)
        parts = estimator, layout, config
        model = OwnClassifier(*parts, task.given.classes) if task.classes else OwnRegressor(*parts)
        called = f"Your {name} [{pipeline.id}]"
        notice = f"{called} takes no sample_weight, so it is fitted without, and scored with them."
        by_digest[digest] = OwnEstimator(
            pipeline,
            called,
            _description(estimator),
            _pickled(model, name),
            (notice,) if ignores_weights else (),
            reason,
        )
    return list(by_digest.values())


def name_of(estimator: Any) -> str:
    """Its class or, for a pipeline, those of its steps."""
    if isinstance(estimator, Pipeline):
        return " + ".join(name_of(step) for _, step in estimator.steps if hasattr(step, "fit"))
    return type(estimator).__name__


def _model(estimator: Any) -> Any:
    return _model(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def _unfitted(estimator: Any, task: Task) -> Any:
    name, is_other = name_of(estimator), False
    with suppress(AttributeError):  # it need not inherit from scikit-learn's classes
        is_other = is_regressor(estimator) if task.classes else is_classifier(estimator)
    if is_other:
        found, wanted = ("regressor", "classifier")[:: 1 if task.classes else -1]
        raise PipeloreError(f"{name} in --pipeline is a {found}, but this task needs a {wanted}.")
    try:
        return unfitted_copy(estimator)
    except Exception as error:
        raise PipeloreError(
            f"{name} in --pipeline cannot be cloned: {type(error).__name__}: {error}"
        ) from error


def _as_data(
    estimator: Any, task: Task, layout: GivenLayout
) -> tuple[PipelineSpec | None, str | None]:
    """The estimator as a pipeline that can run, or else the reason why it is none."""
    record = translate(outline_of(estimator), task, as_pandas(layout.empty))
    if can_run(pipeline := PipelineSpec(record.steps), task.problem):
        return pipeline, None
    return None, record.reason or f"As data it does not solve a {task.problem} task."


def _require_no_leaking_id(name: str, task: Task, layout: GivenLayout) -> None:
    if leak := next((each for each in task.leaking_ids if each in layout.names), None):
        raise PipeloreError(
            f"{name} would be given {leak!r}, which only names the rows, but in a way that gives "
            "the target away, as in a table that is sorted by it. Leave it out with "
            f"--drop {shlex.quote(leak)} or, if it is a feature, give its kind with --kind."
        )


def _description(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return " + ".join(_description(step) for _, step in estimator.steps if hasattr(step, "fit"))
    has_its_own = type(estimator).__repr__ is not object.__repr__
    text = " ".join(repr(estimator).split()) if has_its_own else name_of(estimator)
    text = re.sub(r" at 0x\w+", "", text)
    return text if len(text) <= _LONGEST_DESCRIPTION else name_of(estimator)


def _pickled(model: Any, name: str) -> bytes:
    try:
        return user_code.dumps(model)
    except Exception as error:
        raise PipeloreError(
            f"{name} in --pipeline cannot be sent to a worker process: {error}. Open any file, "
            "lock or connection within its methods, and keep none in an attribute or a global."
        ) from error
