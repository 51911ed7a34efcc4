import subprocess
import sys
import threading
import time
from contextlib import nullcontext

import pytest

from pipelore import service
from pipelore.errors import PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.predictor.loading import load_model
from tests.samples import customers, task_of


class Heard(service.Listener):
    def __init__(self):
        self.events = []

    def on_start(self, plan, store):
        self.events.append("start")

    def on_trial(self, row):
        self.events.append("trial")


@pytest.fixture
def heard(pool, monkeypatch):
    listener = Heard()

    def start_workers(size):
        listener.events.append("workers")
        return nullcontext(pool)

    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", start_workers)
    return listener


def run(heard, **given):
    def read():
        heard.events.append("read")
        return task_of(customers())

    options = RunOptions(trials=1, restrictions=Restrictions(only="linear"))
    return service.run(
        read, options, started=time.monotonic(), starter=False, listener=heard, **given
    )


def test_workers_start_before_the_task_is_read_and_the_model_is_saved(heard, tmp_path):
    finished = run(heard, out=tmp_path / "model")
    assert heard.events == ["workers", "read", "start", "trial"]
    assert load_model(tmp_path / "model").record.score == finished.result.record.score
    assert (tmp_path / "model" / "run.json").read_text() == finished.artifacts["run.json"]


def test_a_bad_destination_is_refused_before_the_task_is_read(heard, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(PipeloreError, match="is not a saved model"):
        run(heard, out=tmp_path)
    assert heard.events == ["workers"]


def test_a_stop_before_any_trial_leaves_no_model(heard, tmp_path):
    (stop := threading.Event()).set()
    with pytest.raises(KeyboardInterrupt):
        run(heard, out=tmp_path / "model", stop=stop)
    assert not (tmp_path / "model").exists()


def test_nothing_slow_is_imported_before_the_workers_start():
    script = "import sys, pipelore.cli.listener; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pipelore.service" in imported
    assert not {"pandas", "sklearn"} & set(imported)
