"""A quick model that measures whether a way of splitting the rows gives optimistic scores."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.checks.sample import Sample
from pipelore.tasks.sampling import has_a_rare_class, keeping_rare_classes
from pipelore.tasks.task import Task

FOLDS = 3
_MOST_ROWS, _MOST_COLUMNS, _MOST_TARGETS = 5_000, 30, 3
_FEWEST_UNITS = 300
_OVERSAMPLING = 20  # the sample is drawn from this many times its size, to find rare classes
_OUTLYING = 0.005


class Gap(NamedTuple):
    """How much more squared error new rows have than random folds claim."""

    share: float  # of the error on new rows
    z: float  # in standard errors
    share_of_skill: float  # of what the model is claimed to gain on a constant guess


class Probe:
    """Boosted trees on a sample of whole units, so that related rows stay related."""

    def __init__(self, sample: Sample, units: np.ndarray, needed: Iterable[str] = ()) -> None:
        """`units` numbers all of the task's rows. The `needed` columns are read if features."""
        task, names = sample.task, list(sample.features.columns)
        self.rows = _rows_of_some_units(task, units)
        self._sample = Sample(task, self.rows)
        own = [names.index(name) for name in needed if name in names]
        self._columns = np.union1d(sample.most_telling(_MOST_COLUMNS), own).astype(int)
        self._names = np.array(names)[self._columns]

    @cached_property
    def targets(self) -> np.ndarray:
        """The [rows, targets] to predict: class indicators, or clipped and scaled values."""
        task = self._sample.task
        if task.classes:
            return self._sample.targets[:, :_MOST_TARGETS]
        y = task.metric.row_loss.scale(task.truth.y[self.rows])
        y = np.clip(y, *np.quantile(y, [_OUTLYING, 1 - _OUTLYING]))
        return ((y - y.mean()) / (y.std() or 1.0))[:, None]

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """The ranks of the columns that it reads, from -0.5 to 0.5. A missing cell is lowest."""
        values = pd.DataFrame(self._sample.matrix[:, self._columns], columns=self._names)
        # Labels are numbered as they first appear, which would pass for a trend unless scrambled.
        labels = self._names[self._sample.is_label[self._columns]]
        values[labels] = np.sin(1 + 1e3 * values[labels])
        return values.rank(pct=True, na_option="top") - 0.5

    def residuals_by_folds(
        self, units: np.ndarray | None, ignored: Iterable[str] = ()
    ) -> np.ndarray:
        """Out-of-fold residuals. The folds keep `units` together, which number all task rows."""
        own = self.rows if units is None else units[self.rows]
        numbers = np.unique(own, return_inverse=True)[1]
        fold = np.random.RandomState(0).permutation(numbers.max() + 1)[numbers] % FOLDS
        return self.residuals([(fold != each, fold == each) for each in range(FOLDS)], ignored)

    def residuals(
        self, folds: Iterable[tuple[np.ndarray, np.ndarray]], ignored: Iterable[str] = ()
    ) -> np.ndarray:
        """[rows, targets] residuals, from masks to train and to predict. Other rows get NaN."""
        columns = self._columns[~np.isin(self._names, list(ignored))]
        X, is_label = self._sample.matrix[:, columns], self._sample.is_label[columns]
        left, learned = np.full((2, *self.targets.shape), np.nan)
        for train, test in folds:
            if train.any() and test.any():
                mean = self.targets[train].mean(axis=0)
                left[test] = self.targets[test] - mean
                learned[test] = _predicted(X[train], self.targets[train] - mean, X[test], is_label)
        # Scaled down to what holds, or the quick model's overfitting would pass for a gap.
        factor = np.nansum(left * learned) / (np.nansum(learned**2) or 1.0)
        return left - np.clip(factor, 0, 1) * learned

    def gap(self, claimed: np.ndarray, new: np.ndarray, units: np.ndarray) -> Gap:
        """Compare the same rows' residuals under two splits. `units` are independent."""
        is_tested = np.isfinite(new[:, 0] + claimed[:, 0])
        errors, hoped = (errors_of(each[is_tested]) for each in (new, claimed))
        more = errors - hoped
        by_unit = np.bincount(
            np.unique(units[is_tested], return_inverse=True)[1], more - more.mean()
        )
        skill = self.targets.var(axis=0).sum() - hoped.mean()
        return Gap(
            share=self._share(more.mean(), errors.mean()),
            z=float(more.sum() / (np.sqrt((by_unit**2).sum()) or np.inf)),
            share_of_skill=self._share(more.mean(), skill),
        )

    def _share(self, part: float, whole: float) -> float:
        """`part / whole`, with a floor on `whole` so that a nearly perfect model shows no gap."""
        least = 0.002 * self.targets.var(axis=0).sum()
        return float(part / (max(whole, least) or np.inf))


def errors_of(residuals: np.ndarray) -> np.ndarray:
    return (residuals**2).sum(axis=1)


def _rows_of_some_units(task: Task, units: np.ndarray) -> np.ndarray:
    if task.rows <= _MOST_ROWS:
        return np.arange(task.rows)
    random = np.random.RandomState(0)
    is_lopsided = bool(task.classes) and has_a_rare_class(task.truth.y)
    wanted = _MOST_ROWS * (_OVERSAMPLING if is_lopsided else 1)
    turns = random.permutation(units.max() + 1)[units]
    count = np.searchsorted(np.cumsum(np.bincount(turns)), wanted) + 1
    rows = np.flatnonzero(turns < max(count, _FEWEST_UNITS))
    if is_lopsided:
        return rows[keeping_rare_classes(task.truth.y[rows], _MOST_ROWS, seed=0).rows]
    return np.sort(random.permutation(rows)[:_MOST_ROWS])


def _predicted(X: np.ndarray, Y: np.ndarray, new: np.ndarray, is_label: np.ndarray) -> np.ndarray:
    import lightgbm

    if not X.shape[1]:
        return np.zeros((len(new), Y.shape[1]))
    parameters = {
        "learning_rate": 0.2,
        "num_leaves": 24,
        "min_data_in_leaf": 5,
        "min_data_per_group": 5,
        "feature_fraction": 0.8,
        "max_bin": 127,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    labels = np.flatnonzero(is_label).tolist()
    boosters = (
        lightgbm.train(parameters, lightgbm.Dataset(X, y, categorical_feature=labels), 30)
        for y in Y.T
    )
    return np.column_stack([booster.predict(new, num_threads=1) for booster in boosters])
