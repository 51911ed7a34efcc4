"""A table's unparsed cells, and the keys by which the rows of two tables are matched."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.competitions.contents import Entry
from pipelore.competitions.thinning import thinned
from pipelore.errors import PipeloreError, TooLargeError
from pipelore.related.keys import BETWEEN_PARTS, encoded_keys
from pipelore.tables.inference.spelling import as_text, without
from pipelore.tables.io.limits import limited_to, limits_in_force
from pipelore.tables.io.parquet import write_cells
from pipelore.tables.io.sheet import ReadOptions, Sheet
from pipelore.tables.names import locate
from pipelore.tables.table import read_sheets
from pipelore.tables.text_dtype import TEXT_DTYPE

_TIMES_THE_LIMITS = 20
_ROWS_OF_A_HEAD = 1_000


@dataclass(frozen=True, eq=False)
class Cells:
    name: str  # as messages give it
    frame: pd.DataFrame
    delimiter: str | None = None
    entry: Entry | None = None  # None if no one file holds them

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, name: str) -> str | None:
        return find_name(name, self.names)

    def with_frame(self, frame: pd.DataFrame) -> "Cells":
        return replace(self, frame=frame.reset_index(drop=True))

    def save(self, path: Path) -> Path:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_cells(self.frame, self.delimiter, path)
        except OSError as error:
            raise PipeloreError(f"Cannot write {path}: {error.strerror}.") from error
        return path


class Reader:
    """Reads each file once, and keeps what the user should know about it.

    With `may_thin`, a training table may be past the limits, and is then read in part.
    """

    def __init__(self, encoding: str | None, *, may_thin: bool = False) -> None:
        self.encoding, self._limits = encoding, limits_in_force()
        factor = _TIMES_THE_LIMITS if may_thin else 1
        sizes = {name: factor * getattr(self._limits, name) for name in ("bytes", "rows", "cells")}
        self._limits_of_chunks = replace(self._limits, **sizes)
        self.notices: dict[Entry, list[str]] = {}
        self._cells: dict[Entry, Cells] = {}
        self._heads: dict[Entry, pd.DataFrame] = {}

    def cells(self, entry: Entry) -> Cells:
        if entry not in self._cells:
            [sheet] = self._sheets(entry, ReadOptions(encoding=self.encoding))
            self._cells[entry] = Cells(str(entry), sheet.cells, sheet.delimiter, entry)
        return self._cells[entry]

    def training_cells(self, entry: Entry) -> tuple[Cells, int]:
        """All the rows or, if they are too many, a random share, and the count of all."""
        try:
            return self.cells(entry), len(self.cells(entry).frame)
        except TooLargeError:
            if self._limits_of_chunks == self._limits:
                raise
        with self._chunks(entry) as sheets:
            first = next(sheets)
            frame, count = thinned((each.cells for each in chain([first], sheets)), self._limits)
        return Cells(str(entry), frame, first.delimiter, entry), count

    def head(self, entry: Entry) -> pd.DataFrame:
        """The first rows, without reading the rest. A file that is no table has no columns."""
        if entry not in self._heads:
            self._heads[entry] = pd.DataFrame()
            with suppress(PipeloreError), self._chunks(entry) as sheets:
                self._heads[entry] = next(sheets).cells[:_ROWS_OF_A_HEAD].copy()
        return self._heads[entry]

    def names(self, entry: Entry) -> list[str]:
        return list(self.head(entry).columns)

    @contextmanager
    def _chunks(self, entry: Entry) -> Iterator[Iterator[Sheet]]:
        options = ReadOptions(encoding=self.encoding, in_chunks=True)
        with limited_to(self._limits_of_chunks), closing(self._sheets(entry, options)) as sheets:
            yield sheets

    def _sheets(self, entry: Entry, options: ReadOptions) -> Generator[Sheet, None, None]:
        notices = self.notices[entry] = []
        if options.header_rows == 0:
            notices.append("It has no header, so its columns were numbered.")
        with naming(entry), closing(read_sheets(entry.path, options, notices)) as sheets:
            first = next(sheets)
            if first.lacks_header and options.header_rows is None:
                yield from self._sheets(entry, replace(options, header_rows=0))
            else:
                yield from chain([first], sheets)


@contextmanager
def naming(entry: Entry) -> Iterator[None]:
    """Have errors call a file by its place in the folder, and not by that in the workspace."""
    try:
        yield
    except PipeloreError as error:
        error.args = (str(error).replace(str(entry.path), str(entry)),)
        raise


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The one of `names` that is `name`, whatever its letter case, spacing and punctuation."""
    if (place := locate([name], names)[0]) is not None:
        return names[place]
    alike = [each for each in names if letters_of(each) == letters_of(name) != ""]
    return alike[0] if len(alike) == 1 else None


