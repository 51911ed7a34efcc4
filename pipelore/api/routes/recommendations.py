"""Recommendations for an uploaded table, or for its profile alone."""

from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, File, UploadFile
from pydantic import ConfigDict, Field

from pipelore import documents, service
from pipelore.api.forms import Choice, ReadingFields, TableFiles, TaskFields, Top
from pipelore.api.services import Served
from pipelore.api.uploads import uploads_in
from pipelore.api.wording import reword
from pipelore.key_value_options import kinds_in
from pipelore.kg.records import TableRecord, TaskRecord
from pipelore.metalearn.profiles.patterns import patterns_in
from pipelore.metalearn.recommend.task_context import context_for_profile
from pipelore.tables.io.limits import TableLimits
from pipelore.tables.table import read_table
from pipelore.tasks.metric_spellings import choose_metric
from pipelore.tasks.metrics import Problem
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task_set import read_tasks

router = APIRouter(tags=["Recommendations"])

_THIN_PROFILE = "This is not a whole profile, so the list is a general one. See `pipelore profile`."

Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class RecommendationForm(TaskFields, TableFiles):
    top: Top = 5


class ProfileRequest(Choice):
    """What `pipelore profile` prints, and the options of a recommendation."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"problem": "binary", "rows": 5_000, "profile": {"log_rows": 8.5}}]
        }
    )

    problem: Problem
    rows: Annotated[int, Field(ge=1, le=200 * TableLimits.rows)]
    profile: dict[Name, Annotated[float, Field(ge=-25, le=25)]]
    metric: Name | None = None
    folds: Annotated[int, Field(ge=1, le=100)] = 5
    feature_kinds: list[Name] = []
    task: Name = ""
    table: Name = ""
    family: Name = ""
    """With `table` and `target`, it finds earlier runs on this table. All may be left out."""
    target: Name = ""
    top: Top = 5


class ColumnsForm(ReadingFields):
    file: UploadFile
    pictures: UploadFile | None = None
    kind: list[str] = []


@dataclass(frozen=True)
class Columns:
    name: str
    rows: int
    columns: dict[str, str]
    order: list[str]  # JavaScript sorts an object's keys where they are numbers
    notices: list[str]


@router.post("/recommendations")
def recommend(
    form: Annotated[RecommendationForm, File()], served: Served
) -> documents.Recommendations:
    """The pipelines and derived features most worth trying on a table. Nothing is remembered."""
    restrictions = form.restrictions()
    with served.reading_a_table():
        uploads = uploads_in(form)
        tasks = read_tasks(uploads["file"][0], form.task_options(uploads["related"]))
        by_target = service.recommend_each(
            tasks,
            restrictions,
            top=form.top,
            top_features=0 if form.no_features else service.FEATURES_RECOMMENDED,
            seed=form.seed,
            cache=served.knowledge_cache,
        )
    return reword(documents.of_recommendations_for(tasks, by_target))


@router.post("/recommendations/from-profile")
def recommend_from_profile(request: ProfileRequest, served: Served) -> documents.Recommendations:
    """Recommend pipelines from a table's profile, so that the table stays on its own machine."""
    known = next(iter(served.store.tables([request.table])), None)
    family = known.family if known else request.family
    record = TaskRecord(
        id=request.task,
        table=request.table,
        name="profile",
        target=request.target,
        problem=request.problem,
        rows=request.rows,
        features={kind: kind for kind in request.feature_kinds or ["numeric", "categorical"]},
        profile=request.profile,
        patterns=patterns_in(request.profile),
    )
    task_context = context_for_profile(
        served.knowledge_cache,
        record,
        TableRecord(id=request.table, name="", family=family, rows=request.rows, columns={}),
        choose_metric(request.metric, request.problem),
        Protocol(scheme="folds", folds=request.folds, rows=request.rows, seed=0),
        request.restrictions(),
    )
    if "log_rows" not in request.profile:
        task_context = replace(task_context, notices=(*task_context.notices, _THIN_PROFILE))
    recommendations = task_context.recommend(request.top, 0)
    return reword(documents.of_recommendations(None, task_context, recommendations))


@router.post("/columns")
def columns(form: Annotated[ColumnsForm, File()], served: Served) -> Columns:
    """A table's columns and their kinds, from which to choose a target."""
    with served.reading_a_table():
        [file] = uploads_in(form)["file"]
        table = read_table(file, kinds=kinds_in(form.kind), **form.reading())
    kinds: dict[str, str] = {column.name: column.kind for column in table.columns}
    notices = reword(list(table.notices))
    return Columns(table.name, len(table.frame), kinds, list(kinds), notices)
