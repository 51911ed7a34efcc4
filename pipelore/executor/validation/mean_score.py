"""The score of several targets together, and its 95% interval.

The targets are scored on the same rows, so their errors are not independent. The mean of their
intervals' ends would hold even if they all erred alike. Its worse end is narrowed as far as a
jackknife over common blocks of rows shows that they do not. Its better end is not: the model learns
from more rows than any fold did, which improves all targets at once and so does not average out.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipelore.executor.validation.validator import Assessment
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

_BLOCKS = 20

Ends = tuple[float, float]


class Scored(NamedTuple):
    task: Task
    splits: Splits
    assessment: Assessment


def mean_score(targets: Sequence[Scored]) -> tuple[float, Ends | None]:
    """The targets have one metric, and each has a score."""
    metric = targets[0].task.metric
    scores = np.array([each.assessment.score for each in targets], dtype=float)
    score = float(scores.mean())
    # A target with no interval, such as a very rare label, may score anything.
    ends = np.array([each.assessment.interval or metric.bounds for each in targets])
    is_measured = np.array([each.assessment.interval is not None for each in targets])
    if not (np.isfinite(ends).all() and is_measured.any()):
        return score, None
    measured = [each for each in targets if each.assessment.interval]
    margins = ends - scores[:, None]
    margins[is_measured, 0 if metric.higher_is_better else 1] *= _narrowing(measured)
    low, high = score + margins.mean(axis=0)
    return score, (float(low), float(high))


def _narrowing(targets: Sequence[Scored]) -> float:
    """The standard error of the mean, as a share of the mean of the standard errors."""
    first = targets[0]
    rows = np.sort(first.task.row_numbers[first.splits.validated])
    for each in targets:
        # An interval for a coming period or for new groups allows for a shift that may hit all.
        is_plain = each.task.groups is None and each.task.times is None and not each.splits.overlap
        if not is_plain or any("coming period" in line for line in each.assessment.verdicts):
            return 1.0
        rows = np.union1d(rows, each.task.row_numbers[each.splits.validated])
    losses = np.array([_losses_without_blocks(each, rows) for each in targets])
    apart = losses.std(axis=1).sum()
    share = losses.sum(axis=0).std() / apart if apart > 0 else 1.0
    return float(np.clip(share, 1 / math.sqrt(len(targets)), 1.0))


def _losses_without_blocks(scored: Scored, rows: np.ndarray) -> np.ndarray:
    """The loss without each block, where a block has the same of `rows` for every target."""
    task, validated = scored.task, scored.splits.validated
    block_of_row = np.random.RandomState(0).permutation(len(rows)) % _BLOCKS
    blocks = block_of_row[np.searchsorted(rows, task.row_numbers[validated])]
    truth, prediction = task.truth[validated], scored.assessment.unseen.applied
    losses = np.array(
        [
            task.metric.loss_on(truth[rest], prediction[rest])
            for rest in (np.flatnonzero(blocks != block) for block in range(_BLOCKS))
        ]
    )
    is_defined = np.isfinite(losses)
    return np.where(is_defined, losses, losses[is_defined].mean() if is_defined.any() else 0.0)
