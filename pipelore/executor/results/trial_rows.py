"""Trials as the rows that users see. Fields are only ever added."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipelore.executor.ensemble.entries import Entry
    from pipelore.executor.search.state import SearchState
    from pipelore.executor.trials.trial import Trial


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


def live_row(trial: "Trial", state: "SearchState", run_started: float) -> TrialRow:
    """Return the row that is shown as a trial finishes."""
    row, case = _row(trial, state, run_started), state.plan.case
    description = f"For {case.in_words}: {row.description}" if case else row.description
    if trial.splits is not state.leaderboard.splits:
        rows = trial.splits.protocol.trained
        description += f", again on {rows:,} rows" if rows else ", again on other folds"
    return replace(row, description=description)


def final_row(entry: "Entry", weight: float, state: "SearchState", run_started: float) -> TrialRow:
    """Return a pipeline's row in the leaderboard, which sums up all of its trials."""
    return replace(
        _row(entry.lead, state, run_started),
        seconds=round(entry.seconds, 3),
        weight=weight,
        diagnosis=entry.trials[0].outcome.diagnosis,
    )


def _row(trial: "Trial", state: "SearchState", run_started: float) -> TrialRow:
    own = (each.description for each in state.options.own if each.pipeline == trial.pipeline)
    return TrialRow(
        pipeline=trial.pipeline.id,
        description=next(own, None) or state.task_context.describe(trial.pipeline),
        status=trial.outcome.status,
        score=trial.score(state.task_context.metric),
        seconds=round(trial.seconds, 3),
        elapsed=round(trial.ended - run_started, 2),
        cause=trial.cause,
        reason=state.started[trial.pipeline.id].why(),
        diagnosis=trial.outcome.diagnosis,
        case=state.plan.case.kind if state.plan.case else None,
    )
