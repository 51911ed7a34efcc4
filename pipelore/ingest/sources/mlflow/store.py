"""Read the records of an MLflow tracking store without writing to it.

MLflow's own client migrates a database that it opens and adds to a folder, so only a server is
read through it. The tables and files read here are the same in every version since MLflow 1.3.
"""

import os
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

import yaml

from pipelore.errors import PipeloreError, require_extra

RUNS_PER_PAGE = 1_000
PARENT = "mlflow.parentRunId"  # the tag of a child run
TABLES = frozenset(("experiments", "runs", "params", "tags", "latest_metrics"))  # that are read

_DATABASES = ("postgresql", "mysql", "mssql")
_STATUSES = {"1": "RUNNING", "2": "SCHEDULED", "3": "FINISHED", "4": "FAILED", "5": "KILLED"}
_WRITE_AHEAD_LOG = b"\x02\x02"  # at byte 18 of a SQLite file


@dataclass(frozen=True)
class Run:
    id: str
    name: str
    status: str
    artifacts: str  # the address of its folder
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)  # the latest value of each
    tags: dict[str, str] = field(default_factory=dict)


class _Backend(Protocol):
    """One kind of tracking store. Deleted experiments and runs are left out."""

    def experiments(self) -> dict[str, str]:
        """Names by id."""

    def runs(self, experiment: str) -> list[Run]:
        """In the order in which they started."""

    def artifact(self, experiment: str, run: Run, name: str) -> bytes | None:
        """The file, if it is on this machine or with the server itself."""


class TrackingStore:
    """A database, a folder of runs or a server, with every fault as a `PipeloreError`."""

    def __init__(self, uri: str, uploaded_as: str | None = None) -> None:
        """The runs of an uploaded store cannot name files outside it."""
        require_extra("mlflow")
        self._is_uploaded = uploaded_as is not None
        connect: Callable[[], _Backend]
        if (path := local_path(uri)) is not None:
            path = path.expanduser().resolve()
            if not path.exists():
                raise PipeloreError(f"There is no MLflow store at {path}. Check the path.")
            self.name = uploaded_as or f"{path.parent.name}/{path.name}"
            connect = partial(_DatabaseBackend if path.is_file() else _FolderBackend, path)
        else:
            parts = urlsplit(uri)
            self.name = parts.netloc.rpartition("@")[2] + parts.path.rstrip("/")
            is_database = parts.scheme.partition("+")[0] in _DATABASES
            connect = partial(_DatabaseBackend if is_database else _ServerBackend, uri)
        with self._plain_errors():
            self._backend = connect()

    def experiments(self) -> dict[str, str]:
        """Ids by name."""
        with self._plain_errors():
            names = self._backend.experiments()
        ids: dict[str, str] = {}
        for id, name in names.items():
            ids[f"{name} ({id})" if name in ids else name] = id  # workspaces may share a name
        return ids

    def runs(self, experiment: str) -> list[Run]:
        with self._plain_errors():
            return self._backend.runs(experiment)

    def artifact(self, experiment: str, run: Run, name: str) -> bytes | None:
        if self._is_uploaded:
            if not re.fullmatch(r"[\w-]+", f"{experiment}{run.id}"):
                return None
            run = replace(run, artifacts="")
        with self._plain_errors():
            return self._backend.artifact(experiment, run, name)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except PipeloreError:
            raise
        except Exception as error:  # each kind of store has errors of its own
            reason = re.sub(r"//[^/\s]*@", "//", str(error).strip().partition("\n")[0])[:300]
            raise PipeloreError(f"Cannot read MLflow at {self.name}: {reason}") from error


