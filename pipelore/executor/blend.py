"""Blend trials by greedy selection on their out-of-fold predictions, and score that honestly."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelore.tables.folds import Splits
from pipelore.tables.metrics import (
    SMALLEST_PROBABILITY,
    Metric,
    Truth,
    best_f1_threshold,
    factors_for_threshold,
)
from pipelore.tables.task import Task

_ROUNDS = 20
_MOST_ROWS = 20_000
_PARTS_OF_A_HOLDOUT = 3


@dataclass(frozen=True)
class Blend:
    weights: np.ndarray
    class_factors: np.ndarray | None  # scale the probabilities before the largest wins

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        """What a metric's `compute` is to be given."""
        blended = np.tensordot(self.weights, predictions, axes=1)
        return blended if self.class_factors is None else blended * self.class_factors


@dataclass(frozen=True)
class Bounds:
    """What a blend may hold."""

    single: bool = False
    costs: np.ndarray | None = None  # for each prediction; its members' add up to at most 1


UNBOUNDED = Bounds()


def fit_blend(
    predictions: np.ndarray, truth: Truth, metric: Metric, bounds: Bounds = UNBOUNDED
) -> Blend:
    """Weights for `predictions`, stacked on their first axis, and the rule that picks a label."""
    if bounds.single:
        scores = [metric.score(truth, prediction) for prediction in predictions]
        losses = [math.inf if score is None else metric.loss(score) for score in scores]
        weights = np.eye(len(predictions))[np.argmin(losses)]
    else:
        rows = slice(None, None, 1 + len(truth.y) // _MOST_ROWS)
        weights = _greedy_weights(predictions[:, rows], truth[rows], metric, bounds.costs)
    blended = np.tensordot(weights, predictions, axes=1)
    if metric.name == "f1" and blended.shape[1] == 2:
        hits = (truth.y == truth.positive).astype(float)
        threshold = best_f1_threshold(blended[:, truth.positive], hits, truth.weights)
        return Blend(weights, factors_for_threshold(threshold, truth.positive))
    return Blend(weights, metric.class_factors(truth, blended) if metric.class_factors else None)


def estimate_score(
    predictions: np.ndarray, task: Task, splits: Splits, bounds: Bounds = UNBOUNDED
) -> float | None:
    """The mean score on each fold of a blend chosen on the others.

    Scoring the final blend on the rows that chose it would flatter it, the more so the more trials.
    """
    truth = task.truth[splits.validated]
    sizes = [len(fold.validation) for fold in splits.folds]
    fold_of_row = np.repeat(np.arange(len(sizes)), sizes)
    part_of_row = fold_of_row if len(sizes) > 1 else np.arange(sizes[0]) % _PARTS_OF_A_HOLDOUT
    blended = np.empty_like(predictions[0])
    for part in np.unique(part_of_row):
        scored = part_of_row == part
        choosing = scored if scored.all() else ~scored
        blend = fit_blend(predictions[:, choosing], truth[choosing], task.metric, bounds)
        blended[scored] = blend.apply(predictions[:, scored])
    folds = (fold_of_row == fold for fold in range(len(sizes)))
    scores = [task.metric.compute(truth[rows], blended[rows]) for rows in folds]
    defined = [score for score in scores if score is not None]
    return float(np.mean(defined)) if defined else None


def row_losses(prediction: np.ndarray, truth: Truth, metric: Metric) -> np.ndarray:
    """The smooth loss of each row, by which blends are chosen."""
    [values], loss_of = _smoothly(prediction[None], truth, metric)
    return loss_of(values)


def _smoothly(
    predictions: np.ndarray, truth: Truth, metric: Metric
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """[predictions, rows] values that can be averaged, and the loss of each such value."""
    y = truth.y
    if predictions.ndim == 3:
        # Log loss stands in for every metric on classes: it is smooth, so it overfits least.
        # It reads the true class's probability alone, so the other columns are left behind.
        of_true_class = np.maximum(predictions[:, np.arange(len(y)), y], SMALLEST_PROBABILITY)
        return of_true_class, lambda values: -np.log(values)
    if metric.name == "rmsle":
        logs = np.log1p(np.maximum(y, 0))
        return predictions, lambda values: (np.log1p(np.maximum(values, 0)) - logs) ** 2
    return predictions - y, np.abs if metric.name == "mae" else np.square


def _greedy_weights(
    predictions: np.ndarray, truth: Truth, metric: Metric, costs: np.ndarray | None
) -> np.ndarray:
    values, loss_of = _smoothly(predictions, truth, metric)
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    counts, total = np.zeros(len(values)), np.zeros(len(truth.y))
    best_loss, best_counts = np.inf, counts
    for size in range(1, _ROUNDS + 1):
        losses = loss_of((total + values) / size) @ weights
        if costs is not None:
            losses[(counts == 0) & (costs > 1 - costs @ (counts > 0))] = np.inf
        chosen = int(losses.argmin())
        counts[chosen] += 1
        total += values[chosen]
        if size == 1 or losses[chosen] < best_loss:
            best_loss, best_counts = losses[chosen], counts.copy()
    return best_counts / best_counts.sum()
