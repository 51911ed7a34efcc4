"""The small, clean sample of a task from which its profile is computed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.pipelines.build import build
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.operators.models import linear
from pipelore.pipelines.parts.frames import as_matrix
from pipelore.pipelines.parts.learner import as_columns
from pipelore.pipelines.parts.magnitudes import rescaled
from pipelore.pipelines.registry import SPECIAL_KINDS
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.sampling import stratified_sample
from pipelore.tasks.splits import split
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth

# A task has one profile, whatever seed a run uses.
SEED = 0

_MOST_TRAINING_ROWS = 1_500
_MOST_VALIDATION_ROWS = 1_000
_MOST_COLUMNS_READ = 200
_MOST_CATEGORICAL_COLUMNS_READ = 30
_MOST_COLUMNS_KEPT = 60
_MOST_CLASSES = 4

_ENCODING = PipelineSpec(
    (
        preparation.date_parts(),
        preparation.target_means(fewest_levels=17),
        preparation.impute(),
        preparation.squash(),
        preparation.one_hot(most_levels=16),
        linear(),
    )
)


@dataclass(frozen=True)
class SampleRows:
    X: np.ndarray
    truth: Truth


@dataclass(frozen=True)
class ProfileSample:
    """Encoded rows with no missing cell. Everything fitted has seen `train` alone."""

    classify: bool
    train: SampleRows
    validation: SampleRows
    numbers: np.ndarray  # the numeric columns of `train` on their own scales, imputed


class ProbeRows(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    y: np.ndarray  # the simplified target, for all of the task's rows


def draw_rows(task: Task) -> ProbeRows | None:
    """Rows that honour groups and time, or None if the task leaves nothing to probe.

    They validate within the first of three folds, on which the learner is never scored.
    """
    try:
        fold = split(task, folds=3, seed=SEED).folds[0]
    except PipeloreError:  # with a validation table, a run needs no folds
        return None
    train = stratified_sample(task, fold.train, _MOST_TRAINING_ROWS, SEED)
    validation = stratified_sample(task, fold.validation, _MOST_VALIDATION_ROWS, SEED)
    y = _simplified_target(task, train)
    return None if y is None or len(train) < 4 else ProbeRows(train, validation, y)


def draw_sample(task: Task, rows: ProbeRows) -> ProfileSample | None:
    """Those rows' columns but for text and pictures, or None if none of them varies."""
    if not (places := _columns_to_read(task)):
        return None
    train, validation, y = rows
    columns = [task.columns[place] for place in places]
    seen, unseen = (task.features.iloc[part, places] for part in (train, validation))
    encoder = build(_ENCODING, columns, task.problem, SEED)[:-1]
    X = as_matrix(encoder.fit_transform(seen, y[train]))
    kept = _most_correlated(X, as_columns(y[train], bool(task.classes)))
    if not len(kept):
        return None
    truth = Truth(y, task.truth.weights)
    numeric = [place for place, column in enumerate(columns) if column.kind == "numeric"]
    numbers = pd.DataFrame(rescaled(seen.iloc[:, numeric[:_MOST_COLUMNS_KEPT]].to_numpy(float)))
    medians = numbers.median().fillna(0.0).to_numpy()
    return ProfileSample(
        classify=bool(task.classes),
        train=SampleRows(X[:, kept], truth[train]),
        validation=SampleRows(as_matrix(encoder.transform(unseen))[:, kept], truth[validation]),
        numbers=as_matrix(pd.DataFrame(np.where(numbers.isna(), medians, numbers))),
    )


def _simplified_target(task: Task, train: np.ndarray) -> np.ndarray | None:
    """Standardised values, or the commonest classes with the others merged into the last."""
    y = task.truth.y
    if np.ptp(y[train]) == 0:
        return None
    if not task.classes:
        y = y / np.ptp(y[train])  # first, so that no square overflows or vanishes
        return (y - y[train].mean()) / y[train].std()
    counts = np.bincount(y[train], minlength=len(task.classes))
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(rank, min(_MOST_CLASSES, int(np.count_nonzero(counts))) - 1)[y]


def _columns_to_read(task: Task) -> list[int]:
    order = np.random.RandomState(SEED).permutation(len(task.columns))
    kinds = np.array([column.kind for column in task.columns])[order]
    is_categorical = kinds == "categorical"
    is_surplus = is_categorical & (np.cumsum(is_categorical) > _MOST_CATEGORICAL_COLUMNS_READ)
    is_special = np.isin(kinds, list(SPECIAL_KINDS))
    return sorted(order[~is_special & ~is_surplus][:_MOST_COLUMNS_READ].tolist())


def _most_correlated(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    strength = target_correlations(X[:, varying], targets)
    return np.sort(varying[np.argsort(-strength, kind="stable")[:_MOST_COLUMNS_KEPT]])


def target_correlations(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each column's strongest absolute correlation with a column of `targets`."""
    X, targets = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (X, targets))
    return np.abs(X.T @ targets).max(axis=1) / len(X)
