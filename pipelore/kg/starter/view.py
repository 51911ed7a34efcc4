"""Read a graph as if the starter knowledge were in it, without taking the time to write it."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from pipelore.identity import content_id
from pipelore.kg import kinds
from pipelore.kg.kinds import R, RecordKind, records_in
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import read_up_to_screenings
from pipelore.kg.starter import (
    OUTCOME_FILES,
    SCREENING_FILES,
    read_starter,
    record_choice,
    starter_files,
)
from pipelore.kg.stores.transaction import Selector, Transaction
from pipelore.kg.stores.transactional import T, TransactionalStore

# These are slow to read and often not needed.
_RESULT_FILES: dict[RecordKind[Any], str] = {
    kinds.OUTCOME: OUTCOME_FILES,
    kinds.SCREENING: SCREENING_FILES,
}


class StarterView(TransactionalStore):
    """A store whose reads include the starter's records. Writes and counts are the graph's own."""

    def __init__(self, store: TransactionalStore, lacking: dict[Path, str]) -> None:
        """`lacking` has the digest of each starter file that is not in the graph yet."""
        self._store, self.location = store, store.location
        self._revision = content_id(*lacking.values())
        self._results: dict[RecordKind[Any], dict[str, list[Any]]] = {}

    def write(self, batch: Batch, *, replace: bool = True) -> None:
        # A graph that has tasks and no such record would be taken to have declined the starter.
        record_choice(self._store, wanted=True)
        self._store.write(batch, replace=replace)

    def revision(self) -> str:
        return self._store.revision() + self._revision

    def task_revisions(self) -> dict[str, str]:
        own = self._store.task_revisions()
        return own | {task.id: own.get(task.id, "") + self._revision for task in self._rest.tasks}

    def without_retries(self) -> AbstractContextManager[None]:
        return self._store.without_retries()

    def close(self) -> None:
        self._store.close()

    def _transact(self, work: Callable[[Transaction], T], *, writes: bool) -> T:
        return self._store._transact(work, writes=writes)

    def _records(
        self, kind: RecordKind[R], values: Collection[str] | None = None, *, by: Selector = "id"
    ) -> list[R]:
        wanted = None if values is None else set(values)
        packaged: list[Any]
        if kind in _RESULT_FILES:
            tasks = {task.id for task in self._rest.tasks if wanted is None or task.id in wanted}
            packaged = [each for task in tasks for each in self._by_task(kind).get(task, ())]
        else:
            packaged = records_in(self._rest, kind)
            packaged = [each for each in packaged if wanted is None or kind.id_of(each) in wanted]
        # As in a fill, the first file that has a record decides.
        found = {kind.id_of(each): each for each in reversed(packaged)}
        found |= {kind.id_of(each): each for each in self._store._records(kind, values, by=by)}
        return [found[id] for id in sorted(found)]

    @cached_property
    def _rest(self) -> Batch:
        """Everything but the outcomes and screenings."""
        files = [file for file in starter_files() if not file.match(OUTCOME_FILES)]
        batches = list(read_starter(self._store, files, read_up_to_screenings))
        records: dict[str, Any] = {
            kind.plural: [record for batch in batches for record in records_in(batch, kind)]
            for kind in kinds.KINDS
            if kind is not kinds.SETTING
        }
        return Batch(**records)

    def _by_task(self, kind: RecordKind[Any]) -> dict[str, list[Any]]:
        if kind not in self._results:
            by_task: dict[str, list[Any]] = {}
            files = [file for file in starter_files() if file.match(_RESULT_FILES[kind])]
            for batch in read_starter(self._store, files):
                for record in records_in(batch, kind):
                    by_task.setdefault(record.task, []).append(record)
            self._results[kind] = by_task
        return self._results[kind]
