"""Follow and cancel jobs, and use the models that runs have made."""

import asyncio
import io
import json
import zipfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, File, Header, HTTPException, Query, Response, UploadFile
from fastapi.responses import StreamingResponse

from pipelore.api.downloads import as_download, download_of
from pipelore.api.forms import ReadingFields, uploaded
from pipelore.api.job_files import Job, JobFolder, Kind, State, now
from pipelore.api.paging import Page, Paged
from pipelore.api.services import Served, Services
from pipelore.documents import RunResult
from pipelore.executor.results.row_predictions import PREDICTIONS_FILE
from pipelore.ingest.report import Report
from pipelore.option_names import HTTP
from pipelore.predictor.predictions import Predictions, predict_file
from pipelore.predictor.storage import CODE_FILE, REPORT_FILE, load_model, model_files
from pipelore.solving.documents import SolvedResult
from pipelore.tables.io.writing import MEDIA_TYPES, as_bytes

router = APIRouter(prefix="/jobs", tags=["Jobs"])

_POLL_SECONDS = 0.1
_POLLS_BETWEEN_PINGS = 150
_CANCEL_SECONDS = 30


@dataclass(frozen=True)
class TrainingResult:
    version: str
    promoted: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class JobDetail(Job):
    result: SolvedResult | RunResult | Report | TrainingResult | None


class JobFilter(Paged):
    kind: Kind | None = None
    state: State | None = None


class PredictionForm(ReadingFields):
    file: UploadFile
    related: list[UploadFile] = []
    """The related tables, if the run had any. The server does not keep them."""
    proba: bool = False
    keep: list[str] = []
    format: Literal["json", "csv", "parquet", "xlsx"] = "json"


_RESULTS = {
    "run": RunResult,
    "solution": SolvedResult,
    "ingestion": Report,
    "training": TrainingResult,
}


@router.get("")
def list_jobs(wanted: Annotated[JobFilter, Query()], served: Served) -> Page[Job]:
    """List the jobs, the latest first."""
    jobs = served.queue.jobs()
    return wanted.page(
        [
            job
            for job in jobs
            if wanted.kind in (None, job.kind) and wanted.state in (None, job.state)
        ]
    )


@router.get("/{id}")
def get_job(id: str, served: Served) -> JobDetail:
    return _detail(*served.queue.find(id))


@router.post("/{id}/cancel")
async def cancel_job(id: str, served: Served) -> JobDetail:
    """Stop a job. A run keeps its outcomes and, if a trial has finished, its best model so far."""
    await asyncio.to_thread(served.queue.cancel, id)
    for _ in range(round(_CANCEL_SECONDS / _POLL_SECONDS)):
        if served.queue.find(id)[1].is_over:
            break
        await asyncio.sleep(_POLL_SECONDS)
    return _detail(*served.queue.find(id))


@router.get("/{id}/events", **download_of("text/event-stream"))
def follow_job(
    id: str, served: Served, last_event_id: Annotated[int, Header(ge=0, le=2**40)] = 0
) -> Response:
    """Server-sent events from the job's start.

    They are `state`, `task`, `trial`, `finding`, `notice`, `progress`, `reading` and `submission`.
    The last is a `state` that holds the finished job.
    """
    folder, _ = served.queue.find(id)
    return StreamingResponse(_events(folder, last_event_id), media_type="text/event-stream")


@router.get("/{id}/model", **download_of("application/zip"))
def download_model(id: str, served: Served) -> Response:
    """A model folder for `pipelore predict`. Like any pickle, it runs code when it is used."""
    folder, packed = _with_a_model(served, id), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(folder.model.rglob("*")):
            archive.write(file, "pipelore-model" / file.relative_to(folder.model))
    return as_download(packed.getvalue(), f"pipelore-model-{id}.zip", "application/zip")


@router.get("/{id}/code", **download_of("text/x-python"))
def download_code(id: str, served: Served) -> Response:
    """The run's best single pipeline, as Python that does not need Pipelore."""
    return as_download(_artifact(served, id, CODE_FILE), f"pipeline_{id}.py", "text/x-python")


@router.get("/{id}/report", **download_of("text/html"))
def download_report(id: str, served: Served) -> Response:
    return as_download(_artifact(served, id, REPORT_FILE), f"report-{id}.html", "text/html")


