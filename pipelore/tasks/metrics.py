"""The metrics. Each is one entry of `METRICS`, which holds all that the package knows about it.

A prediction is a vector of values, or a matrix with a column of probabilities for each class.
"""

import math
import re
from collections import UserDict
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np

from pipelore.tasks import adjustments, formulas, row_losses, thresholds
from pipelore.tasks.row_losses import (
    ABSOLUTE_ERROR,
    LOG_LOSS,
    SQUARED_ERROR,
    SQUARED_LOG_ERROR,
    RowLoss,
)
from pipelore.tasks.truth import Truth

Problem = Literal["binary", "multiclass", "regression"]
Objective = str  # the name of a metric that learners train on

LOWEST_QUANTILE = 0.001
_ALWAYS_SCORED = frozenset(
    ("roc_auc", "average_precision", "log_loss", "accuracy", "balanced_accuracy", "f1")
) | {"rmse", "mae", "rmsle", "r2"}


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    problems: tuple[Problem, ...]
    compute: Callable[[Truth, np.ndarray], float | None]
    """The score of a prediction as it is, or None where these rows leave it undefined."""
    row_loss: RowLoss
    """Its smooth stand-in. For classes that is mostly log loss, which overfits a blend least."""
    _: KW_ONLY
    higher_is_better: bool = False
    """If so the best score is 1, and otherwise 0, unless there is a `scorer_best`."""
    lowest_score: float = 0.0
    threshold_rule: thresholds.ThresholdRule | None = None
    """How to pick a label, if not by the largest probability."""
    adjustment_rule: adjustments.AdjustmentRule | None = None
    """How to fit a shift, a scale, a floor or cut points to out-of-fold predictions."""
    counterpart: str | None = None
    """The metric that counts the errors which this one ignores, as recall does for precision."""
    quantile: float | None = None
    """For the pinball loss, the quantile of the target that it asks for."""
    learner_loss: Literal["default", "absolute", "poisson"] = "default"
    """The loss that learners train on, if they can."""
    target_scale: Literal["log1p", "relative", "rank"] | None = None
    """The scale on which every model gets the target, in place of its pipeline's own."""
    needs_calibration: bool = False
    """Whether the model's probabilities get temperature scaling."""
    never_negative: bool = False
    """Whether a negative target is refused, and a negative prediction is clipped to 0."""
    never_zero: bool = False
    """Whether a target with a zero is refused."""
    is_ordinal: bool = False
    """Whether the target must be ordered classes or whole numbers."""
    ranks_rows: bool = False
    """Whether folds cannot be pooled before scoring, as where it reads only the rows' order."""
    is_root: bool = False
    """Whether it is the square root of a mean row loss."""
    sample_size: Literal["rows", "classes", "positives"] = "classes"
    """For classification, what limits a score's precision: the number of all rows, that of each
    class, or that of the positive class."""
    counts_called_rows: bool = False
    """Whether, for two classes, it is a share of the rows that are called positive."""
    scorer_best: float | None = None
    """For a user's scorer, the score of perfect predictions."""
    scorer_seconds: float = 0.0
    """For a user's scorer, the time of one call on all the task's rows."""
    scorer_floor: float | None = None
    """For a user's scorer, the least prediction that it takes. Lower ones are raised to that."""

    @property
    def objective(self) -> Objective | None:
        """Its name, if it changes how models are trained."""
        return self.name if self.learner_loss != "default" or self.target_scale else None

    @property
    def is_scorer(self) -> bool:
        """Whether it is a user's scorer, and not one of `METRICS`."""
        return self.scorer_best is not None

    @property
    def reads_labels(self) -> bool:
        """Whether, for classes, it scores the chosen labels and not the probabilities."""
        has_a_rule = self.threshold_rule or self.adjustment_rule
        return bool(has_a_rule) or self.compute in (formulas.accuracy, formulas.precision_macro)

    @property
    def is_always_scored(self) -> bool:
        """Whether every outcome has its score. An outcome is never replaced, so runs by any other
        metric have protocols of their own."""
        return self.name in _ALWAYS_SCORED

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
        """`prediction` under the untuned threshold rule or a cross-fitted adjustment, if any."""
        if self.adjustment_rule:
            return adjustments.cross_fitted(self.adjustment_rule, truth, prediction)
        rule = self.threshold_rule
        return prediction * rule.untuned(truth, prediction) if rule else prediction

    def for_one_period(self) -> "Metric":
        """The metric with an adjustment that takes no drift of the target for a model's bias."""
        assert self.adjustment_rule is not None
        return replace(self, adjustment_rule=partial(self.adjustment_rule, corrects_bias=False))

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


