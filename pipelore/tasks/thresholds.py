"""Threshold rules: how a metric on labels turns probabilities into a label.

A rule gives a factor for each class, and the class with the largest scaled probability wins. With
two classes that is a decision threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pipelore.tasks.row_losses import SMALLEST_PROBABILITY
from pipelore.tasks.truth import Truth

ClassFactors = Callable[[Truth, np.ndarray], np.ndarray]

_FEWEST_CALLED, _MOST_CALLED = 0.5, 3.0  # for precision and recall, per positive row


@dataclass(frozen=True)
class ThresholdRule:
    untuned: ClassFactors
    """The factors for scoring a fold, for all rows or for each. No row's label may decide its own
    factors, or the score would be optimistic."""
    tuned: ClassFactors
    """The factors that the model keeps. It may read the labels of out-of-fold predictions."""
    ties_on_a_constant: bool = False
    """Whether it makes all classes tie when every row has the same probabilities."""


def _undo_class_shares(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    shares = np.average(probabilities, axis=0, weights=truth.weights)
    return 1.0 / np.maximum(shares, SMALLEST_PROBABILITY)


def _best_expected_f1(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[1] > 2:
        return np.ones(probabilities.shape[1])
    confidence = probabilities[:, truth.positive]
    return factors_for_threshold(
        best_f1_threshold(confidence, confidence, truth.weights), truth.positive
    )


def best_f1_threshold(
    confidence: np.ndarray, hits: np.ndarray, weights: np.ndarray | None
) -> float:
    """The threshold on `confidence` with the best F1. `hits` are true or expected positives."""
    weights = np.ones(len(hits)) if weights is None else weights
    levels, level_of_row = np.unique(-confidence, return_inverse=True)
    found = np.cumsum(np.bincount(level_of_row, hits * weights))
    called = np.cumsum(np.bincount(level_of_row, weights))
    last = int(np.argmax(found / (called + found[-1] + SMALLEST_PROBABILITY)))
    edges = np.append(-levels, 0.0)
    return float(edges[last : last + 2].mean())


def factors_for_threshold(threshold: float, positive: int) -> np.ndarray:
    """Class factors under which the positive class wins once its probability passes `threshold`."""
    factors = np.full(2, threshold)
    factors[positive] = 1.0 - threshold
    return factors


def threshold_of(factors: np.ndarray | None, positive: int) -> float:
    """Undo `factors_for_threshold`. With no factors, the likelier class wins."""
    return 0.5 if factors is None else float(1 - factors[positive] / factors.sum())


def _best_observed_f1(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[1] > 2:
        return np.ones(probabilities.shape[1])
    hits = (truth.y == truth.positive).astype(float)
    threshold = best_f1_threshold(probabilities[:, truth.positive], hits, truth.weights)
    return factors_for_threshold(threshold, truth.positive)


class _Counts(NamedTuple):
    """As shares of all rows: for each threshold, the true positives and the rows above it."""

    found: np.ndarray
    called: np.ndarray
    positives: float

    def f_score(self, beta: float) -> np.ndarray:
        size = beta**2 * self.positives + self.called
        return (1 + beta**2) * self.found / np.maximum(size, SMALLEST_PROBABILITY)

    def distance_from(self, fewest: float, most: float) -> np.ndarray:
        return np.abs(self.called - self.called.clip(fewest, most))


def _mcc(counts: _Counts) -> np.ndarray:
    found, called, positives = counts
    variance = np.maximum(called * (1 - called) * positives * (1 - positives), 1e-18)
    return (found - called * positives) / np.sqrt(variance)


def _macro_f1(counts: _Counts) -> np.ndarray:
    found, called, positives = counts
    of_negatives = _Counts(1 - called - positives + found, 1 - called, 1 - positives)
    return (counts.f_score(1.0) + of_negatives.f_score(1.0)) / 2


def _mostly_precision(counts: _Counts) -> np.ndarray:
    """F0.5, where from half as many rows are called positive as are, to as many."""
    away = counts.distance_from(_FEWEST_CALLED * counts.positives, counts.positives)
    return np.where(away <= away.min() + 1e-9, counts.f_score(0.5), -np.inf)


def _mostly_recall(counts: _Counts) -> np.ndarray:
    """F2, where from as many rows are called positive as are, to three times as many or to half
    of the others. Without a limit, a weak model would do best to call every row positive."""
    most = min(_MOST_CALLED * counts.positives, (1 + counts.positives) / 2)
    away = counts.distance_from(counts.positives, most)
    return np.where(away <= away.min() + 1e-9, counts.f_score(2.0), -np.inf)


def _factors_by(
    merit: Callable[[_Counts], np.ndarray],
    of_many_classes: ClassFactors | None,
    reads_labels: bool,
    truth: Truth,
    probabilities: np.ndarray,
) -> np.ndarray:
    """The threshold with the most `merit`, by the true labels or by the expected ones.

    It has rows on both sides, unless all have the same probability.
    """
    if (count := probabilities.shape[1]) > 2:
        return of_many_classes(truth, probabilities) if of_many_classes else np.ones(count)
    confidence = probabilities[:, truth.positive]
    levels, level_of_row = np.unique(-confidence, return_inverse=True)
    if len(levels) == 1:
        return np.ones(2)
    hits = truth.y == truth.positive if reads_labels else confidence
    weights = np.ones(len(hits)) if truth.weights is None else truth.weights
    found, called = (
        np.bincount(level_of_row, each).cumsum() / weights.sum()
        for each in (hits * weights, weights)
    )
    last = int(merit(_Counts(found[:-1], called[:-1], found[-1])).argmax())
    return factors_for_threshold(float(-levels[last : last + 2].mean()), truth.positive)


def _rule_by(
    merit: Callable[[_Counts], np.ndarray],
    of_many_classes: ClassFactors | None = None,
    *,
    tunes_on_labels: bool = True,
) -> ThresholdRule:
    factors = partial(_factors_by, merit, of_many_classes)
    return ThresholdRule(
        partial(factors, False), partial(factors, tunes_on_labels), ties_on_a_constant=True
    )


EQUAL_PRIORS = ThresholdRule(_undo_class_shares, _undo_class_shares, ties_on_a_constant=True)
BEST_F1 = ThresholdRule(_best_expected_f1, _best_observed_f1)
# MCC is flat near its peak, so the threshold that is best on the labels is mostly noise.
BEST_MCC = _rule_by(_mcc, tunes_on_labels=False)
BEST_MACRO_F1 = _rule_by(_macro_f1)
FOR_PRECISION = _rule_by(_mostly_precision)
FOR_RECALL = _rule_by(_mostly_recall, _undo_class_shares)