def local_path(uri: str) -> Path | None:
    """The path in a `file:` or `sqlite:` address, or in a plain path. None for any other."""
    found = re.match(r"([a-zA-Z][\w.-]+)(\+\w+)?:", uri)  # one letter is a drive
    scheme, rest = (found[1].casefold(), uri[found.end() :]) if found else ("", uri)
    if scheme == "sqlite":
        rest = re.sub(r"^///?", "", rest.partition("?")[0])
    elif scheme == "file":
        # What follows two slashes is a host, unless it is a drive or a relative path.
        rest = re.sub(r"^//(localhost(?=/)|(?=[/.~]|[a-zA-Z]:))", "", rest)
    else:
        return None if (scheme and rest.startswith("//")) or uri == "databricks" else Path(uri)
    return Path(re.sub(r"^/(?=[a-zA-Z]:)", "", unquote(rest)))


def _local_artifact(run: Run, name: str, *folders: Path) -> bytes | None:
    """Read a run's file from this machine, trying `folders` first in case the store has moved."""
    for folder in (*folders, local_path(run.artifacts) if run.artifacts else None):
        if folder and os.path.isfile(folder / name):  # noqa: PTH113 - also false where forbidden
            return (folder / name).read_bytes()
    return None


class _DatabaseBackend:
    def __init__(self, location: Path | str) -> None:
        from sqlalchemy import NullPool, create_engine

        self._beside = location.parent if isinstance(location, Path) else None
        if isinstance(location, Path):
            creator = partial(_open_to_read, location)
            self._engine = create_engine("sqlite://", creator=creator, poolclass=NullPool)
        else:
            self._engine = create_engine(location, poolclass=NullPool)

    def experiments(self) -> dict[str, str]:
        from sqlalchemy import select

        table = _table("experiments", "experiment_id name lifecycle_stage")
        query = select(table).where(table.c.lifecycle_stage == "active")
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(table.c.experiment_id))
            return {str(row.experiment_id): row.name for row in rows}

    def runs(self, experiment: str) -> list[Run]:
        from sqlalchemy import select

        columns = "run_uuid name status artifact_uri experiment_id lifecycle_stage start_time"
        table = _table("runs", columns)
        chosen = table.c.experiment_id == int(experiment), table.c.lifecycle_stage == "active"
        with self._engine.connect() as connection:
            query = select(table).where(*chosen).order_by(table.c.start_time, table.c.run_uuid)
            runs = {
                row.run_uuid: Run(row.run_uuid, row.name or "", row.status, row.artifact_uri or "")
                for row in connection.execute(query)
            }

            def pairs(name: str, more: str = "") -> Iterator[tuple[Any, ...]]:
                logged = _table(name, f"run_uuid key value {more}")
                joined = select(logged).join(table, table.c.run_uuid == logged.c.run_uuid)
                rows = connection.execute(joined.where(*chosen))
                # A run may have started since the first query.
                return ((runs[id], *rest) for id, *rest in rows if id in runs)

            for run, key, value in pairs("params"):
                run.params[key] = value
            for run, key, value in pairs("tags"):
                run.tags[key] = value or ""
            for run, key, value, is_nan in pairs("latest_metrics", "is_nan"):
                # An infinite value is stored as the largest finite one.
                run.metrics[key] = float("nan") if is_nan or abs(value) > 1e308 else value
        return list(runs.values())

    def artifact(self, experiment: str, run: Run, name: str) -> bytes | None:
        roots = [self._beside / root for root in ("mlruns", "mlartifacts")] if self._beside else []
        return _local_artifact(run, name, *(r / experiment / run.id / "artifacts" for r in roots))


def _table(name: str, columns: str) -> Any:
    from sqlalchemy import column, table

    return table(name, *map(column, columns.split()))


def _open_to_read(file: Path) -> sqlite3.Connection:
    with file.open("rb") as opened:
        keeps_a_log = opened.read(20)[18:] == _WRITE_AHEAD_LOG
    # Even a reader would create the log's two files. They exist while anyone has the store open.
    is_at_rest = keeps_a_log and not Path(f"{file}-wal").exists()
    # SQLite takes no host, so a Windows share must come as a path.
    address = re.sub(r"^file://(?!/)", "file:////", file.as_uri())
    return sqlite3.connect(f"{address}?mode=ro&immutable={int(is_at_rest)}", uri=True)


