"""Each metric's score of a prediction as it is, or None where the rows leave it undefined.

A prediction is a vector of values, or a matrix with a column of probabilities for each class.
"""

import math

import numpy as np

from pipelore.tasks.row_losses import (
    SMALLEST_PROBABILITY,
    pinball_losses,
    poisson_deviances,
    rank_scale,
)
from pipelore.tasks.truth import Truth

_SMALLEST_RATE = 1e-100  # which keeps the deviance of an impossible prediction finite


def roc_auc(truth: Truth, probabilities: np.ndarray) -> float | None:
    present = _classes_present(truth)
    if len(present) < 2:
        return None
    labels = [truth.positive] if probabilities.shape[1] == 2 else present
    return float(np.mean([_area(truth, label, probabilities[:, label]) for label in labels]))


def _area(truth: Truth, label: int, confidence: np.ndarray) -> float:
    """One class's ROC AUC. scikit-learn's input checks are too slow for a run's many calls."""
    level_of_row = np.unique(confidence, return_inverse=True)[1]
    weights = 1.0 if truth.weights is None else truth.weights
    hits, others = (
        np.bincount(level_of_row, weights * rows) for rows in (truth.y == label, truth.y != label)
    )
    return min(1.0, hits @ (others.cumsum() - others / 2) / (hits.sum() * others.sum()))


def average_precision(truth: Truth, probabilities: np.ndarray) -> float | None:
    from sklearn.metrics import average_precision_score

    if truth.positive not in _classes_present(truth):
        return None
    hits, confidence = truth.y == truth.positive, probabilities[:, truth.positive]
    return float(average_precision_score(hits, confidence, sample_weight=truth.weights))


def log_loss(truth: Truth, probabilities: np.ndarray) -> float:
    of_true_class = probabilities[np.arange(len(truth.y)), truth.y]
    return truth.mean(-np.log(np.clip(of_true_class, SMALLEST_PROBABILITY, 1.0)))


def accuracy(truth: Truth, probabilities: np.ndarray) -> float:
    return truth.mean(probabilities.argmax(axis=1) == truth.y)


def balanced_accuracy(truth: Truth, probabilities: np.ndarray) -> float:
    from sklearn.metrics import recall_score

    return float(
        recall_score(
            truth.y,
            probabilities.argmax(axis=1),
            labels=_classes_present(truth),
            average="macro",
            sample_weight=truth.weights,
        )
    )


def f1(truth: Truth, probabilities: np.ndarray) -> float | None:
    from sklearn.metrics import f1_score

    labels = _classes_present(truth)
    if probabilities.shape[1] == 2:
        if truth.positive not in labels:
            return None
        labels = [truth.positive]
    predicted = probabilities.argmax(axis=1)
    return float(
        f1_score(truth.y, predicted, labels=labels, average="macro", sample_weight=truth.weights)
    )


def precision(truth: Truth, probabilities: np.ndarray) -> float | None:
    """A class that is never predicted has a precision of 0."""
    return _mean_over_classes(truth, _confusion(truth, probabilities).T)


def recall(truth: Truth, probabilities: np.ndarray) -> float | None:
    return _mean_over_classes(truth, _confusion(truth, probabilities))


def precision_macro(truth: Truth, probabilities: np.ndarray) -> float:
    shares = _confusion(truth, probabilities)
    return float(np.mean(_ratios(shares.diagonal(), shares.sum(axis=0))[_classes_present(truth)]))


def f1_macro(truth: Truth, probabilities: np.ndarray) -> float:
    shares = _confusion(truth, probabilities)
    scores = _ratios(2 * shares.diagonal(), shares.sum(axis=0) + shares.sum(axis=1))
    return float(np.mean(scores[_classes_present(truth)]))


