"""The `X` and `y` of a `fit` as they were given, which is how the user's own code gets them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pipelore.tasks.target import as_label

if TYPE_CHECKING:
    from pipelore.tasks.task import Task


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenRows:
    X: Any  # a frame of any library, or an array, with all of its rows
    y: pd.Series  # likewise with all rows, gaps included
    groups: Any = None  # likewise
    positions: np.ndarray  # in those, of each of the task's rows
    # The rest is for the task's rows alone.
    target: pd.Series | np.ndarray  # with one spelling for each class
    weights: np.ndarray | None = None  # on the user's scale
    classes: np.ndarray  # the user's label for each class number; empty for regression

    @classmethod
    def of(
        cls,
        task: "Task",
        X: Any,
        y: pd.Series,
        *,
        weights: Any = None,
        groups: Any = None,
        is_series: bool = False,
    ) -> Self:
        """`task` was read from these rows. Without `is_series`, `y` was given as an array."""
        positions = task.table.source_rows(task.row_numbers - 1)
        target, classes = y.iloc[positions].infer_objects(), np.empty(0)
        if task.classes:
            usual = target.iloc[_usual_spellings(target, task)]
            target, classes = usual.iloc[task.truth.y].set_axis(target.index), usual.to_numpy()
        elif not pd.api.types.is_numeric_dtype(target):
            target = pd.Series(task.truth.y, target.index, name=target.name)
        return cls(
            X=X,
            y=y,
            groups=groups,
            positions=positions,
            target=target if is_series else target.to_numpy(),
            weights=None if weights is None else np.asarray(weights, dtype=float)[positions],
            classes=classes,
        )

    @classmethod
    def of_a_table(cls, task: "Task") -> Self:
        """The parsed rows, for a task that was read from one table and not from `X` and `y`."""
        classes = pd.Series(task.classes).to_numpy()
        y = pd.Series(classes[task.truth.y] if task.classes else task.truth.y, name=task.target)
        frame = task.table.frame.iloc[task.row_numbers - 1].reset_index(drop=True)
        return cls(
            X=frame.drop(columns=task.target),
            y=y,
            positions=np.arange(task.rows),
            target=y,
            weights=task.truth.weights,
            classes=classes,
        )

    def features(self, rows: np.ndarray) -> Any:
        """A copy of `X` at these of the task's rows."""
        return take(self.X, self.positions[rows])


def take(values: Any, rows: np.ndarray) -> Any:
    """A copy of some rows of an array, a series or a frame of any library."""
    if isinstance(values, np.ndarray):
        return values[rows]
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.take(rows)
    import narwhals

    return narwhals.from_native(values, eager_only=True)[rows].to_native()


def can_take(X: Any) -> bool:
    """Whether `X` is a plain array, or a frame whose rows are at hand."""
    if isinstance(X, np.ndarray | pd.DataFrame):
        return isinstance(X, pd.DataFrame) or not X.dtype.names
    import narwhals

    return isinstance(narwhals.from_native(X, pass_through=True), narwhals.DataFrame)


def _usual_spellings(labels: pd.Series, task: "Task") -> list[int]:
    """For each class, a row that has it in its commonest spelling."""
    codes, spellings = pd.factorize(labels)
    _, first_rows, counts = np.unique(codes, return_index=True, return_counts=True)
    row_of = {as_label(spellings[code]): first_rows[code] for code in counts.argsort(kind="stable")}
    return [row_of[label] for label in task.classes]
