"""Propose what the graph neural network recommends."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.mutations import doubts_labels


def offered_ids(context: TaskContext) -> list[str]:
    """The candidates, but for those that doubt labels, which the label repair decides on."""
    pipelines = context.pipelines
    return [id for id in context.candidates if not doubts_labels(pipelines[id])]


class RecommendedSampler:
    """Proposes every untried pipeline that the graph offers, with its expected improvement."""

    def __init__(self) -> None:
        self._offered: list[str] | None = None

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        context, scores = state.task_context, state.pipeline_scores()
        pipelines, shares = context.pipelines, context.recommender.blend_shares(scores)
        if self._offered is None:
            self._offered = offered_ids(context)
        will_blend = state.losses() and not state.options.single
        value = state.config.blend_weight_value if will_blend else 0.0
        return [
            Candidate(pipelines[id], scores.expected_improvement[id] + value * shares[id])
            for id in self._offered
            if state.is_untried(id)
        ]


@dataclass
class FirstRecommendationSampler:
    """Under a budget, follows the opening with what `recommend` lists first, if that is cheap."""

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        plain = sum(not each.pipeline.is_enriched for each in state.started.values())
        if state.options.trials or plain > 1:
            return []
        id = state.task_context.first_recommended
        first = (each for each in self.pool.propose(state, seconds) if each.pipeline.id == id)
        return state.affordable(first, state.config.cheap_share * seconds)
