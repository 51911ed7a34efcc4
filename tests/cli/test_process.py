"""The command as a process of its own."""

import os
import pickle
import signal
import subprocess
import sys

import psutil
import pytest

from pipelore import PipeloreRegressor
from pipelore.kg.location import open_store
from pipelore.predictor.loading import load_model
from tests.samples import customers


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pipelore", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_no_data_library():
    imported = imports_of("run", "--help")
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "sklearn"}


@pytest.mark.slow
def test_recommending_needs_no_torch(tmp_path):
    customers().to_csv(tmp_path / "table.csv", index=False)
    imported = imports_of("recommend", tmp_path / "table.csv", "--target", "y")
    assert {"onnxruntime", "pymfe"} <= imported
    assert not imported & {"torch", "catboost", "xgboost", "igraph"}


@pytest.mark.slow
def test_no_library_litters_the_home_or_the_working_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    notes = [f"call {n} about the order of {n % 7} items, said client {n * 3}" for n in range(200)]
    customers().assign(notes=notes).to_csv(home / "table.csv", index=False)
    script = (
        "import pandas, pipelore; X = pandas.read_csv('table.csv'); y = X.pop('y');"
        "pipelore.PipeloreClassifier(trials=1, only='catboost', n_jobs=1, starter=False)"
        ".fit(X, y).predict(X); import onnxruntime"
    )
    own = ("XDG_", "ORT_")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    clean |= {"HOME": str(home), "USERPROFILE": str(home)}
    subprocess.run([sys.executable, "-c", script], cwd=home, env=clean, check=True)
    assert [file.name for file in home.iterdir()] == ["table.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs LD_LIBRARY_PATH")
def test_without_openmp_the_message_says_how_to_install_it(tmp_path):
    (tmp_path / "libgomp.so.1").touch()
    customers().to_csv(tmp_path / "table.csv", index=False)
    command = [sys.executable, "-m", "pipelore", "recommend", "table.csv", "--target", "y"]
    broken = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    ended = subprocess.run(command, cwd=tmp_path, env=broken, capture_output=True, text=True)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 2
    assert "OpenMP library, which is missing. Install it" in line


@pytest.mark.skipif(sys.platform != "linux", reason="needs LD_LIBRARY_PATH")
def test_unpickling_an_estimator_without_openmp_gives_the_same_message(tmp_path):
    (tmp_path / "libgomp.so.1").touch()
    command = [sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)"]
    broken = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    pickled = pickle.dumps(PipeloreRegressor())
    ended = subprocess.run(command, input=pickled, env=broken, capture_output=True)
    assert b"OpenMP library, which is missing. Install it" in ended.stderr.splitlines()[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
@pytest.mark.slow
def test_a_stopped_run_keeps_what_it_has_and_leaves_no_worker(tmp_path, sent, status):
    customers().to_csv(tmp_path / "table.csv", index=False)
    line = "-m pipelore run table.csv --target y --trials 60 --no-starter"
    with psutil.Popen(
        [sys.executable, *line.split()],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        # A test runner in the background hands down a disposition that ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        for _ in range(2):
            assert b" s " in run.stderr.readline()
        workers = run.children(recursive=True)
        run.send_signal(getattr(signal, sent))
        assert b"Traceback" not in run.stderr.read()
        assert run.wait() == status
    _, left = psutil.wait_procs(workers, timeout=5)
    assert workers
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
    with open_store() as store:
        assert store.stats().outcomes >= 2
    if sent == "SIGKILL":
        assert not (tmp_path / "pipelore-model").exists()
    else:
        rows = customers(seed=1)
        assert (load_model(tmp_path / "pipelore-model").predict(rows) == rows["y"]).mean() > 0.8
