"""The commands that bring past work into the graph."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.options import (
    PATH,
    common_options,
    graph_from,
    options_from,
    reading_options,
    seed_option,
    together,
)
from pipelore.cli.terminal import note, progress_bar, show, show_json
from pipelore.errors import PipeloreError, counted
from pipelore.key_value_options import kinds_in, lists_in, one_target

if TYPE_CHECKING:
    from pipelore.ingest.report import Comparison, Report
    from pipelore.ingest.source import Source

_MOST_ERRORS_SHOWN, _MOST_REASONS_SHOWN = 20, 10


def _as_lists(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, Any]:
    return lists_in(given, str(option.metavar))


def _as_ids(context: click.Context, option: click.Parameter, given: list[str]) -> list[int]:
    words = " ".join(given).replace(",", " ").split()
    for word in words:
        if not word.isdecimal():
            raise click.BadParameter(f"{word!r} is not the number of a task.")
    return list(map(int, words))


_dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would be added.")
batch_options = together(
    click.option("--source", metavar="NAME", help="Name the batch, for `pipelore forget`."),
    _dry_run_option,
    common_options,
)
_direction_option = click.option(
    "--direction",
    type=click.Choice(["higher", "lower"], case_sensitive=False),
    help="Which is better, for a metric that Pipelore does not know.",
)
_encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of every text file. Default: UTF-8, or else Windows-1252."
)
table_options = together(
    click.option("--table", metavar="FILE", type=PATH, help="The data that the work was done on."),
    click.option(
        "--target",
        metavar="COLUMN",
        multiple=True,  # or else a second would silently replace the first
        callback=lambda context, option, given: one_target(given),
        help="The one column of --table that was predicted.",
    ),
    click.option("--problem", metavar="NAME", help="binary, multiclass or regression."),
    click.option("--positive", metavar="LABEL", help="The positive class of a binary task."),
    click.option("--group", metavar="COLUMN", help="Keep a group in one fold."),
    click.option("--time", metavar="COLUMN", help="Train on the past only."),
    click.option("--weight", metavar="COLUMN", help="How much each row counts."),
    click.option("--drop", metavar="COLUMN", multiple=True, help="Not a feature. Repeatable."),
    click.option(
        "--kind",
        "kinds",
        metavar="COLUMN=KIND",
        multiple=True,
        callback=lambda context, option, given: kinds_in(given),
        help="Override a column's kind. Repeatable.",
    ),
    click.option("--family", metavar="NAME", help="Default: follows from the table's columns."),
    click.option("--name", metavar="NAME", help="The task's name. Default: TABLE:TARGET."),
    click.option(
        "--budget",
        metavar="SECONDS",
        type=float,
        help="CPU seconds for measuring pipelines on a table, or 0 for none. Default: 120.",
    ),
)
_estimator_options = together(
    click.option(
        "--estimator",
        "estimators",
        metavar="[NAME=]ESTIMATOR",
        multiple=True,
        help="The estimator of results that name none, or call it NAME, such as 'SVC(C=2)'. "
        "Their parameters are set on it. Repeatable.",
    ),
    click.option(
        "--ignore",
        "ignored",
        metavar="PARAMETER",
        multiple=True,
        help="A logged parameter that did not change the model. Repeatable.",
    ),
)
_solving_options = together(
    click.option(
        "--budget",
        metavar="SECONDS",
        type=float,
        help="CPU seconds for each task. Default: try the whole catalog.",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Solve on this Dask cluster."),
    seed_option,
)


@click.group()
def ingest() -> None:
    """Bring past work into the graph. Run a command again to go on after an interruption."""


@ingest.command()
@click.argument("manifest", type=PATH)
@_encoding_option
@_solving_options
@batch_options
def tasks(manifest: Path, **given: Any) -> None:
    """Solve the tasks that MANIFEST lists.

    MANIFEST is a table with the columns table and target, and optionally task, problem, positive,
    family, group, time, weight, drop, kind, sheet, encoding and header_rows. Paths are relative
    to it.
    """
    from pipelore.ingest.sources.manifest import manifest_source

    source = manifest_source(manifest, given["source"], encoding=given["encoding"])
    ingest_and_report(source, given, solves=True)


@ingest.command()
@click.argument("file", type=PATH)
@click.option(
    "--column",
    "columns",
    metavar="ROLE=NAME",
    multiple=True,
    callback=_as_lists,
    help="Name the column of a role: task, target, pipeline, setting, score, metric, fold, status, "
    "seconds, name, problem, family, rows, columns or classes. Repeatable.",
)
@click.option("--metric", metavar="NAME", help="What the scores measure, or which metric to keep.")
@_direction_option
@click.option("--wide", is_flag=True, help="A row for each task and a column for each pipeline.")
@click.option("--seconds", metavar="FILE", type=PATH, help="A wide table of run times.")
@click.option("--features", metavar="FILE", type=PATH, help="Meta-features, a row for each task.")
@click.option(
    "--where",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_as_lists,
    help="Keep only these rows.",
)
@click.option(
    "--skip",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=_as_lists,
    help="Leave out these rows.",
)
@click.option("--openml-ids", is_flag=True, help="The tasks are ids of OpenML data sets.")
@_estimator_options
@reading_options
@table_options
@click.option("--table-sheet", metavar="NAME", help="Like --sheet, for --table.")
@click.option("--table-header-rows", metavar="N", type=int, help="Like --header-rows, for --table.")
@batch_options
def runs(file: Path, **given: Any) -> None:
    """Read a table of results. Columns with usual names, such as dataset and auc, are found.

    FILE may also be an Optuna store in SQLite, or an export of MLflow's runs, Optuna's trials or a
    search's cv_results_. With --table and --target, the best results are measured on that data
    beside Pipelore's own.
    """
    from pipelore.ingest.result_tables.table import RunsOptions
    from pipelore.ingest.sources.runs import runs_source

    ingest_and_report(runs_source(file, options_from(RunsOptions, given)), given)


@ingest.command()
@click.argument("folder", type=PATH)
@_encoding_option
@batch_options
def aslib(folder: Path, **given: Any) -> None:
    """Read the ASlib scenario in FOLDER."""
    from pipelore.ingest.sources.aslib import aslib_source

    ingest_and_report(aslib_source(folder, given["source"], given["encoding"]), given)


@ingest.command()
@click.argument("tasks", nargs=-1, metavar="[TASK_ID]...", callback=_as_ids)
@click.option("--suite", metavar="ID", help="Every task of a suite, by id or alias.")
@click.option("--study", metavar="ID", help="The tasks and runs of a study.")
@click.option("--metric", metavar="NAME", help="OpenML's name. Default: accuracy, or RMSE.")
@_direction_option
@click.option("--solve", is_flag=True, help="Also download each table and try the catalog on it.")
@_solving_options
@click.option(
    "--server", metavar="URL", help="Default: the one in OpenML's config file, or openml.org."
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=60.0,
    help="How long a request may stall. Default: 60.",
)
@batch_options
def openml(**given: Any) -> None:
    """Read tasks, and the evaluations published on them, from OpenML."""
    from pipelore.ingest.sources.openml.tasks import OpenmlOptions, openml_source

    if (given["budget"] or given["scheduler"]) and not given["solve"]:
        raise PipeloreError("--budget and --scheduler are for --solve.")
    ingest_and_report(
        openml_source(options_from(OpenmlOptions, given)), given, solves=given["solve"]
    )


@ingest.command()
@click.argument("uri")
@click.option("--metric", metavar="NAME", help="The logged validation score. Default: found.")
@_direction_option
@click.option("--experiment", "experiments", metavar="NAME", multiple=True, help="Default: all.")
@_estimator_options
@table_options
@click.option(
    "--manifest", metavar="FILE", type=PATH, help="Columns experiment, table and target, for many."
)
@reading_options
@batch_options
def mlflow(uri: str, **given: Any) -> None:
    """Read the runs of the MLflow tracking store at URI.

    With --table and --target, the best runs are measured on that data beside Pipelore's own.
    """
    from pipelore.ingest.sources.mlflow.runs import MlflowOptions, mlflow_source

    ingest_and_report(mlflow_source(uri, options_from(MlflowOptions, given)), given)


@ingest.command()
@click.argument("file", type=PATH)
@_dry_run_option
@common_options
def snapshot(file: Path, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Merge a snapshot that `pipelore export` wrote."""
    from pipelore.ingest.sources.snapshots import ingest_snapshot
    from pipelore.kg.snapshot import read_snapshot

    batch = read_snapshot(file)
    with graph_from(given) as store, progress_bar("Merging") as on_progress:
        tasks, outcomes = ingest_snapshot(
            batch, store, dry_run=dry_run, on_notice=note, on_progress=on_progress
        )
    if as_json:
        show_json({"tasks": tasks, "outcomes": outcomes, "dry_run": dry_run})
    else:
        added = f"{counted(tasks, 'task')} and {counted(outcomes, 'outcome')}"
        show([f"{'Would add' if dry_run else 'Added'} {added}."])


