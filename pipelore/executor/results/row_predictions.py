"""A finished model's predictions for the rows of `--test`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.predictor.input_checks import examine
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, ModelSet, models_of
from pipelore.predictor.storage import PREDICTIONS_FILE
from pipelore.tables.columns import parse_columns, with_known_spellings
from pipelore.tables.io.sheet import rows_per_chunk
from pipelore.tables.io.writing import as_bytes
from pipelore.tables.names import clean_names
from pipelore.tasks.rows_to_predict import RowsToPredict
from pipelore.tasks.target import Label


class TargetPredictions(NamedTuple):
    estimates: np.ndarray  # values, or a column of probabilities for each class
    predictions: np.ndarray  # values or labels
    classes: tuple[Label, ...]


@dataclass(frozen=True)
class RowPredictions:
    """If predicting failed, it has nothing but a notice that says why."""

    notices: list[str]
    by_target: dict[str, TargetPredictions] = field(default_factory=dict)
    table: pd.DataFrame | None = None
    csv: bytes = field(default=b"", repr=False)

    def artifacts(self) -> dict[str, bytes]:
        return {PREDICTIONS_FILE: self.csv} if self.csv else {}


def predictions_for(test: RowsToPredict, model: AnyModel) -> RowPredictions:
    """Predict every row. A failure becomes a notice, since the run has a model all the same."""
    try:
        notices = examine(model, test.cells).notices
        by_target = {each.record.target: predict_target(test, each) for each in models_of(model)}
        named = [*_columns(model, by_target)]
        if test.ids is not None:
            named.insert(0, (str(test.ids.name), test.ids.array))
        names = clean_names(name for name, _ in named)
        table = pd.DataFrame({name: each for name, (_, each) in zip(names, named, strict=True)})
        csv, of_the_file = as_bytes(table, "csv")
    except (Exception, KeyboardInterrupt) as error:
        cause = str(error) if isinstance(error, PipeloreError) else f"{error!r}."
        return RowPredictions([f"The test rows were not predicted: {cause} The model is kept."])
    return RowPredictions(
        [f"--test: {each}" for each in notices] + of_the_file, by_target, table, csv
    )


def predict_target(test: RowsToPredict, model: Model) -> TargetPredictions:
    """What `model.estimate` and `model.predict` give, made a chunk of rows at a time."""
    size, estimates, labels = rows_per_chunk(len(model.record.columns)), [], []
    columns = model.record.columns
    features = with_known_spellings(columns, parse_columns(columns, test.cells), model.known_labels)
    for start in range(0, test.count, size):
        rows = [each.iloc[start : start + size] for each in (features, test.given)]
        estimate, predicted = model.estimate_and_predict(*rows)
        estimates.append(estimate)
        labels.append(predicted)
    return TargetPredictions(
        np.concatenate(estimates), np.concatenate(labels), model.record.classes
    )


def _columns(
    model: AnyModel, by_target: dict[str, TargetPredictions]
) -> Iterator[tuple[str, np.ndarray]]:
    """The predictions of every target, and then their probabilities."""
    if not isinstance(model, ModelSet):
        [own] = by_target.values()
        yield "prediction", own.predictions
        yield from ((str(label), own.estimates[:, at]) for at, label in enumerate(own.classes))
        return
    yield from ((target, own.predictions) for target, own in by_target.items())
    for target, own in by_target.items():
        for place, label in enumerate(own.classes):
            if len(own.classes) != 2 or place == model.positives[target]:
                yield f"{target}={label}", own.estimates[:, place]
