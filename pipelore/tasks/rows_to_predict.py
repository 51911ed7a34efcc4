"""Read the rows of `--test` as a task's own were read, and find the columns that they lack."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from typing import Any, Literal

import pandas as pd
from scipy.special import bdtr

from pipelore.errors import PipeloreError, listed
from pipelore.related.plan import MAIN
from pipelore.related.sources import related_cells
from pipelore.tables.columns import DELIMITER, Column, parse_columns, with_known_spellings
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.io.nested import with_parts
from pipelore.tables.io.sheet import Expected, ReadOptions, Sheet
from pipelore.tables.names import is_unnamed, locate
from pipelore.tables.picture_columns import NewPictures
from pipelore.tables.table import TableSource, read_sheets
from pipelore.tasks.arrangement import arranged
from pipelore.tasks.cases import Arrangement, Case
from pipelore.tasks.task import NO_COLUMN, Task

ComparisonKind = Literal["later_rows", "time_blocks", "new_entities", "mixed", "alike", "given"]

_MOST_NAMES_COMPARED = 20
_HARDLY_ANY, _CHANCE_OF_SO_FEW = 0.05, 0.01  # the first as a share of the cells usually filled
_FEWEST_PLACEHOLDERS, _RARE = 10, 0.01
_NEARLY_ALL = 0.9  # of the rows have an id of their own; a file may have empty or repeated rows


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How the rows to be predicted relate to the training rows, and how validation imitates it."""

    kind: ComparisonKind = "given"
    columns: tuple[str, ...] = ()  # that show it
    reason: str = "Validation is as you chose it, whatever the test rows are."
    difference: str = ""  # the start of `reason`, which says how the rows differ
    arrangement: Arrangement = field(default_factory=Arrangement)
    cases: tuple[Case, ...] = ()  # that only some of the rows are of, and that get a search each
    # "group" or "time", if the rows lack the column that would tell. The run then looks as usual.
    unknown: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class RowsToPredict:
    """The rows in their file's order. No target is among their columns."""

    given: pd.DataFrame  # unparsed
    cells: pd.DataFrame  # likewise, with their pictures read and the related tables joined
    values: pd.DataFrame  # parsed: the features, and the table's other columns that they have
    ids: pd.Series | None
    left_out: tuple[str, ...]  # the features that they lack, or have hardly a value of
    absent: tuple[str, ...]  # those, and likewise the spare columns
    notices: tuple[str, ...]
    open_roles: tuple[str, ...]  # of "group" and "time", those that no option has settled
    comparison: Comparison = field(default_factory=Comparison)

    @property
    def count(self) -> int:
        return len(self.cells)

    @property
    def id(self) -> str | None:
        return None if self.ids is None else str(self.ids.name)

    def arrange(self, task: Task) -> Task:
        """`task` for these rows. A run looks for no entities or time order that they settle."""
        roles = (role for role in self.open_roles if role not in self.comparison.unknown)
        settled: dict[str, Any] = dict.fromkeys(roles, NO_COLUMN)
        task = replace(task, options=replace(task.options, **settled))
        return arranged(task, self.comparison.arrangement)


def read_rows_to_predict(task: Task, source: TableSource, sheet: str | None) -> RowsToPredict:
    """Refuse rows that no model of `task` could predict. Messages say which table they mean."""
    try:
        return _read(task, source, sheet)
    except PipeloreError as error:
        raise type(error)(_about_the_test(str(error))) from error


def _about_the_test(message: str) -> str:
    return f"--test: {message}".replace("with --sheet", "with --test-sheet")


