"""Cases: kinds of new rows for which a task's usual score would not hold."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from pipelore.errors import listed
from pipelore.tables.task import Task

CaseKind = Literal["new_entities", "later_rows", "without_leak"]
USUAL = "usual"  # the name of the case that the task's own folds measure


class Case(Struct, frozen=True, kw_only=True):
    kind: CaseKind
    # The entities' key, the time from its largest unit down, or the leaks. Rows that are in time
    # order with no column to say so have none.
    columns: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # features that are of no use in this case

    @property
    def in_words(self) -> str:
        names = listed(self.columns) if self.columns else ""
        if self.kind == "new_entities":
            return f"rows with a new {names}"
        if self.kind == "without_leak":
            return f"rows that lack {names}"
        return f"rows with a later {names}" if names else "rows that follow the table's last"

    @property
    def opposite(self) -> str:
        """What holds of the usual rows, to follow the word "rows"."""
        if self.kind == "new_entities":
            return f"with a known {listed(self.columns)}"
        if self.kind == "without_leak":
            return f"that have {listed(self.columns)} just as the training rows do"
        return "from the training period"


class CaseScore(Struct, frozen=True, kw_only=True):
    """The score to expect in one case."""

    case: str  # a kind of case, or "usual"
    columns: tuple[str, ...]
    score: float | None
    interval: tuple[float, float] | None
    applies: str  # when, in one sentence


def task_for(task: Task, case: Case) -> Task:
    """`task` with the groups, times and features that imitate `case`. It keeps its id."""
    columns = tuple(column for column in task.columns if column.name not in case.dropped)
    variant = replace(
        task,
        columns=columns,
        features=task.features[[column.name for column in columns]],
        case=f"{case.kind}: {', '.join(case.columns)}",
        variant_of=task.id,
    )
    name = case.columns[0] if case.columns else None
    if case.kind == "new_entities":
        return replace(variant, group=name, groups=entity_numbers(values_of(task, case.columns)))
    if case.kind == "later_rows":
        return replace(variant, time=name, times=time_ranks(values_of(task, case.columns)))
    return variant


def values_of(task: Task, names: tuple[str, ...]) -> pd.DataFrame:
    """Any columns of the table, features or not, at the task's rows."""
    values = task.table.frame[list(names)]
    return values if len(values) == task.rows else values.iloc[task.row_numbers - 1]


def entity_numbers(keys: pd.DataFrame) -> np.ndarray:
    """A number for each key. A row that has none is an entity of its own."""
    numbers = np.zeros(len(keys), dtype=np.int64)
    for _, values in keys.items():
        codes, levels = pd.factorize(values, use_na_sentinel=False)
        numbers = pd.factorize(numbers * len(levels) + codes)[0]
    has_none = keys.isna().all(axis=1).to_numpy()
    return pd.factorize(np.where(has_none, len(keys) + np.arange(len(keys)), numbers))[0]


def moments(parts: pd.DataFrame) -> np.ndarray:
    """A number that rises with time, from one column or from a year, a month and a day."""
    total = np.zeros(len(parts))
    for _, values in parts.items():
        if values.dtype.kind == "M":
            values = (values - pd.Timestamp(0).as_unit("us")) / pd.Timedelta(seconds=1)
        total = 100 * total + pd.to_numeric(values, errors="coerce").to_numpy(dtype=float)
    return total


def time_ranks(parts: pd.DataFrame) -> np.ndarray:
    """With no column, the rows' own order. Rows with no time come first, so they only train."""
    if not parts.shape[1]:
        return np.arange(len(parts), dtype=float)
    return pd.Series(moments(parts)).rank(method="dense", na_option="top").to_numpy()
