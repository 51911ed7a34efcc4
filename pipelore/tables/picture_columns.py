"""Turn the cells that name picture files into pictures, and say which could not be read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.tables.columns import Column, row_number
from pipelore.tables.inference.spelling import as_text, without
from pipelore.tables.io.folders import URL, Folder
from pipelore.tables.io.nested import with_parts
from pipelore.tables.io.pictures import PICTURE_FORMATS, Picture
from pipelore.tables.names import clean_names, locate

FOUND_ELSEWHERE = "the pictures are not where the cells say, and were found by their names nearby."

_LONGEST_QUOTE = 200


@dataclass(frozen=True, eq=False)
class PictureColumn:
    values: np.ndarray  # a `Picture` or None for each row
    lost: dict[str, np.ndarray]  # the rows that name something else, by what that is
    are_elsewhere: bool = False

    @property
    def is_all_lost(self) -> bool:
        return bool(self.lost) and not any(self.values)

    @property
    def main_loss(self) -> str:
        return max(self.lost, key=lambda loss: self.lost[loss].sum())


def read_pictures(cells: pd.Series, folder: Folder) -> PictureColumn:
    """Find and decode each distinct file once. Cells that are pictures already stay as they are."""
    if are_read(cells):
        return PictureColumn(cells.to_numpy(dtype=object, na_value=None), {})
    encoded = without(as_text(cells)).dictionary_encode()
    names, codes = encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy()
    paths, are_elsewhere = folder.find(names)
    pictures = folder.load(paths)

    def loss_of(name: str) -> str:
        if name in paths:
            *usual, last = PICTURE_FORMATS
            return f"files that are damaged, or are not {', '.join(usual)} or {last}"
        if re.fullmatch(URL, name):
            return "URLs, which are never fetched"
        return f"files that do not exist {folder.where}"

    losses = np.array([*(None if name in pictures else loss_of(name) for name in names), None])
    return PictureColumn(
        np.array([*map(pictures.get, names), None])[codes],
        {loss: (losses == loss)[codes] for loss in dict.fromkeys(losses) if loss},
        are_elsewhere,
    )


def are_read(cells: pd.Series) -> bool:
    """Whether the cells are pictures, as in a frame that was parsed before."""
    return cells.dtype == object and set(map(type, cells.dropna())) == {Picture}


def no_picture(name: str, cells: pd.Series, column: PictureColumn) -> PipeloreError:
    """The error for an image column of which nothing could be read."""
    loss = column.main_loss
    first = _Tally.starting_at(cells, column.lost[loss])
    return PipeloreError(
        f"No picture of column {name!r} can be read: it names {loss}, such as {first.cell!r} in "
        f"row {first.row}."
    )


@dataclass
class _Tally:
    """The first of a column's cells that are lost for one reason, and their count."""

    cell: str
    row: int
    count: int = 0

    @classmethod
    def starting_at(cls, cells: pd.Series, rows: np.ndarray) -> Self:
        first = int(rows.argmax())
        return cls(str(cells.iloc[first]).strip()[:_LONGEST_QUOTE], row_number(cells, first))


class NewPictures:
    """Reads the image columns of later rows, and adds up its notices over the chunks of a file."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._names = [column.name for column in columns if column.kind == "image"]
        self._rows, self._found, self._moved = 0, set[str](), set[str]()
        self._tallies: dict[tuple[str, str], _Tally] = {}

    def read(self, cells: pd.DataFrame, folder: Folder) -> pd.DataFrame:
        """`cells` with pictures in place of their names. It is an error if none can be read."""
        if not self._names:
            return cells
        read = with_parts(cells, self._names, {}).copy(deep=False)
        read.attrs = cells.attrs
        places = locate(self._names, clean_names(read.columns))
        for name, place in zip(self._names, places, strict=True):
            if place is not None:  # parsing names all the columns that are absent
                read.isetitem(place, self._pictures(name, read.iloc[:, place], folder))
        self._rows += len(cells)
        return read

    def notices(self, *, quotes_cells: bool = True) -> list[str]:
        """What was missing or found elsewhere. A notice that may be stored must quote no cell."""
        notices = [f"In column {name!r}, {FOUND_ELSEWHERE}" for name in sorted(self._moved)]
        for (name, loss), tally in self._tallies.items():
            example = f"such as {tally.cell!r}" if quotes_cells else "first"
            notices.append(
                f"In {tally.count:,} of {self._rows:,} rows, column {name!r} names {loss}, "
                f"{example} in row {tally.row}. They count as missing."
            )
        return notices

    def _pictures(self, name: str, cells: pd.Series, folder: Folder) -> np.ndarray:
        column = read_pictures(cells, folder)
        if any(column.values):
            self._found.add(name)
        elif column.lost and name not in self._found:
            raise no_picture(name, cells, column)
        if column.are_elsewhere:
            self._moved.add(name)
        for loss, rows in column.lost.items():
            tally = self._tallies.setdefault((name, loss), _Tally.starting_at(cells, rows))
            tally.count += int(rows.sum())
        return column.values
