"""The process that runs one job. It imports late: torch and LightGBM must not share a process."""

import signal
import sys
import threading
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipelore import service
from pipelore.api.job_files import JobFolder, JobOutput, Request
from pipelore.api.logs import fault_of
from pipelore.api.wording import WORDINGS
from pipelore.encoders.cache import save_vectors_in
from pipelore.errors import PipeloreError
from pipelore.executor.workers.parent_watch import exit_with
from pipelore.kg.location import open_store
from pipelore.solving.listener import SolveListener
from pipelore.tables.io.limits import TableLimits, limited_to

if TYPE_CHECKING:
    from pipelore.checks.findings import Finding
    from pipelore.executor.plan import Plan
    from pipelore.executor.results.trial_rows import TrialRow
    from pipelore.kg.store import Store
    from pipelore.option_names import OptionNames
    from pipelore.predictor.loading import SavedModel
    from pipelore.predictor.new_rows import TableReading
    from pipelore.solving.documents import Reading
    from pipelore.tasks.task_set import TaskSet

_WATCH_SECONDS = 0.1


class _EventWriter(SolveListener):
    """Writes a run's progress to its job's events."""

    def __init__(self, folder: JobFolder, names: "OptionNames | None" = None) -> None:
        self._folder, self.option_names = folder, names

    def tell(self, message: str) -> None:
        self._folder.add_event("notice", {"message": message})

    def on_download(self, message: str) -> None:
        self.tell(message)

    def on_start(self, plan: "Plan", store: "Store") -> None:
        from pipelore.kg.matching.former_ids import as_stored

        task = plan.task
        self._folder.add_event(
            "task",
            {
                "id": as_stored(task, store).id,
                "name": task.name,
                "target": task.target,
                "problem": task.problem,
                "targets": list(task.targets or [task.target]),
                "metric": task.metric.name,
                "higher_is_better": task.metric.higher_is_better,
                "budget": plan.budget,
                "written": plan.options.write,
            },
        )

    def on_leak(self, finding: "Finding") -> None:
        self._folder.add_event("finding", asdict(finding))

    def on_trial(self, row: "TrialRow") -> None:
        self._folder.add_event("trial", asdict(row))

    def on_reading(self, reading: "Reading") -> None:
        self._folder.add_event("reading", asdict(reading))

    def on_submission(self, file: Path) -> None:
        self._folder.add_event("submission", {})


def run_job(folder: JobFolder) -> JobOutput | None:
    """Do the job in `folder`. Returns None if it was stopped before it had a result."""
    request = folder.request()
    work = {
        "run": _run,
        "solution": _solve,
        "compaction": _compact,
        "ingestion": _ingest,
        "training": _train,
    }[request.kind]
    try:
        with limited_to(TableLimits(**request.limits)):
            return JobOutput(result=work(folder, request))
    except KeyboardInterrupt:
        return None
    except PipeloreError as error:
        return JobOutput(error=str(error))
    except Exception as error:
        return JobOutput("The job met a fault, which is in the server's log.", fault_of(error))


def _run(folder: JobFolder, request: Request) -> dict[str, Any]:
    finished = (_refit if "refit_of" in request.fields else _search)(folder, request)

    from pipelore import documents

    return asdict(documents.of_run(finished.results, finished.predictions))


def _search(folder: JobFolder, request: Request) -> service.FinishedRun:
    def read() -> "TaskSet":
        from pipelore.api.forms import RunFields
        from pipelore.tasks.task_set import read_tasks

        options = RunFields(**request.fields).task_options(request.uploads.get("related", ()))
        return read_tasks(request.uploads["file"][0], options)

    tables = {name: next(iter(request.uploads[name]), None) for name in ("validation", "test")}
    own = {"id": folder.path.name, "scheduler": request.scheduler}
    options = service.run_options(request.fields, **tables, **own)
    return service.run(read, options, **_setting(folder, request))


