"""Try the quickest pipeline once, if no trial so far meets the limit on latency."""

from collections.abc import Sequence

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.catalog import QUICKEST
from pipelore.pipelines.registry import algorithm_of

_FOR_ITS_SPEED = Candidate(QUICKEST, 1, "No pipeline so far predicts a row quickly enough.")


class LatencySampler:
    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        restrictions = state.options.restrictions
        is_allowed = algorithm_of(QUICKEST) in restrictions.allowed_algorithms()
        is_needed = state.leaderboard.is_too_slow and state.is_new(QUICKEST)
        if restrictions.catalog_only or not (is_allowed and is_needed):
            return []
        return state.affordable([_FOR_ITS_SPEED], state.config.repair_share * seconds)
