"""A finished run as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.documents.tasks import (
    TargetDescription,
    TaskDescription,
    of_targets,
    of_task,
    of_tasks,
)
from pipelore.executor.results.trial_rows import TrialRow
from pipelore.executor.targets.merging import merged_sentences
from pipelore.kg.records import RunStatus
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.tasks.cases import CaseScore
from pipelore.tasks.importance import ColumnImportance
from pipelore.tasks.operating_point import OperatingPoint

if TYPE_CHECKING:
    from pipelore.executor.result import Result
    from pipelore.executor.results.row_predictions import RowPredictions
    from pipelore.executor.run_set import Results


@dataclass(frozen=True, kw_only=True)
class Score:
    """The score to expect in one case of new rows."""

    case: str  # "usual", "new_entities", "later_rows" or "without_leak"
    columns: list[str]
    score: float | None
    interval: tuple[float, float] | None
    applies: str


@dataclass(frozen=True, kw_only=True)
class TargetResult(TargetDescription):
    """It has no `run` if the model predicts a constant for it."""

    run: str | None = None
    score: float | None = None
    interval: tuple[float, float] | None = None
    scores: list[Score] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    trials: list[TrialRow] = field(default_factory=list)
    features: list[DerivedFeature] = field(default_factory=list)
    importance: list[ColumnImportance] = field(default_factory=list)
    threshold: float | None = None
    operating_point: OperatingPoint | None = None


@dataclass(frozen=True, kw_only=True)
class PredictedRows:
    """The test rows of a run, and how its validation imitates them."""

    rows: int
    kind: str
    columns: list[str]  # that show of which kind they are
    reason: str
    left_out: list[str]  # the input columns that they lack
    predictions: str | None  # the file in the model's folder, unless predicting failed


@dataclass(frozen=True, kw_only=True)
class RunResult:
    task: TaskDescription
    notices: list[str]
    findings: list[Finding]
    run: str
    score: float | None
    interval: tuple[float, float] | None
    verdicts: list[str]
    decisions: list[str]
    trials: list[TrialRow]
    scores: list[Score] = field(default_factory=list)  # none where there is only one
    case_trials: list[TrialRow] = field(default_factory=list)
    status: RunStatus = "complete"
    latency: float | None = None
    features: list[DerivedFeature] = field(default_factory=list)
    importance: list[ColumnImportance] = field(default_factory=list)  # the largest first
    threshold: float | None = None  # of a binary model, for the rows that `score` is for
    operating_point: OperatingPoint | None = None
    targets: list[TargetResult] = field(default_factory=list)  # none if there is only one
    test: PredictedRows | None = None


def of_run(results: "Results", predictions: "RowPredictions | None" = None) -> RunResult:
    """The document for a run with one target or several, and with its test rows if it had any."""
    document = _of_several(results) if results.is_several else _of_result(results.first)
    notices = dict.fromkeys([*document.notices, *results.own_notices])
    decisions = dict.fromkeys([*document.decisions, *results.own_decisions])
    document = replace(document, notices=list(notices), decisions=list(decisions))
    if (test := results.first.plan.test) is None or predictions is None:
        return document
    predicted = PredictedRows(
        rows=test.count,
        kind=test.comparison.kind,
        columns=list(test.comparison.columns),
        reason=test.comparison.reason,
        left_out=list(test.left_out),
        predictions=next(iter(predictions.artifacts()), None),
    )
    return replace(document, test=predicted, notices=[*document.notices, *predictions.notices])


def of_scores(scores: Sequence[CaseScore]) -> list[Score]:
    return [
        Score(
            case=s.case,
            columns=list(s.columns),
            score=s.score,
            interval=s.interval,
            applies=s.applies,
        )
        for s in scores
    ]


def _of_result(result: "Result") -> RunResult:
    return RunResult(
        task=of_task(result.plan.task, result.task_context),
        notices=result.notices,
        findings=result.findings,
        run=result.record.id,
        score=result.record.score,
        interval=result.record.interval,
        verdicts=list(result.record.verdicts),
        decisions=[each for each in result.record.decisions if each not in result.notices],
        trials=result.leaderboard,
        scores=of_scores(result.record.scores),
        case_trials=result.case_trials,
        status=result.record.status,
        latency=result.record.latency,
        features=result.features,
        importance=list(result.record.importance),
        threshold=point.threshold if (point := result.record.operating_point) else None,
        operating_point=point,
    )


def _of_several(results: "Results") -> RunResult:
    own = {name: _of_result(each) for name, each in results.by_target.items()}
    notices = results.notices
    described = of_targets(results.tasks, {name: each.task for name, each in own.items()})
    copied = {each.name for each in fields(TargetResult)} - {
        e.name for e in fields(TargetDescription)
    }
    return RunResult(
        task=of_tasks(results.tasks, [each.task for each in own.values()]),
        notices=notices,
        findings=results.findings,
        run=results.id,
        score=results.score,
        interval=results.interval,
        verdicts=merged_sentences({name: each.verdicts for name, each in own.items()}),
        decisions=[each for each in results.decisions if each not in notices],
        trials=_named((name, each.trials) for name, each in own.items()),
        case_trials=_named((name, each.case_trials) for name, each in own.items()),
        status=results.status,
        latency=results.latency,
        features=list({e.name: e for each in own.values() for e in each.features}.values()),
        targets=[
            TargetResult(
                **vars(each),
                **{name: getattr(own[each.target], name) for name in copied if each.target in own},
            )
            for each in described
        ],
    )


def _named(trials: Iterable[tuple[str, list[TrialRow]]]) -> list[TrialRow]:
    return [
        replace(row, description=f"{target}: {row.description}")
        for target, rows in trials
        for row in rows
    ]
