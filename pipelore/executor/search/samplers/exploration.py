"""Now and then draw a pipeline at random, so that the graph does not only confirm itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState


@dataclass
class ExplorationSampler:
    """Favours cheap pipelines that similar tasks have seldom tried."""

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        if not state.is_every(state.config.explore_every):
            return []
        offered = self.pool.propose(state, seconds)
        if not (cheap := state.affordable(offered, state.config.cheap_share * seconds)):
            return []
        tried = state.task_context.recommender.times_tried()
        weights = [1 / (1 + tried.get(each.pipeline.id, 0)) for each in cheap]
        [drawn] = state.random.choices(cheap, weights)
        return [replace(drawn, reason=drawn.reason or "It was drawn by chance, to explore.")]
