"""Remove a task or an ingested batch from the graph."""

from dataclasses import dataclass

from fastapi import APIRouter, HTTPException

from pipelore.api.services import Served
from pipelore.errors import PipeloreError
from pipelore.metalearn.graph import forgetting

router = APIRouter(tags=["Graph"])

_OF_RUNS = "run", "rerun"


@dataclass(frozen=True)
class Removed:
    tasks: int
    outcomes: int
    stale_versions: list[str]  # of the networks that were trained on those


@router.delete("/tasks/{id}")
def forget_task(id: str, served: Served) -> Removed:
    """Remove a task with its outcomes, screenings and runs. This cannot be undone."""
    if not served.store.tasks([id]):
        raise HTTPException(404, "There is no such task. It may have been forgotten.")
    gone = forgetting.forget_task(served.store, id)
    return Removed(1, gone.outcomes, gone.stale_versions)


@router.delete("/sources")
def forget_source(name: str, served: Served) -> Removed:
    """Remove what one ingestion brought. `/stats` lists the names. This cannot be undone."""
    if name in _OF_RUNS:
        raise PipeloreError(f"{name!r} is no batch: it holds every run. Remove their tasks singly.")
    if name not in served.store.sources():
        raise HTTPException(404, "There is no such batch. It may have been forgotten.")
    gone = forgetting.forget_source(served.store, name)
    return Removed(gone.tasks, gone.outcomes, gone.stale_versions)
