"""The commands that go from a table to predictions."""

import atexit
import gc
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.options import (
    PATH,
    common_options,
    graph_for_run,
    graph_from,
    options_from,
    reading_options,
    table_options,
    task_from,
    task_options,
)
from pipelore.cli.outputs import graph_files, model_inputs, protect, protect_data, tables_given
from pipelore.cli.terminal import note, show, show_json
from pipelore.errors import PipeloreError, counted

if TYPE_CHECKING:
    from pipelore.executor.run import Result
    from pipelore.predictor.storage import Destination

TOO_SLOW = 3
_SIGNALLED = 128  # and the signal's number, as shells report it
_STOPPING = b"\nStopping, to save the best model so far. Ctrl-C again quits without it.\n"


@click.command()
@task_options
@click.option("--top", metavar="K", type=click.IntRange(min=1), default=5, help="Default: 5.")
@common_options
def recommend(top: int, as_json: bool, **given: Any) -> None:
    """List the pipelines most worth trying on TABLE, with the evidence for each."""
    _exit_quickly()
    from pipelore.metalearn.recommend.candidates import Restrictions

    restrictions = options_from(Restrictions, given)
    task = task_from(given)

    from pipelore import documents
    from pipelore.cli import text
    from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
    from pipelore.metalearn.recommend.task_context import context_for
    from pipelore.tasks.sizing import splits_for

    protocol = splits_for(task, None, given["seed"]).protocol
    with graph_from(given) as store:
        task_context = context_for(KnowledgeCache(store), task, protocol, restrictions)
    recommendations = task_context.recommend(top, given["seed"])
    for notice in task_context.notices:
        note(notice)
    if as_json:
        show_json(asdict(documents.of_recommendations(task, task_context, recommendations)))
    else:
        show(text.of_recommendations(task, task_context, recommendations))


@click.command()
@table_options
@common_options
def profile(**given: Any) -> None:
    """Print TABLE's profile as JSON, for a server to recommend from. It holds no cell."""
    task = task_from(given)

    from pipelore import documents

    show_json(asdict(documents.of_profile(task)))


@click.command()
@task_options
@click.option("--budget", metavar="SECONDS", type=float, help="For the whole run. Default: 60.")
@click.option("--trials", metavar="N", type=int, help="Try N pipelines, and ignore the clock.")
@click.option("--whole-budget", is_flag=True, help="Go on even when more time seems not to pay.")
@click.option("--goal", metavar="SCORE", type=float, help="Stop once the model scores this well.")
@click.option("--max-latency", metavar="MS", type=float, help="The most that one row may take.")
@click.option("--single", is_flag=True, help="Save the best pipeline alone, not a blend.")
@click.option("--pipeline", metavar="ID", multiple=True, help="Try only this. Repeatable.")
@click.option("--validation", metavar="FILE", type=PATH, help="Score on this table, not on folds.")
@click.option("--validation-sheet", metavar="NAME", help="Its sheet, if it is a workbook.")
@click.option(
    "--out", metavar="FOLDER", type=PATH, default="pipelore-model", help="Default: pipelore-model."
)
@click.option("--no-write", is_flag=True, help="Write no outcome to the graph.")
@common_options
def run(out: Path, as_json: bool, **given: Any) -> int:
    """Try pipelines on TABLE, remember how they did, and save a blend of the best."""
    started = time.monotonic()
    _exit_quickly()
    from pipelore.executor.options import RunOptions
    from pipelore.executor.workers.pool import WorkerPool
    from pipelore.metalearn.recommend.candidates import Restrictions

    options = RunOptions(
        budget=given["budget"],
        trials=given["trials"],
        seed=given["seed"],
        restrictions=options_from(Restrictions, given),
        pipelines=given["pipeline"],
        validation=given["validation"],
        validation_sheet=given["validation_sheet"],
        whole_budget=given["whole_budget"],
        goal=given["goal"],
        max_latency=given["max_latency"],
        single=given["single"],
        write=not given["no_write"],
    )
    with WorkerPool() as pool:
        from pipelore.predictor.storage import check_destination

        protect(tables_given(given) | graph_files(given["graph"]), out)
        destination = check_destination(out)
        task = task_from(given)

        from pipelore import documents
        from pipelore.cli import text
        from pipelore.executor.plan import plan_run
        from pipelore.executor.run import execute
        from pipelore.executor.stopping import stop_on

        plan = plan_run(task, options)
        with (
            graph_for_run(given, plan.budget) as store,
            stop_on(signal.SIGINT, signal.SIGTERM, on_stop=_tell_of_stopping) as stop,
        ):
            result = execute(
                plan,
                store,
                pool,
                started,
                lambda _, row: note(text.of_progress(row)),
                lambda leak: note("\n".join(text.of_findings([leak])), keep_lines=True),
                stop=stop.event,
            )
            moved = _save(result, destination)
    for line in filter(None, [*result.record.decisions, result.trouble, moved]):
        note(line)
    if as_json:
        document = documents.of_run(result)
        notices = [*document.notices, *filter(None, [moved])]
        show_json(asdict(document) | {"model": str(out), "notices": notices})
    else:
        show(text.of_run(result, out))
    if stop.received:
        return _SIGNALLED + stop.received
    return 0 if result.meets_latency else TOO_SLOW


