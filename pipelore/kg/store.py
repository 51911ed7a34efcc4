"""The interface of a store. `tests/kg/test_store.py` checks it on each back end."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Self

from pipelore.kg.records import (
    Batch,
    Help,
    ModelVersion,
    OperatorRecord,
    Outcome,
    PipelineRecord,
    RunRecord,
    ScreeningRecord,
    Stats,
    Suit,
    TableRecord,
    TaskRecord,
)
from pipelore.tasks.protocol import Protocol

# Version 2 added screenings. A graph of version 1 stays so until one is written to it.
SCHEMA_VERSION = 2


class Store(ABC):
    """A knowledge graph that several processes may read and write at once.

    Opening a store creates its schema if need be and refuses a newer one. Reads return records
    exactly as they were written, sorted by id, and skip ids that the graph lacks; `None` asks for
    all. Trouble with the storage itself is raised as a `GraphError`.
    """

    location: str
    """Where the graph is, fit for messages and cache keys: absolute, and with no password."""

    @abstractmethod
    def write(self, batch: Batch, *, replace: bool = True) -> None:
        """Store all of `batch` durably, or none of it.

        An outcome replaces a stored one only if it `supersedes` it. Other records and settings
        replace those of the same id, or with `replace=False` leave them alone. A write that
        changes nothing leaves every revision as it was. A record that refers to a table, task,
        operator, pipeline or protocol found neither in the graph nor in the batch is an error.
        """

    @abstractmethod
    def set_blend(self, task: str, protocol: str, weights: Mapping[str, float]) -> None:
        """Give each outcome under `task` and `protocol` its pipeline's weight, or else None."""

    @abstractmethod
    def forget(self, task: str) -> None:
        """Remove a task, all that refers to it, and its table if no other task is on it.

        The model versions that were trained on it become stale.
        """

    @abstractmethod
    def forget_source(self, source: str) -> None:
        """Remove the outcomes and screenings of `source`.

        An outcome that another source shares, such as the reference's, passes to that one. The
        tasks and ingested pipelines that are left without any go too. It works in parts, and doing
        it again finishes one that was interrupted.
        """

    @abstractmethod
    def sources(self) -> dict[str, int]:
        """How many outcomes came from each source: 0 if it has only pipelines or screenings."""

    @abstractmethod
    def set_suits(self, suits: Sequence[Suit]) -> None:
        """Replace every SUITS edge. Derived edges have no revision and are not in snapshots."""

    @abstractmethod
    def suits(self) -> list[Suit]: ...

    @abstractmethod
    def set_helps(self, helps: Sequence[Help]) -> None:
        """Replace every HELPS edge."""

    @abstractmethod
    def helps(self) -> list[Help]: ...

    @abstractmethod
    def set_similar(self, weights: Mapping[str, Mapping[str, float]]) -> None:
        """Replace the SIMILAR_TO edges that leave these tasks. Unknown tasks are skipped."""

    @abstractmethod
    def similar(self, tasks: Collection[str] | None = None) -> dict[str, dict[str, float]]:
        """For each of these tasks that has such edges, the weight of each task they lead to."""

    @abstractmethod
    def revision(self) -> str:
        """An opaque token, new after each change and never shared by graphs that differ."""

    @abstractmethod
    def task_revisions(self) -> dict[str, str]:
        """For each task, the revision of the last change to it, its table, outcomes or screenings.

        Comparing two answers tells a reader what changed in between, even if the graph was
        meanwhile restored from a backup or replaced by another.
        """

    @abstractmethod
    def tables(self, ids: Collection[str] | None = None) -> list[TableRecord]: ...

    @abstractmethod
    def tasks(self, ids: Collection[str] | None = None) -> list[TaskRecord]: ...

    @abstractmethod
    def outcomes(self, tasks: Collection[str] | None = None) -> list[Outcome]: ...

    @abstractmethod
    def screenings(self, tasks: Collection[str] | None = None) -> list[ScreeningRecord]: ...

    @abstractmethod
    def runs(self, tasks: Collection[str] | None = None) -> list[RunRecord]: ...

    @abstractmethod
    def operators(self) -> list[OperatorRecord]: ...

    @abstractmethod
    def pipelines(self) -> list[PipelineRecord]: ...

    @abstractmethod
    def protocols(self) -> list[Protocol]: ...

    @abstractmethod
    def model_versions(self, ids: Collection[str] | None = None) -> list[ModelVersion]: ...

    @abstractmethod
    def settings(self) -> dict[str, str]: ...

    @abstractmethod
    def stats(self) -> Stats: ...

    @abstractmethod
    def close(self) -> None: ...

    def without_retries(self) -> AbstractContextManager[None]:
        """A context in which calls fail quickly if the server is down or the graph is locked."""
        return nullcontext()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
