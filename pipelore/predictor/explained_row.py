"""One row of a table, with its prediction and the reasons for that."""

from dataclasses import dataclass

import pandas as pd

from pipelore.errors import PipeloreError, counted
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, models_of
from pipelore.predictor.new_rows import RowReader
from pipelore.predictor.reasons import effects_of
from pipelore.tasks.target import Label


@dataclass(frozen=True)
class Reason:
    column: str
    cell: str | None  # as it was parsed
    effect: float


@dataclass(frozen=True, kw_only=True)
class ExplainedTarget:
    target: str
    prediction: Label
    explained: Label | None  # the class whose probability the effects move
    probability: float | None
    reasons: list[Reason]  # the largest first


@dataclass(frozen=True)
class ExplainedRow:
    row: int
    targets: list[ExplainedTarget]


def explain_row(model: AnyModel, reader: RowReader, row: int, top: int) -> ExplainedRow:
    """`row` is counted from 1 below the header."""
    for chunk in reader.chunks():
        if row <= reader.count:
            own = [row - reader.count - 1]
            rows = (each.iloc[own].reset_index(drop=True) for each in (chunk.features, chunk.given))
            features, given = rows
            return ExplainedRow(
                row, [_explained(e, features, given, top) for e in models_of(model)]
            )
    raise PipeloreError(f"There is no row {row:,}: the table has {counted(reader.count, 'row')}.")


def _explained(
    model: Model, features: pd.DataFrame, given: pd.DataFrame, top: int
) -> ExplainedTarget:
    record, (estimates, predictions) = model.record, model.estimate_and_predict(features, given)
    [prediction], classes = predictions.tolist(), record.classes
    number = (
        record.positive if len(classes) == 2 else classes.index(prediction) if classes else None
    )
    effects = effects_of(model, features, given).iloc[0]
    strongest = effects[effects != 0].sort_values(key=abs, ascending=False).head(top)
    return ExplainedTarget(
        target=record.target,
        prediction=prediction,
        explained=None if number is None else classes[number],
        probability=None if number is None else float(estimates[0, number]),
        reasons=[Reason(str(n), _as_text(features[n].iloc[0]), e) for n, e in strongest.items()],
    )


def _as_text(cell: object) -> str | None:
    if isinstance(cell, float):
        return None if cell != cell else f"{cell:.10g}"
    return (
        None
        if cell is None or cell is pd.NaT or cell is pd.NA
        else str(getattr(cell, "name", cell))
    )
