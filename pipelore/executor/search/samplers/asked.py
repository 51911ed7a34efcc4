"""Try first what the user asked for: their own estimators, and then the pipelines named by id."""

import math
from collections.abc import Sequence
from functools import partial

from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.state import SearchState
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.trials.trial import PruneReason, TrialRequest
from pipelore.executor.workers.jobs import Fit

_CLEARLY_OVER = 1.5


class AskedSampler:
    """Proposes the pipelines that were named by id, in a run whose search goes on after them."""

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        return [
            Candidate(each, 1, "It was asked for by name.")
            for each in state.plan.first
            if each.id not in state.started
            and not (each.is_enriched and state.features.is_screening)
        ]


def own_trials(plan: Plan, time_budget: TimeBudget) -> list[tuple[Candidate, TrialRequest]]:
    """The user's estimators, which need no recommendation and so start at once.

    Each is scored on every fold however far behind it is, unless the budget cannot hold that.
    """
    prune = partial(_reason_to_give_up, time_budget, len(plan.splits.folds))
    return [
        (
            Candidate(each.pipeline, 1, "It is your own estimator."),
            TrialRequest(each.pipeline, is_overdue=time_budget.is_over_for_the_first, prune=prune),
        )
        for each in plan.options.own
        if not (plan.pipelines or plan.options.pipelines)
    ]


def _reason_to_give_up(time_budget: TimeBudget, folds: int, first: Fit) -> PruneReason | None:
    seconds = first.clock_seconds * math.ceil((folds - 1) / time_budget.cores)
    if seconds < _CLEARLY_OVER * max(time_budget.left, time_budget.grace_seconds):
        return None
    message = f"Its other folds would take about {seconds:,.0f} s, which the budget does not have."
    return PruneReason("too_slow", message)
