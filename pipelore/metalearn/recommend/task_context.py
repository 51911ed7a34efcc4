"""Profile a task and prepare its recommendations, each with a gain, a time and evidence."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelore.checks.findings import Finding
from pipelore.checks.inspection import inspect
from pipelore.checks.sample import Sample
from pipelore.encoders.encoder import Encoder
from pipelore.kg.matching.former_ids import as_stored
from pipelore.kg.records import ModelVersion, TableRecord, TaskRecord
from pipelore.metalearn.features.memory import FeatureMemory
from pipelore.metalearn.features.recommender import FeatureRecommender
from pipelore.metalearn.profiles.profile import profiled_record, table_record
from pipelore.metalearn.recommend.candidates import Restrictions, candidates
from pipelore.metalearn.recommend.default_loss import default_loss
from pipelore.metalearn.recommend.encoding_costs import (
    guessed_encoding_seconds,
    guessed_from_profile,
)
from pipelore.metalearn.recommend.evidence import Evidence, evidence_for
from pipelore.metalearn.recommend.expected_gain import ExpectedGain, expected_gain
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.library_calls import Estimator, estimator_of
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import algorithm_of, describe
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.summaries import summary_of
from pipelore.tables.columns import Column
from pipelore.tasks.metrics import Metric, Objective
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

_STALE = "The network was trained on a task that has since been forgotten. Run `pipelore learn`."
_EMPTY_GRAPH = (
    "The graph holds no solved task that bears on this one, so this is the catalog's default order "
    "and the times are guesses."
)


@dataclass(frozen=True)
class Recommendation:
    """A pipeline recommended for one task."""

    pipeline: str  # its id
    description: str
    algorithm: str
    expected_seconds: float  # of CPU, to encode what it needs and validate it as `run` would
    failure_chance: float
    evidence: tuple[Evidence, ...]
    summary: str  # the description in plain words
    estimator: Estimator | None  # its model under the library's names, unless it is a plug-in's
    is_default: bool  # whether it is the reference pipeline, over which gains are measured
    expected_gain: ExpectedGain | None
    _recipe: tuple[PipelineSpec, tuple[Column, ...], str, int, Objective | None] = field(repr=False)
    _spare: tuple[Column, ...] = field(default=(), repr=False)
    targets: tuple[
        str, ...
    ] = ()  # with several: those whose lists have it. The rest is for the first.

    def build(self) -> "Pipeline":
        """An unfitted scikit-learn pipeline that takes the task's frame and labels as they are."""
        return build(*self._recipe, spare=self._spare)


@dataclass(frozen=True, kw_only=True)
class TaskContext:
    """A task's profile, candidate pipelines and recommender. Making it writes nothing."""

    record: TaskRecord
    table: TableRecord
    metric: Metric
    columns: tuple[Column, ...]  # none if the task came as a profile alone
    pipelines: dict[str, PipelineSpec]
    candidates: list[str]
    seconds: dict[str, float]
    recommender: Recommender
    feature_memory: tuple[FeatureMemory, ModelVersion]
    model_version: str
    notices: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    sample: Sample | None = None  # the rows that the data checks used
    target_spread: float | None = None  # for regression, its standard deviation

    @property
    def first_recommended(self) -> str:
        return max(self.candidates, key=self.recommender.score({}).expected_improvement.__getitem__)

    def recommend(self, top: int, seed: int) -> list[Recommendation]:
        """Pick `top` pipelines greedily, each the best addition to those before it.

        The team's winner on an earlier version is second at the latest, as a run tries it early.
        """
        listed: dict[str, Recommendation] = {}
        setting = self.columns, self.record.problem, seed, self.metric.objective
        encoding = cache(self._encoding_seconds)
        team = self.recommender.earlier_versions.team_pipelines
        winner = next((id for id in team if id in self.candidates), None)
        while len(listed) < min(top, len(self.candidates)):
            predicted = self.recommender.score({}, listed)
            best = max(
                (id for id in self.candidates if id not in listed),
                key=predicted.expected_improvement.__getitem__,
            )
            if listed and winner and winner not in listed:
                best = winner
            encoders = encoders_of(self.pipelines[best], self.record.features.values())
            listed[best] = Recommendation(
                pipeline=best,
                description=self.describe(self.pipelines[best]),
                algorithm=algorithm_of(self.pipelines[best]),
                expected_seconds=float(f"{self.seconds[best] + sum(map(encoding, encoders)):.3g}"),
                failure_chance=round(predicted.failure[best], 3),
                evidence=evidence_for(self.recommender, predicted, best),
                summary=self.summary(self.pipelines[best]),
                estimator=self.estimator(self.pipelines[best]),
                is_default=best == REFERENCE.id,
                expected_gain=self.expected_gain(best),
                _recipe=(self.pipelines[best], *setting),
                _spare=self.sample.task.nameable if self.sample else (),
            )
        return list(listed.values())

    def feature_recommender(self, task: Task) -> FeatureRecommender:
        """For the task itself, or for its arrangement for a case."""
        return FeatureRecommender(*self.feature_memory, task)

    def describe(self, pipeline: PipelineSpec) -> str:
        return describe(pipeline, set(self.record.features.values()))

    def summary(self, pipeline: PipelineSpec) -> str:
        return summary_of(pipeline, self.record.problem, set(self.record.features.values()))

    def estimator(self, pipeline: PipelineSpec) -> Estimator | None:
        return estimator_of(pipeline, self.record.problem, self.metric.objective)

    def expected_gain(self, pipeline: str) -> ExpectedGain | None:
        """What the graph expects of one of `pipelines` before any trial."""
        recommender = self.recommender
        attention = recommender.attention(recommender.score({}), pipeline).sum(axis=1)
        past = recommender.past_tasks
        return expected_gain(past, attention, pipeline, self.metric, self._default_loss)

    @cached_property
    def _default_loss(self) -> float | None:
        return default_loss(self.recommender.past_tasks, self.target_spread)

    def _encoding_seconds(self, encoder: Encoder) -> float:
        if self.sample:
            guessed = guessed_encoding_seconds(self.sample.task, encoder)
        else:
            guessed = guessed_from_profile(self.record.profile, self.record.rows, encoder)
        return guessed * self.recommender.encoding_factor(encoder)


