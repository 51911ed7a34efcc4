"""The `pipelore` command. Its modules import little until a command runs, so help is quick."""

import gc
import sys
from typing import TYPE_CHECKING

import click

from pipelore.cli.code import code
from pipelore.cli.compacting import compact
from pipelore.cli.experiments import rerun, runs
from pipelore.cli.graph import export, forget, stats
from pipelore.cli.ingest import ingest
from pipelore.cli.learning import evaluate, learn
from pipelore.cli.modelling import profile, recommend, run
from pipelore.cli.operators import operators
from pipelore.cli.saved_models import log, predict, refit, score
from pipelore.cli.serving import serve
from pipelore.cli.solving import solve
from pipelore.cli.terminal import note
from pipelore.errors import PipeloreError
from pipelore.executor.workers.openmp import explaining_openmp

if TYPE_CHECKING:
    from pipelore.executor.config import SearchConfig

MISTAKE = 2
INTERRUPTED = 130

ingest.add_command(code)


@click.group(
    commands=[
        recommend,
        run,
        solve,
        predict,
        score,
        refit,
        compact,
        log,
        runs,
        rerun,
        profile,
        ingest,
        export,
        stats,
        operators,
        learn,
        evaluate,
        forget,
        serve,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pipelore", prog_name="pipelore")
def pipelore() -> None:
    """AutoML with a memory: recommend pipelines for a table, run them and remember how they did."""


def main(config: "SearchConfig | None" = None) -> None:
    """Run the command line and exit. `config` changes how `pipelore run` searches."""
    # Importing scikit-learn makes many long-lived objects. At the default threshold the garbage
    # collector scans them so often that it takes much of a short command's time.
    gc.set_threshold(200_000)
    try:
        with explaining_openmp():
            status = pipelore(prog_name="pipelore", standalone_mode=False, obj=config)
    except PipeloreError as error:
        note(f"Error: {error}", keep_lines=True)
        status = MISTAKE
    except click.ClickException as error:
        error.show()
        status = MISTAKE
    except click.Abort:
        note("Interrupted. The outcomes that were written so far are kept.")
        status = INTERRUPTED
    sys.exit(status)
