"""Find the metric that a user names, in Pipelore's spelling or scikit-learn's."""

import re

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.names import as_keyword
from pipelore.tasks.metrics import (
    DEFAULT_METRICS,
    LOWEST_QUANTILE,
    METRICS,
    Metric,
    Problem,
    metrics_for,
)

# scikit-learn's names, without "neg_" and "_score", and the usual short ones.
_SPELLINGS = {
    "roc_auc": "auc roc_auc_ovr",
    "log_loss": "logloss",
    "balanced_accuracy": "recall_macro",
    "f1": "f1_macro",
    "precision": "precision_macro",
    "mcc": "matthews_corrcoef",
    "quadratic_kappa": "quadratic_weighted_kappa qwk",
    "brier": "brier_score_loss",
    "rmse": "root_mean_squared_error mean_squared_error mse",
    "mae": "mean_absolute_error",
    "rmsle": "root_mean_squared_log_error mean_squared_log_error",
    "mape": "mean_absolute_percentage_error",
    "poisson": "mean_poisson_deviance poisson_deviance",
    "pinball": "mean_pinball_loss pinball_loss",
    "pearson": "pearsonr",
    "spearman": "spearmanr",
}
_MEANINGS = {each: name for name, spellings in _SPELLINGS.items() for each in spellings.split()}
# On two classes these are metrics of their own, as `f1` and `precision` score only the positive.
_MEANS_OVER_CLASSES = ("f1_macro", "precision_macro")
_SQUARES = ("neg_mean_squared_error", "neg_mean_squared_log_error")


def find_metric(spelling: str) -> Metric | None:
    """The metric that is meant by its own name or scikit-learn's, however cased or hyphenated."""
    written, colon, quantile = as_keyword(spelling).partition(":")
    name = written.strip("_").removeprefix("neg_").removesuffix("_score")
    metric = METRICS.get(_MEANINGS.get(name, name) + colon + quantile.strip("_"))
    return None if metric and metric.higher_is_better and written.startswith("neg_") else metric


def is_builtin(metric: object) -> bool:
    """Whether it is None or names one of `METRICS`, and no scorer of that name scores otherwise."""
    if not isinstance(metric, str):
        return metric is None
    return find_metric(metric) is not None and metric not in (*_MEANS_OVER_CLASSES, *_SQUARES)


def choose_metric(name: str | None, problem: Problem) -> Metric:
    """The metric of that name, in any spelling, or the problem's default."""
    if name is None:
        return DEFAULT_METRICS[problem]
    allowed = [metric.name for metric in metrics_for(problem)]
    metric = find_metric(name)
    if metric is None and re.match(r"(mean_)?pinball(_loss)?[^a-z]+[0-9]", as_keyword(name)):
        raise PipeloreError(
            f"There is no metric {name!r}. Give a quantile from {LOWEST_QUANTILE:g} to "
            f"{1 - LOWEST_QUANTILE:g} after a colon, as in pinball:0.9."
        )
    if metric is None:
        raise unknown_name("metric", name, allowed)
    if problem not in metric.problems:
        raise PipeloreError(
            f"The metric {metric.name} does not apply to a {problem} task. "
            f"Choose from {', '.join(allowed)}, or set --problem."
        )
    is_over_both = problem == "binary" and as_keyword(name) in _MEANS_OVER_CLASSES
    return METRICS[as_keyword(name)] if is_over_both else metric
