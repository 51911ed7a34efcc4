"""Choose the candidate with the most expected improvement for its time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.samplers.warm_start import earlier_winners
from pipelore.executor.search.state import SearchState
from pipelore.metalearn.recommend.recommender import improvement_per_second


@dataclass
class BestValueSampler:
    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        forecast, offered = state.forecast, self.pool.propose(state, seconds)

        def value(candidate: Candidate) -> float:
            if seconds == math.inf:
                return candidate.expected_improvement
            chance = forecast.chance_within(candidate.pipeline, seconds)
            cost = forecast.seconds(candidate.pipeline)
            return improvement_per_second(chance * candidate.expected_improvement, cost, seconds)

        if (affordable := state.affordable(offered, seconds)) or state.started:
            return sorted(affordable, key=value, reverse=True)
        # A late model is better than none, so the first trial starts even if none should finish.
        everything = [*earlier_winners(state), *offered]
        everything = [each for each in everything if not state.new_encodings(each.pipeline)]
        return sorted(everything, key=lambda each: forecast.seconds(each.pipeline))
