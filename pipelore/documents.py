"""Results in the form that `--json` and the API both return. Fields are only ever added."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.executor.results.trial_rows import TrialRow
from pipelore.explaining import targets
from pipelore.kg.records import RunStatus
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.profiles.profile import profiled_record
from pipelore.metalearn.recommend.across_targets import merged_features, merged_pipelines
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
from pipelore.tasks.task_set import MICRO_F1, TaskSet

if TYPE_CHECKING:
    from pipelore.executor.results.row_predictions import RowPredictions
    from pipelore.executor.run import Result
    from pipelore.executor.run_set import Results

MIXED = "mixed"  # as the problem or the metric of several targets that differ in it

Recommended = tuple[TaskContext, Sequence[Recommendation], Sequence[DerivedFeature]]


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
    # In the list for several targets: those whose own lists have it. The rest is for the first.
    targets: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class TargetDescription:
    """One of several targets. One from which nothing can be learned has no task and no metric."""

    target: str
    problem: str
    task: str | None = None
    metric: str | None = None
    positive: Label | None = None
    rows: int = 0


@dataclass(frozen=True, kw_only=True)
class TargetRecommendations(TargetDescription):
    recommendations: list[RecommendedPipeline] = field(default_factory=list)
    features: list[DerivedFeature] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Recommendations:
    task: TaskDescription
    notices: list[str]
    findings: list[Finding]
    past_tasks: int
    default: Estimator | None  # the model of the reference pipeline, over which gains are measured
    recommendations: list[RecommendedPipeline]
    features: list[DerivedFeature]
    targets: list[TargetRecommendations] = field(default_factory=list)  # none if there is only one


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
    targets: list[TargetResult] = field(default_factory=list)  # none if there is only one
    test: PredictedRows | None = None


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
        recommendations=list(map(_of_pipeline, recommendations)),
        features=list(features),
    )


def of_recommendations_for(tasks: TaskSet, by_target: Mapping[str, Recommended]) -> Recommendations:
    """For one target or several. With several, the lists at the top merge those of the targets."""
    own = {task.target: of_recommendations(task, *by_target[task.target]) for task in tasks.tasks}
    first = next(iter(own.values()))
    if not tasks.is_several:
        return first
    pipelines = merged_pipelines({name: each[1] for name, each in by_target.items()})
    notices = targets.merged_sentences({name: each[0].notices for name, each in by_target.items()})
    return replace(
        first,
        task=_of_tasks(tasks, [each.task for each in own.values()]),
        notices=[*tasks.notices, *notices],
        findings=targets.merged_findings({name: each.findings for name, each in own.items()}),
        past_tasks=max(each.past_tasks for each in own.values()),
        recommendations=list(map(_of_pipeline, pipelines)),
        features=merged_features({name: each.features for name, each in own.items()}),
        targets=[
            TargetRecommendations(
                **vars(each),
                recommendations=own[each.target].recommendations if each.task else [],
                features=own[each.target].features if each.task else [],
            )
            for each in _of_targets(tasks, {name: each.task for name, each in own.items()})
        ],
    )


def _of_pipeline(each: Recommendation) -> RecommendedPipeline:
    return RecommendedPipeline(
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
        targets=list(each.targets),
    )


def of_run(results: "Results", predictions: "RowPredictions | None" = None) -> RunResult:
    """The document for a run with one target or several, and with its test rows if it had any."""
    document = _of_several(results) if results.is_several else _of_result(results.first)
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


def _of_result(result: "Result") -> RunResult:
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


def _of_several(results: "Results") -> RunResult:
    own, notices = (
        {name: _of_result(each) for name, each in results.by_target.items()},
        results.notices,
    )
    described = _of_targets(results.tasks, {name: each.task for name, each in own.items()})
    copied = ("run", "score", "interval", "scores", "verdicts", "decisions", "trials", "features")
    return RunResult(
        task=_of_tasks(results.tasks, [each.task for each in own.values()]),
        notices=notices,
        findings=targets.findings_of(results),
        run=results.id,
        score=results.score,
        interval=results.interval,
        verdicts=targets.merged_sentences({name: each.verdicts for name, each in own.items()}),
        decisions=[each for each in results.decisions if each not in notices],
        trials=_named((name, each.trials) for name, each in own.items()),
        case_trials=_named((name, each.case_trials) for name, each in own.items()),
        status="stopped"
        if results.was_stopped
        else ("complete" if results.meets_latency else "too_slow"),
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


def _of_tasks(tasks: TaskSet, described: Sequence[TaskDescription]) -> TaskDescription:
    """What the targets have in common. The id is the first one's, as the graph has one for each."""
    first = described[0]

    def is_shared(name: str) -> bool:
        return all(getattr(each, name) == getattr(first, name) for each in described)

    return replace(
        first,
        name=targets.name_of(tasks),
        target=", ".join(tasks.targets),
        problem=first.problem if is_shared("problem") else MIXED,
        metric=MICRO_F1 if tasks.is_pooled else first.metric if is_shared("metric") else MIXED,
        positive=first.positive if is_shared("positive") else None,
        rows=max(each.rows for each in described),
        patterns=[name for name in first.patterns if all(name in e.patterns for e in described)],
    )


def _of_targets(
    tasks: TaskSet, described: Mapping[str, TaskDescription]
) -> list[TargetDescription]:
    problems = {each.target: each.problem for each in tasks.tasks}
    problems |= {each.target: each.problem for each in tasks.constants}
    return [
        TargetDescription(
            target=name,
            problem=own.problem,
            task=own.id,
            metric=own.metric,
            positive=own.positive,
            rows=own.rows,
        )
        if (own := described.get(name))
        else TargetDescription(target=name, problem=problems[name])
        for name in tasks.targets
    ]