@router.get("/{id}/predictions", **download_of(MEDIA_TYPES["csv"]))
def download_predictions(id: str, served: Served) -> Response:
    """The predictions for the `test` rows that came with the run."""
    file = _with_a_model(served, id).model / PREDICTIONS_FILE
    if not file.exists():
        raise HTTPException(409, "This run predicted no `test` rows. POST a table here instead.")
    return as_download(file.read_bytes(), f"predictions-{id}.csv", MEDIA_TYPES["csv"])


@router.get("/{id}/submission", **download_of(MEDIA_TYPES["csv"]))
def download_submission(id: str, served: Served) -> Response:
    """A solution's submission. While the job runs, or if it was cut short, the best one so far."""
    folder, job = served.queue.find(id)
    if job.kind != "solution":
        raise HTTPException(409, "Only a job of `POST /v1/solutions` has a submission.")
    _refuse_if_expired(folder, job, "submission")
    if not folder.submission.exists():
        raise HTTPException(409, "This job has no submission. It has one once it has a model.")
    return as_download(folder.submission.read_bytes(), f"submission-{id}.csv", MEDIA_TYPES["csv"])


@router.post(
    "/{id}/predictions",
    response_model=Predictions,
    responses={200: {"content": {each: {} for each in MEDIA_TYPES.values()}}},
)
def predict(id: str, form: Annotated[PredictionForm, File()], served: Served) -> Any:
    """Predict every row of a table with the run's model. A file has its notices in a header."""
    folder, file = _with_a_model(served, id), uploaded(form.file)
    with served.reading_a_table():
        model = load_model(folder.model)
        options: dict[str, Any] = form.reading() | {"related": list(map(uploaded, form.related))}
        predicted = predict_file(model, file, proba=form.proba, keep=form.keep, **options)
    if form.format != "json":
        content, notices = as_bytes(predicted.table, form.format)
        answer = as_download(content, f"predictions.{form.format}", MEDIA_TYPES[form.format])
        # As JSON in ASCII, a user's text cannot break out of the header.
        told = HTTP.reword([*notices, *map(str, predicted.findings), *predicted.notices][:8])
        answer.headers["Pipelore-Notices"] = json.dumps([each[:400] for each in told])
        return answer
    return HTTP.reword(predicted.as_document())


def _detail(folder: JobFolder, job: Job) -> JobDetail:
    output = folder.output() if job.state == "succeeded" or job.model_until else None
    result: Any = output and output.result and msgspec.convert(output.result, _RESULTS[job.kind])
    return JobDetail(**vars(job), result=result)


def _with_a_model(served: Services, id: str) -> JobFolder:
    folder, job = served.queue.find(id)
    _refuse_if_expired(folder, job, "model")
    if job.model_until is None or not model_files(folder.model):
        raise HTTPException(409, "This job has no model. A run has one once it has ended.")
    return folder


def _refuse_if_expired(folder: JobFolder, job: Job, what: str) -> None:
    if job.model_until and (job.model_until < now() or not folder.model.exists()):
        raise HTTPException(410, f"The {what} has been deleted, as its time was up. Run it again.")


def _artifact(served: Services, id: str, name: str) -> bytes:
    file = _with_a_model(served, id).model / name
    if not file.exists():
        raise HTTPException(409, f"This run could not write a {name}. Its report says why.")
    return file.read_bytes()


async def _events(folder: JobFolder, place: int) -> AsyncIterator[bytes]:
    state, polls = None, 0
    # The state is read first, so that no event can come after the last look at the file.
    while job := folder.job():
        if job.state != state and not job.is_over:
            yield _event("state", _detail(folder, job), place)
        for place, line in folder.events(place):  # noqa: B020 - it goes on from where it got to
            yield _event(line.get("event", "notice"), line.get("data"), place)
        if job.is_over:
            yield _event("state", _detail(folder, job), place)
            return
        state, polls = job.state, polls + 1
        if polls % _POLLS_BETWEEN_PINGS == 0:
            yield b": still here\n\n"
        await asyncio.sleep(_POLL_SECONDS)


def _event(name: str, data: object, place: int) -> bytes:
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (place, name.encode(), msgspec.json.encode(data))
