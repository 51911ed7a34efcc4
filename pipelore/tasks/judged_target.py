"""Read a target together with its metric, and refuse one that the metric cannot score."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, counted, listed
from pipelore.tables.columns import Column
from pipelore.tables.table import Table
from pipelore.tasks.class_order import ranks_of
from pipelore.tasks.metric_spellings import choose_metric, find_metric
from pipelore.tasks.metrics import Metric
from pipelore.tasks.target import Label, TargetReading, read_target


def read_judged_target(
    table: Table,
    column: Column,
    rows: np.ndarray,
    problem: str | None,
    positive: Label | None,
    metric: str | None,
) -> tuple[TargetReading, Metric]:
    """The target at `rows`, and the metric of that name or the default one."""
    reading, named = read_target(table, column, rows, problem, positive), find_metric(metric or "")
    # A few whole numbers may be classes or amounts, and a metric for amounts settles that.
    is_guessed = problem is None and reading.problem == "multiclass" and column.kind == "numeric"
    if is_guessed and named and named.problems == ("regression",):
        reading = read_target(table, column, rows, "regression", positive)
    chosen = choose_metric(metric, reading.problem)
    cells = table.frame[column.name].iloc[rows]
    if chosen.is_ordinal and reading.problem == "multiclass":
        # Parsing loses the order of a pandas Categorical.
        given = table.cells[column.name].iloc[rows]
        cells = given if getattr(given.dtype, "ordered", False) else cells
        reading = _in_order(reading, cells)
    if reason := objection(chosen, cells, reading.y, reading.problem):
        raise PipeloreError(reason)
    return reading, chosen


def _in_order(reading: TargetReading, cells: pd.Series) -> TargetReading:
    """The reading with its classes numbered from the lowest up, if their order is known."""
    if (ranks := ranks_of(_labels(cells, reading.y))) is None:
        return reading
    order = np.argsort(ranks)
    classes, notices = tuple(reading.classes[place] for place in order), reading.notices
    if isinstance(classes[0], str):
        notices += (f"The classes are ranked in the order {listed(classes, 10)}.",)
    return replace(reading, y=np.argsort(order)[reading.y], classes=classes, notices=notices)


def _labels(cells: pd.Series, y: np.ndarray) -> pd.Series:
    """A cell of each class, in the order of their numbers."""
    return cells.iloc[np.unique(y, return_index=True)[1]]


def objection(metric: Metric, cells: pd.Series, y: np.ndarray, problem: str) -> str | None:
    """Why `metric` cannot score a target, given its `cells` and what they were read as."""
    label, name = metric.label[0].upper() + metric.label[1:], cells.name
    if metric.never_negative and y.min() < 0:
        return (
            f"{label} needs a target of 0 or more, but {name!r} has negative values. "
            "Choose another --metric."
        )
    if metric.never_zero and not y.all():
        return (
            f"{label} divides by the target, but {name!r} is 0 in "
            f"{counted(int((y == 0).sum()), 'row')}. Leave those out, or choose another --metric, "
            f"such as {'mae' if y.min() < 0 else 'rmsle or mae'}."
        )
    if metric.is_ordinal and problem == "regression" and (y % 1).any():
        return (
            f"{label} needs ratings that are whole numbers, but {name!r} has "
            f"{y[y % 1 != 0][0]:g}. Pass --problem multiclass to make each value a class, or "
            "choose another --metric, such as pearson."
        )
    if metric.is_ordinal and problem == "multiclass":
        labels = _labels(cells, y)
        if (ranks := ranks_of(labels)) is None or (np.diff(ranks) < 0).any():
            return (
                f"{label} needs classes in an order, but {name!r} has the labels "
                f"{listed(labels.tolist())}. Number them from the lowest, as in "
                "'1 - poor', or choose another --metric, such as mcc."
            )
    return None
