"""From a task and a graph to a list of pipelines, each with its expected time and its evidence."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pipelore.checks.findings import Finding
from pipelore.checks.inspection import inspect
from pipelore.checks.sample import Sample
from pipelore.kg.former_ids import as_stored
from pipelore.kg.records import TableRecord, TaskRecord
from pipelore.metalearn.adviser import Adviser, Evidence
from pipelore.metalearn.candidates import Restrictions, candidates
from pipelore.metalearn.library import Library
from pipelore.metalearn.profile import profiled_record, table_record
from pipelore.pipelines.build import build
from pipelore.pipelines.registry import algorithm_of, describe
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column
from pipelore.tables.metrics import Metric, Objective
from pipelore.tables.protocol import Protocol
from pipelore.tables.task import Task

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

_STALE = "The network was trained on a task that has since been forgotten. Run `pipelore learn`."
_EMPTY_GRAPH = (
    "The graph holds no solved task that bears on this one, so this is the catalog's default order "
    "and the times are guesses."
)


@dataclass(frozen=True)
class Recommendation:
    """A pipeline that is worth trying on one task."""

    pipeline: str  # its id
    description: str
    algorithm: str
    expected_seconds: float  # of CPU, to validate it as `run` would
    failure_chance: float
    evidence: tuple[Evidence, ...]
    _recipe: tuple[PipelineSpec, tuple[Column, ...], str, int, Objective | None] = field(repr=False)

    def build(self) -> "Pipeline":
        """An unfitted scikit-learn pipeline that takes the task's frame and labels as they are."""
        return build(*self._recipe)


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """What the graph knows that bears on one task. Making it writes nothing."""

    record: TaskRecord
    table: TableRecord
    metric: Metric
    columns: tuple[Column, ...]  # none if the task came as a profile alone
    pipelines: dict[str, PipelineSpec]
    candidates: list[str]
    seconds: dict[str, float]
    adviser: Adviser
    model_version: str
    notices: tuple[str, ...]
    findings: tuple[Finding, ...] = ()
    sample: Sample | None = None  # that the checks looked at, with what they worked out

    @property
    def first_recommended(self) -> str:
        return max(self.candidates, key=self.adviser.advise({}).worth.__getitem__)

    def recommend(self, top: int, seed: int) -> list[Recommendation]:
        """Each is the best to add to those before it, so the list holds no near copies."""
        listed: dict[str, Recommendation] = {}
        setting = self.columns, self.record.problem, seed, self.metric.objective
        while len(listed) < min(top, len(self.candidates)):
            advice = self.adviser.advise({}, listed)
            best = max(
                (id for id in self.candidates if id not in listed), key=advice.worth.__getitem__
            )
            listed[best] = Recommendation(
                pipeline=best,
                description=self.describe(self.pipelines[best]),
                algorithm=algorithm_of(self.pipelines[best]),
                expected_seconds=float(f"{self.seconds[best]:.3g}"),
                failure_chance=round(advice.failure[best], 3),
                evidence=self.adviser.evidence(advice, best),
                _recipe=(self.pipelines[best], *setting),
            )
        return list(listed.values())

    def describe(self, pipeline: PipelineSpec) -> str:
        return describe(pipeline, set(self.record.features.values()))


def brief(library: Library, task: Task, protocol: Protocol, restrictions: Restrictions) -> Briefing:
    task = as_stored(task, library.store)
    findings = tuple(inspect(sample := Sample.of(task)))
    record, table = profiled_record(task, findings=findings), table_record(task, library.store)
    briefing = brief_profile(library, record, table, task.metric, protocol, restrictions)
    return replace(briefing, columns=task.columns, findings=findings, sample=sample)


def brief_profile(
    library: Library,
    record: TaskRecord,
    table: TableRecord,
    metric: Metric,
    protocol: Protocol,
    restrictions: Restrictions,
) -> Briefing:
    pipelines, knowledge = library.shelf(record.problem, metric.name)
    adviser = Adviser(knowledge, record, table.family, restrictions.allowed_algorithms())
    version = knowledge.scorer.version
    notices = {_EMPTY_GRAPH: not adviser.neighbours, _STALE: version.is_stale}
    return Briefing(
        record=record,
        table=table,
        metric=metric,
        columns=(),
        pipelines=pipelines,
        candidates=candidates(record.problem, pipelines, restrictions),
        seconds=adviser.expected_seconds(protocol),
        adviser=adviser,
        model_version=version.id,
        notices=tuple(notice for notice, applies in notices.items() if applies),
    )