def _ratios(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return counts / np.where(totals > 0, totals, 1)


def _mean_over_classes(truth: Truth, counts: np.ndarray) -> float | None:
    """The diagonal's share of each row of `counts`. Of two classes, only the positive counts."""
    labels = _classes_present(truth)
    if len(counts) == 2:
        if truth.positive not in labels:
            return None
        labels = [truth.positive]
    return float(np.mean(_ratios(counts.diagonal(), counts.sum(axis=1))[labels]))


def mcc(truth: Truth, probabilities: np.ndarray) -> float | None:
    """Matthews' correlation, which is 0 where one class is predicted for all rows."""
    if len(_classes_present(truth)) < 2:
        return None
    shares = _confusion(truth, probabilities)
    actual, predicted = shares.sum(axis=1), shares.sum(axis=0)
    if np.count_nonzero(predicted) < 2:
        return 0.0
    spread = math.sqrt((actual @ (1 - actual)) * (predicted @ (1 - predicted)))
    return float(np.clip((shares.trace() - actual @ predicted) / spread, -1, 1))


def _confusion(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    """The confusion matrix as shares of all rows, by true and then by predicted class."""
    count = probabilities.shape[1]
    cells = np.bincount(truth.y * count + probabilities.argmax(axis=1), truth.weights, count**2)
    return cells.reshape(count, count) / cells.sum()


def quadratic_kappa(truth: Truth, prediction: np.ndarray) -> float | None:
    """Cohen's kappa with quadratic weights, on the classes' ranks or on the values."""
    if np.ptp(truth.y) == 0:
        return None
    values = prediction.argmax(axis=1) if prediction.ndim == 2 else prediction
    actual, predicted = truth.mean(truth.y), truth.mean(values)
    by_chance = truth.mean((truth.y - actual) ** 2 + (values - predicted) ** 2)
    return 1 - truth.mean((truth.y - values) ** 2) / (by_chance + (actual - predicted) ** 2)


def brier(truth: Truth, probabilities: np.ndarray) -> float:
    """The squared error of the probabilities, summed over the classes. Of two, one counts."""
    count = probabilities.shape[1]
    errors = ((probabilities - np.eye(count)[truth.y]) ** 2).sum(axis=1)
    return truth.mean(errors) / (2 if count == 2 else 1)


def rmse(truth: Truth, values: np.ndarray) -> float:
    return float(np.sqrt(truth.mean((truth.y - values) ** 2)))


def mae(truth: Truth, values: np.ndarray) -> float:
    return truth.mean(np.abs(truth.y - values))


def rmsle(truth: Truth, values: np.ndarray) -> float | None:
    if truth.y.min() < 0:
        return None
    return rmse(Truth(np.log1p(truth.y), truth.weights), np.log1p(np.maximum(values, 0)))


def r2(truth: Truth, values: np.ndarray) -> float | None:
    if np.ptp(truth.y) == 0:
        return None
    variance = truth.mean((truth.y - truth.mean(truth.y)) ** 2)
    return 1.0 - truth.mean((truth.y - values) ** 2) / variance


def mape(truth: Truth, values: np.ndarray) -> float | None:
    return truth.mean(np.abs(1 - values / truth.y)) if truth.y.all() else None


def poisson(truth: Truth, values: np.ndarray) -> float | None:
    if truth.y.min() < 0:
        return None
    return truth.mean(poisson_deviances(truth.y, np.maximum(values, _SMALLEST_RATE)))


def pinball(quantile: float, truth: Truth, values: np.ndarray) -> float:
    return truth.mean(pinball_losses(quantile, values - truth.y))


def pearson(truth: Truth, values: np.ndarray) -> float | None:
    """Pearson's correlation, which is 0 for a constant prediction."""
    if np.ptp(truth.y) == 0:
        return None
    if np.ptp(values) == 0:
        return 0.0
    # The range is divided out first, so that no square overflows or vanishes.
    actual, predicted = ((each - truth.mean(each)) / np.ptp(each) for each in (truth.y, values))
    spread = math.sqrt(truth.mean(actual**2) * truth.mean(predicted**2))
    return float(np.clip(truth.mean(actual * predicted) / spread, -1, 1))


def spearman(truth: Truth, values: np.ndarray) -> float | None:
    """Spearman's correlation, with ranks in which a row of weight 2 counts as two rows."""
    actual, predicted = (
        np.interp(each, *rank_scale(each, truth.weights)) for each in (truth.y, values)
    )
    return pearson(Truth(actual, truth.weights), predicted)


def _classes_present(truth: Truth) -> list[int]:
    return np.flatnonzero(np.bincount(truth.y, truth.weights)).tolist()