def _read(task: Task, source: TableSource, sheet: str | None) -> RowsToPredict:
    notices: list[str] = []
    features = [each for each in task.columns if each.name not in task.joins]
    options = ReadOptions(
        sheet=sheet,
        encoding=task.options.encoding,
        header_rows=task.options.header_rows,
        expected=Expected([each.name for each in features], partial(_fits, features)),
    )
    [found] = read_sheets(source, options, notices)
    found.cells.attrs = {DELIMITER: found.delimiter}
    places = _places(task.table.columns, found.cells)
    known = {*places.values(), *locate(list(task.table.nested), found.cells.columns.tolist())}
    foreign = [name for place, name in enumerate(found.cells.columns) if place not in known]
    _require_the_same_table(task, found.cells, places, foreign)
    targets = [places.pop(name) for name in task.targets or (task.target,) if name in places]
    given = found.cells.drop(columns=found.cells.columns[targets])

    plan = task.join_plan([each.name for each in task.spare])
    read = {each.name for each in (*features, *(plan.tables[MAIN] if plan else ()))}
    present = [each for each in task.table.columns if each.name in places]
    pictures = NewPictures([each for each in present if each.name in read])
    cells = pictures.read(given, found.folder)
    values = _parsed(present, read, cells)
    lacking = [each.name for each in task.table.columns if each.name not in values]
    empty = [name for name in values if _is_empty(values[name], task.table.frame[name])]
    unknown = [name for name in values if _is_a_placeholder(values[name], task.table.frame[name])]
    values, unusable = values.drop(columns=[*empty, *unknown]), {*lacking, *empty, *unknown}
    absent = []
    if plan:
        if unusable.intersection(each.name for each in plan.tables[MAIN]):
            absent = [
                name
                for name in task.joins
                if any(each.name in unusable for each in plan.only({name}).tables[MAIN])
            ]
        plan = plan.only(task.joins.keys() - set(absent))
        if related := related_cells(plan, task.options.related, task.options.encoding):
            cells = related.added_to(cells)
        joined = [each for each in task.columns if each.name in task.joins.keys() - set(absent)]
        values = pd.concat([values, parse_columns(joined, cells)], axis=1) if joined else values

    left_out = tuple(each.name for each in task.columns if each.name not in values)
    if len(left_out) == len(task.columns):
        raise PipeloreError(
            f"The rows have no value in any column that a model could read, such as "
            f"{listed(left_out, 3)}. Is it the right file?"
        )
    notices += pictures.notices(quotes_cells=False)
    spare = [each.name for each in task.spare if each.name in unusable or each.name in absent]
    return RowsToPredict(
        given=given,
        cells=cells,
        values=_as_spelt_in_training(task, values),
        ids=_ids(task, found, places, targets),
        left_out=left_out,
        absent=(*left_out, *spare),
        open_roles=tuple(role for role in ("group", "time") if getattr(task.options, role) is None),
        notices=(
            *map(_about_the_test, notices),
            *_on_columns_left_out(left_out, lacking, empty, unknown),
            *_on_misspellings(left_out, places, foreign),
        ),
    )


def _places(columns: Sequence[Column], cells: pd.DataFrame) -> dict[str, int]:
    """The position of each of `columns` that `cells` has. Parts of nested columns come last."""
    names = [each.name for each in columns]
    whole = with_parts(cells, names, {each.name: each.vector_length for each in columns})
    places = zip(names, locate(names, whole.columns.tolist()), strict=True)
    return {name: place for name, place in places if place is not None}


def _fits(features: Sequence[Column], cells: pd.DataFrame) -> bool:
    """Whether these are rows to predict, and not notes below the table."""
    try:
        places = _places(features, cells)
        present = [each for each in features if each.name in places]
        parse_columns([replace(c, kind="text") if c.kind == "image" else c for c in present], cells)
    except PipeloreError:
        return False
    return True


def _require_the_same_table(
    task: Task, cells: pd.DataFrame, places: Collection[str], foreign: Sequence[str]
) -> None:
    """Refuse a table with few of the features, if it has other columns or targets in their place.

    Few features alone are no fault, since most may be known only for the training rows.
    """
    features = [each.name for each in task.columns if each.name not in task.joins]
    lacking = [name for name in features if name not in places]
    if 2 * len(lacking) <= len(features):
        return
    shared = len(features) - len(lacking)
    has_a_target = any(name in places for name in task.targets or (task.target,))
    if not shared or has_a_target or sum(not is_named_like_key(each) for each in foreign) >= shared:
        raise PipeloreError(
            f"The table has {listed(cells.columns.tolist(), 4)}, but lacks "
            f"{'most of ' * bool(shared)}the features: {listed(lacking, 4)}. Is it the right file?"
            + " If so, leave those out with --drop."
            * bool(shared)
        )


