"""What the graph expected of a run's pipelines before any trial, beside what the run measured."""

from typing import NamedTuple

from pipelore.executor.search.state import SearchState
from pipelore.metalearn.recommend.evidence import Evidence, evidence_for
from pipelore.metalearn.recommend.expected_gain import ExpectedGain
from pipelore.pipelines.catalog import REFERENCE


class Forecast(NamedTuple):
    expected: ExpectedGain | None
    measured: float | None  # the share of the default's loss that it removed in this run
    evidence: tuple[Evidence, ...]


def forecasts_of(state: SearchState) -> dict[str, Forecast]:
    """By the id of each pipeline that was tried and that the graph could have recommended."""
    context = state.task_context
    predicted = context.recommender.score({})
    return {
        id: Forecast(
            context.expected_gain(id),
            _measured_gain(state, id),
            evidence_for(context.recommender, predicted, id),
        )
        for id in state.started
        if id in context.pipelines and id != REFERENCE.id
    }


def _measured_gain(state: SearchState, pipeline: str) -> float | None:
    """Over the reference, on the most rows on which both have finished."""
    entries, metric = state.leaderboard.entries, state.task_context.metric
    if metric.is_scorer or not {pipeline, REFERENCE.id} <= entries.keys():
        return None
    own, default = (
        {
            trial.outcome.protocol: metric.loss(score)
            for trial in entries[id].trials
            if (score := trial.score(metric)) is not None
        }
        for id in (pipeline, REFERENCE.id)
    )
    shared = [protocol for protocol in own if default.get(protocol, 0) > 0]
    return 1 - own[shared[-1]] / default[shared[-1]] if shared else None
