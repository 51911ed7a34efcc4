"""The command that goes from a competition's folder to its submission."""

import signal
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.options import PATH, common_options, exit_quickly, seed_option
from pipelore.cli.terminal import note, show, show_json
from pipelore.key_value_options import kinds_in

if TYPE_CHECKING:
    from pipelore.executor.config import SearchConfig


@click.command()
@click.argument("folder", type=PATH)
@click.option(
    "--budget", metavar="SECONDS", type=float, help="Default: the description's, or else 60."
)
@click.option(
    "--out", metavar="FOLDER", type=PATH, default="pipelore-model", help="Default: pipelore-model."
)
@click.option("--dry-run", is_flag=True, help="Print the reading, and run nothing.")
@click.option("--train", metavar="FILE", help="The training table.")
@click.option("--test", metavar="FILE", help="The rows to predict.")
@click.option("--sample", metavar="FILE", help="The sample submission.")
@click.option("--labels", metavar="FILE", help="The table that has the training rows' targets.")
@click.option("--description", metavar="FILE", help="The text that states the task, or none.")
@click.option("--id", metavar="COLUMN", multiple=True, help="What names a test row. Repeatable.")
@click.option("--target", metavar="COLUMN", multiple=True, help="What to predict. Repeatable.")
@click.option("--problem", metavar="NAME", help="binary, multiclass, multilabel or regression.")
@click.option("--metric", metavar="NAME", help="One of those of `pipelore run`.")
@click.option("--positive", metavar="LABEL", help="The positive class of a binary task.")
@click.option("--submit", metavar="FORM", help="labels, probability or classes.")
@click.option("--related", metavar="FILE", multiple=True, help="A related table, or none.")
@click.option("--link", metavar="CHILD.COLUMN=COLUMN", multiple=True, help="Tie a related table.")
@click.option(
    "--cutoff", metavar="CHILD.COLUMN=COLUMN", multiple=True, help="Read only its earlier rows."
)
@click.option("--group", metavar="COLUMN", help="Keep a group in one fold, or none.")
@click.option("--time", metavar="COLUMN", help="Train on the past only, or none.")
@click.option("--weight", metavar="COLUMN", help="How much each row counts.")
@click.option("--drop", metavar="COLUMN", multiple=True, help="Not a feature. Repeatable.")
@click.option("--kind", metavar="COLUMN=KIND", multiple=True, help="A column's kind. Repeatable.")
@click.option("--encoding", metavar="NAME", help="Such as gbk. Default: UTF-8, or Windows-1252.")
@click.option("--trials", metavar="N", type=int, help="Try N pipelines, and ignore the clock.")
@click.option("--whole-budget", is_flag=True, help="Go on even when more time seems not to pay.")
@click.option("--scheduler", metavar="ADDRESS", help="Also fit on this Dask cluster.")
@click.option("--max-latency", metavar="MS", type=float, help="The most that one row may take.")
@click.option("--single", is_flag=True, help="Save the best pipeline alone, not a blend.")
@click.option("--only", metavar="ALGORITHMS", multiple=True, help="Such as lightgbm,linear.")
@click.option("--exclude", metavar="ALGORITHMS", multiple=True, help="Such as mlp,kernel.")
@click.option("--catalog-only", is_flag=True, help="Use no pipeline that only the graph knows.")
@click.option("--no-features", is_flag=True, help="Derive no features from the columns.")
@click.option("--no-write", is_flag=True, help="Write no outcome to the graph.")
@seed_option
@common_options
@click.pass_obj
def solve(
    config: "SearchConfig | None",
    folder: Path,
    out: Path,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> int:
    """Work out the task in a competition's FOLDER or zip, run it, and write a submission.

    It prints how it reads the files and the description. Each option from --train to --encoding
    overrules one point of that reading.
    """
    started = time.monotonic()
    exit_quickly()
    from pipelore import service
    from pipelore.cli.finished import report_run
    from pipelore.cli.outputs import graph_files, protect_folder
    from pipelore.cli.reading import ReadingListener, of_reading
    from pipelore.solving import steps

    given |= {"kinds": kinds_in(given["kind"]), "pipeline": ()}
    choices = steps.competition_options(given)
    options = service.run_options(given, test=None, **({"config": config} if config else {}))
    if dry_run:
        reading = steps.dry_run(folder, choices, options)
        if as_json:
            show_json(asdict(reading))
        else:
            show(of_reading(reading, with_obstacle=True))
        return 0

    protect_folder(graph_files(given["graph"]), out)
    listener = ReadingListener(as_json)
    try:
        solved = steps.solve(
            folder,
            choices,
            options,
            started=started,
            out=out,
            listener=listener,
            graph=given["graph"],
            starter=not given["no_starter"],
            signals=(signal.SIGINT, signal.SIGTERM),
        )
    except KeyboardInterrupt:
        if listener.submission:
            note(f"The best submission so far is {listener.submission}.")
        raise
    more = {"reading": asdict(solved.reading), "submission": str(solved.submission)}
    status = report_run(solved.run, out, as_json, more, solved.notices)
    if not as_json:
        show([f"Submit    {solved.submission}, which has been checked against the sample"])
    return status
