"""Put a saved model to its uses, and measure each: intervals, ONNX, the script and the server.

Each function takes a folder that has `model`, `train.parquet` and `test.parquet`.
"""

import json
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import numpy as np
from msgspec import structs

import pipelore
from benchmarks.contest import Exam
from benchmarks.entrants import TARGET
from benchmarks.timing import server_of, usage_of
from pipelore.compact.inputs import feed_of
from pipelore.explaining.code import code_of
from pipelore.kg.records import RunRecord
from pipelore.pipelines.registry import model_name
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.loading import load_model
from pipelore.predictor.model_set import models_of
from pipelore.tables.columns import parse_columns
from pipelore.tasks.definition import read_task
from pipelore.tasks.task import TaskOptions

CLIENTS, _LOAD_SECONDS = 16, 4
_RUN_ONNX = """
import sys, timeit
import numpy as np, onnxruntime
session, saved = onnxruntime.InferenceSession("model.onnx"), np.load("feed.npz")
feed = {each.name: saved[f"arr_{at}"] for at, each in enumerate(session.get_inputs())}
feed = {name: e.astype(object) if e.dtype.kind == "U" else e for name, e in feed.items()}
np.save("compact.npy", session.run(None, feed)[-1])
rows = ({name: cells[[row]] for name, cells in feed.items()} for row in range(100))
print(1000 * np.median([timeit.timeit(lambda: session.run(None, row), number=1) for row in rows]))
"""
_RUN_SCRIPT = """
import runpy, sys
import numpy as np
sys.modules["pipelore"] = None
script = runpy.run_path("model/pipeline.py")
model = script["fit"](script["read"]("train.parquet"))
predict = script.get("predict_proba", script["predict"])
np.save("script.npy", predict(model, script["read"]("test.parquet")))
"""


def intervals(exam: Exam, folder: Path) -> dict[str, Any]:
    if exam.problem != "regression":
        return {}
    with warnings.catch_warnings(action="ignore"):
        bounds = pipelore.load(folder / "model").predict_interval(folder / "test.parquet", 0.9)
    covered = exam.test[TARGET].between(bounds["lower"], bounds["upper"]).mean()
    return {"test_rows": len(exam.test), "covered": round(float(covered), 4)}


def compact(exam: Exam, folder: Path, bare_python: str) -> dict[str, Any]:
    """`bare_python` has only onnxruntime and NumPy."""
    files = folder / "model", folder / "train.parquet", "--out", folder / "model.onnx"
    usage = usage_of([sys.executable, "-m", "pipelore", "compact", *files, "--json"])
    made = json.loads(usage.printed)
    columns = [
        e
        for e in models_of(load_model(folder / "model"))[0].record.columns
        if e.name in made["inputs"]
    ]
    feed = feed_of(columns, parse_columns(columns, exam.test))
    np.savez(
        folder / "feed.npz", *(e.astype(str) if e.dtype == object else e for e in feed.values())
    )
    milliseconds = subprocess.check_output([bare_python, "-I", "-c", _RUN_ONNX], cwd=folder)
    return {
        "compact_loss": exam.loss(np.load(folder / "compact.npy")),
        "compact_latency": round(float(milliseconds), 3),
        "compact_size": made["megabytes"],
        "compact_seconds": usage.seconds,
    }


def script(exam: Exam, folder: Path) -> dict[str, Any]:
    """Its length and its loss, beside the loss of the pipeline that it stands for."""
    source = (folder / "model" / "pipeline.py").read_text("utf-8")
    run = msgspec.json.decode((folder / "model" / "run.json").read_bytes(), type=RunRecord)
    assert run.recipe is not None
    options = TaskOptions(target=TARGET, problem=exam.problem)
    exact = structs.replace(run, recipe=structs.replace(run.recipe, single_tuned=None))
    found: dict[str, Any] = {
        "lines": len(source.splitlines()),
        "is_short": "class Column" not in source,
    }
    found["script_model"] = model_name(PipelineSpec(run.recipe.single))
    found["script_loss"] = _loss_of_script(exam, folder)
    if found["is_short"]:
        full = code_of(exact, read_task(folder / "train.parquet", options))
        (folder / "model" / "pipeline.py").write_text(full, "utf-8")
        found["full_script_loss"] = _loss_of_script(exam, folder)
    return found


def _loss_of_script(exam: Exam, folder: Path) -> float:
    subprocess.run([sys.executable, "-W", "ignore", "-c", _RUN_SCRIPT], cwd=folder, check=True)
    return exam.loss(np.load(folder / "script.npy"))


def served(exam: Exam, folder: Path) -> dict[str, Any]:
    """Single rows a second. The clients share the two cores with the server."""
    rows = (
        exam.test.drop(columns=TARGET).head(500).to_json(orient="records", lines=True).splitlines()
    )

    def one_client(first: int) -> list[int]:
        connection, statuses = HTTPConnection(urlsplit(url).netloc), []
        for row in cycle(rows[first::CLIENTS]):
            if time.monotonic() > stop:
                break
            connection.request("POST", "/v1/predictions", row, {"Content-Type": "application/json"})
            (answer := connection.getresponse()).read()
            statuses.append(answer.status)
        connection.close()
        return statuses

    with server_of("--model", f"{folder}/model") as url, ThreadPoolExecutor(CLIENTS) as threads:
        stop = time.monotonic() + _LOAD_SECONDS
        statuses = [status for each in threads.map(one_client, range(CLIENTS)) for status in each]
        seconds = time.monotonic() - stop + _LOAD_SECONDS
    return {"served": round(len(statuses) / seconds), "errors": sum(e != 200 for e in statuses)}
