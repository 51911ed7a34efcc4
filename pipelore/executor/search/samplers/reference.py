"""Try the reference pipeline second, unless it was the opening trial of a run with a budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.search.candidate import AS_REFERENCE, Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.registry import required_kinds


@dataclass
class ReferenceSampler:
    """Applies if the number of trials is fixed."""

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        if not (state.options.trials and state.started):
            return []
        offered = (each.pipeline for each in self.pool.propose(state, seconds))
        return [AS_REFERENCE] if AS_REFERENCE.pipeline in offered else []


@dataclass
class LateReferenceSampler:
    """Applies after an opening trial on n-grams, if the other columns may matter too."""

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        first = next(iter(state.started.values()), None)
        if state.options.trials or not (first and required_kinds(first.pipeline)):
            return []
        if AS_REFERENCE.pipeline not in (c.pipeline for c in self.pool.propose(state, seconds)):
            return []
        return state.affordable([AS_REFERENCE], state.config.cheap_share * seconds)
