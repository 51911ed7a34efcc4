"""Score an order of pipelines on one task, and average scores with a bootstrap over families."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.metalearn.data.meta_dataset import MetaTask

PICKS = range(1, 11)
SECONDS = (0.5, 1, 2, 5, 10, 20, 50)
_RESAMPLES = 1_000


class MeanWithInterval(NamedTuple):
    """A figure with its 95% bootstrap interval."""

    value: float
    low: float
    high: float


def score_order(
    meta_task: MetaTask, order: Iterable[str], overhead: float = 0.0
) -> dict[str, float]:
    """The regret after each number of picks and of seconds, trying pipelines in `order`.

    `overhead` is the CPU time spent before the first pick. `order` is consumed only as far as
    needed.
    """
    if meta_task.is_external:
        return _score_picks(meta_task, list(islice(order, max(PICKS))))
    ids, regrets, spent = [], [1.0], [overhead]
    for id in order:
        ids.append(id)
        regrets.append(min(regrets[-1], meta_task.regrets[id]))
        spent.append(spent[-1] + meta_task.seconds[id])
        is_past_every_mark = len(ids) >= max(PICKS) and spent[-1] > max(SECONDS)
        if regrets[-1] == 0 or (is_past_every_mark and not meta_task.near_best.isdisjoint(ids)):
            break
    found = next(place for place, id in enumerate(ids, start=1) if id in meta_task.near_best)
    finished_by = np.maximum(np.searchsorted(spent, SECONDS, side="right") - 1, 0)
    return _score_picks(meta_task, ids) | {
        **{f"regret at {s} s": regrets[n] for s, n in zip(SECONDS, finished_by, strict=True)},
        "log seconds": float(np.log(max(spent[found], 1e-3))),
        "seconds": spent[found],
    }


def _score_picks(meta_task: MetaTask, ids: Sequence[str]) -> dict[str, float]:
    scores = {
        **{f"regret at {k}": min(meta_task.regrets[id] for id in ids[:k]) for k in PICKS},
        "near best in 5": float(not meta_task.near_best.isdisjoint(ids[:5])),
        "within 2% in 5": float(not meta_task.close.isdisjoint(ids[:5])),
    }
    if meta_task.is_external:
        # External collections are usually judged by the plain loss. A failure counts as the worst.
        worst = max((loss for loss in meta_task.losses.values() if loss < np.inf), default=np.nan)
        scores["loss at 1"] = min(meta_task.losses[ids[0]], worst)
    return scores


class Averages:
    """Means in which each family counts once. All share their resamples, so ratios are paired."""

    def __init__(self, scores: pd.DataFrame) -> None:
        """`scores` has a row per task and method, with its `family`, `method` and measures."""
        self._by_family = scores.groupby(["method", "family"]).mean(numeric_only=True)
        self._families = sorted(set(scores["family"]))
        self._weights = resampling_weights(len(self._families))

    def of(self, method: str, measure: str) -> np.ndarray:
        """The mean, followed by its value in each resample."""
        values = self._by_family.loc[method, measure].reindex(self._families).to_numpy()
        with np.errstate(invalid="ignore"):
            return self._weights @ np.nan_to_num(values) / (self._weights @ ~np.isnan(values))


def resampling_weights(count: int) -> np.ndarray:
    """A row of ones, and then how often each of so many families is drawn in each resample."""
    draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLES)
    return np.vstack([np.ones(count), draws])


def estimate(resampled: np.ndarray) -> MeanWithInterval | None:
    """Summarise the result of `Averages.of`. None if it is undefined, as a ratio to zero is."""
    finite = resampled[np.isfinite(resampled)]
    if not np.isfinite(resampled[0]):
        return None
    figures = resampled[0], *np.quantile(finite, [0.025, 0.975])
    return MeanWithInterval(*(round(float(figure), 4) for figure in figures))