def _parsed(columns: Sequence[Column], read: Collection[str], cells: pd.DataFrame) -> pd.DataFrame:
    """A column that no model reads may hold anything, and is then just not compared."""
    parts = [parse_columns([each for each in columns if each.name in read], cells)]
    for column in (each for each in columns if each.name not in read and each.kind != "image"):
        with suppress(PipeloreError):
            parts.append(parse_columns([column], cells))
    return pd.concat(parts, axis=1)


def _is_empty(values: pd.Series, trained: pd.Series) -> bool:
    """Whether hardly any cell is filled, and chance would not leave so many training cells out."""
    filled, usual = values.count(), trained.notna().mean()
    is_rare = filled < _HARDLY_ANY * usual * len(values)
    return bool(is_rare and bdtr(filled, len(values), usual) < _CHANCE_OF_SO_FEW)


def _is_a_placeholder(values: pd.Series, trained: pd.Series) -> bool:
    """Whether one number fills a measurement's column, as it does until the real ones are known."""
    return bool(
        values.dtype.kind == "f"
        and len(values) >= _FEWEST_PLACEHOLDERS
        and any((values == each).all() and (trained == each).mean() < _RARE for each in (0, -1))
        and trained.nunique() > 1 / _RARE
    )


def _as_spelt_in_training(task: Task, values: pd.DataFrame) -> pd.DataFrame:
    frame = task.table.frame
    labels = [each for each in task.table.columns if each.merges_variants and each.name in values]
    known = {each.name: frame[each.name].cat.categories for each in labels}
    return with_known_spellings(labels, values, known)


def _on_columns_left_out(
    left_out: Sequence[str],
    lacking: Collection[str],
    empty: Collection[str],
    unknown: Collection[str],
) -> list[str]:
    causes = {
        "which the test rows lack": [name for name in left_out if name in lacking],
        "with no value in all or nearly all test rows": [
            name for name in left_out if name in empty
        ],
        "with 0 or -1 in every test row, which training hardly has and so means unknown": [
            name for name in left_out if name in unknown
        ],
        "which cannot be joined to the test rows, as they lack a key or a time": [
            name for name in left_out if name not in {*lacking, *empty, *unknown}
        ],
    }
    return [f"Left out {listed(names)}, {cause}." for cause, names in causes.items() if names]


def _on_misspellings(
    left_out: Sequence[str], present: Collection[str], foreign: Sequence[str]
) -> Iterator[str]:
    lacking = [name for name in left_out if name not in present]
    for name in foreign[:_MOST_NAMES_COMPARED]:
        if close := get_close_matches(name, lacking, n=1, cutoff=0.75):
            yield f"If the test rows' {name!r} is {close[0]!r}, rename it and run again."
            return


def _ids(
    task: Task, sheet: Sheet, places: dict[str, int], targets: Collection[int]
) -> pd.Series | None:
    """The column that names the rows, as the file has it: an identifier, or a unique first one."""
    cells = sheet.cells
    kinds = {place: task.table.column(name).kind for name, place in places.items()}
    ranked = []
    for place, name in enumerate(cells.columns):
        kind, is_named = kinds.get(place), is_named_like_key(name)
        leads = place == 0 and kind in (None, "date", "image") and cells[name].dtype.kind != "f"
        if place not in targets and (is_named or leads or kind == "identifier"):
            with suppress(TypeError):  # lists cannot be compared
                if cells[name].nunique() >= _NEARLY_ALL * len(cells):
                    ranked.append((is_unnamed(name), not is_named, kind != "identifier", place))
    if not ranked:
        return None
    place = min(ranked)[-1]
    if sheet.stored is None:
        return cells.iloc[:, place]
    return pd.Series(
        pd.arrays.ArrowExtensionArray(sheet.stored.column(place)), name=cells.columns[place]
    )
