"""Use the model that a job has made: download it, predict, score, refit and distil it."""

import io
import json
import zipfile
from base64 import b64encode
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, File, HTTPException, Response, UploadFile
from pydantic import Field

from pipelore import model_service
from pipelore.api.downloads import as_download, download_of
from pipelore.api.forms import RefitFields, TableFiles, Top
from pipelore.api.job_files import Job, JobFolder, now
from pipelore.api.services import Served, Services
from pipelore.api.uploads import uploads_in
from pipelore.api.wording import reword
from pipelore.checks.findings import Finding
from pipelore.executor.options import RunOptions
from pipelore.executor.refitting import options_to_refit, tasks_to_refit
from pipelore.executor.results.saved_run import runs_in
from pipelore.monitoring.documents import ModelScore
from pipelore.predictor.explained_row import ExplainedRow, explain_row
from pipelore.predictor.loading import load_model, load_saved
from pipelore.predictor.new_rows import RowReader, TableReading
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.predictions import Predictions, predict_file
from pipelore.predictor.storage import (
    CODE_FILE,
    OUT_OF_FOLD_FILE,
    PREDICTIONS_FILE,
    REPORT_FILE,
    model_files,
)
from pipelore.tables.io.files import Upload
from pipelore.tables.io.writing import MEDIA_TYPES, as_bytes

router = APIRouter(prefix="/jobs", tags=["Models"])

_TABLES: dict[int | str, Any] = {200: {"content": {each: {} for each in MEDIA_TYPES.values()}}}


class TableForm(TableFiles):
    """The server keeps no related table, so a model that has any needs them again."""

    def opened(self) -> tuple[Upload, TableReading]:
        uploads = uploads_in(self)
        return uploads["file"][0], TableReading(**self.reading(), related=uploads["related"])


class PredictionForm(TableForm):
    proba: bool = False
    threshold: float | None = None
    interval: float | None = None
    """The level of `lower` and `upper`, such as 0.9."""
    explain: int | None = None
    """How many reasons to give for each row."""
    keep: list[str] = []
    format: Literal["json", "csv", "parquet", "xlsx"] = "json"
    enclosed: bool = False
    """Give the file of that `format` inside JSON, with every notice beside it."""


class ReasonsForm(TableForm):
    row: Annotated[int, Field(ge=1)] = 1
    """Counted from 1 below the header."""
    top: Top = 10
    threshold: float | None = None


@dataclass(frozen=True)
class EnclosedFile:
    name: str
    content: str  # in base64
    notices: list[str]
    findings: list[Finding]


class ScoreForm(TableForm):
    metric: str | None = None
    no_write: bool = False


class RefitForm(TableForm, RefitFields):
    pass


class CompactionForm(TableForm):
    test: UploadFile | None = None
    """New labelled rows, on which to measure what is lost."""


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


@router.get("/{id}/out-of-fold", response_class=Response, responses=_TABLES)
def download_out_of_fold(
    id: str, served: Served, format: Literal["csv", "parquet", "xlsx"] = "csv"
) -> Response:
    """The out-of-fold predictions that gave the run's score, by the number of each row."""
    table = pd.read_parquet(io.BytesIO(_artifact(served, id, OUT_OF_FOLD_FILE)))
    return as_download(
        as_bytes(table, format)[0], f"out-of-fold-{id}.{format}", MEDIA_TYPES[format]
    )


@router.post("/{id}/predictions", response_model=Predictions | EnclosedFile, responses=_TABLES)
def predict(id: str, form: Annotated[PredictionForm, File()], served: Served) -> Any:
    """Predict every row of a table. A file has its first notices in a header."""
    folder = _with_a_model(served, id)
    outputs = Outputs(**form.model_dump(include={"proba", "threshold", "interval", "explain"}))
    with served.reading_a_table():
        file, reading = form.opened()
        predicted = predict_file(load_model(folder.model), file, outputs, reading, form.keep)
    if form.format == "json":
        return reword(predicted.as_document())
    name, (content, notices) = f"predictions.{form.format}", as_bytes(predicted.table, form.format)
    if form.enclosed:
        enclosed = b64encode(content).decode(), [*notices, *predicted.notices], predicted.findings
        return reword(EnclosedFile(name, *enclosed))
    answer = as_download(content, name, MEDIA_TYPES[form.format])
    # As JSON in ASCII, a user's text cannot break out of the header.
    told = reword([*notices, *map(str, predicted.findings), *predicted.notices][:8])
    answer.headers["Pipelore-Notices"] = json.dumps([each[:400] for each in told])
    return answer


@router.post("/{id}/reasons")
def explain_a_row(id: str, form: Annotated[ReasonsForm, File()], served: Served) -> ExplainedRow:
    """One row's prediction, and the cells that moved it most."""
    folder = _with_a_model(served, id)
    with served.reading_a_table():
        model = Outputs(threshold=form.threshold).fitted_to(load_model(folder.model))
        return explain_row(model, RowReader(model, *form.opened()), form.row, form.top)


@router.post("/{id}/scores")
def score(id: str, form: Annotated[ScoreForm, File()], served: Served) -> ModelScore:
    """Score the model on new labelled rows, say what drifted, and write that to the graph."""
    folder = _with_a_model(served, id)
    with served.reading_a_table():
        saved = load_saved(folder.model)
        reader = RowReader(saved.model, *form.opened())
        scored = model_service.score(
            saved, reader, form.metric, write=not form.no_write, store=served.store
        )
    return reword(scored)


@router.post("/{id}/refits", status_code=202)
def start_refit(
    id: str, form: Annotated[RefitForm, File()], served: Served, response: Response
) -> Job:
    """Start a run that trains the model's features and pipelines on a new table."""
    folder = _with_a_model(served, id)
    served.queue.check_capacity()
    with served.reading_a_table():
        saved, (file, reading) = load_saved(folder.model), form.opened()
        runs = runs_in(saved.artifacts)
        options_to_refit(saved.model, runs, RunOptions())
        tasks = tasks_to_refit(saved.model, runs, file, reading)
    uploads = {"file": [file], "related": [*reading.related]}
    job = served.queue.submit("run", tasks.name, form, uploads, refit_of=id)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.post("/{id}/compactions", status_code=202)
def start_compaction(
    id: str, form: Annotated[CompactionForm, File()], served: Served, response: Response
) -> Job:
    """Start to distil the model into one ONNX file, on rows like those of `file`."""
    _with_a_model(served, id)
    name = served.queue.find(id)[1].name
    job = served.queue.submit("compaction", name, form, uploads_in(form), model_of=id)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.get("/{id}/onnx", **download_of("application/octet-stream"))
def download_onnx(id: str, served: Served) -> Response:
    """The file that a compaction has made."""
    folder, job = served.queue.find(id)
    _refuse_if_expired(folder, job, "file")
    if not (job.model_until and folder.onnx.exists()):
        raise HTTPException(
            409, "This job has no ONNX file. A compaction has one once it has ended."
        )
    return as_download(folder.onnx.read_bytes(), f"model-{id}.onnx", "application/octet-stream")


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
