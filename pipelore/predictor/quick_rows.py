"""Predict a few plain rows straight from Python's values, without building a frame."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelore.predictor.case_notices import notices_of_matches
from pipelore.predictor.compiled.arrays import RowArrays
from pipelore.predictor.compiled.plain_cells import PlainCells, UnseenLabel
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, models_of


class QuickPrediction(NamedTuple):
    """For one target."""

    estimates: np.ndarray
    class_numbers: np.ndarray
    notices: list[str]  # on which score applies, for all the rows together
    unseen: list[UnseenLabel]


def predict_one_row(model: AnyModel, X: Any) -> list[QuickPrediction] | None:
    """`predict_plain_rows` for a frame of one row or a dict. None for any other `X`.

    It is None for a label that training never saw too, as the full parser words that notice.
    """
    if type(X) is pd.DataFrame and len(X.index) == 1:
        names = X.columns.tolist()
        X = dict(zip(names, X.to_numpy(dtype=object)[0].tolist(), strict=True))
        X = X if len(X) == len(names) else None
    return predict_plain_rows(model, [X], takes_unseen=False) if type(X) is dict else None


def predict_plain_rows(
    model: AnyModel, rows: Sequence[Mapping[str, Any]], *, takes_unseen: bool = True
) -> list[QuickPrediction] | None:
    """A prediction for each target, or None if the rows or the model need the full parser."""
    parsed = list[tuple[Model, RowArrays, list[UnseenLabel]]]()
    for each in models_of(model):
        if (reader := each.plain_cells) is None or (arrays := _parsed(each, reader, rows)) is None:
            return None
        if (unseen := reader.unseen(arrays)) and not takes_unseen:
            return None
        parsed.append((each, arrays, unseen))
    return [_predicted(*each) for each in parsed]


def _parsed(
    model: Model, reader: PlainCells, rows: Sequence[Mapping[str, Any]]
) -> RowArrays | None:
    try:
        return reader.parse([[row[each.name] for each in model.record.columns] for row in rows])
    except KeyError:  # it may be spelled otherwise
        return None


def _predicted(model: Model, rows: RowArrays, unseen: list[UnseenLabel]) -> QuickPrediction:
    routes, columns = model.record.routes, model.record.columns
    places, matches = np.full(len(rows.numbers), -1), []
    for place, route in reversed(list(enumerate(routes))):
        if route.can_tell:
            matches.append(route.matches_arrays(rows, columns))
            places[matches[-1]] = place
    notices = list(notices_of_matches(model, matches[::-1])) if routes else []
    return QuickPrediction(*model.finished_arrays(rows, places), notices, unseen)
