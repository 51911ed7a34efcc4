"""A real Dask scheduler and two worker processes, on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from pipelore.executor import cluster
from pipelore.executor.recorder import Recorder
from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import catalog
from tests.samples import customers

TRIALS = 3


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, and the processes of the scheduler and its workers."""
    with ExitStack() as stack:

        def start(module, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.{module}", *map(str, arguments)]
            process = stack.enter_context(psutil.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(lambda: process.poll() is None and process.kill())
            return process

        file = tmp_path / "scheduler.json"
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        local += "--scheduler-file", file
        scheduler = start("dask_scheduler", "--port", 0, *local)
        workers = [start("dask_worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2)]
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads(file.read_text())["address"]
        from distributed import Client

        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, scheduler, workers


@pytest.fixture
def manifest(pipelore, monkeypatch):
    monkeypatch.setattr("pipelore.ingest.solver.catalog", lambda problem: catalog(problem)[:TRIALS])
    customers("regression", rows=120).to_csv("spending.csv", index=False)
    Path("tasks.csv").write_text("table,target\ncustomers.csv,y\nspending.csv,y\n")


def after_the_first_outcome(monkeypatch, action):
    record, waiting = Recorder.record, [action]

    def record_and_act(recorder, trial):
        record(recorder, trial)
        if waiting:
            waiting.pop()()

    monkeypatch.setattr(Recorder, "record", record_and_act)


def scores(location=None):
    with open_store(location) as store:
        return {outcome.key: (outcome.status, outcome.scores) for outcome in store.outcomes()}


@pytest.mark.usefixtures("manifest")
def test_a_killed_worker_loses_nothing_and_changes_no_score(pipelore, dask, monkeypatch):
    address, _, workers = dask
    pipelore("ingest tasks tasks.csv --no-starter --graph alone.db")
    monkeypatch.setattr("pipelore.ingest.solver._CORES_PER_TASK", 1)
    after_the_first_outcome(monkeypatch, workers[0].kill)
    report = pipelore(f"ingest tasks tasks.csv --scheduler {address} --no-starter --json").json
    assert workers[0].wait(10) != 0
    assert report["outcomes"] == 2 * TRIALS
    assert scores() == scores("alone.db")


@pytest.mark.usefixtures("manifest")
def test_a_lost_scheduler_ends_it_plainly_and_blames_no_pipeline(pipelore, dask, monkeypatch):
    address, scheduler, _ = dask
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 2)
    after_the_first_outcome(monkeypatch, scheduler.kill)
    reply = pipelore(f"ingest tasks tasks.csv --scheduler {address} --no-starter")
    assert (reply.status, "run this again to go on" in reply.err) == (2, True), reply.err
    assert {status for status, _ in scores().values()} == {"complete"}
    kept = len(scores())
    assert pipelore("ingest tasks tasks.csv --json").json["outcomes"] == 2 * TRIALS - kept


@pytest.mark.usefixtures("manifest")
def test_a_wrong_address(pipelore, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        reply = pipelore(f"ingest tasks tasks.csv --scheduler 127.0.0.1:{deaf.getsockname()[1]}")
    assert "Cannot reach a Dask scheduler" in reply.err
