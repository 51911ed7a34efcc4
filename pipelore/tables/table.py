"""Read a file or a frame into a `Table` of named, typed and parsed columns."""

import os
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, listed, unknown_name
from pipelore.paths import expanded
from pipelore.tables.columns import DELIMITER, Column
from pipelore.tables.fingerprint import digests_of, former_id, table_family, table_id
from pipelore.tables.inference.kinds import decide_columns
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.spelling import as_floats, as_text, is_written, matches
from pipelore.tables.io.files import File, Upload, read_file, table_name
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.io.frames import as_frame
from pipelore.tables.io.limits import check_shape
from pipelore.tables.io.nested import split_nested, vector_lengths
from pipelore.tables.io.sheet import ReadOptions, Sheet
from pipelore.tables.io.totals import totals_in, without_totals
from pipelore.tables.io.unpacking import STANDARD_INPUT, called
from pipelore.tables.names import clean_names, frame_name, is_unnamed, locate
from pipelore.tables.picture_columns import NewPictures

TableSource: TypeAlias = str | os.PathLike[str] | Upload | pd.DataFrame | Any
"""A path, `-` for standard input, an upload, or a frame of pandas or of another library."""

_DIGEST_LENGTH = 4
_MOST_CELLS_KEPT, _MOST_SPELLINGS_KEPT = 50_000, 1_000


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose columns have been named, given a kind and parsed."""

    name: str
    id: str
    digests: dict[str, str] = field(repr=False)
    """A short hash of each column: it shows which one changed, but reveals no cell."""
    columns: tuple[Column, ...]
    frame: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    """The rows and columns of `frame` before they were parsed."""
    notices: tuple[str, ...] = ()
    """What the reader did that a user should know."""
    path: Path | None = None
    nested: Mapping[str, list[str]] = field(default_factory=dict)
    """The columns that were split, such as vectors, each with the names of its parts."""
    former_id: str | None = None
    """The id under which the first release stored this table, where that differs."""
    reread: frozenset[str] = frozenset()
    """The columns in which the first release read other values."""
    is_untyped: bool = False
    """Whether its format, as CSV does, writes the number 1 and the text `1` alike."""
    is_frame: bool = False
    """Whether it came as a frame, and so has no name of its own."""
    totals: tuple[int, ...] = ()
    """The positions of the rows that were left out, as they add others up."""

    @property
    def title(self) -> str:
        """What people see it called: its name or, for a frame, its first columns and its size."""
        return frame_name(list(self.frame.columns), len(self.frame)) if self.is_frame else self.name

    @property
    def family(self) -> str:
        """The default family, which refreshes of this table share."""
        return table_family((column.name for column in self.columns), self.id)

    def column(self, name: str) -> Column:
        """The column of that name, whatever its letter case and spacing."""
        [first, *others] = self.parts(name)
        if others:
            raise PipeloreError(
                f"Column {name!r} holds several values in each cell. Name one of its parts, such "
                f"as {first.name!r}."
            )
        return first

    def parts(self, name: str) -> list[Column]:
        """The column of that name or, if it was split, its parts."""
        by_name = {column.name: column for column in self.columns}
        return [by_name[part] for part in _parts(name, list(by_name), self.nested)]

    def source_rows(self, rows: np.ndarray) -> np.ndarray:
        """The positions of these rows in the frame from which the table was read."""
        return np.delete(np.arange(len(self.frame) + len(self.totals)), list(self.totals))[rows]

    def some_cells(self, labels: str | None) -> pd.DataFrame:
        """A sample of `cells`, indexed by position.

        It has each spelling of a missing value, and each in the column `labels`.
        """
        rows = np.arange(0, len(self.cells), 1 + self.cells.size // _MOST_CELLS_KEPT)
        for name, cells in self.cells.items() if len(rows) < len(self.cells) else ():
            if name == labels or (is_written(cells) and self.frame[name].hasnans):
                own = np.flatnonzero(self.frame[name].isna() | (name == labels))
                first = own[~cells.iloc[own].astype(str).duplicated().to_numpy()]
                rows = np.union1d(rows, first[:_MOST_SPELLINGS_KEPT])
        return self.cells.iloc[rows].set_axis(rows)

    def with_kind(self, name: str, kind: str) -> "Table":
        """The table with one column parsed as another kind. Its values and the id stay the same."""
        [decision] = decide_columns(self.cells[[name]], {name: kind}, Conventions())
        columns = tuple(decision.column if each.name == name else each for each in self.columns)
        return replace(self, columns=columns, frame=self.frame.assign(**{name: decision.values}))


def read_table(
    source: TableSource,
    *,
    kinds: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    dropped: Sequence[str] = (),
) -> Table:
    """Read and parse a table. `kinds` overrides the kinds of some columns, as `--kind` does.

    No picture is opened for the columns that will be `dropped`.
    """
    source, notices = _as_file_or_frame(source), list[str]()
    options = ReadOptions(sheet=sheet, encoding=encoding, header_rows=header_rows)
    [found] = read_sheets(source, options, notices)
    if found.lacks_header:
        raise PipeloreError(
            f"{_called(source)} seems to have no header, since its first row is like the rest. Add "
            "one, or pass --header-rows 0 to name the columns column_1, column_2 and so on. If "
            "that row is the header, pass --header-rows 1."
        )
    cells, parts, chosen = _with_plain_columns(found.cells, kinds or {}, notices)
    if found.is_laid_out:
        cells = _without_spacing(cells, keep=chosen)
    _require_rows(cells, source)
    is_total = totals_in(cells, notices, may_be_unlabelled=found.is_laid_out)
    cells = cells[~is_total].reset_index(drop=True) if is_total.any() else cells
    if saved := _saved_indexes(cells, source, keep=chosen):
        cells = cells.drop(columns=saved)
        which = "column, which has no name and numbers"
        if len(saved) > 1:
            which = f"{len(saved)} columns, which have no names and number"
        notices.append(f"Left out the first {which} the rows.")
    places = locate(clean_names(dropped), list(cells.columns))
    unused = [cells.columns[place] for place in places if place is not None]
    conventions = Conventions(cells, found.delimiter)
    decisions = decide_columns(cells, chosen, conventions, found.folder, unused)
    frame = pd.DataFrame({decision.column.name: decision.values for decision in decisions})
    digests = digests_of(frame)
    former = {each.column.name: each.former for each in decisions if each.former is not None}
    lengths = vector_lengths(chain.from_iterable(parts.values()))
    columns = (decision.column for decision in decisions)
    return Table(
        name="frame" if isinstance(source, pd.DataFrame) else table_name(source),
        id=table_id(digests),
        digests={name: digest[:_DIGEST_LENGTH] for name, digest in digests.items()},
        columns=tuple(replace(each, vector_length=lengths.get(each.name, 0)) for each in columns),
        frame=frame,
        cells=cells,
        notices=(*notices, *(notice for decision in decisions for notice in decision.notices)),
        path=source.absolute() if isinstance(source, Path) and source != STANDARD_INPUT else None,
        nested=parts,
        former_id=former_id(frame, digests, former),
        reread=frozenset(former),
        is_untyped=found.delimiter is not None,
        is_frame=isinstance(source, pd.DataFrame),
        totals=tuple(np.flatnonzero(is_total).tolist()),
    )


def read_cells(
    source: TableSource,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    on_notice: Callable[[str], None] | None = None,
    columns: Sequence[Column] = (),
) -> pd.DataFrame:
    """Every data row and column of a table, unparsed, under cleaned names.

    If some of `columns` are of the kind `image`, their cells are pictures.
    """
    notices: list[str] = []
    options = ReadOptions(sheet=sheet, encoding=encoding, header_rows=header_rows)
    [found] = read_sheets(source, options, notices)
    if found.lacks_header:
        notices.append("The column names look like values. If they are, add a header row.")
    cells = found.cells
    if found.is_laid_out:
        cells = without_totals(cells, notices, may_be_unlabelled=True)
    pictures = NewPictures(columns)
    cells = pictures.read(cells, found.folder)
    if on_notice:
        for notice in (*notices, *pictures.notices(quotes_cells=False)):
            on_notice(notice)
    if found.delimiter:
        cells.attrs[DELIMITER] = found.delimiter
    return cells


def read_names(source: TableSource) -> list[str]:
    """The names of a table's columns. Of most formats, only the first rows are read."""
    with closing(read_sheets(source, ReadOptions(in_chunks=True), [])) as sheets:
        return next(sheets).cells.columns.tolist()


