"""Map other tools' metric names to Pipelore's, or keep them under their own name and direction."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from pipelore.errors import PipeloreError
from pipelore.tasks.metrics import METRICS

Direction = Literal["higher", "lower"]

_FILLERS = {
    *("val", "valid", "validation", "test", "cv", "holdout", "oof", "eval", "x"),
    *("mean", "avg", "best", "score", "metric", "metrics"),
}
_SPELLINGS = {
    "roc_auc": "rocauc auc auroc aucroc rocaucovr areaunderroccurve",
    "average_precision": "averageprecision prauc aucpr",
    "log_loss": "logloss crossentropy mlogloss binarylogloss multilogloss",
    "accuracy": "accuracy acc predictiveaccuracy",
    "balanced_accuracy": "balancedaccuracy balacc bacc",
    "f1": "f1",
    "rmse": "rmse rootsquarederror",
    "mse": "mse squarederror",
    "mae": "mae absoluteerror",
    "rmsle": "rmsle rootsquaredlogerror",
    "r2": "r2 rsquared",
    "f1_micro": "microf1",
    "mcc": "matthewscorrcoef matthewscorrelation matthewscorrelationcoefficient",
    "quadratic_kappa": "qwk quadraticweightedkappa",
    "brier": "brierloss",
    "mape": "absolutepercentageerror",
    "poisson": "poissondeviance",
    "pinball": "pinballloss",
    "pearson": "pearsonr pearsoncorrelation",
    "spearman": "spearmanr spearmancorrelation",
}
_MEANINGS = {each: name for name, spellings in _SPELLINGS.items() for each in spellings.split()}
_MEANINGS |= {name.replace("_", ""): name for name in METRICS}

# The boosters put the name of the rows before the metric's, as in `validation_0-logloss`.
_EVALUATION = re.compile(r"(?P<rows>(val|valid|validation|eval|test|dev)(_?\d+)?)-(?P<metric>\w+)")
# Their short names mean a metric only there. A column `l2` or `error` may hold anything.
# LightGBM's `poisson` is a likelihood, and not the deviance.
_BOOSTER_NAMES = {"l1": "mae", "l2": "mse", "poisson": "likelihood"}
_ERROR_RATES = ("error", "merror", "binary_error", "multi_error")


@dataclass(frozen=True)
class MetricScale:
    """A metric, and how a source's values convert to it."""

    metric: str
    higher_is_better: bool
    is_negated: bool = False  # as scikit-learn's scorers are
    is_squared: bool = False
    is_error_rate: bool = False

    @property
    def values_rise(self) -> bool:
        """Whether a higher value, as the source writes it, is better."""
        return self.higher_is_better != (self.is_negated or self.is_error_rate)

    def score(self, value: float) -> float:
        """Convert `value` to `metric`, and refuse one that is out of its range."""
        score = -value if self.is_negated else 1 - value if self.is_error_rate else value
        lowest = METRICS[self.metric].lowest_score if self.metric in METRICS else 0
        highest = 1 if self.higher_is_better else math.inf
        if self.metric in METRICS and not lowest <= score <= highest + 1e-6:
            raise PipeloreError(
                f"{value:g} is not a possible {self.metric}. Correct it, or, if the scores are on "
                "another scale, give their metric a name of its own and a direction."
            )
        return math.sqrt(score) if self.is_squared else score + 0.0


def known_scale(name: str) -> MetricScale | None:
    """Recognise a name such as `val_auc`, `neg_mean_squared_error` or `accuracy_score_X_test`."""
    if parts := evaluation_in(name):
        if parts[1] in _ERROR_RATES:
            return MetricScale("accuracy", True, is_error_rate=True)
        name = _BOOSTER_NAMES.get(parts[1], parts[1])
    name, colon, quantile = name.partition(":") if "pinball" in name.casefold() else (name, "", "")
    words = [word for word in _words(name) if word not in _FILLERS]
    meaning = _MEANINGS.get("".join(word for word in words if word != "neg"), "")
    metric = METRICS.get("rmse" if meaning == "mse" else meaning + colon + quantile.strip())
    if metric is None:
        return None
    return MetricScale(metric.name, metric.higher_is_better, "neg" in words, meaning == "mse")


def is_a_usual_score(name: str) -> bool:
    """Whether it names a metric that models are commonly chosen by.

    The others, such as precision, are mostly logged beside one of these.
    """
    return (scale := known_scale(name)) is not None and METRICS[scale.metric].is_always_scored


def evaluation_in(name: str) -> tuple[str, str] | None:
    """The validation rows and the metric in a booster's name for a score."""
    found = _EVALUATION.fullmatch(name)
    return (found["rows"], found["metric"]) if found else None


def scorer_scale(name: str) -> MetricScale:
    """The scale of a scikit-learn scorer, for which higher is always better."""
    return known_scale(name) or MetricScale(f"scorer_{name}", True)


def scale_of(name: str, direction: Direction | None) -> MetricScale:
    """The scale of the metric `name`. An unknown metric needs a `direction`.

    A direction opposite to a known metric's own means that the values are errors, or negated.
    """
    if is_on_training_rows(name):
        raise PipeloreError(
            f"{name!r} is a score on training rows, which is no outcome. Name a validation metric."
        )
    known = known_scale(name)
    if known is None:
        if direction is None:
            raise PipeloreError(
                f"Is a higher or a lower {name!r} better? Say so with --direction higher or "
                "--direction lower."
            )
        return MetricScale("_".join(name.casefold().split()), direction == "higher")
    is_higher = known.values_rise
    if direction is None or (direction == "higher") == is_higher:
        return known
    return MetricScale(f"{known.metric}_{'error' if is_higher else 'negated'}", not is_higher)


def as_logged(name: str, direction: Direction | None, values: Sequence[float]) -> MetricScale:
    """The scale of an objective that measures `name`. Optimisers are often given it negated."""
    known, finite = known_scale(name), [value for value in values if math.isfinite(value)]
    is_signed = known is None or METRICS[known.metric].lowest_score < 0
    if known and not is_signed and finite and max(finite) <= 0 and min(finite) < 0:
        negated = replace(known, is_negated=True)
        if direction is None or (direction == "higher") == negated.values_rise:
            return negated
    return scale_of(name, direction)


def check_scale(scale: MetricScale, values: ArrayLike) -> None:
    """Refuse ROC AUCs that all look like errors, with one message and not many."""
    finite = np.asarray(values, dtype=float)
    if not len(finite := finite[~np.isnan(finite)]):
        return
    middle = scale.score(float(np.median(finite)))
    if scale.metric == "roc_auc" and len(finite) >= 10 and middle < 0.35:
        raise PipeloreError(
            f"The middle ROC AUC is {middle:.2f}, so these look like errors. If they are, give "
            "--direction lower."
        )


def is_on_training_rows(name: str) -> bool:
    return any(word == "tr" or word.startswith("train") for word in _words(name))


def problem_implied_by(metric: str) -> str:
    known = METRICS.get(metric.removesuffix("_error").removesuffix("_negated"))
    if known is None or {"regression", "binary"} <= set(known.problems):
        return "unknown"
    return "regression" if "regression" in known.problems else "classification"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
