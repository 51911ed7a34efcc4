"""Sort a task's columns by how a short script reads them, and check that it reads them right."""

import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from pipelore.explaining.plain.parts import as_dates, as_labels, as_numbers
from pipelore.explaining.plain.source import NotPlainError
from pipelore.tables.columns import Column
from pipelore.tables.names import is_unnamed
from pipelore.tasks.task import Task

_LABEL_KINDS = ("categorical", "constant", "identifier")


@dataclass(frozen=True, kw_only=True)
class PlainColumns:
    numbers: list[str]
    labels: list[str]
    dates: dict[str, str]  # with their formats
    sentinels: dict[str, list[float]]
    cased: list[str]  # the labels whose letter case matters
    spare: list[str]  # which only derived features read

    @classmethod
    def of(cls, task: Task, read: Collection[str]) -> "PlainColumns":
        """`read` names the columns that derived features read."""
        spare = [each for each in task.spare if each.name in read]
        columns, target = [*task.columns, *spare], task.table.column(task.target)
        if task.group or task.time or task.weight or task.joined or task.table.nested:
            raise NotPlainError("The rows are related or weighted, or the cells are nested.")
        if task.table.totals or target.sentinels or not all(map(_is_plain, [*columns, target])):
            raise NotPlainError("A column needs Pipelore's parser.")
        if len({each.name.lower() for each in task.table.columns}) < len(task.table.columns):
            raise NotPlainError("Names differ only in letter case.")
        numbers = [each for each in columns if each.kind in ("numeric", "boolean")]
        labels = [each for each in columns if each.kind in _LABEL_KINDS]
        if any(each.name not in task.some_cells for each in (*columns, target)):
            raise NotPlainError("A column is not in the file.")
        cells, parsed = task.some_cells, task.table.frame.iloc[task.some_cells.index]
        _check_numbers(numbers if task.classes else [*numbers, target], cells, parsed)
        dates = [each for each in columns if each.kind == "date"]
        if task.classes:
            _check_classes(task)
        return cls(
            numbers=[each.name for each in numbers],
            labels=[each.name for each in labels],
            dates={e.name: _date_format(e, cells[e.name], parsed[e.name]) for e in dates},
            sentinels={each.name: list(each.sentinels) for each in numbers if each.sentinels},
            cased=[each.name for each in labels if _case_matters(task.table.frame[each.name])],
            spare=[each.name for each in spare],
        )


def _is_plain(column: Column) -> bool:
    has_rules = column.unit or column.digits or column.has_remarks or column.has_magnitudes
    is_read = column.kind in ("numeric", "boolean", "date", *_LABEL_KINDS)
    is_usual = (
        column.notation not in ("comma", "clock", "serial") and column.percent != "percentages"
    )
    return is_read and is_usual and not (has_rules or column.missing or is_unnamed(column.name))


def _check_numbers(columns: Sequence[Column], cells: pd.DataFrame, parsed: pd.DataFrame) -> None:
    names = [each.name for each in columns if cells[each.name].dtype.kind not in "biuf"]
    try:
        found = as_numbers(pd.Series(cells[names].to_numpy(dtype=object).ravel())).to_numpy()
    except ValueError as error:
        raise NotPlainError("Some numbers are not plainly written.") from error
    sentinels = [code for each in columns for code in each.sentinels]
    wanted = parsed[names].to_numpy(dtype=float).ravel()
    if not (np.isclose(found, wanted, equal_nan=True) | np.isin(found, sentinels)).all():
        raise NotPlainError("Some numbers would be misread.")


def _check_classes(task: Task) -> None:
    """A script finds each row's class by its spelling in lower case, and skips the empty ones."""
    known = pd.Index([*as_labels(pd.Series(task.classes)).str.lower(), ""])
    wanted = np.full(len(task.table.frame), len(task.classes))
    wanted[task.row_numbers - 1] = task.truth.y
    spelled = as_labels(task.some_cells[task.target]).str.lower()
    if not (known.is_unique and np.array_equal(known.get_indexer(spelled), wanted[spelled.index])):
        raise NotPlainError("A class has several spellings, or the run left out rows with one.")


def _case_matters(labels: pd.Series) -> bool:
    distinct = labels.dropna().unique()
    return len({str(each).lower() for each in distinct}) < len(distinct)


def _date_format(column: Column, cells: pd.Series, wanted: pd.Series) -> str:
    first = str(next(iter(cells[wanted.notna().to_numpy()]), ""))
    with warnings.catch_warnings(action="ignore"):  # pandas warns where the day cannot be first
        guess = guess_datetime_format(first, dayfirst=column.notation == "dmy")
    for spelling in filter(None, ["ISO8601", guess]):
        with suppress(ValueError):
            if np.array_equal(as_dates(cells, spelling), wanted, equal_nan=True):
                return spelling
    raise NotPlainError("The dates have no one format.")
