"""Caruana's ensemble selection on out-of-fold predictions, and a cross-fitted score for it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar

from pipelore.executor.validation.jackknife import Jackknife, blocks_of, shared_blocks
from pipelore.kg.run_details import Recipe
from pipelore.predictor.postprocess import PostProcessor, temperature_scaled
from pipelore.tasks.adjustments import Adjustment
from pipelore.tasks.metrics import METRICS, Metric
from pipelore.tasks.sampling import has_a_rare_class, keeping_rare_classes
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task
from pipelore.tasks.thresholds import factors_for_threshold
from pipelore.tasks.truth import Truth

ROUNDS, SHORTLIST = 20, 24
RIVALS, MOST_OF_ITS_OWN_NOISE = 5, 0.7
_MOST_ROWS, _MOST_CELLS = 20_000, 100_000
_PARTS_OF_A_HOLDOUT, _PARTS_OF_OVERLAPPING_FOLDS, _MOST_PARTS = 3, 5, 10
_WIDEST_LOG_POWER, _USUAL_LOG_POWER = 0.7, 0.2


@dataclass(frozen=True)
class Blend:
    weights: np.ndarray
    class_factors: np.ndarray | None  # scale the probabilities before the largest wins
    inverse_temperature: float = 1.0
    adjustment: Adjustment | None = None
    threshold: float | None = None  # if the user's criterion chose one

    @classmethod
    def of(cls, recipe: Recipe, task: Task) -> Self:
        """The blend that a run recorded."""
        factors = recipe.class_factors if task.metric.reads_labels else None
        return cls(
            np.array([part.weight for part in recipe.parts]),
            None if factors is None else np.array(factors),
            recipe.inverse_temperature,
            recipe.adjustment and recipe.adjustment.with_levels_of(task.truth.y),
        )

    def at_threshold(self, threshold: float, truth: Truth, metric: Metric) -> Self:
        """The blend with a threshold in place of the metric's own way to pick a label."""
        factors = factors_for_threshold(threshold, truth.positive) if metric.reads_labels else None
        return replace(self, class_factors=factors, adjustment=None, threshold=threshold)

    def factors_of_a_model(self, positive: int) -> tuple[float, ...] | None:
        """A model picks labels by the threshold, even if the metric reads only probabilities."""
        factors = self.class_factors
        if self.threshold is not None:
            factors = factors_for_threshold(self.threshold, positive)
        return None if factors is None else tuple(factors.tolist())

    def estimate(self, predictions: np.ndarray) -> np.ndarray:
        """Values or probabilities."""
        return self._postprocessor.estimates(np.tensordot(self.weights, predictions, axes=1))

    def apply(self, predictions: np.ndarray) -> np.ndarray:
        """The estimate under the rule that picks a label, as a metric's `compute` takes it."""
        return self._postprocessor.decisions(np.tensordot(self.weights, predictions, axes=1))

    @property
    def _postprocessor(self) -> PostProcessor:
        return PostProcessor(self.inverse_temperature, self.class_factors, None, self.adjustment)


class CrossFit(NamedTuple):
    """Each fold's predictions by a blend that was fitted on the other folds."""

    score: float | None
    estimates: np.ndarray
    applied: np.ndarray


@dataclass(frozen=True)
class Bounds:
    """Constraints on a blend: one member only, a latency budget, or fixed weights."""

    single: bool = False
    costs: np.ndarray | None = None  # each candidate's share of the latency budget
    fixed: Blend | None = None  # used as it is, with no fitting
    weights: np.ndarray | None = None  # used as they are, with the post-processing fitted anew


UNBOUNDED = Bounds()


