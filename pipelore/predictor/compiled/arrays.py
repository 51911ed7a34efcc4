"""Parsed rows as arrays, in the order of a model's columns."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

EPOCH, MICROSECOND = np.datetime64(0, "us"), np.timedelta64(1, "us")


class Labels(NamedTuple):
    codes: np.ndarray  # places in `distinct`, or -1 where the cell is missing
    distinct: Sequence[str]


class RowArrays(NamedTuple):
    numbers: np.ndarray  # [rows, columns]. A date is in microseconds since 1970, and a label NaN
    labels: dict[int, Labels]  # by the place of the column

    @classmethod
    def of(cls, features: pd.DataFrame) -> Self:
        is_float = (features.dtypes == np.float64).to_numpy()
        numbers, labels = np.full(features.shape, np.nan), {}
        numbers[:, is_float] = features.loc[:, is_float].to_numpy(dtype=float)
        for place in np.flatnonzero(~is_float).tolist():
            values = features.iloc[:, place]
            if values.dtype.kind == "M":
                numbers[:, place] = (values.to_numpy() - EPOCH) / MICROSECOND
            elif values.dtype == object:  # pictures, of which a recipe sees only the gaps
                numbers[:, place] = np.where(values.isna(), np.nan, 0.0)
            else:
                codes, distinct = pd.factorize(values)
                labels[place] = Labels(codes, np.asarray(distinct, dtype=object).tolist())
        return cls(numbers, labels)

    def at(self, rows: np.ndarray) -> Self:
        labels = {place: Labels(e.codes[rows], e.distinct) for place, e in self.labels.items()}
        return type(self)(self.numbers[rows], labels)

    def cells(self, place: int) -> list[float | str]:
        """One column's values. NaN stands for a missing one."""
        if place not in self.labels:
            return self.numbers[:, place].tolist()
        codes, distinct = self.labels[place]
        return [distinct[code] if code >= 0 else np.nan for code in codes.tolist()]
