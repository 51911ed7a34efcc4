"""A model's predictions as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pipelore.checks.findings import Finding
from pipelore.errors import PipeloreError
from pipelore.executor.model import Model
from pipelore.executor.novelty import examine
from pipelore.tables.files import File
from pipelore.tables.table import column_position, read_cells
from pipelore.tables.target import Label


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

    def as_document(self) -> Predictions:
        columns = self.table.astype(object).where(self.table.notna(), None).to_dict("list")
        return Predictions(len(self.table), columns, self.notices, self.findings)


def predict_file(
    model: Model, file: File, *, sheet: str | None, proba: bool, keep: Sequence[str]
) -> Predicted:
    notices: list[str] = []
    cells = read_cells(file, sheet=sheet, on_notice=notices.append)
    table = prediction_table(model, cells, proba=proba, keep=keep)
    new = examine(model, cells)
    return Predicted(table, [*notices, *new.notices], new.findings)


def prediction_table(
    model: Model, cells: pd.DataFrame, *, proba: bool = False, keep: Sequence[str] = ()
) -> pd.DataFrame:
    """The `keep` columns of `cells`, then `prediction`, or with `proba` a column per class."""
    if proba and not model.record.classes:
        raise PipeloreError("A regression model gives no probabilities. Leave out --proba.")
    names = cells.columns.tolist()
    kept = {}
    for name in keep:
        position = column_position(name, names)
        kept[names[position]] = cells.iloc[:, position].astype("str")

    if proba:
        made = pd.DataFrame(model.estimate(cells), columns=list(map(str, model.record.classes)))
    else:
        made = pd.DataFrame({"prediction": model.predict(cells)})
    if clashes := kept.keys() & set(made.columns):
        raise PipeloreError(f"The output has its own column {min(clashes)!r}, so cannot --keep it.")
    return pd.DataFrame({**kept, **made})
