"""Work out which columns an estimator was given, and store them with its tree."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.features.feature import Feature
from pipelore.features.registry import recipes
from pipelore.pipelines.compositions.matching import LABEL_DTYPES, NUMBER_DTYPES, usual_dtype
from pipelore.pipelines.compositions.needs import expected_kind
from pipelore.pipelines.compositions.routes import (
    OTHERS,
    Names,
    picked_later,
    reads_a_series,
    routed,
    selects,
)
from pipelore.pipelines.compositions.tree import (
    MOST_COLUMNS,
    Composition,
    Dtype,
    Input,
    Node,
    Selection,
    Selector,
    Span,
    TooLargeError,
)
from pipelore.tables.columns import Column
from pipelore.tables.names import clean_names, locate
from pipelore.tasks.task import UNUSABLE_KINDS, Task

Frame: TypeAlias = pd.DataFrame | pd.Series | Sequence[str] | Any
"""What an estimator was fitted on, or the names of its columns. No cell of it is read."""

_ROWS_SEEN = 1_000
_NAME_THE_TABLE = "which mean something only if the table is known"


def composition_of(
    root: Node, task: Task | None, frame: Frame | None, derived: Mapping[str, Feature]
) -> Composition:
    """The tree with its selections as names, and the columns that it reads."""
    made = {n: Input(n, recipes()[f.recipe].kind, feature=f) for n, f in derived.items()}
    try:
        if task is None:
            return _without_a_table(root, made)
        return _Frame(root, task, frame, made).composition()
    except TooLargeError as error:
        raise PipeloreError(f"This {root.name} is too large to keep: {error}.") from error
    except re.error as error:
        raise PipeloreError("The pattern of a make_column_selector is not valid.") from error


def _without_a_table(root: Node, made: Mapping[str, Input]) -> Composition:
    """Each column's kind is the one that its first reader expects."""
    found = dict(made)

    def select(selection: Selection, offered: Names) -> str | Names | Selector:
        if isinstance(selection, Selector):
            _require_alike_numbers(selection)
            return selection
        if isinstance(selection, Span):
            start, stop = selection.start or 0, selection.stop
            if not (isinstance(start, int) and isinstance(stop, int) and 0 <= stop <= MOST_COLUMNS):
                raise PipeloreError(
                    f"A ColumnTransformer takes a slice of columns, {_NAME_THE_TABLE}."
                )
            selection = tuple(range(start, stop, selection.step or 1))
        if not isinstance(selection, tuple):
            return name_of(selection, offered)
        return tuple(name_of(each, offered) for each in selection)

    def name_of(pick: str | int, offered: Names) -> str:
        if isinstance(pick, str):
            return found.setdefault(pick, Input(pick)).name
        if OTHERS not in offered and -len(offered) <= pick < len(offered):
            return offered[pick]
        if pick < 0:
            raise PipeloreError(f"A ColumnTransformer takes the last columns, {_NAME_THE_TABLE}.")
        return found.setdefault(name := f"column {pick}", Input(name, position=pick)).name

    if reads_a_series(root):
        found = found or {"": Input("")}
        root, routes = routed(root, tuple(found)[:1], select)
    else:
        root, routes = routed(root, (OTHERS,), select)
    kinds = {name: expected_kind(r.steps) for r in reversed(routes) for name in r.columns}
    for pick, step in picked_later(routes).items():
        if isinstance(pick, int):
            raise PipeloreError(f"{step.name} takes columns by their positions, {_NAME_THE_TABLE}.")
        if "__" not in pick:  # as in the names that a ColumnTransformer makes
            found.setdefault(pick, Input(pick, expected_kind([step])))
    is_open = OTHERS in kinds
    inputs = (
        structs.replace(each, kind=each.kind or kinds.get(name))
        for name, each in found.items()
        if is_open or name in kinds
    )
    return Composition(root, tuple(inputs), is_open)


def _require_alike_numbers(selector: Selector) -> None:
    ints, floats = (
        selects(structs.replace(selector, pattern=None), "", ("number", *names))
        for names in (("integer", "int", "int64"), ("floating", "float", "float64"))
    )
    if ints != floats:
        raise PipeloreError(
            "A make_column_selector tells integers from floats, which needs the table."
        )


