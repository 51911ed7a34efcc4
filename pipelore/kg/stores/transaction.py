"""The operations that a database must provide to hold a graph. The rules are in `changes`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal
from uuid import uuid4

from msgspec import Struct

from pipelore.kg.kinds import R, RecordKind
from pipelore.kg.records import Help, Stats, Suit

Selector = Literal["id", "task"]
Similarity = tuple[str, str, float]  # from a task, to a task, weight


class StoredRecord(Struct, frozen=True):
    """A record on its way into the database."""

    record: Any
    document: bytes
    is_new: bool


class Transaction(ABC):
    """A view of the graph. One that writes excludes every other writer until it ends."""

    @abstractmethod
    def documents(
        self, kind: RecordKind[Any], by: Selector, values: list[str] | None
    ) -> Iterable[bytes | str]:
        """The documents whose id or task is among `values`, or all of them, in any order.

        Outcomes and screenings are selected by task, runs by either, and the other kinds by id.
        """

    @abstractmethod
    def put(self, kind: RecordKind[Any], entries: Sequence[StoredRecord]) -> None:
        """Add or overwrite records, all of whose references are already stored."""

    @abstractmethod
    def delete_task(self, task: str, table: str) -> None:
        """Delete a task and all that refers to it, and `table` if no task is left on it."""

    @abstractmethod
    def delete_from(self, source: str, tasks: Sequence[str]) -> None:
        """Delete the outcomes and screenings that `source` gave these tasks."""

    @abstractmethod
    def delete_nodes(self, kind: RecordKind[Any], ids: Sequence[str]) -> None:
        """Delete pipelines, operators or protocols to which nothing refers."""

    @abstractmethod
    def outcome_counts(self, by: Literal["source", "pipeline", "protocol"]) -> dict[str, int]: ...

    @abstractmethod
    def screening_values(self, field: Literal["source", "protocol"]) -> set[str]:
        """The values that the screenings have in this field."""

    @abstractmethod
    def tasks_from(self, source: str) -> list[str]:
        """The tasks that have an outcome or a screening from `source`."""

    @abstractmethod
    def set_suits(self, suits: Sequence[Suit]) -> None: ...

    @abstractmethod
    def suits(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def set_helps(self, helps: Sequence[Help]) -> None: ...

    @abstractmethod
    def helps(self) -> list[dict[str, Any]]: ...

    @abstractmethod
    def set_similar(self, tasks: Sequence[str], edges: Sequence[Similarity]) -> None: ...

    @abstractmethod
    def similar(self, tasks: list[str] | None) -> list[Similarity]: ...

    @abstractmethod
    def stamp(self, revision: str, tasks: Collection[str], tables: Collection[str]) -> None:
        """Give `revision` to the graph, to `tasks` and to every task on one of `tables`."""

    @abstractmethod
    def revision(self) -> str: ...

    @abstractmethod
    def task_revisions(self) -> dict[str, str]: ...

    @abstractmethod
    def stats(self) -> Stats: ...

    def records(
        self, kind: RecordKind[R], values: Collection[str] | None = None, *, by: Selector = "id"
    ) -> list[R]:
        """The records behind `documents`, sorted by id."""
        if values is not None and not values:
            return []
        documents = self.documents(kind, by, None if values is None else sorted(set(values)))
        return sorted(map(kind.decode, documents), key=kind.id_of)


def new_revision() -> str:
    """A random revision token."""
    # A counter would be shared by two copies of one graph that have since gone different ways.
    return uuid4().hex
