"""The constant that a model predicts for one of several targets, if nothing can be learned."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from msgspec import Struct

from pipelore.tables.table import Table
from pipelore.tasks.metrics import Problem
from pipelore.tasks.target import Label, labels_in
from pipelore.tasks.task import Task


class Constant(Struct, frozen=True, kw_only=True):
    """The guess for a target that has no model: its mean, or the shares of its classes."""

    target: str
    problem: Problem
    classes: tuple[Label, ...]
    estimate: tuple[float, ...]
    positive: int = 1

    @classmethod
    def of(cls, task: Task) -> Self:
        guess = task.metric.row_loss.best_constant(task.truth, len(task.classes))
        return cls(
            target=task.target,
            problem=task.problem,
            classes=task.classes,
            estimate=tuple(np.atleast_1d(guess).tolist()),
            positive=int(task.truth.positive),
        )


def constant_for(table: Table, target: str, problem: str | None, tasks: Sequence[Task]) -> Constant:
    """The guess for a target with no task. A label that is never set has the others' classes."""
    values = table.frame[target].dropna()
    codes = values.factorize(sort=True)[0]
    first_rows, counts = np.unique(codes, return_index=True, return_counts=True)[1:]
    labels = labels_in(table, table.cells[target].loc[values.index[first_rows]])
    alike = next((each for each in tasks if set(labels) <= set(each.classes)), None)
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(dtype=float)
    are_classes = len(labels) <= 2 and any(each.classes for each in tasks)
    if np.isfinite(numbers).all() and (problem == "regression" or not (problem or are_classes)):
        mean = float(np.average(numbers, weights=counts))
        return Constant(target=target, problem="regression", classes=(), estimate=(mean,))
    shares = dict(zip(labels, (counts / counts.sum()).tolist(), strict=True))
    labels = alike.classes if alike else labels
    return Constant(
        target=target,
        problem="binary" if len(labels) == 2 else "multiclass",
        classes=labels,
        estimate=tuple(shares.get(each, 0.0) for each in labels),
        positive=int(alike.truth.positive if alike else counts.argmin()),
    )
