import os
import re
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from pipelore.executor.workers import cluster
from tests.dask_cluster import after_the_first_outcome, dask, scores
from tests.serving import wait_for

__all__ = ["dask"]
pytestmark = pytest.mark.slow

RUN = "run customers.csv --target y --trials 4 --no-starter --group none --time none --json"


def kill_a_worker_during_a_fit(address):
    from distributed import Client

    with Client(address, set_as_default=False) as client:
        ids = client.run(os.getpid)

        def fitting():
            keys = client.processing()
            return [worker for worker in keys if any("fit" in key for key in keys[worker])]

        psutil.Process(ids[wait_for(fitting, 120)[0]]).kill()


def test_a_killed_worker_changes_neither_the_scores_nor_the_model(pipelore, dask):
    address, *_ = dask
    pipelore(f"{RUN} --graph alone.db --out alone")
    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_a_worker_during_a_fit, address)
        run = pipelore(f"{RUN} --out spread --scheduler {address}").json
        killing.result()
    assert int(re.search(r"The cluster made (\d+) of", str(run["decisions"]))[1]) > 0
    assert scores() == scores("alone.db")
    alone, spread = (
        pipelore(f"predict {each} customers.csv --proba --json").json
        for each in ("alone", "spread")
    )
    assert alone == spread


def test_a_run_outlasts_its_scheduler(pipelore, dask, monkeypatch):
    address, scheduler, _ = dask
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    after_the_first_outcome(monkeypatch, scheduler.kill)
    run = pipelore(f"{RUN} --scheduler {address}").json
    assert [trial["status"] for trial in run["trials"]] == ["complete"] * 4
    assert any("stopped working" in each for each in run["notices"])
    assert address.rpartition("/")[2] not in str(run)
