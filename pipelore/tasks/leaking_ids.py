"""Whether a row number or a key gives the target away, as it does in a table sorted by it."""

import math

import numpy as np
import pandas as pd

_ROWS_COMPARED = 2_000
_NOTABLE, _STANDARD_ERRORS = 0.2, 4


def gives_away(ids: pd.Series, y: np.ndarray, *, classify: bool) -> bool:
    """Whether rows with neighbouring numeric `ids` have more alike targets than others do."""
    some = slice(None, None, 1 + len(y) // _ROWS_COMPARED)
    order = np.argsort(pd.to_numeric(ids.iloc[some], errors="coerce").to_numpy(dtype=float))
    y = y[some][order]
    values = y if classify else pd.Series(y).rank().to_numpy()

    def distance(others: np.ndarray) -> float:
        return float(np.mean(values[1:] != others if classify else np.abs(values[1:] - others)))

    by_chance = distance(np.random.default_rng(0).permutation(values)[1:])
    closer = 1 - distance(values[:-1]) / by_chance if by_chance else 0.0
    return closer > max(_NOTABLE, _STANDARD_ERRORS / math.sqrt(len(y)))