class _Frame:
    """The frame that an estimator was given: as it is known, or else the task's features."""

    def __init__(
        self, root: Node, task: Task, frame: Frame | None, made: Mapping[str, Input]
    ) -> None:
        self._root, self._task, self._made = root, task, made
        joined = (each for each in (*task.columns, *task.spare) if each.name in task.joins)
        self._table = [*task.table.columns, *joined]
        self._features = [c for c in task.columns if c.kind != "image" and c.name not in made]
        self._usable = {*self._features, *task.nameable}
        # The first column that a presumed frame lacks, and the user's may have had.
        others = (each for each in task.table.columns if each.name != task.target)
        features = set(task.columns)
        doubts = ((place, each) for place, each in enumerate(others) if each not in features)
        self._doubt = next(doubts, None) if frame is None else None

        presumed = [*(each.name for each in self._features), *made]
        if isinstance(frame, pd.Series):
            frame = presumed if frame.name is None else frame.to_frame()
        names = presumed if frame is None else list(map(str, getattr(frame, "columns", frame)))
        if len(set(names)) < len(names):
            raise PipeloreError(f"The frame of {root.name} has two columns of one name.")
        dtypes = frame.dtypes if isinstance(frame, pd.DataFrame) else ()
        self._dtypes = dict(zip(names, dtypes, strict=False))
        self._columns = dict(zip(names, self._in_table(names), strict=True))
        self._named: dict[str, None] = {}  # those that it picks, in that order

    def composition(self) -> Composition:
        given = tuple(self._columns)
        if reads_a_series(self._root) and len(given) > 1:
            given = (self._lone_text(),)
        root, routes = routed(self._root, (*given, OTHERS), self._select)
        picks = picked_later(routes)
        if is_by_position := any(isinstance(pick, int) for pick in picks):
            self._require_known_positions(None)
        # Any other name is of a column that an earlier step makes.
        later = [p for p in picks if isinstance(p, str) and (p in given or self._in_table([p])[0])]
        read = {*map(self._name_of, later), *(name for each in routes for name in each.columns)}
        for name in (name for name in self._columns if name in read):
            self._require_usable(name)

        is_open = OTHERS in read and not is_by_position and self._is_usual(given)
        if is_open:
            names = [*self._named, *(name for name in given if name in self._made)]
        else:
            in_order = self._columns if OTHERS in read else (*self._named, *given)
            names = [name for name in in_order if name in read]
        return Composition(root, tuple(map(self._input, dict.fromkeys(names))), is_open)

    def _in_table(self, names: Sequence[str]) -> list[Column | None]:
        places = locate(clean_names(names), [column.name for column in self._table])
        return [None if place is None else self._table[place] for place in places]

    def _input(self, name: str) -> Input:
        if name in self._made or (column := self._columns[name]) is None:
            return self._made.get(name, Input(name))
        held = _held_as(self._dtypes[name]) if name in self._dtypes else self._presumed(column)
        return Input(name, column.kind, None if held == usual_dtype(column) else held)

    def _presumed(self, column: Column) -> Dtype:
        """How pandas would hold a column, had it read the table itself."""
        if column.kind not in UNUSABLE_KINDS:
            return usual_dtype(column)
        return "text" if self._numbers_in(column).hasnans else "number"

    def _numbers_in(self, column: Column) -> pd.Series:
        task = self._task
        values = (task.inputs if column.name in task.joins else task.table.frame)[column.name]
        if values.dtype.kind == "f":
            return values
        return pd.to_numeric(values.iloc[:_ROWS_SEEN].astype(object), errors="coerce")

    def _answers_to(self, name: str) -> Sequence[str]:
        """The names of dtypes by which a selector finds a column."""
        if name in self._dtypes:
            return _names_of(self._dtypes[name])
        if name in self._made or (column := self._columns[name]) is None:
            return NUMBER_DTYPES if self._input(name).kind == "numeric" else LABEL_DTYPES
        if (held := self._presumed(column)) == "number":
            is_whole = (self._numbers_in(column) % 1 == 0).all()
            return _names_of(np.dtype(np.int64 if is_whole else np.float64))
        return ("datetime",) if held == "date" else LABEL_DTYPES

    def _is_usual(self, given: Names) -> bool:
        """Whether the frame holds the task's features as usual, so that it is implied."""
        own = [name for name in given if name not in self._made]
        is_same = [self._columns[name] for name in own] == self._features
        return is_same and not any(self._input(name).dtype for name in own)

    def _select(self, selection: Selection, offered: Names) -> str | Names:
        names, is_whole = tuple(name for name in offered if name != OTHERS), OTHERS in offered
        if isinstance(selection, str | int):
            return self._picked(selection, names, is_whole=is_whole)
        if isinstance(selection, Selector):
            selection = tuple(n for n in names if selects(selection, n, self._answers_to(n)))
        elif isinstance(selection, Span):
            selection = self._sliced(selection, names, is_whole=is_whole)
        return tuple(self._picked(each, names, is_whole=is_whole) for each in selection)

    def _sliced(self, span: Span, names: Names, *, is_whole: bool) -> Names:
        def place(end: int | str | None, after: int) -> int | None:
            if not isinstance(end, str):
                return end
            if (name := self._in_frame(end)) not in names:
                raise self._lack_of(name)
            return names.index(name) + after  # a slice of names includes its end

        start, stop = place(span.start, 0), place(span.stop, 1)
        if is_whole:
            is_from_the_left = stop is not None and min(start or 0, stop) >= 0
            self._require_known_positions(stop if is_from_the_left else None)
        return names[start : stop : span.step]

    def _picked(self, pick: str | int, names: Names, *, is_whole: bool) -> str:
        if isinstance(pick, str):
            return self._name_of(pick)
        if is_whole:
            self._require_known_positions(pick + 1 if pick >= 0 else None)
        if not -len(names) <= pick < len(names):
            raise PipeloreError(
                f"A ColumnTransformer takes the column at position {pick}, and there is none."
            )
        return self._name_of(names[pick])

    def _name_of(self, picked: str) -> str:
        self._named[name := self._in_frame(picked)] = None
        return name

    def _in_frame(self, name: str) -> str:
        """The frame's name for a column, which joins the frame if it was not in it."""
        if name not in self._columns:
            [column] = self._in_table([name])
            twins = (own for own, each in self._columns.items() if column and each == column)
            self._columns.setdefault(name := next(twins, name), column)
        return name

    def _require_known_positions(self, count: int | None) -> None:
        """Raise if the user's frame may have had a further column among its first `count`."""
        if self._doubt and (count is None or self._doubt[0] < count):
            raise PipeloreError(
                f"This {self._root.name} takes columns by their positions, and it is not known "
                f"whether {self._doubt[1].name!r} was one of them."
            )

    def _require_usable(self, name: str) -> None:
        column, task = self._columns[name], self._task
        if name in self._made or column in self._usable:
            return
        if column is None:
            raise self._lack_of(name)
        if column.name == task.target:
            cause = "is the target"
        elif column.name in task.leaking_ids:
            cause = "only names the rows, in a way that gives the target away"
        else:
            cause = "holds pictures" if column.kind == "image" else "is not a feature here"
        raise PipeloreError(f"This {self._root.name} reads the column {name!r}, which {cause}.")

    def _lack_of(self, name: str) -> PipeloreError:
        return PipeloreError(
            f"This {self._root.name} reads the column {name!r}, which the table does not have."
        )

    def _lone_text(self) -> str:
        """The name of the only column that a vectoriser could have been given."""
        kinds = {name: column.kind for name, column in self._columns.items() if column}
        texts = [name for name, kind in kinds.items() if kind == "text"]
        labels = [name for name, kind in kinds.items() if kind in ("categorical", "identifier")]
        if len(texts or labels) != 1:
            raise PipeloreError(
                f"This {self._root.name} reads one column of text, and it is not known which. "
                "Give it a table with only that column and the target, or use a ColumnTransformer."
            )
        return (texts or labels)[0]


def _held_as(dtype: Any) -> Dtype:
    if isinstance(dtype, pd.CategoricalDtype):
        return "number category" if dtype.categories.dtype.kind in "iuf" else "category"
    if dtype.kind in "iuf":
        return "number"
    return "bool" if dtype.kind == "b" else "date" if dtype.kind == "M" else "text"


def _names_of(dtype: Any) -> Sequence[str]:
    """The names by which `select_dtypes` finds a column of this dtype."""
    name = str(dtype)
    if dtype.kind in "iuf":
        family = "floating" if dtype.kind == "f" else "integer"
        builtin = re.findall(r"^(int|float)(?:32|64)$", name.lower())
        return name, name.lower(), "number", family, *builtin
    if dtype.kind == "M":
        return ("datetimetz",) if getattr(dtype, "tz", None) else ("datetime",)
    others = {"str": ("string", "object"), "string": ("str",), "boolean": ("bool",)}
    return name, *others.get(name, ())
