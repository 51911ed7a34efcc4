"""The commands that use a saved model: predict, score, refit and log."""

import signal
import sys
import time
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from pipelore.cli.options import (
    PATH,
    common_options,
    exit_quickly,
    options_from,
    reading_options,
    related_option,
)
from pipelore.cli.outputs import graph_files, model_inputs, protect, protect_data, protect_folder
from pipelore.cli.terminal import note, show, show_json
from pipelore.errors import counted


@click.command()
@click.argument("folder", type=PATH)
@click.argument("table", type=PATH)
@click.option("--proba", is_flag=True, help="Give each class's probability, not a label.")
@click.option("--threshold", metavar="T", type=float, help="Call a row positive from this chance.")
@click.option("--interval", metavar="LEVEL", type=float, help="Add bounds, such as 0.9 for 90%.")
@click.option("--explain", metavar="K", type=int, help="Add each row's K strongest reasons.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy a column in front. Repeatable.")
@click.option(
    "--out", metavar="FILE", type=PATH, help=".csv, .parquet or .xlsx. Default: standard output."
)
@related_option
@reading_options
@common_options
def predict(folder: Path, table: Path, out: Path | None, as_json: bool, **given: Any) -> None:
    """Predict every row of TABLE with the model in FOLDER."""
    exit_quickly()
    from pipelore.predictor.loading import load_model
    from pipelore.predictor.new_rows import TableReading
    from pipelore.predictor.outputs import Outputs
    from pipelore.predictor.predictions import predict_file, write_predictions
    from pipelore.tables.io.writing import write_table

    options = options_from(Outputs, given), options_from(TableReading, given), given["keep"]
    model = load_model(folder)
    if out:
        tables = {table: "the table itself"} | dict.fromkeys(given["related"], "a related table")
        protect(tables | model_inputs(folder) | graph_files(given["graph"]), out)
        protect_data(out, model)
    if as_json:
        predicted = predict_file(model, table, *options)
        rows, findings = len(predicted.table), predicted.findings
        notices = [*predicted.notices, *(write_table([predicted.table], out) if out else ())]
        told = {"notices": notices, "findings": list(map(asdict, findings))}
        show_json(vars(predicted.as_document()) | told)  # `asdict` would copy every cell
    else:
        rows, notices, findings = write_predictions(
            model, table, out or sys.stdout.buffer, *options
        )
    for notice in (*notices, *map(str, findings)):
        note(notice)
    if out:
        note(f"Wrote {counted(rows, 'prediction')} to {out}.")


@click.command()
@click.argument("folder", type=PATH)
@click.argument("table", type=PATH)
@click.option("--metric", metavar="NAME", help="Default: the one that the model was chosen by.")
@click.option("--no-write", is_flag=True, help="Do not write the result to the graph.")
@related_option
@reading_options
@common_options
def score(folder: Path, table: Path, as_json: bool, **given: Any) -> None:
    """Score the model in FOLDER on new labelled rows, and say whether its claim holds."""
    exit_quickly()
    from pipelore import model_service
    from pipelore.cli.scores import of_score
    from pipelore.predictor.loading import load_saved
    from pipelore.predictor.new_rows import RowReader, TableReading

    saved = load_saved(folder)
    reader = RowReader(saved.model, table, options_from(TableReading, given))
    scored = model_service.score(
        saved, reader, given["metric"], graph=given["graph"], write=not given["no_write"]
    )
    for notice in scored.notices:
        note(notice)
    if as_json:
        show_json(asdict(scored))
    else:
        show(of_score(scored))


@click.command()
@click.argument("folder", type=PATH)
@click.argument("table", type=PATH)
@click.option(
    "--out", metavar="FOLDER", type=PATH, default="pipelore-refit", help="Default: pipelore-refit."
)
@click.option("--budget", metavar="SECONDS", type=float, help="Default: as long as it takes.")
@click.option("--no-write", is_flag=True, help="Write no outcome to the graph.")
@related_option
@reading_options
@common_options
def refit(folder: Path, table: Path, out: Path, as_json: bool, **given: Any) -> int:
    """Train the features and pipelines of the model in FOLDER on TABLE, without a search."""
    started = time.monotonic()
    exit_quickly()
    from pipelore import model_service
    from pipelore.cli.finished import report_run
    from pipelore.cli.listener import RunListener
    from pipelore.executor.options import RunOptions
    from pipelore.predictor.loading import load_saved
    from pipelore.predictor.new_rows import TableReading

    inputs = dict.fromkeys([table, *given["related"]], "a table that the refit reads")
    listener = RunListener()
    finished = model_service.refit(
        load_saved(folder),
        table,
        options_from(TableReading, given),
        RunOptions(budget=given["budget"], write=not given["no_write"]),
        on_read=listener.on_read,
        started=started,
        graph=given["graph"],
        starter=not given["no_starter"],
        out=out,
        check_out=lambda out: protect_folder(inputs | graph_files(given["graph"]), out),
        signals=(signal.SIGINT, signal.SIGTERM),
        listener=listener,
    )
    return report_run(finished, out, as_json)


@click.command()
@click.argument("folder", type=PATH)
@click.option("--tracking-uri", metavar="URI", help="Default: MLflow's, or MLFLOW_TRACKING_URI.")
@click.option("--experiment", metavar="NAME", help="Default: MLflow's.")
@click.option("--register", metavar="NAME", help="Also add a version to this registered model.")
@related_option
@common_options
def log(folder: Path, as_json: bool, **given: Any) -> None:
    """Log the model in FOLDER to MLflow, as a pyfunc model."""
    from pipelore.errors import PipeloreError, require_extra
    from pipelore.trained_model import load

    model = load(folder, related=given["related"])
    require_extra("mlflow")
    import mlflow

    try:
        with redirect_stdout(sys.stderr):  # where MLflow prints its links
            if given["tracking_uri"]:
                mlflow.set_tracking_uri(given["tracking_uri"])
            if given["experiment"]:
                mlflow.set_experiment(given["experiment"])
            with mlflow.start_run(run_name=f"pipelore {model.run}"):
                logged = model.log_to_mlflow(registered_model_name=given["register"])
    except mlflow.MlflowException as error:
        raise PipeloreError(f"MLflow did not take the model: {error.message}") from error
    if as_json:
        show_json({"model_uri": logged.model_uri, "run_id": logged.run_id})
    else:
        show([f"Logged    {logged.model_uri}"])
