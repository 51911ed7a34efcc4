"""Read pipelines, and where each wins, loses and fails."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query

from pipelore.api import snippets
from pipelore.api.graph_index import PipelineRow, Standing, View
from pipelore.api.nodes import rank_key
from pipelore.api.paging import Page, Paged, Searched
from pipelore.api.search import matching
from pipelore.api.services import Served
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines import foreign
from pipelore.pipelines.library_calls import Estimator, estimator_of
from pipelore.pipelines.operators.operator import ANY_PROBLEM
from pipelore.pipelines.registry import can_run, operators
from pipelore.pipelines.spec import Parameter, PipelineSpec, Step
from pipelore.tasks.metrics import Problem

router = APIRouter(prefix="/pipelines", tags=["Graph"])

_NEAR_THE_BEST = 0.1


class PipelineFilter(Searched):
    algorithm: str | None = None
    runnable: bool | None = None
    sort: Literal["wins", "tasks", "failures", "mean_regret"] | None = None
    """Default: by `q`, and then by wins. Regret sorts by the upper end of its interval."""


class StandingFilter(Paged):
    result: Literal["near_best", "losses", "failures"] | None = None
    """Near the best is a regret of 0.1 at most, and a loss is no better than the task's median."""


@dataclass(frozen=True)
class StepRow:
    operator: str
    phrase: str
    stage: str | None
    needs: str | None  # a kind of column, without which the step is left out
    parameters: dict[str, Parameter]


@dataclass(frozen=True, kw_only=True)
class PipelineDetail(PipelineRow):
    steps: list[StepRow]
    problems: list[str]
    problem: str | None  # for which `code` and `estimator` are
    source: str | None
    code: snippets.Snippets | None
    estimator: Estimator | None


@dataclass(frozen=True, kw_only=True)
class StandingRow:
    task: str
    name: str
    problem: str
    patterns: list[str]
    status: str
    rank: int | None
    compared: int
    regret: float | None


@router.get("")
def list_pipelines(wanted: Annotated[PipelineFilter, Query()], served: Served) -> Page[PipelineRow]:
    view = served.graph_index.view()
    rows = [
        row
        for row in view.pipelines.values()
        if wanted.algorithm in (None, row.algorithm) and wanted.runnable in (None, row.runnable)
    ]
    if wanted.sort == "mean_regret":
        rows.sort(key=lambda row: row.regret_interval[1] if row.regret_interval else 2)
    else:
        rows.sort(key=lambda row: -getattr(row, wanted.sort or "wins"))
    if wanted.q:
        found = matching(wanted.q, {row.id: view.searchable_pipelines[row.id] for row in rows})
        places = {id: 0 if wanted.sort else place for place, id in enumerate(found)}
        rows = sorted((row for row in rows if row.id in places), key=lambda row: places[row.id])
    return wanted.page(rows)


@router.get("/{id}")
def get_pipeline(id: str, served: Served, problem: Problem | None = None) -> PipelineDetail:
    """Its `code` and `estimator` are for `problem`, or else for the first that it solves."""
    record, _ = _find(view := served.graph_index.view(), id)
    spec = PipelineSpec(record.steps)
    problems = [each for each in ANY_PROBLEM if can_run(spec, each)]
    chosen = problem if problem in problems else next(iter(problems), None)
    return PipelineDetail(
        **vars(view.pipeline_row(record)),
        steps=list(map(_step_row, record.steps)),
        problems=problems,
        problem=chosen,
        source=record.source,
        code=snippets.of_pipeline(id, chosen) if chosen and spec.id == id else None,
        estimator=estimator_of(spec, chosen) if chosen else None,
    )


@router.get("/{id}/standings")
def list_standings(
    id: str, wanted: Annotated[StandingFilter, Query()], served: Served
) -> Page[StandingRow]:
    """A pipeline's rank on each task: the best first, except that losses begin with the worst."""
    view = served.graph_index.view()
    _, standings = _find(view, id)
    tasks = [task for task, each in standings.items() if wanted.result in (None, _result(each))]
    tasks.sort(key=lambda task: rank_key(standings[task]), reverse=wanted.result == "losses")
    rows = [
        StandingRow(
            task=task,
            name=view.tasks[task].name,
            problem=view.tasks[task].problem,
            patterns=view.tasks[task].patterns,
            status=standings[task].status,
            rank=standings[task].rank,
            compared=standings[task].compared,
            regret=standings[task].regret,
        )
        for task in wanted.cut(tasks)
    ]
    return wanted.page(rows, len(tasks))


def _find(view: View, id: str) -> tuple[PipelineRecord, dict[str, Standing]]:
    if (record := view.records.get(id) or view.untried_twins.get(id)) is None:
        raise HTTPException(404, "There is no such pipeline.")
    return record, view.standings.get(id, {})


def _result(standing: Standing) -> str:
    if standing.regret is None:
        return "" if standing.status in ("complete", "partial") else "failures"
    if standing.regret <= _NEAR_THE_BEST:
        return "near_best"
    return "losses" if standing.regret == 1 else ""


def _step_row(step: Step) -> StepRow:
    if known := operators().get(step.operator):
        return StepRow(step.operator, known.phrase, known.stage, known.needs, step.parameters)
    if foreign.is_foreign(alone := PipelineSpec((step,))):
        return StepRow(
            step.operator, foreign.name_of(alone), "model", None, foreign.settings_of(alone)
        )
    return StepRow(step.operator, step.operator, None, None, step.parameters)