def _refit(folder: JobFolder, request: Request) -> service.FinishedRun:
    setting, fields = _setting(folder, request), request.fields

    from pipelore import model_service
    from pipelore.executor.options import RunOptions

    options = RunOptions(budget=fields["budget"], write=not fields["no_write"], id=folder.path.name)
    saved, file = _model_of(folder, fields["refit_of"]), request.uploads["file"][0]
    return model_service.refit(saved, file, _reading_of(request), options, **setting)


def _compact(folder: JobFolder, request: Request) -> dict[str, Any]:
    from pipelore import model_service
    from pipelore.predictor.new_rows import RowReader

    saved, reading = _model_of(folder, request.fields["model_of"]), _reading_of(request)
    reader = RowReader(saved.model, request.uploads["file"][0], reading)
    tests = (
        RowReader(saved.model, e, replace(reading, sheet=None)) for e in request.uploads["test"]
    )
    folder.model.mkdir()
    tell = _EventWriter(folder).tell
    made = model_service.compact(saved, reader, next(tests, None), folder.onnx, tell)
    return asdict(replace(made, file=folder.onnx.name))


def _model_of(folder: JobFolder, earlier_job: str) -> "SavedModel":
    from pipelore.predictor.loading import load_saved

    earlier = JobFolder(folder.path.with_name(earlier_job))
    if not earlier.model.exists():
        raise PipeloreError("The model has been deleted meanwhile, as its time was up.")
    return load_saved(earlier.model)


def _reading_of(request: Request) -> "TableReading":
    from pipelore.predictor.new_rows import TableReading

    given = {name: request.fields[name] for name in ("sheet", "encoding", "header_rows")}
    return TableReading(**given, related=request.uploads["related"])


def _solve(folder: JobFolder, request: Request) -> dict[str, Any]:
    setting = _setting(folder, request)

    from pipelore.api.solution_fields import SolutionFields
    from pipelore.solving import steps

    fields = SolutionFields(**request.fields)
    own = {"id": folder.path.name, "scheduler": request.scheduler}
    options = fields.competition_options(), fields.run_options(**own)
    result = steps.solve(request.uploads["file"][0], *options, **setting).as_document()
    return asdict(result)


def _setting(folder: JobFolder, request: Request) -> dict[str, Any]:
    """Where a job's run takes place, and how it is followed and stopped. Its budget begins now."""
    stop = threading.Event()
    threading.Thread(target=_pass_on_a_stop, args=[folder, stop], daemon=True).start()
    return {
        "started": time.monotonic(),
        "graph": request.graph,
        "starter": False,  # the server has loaded it already, if the graph is to have it
        "out": folder.model,
        "signals": [signal.SIGTERM],
        "stop": stop,
        "listener": _EventWriter(folder, WORDINGS[request.wording]),
    }


def _pass_on_a_stop(folder: JobFolder, stop: threading.Event) -> None:
    while not stop.wait(_WATCH_SECONDS):
        if folder.is_asked_to_stop():
            stop.set()


def _ingest(folder: JobFolder, request: Request) -> dict[str, Any]:
    from pipelore.api.forms import IngestionFields
    from pipelore.api.sources import uploaded_source

    fields = IngestionFields(**request.fields)
    source = uploaded_source(fields, request.uploads, folder.work)
    told = -1

    def on_progress(done: int, total: int) -> None:
        nonlocal told
        percent = 100 * done // total
        if percent > told:
            told = percent
            folder.add_event("progress", {"share": percent / 100})

    solving = fields.model_dump(include={"budget", "seed"}) | {"scheduler": request.scheduler}
    report = service.ingest(
        source,
        partial(open_store, request.graph, writes=not fields.dry_run),
        solving=solving if fields.format == "tasks" else None,
        dry_run=fields.dry_run,
        on_notice=_EventWriter(folder).tell,
        on_progress=on_progress,
    )
    return asdict(report)


def _train(folder: JobFolder, request: Request) -> dict[str, Any]:
    from pipelore.metalearn.learning import learn

    with open_store(request.graph) as store:
        return learn(store, request.fields["seed"]).as_document()


if __name__ == "__main__":
    exit_with(int(sys.argv[2]))
    own = JobFolder(Path(sys.argv[1]))
    save_vectors_in(own.work)  # which is deleted with the uploads
    if output := run_job(own):
        own.save_output(output)
