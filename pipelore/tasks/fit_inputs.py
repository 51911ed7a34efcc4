"""Read the `X`, `y` and `groups` that an estimator's `fit` takes, in any of their usual forms."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from pipelore.errors import PipeloreError
from pipelore.tables.io.frames import as_frame
from pipelore.tables.names import clean_names, locate
from pipelore.tasks.given_rows import GivenRows, can_take
from pipelore.tasks.task import Task


class FitInputs(NamedTuple):
    """The arguments of `fit`."""

    X: Any
    y: pd.Series
    weights: Any
    groups: Any
    is_series: bool  # whether `y` was one


def fit_inputs(X: Any, y: Any, weights: Any, groups: Any) -> tuple[FitInputs, pd.Series]:
    """The arguments of `fit`, and the target with its rows numbered from zero."""
    target, is_series = _as_series(y), isinstance(y, pd.Series)
    return FitInputs(X, y if is_series else target, weights, groups, is_series), target


def given_rows_of(given: FitInputs, features: pd.DataFrame, task: Task) -> GivenRows:
    X, groups = given.X, given.groups
    if not can_take(X):
        X = features.to_numpy() if isinstance(features.columns, pd.RangeIndex) else features
    if groups is None and task.group:
        [place] = locate([task.group], clean_names(features.columns))
        if place is not None and not features.iloc[:, place].hasnans:
            groups = features.iloc[:, place].to_numpy()
        else:  # splitters refuse gaps
            groups = np.full(len(features), -1)
            groups[task.table.source_rows(task.row_numbers - 1)] = task.groups
    X = np.asarray(X) if isinstance(X, np.ndarray) else X
    return GivenRows.of(
        task, X, given.y, weights=given.weights, groups=groups, is_series=given.is_series
    )


def group_numbers(groups: Any, rows: int) -> pd.Series:
    values = np.asarray(groups)
    if values.shape not in ((rows,), (rows, 1)):
        raise PipeloreError(
            f"groups must have a value for each of the {rows:,} rows, but has the shape "
            f"{values.shape}."
        )
    return pd.Series(pd.factorize(values.ravel(), use_na_sentinel=False)[0])


def features_frame(X: Any, fewest_rows: int = 1) -> pd.DataFrame:
    if (frame := as_frame(X)) is not None:
        return frame.reset_index(drop=True)
    array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows)
    return pd.DataFrame(array).infer_objects()


def _as_series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        return y.reset_index(drop=True)
    if isinstance(name := getattr(y, "name", None), str) and hasattr(y, "to_pandas"):
        return y.to_pandas().rename(name)
    return pd.Series(column_or_1d(y, warn=True)).infer_objects()