_CLASSES: tuple[Problem, ...] = ("binary", "multiclass")
_VALUES: tuple[Problem, ...] = ("regression",)


@cache
def _pinball(quantile: float) -> Metric:
    is_median = quantile == 0.5
    return Metric(
        "pinball" if is_median else f"pinball:{quantile:g}",
        f"pinball loss at {quantile:g}",
        _VALUES,
        partial(formulas.pinball, quantile),
        row_losses.pinball_loss(quantile),
        quantile=quantile,
        # For other quantiles, an adjusted mean measured better than training on the pinball loss.
        learner_loss="absolute" if is_median else "default",
        adjustment_rule=partial(adjustments.to_quantile, quantile),
    )


def _quantile_in(name: str) -> float | None:
    """The quantile in a name such as `pinball:0.9`, if it is a possible one."""
    found = re.fullmatch(r"pinball:(0?\.[0-9]+)", name)
    quantile = round(float(found[1]), 6) if found else 0.0
    return quantile if LOWEST_QUANTILE <= quantile <= 1 - LOWEST_QUANTILE else None


class _Metrics(UserDict[str, Metric]):
    """The metrics by name. It lists `pinball` once, and holds it for every quantile."""

    def __missing__(self, name: str) -> Metric:
        if (quantile := _quantile_in(str(name))) is None:
            raise KeyError(name)
        return _pinball(quantile)

    def __contains__(self, name: object) -> bool:
        return name in self.data or _quantile_in(str(name)) is not None


