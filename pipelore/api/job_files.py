"""Jobs on disk, a folder each, so that they outlast the server.

job.json      its state
events.jsonl  what has happened in it
work/         the request with its uploads, and scratch files; deleted when the job ends
model/        deleted after a stated time, with any predictions and submission
"""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from pipelore.paths import atomic_write
from pipelore.tables.io.files import Upload

Kind = Literal["run", "solution", "compaction", "ingestion", "training"]
State = Literal["queued", "running", "succeeded", "failed", "cancelled", "interrupted"]

ID = "[0-9a-f]{16}"


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str  # a run has the same in the graph
    kind: Kind
    name: str
    state: State = "queued"
    created: datetime
    started: datetime | None = None
    finished: datetime | None = None
    error: str | None = None
    model_until: datetime | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # the fields that were not defaults
    files: dict[str, list[str]] = field(default_factory=dict)  # the names, by field
    metric: str | None = None  # of its result, with `score`
    score: float | None = None

    @property
    def is_over(self) -> bool:
        return self.state not in ("queued", "running")


class Request(msgspec.Struct):
    kind: Kind
    graph: str
    fields: dict[str, Any]
    uploads: dict[str, list[Upload]]  # by field
    limits: dict[str, int]
    wording: str  # of its report
    scheduler: str | None = None


class JobOutput(msgspec.Struct):
    """The result or the error that a job's process writes for the server."""

    error: str | None = None
    fault: dict[str, Any] | None = None
    result: dict[str, Any] | None = None


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @property
    def work(self) -> Path:
        return self.path / "work"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def submission(self) -> Path:
        return self.model / "submission.csv"

    @property
    def onnx(self) -> Path:
        return self.model / "model.onnx"

    def job(self) -> Job | None:
        return self._read("job.json", Job)

    def save(self, job: Job) -> None:
        self._write("job.json", job)

    def owner(self) -> tuple[int, float] | None:
        """The process id and the starting time of the server that took the job."""
        return self._read("owner.json", tuple[int, float])

    def create(self, job: Job, request: Request, owner: tuple[int, float]) -> None:
        self.path.mkdir(mode=0o700)
        self._write("owner.json", owner)
        self.work.mkdir()
        (self.work / "request").write_bytes(msgspec.msgpack.encode(request))
        self.save(job)

    def request(self) -> Request:
        return msgspec.msgpack.decode((self.work / "request").read_bytes(), type=Request)

    def output(self) -> JobOutput | None:
        return self._read("ending.json", JobOutput)

    def save_output(self, output: JobOutput) -> None:
        self._write("ending.json", output)

    def finish(self, job: Job, state: State, **changes: Any) -> Job:
        shutil.rmtree(self.work, ignore_errors=True)
        if changes.get("model_until") is None:
            shutil.rmtree(self.model, ignore_errors=True)
        self.save(job := replace(job, state=state, finished=now(), **changes))
        return job

    def ask_to_stop(self) -> None:
        (self.path / "stop").touch()

    def is_asked_to_stop(self) -> bool:
        return (self.path / "stop").exists()

    def may_have_a_model(self) -> bool:
        """Whether a trial has ended, or may have: the first of several targets' are told late."""
        return any(
            line.get("event") == "trial" or len(line.get("data", {}).get("targets", ())) > 1
            for _, line in self.events(0)
        )

    def add_event(self, event: str, data: Mapping[str, Any]) -> None:
        with (self.path / "events.jsonl").open("ab") as file:
            file.write(msgspec.json.encode({"event": event, "data": data}) + b"\n")

    def events(self, start: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """The events after the byte offset `start`, each with the offset at which it ends."""
        with suppress(FileNotFoundError), (self.path / "events.jsonl").open("rb") as file:
            file.seek(start)
            for line in file:
                if line.endswith(b"\n"):  # or else it is being written
                    start += len(line)
                    with suppress(msgspec.DecodeError, UnicodeError):  # `start` was within a line
                        yield start, msgspec.json.decode(line, type=dict)

    def _read(self, name: str, kind: Any) -> Any:
        try:
            return msgspec.json.decode((self.path / name).read_bytes(), type=kind)
        except (OSError, msgspec.DecodeError):
            return None

    def _write(self, name: str, content: object) -> None:
        with atomic_write(self.path / name) as temporary:
            temporary.write_bytes(msgspec.json.encode(content))


def folders_in(root: Path) -> Sequence[JobFolder]:
    return [JobFolder(path) for path in root.iterdir() if re.fullmatch(ID, path.name)]


def now() -> datetime:
    return datetime.now(UTC)
