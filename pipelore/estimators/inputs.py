"""Read the targets and the test rows of a `fit`, and join its arguments into one table."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_consistent_length

from pipelore.errors import PipeloreError
from pipelore.tables.io.frames import as_frame
from pipelore.tables.names import clean_names
from pipelore.tasks.fit_inputs import FitInputs, features_frame, fit_inputs, group_numbers


class Target(NamedTuple):
    given: FitInputs  # with this target alone as `y`
    values: pd.Series  # as the task is to read them, with the rows numbered from zero


class JoinedTable(NamedTuple):
    frame: pd.DataFrame
    targets: list[str]
    roles: dict[str, str]  # the columns of the weights and the groups, if they were given


def targets_in(X: Any, y: Any, weights: Any, groups: Any) -> list[Target]:
    columns = columns_of(y)
    if len(columns) == 1 and _holds_lists(y):
        raise PipeloreError(
            "y has a list in each row. Give each label a column of its own, as "
            "sklearn.preprocessing.MultiLabelBinarizer does."
        )
    return [Target(*fit_inputs(X, each, weights, groups)) for each in columns]


def _holds_lists(y: Any) -> bool:
    """Whether `y` is one column with lists in its cells, and not a matrix of one column."""
    if not isinstance(y, pd.Series | list) or getattr(y, "dtype", object) != np.dtype(object):
        return False
    cells = np.asarray(y, dtype=object)
    return cells.ndim == 1 and any(map(pd.api.types.is_list_like, cells))


def columns_of(y: Any) -> list[Any]:
    """Each column of a frame or a matrix that has several, or else `y` as it is."""
    y = y.toarray() if sparse.issparse(y) else y
    if y is None or len(getattr(y, "shape", "2D")) == 1:
        return [y]
    if (frame := as_frame(y)) is not None:
        columns = [frame.iloc[:, place] for place in range(frame.shape[1])]
    else:
        # As objects, the numbers in one column of a list do not become text like another's.
        matrix = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        columns = list(matrix.T) if matrix.ndim == 2 else []
    return columns if len(columns) > 1 else [y]


def joined_table(features: pd.DataFrame, targets: Sequence[Target]) -> JoinedTable:
    given, count = targets[0].given, len(targets)
    check_consistent_length(features, targets[0].values, given.weights)
    added = {}
    if given.weights is not None:
        added["weight"] = pd.Series(np.asarray(given.weights, dtype=float))
    if given.groups is not None:
        added["group"] = group_numbers(given.groups, len(features))
    names = [each.values.name or "target" for each in targets]
    if count > 1:
        given_names = enumerate(each.values.name for each in targets)
        names = [name if isinstance(name, str) else f"target_{at}" for at, name in given_names]
    frame = pd.concat([features, *(each.values for each in targets), *added.values()], axis=1)
    frame.columns = clean_names([*features.columns, *names, *added])
    own = frame.columns[features.shape[1] :].tolist()
    return JoinedTable(frame, own[:count], dict(zip(added, own[count:], strict=True)))


def rows_to_predict(test: Any, features: pd.DataFrame) -> Any:
    """`test` as a run takes it: a path, or a frame. An array's columns go by position."""
    if test is None or isinstance(test, str | os.PathLike):
        return test
    named = as_frame(test)
    frame = features_frame(test if named is None else named)
    is_named = all(isinstance(name, str) for name in features.columns) or (
        set(frame.columns) == set(features.columns)
    )
    if named is not None and is_named:
        return frame
    if frame.shape[1] != features.shape[1]:
        raise PipeloreError(
            f"test has {frame.shape[1]} features, but X has {features.shape[1]}. Give both as "
            "frames with named columns if test lacks some."
        )
    return frame.set_axis(features.columns, axis=1)
