"""The interface of a sampler, and the pool that joins several into one."""

from collections.abc import Sequence
from typing import Protocol

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.state import SearchState


class Sampler(Protocol):
    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        """Return the candidates to try next, the best first, or none to leave the turn to others.

        `seconds` is the CPU time that the next trial may take. With a fixed number of trials it is
        infinite, and the answer must not depend on the clock.
        """


class CandidatePool:
    """All that some samplers propose, whether or not there is time for it."""

    def __init__(self, *samplers: Sampler) -> None:
        self._samplers = samplers
        self._cached: tuple[int, list[Candidate]] | None = None

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        if self._cached is None or self._cached[0] != state.revision:
            found = [each for sampler in self._samplers for each in sampler.propose(state, seconds)]
            self._cached = state.revision, found
        return self._cached[1]
