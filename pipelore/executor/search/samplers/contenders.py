"""Keep general pipelines from taking the time of a table that is all about its text or pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.registry import required_kinds


@dataclass
class ContenderPool:
    """A pool without its general pipelines, once specialised ones outclass those.

    They return when nothing else is left, if the user asked for all the trials or all the time.
    """

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        offered = self.pool.propose(state, seconds)
        if not state.outclasses_general_pipelines():
            return offered
        specialised = [each for each in offered if required_kinds(each.pipeline)]
        is_exhausted = state.must_go_on and not state.affordable(specialised, seconds)
        return offered if is_exhausted else specialised
