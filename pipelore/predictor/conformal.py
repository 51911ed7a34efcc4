"""Prediction intervals by normalised conformal prediction, on out-of-fold residuals.

A small booster predicts the size of a row's error from its columns and its prediction. Residuals
are divided by that size, and their quantiles then give each new row an interval of its own.
"""

import math
from collections.abc import Sequence
from typing import Self
from zlib import crc32

import numpy as np
import pandas as pd
from msgspec import Struct

from pipelore.errors import PipeloreError, counted
from pipelore.tables.inference.variants import label_key

_FEWEST_ROWS_TO_MODEL, _MOST_ROWS_TO_MODEL = 90, 4_000
_MOST_SCORES, _BUCKETS = 1_000, 1_021
_POWERS = (0.0, 0.5, 1.0, 1.5)
_LEAST_SIZE = 0.05  # of the mean error


class Conformal(Struct, frozen=True, kw_only=True):
    columns: tuple[str, ...]
    boosters: tuple[str, ...]  # as LightGBM writes them; none if errors are of one size everywhere
    power: float  # on the size that they predict
    scores: tuple[float, ...]  # evenly spaced quantiles of the residuals over their sizes
    rows: int
    independent_rows: float  # how many the rows count for, where related ones have like errors
    lowest: float | None  # a bound that the target cannot pass

    @classmethod
    def fit(
        cls,
        features: pd.DataFrame,
        predictions: np.ndarray,
        y: np.ndarray,
        *,
        parts: np.ndarray,
        units: np.ndarray | None,
        is_symmetric: bool,
        lowest: float | None,
    ) -> Self:
        """Learn from out-of-fold `predictions`. Each of `parts` gets its sizes from the others.

        `units` number the groups or periods. Across time the scores must be `is_symmetric`, since
        one period's bias says little of the next one's.
        """
        residuals, inputs = y - predictions, _inputs(features, predictions)
        labels = [at for at, dtype in enumerate(features.dtypes) if dtype == "category"]
        boosters, sizes = _cross_fitted_sizes(inputs, labels, np.abs(residuals), parts)
        power = min(_POWERS, key=lambda each: _laplace_loss(residuals, sizes**each))
        scores = residuals / sizes**power
        pooled = np.r_[scores, -scores] if is_symmetric else scores
        steps = np.linspace(0, 1, min(len(pooled), _MOST_SCORES + 1))
        return cls(
            columns=tuple(features.columns) if power else (),
            boosters=boosters if power else (),
            power=power,
            scores=tuple(np.quantile(pooled, steps).tolist()),
            rows=len(y),
            independent_rows=len(y) / _design_effect(scores, units),
            lowest=lowest,
        )

    def bounds(
        self, features: pd.DataFrame, predictions: np.ndarray, level: float, widening: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The interval that holds the target for the share `level` of new rows."""
        # The range of n errors holds a new one with a chance of (n - 1) / (n + 1).
        count = min(self.rows, _MOST_SCORES)
        if (needed := math.ceil(round(2 / (1 - level), 6)) - 1) > count:
            most = math.floor(1_000 * (count - 1) / (count + 1)) / 1_000
            raise PipeloreError(
                f"--interval {level:g} takes the errors of {counted(needed, 'row')}, and this "
                f"model has too few. It can give {most:g} at most."
            )
        rows = max(2.0, self.independent_rows)
        tail = max(0.0, (1 - level * (rows + 1) / (rows - 1)) / 2)
        low, high = widening * np.quantile(self.scores, [tail, 1 - tail])
        sizes = self._sizes(features, predictions)
        lower, upper = predictions + min(low, 0) * sizes, predictions + max(high, 0) * sizes
        if self.lowest is not None:
            lower = np.maximum(lower, np.minimum(predictions, self.lowest))
        return lower, upper

    def _sizes(self, features: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
        if not self.boosters:
            return np.ones(len(predictions))
        import lightgbm

        inputs = _inputs(features[list(self.columns)], predictions)
        sizes = [lightgbm.Booster(model_str=each).predict(inputs) for each in self.boosters]
        return (np.mean(sizes, axis=0) + _LEAST_SIZE) ** self.power


def _inputs(features: pd.DataFrame, predictions: np.ndarray) -> np.ndarray:
    return np.column_stack([*(_as_numbers(each) for _, each in features.items()), predictions])


def _as_numbers(values: pd.Series) -> np.ndarray:
    """Labels as hashes, so that none is stored, dates as days and texts by their length."""
    if values.dtype == "category":
        buckets = [crc32(label_key(e).encode(errors="replace")) for e in values.cat.categories]
        return np.append(np.array(buckets) % _BUCKETS, np.nan)[values.cat.codes]
    if values.dtype.kind == "M":
        return (values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    if values.dtype.kind == "f":
        return values.to_numpy()
    if values.dtype == object:  # pictures
        return values.isna().to_numpy(dtype=float)
    return values.str.len().to_numpy(dtype=float, na_value=np.nan)


def _cross_fitted_sizes(
    inputs: np.ndarray, labels: Sequence[int], errors: np.ndarray, parts: np.ndarray
) -> tuple[tuple[str, ...], np.ndarray]:
    """A booster without each part, and each row's expected error as a multiple of the mean."""
    sizes, boosters = np.ones(len(errors)), []
    errors = np.minimum(errors, np.quantile(errors, 0.995))
    others = [np.flatnonzero(parts != part) for part in np.unique(parts)]
    can_learn = all(2 * len(e) >= _FEWEST_ROWS_TO_MODEL and errors[e].any() for e in others)
    if len(errors) < _FEWEST_ROWS_TO_MODEL or not can_learn:
        return (), sizes
    import lightgbm

    for part, rows in zip(np.unique(parts), others, strict=True):
        rows = rows[:: 1 + len(rows) // _MOST_ROWS_TO_MODEL]
        parameters = {
            "objective": "poisson",  # for its log link: errors differ by factors
            "learning_rate": 0.2,
            "num_leaves": 6,
            "min_data_in_leaf": int(np.clip(len(rows) // 10, 10, 40)),
            "min_data_per_group": 20,
            "max_bin": 63,
            "num_threads": 1,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        known = errors[rows] / errors.mean() + 1e-6
        data = lightgbm.Dataset(inputs[rows], known, categorical_feature=list(labels))
        booster = lightgbm.train(parameters, data, 40)
        own = np.asarray(booster.predict(inputs[parts == part], num_threads=1))
        sizes[parts == part] = own + _LEAST_SIZE
        boosters.append(_without_ranges(booster.model_to_string()))
    return tuple(boosters), sizes


def _without_ranges(model: str) -> str:
    """LightGBM's text lists each column's least and greatest value, which are cells."""
    head, _, rest = model.partition("feature_infos=")
    ranges, _, tail = rest.partition("\n")
    return f"{head}feature_infos={' '.join('none' for _ in ranges.split())}\n{tail}"


def _laplace_loss(residuals: np.ndarray, sizes: np.ndarray) -> float:
    """The negative log likelihood of Laplace errors with these sizes, up to a common factor."""
    return float(np.log(sizes).mean() + np.log(np.abs(residuals / sizes).mean() + 1e-300))


def _design_effect(scores: np.ndarray, units: np.ndarray | None) -> float:
    """How many rows say as much as one about the share of large errors."""
    if units is None:
        return 1.0
    is_large = np.abs(scores) > np.quantile(np.abs(scores), 0.9)
    centred = is_large - is_large.mean()
    by_unit = np.bincount(np.unique(units, return_inverse=True)[1], centred)
    return max(1.0, float(by_unit @ by_unit / max(centred @ centred, 1e-9)))