def fit_blend(
    predictions: np.ndarray, truth: Truth, metric: Metric, bounds: Bounds = UNBOUNDED
) -> Blend:
    """Weights for `predictions`, stacked on their first axis, and the metric's post-processing."""
    if bounds.fixed:
        return bounds.fixed
    if bounds.weights is not None:
        weights = bounds.weights
    elif metric.is_scorer:
        weights = _weights_by_a_scorer(predictions, truth, metric, bounds)
    elif bounds.single:
        scores = [metric.score(truth, prediction) for prediction in predictions]
        losses = [math.inf if score is None else metric.loss(score) for score in scores]
        weights = np.eye(len(predictions))[np.argmin(losses)]
    else:
        most = _MOST_ROWS
        if metric.row_loss.reads_every_class:
            most = min(most, _MOST_CELLS // predictions.shape[2])
        weights = _greedy_weights(*_thinned(predictions, truth, most), metric, bounds.costs)
    rule, blended = metric.threshold_rule, np.tensordot(weights, predictions, axes=1)
    adjustment = metric.adjustment_rule(truth, blended) if metric.adjustment_rule else None
    return Blend(weights, rule.tuned(truth, blended) if rule else None, adjustment=adjustment)


def calibrated(
    blend: Blend, predictions: np.ndarray, truth: Truth, metric: Metric, bounds: Bounds
) -> Blend:
    """Fit temperature scaling, if the metric needs it: a mean of models is often underconfident."""
    if not metric.needs_calibration or bounds.fixed:
        return blend
    sample, known = _thinned(predictions, truth, _MOST_CELLS // predictions.shape[2])
    probabilities = blend.estimate(sample)
    # Log loss finds it best, even for the Brier score. A user's scorer has the last word.
    judge = METRICS["log_loss"]

    def penalised_loss(log_power: float) -> float:
        loss = judge.compute(known, temperature_scaled(probabilities, math.exp(log_power))) or 0.0
        return len(known.y) * loss + (log_power / _USUAL_LOG_POWER) ** 2 / 2

    limits = -_WIDEST_LOG_POWER, _WIDEST_LOG_POWER
    best = minimize_scalar(penalised_loss, bounds=limits, options={"xatol": 0.01}).x
    scaled = replace(blend, inverse_temperature=round(math.exp(best), 2))
    if not metric.is_scorer:
        return scaled
    return min(blend, scaled, key=lambda each: metric.loss_on(truth, each.apply(predictions)))


def cross_fit(
    predictions: np.ndarray, task: Task, splits: Splits, bounds: Bounds = UNBOUNDED
) -> CrossFit:
    """Score each fold with a blend fitted on the others. In-sample scores would be optimistic."""
    truth, metric = task.truth[splits.validated], task.metric
    part_of_row = parts_of(splits)
    estimates, applied = np.empty((2, *predictions[0].shape))
    for part in np.unique(part_of_row):
        scored = part_of_row == part
        choosing = scored if scored.all() else ~scored
        known = predictions[:, choosing], truth[choosing], metric, bounds
        blend, unseen = calibrated(fit_blend(*known), *known), predictions[:, scored]
        estimates[scored], applied[scored] = blend.estimate(unseen), blend.apply(unseen)
    loss = Jackknife(task, splits).loss(applied)
    return CrossFit(None if math.isnan(loss) else metric.score_of(loss), estimates, applied)


def parts_of(splits: Splits) -> np.ndarray:
    """The part of each validated row. No row may help to choose the blend that scores it."""
    sizes = [len(fold.validation) for fold in splits.folds]
    if splits.overlap:
        return shared_blocks(splits, _PARTS_OF_OVERLAPPING_FOLDS)
    if len(sizes) == 1:
        return blocks_of(splits, _PARTS_OF_A_HOLDOUT)
    return np.repeat(np.arange(len(sizes)) % _MOST_PARTS, sizes)


def row_losses(prediction: np.ndarray, truth: Truth, metric: Metric) -> np.ndarray:
    """The smooth loss of each row, by which blends are chosen."""
    return metric.row_loss.per_row(truth, prediction)


def _thinned(predictions: np.ndarray, truth: Truth, most: int) -> tuple[np.ndarray, Truth]:
    """A sample of at most `most` rows that keeps the rare classes."""
    if len(truth.y) > most and predictions.ndim == 3 and has_a_rare_class(truth.y):
        places, weights = keeping_rare_classes(truth.y, most, seed=0)
        return predictions[:, places], truth[places].reweighted(weights)
    rows = slice(None, None, 1 + len(truth.y) // most)
    return predictions[:, rows], truth[rows]


def _weights_by_a_scorer(
    predictions: np.ndarray, truth: Truth, metric: Metric, bounds: Bounds
) -> np.ndarray:
    """The smooth loss finds a blend cheaply, and the user's scorer goes on from there."""
    from pipelore.tasks.scorer_tuning import best_alone, refined_weights

    if len(predictions) == 1:
        return np.ones(1)
    costs = np.zeros(len(predictions)) if bounds.costs is None else bounds.costs
    weights = _greedy_weights(*_thinned(predictions, truth, _MOST_ROWS), metric, bounds.costs)
    if bounds.single:
        return np.eye(len(predictions))[best_alone(weights, predictions, truth, metric)]
    return refined_weights(
        weights, predictions, truth, metric, lambda w: bool(costs @ (w > 0) <= 1)
    )


def _greedy_weights(
    predictions: np.ndarray, truth: Truth, metric: Metric, costs: np.ndarray | None
) -> np.ndarray:
    """Greedy forward selection with replacement, with an L2 penalty on the weights.

    The penalty is scaled by the noise of the loss, so that candidates which these rows cannot tell
    apart share the weight.
    """
    values, loss_of = metric.row_loss.linearised(truth, predictions)
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    # Among many, some poor prediction would happen to fit the others' errors.
    shortlist = np.argsort(loss_of(values) @ weights, kind="stable")[:SHORTLIST]
    values, costs = values[shortlist], None if costs is None else costs[shortlist]
    noise = _noise(loss_of(values[: 1 + RIVALS]) * weights)
    counts, total = np.zeros(len(values)), np.zeros(values.shape[1:])
    for size in range(1, ROUNDS + 1):
        losses = loss_of((total + values) / size) @ weights + noise * 2 * counts / size**2
        if costs is not None:
            losses[(counts == 0) & (costs > 1 - costs @ (counts > 0))] = np.inf
        chosen = int(losses.argmin())
        counts[chosen] += 1
        total += values[chosen]
    return np.bincount(shortlist, counts / ROUNDS, len(predictions))


def _noise(losses: np.ndarray) -> float:
    """The standard error of the first's total lead over its rivals, from [predictions, rows]."""
    first, rivals = losses[0], losses[1:]
    spread = np.median((rivals - first).std(axis=1)) if len(rivals) else 0.0
    # The noise of rivals that are far behind must not earn them a share.
    return float(min(spread, MOST_OF_ITS_OWN_NOISE * first.std()) * math.sqrt(len(first)))