def read_sheets(
    source: TableSource, options: ReadOptions, notices: list[str]
) -> Generator[Sheet, None, None]:
    """The table's cells under cleaned names, whole or in chunks. It adds to `notices`."""
    source = _as_file_or_frame(source)
    if isinstance(source, pd.DataFrame):
        check_shape("The table", *source.shape)
        sheets = iter([Sheet(source, folder=DiskFolder())])
    else:
        sheets = read_file(source, options, notices)
    for found in sheets:
        _require_rows(found.cells, source)
        cells = found.cells.set_axis(clean_names(found.cells.columns), axis=1)
        yield replace(found, cells=cells.reset_index(drop=True))


def _as_file_or_frame(source: TableSource) -> File | pd.DataFrame:
    if isinstance(source, Upload):
        return source
    if isinstance(source, str | os.PathLike):
        if not os.fspath(source):
            raise PipeloreError("The table's path is empty. Name a file.")
        return expanded(source)
    if (frame := as_frame(source)) is None:
        raise PipeloreError(
            f"A table is a path or a frame with named columns, not {type(source).__name__}."
        )
    return frame


def _called(source: File | pd.DataFrame) -> str:
    return "The table" if isinstance(source, pd.DataFrame) else called(source)


def _require_rows(cells: pd.DataFrame, source: File | pd.DataFrame) -> None:
    if cells.empty:
        lacking = "columns" if len(cells) else "rows"
        raise PipeloreError(
            f"{_called(source)} has no {lacking}. A table needs a header and rows below it."
        )


