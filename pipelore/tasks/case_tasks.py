"""Arrange a task's rows and columns so that its folds imitate a case of new rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipelore.tasks.cases import Case
from pipelore.tasks.task import Task


def task_for(task: Task, case: Case) -> Task:
    """`task` with the groups, times and features that imitate `case`. It keeps its id."""
    columns = tuple(column for column in task.columns if column.name not in case.dropped)
    variant = replace(
        task,
        columns=columns,
        features=task.features[[column.name for column in columns]],
        spare=tuple(column for column in task.spare if column.name not in case.dropped),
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
    """Any columns of the table, features or not, or joined ones, at the task's rows."""
    if joined := [name for name in names if name in task.joins]:
        own = values_of(task, tuple(name for name in names if name not in joined))
        return pd.concat([own.reset_index(drop=True), task.inputs[joined]], axis=1)[list(names)]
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
            values = (values - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        total = 100 * total + pd.to_numeric(values, errors="coerce").to_numpy(dtype=float)
    return total


def time_ranks(parts: pd.DataFrame) -> np.ndarray:
    """Each row's rank in time, or its position. Rows with no time come first, so only train."""
    if not parts.shape[1]:
        return np.arange(len(parts), dtype=float)
    return pd.Series(moments(parts)).rank(method="dense", na_option="top").to_numpy()
