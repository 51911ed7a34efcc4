"""The command that starts the API and the browser, or the server of a model."""

import os
from pathlib import Path
from typing import Any

import click

from pipelore.cli.options import PATH, common_options, graph_from, related_option
from pipelore.cli.terminal import note, show_json
from pipelore.errors import PipeloreError


@click.command()
@click.option("--model", metavar="FOLDER", type=PATH, help="Serve only this model's predictions.")
@related_option
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, help="Default: 8000.")
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    help="Default: 127.0.0.1. Any but loopback needs PIPELORE_API_KEY.",
)
@click.option("--allow-host", metavar="NAME", multiple=True, help="A name of this server.")
@click.option("--jobs", metavar="FOLDER", type=PATH, help="For jobs' records and models.")
@click.option(
    "--keep-models",
    metavar="HOURS",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=24.0,
    help="Default: 24.",
)
@click.option(
    "--max-upload", metavar="MB", type=click.IntRange(1, 1_000), default=100, help="Default: 100."
)
@click.option("--scheduler", metavar="ADDRESS", help="Also fit on this Dask cluster.")
@common_options
def serve(host: str, port: int, jobs: Path | None, as_json: bool, **given: Any) -> None:
    """Serve the HTTP API and the graph browser, or with --model one model's predictions."""
    from pipelore.api.settings import Settings

    settings = Settings(
        host=host,
        allowed_hosts=given["allow_host"],
        key=os.environ.get("PIPELORE_API_KEY") or None,
        read_key=os.environ.get("PIPELORE_READ_KEY") or None,
        jobs=jobs,
        scheduler=given["scheduler"],
        model_hours=given["keep_models"],
        upload_bytes=given["max_upload"] * 1_000_000,
    )

    from pipelore.api.listening import listen, serve_app

    def announce(url: str) -> None:
        what = "The model" if given["model"] else "Pipelore"
        note(f"{what} is at {url} and its API's docs at {url}/docs. Ctrl-C stops it.")
        if as_json:
            show_json({"url": url})

    if given["model"] and given["scheduler"]:
        raise PipeloreError("--scheduler is for fitting, and --model only predicts. Leave one out.")
    if given["model"]:
        from pipelore.api.model_server.app import create_model_app
        from pipelore.encoders.cache import save_vectors_in
        from pipelore.predictor.loading import load_model

        save_vectors_in(None)  # they would outlive the requests that they were made from
        app = create_model_app(load_model(given["model"]), given["related"], settings)
        with listen(host, port) as listener:
            serve_app(app, listener, announce)
        return
    if given["related"]:
        raise PipeloreError("--related is for the model of --model. Give that too.")

    from pipelore.api import server

    with listen(host, port) as listener, graph_from(given) as store:
        server.serve(store, settings, listener, announce)
