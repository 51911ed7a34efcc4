"""The metrics. Each is one entry of `METRICS`, which holds all that the package knows about it.

A prediction is a vector of values, or a matrix with a column of probabilities for each class.
"""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.names import as_keyword
from pipelore.tasks.row_losses import (
    ABSOLUTE_ERROR,
    LOG_LOSS,
    SMALLEST_PROBABILITY,
    SQUARED_ERROR,
    SQUARED_LOG_ERROR,
    RowLoss,
)
from pipelore.tasks.thresholds import BEST_F1, EQUAL_PRIORS, ThresholdRule
from pipelore.tasks.truth import Truth

Problem = Literal["binary", "multiclass", "regression"]
Objective = Literal["mae", "rmsle"]


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    problems: tuple[Problem, ...]
    compute: Callable[[Truth, np.ndarray], float | None]
    """The score of a prediction as it is, or None where these rows leave it undefined."""
    row_loss: RowLoss
    """Its smooth stand-in. For classes that is log loss, which overfits a blend least."""
    _: KW_ONLY
    higher_is_better: bool = False
    """If so the best score is 1, and otherwise 0, unless there is a `scorer_best`."""
    lowest_score: float = 0.0
    threshold_rule: ThresholdRule | None = None
    """How to pick a label, if not by the largest probability."""
    objective: Objective | None = None
    """What learners train on, if not their default loss."""
    needs_calibration: bool = False
    """Whether the model's probabilities get temperature scaling."""
    never_negative: bool = False
    """Whether a negative target is refused, and a negative prediction is clipped to 0."""
    ranks_rows: bool = False
    """Whether folds cannot be pooled before scoring, as where it reads only the rows' order."""
    is_root: bool = False
    """Whether it is the square root of a mean row loss."""
    sample_size: Literal["rows", "classes", "positives"] = "classes"
    """For classification, what limits a score's precision: the number of all rows, that of each
    class, or that of the positive class."""
    scorer_best: float | None = None
    """For a user's scorer, the score of perfect predictions."""
    scorer_seconds: float = 0.0
    """For a user's scorer, the time of one call on all the task's rows."""
    scorer_floor: float | None = None
    """For a user's scorer, the least prediction that it takes. Lower ones are raised to that."""

    @property
    def is_scorer(self) -> bool:
        """Whether it is a user's scorer, and not one of `METRICS`."""
        return self.scorer_best is not None

    @property
    def best_score(self) -> float:
        return float(self.higher_is_better) if self.scorer_best is None else self.scorer_best

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest possible score."""
        best = self.best_score
        return (self.lowest_score, best) if self.higher_is_better else (best, math.inf)

    @property
    def is_proportion(self) -> bool:
        """Whether scores lie between 0 and 1, as those of accuracy and ROC AUC do."""
        return self.bounds == (0, 1)

    def score(self, truth: Truth, prediction: np.ndarray) -> float | None:
        """The score under the metric's threshold rule, or None if it is undefined on these rows."""
        return self.compute(truth, self.thresholded(truth, prediction))

    def thresholded(self, truth: Truth, prediction: np.ndarray) -> np.ndarray:
        """`prediction` scaled by the untuned threshold rule, if there is one."""
        rule = self.threshold_rule
        return prediction * rule.untuned(truth, prediction) if rule else prediction

    def loss(self, score: float) -> float:
        """A score on the scale where lower is better and zero is perfect."""
        return self.best_score - score if self.higher_is_better else score - self.best_score

    def loss_on(self, truth: Truth, prediction: np.ndarray) -> float:
        """The loss of a prediction as it is. An undefined one is the worst."""
        score = self.compute(truth, prediction)
        return math.inf if score is None else self.loss(score)

    def is_defined_on(self, truth: Truth, class_count: int) -> bool:
        """Whether a good prediction of these rows would have a score."""
        right = np.eye(class_count)[truth.y] if class_count else truth.y
        halfway = (right + np.roll(right, 1, axis=0)) / 2
        return any(self.compute(truth, each) is not None for each in (right, halfway))

    def score_of(self, loss: float) -> float:
        return self.best_score - loss if self.higher_is_better else loss + self.best_score


def _roc_auc(truth: Truth, probabilities: np.ndarray) -> float | None:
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


_CLASSES: tuple[Problem, ...] = ("binary", "multiclass")
_VALUES: tuple[Problem, ...] = ("regression",)

METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "roc_auc",
            "ROC AUC",
            _CLASSES,
            _roc_auc,
            LOG_LOSS,
            higher_is_better=True,
            ranks_rows=True,
        ),
        Metric(
            "average_precision",
            "average precision",
            ("binary",),
            _average_precision,
            LOG_LOSS,
            higher_is_better=True,
            ranks_rows=True,
            sample_size="positives",
        ),
        Metric("log_loss", "log loss", _CLASSES, _log_loss, LOG_LOSS, needs_calibration=True),
        Metric(
            "accuracy",
            "accuracy",
            _CLASSES,
            _accuracy,
            LOG_LOSS,
            higher_is_better=True,
            sample_size="rows",
        ),
        Metric(
            "balanced_accuracy",
            "balanced accuracy",
            _CLASSES,
            _balanced_accuracy,
            LOG_LOSS,
            higher_is_better=True,
            threshold_rule=EQUAL_PRIORS,
        ),
        Metric(
            "f1",
            "F1",
            _CLASSES,
            _f1,
            LOG_LOSS,
            higher_is_better=True,
            threshold_rule=BEST_F1,
            sample_size="positives",
        ),
        Metric("rmse", "RMSE", _VALUES, _rmse, SQUARED_ERROR, is_root=True),
        Metric("mae", "MAE", _VALUES, _mae, ABSOLUTE_ERROR, objective="mae"),
        Metric(
            "rmsle",
            "RMSLE",
            _VALUES,
            _rmsle,
            SQUARED_LOG_ERROR,
            objective="rmsle",
            never_negative=True,
            is_root=True,
        ),
        Metric(
            "r2", "R²", _VALUES, _r2, SQUARED_ERROR, higher_is_better=True, lowest_score=-math.inf
        ),
    )
}

DEFAULT_METRICS = {
    "binary": METRICS["roc_auc"],
    "multiclass": METRICS["log_loss"],
    "regression": METRICS["rmse"],
}


def metrics_for(problem: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if problem in metric.problems]


def is_builtin(metric: object) -> bool:
    """Whether `choose_metric` takes it: None, or the name of one of `METRICS`."""
    return metric is None or (isinstance(metric, str) and as_keyword(metric) in METRICS)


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
