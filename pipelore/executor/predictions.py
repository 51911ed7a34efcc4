"""A model's predictions as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from pipelore.checks.drift import drift_from_training
from pipelore.checks.findings import Finding
from pipelore.checks.spread import FEWEST_ROWS
from pipelore.errors import PipeloreError
from pipelore.executor.model import Model
from pipelore.tables.columns import parse_columns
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
    return Predicted(table, [*notices, *new_label_notices(model, cells)], drift_in(model, cells))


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


def new_label_notices(model: Model, cells: pd.DataFrame) -> Iterator[str]:
    """A new label is no error, but it may be an old one that is now spelled differently."""
    known = model.known_labels()
    columns = [column for column in model.record.columns if column.name in known]
    for name, values in parse_columns(columns, cells).items() if columns else ():
        new = values[values.notna() & ~values.isin(known[name])]
        if len(new):
            yield (
                f"Column {name!r} has labels that training never saw in {len(new):,} of "
                f"{len(values):,} rows, such as {new.mode().iloc[0]!r}. They count as unknown."
            )


def drift_in(model: Model, cells: pd.DataFrame) -> list[Finding]:
    spreads = model.record.spreads if len(cells) >= FEWEST_ROWS else {}
    columns = [column for column in model.record.columns if column.name in spreads]
    return list(drift_from_training(spreads, parse_columns(columns, cells))) if columns else []
