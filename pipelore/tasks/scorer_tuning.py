"""Choose a threshold and a blend's weights by a user's scorer, of which only the values are known.

A call takes a millisecond or more, and a run makes these choices after every trial. So each search
takes a few dozen calls at most.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit, logit

from pipelore.tasks.metrics import Metric
from pipelore.tasks.row_losses import SMALLEST_PROBABILITY
from pipelore.tasks.thresholds import ThresholdRule, factors_for_threshold
from pipelore.tasks.truth import Truth

Cost = Callable[[Truth, np.ndarray], float]  # lower is better

_MOST_ROWS, _FEWEST_OF_A_CLASS = 5_000, 300
_OFFSETS, _STEPS_OF_AN_OFFSET = (-1.6, 0.0, 1.6), (0.8, 0.4, 0.2)
_POWERS_OF_THE_PRIOR, _STEPS, _MOST_CLASSES_TUNED = (0.35, 0.7, 1.0), (1 / 3, 3, 9), 6
_ROUNDS, _SHORTLIST, _SHARES = 3, 3, (0.3, 0.6, 1.0)
# Multiples of these scatter the rows evenly whatever their order, and each in another way.
_TO_CROSS_FIT, _TO_CONFIRM = (math.sqrt(5) - 1) / 2, math.sqrt(2)


def threshold_rule(cost: Cost) -> ThresholdRule:
    return ThresholdRule(partial(_cross_fitted_factors, cost), partial(_best_factors, cost))


def refined_weights(
    weights: np.ndarray,
    predictions: np.ndarray,
    truth: Truth,
    metric: Metric,
    is_allowed: Callable[[np.ndarray], bool],
) -> np.ndarray:
    """Move the blend towards the candidates that the scorer prefers, for as long as that helps."""
    rows = _sample(truth)
    predictions, truth, cost = predictions[:, rows], truth[rows], metric.loss_on
    decided = _deciding(np.tensordot(weights, predictions, axes=1), truth, metric)

    def outcome(mixed: np.ndarray) -> np.ndarray:
        return decided(np.tensordot(mixed, predictions, axes=1))

    alone = [cost(truth, decided(each)) for each in predictions]
    leaders = np.eye(len(predictions))[np.argsort(alone, kind="stable")[:_SHORTLIST]]
    for _ in range(_ROUNDS):
        mixes = ((1 - share) * weights + share * one for share in _SHARES for one in leaders)
        allowed = [each for each in mixes if is_allowed(each)]
        best = min(allowed, key=lambda each: cost(truth, outcome(each)), default=weights)
        if cost(truth, outcome(best)) >= cost(truth, outcome(weights)):
            break
        weights = best
    return weights


def best_alone(weights: np.ndarray, predictions: np.ndarray, truth: Truth, metric: Metric) -> int:
    """The place of the candidate with the best score. The blend of `weights` sets the threshold."""
    rows = _sample(truth)
    predictions, truth, cost = predictions[:, rows], truth[rows], metric.loss_on
    decided = _deciding(np.tensordot(weights, predictions, axes=1), truth, metric)
    return int(np.argmin([cost(truth, decided(each)) for each in predictions]))


def _deciding(
    blended: np.ndarray, truth: Truth, metric: Metric
) -> Callable[[np.ndarray], np.ndarray]:
    """How to pick any candidate's labels, without a search for the threshold of each.

    Of two classes, each calls as many rows positive as the blend, however it is calibrated.
    """
    if metric.threshold_rule is None:
        return np.asarray
    factors, positive = metric.threshold_rule.tuned(truth, blended), truth.positive
    if len(factors) > 2:
        return lambda each: each * factors
    share = np.array([np.mean((blended * factors).argmax(axis=1) == positive)])
    return lambda each: each * factors_for_threshold(_cuts(each[:, positive], share)[0], positive)


def _cross_fitted_factors(cost: Cost, truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    """For each row, the factors that are best on the other half of the rows."""
    factors, is_first = np.ones_like(probabilities), _halves(truth, _TO_CROSS_FIT)
    for half in (is_first, ~is_first) if 0 < is_first.sum() < len(is_first) else ():
        factors[half] = _best_factors(cost, truth[~half], probabilities[~half])
    return factors


def _best_factors(cost: Cost, truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    rows = _sample(truth)
    truth, probabilities = truth[rows], probabilities[rows]
    if probabilities.shape[1] > 2:
        return _best_for_many_classes(cost, truth, probabilities)
    confidence, positive = probabilities[:, truth.positive], truth.positive
    usual = logit(np.clip(np.mean(truth.y == positive), 1e-6, 1 - 1e-6))
    # For each share of the rows that was tried, as log-odds above the true one: its cost and cut.
    tried: dict[float, tuple[float, float, float]] = {}

    def best_with(*offsets: float) -> float:
        for offset, cut in zip(
            offsets, _cuts(confidence, expit(usual + np.array(offsets))), strict=True
        ):
            decided = probabilities * factors_for_threshold(cut, positive)
            tried[offset] = cost(truth, decided), abs(cut - 0.5), cut
        return min(tried, key=tried.__getitem__)

    best = best_with(*_OFFSETS)
    if best in (min(_OFFSETS), max(_OFFSETS)):
        best = best_with(2 * best, math.copysign(math.inf, best))
    for step in _STEPS_OF_AN_OFFSET:
        best = best_with(best - step, best + step)
    is_better = tried[best][0] < cost(truth, probabilities)
    return factors_for_threshold(tried[best][-1] if is_better else 0.5, positive)


def _best_for_many_classes(cost: Cost, truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    """Undo some of the classes' shares, and then adjust one class at a time.

    So many factors would overfit a few hundred rows, so a change must help on each half of them.
    """
    count = probabilities.shape[1]
    shares = np.maximum(probabilities.mean(axis=0), SMALLEST_PROBABILITY)
    moves = [[shares**-power for power in _POWERS_OF_THE_PRIOR]]
    if count <= _MOST_CLASSES_TUNED:
        moves += [[step**one for step in _STEPS] for one in np.eye(count)]
    factors = np.ones(count)
    for options in moves:
        current = probabilities * factors
        best = options[int(np.argmin([cost(truth, current * each) for each in options]))]
        if _helps(cost, truth, current * best, current):
            factors = factors * best
    return factors


def _cuts(confidence: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The thresholds that call the nearest possible to these `shares` of the rows positive."""
    levels, counts = np.unique(-confidence, return_counts=True)
    edges = np.r_[1.0, -levels, 0.0]
    called = np.r_[0, np.cumsum(counts)] / len(confidence)
    places = np.abs(called - shares[:, None]).argmin(axis=1)
    return ((edges[places] + edges[places + 1]) / 2).clip(1e-12, 1 - 1e-12)


def _helps(cost: Cost, truth: Truth, new: np.ndarray, old: np.ndarray) -> bool:
    """Whether `new` is better than `old` on one half of the rows, and no worse on the other."""
    is_first = _halves(truth, _TO_CONFIRM)
    halves = [half for half in (is_first, ~is_first) if half.any()]
    pairs = [(cost(truth[half], new[half]), cost(truth[half], old[half])) for half in halves]
    return all(own <= other for own, other in pairs) and any(own < other for own, other in pairs)


def _halves(truth: Truth, multiplier: float) -> np.ndarray:
    """A mask of half the rows. A row that several folds validate is always in the same half."""
    assert truth.rows is not None
    return truth.rows * multiplier % 1 < 0.5


def _sample(truth: Truth) -> slice:
    """Evenly spaced rows. A scorer may take no weights, so a rare class cannot be favoured."""
    step = 1 + len(truth.y) // _MOST_ROWS
    if step > 1 and truth.y.dtype.kind != "f":
        counts = np.bincount(truth.y)
        step = min(step, 1 + int(counts[counts > 0].min()) // _FEWEST_OF_A_CLASS)
    return slice(None, None, step)
