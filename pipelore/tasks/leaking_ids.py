"""Whether a row number or a key gives the target away, as it does in a table sorted by it."""

import math

import numpy as np
import pandas as pd

_ROWS_COMPARED, _FEWEST_ROWS, _STANDARD_ERRORS = 2_000, 10, 5
# By how many neighbours a row is compared with: how much more alike they must be than by chance.
# The nearest shows short runs of one target, and many show a weak trend.
_NOTABLE = {1: 0.2, 16: 0.05}
_NEARLY_CERTAIN = 0.9


def gives_away(ids: pd.Series, y: np.ndarray, *, classify: bool) -> bool:
    """Whether rows with neighbouring `ids` have more alike targets than others do.

    A text is ordered by its digits. Its prefix may be a fair feature, unless it is the target.
    """
    # Shuffled, since equal ids would else be left in the table's order.
    some = np.random.default_rng(0).permutation(len(y))[:_ROWS_COMPARED]
    ids, y = ids.iloc[some].astype(object), y[some]
    values = y if classify else pd.Series(y).rank().to_numpy()
    numbers = pd.to_numeric(ids, errors="coerce")
    if numbers.count() < ids.count():
        texts = ids.fillna("").astype(str)
        if _closeness(values[texts.argsort().to_numpy()], 1, classify) > _NEARLY_CERTAIN:
            return True
        numbers = pd.to_numeric(texts.str.replace(r"[^0-9]", "", regex=True), errors="coerce")
    ordered = values[np.argsort(numbers.to_numpy(dtype=float))[: numbers.count()]]
    # A few rows of a rare class are often near each other by chance.
    varied = 2 * (len(ordered) - np.bincount(ordered, minlength=1).max()) if classify else math.inf
    return any(
        _closeness(ordered, count, classify)
        > max(notable, _STANDARD_ERRORS / math.sqrt(count * len(ordered)))
        for count, notable in _NOTABLE.items()
        if len(ordered) >= _FEWEST_ROWS * count and varied >= 4 * count
    )


def _closeness(values: np.ndarray, neighbours: int, classify: bool) -> float:
    """1 where each value equals the next `neighbours`, and about 0 in a random order."""
    count = len(values)
    if classify:
        sizes = np.bincount(values)
        by_chance = sizes @ (count - sizes) / (count * (count - 1))
    else:  # Gini's mean difference
        by_chance = 2 * np.sort(values) @ np.arange(1 - count, count, 2) / (count * (count - 1))
    steps = np.concatenate([values[lag:] - values[:-lag] for lag in range(1, neighbours + 1)])
    return 1 - np.mean(steps != 0 if classify else np.abs(steps)) / by_chance if by_chance else 0.0
