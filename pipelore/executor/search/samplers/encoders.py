"""Decide when to pay for a pretrained encoder, whose pipelines are then as cheap as any."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState
from pipelore.pipelines.registry import required_kinds


@dataclass
class EncodedPool:
    """A pool without the pipelines whose encoders the search has not yet taken up."""

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        offered = self.pool.propose(state, seconds)
        return [each for each in offered if not state.new_encodings(each.pipeline)]


@dataclass
class EncoderSampler:
    """Proposes the best pipeline with a new encoder, once it promises as much as any other.

    Its time does not count against it, if it fits: cheaper trials would otherwise come first, one
    after another, until it no longer did. For that reason the first encoder also has a head start.
    """

    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        offered = self.pool.propose(state, seconds)
        if not (new := [each for each in offered if state.new_encodings(each.pipeline)]):
            return []
        if state.plan.budget and _awaits_its_first_model(state):
            return []
        others = state.affordable(EncodedPool(self.pool).propose(state, seconds), seconds)
        least = max((each.expected_improvement for each in others), default=0.0)
        if state.plan.budget and state.started and not state.encodings_in_use():
            least /= state.config.first_encoder_head_start
        promising = (each for each in new if each.expected_improvement >= least)
        by_promise = attrgetter("expected_improvement")
        return sorted(state.affordable(promising, seconds), key=by_promise, reverse=True)


def _awaits_its_first_model(state: SearchState) -> bool:
    """Whether a quick specialised trial is running, which encoding must not hold up."""
    running = (c.pipeline for id, c in state.started.items() if id not in state.leaderboard.entries)
    return not state.time_budget.has_a_model and any(map(required_kinds, running))
