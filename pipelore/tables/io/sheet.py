"""What the reader of each file format is given, and what it hands back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from numbers import Integral

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelore.errors import PipeloreError
from pipelore.tables.io.folders import Folder
from pipelore.tables.io.limits import check_shape
from pipelore.tables.text_dtype import TEXT_DTYPE

_CELLS_PER_BATCH = 500_000
_CELLS_PER_CHUNK, _MOST_ROWS_PER_CHUNK = 1_000_000, 50_000


@dataclass(frozen=True)
class Expected:
    """What a model expects of a table. With it, no row that could be predicted is left out."""

    names: Sequence[str]
    fits: Callable[[pd.DataFrame], bool]
    """Whether the model can read these rows."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a file. A format ignores what does not apply to it."""

    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    expected: Expected | None = None
    in_chunks: bool = False

    def __post_init__(self) -> None:
        rows = self.header_rows
        if rows is not None and not (isinstance(rows, Integral) and rows >= 0):
            raise PipeloreError(f"--header-rows must be a whole number, 0 or more, not {rows!r}.")


@dataclass(frozen=True, eq=False)
class Sheet:
    """Unparsed cells under the names that the source gives them: all its rows, or a chunk."""

    cells: pd.DataFrame
    is_laid_out: bool = False
    """Whether a person may have arranged it, so that empty rows and columns are mere spacing."""
    lacks_header: bool = False
    """Whether the names look like a row of data."""
    delimiter: str | None = None
    encoding: str = "utf-8"
    stored: pa.Table | None = None
    """The same columns in the types of the file, if it has Arrow's."""
    folder: Folder = field(default_factory=Folder)
    """Where the pictures lie that its cells may name."""


def rows_per_chunk(width: int) -> int:
    """How many rows are read and predicted at a time."""
    return max(1, min(_MOST_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // max(1, width)))


def text_frames(
    rows: Iterable[Sequence[str | None]], width: int, name: str, *, in_chunks: bool = False
) -> Iterator[pd.DataFrame]:
    """Rows of `width` strings as one frame or several. One batch at a time is Python objects."""
    size = max(1, _CELLS_PER_BATCH // width)
    if in_chunks:
        size = rows_per_chunk(width)
    columns: list[list[pa.Array]] = [[] for _ in range(width)]
    rows, count = iter(rows), 0
    while batch := list(islice(rows, size)):
        count += len(batch)
        check_shape(name, count, width)
        cells = pa.array(batch, pa.list_(pa.large_string())).values
        del batch
        for position, column in enumerate(columns):
            column.append(cells.take(np.arange(position, len(cells), width)))
        if in_chunks:
            yield _as_frame(columns)
            columns = [[] for _ in range(width)]
    if not (in_chunks and count):
        yield _as_frame(columns)


def _as_frame(columns: list[list[pa.Array]]) -> pd.DataFrame:
    joined = (pa.chunked_array(column, pa.large_string()) for column in columns)
    return pd.DataFrame(dict(enumerate(pd.array(column, dtype=TEXT_DTYPE) for column in joined)))
