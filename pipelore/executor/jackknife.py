"""How far a score might be off by the luck of the rows: a jackknife over blocks of them.

It suits any metric, and pairs of predictions too. Related rows share a block.
"""

import math

import numpy as np
from scipy.special import stdtrit

from pipelore.tables.folds import Splits
from pipelore.tables.task import Task

_BLOCKS, _BLOCKS_OF_MANY_ROWS, _MANY_ROWS = 20, 10, 5_000


class Jackknife:
    def __init__(self, task: Task, splits: Splits) -> None:
        self._truth, self._metric = task.truth[splits.validated], task.metric
        count = _BLOCKS if len(self._truth.y) < _MANY_ROWS else _BLOCKS_OF_MANY_ROWS
        self._blocks = blocks_of(splits, count)

    def losses(self, prediction: np.ndarray) -> np.ndarray:
        """On all rows, and then without each block. NaN where the metric is undefined."""
        losses = []
        for block in range(-1, self._blocks.max() + 1):
            rows = self._blocks != block
            score = (
                self._metric.compute(self._truth[rows], prediction[rows]) if rows.any() else None
            )
            losses.append(math.nan if score is None else self._metric.loss(score))
        return np.array(losses)


def margin_of(losses: np.ndarray) -> float:
    """Half the width of a 95% interval, for `Jackknife.losses` or a difference of two."""
    values = losses[1:][np.isfinite(losses[1:])]
    if len(values) < 2:
        return math.inf
    return float(stdtrit(len(values) - 1, 0.975) * math.sqrt((len(values) - 1) * values.var()))


def blocks_of(splits: Splits, count: int) -> np.ndarray:
    """A block for each validated row: by period, by unit or else by chance."""
    rows, scheme = splits.validated, splits.protocol.scheme
    if scheme == "time":
        return np.arange(len(rows)) * min(count, len(rows)) // len(rows)
    units = rows if splits.units is None or scheme == "given" else splits.units[rows]
    units = np.unique(units, return_inverse=True)[1]
    return np.random.RandomState(0).permutation(units.max() + 1)[units] % count
