"""Results in the form that `--json` and the API both return. Fields are only ever added."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.executor.results.trial_rows import TrialRow
from pipelore.kg.records import RunStatus
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.profiles.profile import profiled_record
from pipelore.metalearn.recommend.evidence import Evidence
from pipelore.metalearn.recommend.expected_gain import ExpectedGain
from pipelore.metalearn.recommend.task_context import Recommendation, TaskContext
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.library_calls import Estimator
from pipelore.tasks.cases import CaseScore
from pipelore.tasks.metrics import Problem
from pipelore.tasks.sizing import splits_for
from pipelore.tasks.target import Label
from pipelore.tasks.task import Task

if TYPE_CHECKING:
    from pipelore.executor.run import Result


@dataclass(frozen=True, kw_only=True)
class TaskDescription:
    id: str
    name: str
    target: str
    problem: str
    metric: str
    positive: Label | None
    rows: int
    columns: dict[str, str]  # name -> kind
    features: list[str]
    family: str
    patterns: list[str]


@dataclass(frozen=True, kw_only=True)
class RecommendedPipeline:
    pipeline: str
    description: str
    algorithm: str
    expected_seconds: float
    failure_chance: float
    evidence: list[Evidence]
    summary: str
    estimator: Estimator | None
    is_default: bool
    expected_gain: ExpectedGain | None


@dataclass(frozen=True, kw_only=True)
class Recommendations:
    task: TaskDescription
    notices: list[str]
    findings: list[Finding]
    past_tasks: int
    default: Estimator | None  # the model of the reference pipeline, over which gains are measured
    recommendations: list[RecommendedPipeline]
    features: list[DerivedFeature]


@dataclass(frozen=True, kw_only=True)
class Score:
    """The score to expect in one case of new rows."""

    case: str  # "usual", "new_entities", "later_rows" or "without_leak"
    columns: list[str]
    score: float | None
    interval: tuple[float, float] | None
    applies: str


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


@dataclass(frozen=True, kw_only=True)
class Profile:
    """All that a recommendation needs. The target's name is the only word taken from the table."""

    problem: Problem
    rows: int
    profile: dict[str, float]
    metric: str | None = None
    folds: int = 5
    feature_kinds: list[str] = field(default_factory=list)
    # These ids find earlier runs on the same table, or on other versions of it.
    task: str = ""
    table: str = ""
    family: str = ""
    target: str = ""


def of_profile(task: Task) -> Profile:
    return Profile(
        problem=task.problem,
        rows=task.rows,
        profile=profiled_record(task).profile,
        metric=task.metric.name,
        folds=splits_for(task, None, 0).protocol.folds,
        feature_kinds=sorted({column.kind for column in task.columns}),
        task=task.id,
        table=task.table.id,
        family=task.family or task.table.family,
        target=task.target,
    )


def of_recommendations(
    task: Task | None,
    task_context: TaskContext,
    recommendations: Sequence[Recommendation],
    features: Sequence[DerivedFeature] = (),
) -> Recommendations:
    """The document for a list of recommendations. `task` is None if only its profile was sent."""
    return Recommendations(
        task=_of_task(task, task_context),
        notices=[*(task.notices if task else ()), *task_context.notices],
        findings=list(task_context.findings),
        past_tasks=task_context.recommender.neighbours,
        default=task_context.estimator(REFERENCE),
        recommendations=[
            RecommendedPipeline(
                pipeline=each.pipeline,
                description=each.description,
                algorithm=each.algorithm,
                expected_seconds=each.expected_seconds,
                failure_chance=each.failure_chance,
                evidence=list(each.evidence),
                summary=each.summary,
                estimator=each.estimator,
                is_default=each.is_default,
                expected_gain=each.expected_gain,
            )
            for each in recommendations
        ],
        features=list(features),
    )


def of_run(result: "Result") -> RunResult:
    return RunResult(
        task=_of_task(result.plan.task, result.task_context),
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
    )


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


def _of_task(task: Task | None, task_context: TaskContext) -> TaskDescription:
    record = task_context.record
    return TaskDescription(
        id=record.id,
        name=record.name,
        target=record.target,
        problem=record.problem,
        metric=task_context.metric.name,
        positive=task.classes[task.truth.positive] if task and task.problem == "binary" else None,
        rows=record.rows,
        columns=task_context.table.columns,
        features=list(record.features) if task else [],
        family=task_context.table.family,
        patterns=list(record.patterns),
    )
