"""Options that several commands share, and what they turn into."""

import atexit
import gc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pipelore.cli.terminal import note, progress_bar
from pipelore.errors import PipeloreError
from pipelore.key_value_options import kinds_in
from pipelore.paths import expanded

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from pipelore.kg.store import Store
    from pipelore.tasks.task_set import TaskSet

Command = TypeVar("Command", bound=Callable[..., Any])
Options = TypeVar("Options", bound="DataclassInstance")

LOADING_STARTER = "Loading the starter knowledge"
# Spelt out, since importing the metrics would slow the help down. A test keeps it complete.
METRICS_HELP = (
    "For classes: roc_auc, average_precision, log_loss, brier, accuracy, balanced_accuracy, f1, "
    "f1_macro, f1_micro, precision, precision_macro, recall, mcc or quadratic_kappa. For numbers: "
    "rmse, mae, rmsle, r2, mape, poisson, pinball (or pinball:0.9), pearson or spearman. Default: "
    "roc_auc, log_loss or rmse."
)


class _UserPath(click.Path):
    """Expands `~`, which a shell leaves alone in quotes, after `=` and on Windows."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return super().convert(as_path(value), param, ctx)


PATH = _UserPath(path_type=Path, readable=False)


def as_path(given: str | Path) -> Path:
    """Expand `~`, and refuse a path that the system cannot look up. It need not exist."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            (path := expanded(given)).stat()
    except OSError as error:
        raise PipeloreError(f"Cannot use the path {given}: {error.strerror}.") from error
    return path


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _as_kinds(context: click.Context, option: click.Parameter, given: list[str]) -> dict[str, str]:
    return kinds_in(given)


def _as_description(context: click.Context, option: click.Parameter, given: str) -> str | None:
    if not given:
        return None
    from pipelore.descriptions.files import text_or_file

    return text_or_file(str(expanded(given)) if given.startswith("~/") else given)


def _as_targets(context: click.Context, option: click.Parameter, given: list[str]) -> list[str]:
    if not given and not context.params.get("describe"):
        raise click.MissingParameter("Name the column to predict, or say which with --describe.")
    return given


def _as_seed(context: click.Context, option: click.Parameter, given: int) -> int:
    from pipelore.tasks.protocol import checked_seed

    return checked_seed(given)


common_options = together(
    click.option(
        "--graph",
        metavar="PATH|URI",
        help="A file or a Neo4j URI. Default: PIPELORE_GRAPH, or a file in your data folder.",
    ),
    click.option("--no-starter", is_flag=True, help="Leave a new graph empty."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
)
sheet_option = click.option(
    "--sheet", metavar="NAME", help="The sheet of a workbook, or the table in a zip."
)
reading_options = together(
    sheet_option,
    click.option(
        "--encoding", metavar="NAME", help="Such as gbk. Default: UTF-8, or else Windows-1252."
    ),
    click.option(
        "--header-rows",
        metavar="N",
        type=int,
        help="How many rows name the columns: 0 for none. Default: found from the file.",
    ),
)
seed_option = click.option(
    "--seed", default=0, callback=_as_seed, help="Seeds the folds and the models. Default: 0."
)
related_option = click.option(
    "--related", metavar="FILE", type=PATH, multiple=True, help="A related table. Repeatable."
)
table_options = together(
    click.argument("table", type=PATH),
    click.option(
        "--target",
        metavar="COLUMN",
        multiple=True,
        callback=_as_targets,
        help="The column to predict. Repeatable, for several targets.",
    ),
    click.option(
        "--describe",
        metavar="TEXT|FILE",
        is_eager=True,  # as --target asks whether it was given
        callback=_as_description,
        help="The task in words. It may name the target, the metric and constraints.",
    ),
    click.option("--problem", metavar="NAME", help="binary, multiclass or regression."),
    click.option("--metric", metavar="NAME", help=METRICS_HELP),
    click.option("--positive", metavar="LABEL", help="The positive class of a binary task."),
    click.option(
        "--group", metavar="COLUMN", help="Keep a group in one fold, or none. Default: found."
    ),
    click.option(
        "--time", metavar="COLUMN", help="Train on the past only, or none. Default: found."
    ),
    click.option("--weight", metavar="COLUMN", help="How much each row counts."),
    click.option("--drop", metavar="COLUMN", multiple=True, help="Not a feature. Repeatable."),
    click.option(
        "--kind",
        "kinds",
        metavar="COLUMN=KIND",
        multiple=True,
        callback=_as_kinds,
        help="Override a column's kind. Repeatable.",
    ),
    click.option("--family", metavar="NAME", help="Default: follows from the table's columns."),
    related_option,
    click.option(
        "--link",
        metavar="CHILD.COLUMN=COLUMN",
        multiple=True,
        help="Tie a related table to TABLE or another. Repeatable. Default: found.",
    ),
    click.option(
        "--cutoff",
        metavar="CHILD.COLUMN=COLUMN",
        multiple=True,
        help="Read only a child's earlier rows; CHILD=none for all. Repeatable. Default: found.",
    ),
    reading_options,
)
task_options = together(
    table_options,
    click.option("--only", metavar="ALGORITHMS", multiple=True, help="Such as lightgbm,linear."),
    click.option("--exclude", metavar="ALGORITHMS", multiple=True, help="Such as mlp,kernel."),
    click.option("--catalog-only", is_flag=True, help="Use no pipeline that only the graph knows."),
    click.option("--no-features", is_flag=True, help="Derive no features from the columns."),
    seed_option,
)


def options_from(kind: type[Options], given: dict[str, Any]) -> Options:
    """Build the dataclass `kind` from the command's options of the same names."""
    return kind(**{field.name: given[field.name] for field in fields(kind)})


def tasks_from(given: dict[str, Any]) -> "TaskSet":
    from pipelore.tasks.task import TaskOptions
    from pipelore.tasks.task_set import read_tasks

    tasks = read_tasks(given["table"], options_from(TaskOptions, given))
    for notice in tasks.notices:
        note(notice)
    return tasks


def graph_from(given: dict[str, Any]) -> "Store":
    """Open the graph that the options name. With --dry-run, nothing is created or written."""
    from pipelore.metalearn.graph.opening import open_graph, open_graph_to_read

    location, starter = given["graph"], not given["no_starter"]
    if click.get_current_context().params.get("dry_run"):
        return open_graph_to_read(location, starter=starter)
    with progress_bar(LOADING_STARTER) as on_progress:
        return open_graph(location, starter=starter, on_progress=on_progress)


def exit_quickly() -> None:
    """Skip the slow garbage collection at exit. Not for `learn`: its libraries report leaks."""
    atexit.register(gc.freeze)