class _FolderBackend:
    def __init__(self, root: Path) -> None:
        self._root = root

    def experiments(self) -> dict[str, str]:
        found = {
            folder.name: meta["name"]
            for folder, meta in _described_in(self._root)
            if "name" in meta and "artifact_location" in meta and "run_uuid" not in meta
        }
        if not found:
            inside = [each for each in ("mlflow.db", "mlruns") if (self._root / each).exists()]
            remedy = f"Give {self._root / inside[0]}." if inside else "Check the path."
            raise PipeloreError(f"{self._root} holds no MLflow experiment. {remedy}")
        return found

    def runs(self, experiment: str) -> list[Run]:
        described = [each for each in _described_in(self._root / experiment) if "status" in each[1]]
        described.sort(key=lambda each: each[1].get("start_time", "").zfill(20))
        return [
            Run(
                folder.name,
                meta.get("run_name", ""),
                _STATUSES.get(meta["status"], meta["status"]),
                meta.get("artifact_uri", ""),
                _texts_in(folder / "params"),
                {k: _latest(v) for k, v in _texts_in(folder / "metrics").items() if v.strip()},
                _texts_in(folder / "tags"),
            )
            for folder, meta in described
        ]

    def artifact(self, experiment: str, run: Run, name: str) -> bytes | None:
        roots = self._root, self._root.parent / "mlartifacts"
        return _local_artifact(run, name, *(r / experiment / run.id / "artifacts" for r in roots))


def _described_in(parent: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    for file in sorted(parent.glob("*/meta.yaml")):
        meta = yaml.load(file.read_bytes(), yaml.BaseLoader)  # which makes nothing but text
        # A process that was killed leaves an empty file.
        if isinstance(meta, dict) and meta.get("lifecycle_stage") != "deleted":
            yield file.parent, meta


def _texts_in(folder: Path) -> dict[str, str]:
    """A name with a slash, such as `val/auc`, is a file in a folder."""
    return {
        file.relative_to(folder).as_posix(): file.read_text("utf-8", "replace")
        for file in sorted(folder.rglob("[!.]*"))
        if file.is_file()
    }


def _latest(history: str) -> float:
    """The last value in a metric's file, whose lines have a time, a value and perhaps a step."""
    lines = [[*line.split(), "0"] for line in history.splitlines() if len(line.split()) > 1]
    return max((int(line[2]), int(line[0]), float(line[1])) for line in lines)[2]


class _ServerBackend:
    def __init__(self, uri: str) -> None:
        # MLflow reads these as it is imported. By default it retries a wrong address for minutes.
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
        from mlflow import MlflowClient

        self._client = MlflowClient(uri)

    def experiments(self) -> dict[str, str]:
        return {each.experiment_id: each.name for each in _pages(self._client.search_experiments)}

    def runs(self, experiment: str) -> list[Run]:
        search = partial(self._client.search_runs, [experiment], order_by=["start_time ASC"])
        return [
            Run(
                run.info.run_id,
                run.info.run_name or "",
                run.info.status,
                run.info.artifact_uri or "",
                run.data.params,
                run.data.metrics,
                run.data.tags,
            )
            for run in _pages(search)
        ]

    def artifact(self, experiment: str, run: Run, name: str) -> bytes | None:
        from mlflow.exceptions import MlflowException

        if not re.match(r"mlflow-artifacts:/(?!/)", run.artifacts):
            return _local_artifact(run, name)
        with tempfile.TemporaryDirectory() as folder:
            try:
                return Path(self._client.download_artifacts(run.id, name, folder)).read_bytes()
            except MlflowException:
                return None


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        page = search(max_results=RUNS_PER_PAGE, page_token=token)
        yield from page
        if not (token := page.token):
            return
