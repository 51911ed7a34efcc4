"""The interface of an ingestion source: a `Source` has parts, and each part yields items."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.ingest.code.contents import CodeContents
from pipelore.ingest.translate.metrics import MetricScale
from pipelore.kg.records import PipelineRecord, Status, TaskRecord
from pipelore.tables.io.files import File
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task

if TYPE_CHECKING:
    from pipelore.features.screening import Screening


@dataclass(frozen=True, kw_only=True)
class ExternalTask:
    """A task known from another tool's results, whose table Pipelore has not read."""

    key: str  # tells it from every other task of any source
    name: str
    problem: str = "unknown"
    target: str = ""
    qualities: Mapping[str, float] = field(default_factory=dict)  # under the source's own names
    aliases: Sequence[str] = ()
    family: str | None = None  # unless an alias shows it to be of another
    provenance: Mapping[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return content_id("unseen", self.key)


class ExternalResult(NamedTuple):
    """What another tool measured of one pipeline. `Measured` adds the task and protocol."""

    pipeline: PipelineRecord
    status: Status
    scores: dict[str, tuple[float | None, ...]]
    seconds: float = 0.0
    error: str | None = None


class LiveEstimator(NamedTuple):
    """An estimator object that was handed over in Python."""

    estimator: Any
    inputs: pd.DataFrame  # the task's rows, as it expects them


class Measured(NamedTuple):
    """Results on one task under one protocol, which can therefore be ranked together.

    If the task is a `Task`, its table is at hand, and the best of them are also measured here.
    """

    task: Task | ExternalTask | TaskRecord  # the last is in the graph already
    protocol: Protocol
    results: Sequence[ExternalResult]
    objects: Mapping[str, LiveEstimator] = {}  # by id, for pipelines that cannot run as data


class ToMeasure(NamedTuple):
    """Pipelines that came with a table and no result, to be measured beside the reference."""

    task: Task
    pipelines: Sequence[PipelineRecord]  # the most promising first, whether they can run or not
    objects: Mapping[str, LiveEstimator] = {}  # as in `Measured`


class Screened(NamedTuple):
    """The derived columns of a team's own code, as they were measured on a task."""

    task: Task
    screening: "Screening"


class TaskToSolve(NamedTuple):
    """A task on which to measure the catalog."""

    task: Task
    aliases: Sequence[str] = ()
    provenance: Mapping[str, str] | None = None


class Suggested(NamedTuple):
    """A pipeline that came with no result."""

    pipeline: PipelineRecord


@dataclass(frozen=True)
class Rejected:
    """A record that could not be read: where it is, and why."""

    place: str
    message: str


class Notice(NamedTuple):
    message: str


Item = Measured | ToMeasure | Screened | TaskToSolve | Suggested | CodeContents | Rejected | Notice


class SourcePart(NamedTuple):
    """A unit of reading and of progress. A `PipeloreError` in one does not stop the others."""

    place: str
    read: Callable[[], Iterable[Item]]


@dataclass(frozen=True)
class Source:
    name: str  # kept with each outcome, so that the batch can be removed
    parts: Sequence[SourcePart]
    notices: Sequence[str] = ()
    budget: float | None = None  # CPU seconds for measuring on each task, if not the default


def external_protocol(origin: str, scale: MetricScale, folds: int = 1) -> Protocol:
    """The protocol of results that `origin` measured by one metric."""
    return Protocol(
        scheme="outside",
        folds=folds,
        rows=0,
        seed=0,
        origin=origin,
        metric=scale.metric,
        higher_is_better=scale.higher_is_better,
    )


def source_name(given: str | None, default: str) -> str:
    """The name of the batch: the user's, if it is allowed, or else `default`."""
    if given is None:
        return default
    if not isinstance(given, str) or given.strip() in ("", "run", "starter"):
        raise PipeloreError(f"A batch cannot be named {given!r}. Choose another --source.")
    return given.strip()


def with_folder(file: File) -> str:
    """The file's name with its folder's, since many projects have a `results.csv`."""
    folder = f"{file.expanduser().resolve().parent.name}/" if isinstance(file, Path) else ""
    return folder + file.name
