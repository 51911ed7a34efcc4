"""Samples of a task's rows that keep its classes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.tasks.task import Task

# As shares of an even share: a class under the first is rare, and a sample gives it the second.
_RARE_BELOW, _RARE_RAISED_TO = 0.1, 0.2


class WeightedRows(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray | None  # with a mean of one; they give each class its true share back


def stratified_sample(task: Task, rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """At most `size` of `rows`, sorted, with a few of every class however rare it is."""
    if len(rows) <= size:
        return rows
    shuffled = np.random.RandomState(seed).permutation(rows)
    if task.classes:
        y = task.truth.y[shuffled]
        shuffled = shuffled[_by_priority(y, np.bincount(y), size, len(task.classes))]
    return np.sort(shuffled[:size])


def weighted_sample(task: Task, rows: np.ndarray, size: int, seed: int) -> WeightedRows:
    """At most `size` of `rows`, in their order. Rare classes keep more than their share."""
    if task.classes and len(rows) > size and has_a_rare_class(task.truth.y[rows]):
        places, weights = keeping_rare_classes(task.truth.y[rows], size, seed)
        return WeightedRows(rows[places], weights)
    return WeightedRows(rows[np.isin(rows, stratified_sample(task, rows, size, seed))], None)


def has_a_rare_class(y: np.ndarray) -> bool:
    counts = np.bincount(y)
    counts = counts[counts > 0]
    return bool(counts.min() < _RARE_BELOW * counts.mean())


def keeping_rare_classes(y: np.ndarray, size: int, seed: int) -> WeightedRows:
    """The places of `size` of the labels `y`. A larger sample holds each smaller one."""
    counts = np.bincount(y)
    classes = int(np.count_nonzero(counts))
    quotas = np.maximum(counts, _RARE_RAISED_TO * len(y) / classes)
    shuffled = np.random.RandomState(seed).permutation(len(y))
    places = np.sort(shuffled[_by_priority(y[shuffled], quotas, size, classes)[:size]])
    weights = counts[y[places]] / np.bincount(y[places])[y[places]]
    return WeightedRows(places, weights / weights.mean())


def _by_priority(y: np.ndarray, quotas: np.ndarray, size: int, classes: int) -> np.ndarray:
    """An order of `y` in which every class appears early, and then in proportion to its quota."""
    place = pd.Series(y).groupby(y).cumcount().to_numpy()
    reserved = min(10, size // (2 * classes))
    return np.argsort(np.where(place < reserved, 0.0, place / quotas[y]), kind="stable")
