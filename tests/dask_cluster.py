"""A real Dask scheduler and two worker processes, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from pipelore.executor.trials.recorder import Recorder
from pipelore.kg.location import open_store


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