def _tell_of_stopping() -> None:
    with suppress(OSError):
        os.write(2, _STOPPING)  # a signal's handler may have interrupted a `print`


def _save(result: "Result", destination: "Destination") -> str | None:
    from pipelore.explaining.artifacts import artifacts_of

    is_complete = result.meets_latency and not result.was_stopped
    try:
        return destination.save(result.model, artifacts_of(result), replaces=is_complete)
    except PipeloreError as error:
        remedy = f" `pipelore rerun {result.record.id} --out FOLDER` makes it again."
        raise PipeloreError(f"{error}{remedy if result.plan.options.write else ''}") from error


@click.command()
@click.argument("folder", type=PATH)
@click.argument("table", type=PATH)
@click.option("--proba", is_flag=True, help="Give each class's probability, not a label.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy a column in front. Repeatable.")
@click.option(
    "--out", metavar="FILE", type=PATH, help=".csv, .parquet or .xlsx. Default: standard output."
)
@reading_options
@common_options
def predict(
    folder: Path, table: Path, proba: bool, out: Path | None, as_json: bool, **given: Any
) -> None:
    """Predict every row of TABLE with the model in FOLDER."""
    _exit_quickly()
    from pipelore.predictor.predictions import predict_file, write_predictions
    from pipelore.predictor.storage import load_model
    from pipelore.tables.io.writing import write_table

    model = load_model(folder)
    if out:
        protect(
            {table: "the table itself", **model_inputs(folder)} | graph_files(given["graph"]), out
        )
        protect_data(out, model)
    options = {name: given[name] for name in ("keep", "sheet", "encoding", "header_rows")}
    if as_json:
        predicted = predict_file(model, table, proba=proba, **options)
        rows, findings = len(predicted.table), predicted.findings
        notices = [*predicted.notices, *(write_table([predicted.table], out) if out else ())]
        told = {"notices": notices, "findings": list(map(asdict, findings))}
        show_json(vars(predicted.as_document()) | told)  # `asdict` would copy every cell
    else:
        written = out or sys.stdout.buffer
        rows, notices, findings = write_predictions(model, table, written, proba=proba, **options)
    for notice in (*notices, *map(str, findings)):
        note(notice)
    if out:
        note(f"Wrote {counted(rows, 'prediction')} to {out}.")


def _exit_quickly() -> None:
    """Skip a slow collection at exit. Training must not: its libraries would report leaks."""
    atexit.register(gc.freeze)
