"""Decide when to pay for a pretrained encoder, whose pipelines are then as cheap as any."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState
from pipelore.executor.trials.encoding import Encoding
from pipelore.metalearn.recommend.encoding_costs import seconds_per_value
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
    Where no budget rules the costly encoders out, the search works its way up to them.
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
        by_promise = attrgetter("expected_improvement")
        new = sorted(state.affordable(new, seconds), key=by_promise, reverse=True)
        promising = [each for each in new if each.expected_improvement >= least]
        if state.plan.budget or not promising:
            return promising
        others.sort(key=by_promise, reverse=True)
        return _on_barely_tried_encoders(state, others) or _next_in_cost(state, new)


def _on_barely_tried_encoders(state: SearchState, offered: list[Candidate]) -> list[Candidate]:
    """Those that try another model on an encoder which has been paid for."""
    trials = Counter(e for c in state.started.values() for e in state.encodings.of(c.pipeline))
    barely_tried = {each for each in trials if trials[each] < state.config.trials_per_encoder}
    return [each for each in offered if barely_tried & {*state.encodings.of(each.pipeline)}]


def _next_in_cost(state: SearchState, new: list[Candidate]) -> list[Candidate]:
    """Those for the first one's kind of column that are cheapest, or a step beyond those in use."""
    kind = state.new_encodings(new[0].pipeline)[0].encoder.kind

    def cost(encodings: Iterable[Encoding]) -> float:
        return sum(seconds_per_value({}, e.encoder) for e in encodings if e.encoder.kind == kind)

    costs = [cost(state.new_encodings(each.pipeline)) for each in new]
    step = state.config.encoder_cost_step * cost(state.encodings_in_use())
    most = max(min(filter(None, costs)), step)
    return [each for each, own in zip(new, costs, strict=True) if 0 < own <= most]


def _awaits_its_first_model(state: SearchState) -> bool:
    """Whether a quick specialised trial is running, which encoding must not hold up."""
    running = (c.pipeline for id, c in state.started.items() if id not in state.leaderboard.entries)
    return not state.time_budget.has_a_model and any(map(required_kinds, running))
