"""Read the rows that a model is to predict, a chunk at a time, and collect notices about them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from pipelore.checks.findings import Finding
from pipelore.errors import PipeloreError
from pipelore.predictor.input_checks import InputChecker
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, reader_of
from pipelore.related.sources import KeptTables, Related, related_cells
from pipelore.tables.columns import DELIMITER, ROWS_BEFORE, parse_columns
from pipelore.tables.io.sheet import Expected, ReadOptions, Sheet, rows_per_chunk
from pipelore.tables.picture_columns import NewPictures
from pipelore.tables.table import TableSource, read_sheets


@dataclass(frozen=True, kw_only=True)
class TableReading:
    """How to read a table. Each field is the command-line option of that name."""

    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    related: Related = ()


class Chunk(NamedTuple):
    features: pd.DataFrame  # parsed, with the joined columns
    given: pd.DataFrame  # every column, as the table has it
    sheet: Sheet
    rows: slice  # of the sheet


class RowReader:
    def __init__(
        self,
        model: AnyModel,
        table: TableSource,
        reading: TableReading,
        kept: KeptTables | None = None,
    ) -> None:
        """The related tables of `reading` take the place of those that are `kept`."""
        reader = reader_of(model)
        names = [column.name for column in reader.record.table_columns]
        self._options = ReadOptions(
            sheet=reading.sheet,
            encoding=reading.encoding,
            header_rows=reading.header_rows,
            expected=Expected(names, partial(_fits, reader)),
            in_chunks=True,
        )
        self._table, self._notices = table, list[str]()
        if kept:
            self._related = kept.prepare(reading.related)
        else:
            plan, on_notice = reader.record.related, self._notices.append
            self._related = related_cells(plan, reading.related, reading.encoding, on_notice)
        self._pictures = NewPictures(reader.record.table_columns)
        self.checker = InputChecker(model)
        self.count = 0  # the rows so far

    def chunks(self) -> Iterator[Chunk]:
        for sheet in read_sheets(self._table, self._options, self._notices):
            # A workbook or an ARFF file comes whole, and a model takes more memory than its rows.
            size = rows_per_chunk(sheet.cells.shape[1])
            for rows in (slice(at, at + size) for at in range(0, len(sheet.cells), size)):
                given = sheet.cells.iloc[rows].reset_index(drop=True)
                given.attrs = {DELIMITER: sheet.delimiter, ROWS_BEFORE: self.count}
                cells = self._pictures.read(given, sheet.folder)
                cells = self._related.added_to(cells) if self._related else cells
                self.count += len(cells)
                yield Chunk(self.checker.add(cells), given, sheet, rows)

    def remarks(self) -> tuple[list[str], list[Finding]]:
        notices, findings = self.checker.results()
        return [*self._notices, *self._pictures.notices(), *notices], findings

    def reading_notices(self) -> list[str]:
        """Those of the remarks that say how the cells were read."""
        return [*self._notices, *self._pictures.notices(), *self.checker.cell_notices()]


def _fits(model: Model, cells: pd.DataFrame) -> bool:
    # Any cell may name a picture, so only its column's presence is checked.
    columns = model.record.table_columns
    try:
        parse_columns([replace(c, kind="text") if c.kind == "image" else c for c in columns], cells)
    except PipeloreError:
        return False
    return True
