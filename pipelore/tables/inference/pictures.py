"""Decide whether a column names picture files."""

from dataclasses import replace

import pandas as pd

from pipelore.tables.columns import Column
from pipelore.tables.inference.decision import Assumption, Decision, first_row
from pipelore.tables.inference.spelling import as_text, is_written, matches, without
from pipelore.tables.io.folders import PICTURE_NAME, Folder
from pipelore.tables.picture_columns import (
    FOUND_ELSEWHERE,
    PictureColumn,
    are_read,
    no_picture,
    read_pictures,
)

NO_PICTURE = "no picture can be read"

_SCREENED_NAMES = 200


def guess_pictures(labels: Decision, cells: pd.Series, folder: Folder) -> Decision:
    """The column as pictures, if it is named like some and one can be read. Otherwise `labels`."""
    if not _looks_like_pictures(cells):
        return labels
    column = read_pictures(cells, folder)
    if not column.is_all_lost:
        return _as_pictures(labels.column.name, column)
    doubt = Assumption(f"{NO_PICTURE}: the cells name {column.main_loss}.")
    return replace(labels, assumptions=(*labels.assumptions, doubt))


def force_pictures(name: str, cells: pd.Series, folder: Folder) -> Decision:
    """The column as pictures, since the user has said so."""
    column = read_pictures(cells, folder)
    if column.is_all_lost:
        raise no_picture(name, cells, column)
    return _as_pictures(name, column)


def _looks_like_pictures(cells: pd.Series) -> bool:
    if not is_written(cells):
        return False
    first = cells.dropna().iloc[:_SCREENED_NAMES]
    names = without(as_text(first)).drop_null()
    return 2 * matches(names, PICTURE_NAME).sum() > len(names) or are_read(first)


def _as_pictures(name: str, column: PictureColumn) -> Decision:
    doubts = [Assumption(FOUND_ELSEWHERE)] if column.are_elsewhere else []
    for loss, rows in column.lost.items():
        where = f"{rows.sum():,} of the {len(rows):,} rows, {first_row(rows)}"
        template = f"some cells{{where}} name {loss}. They count as missing."
        doubts.append(Assumption(template, where=where))
    return Decision(Column(name, "image"), column.values, tuple(doubts))
