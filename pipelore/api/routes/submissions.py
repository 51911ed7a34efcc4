"""Start a job. What can be checked at once is, so that a mistake is answered and not queued."""

from typing import Annotated

from fastapi import APIRouter, File, Response, UploadFile
from pydantic import BaseModel

from pipelore.api.forms import IngestionFields, RunFields, TableFiles, TrainingFields
from pipelore.api.job_files import Job, Kind
from pipelore.api.services import Served, Services
from pipelore.api.solution_fields import SolutionFields
from pipelore.api.sources import uploaded_source
from pipelore.api.uploads import uploads_in
from pipelore.api.wording import reword
from pipelore.errors import PipeloreError, require_extra
from pipelore.metalearn.recommend.candidates import candidates, named
from pipelore.service import run_options
from pipelore.solving.documents import Reading
from pipelore.solving.steps import dry_run, plans_for
from pipelore.tables.io.files import Upload
from pipelore.tasks.task_set import read_tasks

router = APIRouter(tags=["Jobs"])

_LONGEST_BUDGET = 86_400


class RunForm(RunFields, TableFiles):
    validation: UploadFile | None = None
    test: UploadFile | None = None
    """Rows to predict. Validation imitates them."""


class SolutionForm(SolutionFields):
    file: UploadFile
    """A zip of the competition's folder."""


class IngestionForm(IngestionFields):
    file: list[UploadFile]
    """The results, a store, a manifest, or each notebook, script or file of an ASlib scenario."""
    tables: list[UploadFile] = []
    """The tables that the manifest names."""
    table: UploadFile | None = None
    """The data that the results were earned on. The best of them are then measured on it."""
    features: UploadFile | None = None
    seconds: UploadFile | None = None


@router.post("/runs", status_code=202)
def start_run(form: Annotated[RunForm, File()], served: Served, response: Response) -> Job:
    """Try pipelines on a table, remember how they did, and keep a blend of the best."""
    served.queue.check_capacity()
    with served.reading_a_table():
        uploads = uploads_in(form)
        tables = {name: next(iter(uploads[name]), None) for name in ("validation", "test")}
        options = run_options(vars(form), **tables)
        tasks = read_tasks(uploads["file"][0], form.task_options(uploads["related"]))
        plans = plans_for(tasks, options)
    _check_budget(plans[0].budget)
    for task in {plan.task.problem: plan.task for plan in plans}.values():
        kinds = [column.kind for column in task.columns]
        known = served.knowledge_cache.for_problem(task.problem, task.metric.name, kinds).pipelines
        candidates(task.problem, known, plans[0].options.restrictions, task.columns, task.nameable)
        if form.pipeline:
            named(form.pipeline, task, known, served.store)
    return _submit(served, response, "run", tasks.name, form, uploads)


@router.post("/solutions", status_code=202, responses={200: {"model": Reading}})
def start_solution(
    form: Annotated[SolutionForm, File()], served: Served, response: Response
) -> Job | Reading:
    """Work out the task in a zip of a competition's folder, run it, and keep a submission.

    With `dry_run` no job starts, and the answer is the reading, with the status 200.
    """
    if not form.dry_run:
        served.queue.check_capacity()
    with served.reading_a_table():
        uploads = uploads_in(form)
        reading = dry_run(uploads["file"][0], form.competition_options(), form.run_options())
    if form.dry_run:
        response.status_code = 200
        return reword(reading)
    if reading.obstacle:
        raise PipeloreError(reading.obstacle)
    _check_budget(reading.budget)
    return _submit(served, response, "solution", reading.name, form, uploads)


@router.post("/ingestions", status_code=202)
def start_ingestion(
    form: Annotated[IngestionForm, File()], served: Served, response: Response
) -> Job:
    """Ingest results, an MLflow or Optuna store, code, an ASlib scenario, or tables to solve."""
    served.queue.check_capacity()
    with served.reading_a_table():
        uploads = uploads_in(form)
        name = uploaded_source(form, uploads, None).name
    return _submit(served, response, "ingestion", name, form, uploads)


@router.post("/trainings", status_code=202)
def start_training(served: Served, response: Response, body: TrainingFields | None = None) -> Job:
    """Train both networks, and promote each if it is no worse on held-out families."""
    require_extra("train")
    return _submit(
        served, response, "training", "a new model version", body or TrainingFields(), {}
    )


def _check_budget(budget: float | None) -> None:
    """A description may state one, which the form's own check has not seen."""
    if budget and budget > _LONGEST_BUDGET:
        raise PipeloreError(
            f"The description gives a budget of {budget:,.0f} s, and a job may take "
            f"{_LONGEST_BUDGET:,} s at most. Give a --budget."
        )


def _submit(
    served: Services,
    response: Response,
    kind: Kind,
    name: str,
    form: BaseModel,
    uploads: dict[str, list[Upload]],
) -> Job:
    job = served.queue.submit(kind, name, form, uploads)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job