def _with_plain_columns(
    cells: pd.DataFrame, kinds: Mapping[str, str], notices: list[str]
) -> tuple[pd.DataFrame, dict[str, list[str]], dict[str, str]]:
    """`cells` with its nested columns split, the names of their parts, and `kinds` by column."""
    names = cells.columns.tolist()
    # Any kind but numeric says that each cell is one value.
    whole = [name for name, kind in kinds.items() if not kind.strip().lower().startswith("numeric")]
    kept = [names[at] for at in locate(clean_names(whole), names) if at is not None]
    cells, parts = split_nested(cells, kept)
    if several := [name for name, paths in parts.items() if len(paths) > 1]:
        first = parts[several[0]][0]
        notices.append(f"Split {listed(several)} into a column for each part, such as {first!r}.")
    names = cells.columns.tolist()
    chosen = {part: kind for name, kind in kinds.items() for part in _parts(name, names, parts)}
    return cells, parts, chosen


def _parts(name: str, names: Sequence[str], nested: Mapping[str, list[str]]) -> list[str]:
    known = [*names, *nested]
    found = known[column_position(name, known)]
    return nested.get(found, [found])


def _without_spacing(cells: pd.DataFrame, keep: Collection[str]) -> pd.DataFrame:
    """`cells` without its empty rows, nor the empty columns that have no name."""
    spacers = [
        name
        for name in cells.columns
        if is_unnamed(name) and name not in keep and as_text(cells[name]).null_count == len(cells)
    ]
    empty = np.arange(len(cells))
    for _, column in cells.items():
        empty = empty[as_text(column.iloc[empty]).is_null().to_numpy(zero_copy_only=False)]
        if not len(empty):
            return cells.drop(columns=spacers)
    return cells.drop(columns=spacers, index=empty).reset_index(drop=True)


def _saved_indexes(
    cells: pd.DataFrame, source: File | pd.DataFrame, keep: Collection[str]
) -> list[str]:
    """The leading columns of row numbers. pandas adds one each time that it saves a table."""
    # In a frame, only the name that `pd.read_csv` gives to such a column marks it.
    if isinstance(source, pd.DataFrame) and not str(source.columns[0]).startswith("Unnamed: 0"):
        return []

    def is_index(name: str) -> bool:
        return is_unnamed(name) and name not in keep and _numbers_rows(cells[name])

    return list(takewhile(is_index, cells.columns[:-1]))


def _numbers_rows(cells: pd.Series) -> bool:
    text = as_text(cells)
    if not matches(text, r"\d+").all():
        return False
    # The count starts again wherever two tables were joined.
    return len(text.unique()) == len(text) or bool(np.mean(np.diff(as_floats(text)) == 1) > 0.75)


def column_position(name: str, names: Sequence[str]) -> int:
    [position] = locate(clean_names([name]), names)
    if position is None:
        raise unknown_name("column", str(name), names)
    return position
