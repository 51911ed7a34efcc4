"""One set of folds for several targets, by iterative stratification (Sechidis et al., 2011).

The folds follow from the table and the targets' names alone, and not from how each target is read,
so the record of one target's run is enough to make them again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pipelore.identity import content_id
from pipelore.tasks.copies import exact_copies, joined_units, picture_copies
from pipelore.tasks.task import Task

_MOST_VALUES_AS_LABELS, _VALUE_STRATA = 20, 5
_FOLDS_OF_A_HOLDOUT = 5


@dataclass(frozen=True, eq=False)
class SharedFolds:
    task: Task  # of any of the targets
    models: Sequence[int] = (1,)  # that one fit makes, for each target

    @property
    def id(self) -> str:
        return content_id(sorted(self.task.targets))

    def fold_of_row(self, task: Task, folds: int, seed: int) -> np.ndarray:
        """For each row of one target's task, the fold that validates it. A hold-out is fold 0."""
        folds, frame = _FOLDS_OF_A_HOLDOUT if folds == 1 else folds, self.task.table.frame
        groups = self._groups(task)
        if (key := (folds, seed, groups is not None and groups.tobytes())) not in self._made:
            strata = [_strata(frame[name]) for name in sorted(self.task.targets)]
            units = joined_units(groups, self._copies)
            units = np.arange(len(frame)) if units is None else units
            self._made[key] = stratified(strata, units, folds, seed)
        return self._made[key][task.row_numbers - 1]

    def _groups(self, task: Task) -> np.ndarray | None:
        """For all rows of the table, since each target may have gaps of its own."""
        frame = self.task.table.frame
        if task.groups is None:
            return None
        if task.group and task.group == self.task.group:
            return pd.factorize(frame[task.group], use_na_sentinel=False)[0]
        # The run has found these groups itself, and knows them only at the task's rows.
        groups = -1 - np.arange(len(frame))
        groups[task.row_numbers - 1] = task.groups
        return pd.factorize(groups)[0]

    @cached_property
    def _copies(self) -> np.ndarray | None:
        task = self.task
        names = [each.name for each in task.columns if each.name not in task.joins]
        features = task.table.frame[names]
        return joined_units(picture_copies(features), exact_copies(features)) if names else None

    @cached_property
    def _made(self) -> dict[object, np.ndarray]:
        return {}


def stratified(
    strata: Sequence[np.ndarray], units: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    """A fold for each row. `strata` has, for each target, a label from 0 up for each row.

    The label with the fewest units left is dealt first, each unit to the fold that has fewest of
    that label. So a rare label reaches every fold before the common ones fill them.
    """
    from scipy.sparse import csr_array

    firsts = np.cumsum([0, *(each.max() + 1 for each in strata)])
    labels = np.concatenate([each + first for each, first in zip(strata, firsts, strict=False)])
    cells = np.tile(units, len(strata)), labels
    by_unit = csr_array((np.ones(len(labels), dtype=bool), cells)).astype(np.int64)
    by_label, sizes = by_unit.tocsc(), np.bincount(units)
    # Large groups go first, so that the small ones can even the folds out.
    order = np.lexsort((np.random.RandomState(seed).permutation(len(sizes)), -np.frexp(sizes)[1]))
    places, fold_of_unit = np.argsort(order), np.full(len(sizes), -1)
    left, rows = by_unit.sum(axis=0), np.zeros(folds, dtype=np.int64)
    dealt = np.zeros((folds, len(left)), dtype=np.int64)
    while left.any():
        label = np.where(left > 0, left, len(sizes) + 1).argmin()
        own = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        own = order[np.sort(places[own[fold_of_unit[own] < 0]])]
        turns = dealt[:, [label]] + np.arange(len(own))  # [folds, units]
        taken = np.lexsort((np.repeat(rows, len(own)), turns.ravel()))[: len(own)]
        fold_of_unit[own] = taken // len(own)
        for fold in range(folds):
            given = own[fold_of_unit[own] == fold]
            counts = by_unit[given].sum(axis=0)
            dealt[fold] += counts
            left -= counts
            rows[fold] += sizes[given].sum()
    return fold_of_unit[units]


def _strata(values: pd.Series) -> np.ndarray:
    """A target's labels or, for many numbers, their quantiles. A gap is a label of its own."""
    if values.dtype.kind == "f" and values.nunique() > _MOST_VALUES_AS_LABELS:
        values = np.ceil(values.rank(pct=True) * _VALUE_STRATA)
    return pd.factorize(values, use_na_sentinel=False)[0]