def letters_of(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold()


def names_in(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Those of `wanted` that are among `names`, each with its spelling there."""
    wanted = list(wanted)
    places = dict(zip(wanted, locate(wanted, names), strict=True))
    taken = set(places.values())
    free = {letters_of(name): name for at, name in enumerate(names) if at not in taken}
    free.pop("", None)
    found = {
        name: free.pop(letters_of(name), None) if at is None else names[at]
        for name, at in places.items()
    }
    return {name: own for name, own in found.items() if own is not None}


def have_same_columns(one: Sequence[str], other: Sequence[str]) -> bool:
    return 0 < len(one) == len(other) == len(names_in(one, other))


def text_of(column: pd.Series) -> pd.Series:
    """The cells as trimmed text, in which blank ones are missing."""
    return pd.Series(pd.array(as_text(column), dtype=TEXT_DTYPE))


def is_blank(column: pd.Series) -> np.ndarray:
    """Which cells are empty, or say that they are missing."""
    return without(as_text(column)).is_null().to_numpy(zero_copy_only=False)


def is_empty(column: pd.Series) -> bool:
    return bool(is_blank(column.iloc[:100]).all() and is_blank(column).all())


def is_unique(columns: pd.DataFrame) -> bool:
    return keys_of(columns).is_unique


def keys_of(columns: pd.DataFrame, *, is_exact: bool = True) -> pd.Index:
    """A text for each row. Unless `is_exact`, `007` is `7` and `ab` is `AB`."""
    parts = []
    for _, column in columns.items():
        codes, keys = encoded_keys(text_of(column), is_exact)
        keys = pc.replace_substring_regex(keys.cast(pa.large_string()), " 00:00:00$", "")
        parts.append(keys.take(pa.array(codes, mask=codes < 0)).fill_null(""))
    joined = pc.binary_join_element_wise(*parts, pa.scalar(BETWEEN_PARTS, pa.large_string()))
    return pd.Index(joined.to_numpy(zero_copy_only=False), dtype=object)


def comparable_keys(one: pd.DataFrame, other: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """The keys of two tables, in loose spellings if more then match and none become one."""
    exact = keys_of(one), keys_of(other)
    if (found := exact[0].isin(exact[1])).all():
        return exact
    loose = keys_of(one, is_exact=False), keys_of(other, is_exact=False)
    merges = any(a.nunique() != b.nunique() for a, b in zip(exact, loose, strict=True))
    return loose if not merges and loose[0].isin(loose[1]).sum() > found.sum() else exact


def looked_up(keys: pd.DataFrame, table: pd.DataFrame, by: Sequence[str]) -> np.ndarray | None:
    """The row of `table` for each row of `keys`, or -1. None if `table` repeats a key."""
    wanted, offered = comparable_keys(keys, table[list(by)])
    return offered.get_indexer(wanted) if offered.is_unique else None


def rows_at(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """These rows, with an empty one for each -1."""
    if (rows < 0).any():  # a gap would turn whole numbers into rounded floats
        frame = frame.astype({n: "Int64" for n, kind in frame.dtypes.items() if kind.kind == "i"})
    return frame.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def stacked(first: Cells, second: Cells) -> Cells:
    """The rows of both under the columns that they share, without those that `first` has."""
    shared = names_in(first.names, second.names)
    top, bottom = first.frame[list(shared)], second.frame[list(shared.values())]
    bottom = bottom.set_axis(list(shared), axis=1)
    unlike = [name for name in shared if top[name].dtype != bottom[name].dtype]
    parts = [
        each.assign(**{name: text_of(each[name]) for name in unlike}) for each in (top, bottom)
    ]
    frame = pd.concat(parts, ignore_index=True)
    hashes = pd.util.hash_pandas_object(frame.astype(TEXT_DTYPE), index=False).to_numpy()
    is_again = np.isin(hashes, hashes[: len(top)]) & (np.arange(len(frame)) >= len(top))
    return first.with_frame(frame[~is_again])
