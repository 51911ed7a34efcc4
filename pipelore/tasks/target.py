"""Decide what kind of problem a target column poses, and number its classes."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.columns import Column, parse_column
from pipelore.tables.inference.decision import kind_option
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.table import Table
from pipelore.tasks.metrics import Problem

Label = str | bool | int | float

MOST_CLASSES = 200
_MOST_WHOLE_NUMBERS_AS_CLASSES = 10


class UnlearnableError(PipeloreError):
    """A target has too few rows, or too few of a second value, for a model to be validated on."""


@dataclass(frozen=True)
class TargetReading:
    problem: Problem
    y: np.ndarray
    classes: tuple[Label, ...] = ()
    positive: int = 1
    notices: tuple[str, ...] = ()


def classification_of(table: Table, target: str) -> Problem:
    """Binary or multiclass, for a target that is known to hold classes."""
    return "binary" if table.frame[table.column(target).name].nunique() <= 2 else "multiclass"


def read_target(
    table: Table, column: Column, rows: np.ndarray, problem: str | None, positive: Label | None
) -> TargetReading:
    """The target at `rows`, none of which is missing. Without `problem`, the values decide."""
    values = table.frame[column.name].iloc[rows]
    numbers = _as_numbers(values)
    levels, first_rows, codes = np.unique(
        values.astype(str).to_numpy() if numbers is None else numbers,
        return_index=True,
        return_inverse=True,
    )
    if len(levels) == 1:
        gaps = " Its empty cells are left out. If they mean the other class, fill them in."
        raise UnlearnableError(
            f"The target {column.name!r} is constant (one class only): there is nothing to learn."
            + (gaps if table.frame[column.name].hasnans else "")
        )

    notices: tuple[str, ...] = ()
    if problem is None:
        problem, notices = _guess_problem(column, levels, is_numeric=numbers is not None)
    if positive is not None and (problem == "regression" or len(levels) > 2):
        found = "is regression" if problem == "regression" else f"has {len(levels):,} classes"
        raise PipeloreError(f"--positive applies to binary tasks only, but this one {found}.")
    if problem == "regression":
        if numbers is None:
            raise PipeloreError(
                f"Regression needs numbers, but {column.name!r} is {column.kind}. To leave out "
                f"the rows where it is no number, pass {kind_option(column.name, 'numeric')}."
            )
        return TargetReading("regression", numbers, notices=notices)

    counts = np.bincount(codes)
    _check_classes(column, counts, problem)
    cells = table.cells[column.name].iloc[rows]
    if column.merges_variants:
        first_rows = _first_in_usual_spelling(column, cells, values, codes)
    classes = labels_in(table, cells.iloc[first_rows])
    if len(classes) > 2:
        return TargetReading("multiclass", codes, classes, notices=notices)
    if positive is not None:
        return TargetReading("binary", codes, classes, class_number(positive, classes))
    is_yes_or_no = column.kind == "boolean" or levels.tolist() == [-1, 1] or counts[0] == counts[1]
    return TargetReading("binary", codes, classes, 1 if is_yes_or_no else int(counts.argmin()))


def labels_in(table: Table, cells: pd.Series) -> tuple[Label, ...]:
    """Some of the table's cells as labels, in the type in which the user wrote them."""
    labels = tuple(as_label(cell) for cell in cells.tolist())
    return _typed(labels) if table.is_untyped else labels


def _first_in_usual_spelling(
    column: Column, cells: pd.Series, values: pd.Series, codes: np.ndarray
) -> np.ndarray:
    """The first row of each class that is not a rarer variant, as `churn` may be of `Churn`."""
    exact = parse_column(replace(column, merges_variants=False), cells, Conventions())
    is_variant = np.asarray(exact, dtype=object) != values.to_numpy(dtype=object)
    order = np.argsort(is_variant, kind="stable")
    return order[np.unique(codes[order], return_index=True)[1]]


def _typed(labels: tuple[Label, ...]) -> tuple[Label, ...]:
    """Convert labels such as `0` and `1` to numbers or booleans, if all print the same then."""
    written = list(map(str, labels))
    if set(written) == {"False", "True"}:
        return tuple(each == "True" for each in written)
    for number in (int, float):
        with suppress(ValueError):
            numbers = tuple(map(number, written))
            if list(map(str, numbers)) == written and all(abs(each) < 2**53 for each in numbers):
                return numbers
    return labels


def _as_numbers(values: pd.Series) -> np.ndarray | None:
    if values.dtype.kind == "M":
        raise PipeloreError(
            f"The target {values.name!r} holds dates. Predict a number, such as a count of days."
        )
    try:
        numbers = values.to_numpy(dtype=float)
    except ValueError:
        return None
    # Labels such as "nan", or "01" beside "1", only look like numbers.
    is_faithful = np.isfinite(numbers).all() and len(np.unique(numbers)) == values.nunique()
    return numbers if is_faithful else None


def _guess_problem(
    column: Column, levels: np.ndarray, *, is_numeric: bool
) -> tuple[Problem, tuple[str, ...]]:
    if len(levels) == 2:
        return "binary", ()
    if not is_numeric or column.kind == "categorical":
        return "multiclass", ()
    if len(levels) > _MOST_WHOLE_NUMBERS_AS_CLASSES or (levels % 1).any():
        return "regression", ()
    return "multiclass", (
        f"{column.name!r} holds {len(levels)} whole numbers, so the problem was guessed to be "
        "multiclass. If they are amounts or ratings, pass --problem regression.",
    )


def _check_classes(column: Column, counts: np.ndarray, problem: str) -> None:
    found = f"The target {column.name!r} has {len(counts):,} classes"
    if problem == "binary" and len(counts) > 2:
        raise PipeloreError(f"{found}, so it is not binary. Pass --problem multiclass.")
    if len(counts) > MOST_CLASSES:
        raise PipeloreError(
            f"{found}; the limit is {MOST_CLASSES}. Merge the rare ones or, if they are numbers, "
            "pass --problem regression."
        )
    if (counts > 1).sum() < 2:
        raise UnlearnableError(
            f"{found}, but fewer than two of them occur twice, so no model can be validated. "
            "Add rows or, if they are numbers, pass --problem regression."
        )


def as_label(cell: object) -> Label:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, Percentage):
        return str(cell)
    return cell if isinstance(cell, bool | int | float) else str(cell).strip()


def has_class(classes: tuple[Label, ...], label: Label) -> bool:
    """Whether `label`, as a user may type it, is among the classes."""
    with suppress(PipeloreError):
        class_number(label, classes)
        return True
    return False


def class_number(label: Label, classes: tuple[Label, ...]) -> int:
    def spelling(value: Label) -> str:
        return str(value).strip().removesuffix(".0")

    names = [spelling(known) for known in classes]
    for fold in (str, str.casefold):
        if (wanted := fold(spelling(label))) in (folded := [fold(name) for name in names]):
            return folded.index(wanted)
    raise unknown_name("class", str(label), names)
