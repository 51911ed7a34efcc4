"""From a file or a frame to a parsed table."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.columns import DELIMITER, Column
from pipelore.tables.files import File, Upload, read_file, table_name
from pipelore.tables.fingerprint import digests_of, table_family, table_id
from pipelore.tables.kinds import decide_columns
from pipelore.tables.limits import check_shape
from pipelore.tables.names import clean_names, is_unnamed, locate
from pipelore.tables.notation import Habits
from pipelore.tables.sheet import Sheet
from pipelore.tables.spelling import as_floats, as_text, matches

TableSource: TypeAlias = str | os.PathLike[str] | Upload | pd.DataFrame

_DIGEST_LENGTH = 4


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose columns have been named, given a kind and parsed."""

    name: str
    id: str
    digests: dict[str, str] = field(repr=False)
    """Enough to tell which column has changed, and too short to guess a cell from."""
    columns: tuple[Column, ...]
    frame: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    """The rows and columns of `frame` before they were parsed."""
    notices: tuple[str, ...] = ()
    """What the reader did that a user should know."""
    path: Path | None = None

    @property
    def family(self) -> str:
        """The default family, which refreshes of this table share."""
        return table_family((column.name for column in self.columns), self.id)

    def column(self, name: str) -> Column:
        """The column of that name, whatever its letter case and spacing."""
        return self.columns[column_position(name, [column.name for column in self.columns])]

    def with_kind(self, name: str, kind: str) -> "Table":
        """One column read anew. Its values must stay the same, as the id does."""
        [decision] = decide_columns(self.cells[[name]], {name: kind}, Habits())
        columns = tuple(decision.column if each.name == name else each for each in self.columns)
        return replace(self, columns=columns, frame=self.frame.assign(**{name: decision.values}))


def read_table(
    source: TableSource, *, kinds: Mapping[str, str] | None = None, sheet: str | None = None
) -> Table:
    """Read and parse a table. `kinds` overrides the kinds of some columns, as `--kind` does."""
    found = _read_sheet(source, sheet)
    names = found.cells.columns.tolist()
    chosen = {names[column_position(name, names)]: kind for name, kind in (kinds or {}).items()}
    cells, notices = found.cells, found.notices
    if found.is_laid_out:
        cells = _without_spacing(cells, keep=chosen)
    _require_rows(cells, source)
    if saved := _saved_indexes(cells, source, keep=chosen):
        cells = cells.drop(columns=saved)
        which = "column, which has no name and numbers"
        if len(saved) > 1:
            which = f"{len(saved)} columns, which have no names and number"
        notices += (f"Left out the first {which} the rows.",)
    decisions = decide_columns(cells, chosen, Habits(cells, found.delimiter))
    frame = pd.DataFrame({decision.column.name: decision.values for decision in decisions})
    digests = digests_of(frame)
    return Table(
        name="frame" if isinstance(source, pd.DataFrame) else table_name(_as_file(source)),
        id=table_id(digests),
        digests={name: digest[:_DIGEST_LENGTH] for name, digest in digests.items()},
        columns=tuple(decision.column for decision in decisions),
        frame=frame,
        cells=cells,
        notices=(*notices, *(notice for decision in decisions for notice in decision.notices)),
        path=Path(source).expanduser().absolute()
        if isinstance(source, str | os.PathLike)
        else None,
    )


def read_cells(
    source: TableSource, *, sheet: str | None = None, on_notice: Callable[[str], None] | None = None
) -> pd.DataFrame:
    """Every data row and column of a table, unparsed, under cleaned names."""
    found = _read_sheet(source, sheet)
    if on_notice:
        for notice in found.notices:
            on_notice(notice)
    if found.delimiter:
        found.cells.attrs[DELIMITER] = found.delimiter
    return found.cells


def _read_sheet(source: TableSource, sheet: str | None) -> Sheet:
    if isinstance(source, pd.DataFrame):
        check_shape("The table", *source.shape)
        found = Sheet(source)
    else:
        found = read_file(_as_file(source), sheet)
    _require_rows(found.cells, source)
    cells = found.cells.set_axis(clean_names(found.cells.columns), axis=1)
    return replace(found, cells=cells.reset_index(drop=True))


def _as_file(source: str | os.PathLike[str] | Upload) -> File:
    return source if isinstance(source, Upload) else Path(source).expanduser()


def _require_rows(cells: pd.DataFrame, source: TableSource) -> None:
    if cells.empty:
        name = "The table" if isinstance(source, pd.DataFrame) else _as_file(source)
        lacking = "columns" if len(cells) else "rows"
        raise PipeloreError(f"{name} has no {lacking}. A table needs a header and rows below it.")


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


def _saved_indexes(cells: pd.DataFrame, source: TableSource, keep: Collection[str]) -> list[str]:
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
