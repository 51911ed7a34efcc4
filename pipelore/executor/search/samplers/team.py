"""Try the team's own pipelines early, where they did well on an earlier version of the table."""

from collections.abc import Sequence
from itertools import islice

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.state import SearchState


class TeamSampler:
    """Its candidates have no reason of their own, so the graph's evidence names the version."""

    def propose(self, state: SearchState, seconds: float) -> Sequence[Candidate]:
        context, config = state.task_context, state.config
        ids = context.recommender.earlier_versions.team_pipelines
        allowed = islice((id for id in ids if id in context.candidates), config.most_team_pipelines)
        waiting = (Candidate(context.pipelines[id], 1) for id in allowed if state.is_untried(id))
        return state.affordable(waiting, config.team_share * seconds)
