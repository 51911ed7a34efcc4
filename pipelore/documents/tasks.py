"""A task, its targets and its profile as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipelore.metalearn.profiles.profile import profiled_record
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.tasks.metrics import Problem
from pipelore.tasks.sizing import splits_for
from pipelore.tasks.target import Label
from pipelore.tasks.task import Task
from pipelore.tasks.task_set import MICRO_F1, TaskSet

MIXED = "mixed"  # as the problem or the metric of several targets that differ in it


@dataclass(frozen=True)
class TableLink:
    """A related table's column that matches one of `other`, or with none of the main table."""

    table: str
    column: str
    other: str | None
    other_column: str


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
    links: list[TableLink] = field(default_factory=list)
    cutoffs: list[str] = field(default_factory=list)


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


def of_task(task: Task | None, task_context: TaskContext) -> TaskDescription:
    record, joined = task_context.record, task.joined if task else None
    links = joined.links if joined else ()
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
        links=[TableLink(e.table, e.column, e.other or None, e.other_column) for e in links],
        cutoffs=list(joined.cutoffs) if joined else [],
    )


def of_tasks(tasks: TaskSet, described: Sequence[TaskDescription]) -> TaskDescription:
    """What the targets have in common. The id is the first one's, as the graph has one for each."""
    first = described[0]

    def is_shared(name: str) -> bool:
        return all(getattr(each, name) == getattr(first, name) for each in described)

    return replace(
        first,
        name=tasks.name,
        target=", ".join(tasks.targets),
        problem=first.problem if is_shared("problem") else MIXED,
        metric=MICRO_F1 if tasks.is_pooled else first.metric if is_shared("metric") else MIXED,
        positive=first.positive if is_shared("positive") else None,
        rows=max(each.rows for each in described),
        patterns=[name for name in first.patterns if all(name in e.patterns for e in described)],
    )


def of_targets(tasks: TaskSet, described: Mapping[str, TaskDescription]) -> list[TargetDescription]:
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
