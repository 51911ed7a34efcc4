import subprocess
import sys
import time
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from pipelore import service
from pipelore.executor.options import RunOptions
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.tasks.task import TaskOptions
from pipelore.tasks.task_set import read_tasks
from tests.explaining.test_code import ALONE
from tests.related import shop


@pytest.mark.slow
def test_related_tables_time_and_weights_reach_every_target(pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))
    main, related = shop.shop(rows=200)
    main = main.assign(big=np.where(main["y"] > 40, "big", "small"), w=1 + main.index % 2)
    shop.save(main, related)
    files = ["customers.csv", "orders.csv"]
    options = TaskOptions(target=["y", "big"], related=files, time="day", weight="w")
    finished = service.run(
        lambda: read_tasks("visits.csv", options),
        RunOptions(trials=1, restrictions=Restrictions(only="linear")),
        started=time.monotonic(),
        starter=False,
        out=tmp_path / "model",
    )
    assert "Confusion" in finished.artifacts["report.html"]
    command = [sys.executable, "-c", ALONE, "model/pipeline.py", "visits.csv", "visits.csv", *files]
    (tmp_path / "made.csv").write_bytes(subprocess.check_output(command))
    made = pd.read_csv("made.csv")
    assert made["y"].corr(main["y"]) > 0.9
    assert (made["big"] == main["big"]).mean() > 0.8
