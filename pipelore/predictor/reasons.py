"""Why a row got its prediction: Shapley values of the user's own columns, for the whole blend.

Each background row is turned into the row to be explained, one column at a time, and a column is
credited with the change in the prediction that it makes. The order is random, and each order is
also walked backwards. So the effects add up to the prediction less that of a typical row.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pipelore.predictor.model import Model
from pipelore.predictor.training_summary import BACKGROUND_ROWS, with_background
from pipelore.tables.names import clean_names, locate

_CELLS_AT_ONCE = 4_000_000


def effects_of(model: Model, features: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """The effect of each column on each parsed row's prediction.

    That is its value, its probability of the positive class or, among more classes, that of the
    predicted one. A row's effects do not depend on the other rows.
    """
    if not model.record.members:  # it predicts a constant
        return pd.DataFrame(index=range(len(features)))
    names = list(model.summary_for("--explain").background)
    walks = _walks(len(names))
    size = max(1, _CELLS_AT_ONCE // (BACKGROUND_ROWS * (len(names) + 1) * features.shape[1]))
    effects = []
    for start in range(0, len(features), size):
        rows = (
            each.iloc[start : start + size].reset_index(drop=True) for each in (features, given)
        )
        changes = np.diff(_along(walks, model, *rows), axis=2)  # [row, walk, step]
        effects.append(np.take_along_axis(changes, walks[None], axis=2).mean(axis=1))
    return pd.DataFrame(np.concatenate(effects), columns=names)


def strongest(effects: pd.DataFrame, count: int) -> pd.DataFrame:
    """Each row's `count` largest effects, either way, as `reason_1`, `effect_1` and so on."""
    values, columns = effects.to_numpy(), {}
    order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :count]
    for number, places in enumerate(order.T, start=1):
        columns[f"reason_{number}"] = effects.columns.to_numpy(dtype=object)[places]
        columns[f"effect_{number}"] = values[np.arange(len(values)), places]
    return pd.DataFrame(columns, index=effects.index)


def _walks(columns: int) -> np.ndarray:
    """For each background row and column, the step at which the column takes the row's own cell."""
    random = np.random.RandomState(0)
    forwards = np.array([random.permutation(columns) for _ in range(BACKGROUND_ROWS // 2)])
    return np.r_[forwards, columns - 1 - forwards]


def _along(
    walks: np.ndarray, model: Model, features: pd.DataFrame, given: pd.DataFrame
) -> np.ndarray:
    """The prediction at every point of every walk, as [row, walk, point]."""
    count, (walk_count, steps) = len(features), walks.shape
    row, walk, point = np.indices((count, walk_count, steps)).reshape(3, -1)
    background = model.summary_for("--explain").background
    mixed = {
        name: with_background(features[name], cells).array.take(
            np.where(walks[walk, place] < point, row, count + walk)
        )
        for place, (name, cells) in enumerate(background.items())
    }
    others = features.drop(columns=list(mixed)).iloc[row].reset_index(drop=True)
    frame = pd.concat([pd.DataFrame(mixed, index=others.index), others], axis=1)[features.columns]
    has_own = any(member.is_own for member in model.record.members)
    as_given = _with_columns(given.iloc[row].reset_index(drop=True), mixed) if has_own else None
    # A row stays with its own blend, though a background cell would send it to another.
    estimates = model.estimate(frame, as_given, model.routes_of(features)[row])
    ends, numbers = model.finished(features, given)
    if classes := len(model.record.classes):
        explained = np.full(count, model.record.positive) if classes == 2 else numbers
        estimates, ends = (
            estimates[np.arange(len(row)), explained[row]],
            ends[range(count), explained],
        )
    last = np.broadcast_to(ends[:, None, None], (count, walk_count, 1))
    return np.concatenate([estimates.reshape(count, walk_count, steps), last], axis=2)


def _with_columns(given: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """`given` with those of `columns` that it has, for an estimator of the user's."""
    places = locate(list(columns), clean_names(given.columns))
    for place, values in zip(places, columns.values(), strict=True):
        if place is not None:
            given.isetitem(place, values)
    return given
