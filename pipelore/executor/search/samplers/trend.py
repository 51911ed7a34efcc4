"""Propose pipelines that extrapolate, as trees cannot follow a trend past their last row."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.catalog import EXTRAPOLATING
from pipelore.pipelines.registry import algorithm_of

# The expected improvement of each of those pipelines.
_WITH_A_CLEAR_TREND, _WITHOUT = (1.0, 0.1), (0.05, 0.01)


class TrendSampler:
    """Applies to regression on rows whose time is a feature."""

    def __init__(self) -> None:
        self._candidates: list[Candidate] | None = None

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        if self._candidates is None:
            self._candidates = _extrapolating(state)
        return [each for each in self._candidates if each.pipeline.id not in state.started]


def _extrapolating(state: SearchState) -> list[Candidate]:
    task, allowed = state.plan.task, state.options.restrictions.allowed_algorithms()
    if task.classes or task.times is None or task.time not in task.features:
        return []
    trend = abs(np.corrcoef(rankdata(task.times), rankdata(task.truth.y))[0, 1])
    gains = _WITH_A_CLEAR_TREND if trend >= state.config.clear_trend else _WITHOUT
    return [
        Candidate(pipeline, gain, "It can follow a trend in time.")
        for pipeline, gain in zip(EXTRAPOLATING, gains, strict=True)
        if algorithm_of(pipeline) in allowed
    ]