_LISTED = (
    Metric(
        "roc_auc",
        "ROC AUC",
        _CLASSES,
        formulas.roc_auc,
        LOG_LOSS,
        higher_is_better=True,
        ranks_rows=True,
    ),
    Metric(
        "average_precision",
        "average precision",
        ("binary",),
        formulas.average_precision,
        LOG_LOSS,
        higher_is_better=True,
        ranks_rows=True,
        sample_size="positives",
    ),
    Metric("log_loss", "log loss", _CLASSES, formulas.log_loss, LOG_LOSS, needs_calibration=True),
    Metric(
        "accuracy",
        "accuracy",
        _CLASSES,
        formulas.accuracy,
        LOG_LOSS,
        higher_is_better=True,
        sample_size="rows",
    ),
    Metric(
        "balanced_accuracy",
        "balanced accuracy",
        _CLASSES,
        formulas.balanced_accuracy,
        LOG_LOSS,
        higher_is_better=True,
        threshold_rule=thresholds.EQUAL_PRIORS,
    ),
    Metric(
        "f1",
        "F1",
        _CLASSES,
        formulas.f1,
        LOG_LOSS,
        higher_is_better=True,
        threshold_rule=thresholds.BEST_F1,
        sample_size="positives",
    ),
    Metric("rmse", "RMSE", _VALUES, formulas.rmse, SQUARED_ERROR, is_root=True),
    Metric("mae", "MAE", _VALUES, formulas.mae, ABSOLUTE_ERROR, learner_loss="absolute"),
    Metric(
        "rmsle",
        "RMSLE",
        _VALUES,
        formulas.rmsle,
        SQUARED_LOG_ERROR,
        target_scale="log1p",
        never_negative=True,
        is_root=True,
    ),
    Metric(
        "r2",
        "R²",
        _VALUES,
        formulas.r2,
        SQUARED_ERROR,
        higher_is_better=True,
        lowest_score=-math.inf,
    ),
    Metric(
        "precision",
        "precision",
        _CLASSES,
        formulas.precision,
        LOG_LOSS,
        higher_is_better=True,
        threshold_rule=thresholds.FOR_PRECISION,
        counterpart="recall",
        sample_size="positives",
        counts_called_rows=True,
    ),
    Metric(
        "recall",
        "recall",
        _CLASSES,
        formulas.recall,
        LOG_LOSS,
        higher_is_better=True,
        threshold_rule=thresholds.FOR_RECALL,
        counterpart="precision",
        sample_size="positives",
    ),
    # With more classes, these two names mean `f1` and `precision`.
    Metric(
        "f1_macro",
        "macro F1",
        ("binary",),
        formulas.f1_macro,
        LOG_LOSS,
        higher_is_better=True,
        threshold_rule=thresholds.BEST_MACRO_F1,
    ),
    Metric(
        "precision_macro",
        "macro precision",
        ("binary",),
        formulas.precision_macro,
        LOG_LOSS,
        higher_is_better=True,
    ),
    # With one label in each row, pooling the classes' counts gives the accuracy.
    Metric(
        "f1_micro",
        "micro F1",
        _CLASSES,
        formulas.accuracy,
        LOG_LOSS,
        higher_is_better=True,
        sample_size="rows",
    ),
    Metric(
        "mcc",
        "MCC",
        _CLASSES,
        formulas.mcc,
        LOG_LOSS,
        higher_is_better=True,
        lowest_score=-1.0,
        threshold_rule=thresholds.BEST_MCC,
    ),
    Metric(
        "quadratic_kappa",
        "quadratic kappa",
        (*_CLASSES, *_VALUES),
        formulas.quadratic_kappa,
        row_losses.SQUARED_ERROR_OF_LEVELS,
        higher_is_better=True,
        lowest_score=-1.0,
        adjustment_rule=adjustments.to_levels,
        is_ordinal=True,
    ),
    Metric(
        "brier",
        "Brier score",
        _CLASSES,
        formulas.brier,
        row_losses.BRIER_LOSS,
        needs_calibration=True,
    ),
    Metric(
        "mape",
        "MAPE",
        _VALUES,
        formulas.mape,
        row_losses.RELATIVE_ERROR,
        target_scale="relative",
        adjustment_rule=adjustments.to_least_relative_error,
        never_zero=True,
    ),
    Metric(
        "poisson",
        "Poisson deviance",
        _VALUES,
        formulas.poisson,
        row_losses.POISSON_DEVIANCE,
        learner_loss="poisson",
        adjustment_rule=adjustments.to_positive_rates,
        never_negative=True,
    ),
    _pinball(0.5),
    Metric(
        "pearson",
        "Pearson correlation",
        _VALUES,
        formulas.pearson,
        SQUARED_ERROR,
        higher_is_better=True,
        lowest_score=-1.0,
        ranks_rows=True,
    ),
    Metric(
        "spearman",
        "rank correlation",
        _VALUES,
        formulas.spearman,
        row_losses.SQUARED_RANK_ERROR,
        higher_is_better=True,
        lowest_score=-1.0,
        target_scale="rank",
        ranks_rows=True,
    ),
)
METRICS = _Metrics({metric.name: metric for metric in _LISTED})

DEFAULT_METRICS = {
    "binary": METRICS["roc_auc"],
    "multiclass": METRICS["log_loss"],
    "regression": METRICS["rmse"],
}


def metrics_for(problem: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if problem in metric.problems]


def scored_metrics(problem: str, own: str | None = None) -> list[Metric]:
    """The metrics by which each fold is scored: the usual ones, and the task's `own`."""
    usual = [metric for metric in metrics_for(problem) if metric.is_always_scored]
    return usual if own not in METRICS or own in _ALWAYS_SCORED else [*usual, METRICS[str(own)]]