def ingest_and_report(
    source: "Source",
    given: dict[str, Any],
    *,
    solves: bool = False,
    preface: Callable[["Report"], Iterable[str]] = lambda report: (),
) -> None:
    """Ingest `source` into the graph that `given` names, and show the report after `preface`."""
    from pipelore import service

    solving = {name: given[name] for name in ("budget", "scheduler", "seed")} if solves else None
    with progress_bar("Solving" if solves else "Reading") as on_progress:
        report = service.ingest(
            source,
            lambda: graph_from(given),
            solving=solving,
            dry_run=given["dry_run"],
            on_notice=note,
            on_progress=on_progress,
        )
    if not given["as_json"]:
        show(preface(report))
    _show(report, given["as_json"])


def _show(report: "Report", as_json: bool) -> None:
    errors, dry_run = report.errors, report.dry_run
    for error in errors[:_MOST_ERRORS_SHOWN]:
        note(f"{error.place}: {error.message}")
    if len(errors) > _MOST_ERRORS_SHOWN:
        note(f"And {len(errors) - _MOST_ERRORS_SHOWN:,} more, which --json lists.")
    if as_json:
        show_json(asdict(report))
    else:
        facts = [f"{counted(report.outcomes, 'outcome')} on {counted(report.tasks, 'task')}"]
        if report.pipelines:
            pipelines = counted(report.pipelines, "pipeline")
            facts.append(f"{pipelines}, of which {report.runnable:,} can run here")
        line = f"{'Would add' if dry_run else 'Added'} {' and '.join(facts)}, as {report.source}."
        if report.measured:
            verb = "Would measure up to" if dry_run else "Measured"
            line += f" {verb} {report.measured:,} of the outcomes here."
        show([line + (f" The graph had {report.known:,} already." if report.known else "")])
        show(map(str, report.cannot_run[:_MOST_REASONS_SHOWN]))
        if (more := len(report.cannot_run) - _MOST_REASONS_SHOWN) > 0:
            show([f"And {counted(more, 'more reason')}, which --json lists."])
        show(line for comparison in report.comparisons for line in _compared(comparison))
    if errors:
        rest = "" if dry_run else " The rest are in the graph, so you can run this again."
        raise PipeloreError(f"Left out {len(errors):,} of the records, as told above.{rest}")


def _compared(comparison: "Comparison") -> Iterator[str]:
    yield ""
    yield f"{comparison.name}. {comparison.verdict}"
    if comparison.pipelines:
        yield f"  {'Measured':<14}{'Claimed':<10}Your pipeline"
    for each in comparison.pipelines:
        score = each.status.replace("_", " ") if each.score is None else f"{each.score:.4g}"
        claimed = "-" if each.claimed is None else f"{each.claimed:.4g}"
        yield f"  {score:<14}{claimed:<10}{each.description}"
