"""Try the reference pipeline second, if the number of trials is fixed.

Under a budget it is the opening trial instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.search.candidate import AS_REFERENCE, Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState


@dataclass
class ReferenceSampler:
    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        if not (state.options.trials and state.started):
            return []
        offered = (each.pipeline for each in self.pool.propose(state, seconds))
        return [AS_REFERENCE] if AS_REFERENCE.pipeline in offered else []
