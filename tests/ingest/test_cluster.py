import socket
from pathlib import Path

import pytest

from pipelore.executor.workers import cluster
from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import catalog
from tests.dask_cluster import after_the_first_outcome, dask, scores
from tests.samples import customers

__all__ = ["dask"]
TRIALS = 3


@pytest.fixture
def manifest(pipelore, monkeypatch):
    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:TRIALS]
    )
    customers("regression", rows=120).to_csv("spending.csv", index=False)
    Path("tasks.csv").write_text("table,target\ncustomers.csv,y\nspending.csv,y\n")


def gains(location=None):
    with open_store(location) as store:
        return {each.task: [f.gain for f in each.features] for each in store.screenings()}


@pytest.mark.usefixtures("manifest")
@pytest.mark.slow
def test_a_killed_worker_loses_nothing_and_changes_no_score(pipelore, dask, monkeypatch):
    address, _, workers = dask
    pipelore("ingest tasks tasks.csv --no-starter --graph alone.db")
    monkeypatch.setattr("pipelore.ingest.solver._CORES_PER_TASK", 1)
    after_the_first_outcome(monkeypatch, workers[0].kill)
    report = pipelore(f"ingest tasks tasks.csv --scheduler {address} --no-starter --json").json
    assert workers[0].wait(10) != 0
    assert report["outcomes"] == 2 * TRIALS
    assert scores() == scores("alone.db")
    assert gains() == gains("alone.db")
    assert len(gains()) == 2


@pytest.mark.usefixtures("manifest")
@pytest.mark.slow
def test_a_lost_scheduler_gives_a_clear_error_and_records_no_failure(pipelore, dask, monkeypatch):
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
