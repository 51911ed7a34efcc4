"""Turn the forms in which Python's users hand over rows into a table with named columns."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.predictor.loading import SavedModel
from pipelore.predictor.model_set import models_of, reader_of
from pipelore.predictor.storage import RUN_FILE
from pipelore.tables.io.frames import as_frame
from pipelore.tables.names import clean_names, locate
from pipelore.tables.table import TableSource


def as_table(X: Any, saved: SavedModel) -> TableSource:
    """A path as it is, and anything else as a frame. A dict of single values is one row."""
    if isinstance(X, str | os.PathLike):
        return X
    if isinstance(X, pd.Series):
        X = X.to_dict()
    if isinstance(X, Mapping) and not all(map(pd.api.types.is_list_like, X.values())):
        X = [X]
    if isinstance(X, Sequence) and X and all(isinstance(row, Mapping) for row in X):
        return pd.DataFrame(list(X))
    if (frame := as_frame(X)) is not None:
        return frame
    if (array := np.asarray(X, dtype=None if isinstance(X, np.ndarray) else object)).ndim != 2:
        raise PipeloreError(
            "X must be a frame, a path, a dict for one row, a list of dicts, or an array with a "
            f"row for each prediction, not this {type(X).__name__}."
        )
    return pd.DataFrame(array, columns=_names_by_position(saved, array.shape[1])).infer_objects()


def with_targets(table: TableSource, y: Any, targets: Sequence[str]) -> pd.DataFrame:
    """`table` with `y` as its target columns, row by row."""
    if not isinstance(table, pd.DataFrame):
        raise PipeloreError("A file must hold the target itself. Leave out y.")
    values = as_frame(y) if np.ndim(y) == 2 else pd.Series(y).to_frame()
    values = pd.DataFrame(y) if values is None else values
    if values.shape != (len(table), len(targets)):
        raise PipeloreError(
            f"y must have {len(table):,} rows and a column for each of {len(targets)} targets, but "
            f"has the shape {values.shape}."
        )
    if None not in (places := locate(list(targets), clean_names(values.columns))):
        values = values.iloc[:, places]
    held = locate(list(targets), clean_names(table.columns))
    others = table.iloc[:, [place for place in range(table.shape[1]) if place not in held]]
    parts = others, values.set_axis(targets, axis=1)
    return pd.concat([each.reset_index(drop=True) for each in parts], axis=1)


def _names_by_position(saved: SavedModel, count: int) -> list[str]:
    """The training table's columns but for the targets, and maybe the weights and the groups."""
    record = msgspec.json.decode(saved.artifacts.get(RUN_FILE, "{}"))
    setup = record.get("runs", [record])[0].get("setup", {})
    targets = {each.record.target for each in models_of(saved.model)}
    names = [name for name in setup.get("columns", ()) if name not in targets]
    without_roles = [
        name for name in names if name not in (setup.get("weight"), setup.get("group"))
    ]
    read = [column.name for column in reader_of(saved.model).record.table_columns]
    for each in (names, without_roles, read):
        if len(each) == count:
            return each
    raise PipeloreError(
        f"X has {count} columns, but the model was trained on {len(names or read)}. Give a frame, "
        "whose columns are found by their names."
    )
