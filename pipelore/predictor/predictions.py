"""A model's predictions for the rows of a file, made a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import pandas as pd

from pipelore.checks.findings import Finding
from pipelore.errors import PipeloreError
from pipelore.predictor.input_checks import InputChecker
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, ModelSet, models_of, reader_of
from pipelore.related.sources import Related, related_cells
from pipelore.tables.columns import DELIMITER, ROWS_BEFORE, parse_columns
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.io.files import File
from pipelore.tables.io.sheet import Expected, ReadOptions, Sheet, rows_per_chunk
from pipelore.tables.io.writing import as_written, write_table
from pipelore.tables.picture_columns import NewPictures
from pipelore.tables.table import column_position, read_sheets
from pipelore.tasks.target import Label


@dataclass(frozen=True)
class Predictions:
    rows: int
    columns: dict[str, list[Label | None]]
    notices: list[str]
    findings: list[Finding]


class Predicted(NamedTuple):
    table: pd.DataFrame
    notices: list[str]
    findings: list[Finding]
    kept: int = 0
    """How many of the first columns were copied from the file."""

    def as_document(self) -> Predictions:
        """The copied columns are text, since a reader of JSON may round a long id."""
        columns = {}
        for position, (name, column) in enumerate(self.table.items()):
            column = as_written(column) if position < self.kept else column
            columns[str(name)] = column.astype(object).where(column.notna(), None).tolist()
        return Predictions(len(self.table), columns, self.notices, self.findings)


class Written(NamedTuple):
    rows: int
    notices: list[str]
    findings: list[Finding]


def predict_file(
    model: AnyModel,
    file: File,
    *,
    proba: bool,
    keep: Sequence[str],
    sheet: str | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    related: Related = (),
) -> Predicted:
    """The predictions as one table in memory."""
    rows = _Rows(model, file, sheet, encoding, header_rows, related)
    table = pd.concat(rows.predicted(proba, keep), ignore_index=True)
    return Predicted(table, *rows.remarks(), kept=rows.kept)


def write_predictions(
    model: AnyModel,
    file: File,
    out: Path | IO[bytes],
    *,
    proba: bool,
    keep: Sequence[str],
    sheet: str | None = None,
    encoding: str | None = None,
    header_rows: int | None = None,
    related: Related = (),
) -> Written:
    """Write the predictions as `write_table` does, in memory that does not grow with the rows."""
    rows = _Rows(model, file, sheet, encoding, header_rows, related)
    of_the_output = write_table(rows.predicted(proba, keep), out)
    notices, findings = rows.remarks()
    return Written(rows.count, [*notices, *of_the_output], findings)


class _Rows:
    """Predicts a file's rows chunk by chunk, and collects the notices about them."""

    def __init__(
        self,
        model: AnyModel,
        file: File,
        sheet: str | None,
        encoding: str | None,
        header_rows: int | None,
        related: Related,
    ) -> None:
        reader = reader_of(model)
        names = [column.name for column in reader.record.table_columns]
        expected = Expected(names, partial(_fits, reader))
        self._options = ReadOptions(
            sheet=sheet,
            encoding=encoding,
            header_rows=header_rows,
            expected=expected,
            in_chunks=True,
        )
        self._model, self._file = model, file
        self._notices: list[str] = []
        self._related = related_cells(
            reader.record.related, related, encoding, self._notices.append
        )
        self._pictures = NewPictures(reader.record.table_columns)
        self._checker = InputChecker(model)
        self.count = self.kept = 0  # the rows so far, and the columns that are copied

    def predicted(self, proba: bool, keep: Sequence[str]) -> Iterator[pd.DataFrame]:
        for sheet in read_sheets(self._file, self._options, self._notices):
            kept = _kept(sheet, keep)
            self.kept = kept.shape[1]
            # A workbook or an ARFF file comes whole, and a model takes more memory than its rows.
            size = rows_per_chunk(sheet.cells.shape[1])
            for start in range(0, len(sheet.cells), size):
                cells = sheet.cells.iloc[start : start + size].reset_index(drop=True)
                cells.attrs = {DELIMITER: sheet.delimiter, ROWS_BEFORE: self.count}
                given, cells = cells, self._pictures.read(cells, sheet.folder)
                cells = self._related.added_to(cells) if self._related else cells
                made = _made(self._model, self._checker.add(cells), given, proba)
                self.count += len(cells)
                yield _beside(kept.iloc[start : start + size], made)

    def remarks(self) -> tuple[list[str], list[Finding]]:
        notices, findings = self._checker.results()
        return [*self._notices, *self._pictures.notices(), *notices], findings


def _fits(model: Model, cells: pd.DataFrame) -> bool:
    # Any cell may name a picture, so only its column's presence is checked.
    columns = model.record.table_columns
    try:
        parse_columns([replace(c, kind="text") if c.kind == "image" else c for c in columns], cells)
    except PipeloreError:
        return False
    return True


def _kept(sheet: Sheet, keep: Sequence[str]) -> pd.DataFrame:
    """The `keep` columns in the types of their file."""
    names, kept = sheet.cells.columns.tolist(), {}
    for position in (column_position(name, names) for name in keep):
        column = sheet.cells.iloc[:, position]
        if sheet.stored is not None:
            column = pd.Series(pd.arrays.ArrowExtensionArray(sheet.stored.column(position)))
        elif column.dtype == object and any(type(cell) is Percentage for cell in column):
            column = column.map(lambda cell: float(cell) if type(cell) is Percentage else cell)
        kept[names[position]] = column
    return pd.DataFrame(kept)


def _made(model: AnyModel, cells: pd.DataFrame, given: pd.DataFrame, proba: bool) -> pd.DataFrame:
    if proba and not any(each.record.classes for each in models_of(model)):
        raise PipeloreError("A regression model gives no probabilities. Leave out --proba.")
    if isinstance(model, ModelSet):
        return (model.predict_proba if proba else model.predict)(cells, given)
    if not proba:
        return pd.DataFrame({"prediction": model.predict(cells, given)})
    return pd.DataFrame(model.estimate(cells, given), columns=list(map(str, model.record.classes)))


def _beside(kept: pd.DataFrame, made: pd.DataFrame) -> pd.DataFrame:
    if clashes := set(kept.columns) & set(made.columns):
        raise PipeloreError(f"The output has its own column {min(clashes)!r}, so cannot --keep it.")
    return pd.concat([kept.reset_index(drop=True), made], axis=1)
