"""An implementation of `Store` for any database that can run a `Transaction`."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TypeVar

import msgspec

from pipelore.errors import GraphError
from pipelore.kg import kinds
from pipelore.kg.gc_pause import gc_paused
from pipelore.kg.kinds import R, RecordKind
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
from pipelore.kg.store import SCHEMA_VERSION, Store
from pipelore.kg.stores.changes import (
    forget_leftovers,
    forget_results,
    forget_task,
    write_batch,
    write_blend,
)
from pipelore.kg.stores.transaction import Selector, Transaction
from pipelore.tasks.protocol import Protocol

T = TypeVar("T")

_TASKS_FORGOTTEN_AT_ONCE = 100


class NoGraphError(Exception):
    """There is no graph at `location`, and the store was told to create none."""

    def __init__(self, location: str) -> None:
        self.location = location


class TransactionalStore(Store):
    @abstractmethod
    def _transact(self, work: Callable[[Transaction], T], *, writes: bool) -> T:
        """Run `work` in one transaction, perhaps more than once, and commit unless it raises."""

    def write(self, batch: Batch, *, replace: bool = True) -> None:
        self._run(lambda graph: write_batch(graph, batch, replace=replace), writes=True)

    def set_blend(self, task: str, protocol: str, weights: Mapping[str, float]) -> None:
        self._run(lambda graph: write_blend(graph, task, protocol, weights), writes=True)

    def forget(self, task: str) -> None:
        self._run(lambda graph: forget_task(graph, task), writes=True)

    def forget_source(self, source: str) -> None:
        tasks = self._run(lambda graph: graph.tasks_from(source))
        for start in range(0, len(tasks), _TASKS_FORGOTTEN_AT_ONCE):
            some = tasks[start : start + _TASKS_FORGOTTEN_AT_ONCE]
            self._run(partial(forget_results, source=source, tasks=some), writes=True)
        self._run(partial(forget_leftovers, source=source), writes=True)

    def sources(self) -> dict[str, int]:
        others = {each.source for each in self.pipelines() if each.source and each.is_suggested}
        others |= self._run(lambda graph: graph.screening_values("source"))
        counts = self._run(lambda graph: graph.outcome_counts("source"))
        return dict(sorted((dict.fromkeys(others, 0) | counts).items()))

    def set_suits(self, suits: Sequence[Suit]) -> None:
        self._run(lambda graph: graph.set_suits(suits), writes=True)

    def suits(self) -> list[Suit]:
        found = self._run(lambda graph: msgspec.convert(graph.suits(), list[Suit]))
        return sorted(found, key=lambda suit: (suit.algorithm, suit.pattern))

    def set_helps(self, helps: Sequence[Help]) -> None:
        self._run(lambda graph: graph.set_helps(helps), writes=True)

    def helps(self) -> list[Help]:
        found = self._run(lambda graph: msgspec.convert(graph.helps(), list[Help]))
        return sorted(found, key=lambda each: (each.recipe, each.concept))

    def set_similar(self, weights: Mapping[str, Mapping[str, float]]) -> None:
        edges = [(task, other, float(w)) for task in weights for other, w in weights[task].items()]
        self._run(lambda graph: graph.set_similar(list(weights), edges), writes=True)

    def similar(self, tasks: Collection[str] | None = None) -> dict[str, dict[str, float]]:
        weights: dict[str, dict[str, float]] = {}
        ids = None if tasks is None else list(tasks)
        for task, other, weight in sorted(self._run(lambda graph: graph.similar(ids))):
            weights.setdefault(task, {})[other] = weight
        return weights

    def revision(self) -> str:
        return self._run(lambda graph: graph.revision())

    def task_revisions(self) -> dict[str, str]:
        return self._run(lambda graph: graph.task_revisions())

    def tables(self, ids: Collection[str] | None = None) -> list[TableRecord]:
        return self._records(kinds.TABLE, ids)

    def tasks(self, ids: Collection[str] | None = None) -> list[TaskRecord]:
        return self._records(kinds.TASK, ids)

    def outcomes(self, tasks: Collection[str] | None = None) -> list[Outcome]:
        return self._records(kinds.OUTCOME, tasks, by="task")

    def screenings(self, tasks: Collection[str] | None = None) -> list[ScreeningRecord]:
        return self._records(kinds.SCREENING, tasks, by="task")

    def runs(self, tasks: Collection[str] | None = None) -> list[RunRecord]:
        return self._records(kinds.RUN, tasks, by="task")

    def operators(self) -> list[OperatorRecord]:
        return self._records(kinds.OPERATOR)

    def pipelines(self) -> list[PipelineRecord]:
        return self._records(kinds.PIPELINE)

    def protocols(self) -> list[Protocol]:
        return self._records(kinds.PROTOCOL)

    def model_versions(self, ids: Collection[str] | None = None) -> list[ModelVersion]:
        return self._records(kinds.MODEL_VERSION, ids)

    def settings(self) -> dict[str, str]:
        return kinds.as_mapping(self._records(kinds.SETTING))

    def stats(self) -> Stats:
        return self._run(lambda graph: graph.stats())

    def _records(
        self, kind: RecordKind[R], values: Collection[str] | None = None, *, by: Selector = "id"
    ) -> list[R]:
        return self._run(lambda graph: graph.records(kind, values, by=by))

    def _run(self, work: Callable[[Transaction], T], *, writes: bool = False) -> T:
        try:
            with gc_paused():
                return self._transact(work, writes=writes)
        except msgspec.DecodeError as error:
            raise GraphError(
                f"The graph at {self.location} holds a damaged record ({error}). "
                "Restore it from a backup or a snapshot."
            ) from error

    def _check_version(self, version: int) -> None:
        if version > SCHEMA_VERSION:
            raise GraphError(
                f"The graph at {self.location} was written by a newer Pipelore (its schema is "
                f"version {version}, and this one reads {SCHEMA_VERSION}). Upgrade Pipelore."
            )