def context_for(
    knowledge_cache: KnowledgeCache,
    task: Task,
    protocol: Protocol,
    restrictions: Restrictions,
    *,
    checks_data: bool = True,
) -> TaskContext:
    """Check and profile `task`, and build its context."""
    task = as_stored(task, knowledge_cache.store)
    sample = Sample.of(task)
    findings = tuple(inspect(sample)) if checks_data else ()
    record, table = (
        profiled_record(task, findings=findings),
        table_record(task, knowledge_cache.store),
    )
    task_context = context_for_profile(
        knowledge_cache,
        record,
        table,
        task.metric,
        protocol,
        restrictions,
        task.nameable,
        _description_of(task),
    )
    spread = None if task.classes else _spread_of(task.truth)
    return replace(
        task_context, columns=task.columns, findings=findings, sample=sample, target_spread=spread
    )


def _description_of(task: Task) -> str | None:
    if not task.options.describe:
        return None
    from pipelore.descriptions.reading import subject_of

    return subject_of(task.options.describe)


def _spread_of(truth: Truth) -> float:
    unit = np.ptp(truth.y) or 1.0  # divided out first, so that no square overflows or vanishes
    scaled = truth.y / unit
    return float(unit * np.sqrt(truth.mean((scaled - truth.mean(scaled)) ** 2)))


def context_for_profile(
    knowledge_cache: KnowledgeCache,
    record: TaskRecord,
    table: TableRecord,
    metric: Metric,
    protocol: Protocol,
    restrictions: Restrictions,
    spare: tuple[Column, ...] = (),
    description: str | None = None,
) -> TaskContext:
    """Build the context of a task that has been profiled already."""
    pipelines, data = knowledge_cache.for_problem(
        record.problem, metric.name, record.features.values()
    )
    recommender = Recommender(
        data, record, table.family, restrictions.allowed_algorithms(), description
    )
    kinds: dict[str, Any] = record.features
    columns = [Column(name, kind) for name, kind in kinds.items()]
    version, feature_memory = data.scorer.version, knowledge_cache.for_features()
    notices = {
        _EMPTY_GRAPH: not recommender.neighbours,
        _STALE: version.is_stale or feature_memory[1].is_stale,
    }
    return TaskContext(
        record=record,
        table=table,
        metric=metric,
        columns=(),
        pipelines=pipelines,
        candidates=candidates(record.problem, pipelines, restrictions, columns, spare),
        seconds=recommender.expected_seconds(protocol),
        recommender=recommender,
        feature_memory=feature_memory,
        model_version=version.id,
        notices=tuple(notice for notice, applies in notices.items() if applies),
    )
