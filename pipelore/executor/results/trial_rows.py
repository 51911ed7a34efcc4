"""Trials as the rows that users see. Fields are only ever added."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipelore.executor.ensemble.entries import Entry
    from pipelore.executor.search.schedulers import SearchState
    from pipelore.executor.trials.trial import Trial
    from pipelore.metalearn.recommend.task_context import TaskContext


@dataclass(frozen=True, kw_only=True)
class TrialRow:
    pipeline: str
    description: str
    status: str
    score: float | None
    seconds: float
    elapsed: float  # from the run's start until it had this score
    weight: float = 0.0
    cause: str | None  # why it is not complete
    reason: str  # why it was tried
    diagnosis: str | None
    case: str | None = None  # the kind of new rows that its folds imitate, if not the usual

    @property
    def spelt_score(self) -> str:
        if self.score is not None:
            return f"{self.score:#.5g}".removesuffix(".")
        words = {"complete": "undefined", "partial": "dropped"}
        return words.get(self.status, self.status.replace("_", " "))


def live_row(trial: "Trial", task_context: "TaskContext", state: "SearchState") -> TrialRow:
    row = _row(trial, task_context, state)
    if trial.splits is state.leaderboard.splits:
        return row
    rows = trial.splits.protocol.trained
    again = f"on {rows:,} rows" if rows else "on other folds"
    return replace(row, description=f"{row.description}, again {again}")


def final_row(
    entry: "Entry", weight: float, task_context: "TaskContext", state: "SearchState"
) -> TrialRow:
    return replace(
        _row(entry.lead, task_context, state),
        seconds=round(entry.seconds, 3),
        weight=weight,
        diagnosis=entry.trials[0].outcome.diagnosis,
    )


def _row(trial: "Trial", task_context: "TaskContext", state: "SearchState") -> TrialRow:
    return TrialRow(
        pipeline=trial.pipeline.id,
        description=task_context.describe(trial.pipeline),
        status=trial.outcome.status,
        score=trial.score(task_context.metric),
        seconds=round(trial.outcome.seconds, 3),
        elapsed=round(trial.ended - state.time_budget.started, 2),
        cause=trial.cause,
        reason=state.expert.taken[trial.pipeline.id].why(),
        diagnosis=trial.outcome.diagnosis,
    )
