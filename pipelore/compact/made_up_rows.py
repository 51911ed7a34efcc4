"""Make up rows near a table's own, on which a student can ask the model what it would predict.

It follows MUNGE (Bucilă et al., 2006): a row takes some of its cells from a near neighbour.
"""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

_NEIGHBOURS, _MOST_ROWS_SEARCHED = 10, 10_000
_SHARE_FROM_ANY_ROW = 0.3  # the others mix with a neighbour
_FEWEST_LEVELS_OF_A_MEASURE = 12
_SHARE_UNKNOWN, _SHARE_RARE = 0.02, 0.005


def made_up_rows(features: pd.DataFrame, count: int, seed: int = 0) -> pd.DataFrame:
    """So many parsed rows. Text, ids and pictures come whole from one of the two real rows."""
    random = np.random.default_rng(seed)
    first = np.resize(random.permutation(len(features)), count)
    is_far = random.random(count) < _SHARE_FROM_ANY_ROW
    near = _neighbours(features, random)
    second = near[first, random.integers(near.shape[1], size=count)]
    second = np.where(is_far, random.integers(len(features), size=count), second)
    # How far each made-up row lies towards its second row.
    shares = random.random(count) * np.where(is_far, 0.3, 0.6)
    is_swapped = random.random(count) < 0.5
    mixed = {
        name: _mixed(values, first, second, shares, is_swapped, random)
        for name, values in features.items()
    }
    return pd.DataFrame(mixed)


def _mixed(
    values: pd.Series,
    first: np.ndarray,
    second: np.ndarray,
    shares: np.ndarray,
    is_swapped: np.ndarray,
    random: np.random.Generator,
) -> pd.Series:
    """Each cell is the first row's or the second's. In some rows, a measure lies between them."""
    taken = np.where(random.random(len(first)) < shares, second, first)
    mixed = values.iloc[taken].reset_index(drop=True)
    if values.dtype == "category" and values.value_counts().eq(1).sum() > _SHARE_RARE * len(values):
        return mixed.mask(random.random(len(first)) < _SHARE_UNKNOWN)  # as new labels will come
    if values.dtype.kind != "f" or values.nunique() < _FEWEST_LEVELS_OF_A_MEASURE:
        return mixed
    numbers = values.to_numpy()
    steps = shares + random.normal(0, 0.25, len(first))
    between = numbers[first] + steps * (numbers[second] - numbers[first])
    between = between.clip(np.nanmin(numbers), np.nanmax(numbers))
    if not np.nan_to_num(numbers % 1).any():
        between = between.round()
    return mixed.where(is_swapped | np.isnan(between), between)


def _neighbours(features: pd.DataFrame, random: np.random.Generator) -> np.ndarray:
    """Each row's nearest rows, by the ranks of its numbers and its commonest labels."""
    numbers = features.select_dtypes(["float", "datetime"]).rank(pct=True).fillna(0.5)
    marks = [
        0.4 * (values == label).to_numpy()
        for _, values in features.select_dtypes("category").items()
        for label in values.value_counts().index[:8]
    ]
    points = np.column_stack([numbers.to_numpy(), *marks, np.zeros(len(features))])
    searched = random.permutation(len(points))[:_MOST_ROWS_SEARCHED]
    index = NearestNeighbors(n_neighbors=min(_NEIGHBOURS + 1, len(searched)), algorithm="brute")
    found = index.fit(points[searched]).kneighbors(points, return_distance=False)
    return searched[found[:, 1:]]
