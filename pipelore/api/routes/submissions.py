"""Start a job. What can be checked at once is, so that a mistake is answered and not queued."""

from typing import Annotated

from fastapi import APIRouter, File, Response, UploadFile
from pydantic import BaseModel

from pipelore.api.forms import IngestionFields, RunFields, TrainingFields, uploaded
from pipelore.api.job_files import Job, Kind
from pipelore.api.services import Served, Services
from pipelore.api.sources import uploaded_source
from pipelore.errors import require_extra
from pipelore.executor.plan import plan_run
from pipelore.metalearn.recommend.candidates import candidates, named
from pipelore.service import run_options
from pipelore.tables.io.files import Upload
from pipelore.tasks.task import read_task

router = APIRouter(tags=["Jobs"])


class RunForm(RunFields):
    file: UploadFile
    validation: UploadFile | None = None
    related: list[UploadFile] = []
    """Related tables. Each is named by its file's name without the ending."""


class IngestionForm(IngestionFields):
    file: list[UploadFile]
    """The results, the manifest, each notebook or script, or each file of an ASlib scenario."""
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
        uploads = _uploads(form, "file", "validation", "related")
        options = run_options(vars(form), validation=next(iter(uploads["validation"]), None))
        task = read_task(uploads["file"][0], form.task_options(uploads["related"]))
        plan_run(task, options)
    kinds = [column.kind for column in task.columns]
    pipelines = served.knowledge_cache.for_problem(task.problem, task.metric.name, kinds).pipelines
    candidates(task.problem, pipelines, options.restrictions, task.columns, task.nameable)
    if form.pipeline:
        named(form.pipeline, task, pipelines, served.store)
    return _submit(served, response, "run", task.name, form, uploads)


@router.post("/ingestions", status_code=202)
def start_ingestion(
    form: Annotated[IngestionForm, File()], served: Served, response: Response
) -> Job:
    """Ingest a table of results, code, an ASlib scenario, or a manifest with its tables."""
    served.queue.check_capacity()
    with served.reading_a_table():
        uploads = _uploads(form, "file", "tables", "table", "features", "seconds")
        name = uploaded_source(form, uploads, is_a_check=True).name
    return _submit(served, response, "ingestion", name, form, uploads)


@router.post("/trainings", status_code=202)
def start_training(served: Served, response: Response, body: TrainingFields | None = None) -> Job:
    """Train both networks, and promote each if it is no worse on held-out families."""
    require_extra("train")
    return _submit(
        served, response, "training", "a new model version", body or TrainingFields(), {}
    )


def _uploads(form: BaseModel, *names: str) -> dict[str, list[Upload]]:
    given = {name: getattr(form, name) or [] for name in names}
    return {
        name: list(map(uploaded, files if isinstance(files, list) else [files]))
        for name, files in given.items()
    }


def _submit(
    served: Services,
    response: Response,
    kind: Kind,
    name: str,
    form: BaseModel,
    uploads: dict[str, list[Upload]],
) -> Job:
    job = served.queue.submit(kind, name, form.model_dump(exclude=set(uploads)), uploads)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job
