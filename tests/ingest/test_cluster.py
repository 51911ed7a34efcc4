"""A real Dask scheduler and two worker processes, on loopback."""

import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from pipelore.executor.trials.recorder import Recorder
from pipelore.executor.workers import cluster
from pipelore.executor.workers.jobs import TrainingData
from pipelore.executor.workers.pool import Limits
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
    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:TRIALS]
    )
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


def test_workers_that_join_are_used_within_their_own_memory(monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(cluster, "_POLL_SECONDS", 0.05)
    both_at_work = threading.Barrier(2, timeout=60)

    class Waiting:
        """Stands for a worker's processes. A job ends only once another runs beside it."""

        def submit(self, training_data, job, limits):
            both_at_work.wait()
            (future := Future()).set_result(self.megabytes)
            return future

    monkeypatch.setattr(cluster, "_local_pool", lambda worker, threads: Waiting())
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    options |= {"protocol": "tcp", "scheduler_port": 0, "memory_limit": "2000MiB"}
    with (
        LocalCluster(n_workers=1, processes=False, **options) as local,
        cluster.ClusterPool(local.scheduler_address) as pool,
    ):
        assert pool.size == 1
        local.scale(2)
        local.wait_for_workers(2)
        time.sleep(0.1)
        assert pool.size == 2
        futures = [pool.submit(TrainingData, None, Limits()) for _ in range(2)]
        allowed = 0.8 * min(2000, cluster.total_megabytes() / 2)
        assert [future.result() for future in futures] == pytest.approx([allowed] * 2)


@pytest.mark.parametrize(
    ("own", "on_machine", "allowed"),
    [(100, [100, 300], 80), (1000, [1000] * 4, 200), (0, [0, 0], 400), (0, [], 800)],
)
def test_the_workers_of_a_machine_share_its_memory(monkeypatch, own, on_machine, allowed):
    monkeypatch.setattr(cluster, "total_megabytes", lambda: 1000)
    limits = [each * 2**20 for each in on_machine]
    assert cluster._allowed_megabytes(own * 2**20, limits) == pytest.approx(allowed)
