"""Each kind of store gives the same records, and is left as it was."""

import json
import math
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from pipelore.errors import PipeloreError
from pipelore.ingest.sources.mlflow.store import TrackingStore, local_path

STORES = """
import mlflow
for uri in ("sqlite:///mlflow.db", "file:folder/mlruns"):
    client = mlflow.MlflowClient(uri)
    client.delete_experiment(client.create_experiment("deleted"))
    churn = client.create_experiment("007")
    client.delete_run(client.create_run(churn).info.run_id)
    client.create_run(churn, start_time=20)
    run = client.create_run(churn, start_time=3, run_name="première").info.run_id
    client.log_param(run, "model", "SVC(C=2)")
    for step, value in ((0, 0.5), (2, 0.8), (1, 0.6)):
        client.log_metric(run, "val/auc", value, step=step)
    client.log_metric(run, "broken", float("nan"))
    client.log_text(run, "a,b", "cv_results.csv")
    client.set_terminated(run)
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    allowing = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}
    subprocess.run(
        [sys.executable, "-c", STORES], cwd=folder, env=os.environ | allowing, check=True
    )
    return folder


@pytest.fixture
def stores(made, tmp_path):
    """The stores, moved to a folder with an awkward name, and others made from them."""
    folder = Path(shutil.copytree(made, tmp_path / "my #1 team"))
    shutil.rmtree(folder / "folder/mlruns/.trash")
    for name in ("old.db", "wal.db"):
        shutil.copy(folder / "mlflow.db", folder / name)
    with closing(sqlite3.connect(folder / "wal.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
    with closing(sqlite3.connect(folder / "old.db")) as database, database:
        # MLflow's client migrates any database that lacks a table, as one of 3.1 does.
        for table in ("webhook_events", "webhooks", "spans"):
            database.execute(f"DROP TABLE {table}")
        database.execute("UPDATE alembic_version SET version_num = 'bda7b8c39065'")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", ["mlflow.db", "old.db", "wal.db", "folder/mlruns"])
def test_a_store_is_read_and_never_written(stores, name, pipelore):
    before = contents(stores)
    store = TrackingStore((stores / name).as_uri())
    experiments = store.experiments()
    assert set(experiments) == {"Default", "007"}
    first, second = store.runs(experiments["007"])
    assert (first.name, first.status, second.status) == ("première", "FINISHED", "RUNNING")
    assert (first.params, first.metrics["val/auc"]) == ({"model": "SVC(C=2)"}, 0.8)
    assert math.isnan(first.metrics["broken"])
    assert store.artifact(experiments["007"], first, "cv_results.csv") == b"a,b"
    for option in ("--dry-run", ""):
        reply = pipelore(f"ingest mlflow '{stores / name}' --no-starter --json {option}")
        assert reply.json["runnable"] == 1
    assert contents(stores) == before


def test_what_is_no_store_is_refused_and_left_alone(stores):
    (stores / "empty.db").touch()
    (stores / "notes.txt").write_text("no database")
    before = contents(stores)
    for name, message in {
        "empty.db": "no such table",
        "notes.txt": "not a database",
        "folder": r"holds no MLflow experiment. Give .*mlruns",
    }.items():
        with pytest.raises(PipeloreError, match=message):
            TrackingStore(str(stores / name)).experiments()
    assert contents(stores) == before


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///C:/My%20work/mlruns", "C:/My work/mlruns"),
        ("file:///c%3A/mlruns", "c:/mlruns"),
        ("file://C:/mlruns", "C:/mlruns"),
        ("file:///home/me/mlruns", "/home/me/mlruns"),
        ("file://localhost/home/mlruns", "/home/mlruns"),
        ("file://server/share/mlruns", "//server/share/mlruns"),
        ("file:./mlruns", "mlruns"),
        ("sqlite:///C:/work/mlflow.db", "C:/work/mlflow.db"),
        ("sqlite:////home/mlflow.db?timeout=9", "/home/mlflow.db"),
        ("sqlite+pysqlite:///mlflow.db", "mlflow.db"),
        (r"C:\100%25\mlruns", r"C:\100%25\mlruns"),
        ("https://host/mlflow", None),
        ("postgresql://host/mlflow", None),
        ("databricks", None),
    ],
)
def test_the_path_in_an_address(uri, path):
    assert local_path(uri) == (path and Path(path))


class Tracking(BaseHTTPRequestHandler):
    """Answers MLflow's two searches with one run on each of two pages."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.add(self.path)
        page = asked.get("page_token") or "1"
        run = {"info": {"run_id": page, "status": "FINISHED"}}
        run["data"] = {"params": [{"key": "model", "value": f"SVC(C={page})"}]}
        reply = {"runs": [run], "next_page_token": "2" if page == "1" else ""}
        if "experiments" in self.path:
            reply = {"experiments": [{"experiment_id": "1", "name": "churn"}]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@pytest.mark.slow
def test_a_server_is_only_searched_and_nothing_is_reported_or_left_at_home(tmp_path):
    program = """
import sys
from pipelore.cli.main import pipelore
pipelore(["ingest", "mlflow", sys.argv[1], "--dry-run", "--no-starter"], standalone_mode=False)
from mlflow.telemetry import get_telemetry_client
assert get_telemetry_client() is None
"""
    # With none of the variables by which MLflow knows a test, and keeps quiet of its own accord.
    environment = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    with HTTPServer(("127.0.0.1", 0), Tracking) as server:
        server.asked = set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        command = [sys.executable, "-c", program, f"http://127.0.0.1:{server.server_port}"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        server.shutdown()
    assert (done.returncode, "2 pipelines" in done.stdout) == (0, True), done.stderr
    assert {path.rpartition("/")[2] for path in server.asked} == {"search"}
    assert not list(tmp_path.iterdir())
