"""Trials as the rows that users see. Fields are only ever added."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipelore.executor.trials import Trial
    from pipelore.metalearn.recommender import Briefing


@dataclass(frozen=True, kw_only=True)
class TrialRow:
    pipeline: str
    description: str
    status: str
    score: float | None
    seconds: float
    weight: float = 0.0
    cause: str | None  # why it is not complete
    reason: str  # why it was tried
    diagnosis: str | None


def row_of(trial: "Trial", briefing: "Briefing", reason: str) -> TrialRow:
    return TrialRow(
        pipeline=trial.pipeline.id,
        description=briefing.describe(trial.pipeline),
        status=trial.outcome.status,
        score=trial.score(briefing.metric),
        seconds=round(trial.outcome.seconds, 3),
        cause=trial.cause,
        reason=reason,
        diagnosis=trial.outcome.diagnosis,
    )
