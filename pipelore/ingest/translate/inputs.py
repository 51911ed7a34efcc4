"""Work out which columns an estimator was given, and store them with its tree."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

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
)
from pipelore.tables.columns import Column
from pipelore.tables.names import clean_names, locate
from pipelore.tasks.task import Task

Frame: TypeAlias = pd.DataFrame | pd.Series | Sequence[str] | Any
"""What an estimator was fitted on, or the names of its columns. No cell of it is read."""

_ROWS_SEEN = 1_000
_NAME_THE_TABLE = "which mean something only if the table is known"


@dataclass(frozen=True)
class _Seen:
    """A column of the estimator's frame."""

    input: Input
    column: Column | None  # of the task's table
    dtypes: Sequence[str]  # the names by which a selector finds it


def composition_of(
    root: Node, task: Task | None, frame: Frame | None, derived: Mapping[str, Feature]
) -> Composition:
    """The tree with its selections as names, and the columns that it reads."""
    made = {n: Input(n, recipes()[f.recipe].kind, feature=f) for n, f in derived.items()}
    try:
        if task is None:
            return _without_a_table(root, made)
        return _Frame(root, task, frame, made).composition()
    except ValueError as error:
        if isinstance(error, PipeloreError):
            raise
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
        self._root, self._task, self._is_known = root, task, frame is not None
        joined = (each for each in (*task.columns, *task.spare) if each.name in task.joins)
        self._columns = [*task.table.columns, *joined]
        self._features = [each for each in task.columns if each.kind != "image"]
        if isinstance(frame, pd.Series):
            frame = frame.to_frame(self._lone_text() if frame.name is None else frame.name)
        if frame is None:
            names = [*(each.name for each in self._features if each.name not in made), *made]
        else:
            names = list(map(str, getattr(frame, "columns", frame)))
        if len(set(names)) < len(names):
            raise PipeloreError(f"The frame of {root.name} has two columns of one name.")
        dtypes = list(frame.dtypes) if isinstance(frame, pd.DataFrame) else [None] * len(names)
        places = locate(clean_names(names), [column.name for column in self._columns])
        self._seen = {
            name: self._see(name, None if place is None else self._columns[place], dtype)
            for name, place, dtype in zip(names, places, dtypes, strict=True)
        }
        for name in made.keys() & self._seen.keys():
            words = NUMBER_DTYPES if made[name].kind == "numeric" else LABEL_DTYPES
            self._seen[name] = _Seen(made[name], None, words)
        self._named: dict[str, None] = {}

    def composition(self) -> Composition:
        if reads_a_series(self._root) and len(self._seen) > 1:
            name = self._lone_text()
            self._seen = {name: self._seen[name]}
            self._is_known = True
        given = tuple(self._seen)
        root, routes = routed(self._root, (*given, OTHERS), self._select)
        picks = picked_later(routes)
        if is_by_position := any(isinstance(pick, int) for pick in picks):
            self._require_known_positions(len(self._columns))
        self._named |= {self._name_of(pick): None for pick in picks if self._is_in_table(pick)}
        read = {name for route in routes for name in route.columns}
        for name in (name for name in self._seen if name in read or name not in given):
            self._require_usable(name, is_read=name in read or name in picks)

        if OTHERS not in read:
            names = [name for name in (*self._named, *given) if name in read]
        elif is_open := not is_by_position and self._is_usual(given):
            derived = (name for name in given if self._seen[name].input.feature)
            return Composition(root, self._inputs([*self._named, *derived]), is_open)
        else:
            names = [name for name in self._seen if name in read or name not in given]
        return Composition(root, self._inputs(names))

    def _inputs(self, names: Sequence[str]) -> tuple[Input, ...]:
        return tuple(self._seen[name].input for name in dict.fromkeys(names) if name in self._seen)

    def _is_usual(self, given: Names) -> bool:
        """Whether the frame holds the task's features as usual, so that it is implied."""
        own = [self._seen[name] for name in given if not self._seen[name].input.feature]
        features = [each for each in self._features if each.name not in self._derived_names()]
        is_same = [each.column for each in own] == features
        return is_same and not any(each.input.dtype for each in own)

    def _derived_names(self) -> set[str]:
        return {name for name, each in self._seen.items() if each.input.feature}

    def _select(self, selection: Selection, offered: Names) -> str | Names:
        names = tuple(name for name in offered if name != OTHERS)
        if isinstance(selection, Selector):
            chosen: Any = tuple(n for n in names if selects(selection, n, self._seen[n].dtypes))
        elif isinstance(selection, Span):
            chosen = self._sliced(selection, names, is_whole=OTHERS in offered)
        elif isinstance(selection, tuple):
            chosen = tuple(self._picked(each, offered) for each in selection)
        else:
            chosen = self._picked(selection, offered)
        self._named |= dict.fromkeys([chosen] if isinstance(chosen, str) else chosen)
        return chosen

    def _sliced(self, span: Span, names: Names, *, is_whole: bool) -> Names:
        start, stop = span.start, span.stop
        if isinstance(start, str) or isinstance(stop, str):
            ends = [each and self._name_of(str(each)) for each in (start, stop)]
            if lacking := [each for each in ends if each and each not in names]:
                raise self._lack_of(lacking[0])
            start, stop = ends[0] and names.index(ends[0]), ends[1] and names.index(ends[1]) + 1
        elif is_whole:
            is_from_the_left = isinstance(stop, int) and min(start or 0, stop) >= 0
            self._require_known_positions(stop if is_from_the_left else len(self._columns))
        return names[start : stop : span.step]  # type: ignore[misc]

    def _picked(self, pick: str | int, offered: Names) -> str:
        if isinstance(pick, str):
            return self._name_of(pick)
        names = tuple(name for name in offered if name != OTHERS) if pick < 0 else offered
        if OTHERS in offered:
            self._require_known_positions(pick + 1 if pick >= 0 else len(self._columns))
        if not -len(names) <= pick < len(names) or names[pick] == OTHERS:
            raise PipeloreError(
                f"A ColumnTransformer takes the column at position {pick}, and there is none."
            )
        return names[pick]

    def _name_of(self, pick: str | int) -> str:
        """The frame's name for a picked column, which it is given if it was only presumed."""
        if (name := str(pick)) in self._seen:
            return name
        [place] = locate(clean_names([name]), [column.name for column in self._columns])
        column = None if place is None else self._columns[place]
        if twins := [key for key, each in self._seen.items() if column and each.column == column]:
            return twins[0]
        self._seen[name] = self._see(name, column, None)
        return name

    def _is_in_table(self, pick: str | int) -> bool:
        names = [column.name for column in self._columns]
        is_name = isinstance(pick, str)
        return is_name and (pick in self._seen or locate(clean_names([pick]), names) != [None])

    def _require_known_positions(self, count: int) -> None:
        """Raise if a presumed frame may have had a further column among its first `count`."""
        others = [each for each in self._task.table.columns if each.name != self._task.target]
        doubtful = (each for each in others[:count] if each not in self._features)
        if not self._is_known and (column := next(doubtful, None)):
            raise PipeloreError(
                f"This {self._root.name} takes columns by their positions, and it is not known "
                f"whether {column.name!r} was one of them."
            )

    def _require_usable(self, name: str, *, is_read: bool) -> None:
        seen, task = self._seen[name], self._task
        if not is_read or seen.input.feature:
            return
        if seen.column is None:
            raise self._lack_of(name)
        if seen.column in (*self._features, *task.spare):
            return
        if seen.column.name == task.target:
            cause = "is the target"
        elif seen.column.kind == "identifier" and name not in task.options.drop:
            cause = "only numbers the rows, in an order that gives the target away"
        else:
            cause = "holds pictures" if seen.column.kind == "image" else "is not a feature here"
        raise PipeloreError(f"This {self._root.name} reads the column {name!r}, which {cause}.")

    def _lack_of(self, name: str) -> PipeloreError:
        return PipeloreError(
            f"This {self._root.name} reads the column {name!r}, which the table does not have."
        )

    def _lone_text(self) -> str:
        """The name of the only column that a vectoriser could have been given."""
        seen = getattr(self, "_seen", {}).items()
        offered = [(n, e.column) for n, e in seen] or [(e.name, e) for e in self._features]
        for kinds in (("text",), ("categorical", "identifier")):
            if len(names := [n for n, e in offered if e and e.kind in kinds]) == 1:
                return names[0]
            if names:
                break
        raise PipeloreError(
            f"This {self._root.name} reads one column of text, and it is not known which. Give "
            "it a table with only that column and the target, or use a ColumnTransformer."
        )

    def _see(self, name: str, column: Column | None, dtype: Any) -> _Seen:
        if column is None:
            return _Seen(Input(name), None, _names_of(dtype) if dtype is not None else ())
        usual = usual_dtype(column)
        if dtype is not None:
            held, words = _held_as(dtype), _names_of(dtype)
        else:
            table = self._task.inputs if column.name in self._task.joins else self._task.table.frame
            held, words = _presumed(column, table[column.name])
        return _Seen(Input(name, column.kind, None if held == usual else held), column, words)


def _presumed(column: Column, values: pd.Series) -> tuple[Dtype, Sequence[str]]:
    """How pandas would hold a parsed column, had it read the table itself."""
    held = usual_dtype(column)
    if column.kind in ("identifier", "constant"):
        values = pd.to_numeric(values.iloc[:_ROWS_SEEN].astype(object), errors="coerce")
        held = "text" if values.hasnans else "number"
    if held == "number":
        return held, _names_of(pd.Series([0.5 if (values % 1 != 0).any() else 1]).dtype)
    return held, ("datetime",) if held == "date" else LABEL_DTYPES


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
