"""What an ingestion tells its user. Fields are only ever added."""

from collections import defaultdict
from dataclasses import dataclass, field

from pipelore.errors import counted, listed
from pipelore.ingest.code.contents import CodeContents
from pipelore.ingest.source import Rejected
from pipelore.kg.records import Status

_MOST_NAMED = 2


@dataclass(frozen=True, kw_only=True)
class CannotRun:
    """The pipelines that cannot run here for one reason."""

    reason: str
    count: int
    pipelines: list[str]  # the descriptions of the first few

    def __str__(self) -> str:
        named = listed(self.pipelines[:_MOST_NAMED])
        which = f"{counted(self.count, 'pipeline')}, such as {named}"
        return f"Cannot run {which if self.count > _MOST_NAMED else named}. {self.reason}"


@dataclass(frozen=True, kw_only=True)
class ComparedPipeline:
    pipeline: str
    description: str
    status: Status
    score: float | None  # as measured here
    claimed: float | None  # by the other tool, if in the same metric


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Outside pipelines and the reference, measured on the same folds of one task."""

    task: str
    name: str
    metric: str
    reference: float | None
    recommended: ComparedPipeline | None  # the catalog's first choice for the task
    pipelines: list[ComparedPipeline]  # the best first
    verdict: str


@dataclass(frozen=True)
class NamedTask:
    id: str
    name: str


@dataclass
class Report:
    """What an ingestion added or, in a dry run, would add."""

    source: str
    dry_run: bool
    tasks: int = 0
    outcomes: int = 0
    unfinished: int = 0  # of those, so that they are never ranked
    measured: int = 0  # of those, here and beside another tool's results
    repeats: int = 0  # results that were averaged with another of the same pipeline
    known: int = 0  # outcomes that the graph had
    differing: int = 0  # of those, with other scores
    pipelines: int = 0
    runnable: int = 0  # of those pipelines
    task_list: list[NamedTask] = field(default_factory=list)  # the first hundred
    cannot_run: list[CannotRun] = field(default_factory=list)  # whether they are new or not
    comparisons: list[Comparison] = field(default_factory=list)
    code: list[CodeContents] = field(default_factory=list)  # for each notebook or script
    errors: list[Rejected] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def left_out(self) -> list[str]:
        """The `errors` as sentences, one for all that have the same message."""
        places = defaultdict(list)
        for error in self.errors:
            places[error.message].append(error.place)
        return [
            f"Left out {first}{f' and {len(others):,} more' * bool(others)}: {message}"
            for message, (first, *others) in places.items()
        ]
