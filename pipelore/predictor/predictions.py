"""A model's predictions for the rows of a file, made a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import pandas as pd

from pipelore.checks.findings import Finding
from pipelore.errors import PipeloreError
from pipelore.predictor.model_set import AnyModel
from pipelore.predictor.new_rows import RowReader, TableReading
from pipelore.predictor.outputs import Outputs
from pipelore.tables.inference.spelling import Percentage
from pipelore.tables.io.files import File
from pipelore.tables.io.sheet import Sheet
from pipelore.tables.io.writing import as_written, write_table
from pipelore.tables.table import column_position
from pipelore.tasks.target import Label

_LABELS, _AS_FOUND = Outputs(), TableReading()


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
    outputs: Outputs = _LABELS,
    reading: TableReading = _AS_FOUND,
    keep: Sequence[str] = (),
) -> Predicted:
    """The predictions as one table in memory."""
    reader = RowReader(model, file, reading)
    parts = list(_predicted(outputs.fitted_to(model), reader, outputs, keep))
    table = pd.concat([_beside(*each) for each in parts], ignore_index=True)
    return Predicted(table, *reader.remarks(), kept=parts[0][0].shape[1])


def write_predictions(
    model: AnyModel,
    file: File,
    out: Path | IO[bytes],
    outputs: Outputs = _LABELS,
    reading: TableReading = _AS_FOUND,
    keep: Sequence[str] = (),
) -> Written:
    """Write the predictions as `write_table` does, in memory that does not grow with the rows."""
    reader = RowReader(model, file, reading)
    parts = _predicted(outputs.fitted_to(model), reader, outputs, keep)
    of_the_output = write_table((_beside(*each) for each in parts), out)
    notices, findings = reader.remarks()
    return Written(reader.count, [*notices, *of_the_output], findings)


def _predicted(
    model: AnyModel, reader: RowReader, outputs: Outputs, keep: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each chunk, the columns that are copied from it and those that are made."""
    for chunk in reader.chunks():
        if not chunk.rows.start:
            kept = _kept(chunk.sheet, keep)
        yield kept.iloc[chunk.rows], outputs.table(model, chunk.features, chunk.given)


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


def _beside(kept: pd.DataFrame, made: pd.DataFrame) -> pd.DataFrame:
    if clashes := set(kept.columns) & set(made.columns):
        raise PipeloreError(f"The output has its own column {min(clashes)!r}, so cannot --keep it.")
    return pd.concat([kept.reset_index(drop=True), made], axis=1)
