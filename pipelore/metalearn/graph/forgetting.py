"""Remove a task or an ingested batch from the graph, and update what was derived from it."""

from typing import NamedTuple

from pipelore.errors import PipeloreError, counted, unknown_name
from pipelore.kg.records import TaskRecord
from pipelore.kg.starter import SOURCE, exclude_from_starter
from pipelore.kg.store import Store
from pipelore.metalearn.graph.derived_edges import derive


class Forgotten(NamedTuple):
    task: str
    name: str
    outcomes: int
    stale_versions: list[str]


def forget_task(store: Store, id_or_name: str) -> Forgotten:
    task = _find(store, id_or_name)
    outcomes = len(store.outcomes([task.id]))
    exclude_from_starter(store, task.id)
    store.forget(task.id)
    derive(store)
    stale = [version.id for version in store.model_versions() if task.id in version.tasks]
    return Forgotten(task.id, task.name, outcomes, stale)


class ForgottenBatch(NamedTuple):
    source: str
    tasks: int
    outcomes: int
    stale_versions: list[str]


def forget_source(store: Store, source: str) -> ForgottenBatch:
    sources = store.sources()
    if source not in sources:
        if not sources:
            raise PipeloreError(f"There is no source {source!r}: the graph is empty.")
        raise unknown_name("source", source, sources)
    if source == SOURCE:
        raise PipeloreError("The starter knowledge stays. Begin a new graph with --no-starter.")
    before, fresh = store.stats(), {e.id for e in store.model_versions() if not e.is_stale}
    store.forget_source(source)
    derive(store)
    stale = [
        version.id for version in store.model_versions() if version.is_stale and version.id in fresh
    ]
    after = store.stats()
    return ForgottenBatch(
        source, before.tasks - after.tasks, before.outcomes - after.outcomes, stale
    )


def _find(store: Store, id_or_name: str) -> TaskRecord:
    if by_id := store.tasks([id_or_name]):
        return by_id[0]
    tasks = store.tasks()
    named = [task for task in tasks if task.name == id_or_name]
    if len(named) > 1:
        listed = ", ".join(f"{task.id} ({_particulars(task)})" for task in named)
        raise PipeloreError(f"{len(named)} tasks are named {id_or_name!r}. Give an id: {listed}.")
    if not tasks:
        raise PipeloreError(f"There is no task {id_or_name!r}: the graph is empty.")
    if not named:
        raise unknown_name("task", id_or_name, [task.name for task in tasks])
    return named[0]


def _particulars(task: TaskRecord) -> str:
    roles = {"group": task.group, "time": task.time, "weight": task.weight}
    given = [f"--{role} {column}" for role, column in roles.items() if column]
    sizes = counted(task.rows, "row"), counted(len(task.features), "feature")
    return ", ".join([task.problem, *sizes, *given])
