"""Micro F1 of several binary targets, and the one threshold that they share.

Micro F1 pools the targets' counts, so it is the F1 of one long target that has all their rows.
For calibrated probabilities, one threshold is best for all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from pipelore.executor.ensemble.blend import cross_fit
from pipelore.executor.validation.intervals import interval_of
from pipelore.executor.validation.jackknife import Jackknife
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.splits import Fold, Splits
from pipelore.tasks.task import Task
from pipelore.tasks.thresholds import best_f1_threshold
from pipelore.tasks.truth import Truth


class Label(NamedTuple):
    """A binary target, with its out-of-fold probabilities."""

    task: Task
    splits: Splits
    estimates: np.ndarray


class PooledF1(NamedTuple):
    threshold: float  # above which any target's positive class is predicted
    score: float  # of each fold under the threshold that is best on the others
    interval: tuple[float, float] | None


def pooled_f1(labels: Sequence[Label]) -> PooledF1 | None:
    """None if no validated row is positive."""
    task, splits, confidence = _as_one_target(labels)
    unseen = cross_fit(np.c_[1 - confidence, confidence][None], task, splits)
    if unseen.score is None:
        return None
    loss = Jackknife(task, splits).estimate(unseen.applied)
    losses = interval_of(task, splits, unseen.applied, loss).losses
    truth = task.truth[splits.validated]
    highest = _upper_end_for_one_label(unseen.score, labels)
    return PooledF1(
        best_f1_threshold(confidence, truth.y, truth.weights),
        unseen.score,
        losses and (max(0.0, 1 - losses[1]), min(1.0, max(1 - losses[0], highest))),
    )


def _upper_end_for_one_label(score: float, labels: Sequence[Label]) -> float:
    """The upper end of Clopper and Pearson's interval for a label with a typical number of rows.

    The model learns from more rows than any fold did. That improves all labels at once, so pooling
    them does not narrow this end.
    """
    truths = (each.task.truth[each.splits.validated] for each in labels)
    positives = np.array([np.count_nonzero(each.y == each.positive) for each in truths])
    # F1 counts the positive rows and those called so. Each label's error weighs as its positives.
    trials = 2 * (positives.sum() / np.sqrt(positives).sum()) ** 2
    if score >= 1:
        return 1.0
    return float(betaincinv(score * trials + 1, (1 - score) * trials, 0.975))


def _as_one_target(labels: Sequence[Label]) -> tuple[Task, Splits, np.ndarray]:
    """The labels' rows one after another. Those from one row of the table form a unit."""
    first = labels[0]

    def joined(of: Callable[[Label], np.ndarray | None]) -> np.ndarray | None:
        parts = [part for label in labels if (part := of(label)) is not None]
        return np.concatenate(parts) if len(parts) == len(labels) else None

    starts = np.cumsum([0, *(label.task.rows for label in labels)])
    confidence = np.zeros(starts[-1])
    by_label = []
    for start, (task, splits, estimates) in zip(starts, labels, strict=False):
        confidence[start + splits.validated] = estimates[:, task.truth.positive]
        by_label.append([start + fold.validation for fold in splits.folds])
    none = np.zeros(0, dtype=int)
    folds = (Fold(none, np.concatenate(rows)) for rows in zip_longest(*by_label, fillvalue=none))
    rows = np.concatenate([label.task.row_numbers for label in labels])
    units = joined(lambda label: label.splits.units)
    splits = Splits(first.splits.protocol, tuple(folds), rows if units is None else units)
    groups = joined(lambda label: label.task.groups)
    if splits.protocol.scheme == "given":
        related = joined(lambda label: label.splits.related)
        groups = None if related is None else groups
        splits = replace(splits, related=rows[splits.validated] if related is None else related)
    hits = np.concatenate([label.task.truth.y == label.task.truth.positive for label in labels])
    weights = [
        np.ones(task.rows) if task.truth.weights is None else task.truth.weights
        for task, _, _ in labels
    ]
    task = replace(
        first.task,
        metric=METRICS["f1"],
        truth=Truth(hits.astype(int), np.concatenate(weights)),
        groups=groups,
        times=joined(lambda label: label.task.times),
    )
    return task, splits, confidence[splits.validated]
