"""Fit a task's winners of earlier runs again, as the new model needs them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.samplers.base import Sampler
from pipelore.executor.search.state import SearchState


@dataclass
class WarmStartSampler:
    pool: Sampler

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        # Half of a fixed number of trials is kept for new pipelines, while there are any.
        trials = state.options.trials
        if trials and len(state.started) >= trials / 2 and self.pool.propose(state, seconds):
            return []
        return state.affordable(earlier_winners(state), seconds)


def earlier_winners(state: SearchState) -> list[Candidate]:
    """Return those that this search has not started, the best first."""
    context, reason = state.task_context, "It was among this task's best in an earlier run."
    ids = state.warm_start.winners(context.candidates)
    return [Candidate(context.pipelines[id], 1, reason) for id in ids if id not in state.started]
