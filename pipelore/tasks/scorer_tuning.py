"""Choose a threshold and a blend's weights by a user's scorer, of which only the values are known.

A call takes a millisecond or more, and a run makes these choices after every trial. So each search
takes a few dozen calls. A score on labels moves in steps, which a search would overfit, so a change
must help on each half of the rows.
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

MOST_ROWS, _FEWEST_OF_A_CLASS = 10_000, 300
# The shares of rows to call positive, in log-odds from the share that is.
_OFFSETS, _FINE_STEP = (-math.inf, -3, -2, -1.2, -0.6, 0, 0.6, 1.2, 2, 3, math.inf), 0.3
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
        if not _helps(cost, truth, outcome(best), outcome(weights)):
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
    confidence, costs = probabilities[:, truth.positive], dict[float, float]()
    usual = logit(np.clip(np.mean(truth.y == truth.positive), 1e-6, 1 - 1e-6))

    def best_of(offsets: np.ndarray) -> tuple[float, float]:
        cuts = _cuts(confidence, expit(usual + offsets)).tolist()
        for cut in set(cuts) - costs.keys():
            costs[cut] = cost(truth, probabilities * factors_for_threshold(cut, truth.positive))
        return min(zip(cuts, offsets, strict=True), key=lambda e: (costs[e[0]], abs(e[0] - 0.5)))

    _, offset = best_of(np.array(_OFFSETS))
    cut, _ = best_of(offset + np.array([-_FINE_STEP, 0, _FINE_STEP]))
    factors = factors_for_threshold(cut, truth.positive)
    is_better = costs[cut] < cost(truth, probabilities)
    return factors if is_better else factors_for_threshold(0.5, truth.positive)


def _best_for_many_classes(cost: Cost, truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    """Undo some of the classes' shares, and then adjust one class at a time."""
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
    step = 1 + len(truth.y) // MOST_ROWS
    if step > 1 and truth.y.dtype.kind != "f":
        counts = np.bincount(truth.y)
        step = min(step, 1 + int(counts[counts > 0].min()) // _FEWEST_OF_A_CLASS)
    return slice(None, None, step)
