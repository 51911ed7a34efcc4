"""Read tasks and their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from pipelore.api.downloads import as_download, download_of
from pipelore.api.graph_index import TaskRow, View, standings_of
from pipelore.api.paging import Page, Paged, Searched
from pipelore.api.services import Served
from pipelore.metalearn.data.results_cache import read_tasks
from pipelore.tables.io.writing import as_csv
from pipelore.tasks.metrics import METRICS, Problem

router = APIRouter(tags=["Graph"])


class TaskFilter(Searched):
    problem: Problem | Literal["classification", "unknown"] | None = None
    pattern: str | None = None
    family: str | None = None
    source: str | None = None
    sort: Literal["name", "problem", "rows", "columns", "outcomes"] = "name"
    descending: bool = False


class TaskDownload(TaskFilter):
    limit: Annotated[int, Field(ge=1, le=10**9)] = 10**9


@dataclass(frozen=True, kw_only=True)
class ListedTask(TaskRow):
    best_description: str | None


@dataclass(frozen=True)
class SimilarTask:
    id: str
    name: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class TaskDetail(ListedTask):
    target: str
    features: dict[str, str]
    profile: dict[str, float]
    provenance: dict[str, str]
    similar: list[SimilarTask]


@dataclass(frozen=True, kw_only=True)
class OutcomeRow:
    """Its rank and regret are among the outcomes of its protocol."""

    pipeline: str
    description: str
    algorithm: str | None
    protocol: str
    source: str
    status: str
    metric: str
    higher_is_better: bool
    score: float | None
    rank: int | None
    compared: int
    regret: float | None
    seconds: float
    blend_weight: float | None


@router.get("/tasks")
def list_tasks(wanted: Annotated[TaskFilter, Query()], served: Served) -> Page[ListedTask]:
    view = served.graph_index.view()
    rows = _chosen(view, wanted)
    return wanted.page([_listed(view, row) for row in wanted.cut(rows)], len(rows))


@router.get("/tasks.csv", **download_of("text/csv"))
def download_tasks(wanted: Annotated[TaskDownload, Query()], served: Served) -> Response:
    """The tasks as CSV: all of them, unless there is a `limit`."""
    view = served.graph_index.view()
    rows = wanted.cut(_chosen(view, wanted))
    return _as_csv([_listed(view, row) for row in rows], ListedTask, "tasks.csv")


@router.get("/tasks/{id}")
def get_task(id: str, served: Served) -> TaskDetail:
    view = served.graph_index.view()
    if id not in view.tasks or not (records := served.store.tasks([id])):
        raise _unknown()
    [record], similar = records, served.store.similar([id]).get(id, {})
    return TaskDetail(
        **vars(_listed(view, view.tasks[id])),
        target=record.target,
        features=record.features,
        profile=record.profile,
        provenance=record.provenance,
        similar=[
            SimilarTask(other, view.tasks[other].name, similar[other])
            for other in sorted(similar, key=similar.__getitem__, reverse=True)
            if other in view.tasks
        ],
    )


@router.get("/tasks/{id}/outcomes")
def list_outcomes(id: str, wanted: Annotated[Paged, Query()], served: Served) -> Page[OutcomeRow]:
    """A task's outcomes by protocol, and within one the best first."""
    return wanted.page(_outcomes(served.graph_index.view(), id))


@router.get("/tasks/{id}/outcomes.csv", **download_of("text/csv"))
def download_outcomes(id: str, served: Served) -> Response:
    return _as_csv(_outcomes(served.graph_index.view(), id), OutcomeRow, "outcomes.csv")


def _chosen(view: View, wanted: TaskFilter) -> list[TaskRow]:
    rows = [
        row
        for row in view.tasks.values()
        if wanted.problem in (None, row.problem) and wanted.family in (None, row.family)
        if wanted.pattern in (None, *row.patterns) and wanted.source in (None, *row.sources)
    ]
    if wanted.q:
        rows = [row for row in rows if wanted.matches(view.task_words[row.id])]
    if wanted.sort != "name":
        rows.sort(key=lambda row: getattr(row, wanted.sort) or 0)
    return rows[::-1] if wanted.descending else rows


def _listed(view: View, row: TaskRow) -> ListedTask:
    best = view.pipelines.get(row.best_pipeline or "")
    return ListedTask(**vars(row), best_description=best.description if best else None)


def _outcomes(view: View, task: str) -> list[OutcomeRow]:
    if task not in view.tasks:
        raise _unknown()
    rows = []
    for solved in read_tasks(view.store, [task]):
        kinds = set(solved.task.features.values())
        for outcome, metric, standing in standings_of(solved):
            known, direction = view.pipelines.get(outcome.pipeline), METRICS.get(metric)
            rows.append(
                OutcomeRow(
                    **standing._asdict(),
                    description=view.description(outcome.pipeline, kinds),
                    algorithm=known.algorithm if known else None,
                    protocol=outcome.protocol,
                    source=outcome.source,
                    metric=metric,
                    higher_is_better=bool(
                        (direction or solved.protocols[outcome.protocol]).higher_is_better
                    ),
                    score=outcome.score(metric),
                    seconds=round(outcome.seconds, 3),
                    blend_weight=outcome.blend_weight,
                )
            )
    return rows


def _as_csv(rows: Sequence[Any], kind: Any, name: str) -> Response:
    cells = [
        [" ".join(value) if isinstance(value, list) else value for value in vars(row).values()]
        for row in rows
    ]
    frame = pd.DataFrame(cells, columns=[field.name for field in fields(kind)], dtype=object)
    return as_download(as_csv(frame), name, "text/csv")


def _unknown() -> HTTPException:
    return HTTPException(404, "There is no such task. It may have been forgotten.")
