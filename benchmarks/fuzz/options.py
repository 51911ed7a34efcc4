"""Options as people mistype them, for the command line, the API and Python.

Each input gets a folder of its own. No path leaves it and no value is an address, so the commands
that listen or connect are left out. A run ends where its search would begin.
"""

import atexit
import io
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import (
    ExitStack,
    chdir,
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from functools import cache
from importlib import import_module
from inspect import signature
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import Mock, patch

import click
import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from pydantic import BaseModel

import pipelore
from benchmarks.fuzz.frame import Target
from pipelore.api.app import create_app
from pipelore.api.routes.recommendations import ColumnsForm, RecommendationForm
from pipelore.api.routes.submissions import IngestionForm, RunForm
from pipelore.api.settings import Settings
from pipelore.cli.main import pipelore as command_line
from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store

_WORDS = (
    *("y", "x", "plan", "day", " Y ", "none", "None", "yes", "binary", "regression", "multiclass"),
    *("rmse", "f1", "ROC-AUC", "linear", "linear,", ",", "x=text", "day=date:dmy", "=", "x=", "=x"),
    *(
        "y=numeric",
        "x=date:",
        "plan=numeric",
        "score=auc",
        "a=b=c",
        "utf-16",
        "rot13",
        "idna",
        "hex",
    ),
    *("", " ", "\n", "é", "流失", "\udce9", "%s", "{0}", "'", "\\", "(", "*", "a" * 300, "f" * 16),
)
_NUMBERS = (
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e-320",
    "1e308",
    "1e999",
    "nan",
    "-inf",
    "9" * 30,
    "1_0",
    "٣",
)
_PATHS = (
    *(
        "table.csv",
        "results.csv",
        "model",
        "model/model.json",
        "graph.db",
        "loop",
        "new",
        "new.csv",
    ),
    *("new.parquet", "new.xlsx", "no/new.csv", "table.csv/new", ".", "", "~no such user", "\udce9"),
    "a" * 300,
)
_OBJECTS: tuple[object, ...] = (
    None,
    True,
    0,
    3,
    -1,
    2.5,
    float("nan"),
    10**30,
    b"y",
    [],
    ["x"],
    [1],
    {},
    {"x": 1},
)
_COMMANDS = (
    "recommend table.csv --target y",
    "profile table.csv --target y",
    "run table.csv --target y",
    "predict model table.csv",
    "runs model",
    "export new.jsonl.gz",
    "forget table:y",
    "learn --list",
    "stats",
    "ingest runs results.csv",
)
_FORMS: dict[str, tuple[type[BaseModel], str, dict[str, str]]] = {
    "/v1/columns": (ColumnsForm, "table.csv", {}),
    "/v1/recommendations": (RecommendationForm, "table.csv", {"target": "y"}),
    "/v1/runs": (RunForm, "table.csv", {"target": "y"}),
    "/v1/ingestions": (IngestionForm, "results.csv", {"format": "runs"}),
}
_LISTS = {
    "/v1/tasks": ("q", "pattern", "problem", "sort"),
    "/v1/pipelines": ("q", "algorithm"),
    "/v1/runs": ("task",),
    "/v1/nodes": ("q", "kind"),
    "/v1/suits": ("algorithm", "pattern"),
}


class _AcceptedError(Exception):
    """The options were good enough for the search to begin."""


def command(random: Random) -> list[str]:
    words = random.choice(_COMMANDS).split()
    found: Any = command_line.commands[words[0]]
    if isinstance(found, click.Group):
        found = found.commands[words[1]]
    elif len(words) > 1 and random.random() < 0.2:
        words[1] = random.choice(_PATHS)
    options = [each for each in found.params if isinstance(each, click.Option)]
    for option in random.choices(options, k=random.randint(1, 3)):
        is_path = isinstance(option.type, click.Path) or option.name == "graph"
        is_text = option.type == click.STRING and random.random() < 0.8
        value = random.choice(_PATHS if is_path else _WORDS if is_text else _NUMBERS)
        words.append(option.opts[0] if option.is_flag else f"{option.opts[0]}={value}")
    return [*words, "--no-starter"]


def run_command(words: list[str]) -> None:
    with _sandbox():
        try:
            command_line(words, standalone_mode=False)
        except click.ClickException as error:
            raise PipeloreError(error.format_message()) from error


def request(random: Random) -> tuple[str, dict[str, str]]:
    route = random.choice([*_FORMS, *_FORMS, *(f"{each}?" for each in _LISTS)])
    if route in _FORMS:
        names = list(_FORMS[route][0].model_fields)
    else:
        names = [*_LISTS[route[:-1]], "offset", "limit"]
    values = [each for each in (*_WORDS, *_NUMBERS, "true", "a\0b") if each != "\udce9"]
    return route, {
        name: random.choice(values) for name in random.sample(names, random.randint(1, 2))
    }


def send_request(given: tuple[str, dict[str, str]]) -> None:
    route, fields = given
    if route in _FORMS:
        _, name, usual = _FORMS[route]
        files = {"file": (name, (_template() / name).read_bytes())}
        with _sandbox():
            answer = _client().post(route, files=files, data=usual | fields)
    else:
        answer = _client().get(route[:-1], params=fields)
    assert answer.status_code < 500, answer.text
    if answer.is_error:
        raise PipeloreError(answer.json()["error"]["message"])


def call(random: Random) -> tuple[str, dict[str, Any]]:
    name = random.choice(["recommend", "PipeloreClassifier", "PipeloreRegressor"])
    known = signature(getattr(pipelore, name)).parameters
    names = [each for each in known if each not in ("table", "graph", "starter")]
    chosen = random.sample(names, random.randint(1, 2))
    return name, {each: random.choice(random.choice([_WORDS, _OBJECTS])) for each in chosen}


def make_call(given: tuple[str, dict[str, Any]]) -> None:
    name, options = given[0], dict(given[1])
    with _sandbox():
        if name == "recommend":
            pipelore.recommend("table.csv", options.pop("target", "y"), starter=False, **options)
        else:
            X = pd.read_csv("table.csv")
            y = X.pop("y" if name == "PipeloreClassifier" else "x")
            getattr(pipelore, name)(starter=False, **options).fit(X, y)


@contextmanager
def _sandbox() -> Iterator[None]:
    template = _template()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        shutil.copytree(template, folder, symlinks=True, dirs_exist_ok=True)
        stack.enter_context(_quietly_in(folder))
        stack.enter_context(patch("pipelore.executor.run.execute", side_effect=_AcceptedError))
        stack.enter_context(
            patch("pipelore.executor.workers.pool.WorkerPool", lambda *_: nullcontext(Mock(size=2)))
        )
        with suppress(_AcceptedError):
            yield


@contextmanager
def _quietly_in(folder: str | Path) -> Iterator[None]:
    places = {"PIPELORE_GRAPH": "graph.db", "PIPELORE_CACHE": "cache", "XDG_DATA_HOME": "data"}
    with (
        chdir(folder),
        patch.dict(os.environ, {name: str(Path(folder, each)) for name, each in places.items()}),
        redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")),
        redirect_stderr(io.TextIOWrapper(io.BytesIO(), "utf-8")),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


@cache
def _template() -> Path:
    """A table, a table of results, and the model and the graph of one real run."""
    folder, random = Path(tempfile.mkdtemp()), np.random.default_rng(0)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    x, days = random.normal(size=60), pd.date_range("2024-01-01", periods=60)
    table = pd.DataFrame({"x": x, "plan": random.choice(list("abcdef"), 60), "day": days})
    table["y"] = np.where(x > random.normal(size=60), "yes", "no")
    table.to_csv(folder / "table.csv", index=False)
    (folder / "results.csv").write_text("task,model,auc\na,LogisticRegression(),0.8\na,mlp,0.7\n")
    with suppress(OSError):
        (folder / "loop").symlink_to("loop")
    line = "run table.csv --target y --only linear --trials 1 --no-starter --out model"
    with _quietly_in(folder):
        import_module("pipelore.estimators")  # before what it imports is patched
        command_line(line.split(), standalone_mode=False)
    return folder


@cache
def _client() -> TestClient:
    """Its queue is never started, so jobs are accepted and then only wait."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register((store := open_store(shutil.copy(_template() / "graph.db", folder))).close)
    app = create_app(store, Settings(jobs=folder / "jobs", queue_length=10**9))
    return TestClient(app, base_url="http://127.0.0.1:8000")


TARGETS = {
    "commands": Target(command, run_command),
    "requests": Target(request, send_request),
    "calls": Target(call, make_call),
}
