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
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.metrics import Metric

COVERAGE = 0.8
_TAIL = 0.09
_FEWEST_FAMILIES = 5
_SMALLEST_RATIO = 1e-3
_TRUST_IN_A_VERSION = 0.7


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
    logs = np.log(np.maximum(past.loss_ratios(pipeline), _SMALLEST_RATIO))
    is_known = np.isfinite(logs) & (past.metrics == metric.name) & (attention > 0)
    is_version, is_other = is_known & past.is_earlier_version, is_known & ~past.is_earlier_version
    ratio = _on_similar_tasks(
        logs[is_other], attention[is_other], past.performance.families[is_other]
    )
    if is_version.any():
        ratio = _on_earlier_versions(logs[is_version], attention[is_version], ratio)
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
        tasks=int(is_known.sum()),
        earlier_versions=int(is_version.sum()),
    )


def _on_similar_tasks(
    logs: np.ndarray, attention: np.ndarray, families: np.ndarray
) -> _LogRatio | None:
    if len(set(families)) < _FEWEST_FAMILIES:
        return None
    order = np.argsort(logs)
    levels = (np.cumsum(attention[order]) - attention[order] / 2) / attention.sum()
    return _LogRatio(*np.interp([_TAIL, 0.5, 1 - _TAIL], levels, logs[order]).tolist())


def _on_earlier_versions(
    logs: np.ndarray, attention: np.ndarray, elsewhere: _LogRatio | None
) -> _LogRatio:
    mean = float(np.average(logs, weights=attention))
    return _LogRatio(mean - 0.1, mean, mean + 0.1)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
