"""The scores that a version of a network keeps: its regrets beside a fixed order's, with intervals.

Each function takes frames with a row for each held-out family, a column for each measure of
regret, and the family's `weight`.
"""

import numpy as np
import pandas as pd

from pipelore.metalearn.evaluation.measures import estimate, resampling_weights


def mean_regrets(families: pd.DataFrame) -> dict[str, float]:
    """Each measure's mean, and the mean of those as `regret`."""
    return {name: round(float(each[0]), 4) for name, each in _resampled(families).items()}


def compared(ours: pd.DataFrame, fixed: pd.DataFrame) -> dict[str, float]:
    """Both means of each measure, and by what share ours is `closer` to no regret.

    Each has the ends of its 95% bootstrap interval, as `NAME_low` and `NAME_high`.
    """
    own, other = _resampled(ours), _resampled(fixed)
    figures = own | {f"portfolio_{name}": each for name, each in other.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        figures |= {n.replace("regret", "closer"): 1 - own[n] / other[n] for n in own}
    scores: dict[str, float] = {"families": len(ours)} if len(ours) else {}
    for name, found in ((name, estimate(each)) for name, each in figures.items()):
        scores |= dict(zip((name, f"{name}_low", f"{name}_high"), found or (), strict=False))
    return scores


def _resampled(families: pd.DataFrame) -> dict[str, np.ndarray]:
    if families.empty:
        return {}
    weights, regrets = resampling_weights(len(families)), families.drop(columns="weight")
    weights = weights * families["weight"].to_numpy()
    regrets = regrets.assign(regret=regrets.mean(axis=1))
    with np.errstate(invalid="ignore"):
        return {str(n): weights @ e.to_numpy() / weights.sum(axis=1) for n, e in regrets.items()}
