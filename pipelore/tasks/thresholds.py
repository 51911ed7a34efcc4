"""Threshold rules: how a metric on labels turns probabilities into a label.

A rule gives a factor for each class, and the class with the largest scaled probability wins. With
two classes that is a decision threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipelore.tasks.row_losses import SMALLEST_PROBABILITY
from pipelore.tasks.truth import Truth

ClassFactors = Callable[[Truth, np.ndarray], np.ndarray]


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


def _best_observed_f1(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[1] > 2:
        return np.ones(probabilities.shape[1])
    hits = (truth.y == truth.positive).astype(float)
    threshold = best_f1_threshold(probabilities[:, truth.positive], hits, truth.weights)
    return factors_for_threshold(threshold, truth.positive)


EQUAL_PRIORS = ThresholdRule(_undo_class_shares, _undo_class_shares, ties_on_a_constant=True)
BEST_F1 = ThresholdRule(_best_expected_f1, _best_observed_f1)
