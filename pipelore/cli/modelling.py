"""The commands that go from a table to recommendations, or to a model."""

import signal
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.options import (
    PATH,
    common_options,
    exit_quickly,
    table_options,
    task_options,
    tasks_from,
)
from pipelore.cli.outputs import graph_files, protect_folder, tables_given
from pipelore.cli.terminal import note, show, show_json
from pipelore.kg.gc_pause import gc_paused

if TYPE_CHECKING:
    from pipelore.executor.config import SearchConfig


@click.command()
@task_options
@click.option("--top", metavar="K", type=click.IntRange(min=1), default=5, help="Default: 5.")
@common_options
@gc_paused()
def recommend(top: int, as_json: bool, **given: Any) -> None:
    """List the pipelines and derived features most worth trying on TABLE, with evidence."""
    exit_quickly()
    from pipelore import documents, service  # a missing library is named before the graph is filled
    from pipelore.cli import targets, text
    from pipelore.cli.listener import TerminalListener

    restrictions = service.restrictions_from(given)
    tasks = tasks_from(given)
    by_target = service.recommend_each(
        tasks,
        restrictions,
        top=top,
        top_features=0 if given["no_features"] else service.FEATURES_RECOMMENDED,
        seed=given["seed"],
        graph=given["graph"],
        starter=not given["no_starter"],
        listener=TerminalListener(),
    )

    document = documents.of_recommendations_for(tasks, by_target)
    for notice in document.notices[len(tasks.notices) :]:
        note(notice)
    if as_json:
        show_json(asdict(document))
    elif tasks.is_several:
        show(targets.of_recommendations(tasks, by_target))
    else:
        show(text.of_recommendations(tasks.tasks[0], *by_target[tasks.targets[0]]))


@click.command()
@table_options
@common_options
def profile(**given: Any) -> None:
    """Print TABLE's profile as JSON, for a server to recommend from. It holds no cell."""
    tasks = tasks_from(given)

    from pipelore import documents

    profiles = [asdict(documents.of_profile(task)) for task in tasks.tasks]
    show_json({"targets": profiles} if tasks.is_several else profiles[0])


@click.command()
@task_options
@click.option("--budget", metavar="SECONDS", type=float, help="For the whole run. Default: 60.")
@click.option("--trials", metavar="N", type=int, help="Try N pipelines, and ignore the clock.")
@click.option("--whole-budget", is_flag=True, help="Go on even when more time seems not to pay.")
@click.option("--goal", metavar="SCORE", type=float, help="Stop once the model scores this well.")
@click.option("--scheduler", metavar="ADDRESS", help="Also fit on this Dask cluster.")
@click.option("--max-latency", metavar="MS", type=float, help="The most that one row may take.")
@click.option("--single", is_flag=True, help="Save the best pipeline alone, not a blend.")
@click.option("--cost", metavar="fp=1,fn=20", help="Choose the threshold with the least cost.")
@click.option(
    "--min-recall", metavar="R", type=float, help="Or one that finds this share of positives."
)
@click.option("--min-precision", metavar="P", type=float, help="Or one with this precision.")
@click.option("--pipeline", metavar="ID", multiple=True, help="Try only this. Repeatable.")
@click.option("--validation", metavar="FILE", type=PATH, help="Score on this table, not on folds.")
@click.option("--validation-sheet", metavar="NAME", help="Its sheet, if it is a workbook.")
@click.option(
    "--test", metavar="FILE", type=PATH, help="Rows to predict. Validation imitates them."
)
@click.option("--test-sheet", metavar="NAME", help="Their sheet, if they are in a workbook.")
@click.option(
    "--out", metavar="FOLDER", type=PATH, default="pipelore-model", help="Default: pipelore-model."
)
@click.option("--no-write", is_flag=True, help="Write no outcome to the graph.")
@common_options
@click.pass_obj
def run(config: "SearchConfig | None", out: Path, as_json: bool, **given: Any) -> int:
    """Try pipelines on TABLE, remember how they did, and save a blend of the best."""
    started = time.monotonic()
    exit_quickly()
    from pipelore import service
    from pipelore.cli.listener import RunListener

    listener = RunListener()
    finished = service.run(
        lambda: listener.read(given),
        service.run_options(given, **({"config": config} if config else {})),
        started=started,
        graph=given["graph"],
        starter=not given["no_starter"],
        out=out,
        check_out=lambda out: protect_folder(
            tables_given(given) | graph_files(given["graph"]), out
        ),
        signals=(signal.SIGINT, signal.SIGTERM),
        listener=listener,
    )

    from pipelore.cli.finished import report_run

    return report_run(finished, out, as_json)
