"""A quick LightGBM on a table's own columns, whose out-of-fold residuals features must explain."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax

from pipelore.features.residuals import Residuals
from pipelore.features.training_rows import TrainingRows
from pipelore.tasks.inner_folds import cross_folds

_BLOCKS, _PERIODS = 3, 12
_MOST_ROUNDS, _PATIENCE = 150, 12
_TAIL_CLIPPED = 0.005
_PARAMETERS = {
    "learning_rate": 0.15,
    "num_leaves": 20,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "lambda_l2": 1,
    "min_data_per_group": 20,
    "cat_smooth": 20,
    "cat_l2": 20,
    "max_cat_to_onehot": 8,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}


def residuals_of(rows: TrainingRows, known: int, seed: int) -> Residuals:
    """The first `known` rows predict each other by blocks, and then the rest as the last block."""
    import lightgbm

    X, categorical = _matrix(rows)
    y, classes = _simplified(rows)
    weights = np.ones(len(y)) if rows.truth.weights is None else rows.truth.weights
    weights = weights / weights.mean()
    parameters: dict[str, Any] = _PARAMETERS | {
        "objective": {0: "regression", 2: "binary"}.get(classes, "multiclass"),
        "num_class": classes if classes > 2 else 1,
        "min_data_in_leaf": min(20, max(2, known // 40)),
        "seed": seed % 2**31,
    }
    data = lightgbm.Dataset(
        X[:known],
        y[:known],
        weight=weights[:known],
        categorical_feature=categorical,
        params=parameters,
    )
    watched = data.create_valid(X[known:], y[known:], weight=weights[known:])
    stop = lightgbm.early_stopping(_PATIENCE, verbose=False)
    whole = lightgbm.train(parameters, data, _MOST_ROUNDS, [watched], callbacks=[stop])

    margins = np.zeros((len(y), classes) if classes > 2 else len(y))
    margins[known:], blocks = whole.predict(X[known:], raw_score=True), np.full(len(y), _BLOCKS)
    folds = cross_folds(known, _kept_together(rows, known), None, seed=seed, parts=_BLOCKS)
    for block, (train, held_out) in enumerate(folds):
        booster = lightgbm.train(parameters, data.subset(train.tolist()), whole.best_iteration or 1)
        margins[held_out], blocks[held_out] = booster.predict(X[held_out], raw_score=True), block
    margins = np.atleast_2d(margins.T)
    gradients, hessians, losses = _derivatives(margins, y, classes)
    return Residuals(gradients * weights, hessians * weights, margins, blocks, losses @ weights)


def _kept_together(rows: TrainingRows, known: int) -> np.ndarray | None:
    if rows.times is None:
        return None if rows.units is None else rows.units[:known]
    ranks = pd.Series(rows.times[:known]).rank(method="min").to_numpy(dtype=int)
    return ranks * _PERIODS // (known + 1)


def _matrix(rows: TrainingRows) -> tuple[np.ndarray, list[int]]:
    """The columns but text and pictures, as the reference sees them, and which are categories."""
    columns, categorical = [np.zeros(len(rows))], []
    for column in rows.columns:
        values = rows.frame[column.name]
        if column.kind == "categorical":
            categorical.append(len(columns))
            codes = pd.factorize(values)[0]
            columns.append(np.where(codes < 0, np.nan, codes))
        elif column.kind == "date":
            days, dates = (values - np.datetime64(0, "us")) / np.timedelta64(1, "D"), values.dt
            columns += [days, days % 1, dates.month, dates.day, dates.day_of_week]
        elif column.kind not in ("text", "image"):
            # Ranks, as LightGBM would lose the differences between very small or large numbers.
            columns.append(values.rank())
    return np.column_stack(columns).astype(np.float32), categorical


def _simplified(rows: TrainingRows) -> tuple[np.ndarray, int]:
    """A standardised value, or class numbers with the rarer classes as one, and their count."""
    if not rows.classify:
        y = rows.truth.y - np.median(rows.truth.y)
        y = y / (np.abs(y).max() or 1)
        return y / (y.std() or 1), 0
    y = rows.target.y
    if rows.labels == [None]:
        return (y > y.min()).astype(int), 2
    y = np.unique(np.where(np.isin(y, np.array(rows.labels)), y, -1), return_inverse=True)[1]
    return y, int(y.max()) + 1


def _derivatives(margins: np.ndarray, y: np.ndarray, classes: int) -> tuple[np.ndarray, ...]:
    """Negative gradients and Hessians as [outputs, rows], and each row's loss."""
    if not classes:
        errors = y - margins
        # A few extreme rows must not decide what is kept.
        limit = np.quantile(np.abs(errors), 1 - _TAIL_CLIPPED)
        return errors.clip(-limit, limit), np.ones_like(errors), errors[0] ** 2 / 2
    if classes == 2:
        chances, losses = expit(margins), np.logaddexp(0, margins[0]) - y * margins[0]
        return y - chances, chances * (1 - chances), losses
    logs = log_softmax(margins, axis=0)
    chances = np.exp(logs)
    return np.eye(classes)[:, y] - chances, chances * (1 - chances), -logs[y, np.arange(len(y))]
