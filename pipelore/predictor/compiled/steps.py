"""A fitted pipeline's steps as functions of a matrix, in which a category is its code."""

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from pipelore.pipelines.parts.adapters import Classifier, Regressor
from pipelore.pipelines.parts.frames import OnColumns, as_matrix
from pipelore.pipelines.parts.generation import (
    AddScores,
    CategoryPairs,
    NumbersAsCategories,
    joint_levels,
)
from pipelore.predictor.compiled.transformers import OnMatrices, as_function, in_turn


class NeedsFramesError(Exception):
    """A step works on frames alone, so its pipeline predicts in the usual way."""


@singledispatch
def compiled(step: Any) -> OnMatrices:
    raise NeedsFramesError


@compiled.register
def _(step: OnColumns) -> OnMatrices:
    if not step.positions_:
        return lambda X: X
    if step.role not in ("numbers", "categories", "dates"):
        raise NeedsFramesError
    transform, places, keeps = as_function(step.transformer_), np.array(step.positions_), step.keep
    others: dict[int, np.ndarray] = {}  # by the width, which is known only when rows come

    def on_columns(X: np.ndarray) -> np.ndarray:
        chosen = X[:, places]
        made = transform(_as_dates(chosen) if step.role == "dates" else as_matrix(chosen))
        if keeps:
            return _beside(X, [made])
        if (width := X.shape[1]) not in others:
            others[width] = np.delete(np.arange(width), places)
        return _beside(X[:, others[width]], [made])

    return on_columns


@compiled.register
def _(step: AddScores) -> OnMatrices:
    if not step.is_useful_:
        return lambda X: X
    prepare = in_turn([compiled(each) for _, each in step.preparation_.steps])
    return lambda X: _beside(X, [step.learner_.scores(as_matrix(prepare(X)))])


@compiled.register
def _(step: CategoryPairs) -> OnMatrices:
    def with_pairs(X: np.ndarray) -> np.ndarray:
        matrix = as_matrix(X)
        pairs = step.levels_.items()
        return _beside(X, [e.get_indexer(joint_levels(matrix, pair))[:, None] for pair, e in pairs])

    return with_pairs


@compiled.register
def _(step: NumbersAsCategories) -> OnMatrices:
    levels = {place: known.to_numpy(dtype=float) for place, known in step.levels_.items()}

    def codes(values: np.ndarray, known: np.ndarray) -> np.ndarray:
        is_equal = values[:, None] == known
        return np.where(is_equal.any(axis=1), is_equal.argmax(axis=1), -1)[:, None]

    return lambda X: _beside(X, [codes(X[:, place], known) for place, known in levels.items()])


def last_step(adapter: Any, class_count: int) -> Callable[[np.ndarray], np.ndarray]:
    """What `predict_with` gives, from the matrix that the steps before it have made."""
    if type(adapter) is Regressor:
        return adapter.predict
    if type(adapter) is not Classifier:
        raise NeedsFramesError
    if len(adapter.classes_) == class_count:
        return adapter.predict_proba

    def with_every_class(X: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(X), class_count))
        probabilities[:, adapter.classes_] = adapter.predict_proba(X)
        return probabilities

    return with_every_class


def _beside(X: np.ndarray, made: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([X, *made], axis=1, dtype=float)


def _as_dates(microseconds: np.ndarray) -> np.ndarray:
    return microseconds.astype("datetime64[us]")
