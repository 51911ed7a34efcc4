"""The rows that the checks look at, and a quick model of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pipelore.tasks.sampling import stratified_sample
from pipelore.tasks.task import Task

_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 5_000, 500_000, 600
_MOST_MODELLED_CLASSES, _MOST_ROWS_FOR_GAINS = 6, 1_000


@dataclass(frozen=True)
class Sample:
    task: Task
    rows: np.ndarray  # in the order of the task's times, if it has any

    @classmethod
    def of(cls, task: Task) -> Self:
        size = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(task.columns)))
        rows = stratified_sample(task, np.arange(task.rows), size, seed=0)
        if task.times is not None:
            rows = rows[np.argsort(task.times[rows], kind="stable")]
        return cls(task, rows)

    @cached_property
    def features(self) -> pd.DataFrame:
        return self.task.features.iloc[self.rows]

    @cached_property
    def matrix(self) -> np.ndarray:
        """Each column as numbers: a label, text or picture by its code. Gaps stay gaps."""
        return as_numbers(self.features)

    @cached_property
    def is_label(self) -> np.ndarray:
        labels = "categorical", "text", "image"
        return np.array([column.kind in labels for column in self.task.columns])

    @cached_property
    def y(self) -> np.ndarray:
        """Classes, or values as ranks from 0 to 1, so that no outlier decides a check."""
        y = self.task.truth.y[self.rows]
        return y if self.task.classes else rankdata(y) / len(y)

    @cached_property
    def targets(self) -> np.ndarray:
        """For least squares: the one column of values, or one for each common class."""
        if not self.task.classes:
            return self.y[:, None]
        commonest = np.argsort(-np.bincount(self.y), kind="stable")
        modelled = commonest[: 1 if len(commonest) == 2 else _MOST_MODELLED_CLASSES]
        return (self.y[:, None] == modelled).astype(float)

    def most_telling(self, count: int) -> np.ndarray:
        """The positions of at most `count` columns, chosen by LightGBM's gain importance."""
        columns = np.arange(len(self.task.columns))
        if len(columns) <= count:
            return columns
        return np.sort(np.argsort(-self._gains, kind="stable")[:count])

    @cached_property
    def _gains(self) -> np.ndarray:
        rows = np.arange(0, len(self.rows), 1 + len(self.rows) // _MOST_ROWS_FOR_GAINS)
        boosters = self.boosters(rows, np.arange(len(self.task.columns)))
        return np.sum([each.feature_importance("gain") for each in boosters], axis=0)

    def boosters(self, rows: np.ndarray, columns: np.ndarray) -> list[Any]:
        """A small model of each of the `targets`, from these places in the sample."""
        import lightgbm

        parameters = {
            "learning_rate": 0.2,
            "num_leaves": 12,
            "min_data_in_leaf": int(np.clip(len(rows) // 20, 2, 10)),
            "feature_fraction": np.clip(40 / len(columns), 0.1, 1.0),
            "max_bin": 63,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        X, labels = self.matrix[np.ix_(rows, columns)], np.flatnonzero(self.is_label[columns])
        return [
            lightgbm.train(
                parameters, lightgbm.Dataset(X, y, categorical_feature=labels.tolist()), 30
            )
            for y in self.targets[rows].T
        ]

    def residuals(self, boosters: list[Any], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The boosters' residuals, as [rows, targets]."""
        X = self.matrix[np.ix_(rows, columns)]
        predictions = np.column_stack([each.predict(X, num_threads=1) for each in boosters])
        return predictions - self.targets[rows]


def as_numbers(frame: pd.DataFrame) -> np.ndarray:
    return np.column_stack([_as_numbers(values) for _, values in frame.items()])


def _as_numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "f":
        return values.to_numpy()
    codes = pd.factorize(values, sort=values.dtype.kind == "M")[0]
    return np.where(codes < 0, np.nan, codes)
