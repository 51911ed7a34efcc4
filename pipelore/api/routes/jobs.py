"""Follow and cancel jobs."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse

from pipelore.api.downloads import download_of
from pipelore.api.job_files import Job, JobFolder, Kind, State
from pipelore.api.paging import Page, Paged
from pipelore.api.services import Served
from pipelore.api.wording import reword
from pipelore.compact.documents import Compacted
from pipelore.documents import RunResult
from pipelore.ingest.report import Report
from pipelore.solving.documents import SolvedResult

router = APIRouter(prefix="/jobs", tags=["Jobs"])

_POLL_SECONDS = 0.1
_POLLS_BETWEEN_PINGS = 150
_CANCEL_SECONDS = 30


@dataclass(frozen=True)
class TrainingResult:
    version: str
    promoted: bool
    reason: str
    feature_network: dict[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class JobDetail(Job):
    result: SolvedResult | RunResult | Compacted | Report | TrainingResult | None


class JobFilter(Paged):
    kind: Kind | None = None
    state: State | None = None


_RESULTS = {
    "run": RunResult,
    "solution": SolvedResult,
    "compaction": Compacted,
    "ingestion": Report,
    "training": TrainingResult,
}


@router.get("")
def list_jobs(wanted: Annotated[JobFilter, Query()], served: Served) -> Page[Job]:
    """List the jobs, the latest first."""
    jobs = served.queue.jobs()
    return wanted.page(
        [
            reword(job)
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


def _detail(folder: JobFolder, job: Job) -> JobDetail:
    output = folder.output() if job.state == "succeeded" or job.model_until else None
    result: Any = output and output.result and msgspec.convert(output.result, _RESULTS[job.kind])
    return reword(JobDetail(**vars(job), result=result))


async def _events(folder: JobFolder, place: int) -> AsyncIterator[bytes]:
    state, polls = None, 0
    # The state is read first, so that no event can come after the last look at the file.
    while job := folder.job():
        if job.state != state and not job.is_over:
            yield _event("state", _detail(folder, job), place)
        for place, line in folder.events(place):  # noqa: B020 - it goes on from where it got to
            yield _event(line.get("event", "notice"), reword(line.get("data")), place)
        if job.is_over:
            yield _event("state", _detail(folder, job), place)
            return
        state, polls = job.state, polls + 1
        if polls % _POLLS_BETWEEN_PINGS == 0:
            yield b": still here\n\n"
        await asyncio.sleep(_POLL_SECONDS)


def _event(name: str, data: object, place: int) -> bytes:
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (place, name.encode(), msgspec.json.encode(data))
