"""Recommendations as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipelore.checks.findings import Finding
from pipelore.documents.tasks import (
    TargetDescription,
    TaskDescription,
    of_targets,
    of_task,
    of_tasks,
)
from pipelore.executor.targets.merging import merged_findings, merged_sentences
from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.across_targets import merged_features, merged_pipelines
from pipelore.metalearn.recommend.evidence import Evidence
from pipelore.metalearn.recommend.expected_gain import ExpectedGain
from pipelore.metalearn.recommend.task_context import Recommendation, TaskContext
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.library_calls import Estimator
from pipelore.tasks.task import Task
from pipelore.tasks.task_set import TaskSet

Recommended = tuple[TaskContext, Sequence[Recommendation], Sequence[DerivedFeature]]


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


def of_recommendations(
    task: Task | None,
    task_context: TaskContext,
    recommendations: Sequence[Recommendation],
    features: Sequence[DerivedFeature] = (),
) -> Recommendations:
    """The document for a list of recommendations. `task` is None if only its profile was sent."""
    return Recommendations(
        task=of_task(task, task_context),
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
    notices = merged_sentences({name: each[0].notices for name, each in by_target.items()})
    return replace(
        first,
        task=of_tasks(tasks, [each.task for each in own.values()]),
        notices=[*tasks.notices, *notices],
        findings=merged_findings({name: each.findings for name, each in own.items()}),
        past_tasks=max(each.past_tasks for each in own.values()),
        recommendations=list(map(_of_pipeline, pipelines)),
        features=merged_features({name: each.features for name, each in own.items()}),
        targets=[
            TargetRecommendations(
                **vars(each),
                recommendations=own[each.target].recommendations if each.task else [],
                features=own[each.target].features if each.task else [],
            )
            for each in of_targets(tasks, {name: each.task for name, each in own.items()})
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
