"""Metrics as frozen data. A prediction is a vector of values or a matrix of probabilities."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.names import as_keyword

Problem = Literal["binary", "multiclass", "regression"]
Objective = Literal["mae", "rmsle"]

# One confident mistake must not outweigh every other row of a fold.
SMALLEST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Truth:
    """What predictions are scored against. Classes are numbered from zero."""

    y: np.ndarray
    weights: np.ndarray | None = None
    positive: int = 1

    def __getitem__(self, rows: np.ndarray | slice) -> "Truth":
        weights = None if self.weights is None else self.weights[rows]
        return Truth(self.y[rows], weights, self.positive)

    def reweighted(self, factors: np.ndarray | None) -> "Truth":
        if factors is None:
            return self
        return Truth(self.y, factors * (1 if self.weights is None else self.weights), self.positive)

    def mean(self, per_row: np.ndarray) -> float:
        return float(np.average(per_row, weights=self.weights))


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    problems: tuple[Problem, ...]
    higher_is_better: bool  # every such metric is 1 at best
    compute: Callable[[Truth, np.ndarray], float | None]
    # For metrics on labels: the factors by which probabilities are scaled before the largest wins.
    class_factors: Callable[[Truth, np.ndarray], np.ndarray] | None = None
    ranks_rows: bool = False  # then the predictions of different models cannot be pooled
    objective: Objective | None = None  # what learners train on, if not their default loss

    def score(self, truth: Truth, prediction: np.ndarray) -> float | None:
        """The score in the metric's own terms, or None where these rows leave it undefined."""
        if self.class_factors:
            prediction = prediction * self.class_factors(truth, prediction)
        return self.compute(truth, prediction)

    def loss(self, score: float) -> float:
        """A score on the scale where lower is better and zero is perfect."""
        return 1.0 - score if self.higher_is_better else score

    def score_of(self, loss: float) -> float:
        return 1.0 - loss if self.higher_is_better else loss


def _roc_auc(truth: Truth, probabilities: np.ndarray) -> float | None:
    present = _classes_present(truth)
    if len(present) < 2:
        return None
    labels = [truth.positive] if probabilities.shape[1] == 2 else present
    return float(np.mean([_area(truth, label, probabilities[:, label]) for label in labels]))


def _area(truth: Truth, label: int, confidence: np.ndarray) -> float:
    """A run needs hundreds of these, and scikit-learn's checks of its input take milliseconds."""
    level_of_row = np.unique(confidence, return_inverse=True)[1]
    weights = 1.0 if truth.weights is None else truth.weights
    hits, others = (
        np.bincount(level_of_row, weights * rows) for rows in (truth.y == label, truth.y != label)
    )
    return min(1.0, hits @ (others.cumsum() - others / 2) / (hits.sum() * others.sum()))


def _average_precision(truth: Truth, probabilities: np.ndarray) -> float | None:
    from sklearn.metrics import average_precision_score

    if truth.positive not in _classes_present(truth):
        return None
    hits, confidence = truth.y == truth.positive, probabilities[:, truth.positive]
    return float(average_precision_score(hits, confidence, sample_weight=truth.weights))


def _log_loss(truth: Truth, probabilities: np.ndarray) -> float:
    of_true_class = probabilities[np.arange(len(truth.y)), truth.y]
    return truth.mean(-np.log(np.clip(of_true_class, SMALLEST_PROBABILITY, 1.0)))


def _accuracy(truth: Truth, probabilities: np.ndarray) -> float:
    return truth.mean(probabilities.argmax(axis=1) == truth.y)


def _balanced_accuracy(truth: Truth, probabilities: np.ndarray) -> float:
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


def _f1(truth: Truth, probabilities: np.ndarray) -> float | None:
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


def _rmse(truth: Truth, values: np.ndarray) -> float:
    return float(np.sqrt(truth.mean((truth.y - values) ** 2)))


def _mae(truth: Truth, values: np.ndarray) -> float:
    return truth.mean(np.abs(truth.y - values))


def _rmsle(truth: Truth, values: np.ndarray) -> float | None:
    if truth.y.min() < 0:
        return None
    return _rmse(Truth(np.log1p(truth.y), truth.weights), np.log1p(np.maximum(values, 0)))


def _r2(truth: Truth, values: np.ndarray) -> float | None:
    if np.ptp(truth.y) == 0:
        return None
    variance = truth.mean((truth.y - truth.mean(truth.y)) ** 2)
    return 1.0 - truth.mean((truth.y - values) ** 2) / variance


def _classes_present(truth: Truth) -> list[int]:
    return np.flatnonzero(np.bincount(truth.y, truth.weights)).tolist()


# The two rules below read no label, so scoring a fold with them leaks nothing.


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
    """The cut on `confidence` with the best F1, where `hits` are true or expected positives."""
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


_CLASSES: tuple[Problem, ...] = ("binary", "multiclass")
_VALUES: tuple[Problem, ...] = ("regression",)

METRICS = {
    metric.name: metric
    for metric in (
        Metric("roc_auc", "ROC AUC", _CLASSES, True, _roc_auc, ranks_rows=True),
        Metric(
            "average_precision",
            "average precision",
            ("binary",),
            True,
            _average_precision,
            ranks_rows=True,
        ),
        Metric("log_loss", "log loss", _CLASSES, False, _log_loss),
        Metric("accuracy", "accuracy", _CLASSES, True, _accuracy),
        Metric(
            "balanced_accuracy",
            "balanced accuracy",
            _CLASSES,
            True,
            _balanced_accuracy,
            _undo_class_shares,
        ),
        Metric("f1", "F1", _CLASSES, True, _f1, _best_expected_f1),
        Metric("rmse", "RMSE", _VALUES, False, _rmse),
        Metric("mae", "MAE", _VALUES, False, _mae, objective="mae"),
        Metric("rmsle", "RMSLE", _VALUES, False, _rmsle, objective="rmsle"),
        Metric("r2", "R²", _VALUES, True, _r2),
    )
}

DEFAULT_METRICS = {
    "binary": METRICS["roc_auc"],
    "multiclass": METRICS["log_loss"],
    "regression": METRICS["rmse"],
}


def metrics_for(problem: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if problem in metric.problems]


def choose_metric(name: str | None, problem: Problem) -> Metric:
    """The metric of that name, however it is cased or hyphenated, or the problem's default."""
    if name is None:
        return DEFAULT_METRICS[problem]
    allowed = [metric.name for metric in metrics_for(problem)]
    metric = METRICS.get(as_keyword(name))
    if metric is None:
        raise unknown_name("metric", name, allowed)
    if metric.name not in allowed:
        raise PipeloreError(
            f"The metric {metric.name} does not apply to a {problem} task. "
            f"Choose from {', '.join(allowed)}, or set --problem."
        )
    return metric
