"""The process that carries out one job. It imports late, as torch and LightGBM must not meet."""

import signal
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from pipelore.api.job_files import Ending, JobFolder, Request
from pipelore.api.logs import fault_of
from pipelore.errors import PipeloreError
from pipelore.executor.stopping import stop_on
from pipelore.executor.workers.parent_watch import exit_with
from pipelore.kg.location import open_store
from pipelore.tables.io.limits import TableLimits, limited_to

_WATCH_SECONDS = 0.1


def carry_out(folder: JobFolder) -> Ending | None:
    """None if it was stopped before it had a result."""
    request = folder.request()
    work = {"run": _run, "ingestion": _ingest, "training": _train}[request.kind]
    try:
        with limited_to(TableLimits(**request.limits)):
            return Ending(result=work(folder, request))
    except KeyboardInterrupt:
        return None
    except PipeloreError as error:
        return Ending(error=str(error))
    except Exception as error:
        return Ending("The job met a fault, which is in the server's log.", fault_of(error))


def _run(folder: JobFolder, request: Request) -> dict[str, Any]:
    started = time.monotonic()
    from pipelore.executor.workers.pool import WorkerPool

    with WorkerPool() as pool, stop_on(signal.SIGTERM) as stop:
        threading.Thread(target=_pass_on_a_stop, args=[folder, stop.event], daemon=True).start()
        from pipelore import documents
        from pipelore.api.forms import RunFields
        from pipelore.executor.plan import plan_run
        from pipelore.executor.run import execute
        from pipelore.explaining.artifacts import artifacts_of
        from pipelore.kg.matching.former_ids import as_stored
        from pipelore.metalearn.graph.opening import open_graph_for_run
        from pipelore.predictor.storage import save_model
        from pipelore.tasks.task import read_task

        fields = RunFields(**request.fields)
        task = read_task(request.uploads["file"][0], fields.task_options())
        validation = next(iter(request.uploads["validation"]), None)
        plan = plan_run(task, fields.run_options(validation, folder.path.name))
        # The server has filled the graph, if it is to have the starter.
        with open_graph_for_run(request.graph, plan.budget, starter=False) as store:
            told = {"id": as_stored(task, store).id, "name": task.name, "target": task.target}
            judged = {"metric": task.metric.name, "higher_is_better": task.metric.higher_is_better}
            folder.tell(
                "task", told | judged | {"budget": plan.budget, "written": plan.options.write}
            )
            result = execute(
                plan,
                store,
                pool,
                started,
                lambda _, row: folder.tell("trial", asdict(row)),
                lambda leak: folder.tell("finding", asdict(leak)),
                stop=stop.event,
            )
        save_model(result.model, folder.model, artifacts_of(result))
    return asdict(documents.of_run(result))


def _pass_on_a_stop(folder: JobFolder, stop: threading.Event) -> None:
    while not stop.wait(_WATCH_SECONDS):
        if folder.is_asked_to_stop():
            stop.set()


def _ingest(folder: JobFolder, request: Request) -> dict[str, Any]:
    from pipelore.api.forms import IngestionFields
    from pipelore.api.sources import uploaded_source
    from pipelore.ingest.intake import ingest
    from pipelore.ingest.solver import open_solver

    fields = IngestionFields(**request.fields)
    source = uploaded_source(fields, request.uploads)
    told = -1

    def on_progress(done: int, total: int) -> None:
        nonlocal told
        percent = 100 * done // total
        if percent > told:
            told = percent
            folder.tell("progress", {"share": percent / 100})

    open_graph = partial(open_store, request.graph, writes=not fields.dry_run)
    with ExitStack() as stack:
        if fields.format == "tasks":
            solving = fields.model_dump(include={"budget", "seed", "dry_run"})
            opened = open_solver(open_graph, source.name, **solving)
            solver = stack.enter_context(opened)
            store = solver.store
        else:
            solver, store = None, stack.enter_context(open_graph())
        report = ingest(
            source,
            store,
            solver=solver,
            dry_run=fields.dry_run,
            on_notice=lambda message: folder.tell("notice", {"message": message}),
            on_progress=on_progress,
        )
    return asdict(report)


def _train(folder: JobFolder, request: Request) -> dict[str, Any]:
    from pipelore.metalearn.learning import learn

    with open_store(request.graph) as store:
        version, is_promoted, reason = learn(store, request.fields["seed"])
    return {"version": version.id, "promoted": is_promoted, "reason": reason}


if __name__ == "__main__":
    exit_with(int(sys.argv[2]))
    own = JobFolder(Path(sys.argv[1]))
    if ending := carry_out(own):
        own.leave(ending)
