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
from pipelore.api.search import matching
from pipelore.api.services import Served
from pipelore.kg.starter import SOURCE as STARTER
from pipelore.metalearn.data.results_cache import read_tasks
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.io.writing import as_csv
from pipelore.tasks.metrics import METRICS, Problem

router = APIRouter(tags=["Graph"])


class TaskFilter(Searched):
    problem: Problem | Literal["classification", "unknown"] | None = None
    pattern: str | None = None
    family: str | None = None
    source: str | None = None
    own: bool | None = None
    """Whether it has any result that is not starter knowledge."""
    sort: Literal["name", "problem", "rows", "columns", "outcomes", "source", "latest"] | None = (
        None
    )
    """Default: by `q`, and then by name. `latest` puts your own first, by their last run."""
    descending: bool = False


class TaskDownload(TaskFilter):
    limit: Annotated[int, Field(ge=1, le=10**9)] = 10**9


@dataclass(frozen=True, kw_only=True)
class ListedTask(TaskRow):
    best_description: str | None
    family_name: str
    own: bool
    last_run: str | None  # ISO 8601, UTC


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
    """Its rank and regret are among the outcomes of its protocol.

    The metric and the weight in the blend are those of the latest run under that protocol, if any.
    """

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
    """A task's outcomes by protocol, the latest run's first, and within one the best first."""
    return wanted.page(_outcomes(served.graph_index.view(), id))


@router.get("/tasks/{id}/outcomes.csv", **download_of("text/csv"))
def download_outcomes(id: str, served: Served) -> Response:
    return _as_csv(_outcomes(served.graph_index.view(), id), OutcomeRow, "outcomes.csv")


def _chosen(view: View, wanted: TaskFilter) -> list[TaskRow]:
    rows = [
        row
        for row in map(view.tasks.__getitem__, matching(wanted.q, view.searchable_tasks))
        if wanted.problem in (None, row.problem) and wanted.family in (None, row.family)
        if wanted.pattern in (None, *row.patterns) and wanted.source in (None, *row.sources)
        if wanted.own in (None, _is_own(view, row))
    ]
    match wanted.sort:
        case "name":
            rows.sort(key=lambda row: row.name.casefold())
        case "source":
            rows.sort(key=lambda row: row.sources)
        case "latest":
            rows.sort(
                key=lambda row: (view.last_runs.get(row.id, ""), _is_own(view, row)), reverse=True
            )
        case str(field):
            rows.sort(key=lambda row: getattr(row, field) or 0)
    return rows[::-1] if wanted.descending else rows


def _is_own(view: View, row: TaskRow) -> bool:
    return row.sources != [STARTER] or row.id in view.last_runs


def _listed(view: View, row: TaskRow) -> ListedTask:
    best = view.pipelines.get(row.best_pipeline or "")
    return ListedTask(
        **vars(row),
        best_description=best.description if best else None,
        family_name=view.family_names[row.family],
        own=_is_own(view, row),
        last_run=view.last_runs.get(row.id),
    )


def _outcomes(view: View, task: str) -> list[OutcomeRow]:
    if task not in view.tasks:
        raise _unknown()
    runs = {run.protocol: run for run in reversed(view.runs) if run.task == task and run.recipe}
    latest = max(runs.values(), key=lambda run: run.started, default=None)
    metrics = {protocol: run.metric for protocol, run in runs.items()}
    blends = {
        protocol: {PipelineSpec(part.steps).id: part.weight for part in run.recipe.parts}
        for protocol, run in runs.items()
        if run.recipe
    }
    rows = []
    for solved in read_tasks(view.store, [task]):
        kinds = set(solved.task.features.values())
        for outcome, metric, standing in standings_of(solved, metrics):
            known, direction = view.pipelines.get(outcome.pipeline), METRICS.get(metric)
            blend = blends.get(outcome.protocol)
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
                    blend_weight=blend.get(outcome.pipeline) if blend else outcome.blend_weight,
                )
            )
    return sorted(rows, key=lambda row: latest is None or row.protocol != latest.protocol)


def _as_csv(rows: Sequence[Any], kind: Any, name: str) -> Response:
    cells = [
        [" ".join(value) if isinstance(value, list) else value for value in vars(row).values()]
        for row in rows
    ]
    frame = pd.DataFrame(cells, columns=[field.name for field in fields(kind)], dtype=object)
    return as_download(as_csv(frame), name, "text/csv")


def _unknown() -> HTTPException:
    return HTTPException(404, "There is no such task. It may have been forgotten.")
