"""The loss on all validated rows, and its standard error by a block jackknife.

The margin is from a jackknife over blocks of related rows, which suits any metric and any pair of
predictions. Folds are pooled, as a mean of their RMSEs would flatter a long-tailed target.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import stdtrit

from pipelore.tasks.scorable import Scorable
from pipelore.tasks.splits import Splits

_BLOCKS, _BLOCKS_OF_MANY_ROWS, _MANY_ROWS = 20, 10, 5_000
_BLOCKS_OF_A_SLOW_SCORE, _ROWS_SLOW_TO_SCORE = 5, 20_000  # each block costs a call of a scorer


@dataclass(frozen=True)
class Estimate:
    """A loss with its jackknife pseudovalues. NaN where the metric is undefined."""

    value: float
    pseudovalues: np.ndarray  # one for each block

    @property
    def freedom(self) -> int:
        """The degrees of freedom of `error`."""
        return int(np.isfinite(self.pseudovalues).sum()) - 1

    @property
    def error(self) -> float:
        """The standard error."""
        values = self.pseudovalues[np.isfinite(self.pseudovalues)]
        return float(values.std() / math.sqrt(self.freedom)) if self.freedom > 0 else math.inf

    @property
    def margin(self) -> float:
        """Half the width of a symmetric 95% interval."""
        return float(stdtrit(max(1, self.freedom), 0.975) * self.error)

    @property
    def is_clearly_positive(self) -> bool:
        return self.value > self.margin

    def __sub__(self, other: Self) -> Self:
        return type(self)(self.value - other.value, self.pseudovalues - other.pseudovalues)


class Jackknife:
    def __init__(self, task: Scorable, splits: Splits) -> None:
        self._truth, self._metric = task.truth[splits.validated], task.metric
        count = _BLOCKS if len(self._truth.y) < _MANY_ROWS else _BLOCKS_OF_MANY_ROWS
        if task.metric.is_scorer and len(self._truth.y) >= _ROWS_SLOW_TO_SCORE:
            count = _BLOCKS_OF_A_SLOW_SCORE
        self._overlap = splits.overlap
        if self._overlap:
            self._blocks = shared_blocks(splits, min(count, _BLOCKS_OF_MANY_ROWS))
        else:
            self._blocks = blocks_of(splits, math.ceil(count / len(splits.folds)), task.times)
        ends = np.cumsum([len(fold.validation) for fold in splits.folds])
        self._strata = np.split(np.arange(ends[-1]), ends[:-1] if task.metric.ranks_rows else [])

    def loss(self, prediction: np.ndarray) -> float:
        return _mean([self._loss_on(rows, prediction) for rows in self._strata])

    def estimate(self, prediction: np.ndarray) -> Estimate:
        if self._overlap:
            return self._across_folds(prediction)
        losses, pseudovalues = [], []
        for rows in self._strata:
            losses.append(loss := self._loss_on(rows, prediction))
            blocks = np.unique(self._blocks[rows])
            for block in blocks:
                rest = rows[self._blocks[rows] != block]
                without = self._loss_on(rest, prediction) if len(rest) else loss
                pseudovalues.append(loss + (len(blocks) - 1) * (loss - without))
        return Estimate(_mean(losses), np.array(pseudovalues))

    def _across_folds(self, prediction: np.ndarray) -> Estimate:
        """Leave a block out of all folds at once: a row that is validated again is no new row."""
        loss, blocks = self.loss(prediction), np.unique(self._blocks)
        without = []
        for block in blocks:
            rests = (rows[self._blocks[rows] != block] for rows in self._strata)
            without.append(_mean([self._loss_on(rest, prediction) for rest in rests if len(rest)]))
        return Estimate(loss, loss + (len(blocks) - 1) * (loss - np.array(without)))

    def _loss_on(self, rows: np.ndarray, prediction: np.ndarray) -> float:
        score = self._metric.compute(self._truth[rows], prediction[rows])
        return math.nan if score is None else self._metric.loss(score)


def blocks_of(splits: Splits, per_fold: int, times: np.ndarray | None = None) -> np.ndarray:
    """A block for each validated row, within its fold: by period, by unit or else by chance.

    Without `times`, the rows of a period are taken to be in their order.
    """
    blocks = []
    for number, fold in enumerate(splits.folds):
        rows, scheme = fold.validation, splits.protocol.scheme
        if scheme == "time":
            order = np.arange(len(rows)) if times is None else times[rows].argsort(kind="stable")
            own = np.argsort(order) * per_fold // len(rows)
        else:
            stand_apart = splits.units is None or scheme == "given"
            units = splits.related if stand_apart else np.asarray(splits.units)[rows]
            units = np.unique(rows if units is None else units, return_inverse=True)[1]
            own = np.random.RandomState(0).permutation(units.max() + 1)[units] % per_fold
        blocks.append(own + number * per_fold)
    return np.concatenate(blocks)


def shared_blocks(splits: Splits, count: int) -> np.ndarray:
    """A block for each validated row, by unit or else by chance, which is the same in all folds."""
    rows = splits.validated
    units = np.unique(rows if splits.units is None else splits.units[rows], return_inverse=True)[1]
    return np.random.RandomState(0).permutation(units.max() + 1)[units] % count


def _mean(losses: list[float]) -> float:
    defined = [loss for loss in losses if not math.isnan(loss)]
    return sum(defined) / len(defined) if defined else math.nan
