"""The command that distils a model into one ONNX file."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.layout import wrapped
from pipelore.cli.options import (
    PATH,
    common_options,
    exit_quickly,
    options_from,
    reading_options,
    related_option,
)
from pipelore.cli.outputs import graph_files, model_inputs, protect
from pipelore.cli.terminal import note, show, show_json
from pipelore.errors import counted

if TYPE_CHECKING:
    from pipelore.compact.documents import Compacted


@click.command()
@click.argument("folder", type=PATH)
@click.argument("table", type=PATH)
@click.option("--out", metavar="FILE.onnx", type=PATH, required=True, help="The file to write.")
@click.option(
    "--test", metavar="FILE", type=PATH, help="New labelled rows, to measure the loss on."
)
@related_option
@reading_options
@common_options
def compact(folder: Path, table: Path, out: Path, as_json: bool, **given: Any) -> None:
    """Distil the model in FOLDER into one ONNX file, on rows like those of TABLE."""
    exit_quickly()
    from pipelore import model_service
    from pipelore.predictor.loading import load_saved
    from pipelore.predictor.new_rows import RowReader, TableReading

    saved, reading = load_saved(folder), options_from(TableReading, given)
    tables = dict.fromkeys(filter(None, [table, given["test"], *given["related"]]), "a table")
    protect(tables | model_inputs(folder) | graph_files(given["graph"]), out)
    test = given["test"] and RowReader(saved.model, given["test"], replace(reading, sheet=None))
    made = model_service.compact(saved, RowReader(saved.model, table, reading), test, out, note)
    for notice in made.notices:
        note(notice)
    if as_json:
        show_json(asdict(made))
    else:
        show(_lines_of(made))


def _lines_of(made: "Compacted") -> Iterator[str]:
    from pipelore.tasks.metrics import METRICS

    yield f"File      {made.file}: {made.megabytes:,.1f} MB, {made.milliseconds:.2g} ms a row"
    for step in made.not_exported:
        yield from wrapped("Left out  ", step)
    for each in made.targets:
        rows = f"On {counted(each.rows_checked, 'row')} that it did not learn from,"
        if len(each.outputs) > 1:
            agreed = f"it gives the model's label for {each.agreement:.1%}. Probabilities"
        else:
            agreed = f"its R² against the model's values is {each.agreement:.4f}. They"
        differ = f"differ by {each.mean_difference:.3g} on average."
        yield from wrapped("Checked   ", f"{each.target}: {rows} {agreed} {differ}")
        if scores := each.scores:
            told = f"{METRICS[each.metric].label} {scores.compact:.5g}, against {scores.model:.5g}"
            lost = "" if scores.lost is None else f" Its loss differs by {scores.lost:+.1%}."
            yield from wrapped("Score     ", f"{told} for the model.{lost}")
