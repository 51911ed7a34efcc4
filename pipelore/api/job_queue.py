"""Run jobs one at a time, as each can use every core, and each in a process of its own."""

import os
import re
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any
from uuid import uuid4

import psutil
from platformdirs import user_data_path
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from pipelore.api.job_files import ID, Job, JobFolder, Kind, Request, State, folders_in, now
from pipelore.api.logs import fault_of, log
from pipelore.api.settings import Settings
from pipelore.api.uploads import file_names_in
from pipelore.api.wording import wording
from pipelore.errors import PipeloreError
from pipelore.executor.workers.launcher import interpreter
from pipelore.identity import content_id
from pipelore.paths import expanded
from pipelore.tables.io.files import Upload

_WATCH_SECONDS = 0.05
_SWEEP_SECONDS = 30.0
_SECONDS_TO_SAVE = 120.0  # for a run that is stopped, to save its best model so far
_INTERRUPTED = "The server stopped before the job had ended."


class JobQueue:
    def __init__(self, graph: str, settings: Settings) -> None:
        self._graph, self._settings = graph, settings
        usual = user_data_path("pipelore", appauthor=False) / "jobs" / content_id(graph)
        self._root = expanded(settings.jobs or usual).resolve()
        try:
            self._root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PipeloreError(
                f"Cannot keep jobs in {self._root}: {error.strerror}. Choose another --jobs."
            ) from error
        self._waiting: deque[JobFolder] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=work) for work in (self._work, self._keep_sweeping)
        ]

    def start(self) -> None:
        self._sweep()
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
        while self._waiting:
            self._finish(self._waiting.pop(), "interrupted", error=_INTERRUPTED)

    def check_capacity(self) -> None:
        if len(self._waiting) >= self._settings.queue_length:
            message = (
                f"{len(self._waiting)} jobs are waiting already. Try again when one has ended."
            )
            raise HTTPException(429, message, {"Retry-After": "30"})

    def submit(
        self,
        kind: Kind,
        name: str,
        form: BaseModel,
        uploads: Mapping[str, list[Upload]],
        **more: str,
    ) -> Job:
        """`more` are fields for the job that the form lacks."""
        files = file_names_in(form)
        fields = form.model_dump(exclude=set(files)) | more
        settings = form.model_dump(exclude=set(files), exclude_defaults=True) | more
        files = {field: names for field, names in files.items() if names}
        job = Job(
            id=uuid4().hex[:16], kind=kind, name=name, created=now(), settings=settings, files=files
        )
        limits = asdict(self._settings.table_limits)
        setting = limits, wording.get(), self._settings.scheduler
        request = Request(kind, self._graph, fields, dict(uploads), *setting)
        folder = self._at(job.id)
        with self._changed:
            self.check_capacity()
            try:
                folder.create(job, request, (os.getpid(), psutil.Process().create_time()))
            except OSError as error:
                shutil.rmtree(folder.path, ignore_errors=True)
                raise HTTPException(507, f"Cannot store the job: {error.strerror}.") from error
            self._waiting.append(folder)
            self._changed.notify()
        return job

    def find(self, id: str) -> tuple[JobFolder, Job]:
        if re.fullmatch(ID, id) and (job := self._at(id).job()):
            return self._at(id), job
        raise HTTPException(404, "There is no such job. Its record may have expired.")

    def jobs(self) -> list[Job]:
        """All jobs, the latest first."""
        jobs = filter(None, (folder.job() for folder in folders_in(self._root)))
        return sorted(jobs, key=lambda job: job.created, reverse=True)

    def cancel(self, id: str) -> None:
        folder, job = self.find(id)
        if job.is_over:
            raise HTTPException(409, f"The job has ended already, as {job.state}.")
        folder.ask_to_stop()
        with self._changed:
            if folder in self._waiting:
                self._waiting.remove(folder)
                self._finish(folder, "cancelled")

    def _at(self, id: str) -> JobFolder:
        return JobFolder(self._root / id)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if self._closed.is_set():
                    return
                folder = self._waiting.popleft()
            try:
                self._run_job(folder)
            except Exception as error:  # or else every later job would wait for ever
                log("job_fault", job=folder.path.name, fault=fault_of(error))
                with suppress(OSError):
                    self._finish(folder, "failed", error="The server met a fault. See its log.")

    def _run_job(self, folder: JobFolder) -> None:
        if job := folder.job():
            folder.save(replace(job, state="running", started=now()))
        program, variables = interpreter()
        command = [program, "-P", "-m", "pipelore.api.job_process"]
        with subprocess.Popen(
            [*command, str(folder.path), str(os.getpid())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # a library's warning may quote cells
            env=os.environ | variables | {"TMPDIR": str(folder.work)},
            start_new_session=True,
        ) as process:
            stopped = self._wait_for(process, folder)
        output = folder.output()
        if output and output.error:
            self._finish(folder, "failed", output.fault, error=output.error)
        elif output is None and stopped is None:
            error = f"Its process died with status {process.returncode}, perhaps out of memory."
            self._finish(folder, "failed", error=error)
        else:
            is_whole = output and (output.result or {}).get("status") != "stopped"
            state: State = "succeeded" if is_whole else stopped or "interrupted"
            self._finish(
                folder,
                state,
                error=_INTERRUPTED if state == "interrupted" else None,
                has_a_model=bool(output) and folder.model.exists(),
            )

    def _wait_for(self, process: subprocess.Popen[bytes], folder: JobFolder) -> State | None:
        """Wait for the process to end. If it had to be stopped, return the state that says why."""
        while process.poll() is None:
            if self._closed.wait(_WATCH_SECONDS) or folder.is_asked_to_stop():
                state: State = "cancelled" if folder.is_asked_to_stop() else "interrupted"
                with suppress(OSError, subprocess.TimeoutExpired):
                    if folder.may_have_a_model():
                        folder.ask_to_stop()
                        process.wait(_SECONDS_TO_SAVE)
                process.kill()
                process.wait()
                return state
        return "cancelled" if folder.is_asked_to_stop() else None

    def _finish(
        self,
        folder: JobFolder,
        state: State,
        fault: object = None,
        *,
        error: str | None = None,
        has_a_model: bool = False,
    ) -> None:
        """A submission is kept as long as a model is, however its job ended."""
        if job := folder.job():
            until = now() + timedelta(hours=self._settings.model_hours)
            is_kept = has_a_model or folder.submission.exists()
            if has_a_model and (output := folder.output()) and "score" in (output.result or {}):
                result: Any = output.result
                job = replace(job, metric=result["task"]["metric"], score=result["score"])
            folder.finish(job, state, error=error, model_until=until if is_kept else None)
            log("job", job=job.id, kind=job.kind, state=state, fault=fault)

    def _keep_sweeping(self) -> None:
        while not self._closed.wait(min(_SWEEP_SECONDS, 3_600 * self._settings.model_hours)):
            with suppress(OSError):
                self._sweep()

    def _sweep(self) -> None:
        """Delete expired models and records, and mark the jobs of dead servers as interrupted.

        Another server may share the folder, and its jobs are left alone.
        """
        oldest = now() - timedelta(days=self._settings.record_days)
        for folder in folders_in(self._root):
            job, owner = folder.job(), folder.owner()
            is_abandoned = owner is not None and not _is_alive(*owner)
            if job is None:
                if is_abandoned:
                    shutil.rmtree(folder.path, ignore_errors=True)
            elif not job.is_over:
                if is_abandoned:
                    self._finish(folder, "interrupted", error=_INTERRUPTED)
            elif job.model_until is None or job.model_until < now():
                is_old = (job.finished or job.created) < oldest
                shutil.rmtree(folder.path if is_old else folder.model, ignore_errors=True)


def _is_alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 2 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
