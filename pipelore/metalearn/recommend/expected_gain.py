"""Predict how much of the default's loss a pipeline removes, with a range.

The default is the reference pipeline. Each past task on which Pipelore measured both gives the log
of the ratio of their losses. The prediction is the median of those, weighted by the network's
attention, and its range lies between two of their quantiles. If earlier versions of the table
measured both, it is near their ratio instead, within the noise of such a measurement.

`benchmarks.expected_gain` checks the ranges. The constants come from its tuning families.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipelore.metalearn.recommend.past_tasks import PastTasks
from pipelore.metalearn.recommend.specialisation import suits_general_pipelines
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.metrics import Metric

COVERAGE = 0.8
_FEWEST_FAMILIES = 5
_LARGEST_LOG = 3.0  # of a ratio. Between losses near zero, it could be anything

_TAIL = 0.12  # the attention beyond each end, before the range is widened
_WIDENING = 3  # by this much over the effective number of families
_NOISE_OF_VALUES, _NOISE_OF_CLASSES = 1.25, 2.5  # over the root of the rows

# An earlier version is trusted the more, the more rows it has.
_ROWS_OF_HALF_TRUST, _LEAST_TRUST, _MOST_TRUST = 100, 0.5, 0.8
# Over the root of the rows or, for classes, of the rows times the loss. The benchmark alone would
# allow 0.6, but its versions share training rows, and true halves of tuning tables differ by more.
_NOISE_OF_A_VERSION = 0.8
_MOST_ROWS = 10_000  # more do not make two versions more alike
_DEVIATIONS = 1.28  # on each side of a normal distribution's middle 80%


@dataclass(frozen=True, kw_only=True)
class ExpectedGain:
    """What a pipeline is expected to gain over the default, when both are validated on the task."""

    share: float  # of the default's loss. Below zero, the pipeline is expected to do worse
    share_range: tuple[float, float]
    score_change: float | None  # its score minus the default's, if that one can be foreseen
    score_change_range: tuple[float, float] | None
    coverage: float = COVERAGE  # how often a range holds the measured gain
    tasks: int  # the past tasks on which both were measured
    earlier_versions: int  # among those


class _LogRatio(NamedTuple):
    low: float
    middle: float
    high: float


def expected_gain(
    past: PastTasks,
    attention: np.ndarray,
    pipeline: str,
    metric: Metric,
    default_loss: float | None,
) -> ExpectedGain | None:
    """None for the default itself, and where too few tasks have measured both by this metric."""
    with np.errstate(divide="ignore"):
        logs = np.log(past.loss_ratios(pipeline)).clip(-_LARGEST_LOG, _LARGEST_LOG)
    is_known = np.isfinite(logs) & (past.metrics == metric.name) & (attention > 0)
    if not suits_general_pipelines(past.task.profile):
        # Plain tables say nothing of what is gained where text or pictures decide.
        is_known &= past.is_earlier_version | ~past.suit_general_pipelines
    versions = np.flatnonzero(is_known & past.is_earlier_version)
    others = np.flatnonzero(is_known & ~past.is_earlier_version)
    ratio = _on_similar_tasks(past, others, logs[others], attention[others])
    if len(versions):
        elsewhere = ratio.middle if ratio else 0.0
        ratio = _on_earlier_versions(past, versions, logs[versions], attention[versions], elsewhere)
    if ratio is None or pipeline == REFERENCE.id:
        return None
    most, share, least = (1 - math.exp(each) for each in ratio)
    change = change_range = None
    if default_loss is not None:
        unit = default_loss if metric.higher_is_better else -default_loss
        low, high = sorted([_rounded(unit * least), _rounded(unit * most)])
        change, change_range = _rounded(unit * share), (low, high)
    return ExpectedGain(
        share=round(share, 4),
        share_range=(round(least, 4), round(most, 4)),
        score_change=change,
        score_change_range=change_range,
        tasks=len(versions) + len(others),
        earlier_versions=len(versions),
    )


def _on_similar_tasks(
    past: PastTasks, rows: np.ndarray, logs: np.ndarray, attention: np.ndarray
) -> _LogRatio | None:
    """Weighted quantiles, widened where few families have the attention or the table is small."""
    families, places = np.unique(past.performance.families[rows], return_inverse=True)
    if len(families) < _FEWEST_FAMILIES:
        return None
    weights, order = attention / attention.sum(dtype=float), np.argsort(logs)
    levels = np.cumsum(weights[order]) - weights[order] / 2
    low, middle, high = np.interp([_TAIL, 0.5, 1 - _TAIL], levels, logs[order]).tolist()
    factor = 1 + _WIDENING * float(np.square(np.bincount(places, weights)).sum())
    noise = _NOISE_OF_VALUES if past.task.problem == "regression" else _NOISE_OF_CLASSES
    noise /= math.sqrt(past.task.rows)
    below, above = (math.hypot(factor * gap, noise) for gap in (middle - low, high - middle))
    return _LogRatio(middle - below, middle, middle + above)


def _on_earlier_versions(
    past: PastTasks, rows: np.ndarray, logs: np.ndarray, attention: np.ndarray, elsewhere: float
) -> _LogRatio:
    """Their mean, shrunk towards the ratio `elsewhere`, since a winner was also lucky.

    The range allows for the noise of both tables' scores, for that luck, and for versions that
    disagree.
    """

    def mean(values: np.ndarray | list[float]) -> float:
        return float(np.average(values, weights=attention))

    new_size = min(past.task.rows, _MOST_ROWS)
    log_sizes = [past.results[row].profile.get("log_rows", math.log(new_size)) for row in rows]
    size = math.exp(np.clip(mean(log_sizes), 0, math.log(_MOST_ROWS)))
    trust = min(max(size / (size + _ROWS_OF_HALF_TRUST), _LEAST_TRUST), _MOST_TRUST)
    measured = mean(logs)
    noise = _NOISE_OF_A_VERSION * math.sqrt(1 / size + 1 / new_size)
    if past.task.problem != "regression":
        noise /= math.sqrt(min(1.0, mean(past.default_losses[rows])))
    disagreement = _DEVIATIONS * math.sqrt(mean((logs - measured) ** 2))
    reach = min(_LARGEST_LOG, math.hypot(noise, 2 * (1 - trust) * measured, disagreement))
    middle = trust * measured + (1 - trust) * elsewhere
    # Whatever other tasks say, the same result again must be no surprise.
    return _LogRatio(min(middle - reach, measured), middle, max(middle + reach, measured))


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
