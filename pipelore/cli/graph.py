"""The commands that read the graph as a whole."""

from pathlib import Path
from typing import Any

import click

from pipelore.cli.options import PATH, common_options, graph_from
from pipelore.cli.outputs import graph_files, protect, tables_of
from pipelore.cli.terminal import note, show, show_json
from pipelore.errors import PipeloreError, counted


@click.command()
@common_options
def stats(as_json: bool, **given: Any) -> None:
    """Count what the graph holds."""
    from msgspec import structs

    with graph_from(given) as store:
        counts, sources = structs.asdict(store.stats()), store.sources()
    if as_json:
        show_json(counts | {"sources": sources})
        return
    show([f"{'Graph':<15} {store.location}"])
    show(f"{name.replace('_', ' ').capitalize():<15} {count:,}" for name, count in counts.items())
    for place, (source, count) in enumerate(sources.items()):
        show([f"{'' if place else 'Sources':<15} {source} ({counted(count, 'outcome')})"])


@click.command()
@click.argument("snapshot", type=PATH, required=False)
@click.option("--outcomes", metavar="FILE", type=PATH, help="Write a row per outcome.")
@click.option("--details", is_flag=True, help="Add each outcome's source and pipeline in words.")
@common_options
def export(snapshot: Path | None, outcomes: Path | None, as_json: bool, **given: Any) -> None:
    """Write the whole graph to a SNAPSHOT, or its outcomes to a table."""
    from pipelore.kg.snapshot import export_graph

    files = [file for file in (snapshot, outcomes) if file]
    if not files:
        raise PipeloreError("Name a file for the snapshot, or give --outcomes FILE.csv.")
    if snapshot and snapshot.suffix.lower() in (".csv", ".parquet", ".xlsx"):
        raise PipeloreError(f"A snapshot is no table. For one, give --outcomes {snapshot}.")
    protect(graph_files(given["graph"]), *files)
    protect({snapshot: "the snapshot too"} if snapshot else {}, outcomes)
    with graph_from(given) as store:
        protect(tables_of(store.runs()), *files)
        if snapshot:
            export_graph(store, snapshot)
        if outcomes:
            from pipelore.kg.views.outcome_table import outcome_table
            from pipelore.tables.io.writing import write_table

            for notice in write_table([outcome_table(store, details=given["details"])], outcomes):
                note(notice)
    note(f"Wrote {' and '.join(map(str, files))}.")
    if as_json:
        show_json({"files": list(map(str, files))})


@click.command()
@click.argument("task", required=False)
@click.option("--source", metavar="NAME", help="Remove this batch. `pipelore stats` lists them.")
@common_options
def forget(task: str | None, source: str | None, as_json: bool, **given: Any) -> None:
    """Remove TASK, given by id or by name, with its outcomes and what was derived from them."""
    from pipelore.metalearn.graph.forgetting import (
        Forgotten,
        ForgottenBatch,
        forget_source,
        forget_task,
    )

    if (task is None) == (source is None):
        raise PipeloreError("Name either a task, or a batch with --source.")
    gone: Forgotten | ForgottenBatch
    with graph_from(given) as store:
        if source is None:
            gone = forget_task(store, str(task))
            line = f"Forgot {gone.name} ({gone.task}) and its {counted(gone.outcomes, 'outcome')}."
        else:
            gone = forget_source(store, source)
            held = f"{counted(gone.outcomes, 'outcome')} and {counted(gone.tasks, 'task')}"
            line = f"Forgot {source}, with {held}."
    if as_json:
        show_json(gone._asdict())
        return
    show([line])
    if gone.stale_versions:
        show([f"Now stale: {', '.join(gone.stale_versions)}. `pipelore learn` trains anew."])
