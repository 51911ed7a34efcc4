import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from pipelore.compact import distillation
from pipelore.compact.builder import DOUBLE, FLOAT, GraphBuilder, session_of
from pipelore.compact.network_nodes import student_nodes
from pipelore.compact.student import Student
from tests.cli.conftest import pipelore
from tests.samples import customers

__all__ = ["pipelore"]
QUICK = "--trials 2 --only linear,lightgbm --no-starter --time none"
ALONE = """
import csv, datetime, json, sys
import numpy as np, onnxruntime

session, rows = onnxruntime.InferenceSession("model.onnx"), list(csv.DictReader(open("new.csv")))
read = {
    "active": lambda cell: cell == "True",
    "joined": lambda cell: datetime.datetime.fromisoformat(cell + "T00:00Z").timestamp(),
}
feed = {}
for each in session.get_inputs():
    cells = [[row[each.name]] for row in rows]
    if each.type == "tensor(double)":
        cells = [[float(read.get(each.name, float)(cell or "nan"))] for [cell] in cells]
    feed[each.name] = np.array(cells, dtype=float if each.type == "tensor(double)" else object)
made = zip(session.get_outputs(), session.run(None, feed))
assert not {"pandas", "sklearn", "pipelore", "onnx"} & set(sys.modules)
print(json.dumps({each.name: values.tolist() for each, values in made}))
"""


@pytest.fixture(autouse=True)
def _few_made_up_rows(monkeypatch):
    monkeypatch.setattr(distillation, "_FEWEST_MADE_UP", 1_000)
    monkeypatch.setattr(distillation, "_ROWS_PER_REAL_ROW", 3)


def alone():
    done = subprocess.run([sys.executable, "-c", ALONE], capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.slow
@pytest.mark.parametrize("outputs", [1, 2, 3])
def test_the_nodes_compute_what_the_student_does(outputs):
    X = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32).round(1)
    scores = np.exp(np.sign(X[:, :outputs] * X[:, [2]] + 0.1))
    scores = scores / scores.sum(axis=1, keepdims=True) if outputs > 1 else scores
    student, graph = Student.fit(X, scores, classify=outputs > 1), GraphBuilder()
    matrix = graph.beside([graph.input(name, FLOAT) for name in "abc"])
    file = graph.file({"out": (student_nodes(graph, matrix, student), DOUBLE, outputs)}, {})
    [made] = session_of(file).run(None, dict(zip("abc", np.hsplit(X, 3), strict=True)))
    expected, trees = student.network.outputs(X), student.booster.predict(X, raw_score=True)
    assert np.ptp(trees) > 0
    expected[:, -1 if trees.ndim == 1 else slice(None)] += trees
    assert made == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_the_file_predicts_as_the_model_does_with_onnxruntime_alone(pipelore):
    customers("multiclass", 600).to_csv("train.csv", index=False)
    (new := customers("multiclass", 500, seed=1)).to_csv("new.csv", index=False)
    assert pipelore(f"run train.csv --target y {QUICK} --out model").status == 0
    told = pipelore("compact model train.csv --out model.onnx --test new.csv --json").json
    made, [target] = alone(), told["targets"]
    labels = pipelore("predict model new.csv --json").json["columns"]["prediction"]
    assert target["agreement"] == np.mean(np.array(made["prediction"]) == labels) > 0.95
    assert target["scores"]["compact"] == pytest.approx(log_loss(new["y"], made["probabilities"]))
    assert target["scores"]["lost"] < 0.15
    assert (told["not_exported"], told["inputs"]["plan"]) == ([], "string")


@pytest.mark.slow
def test_several_targets_keep_their_threshold_and_what_cannot_be_exported_is_named(pipelore):
    def table(seed):
        notes = [f"the customer called about order number {n} again" for n in range(400)]
        price = customers("regression", 400, seed)["y"]
        return customers("binary", 400, seed).assign(price=price, notes=notes)

    table(0).to_csv("train.csv", index=False), table(1).to_csv("new.csv", index=False)
    line = f"run train.csv --target y --target price {QUICK} --cost fp=1,fn=9 --kind notes=text"
    threshold = pipelore(f"{line} --no-features --out model --json").json["targets"][0]["threshold"]
    reply = pipelore("compact model train.csv --out model.onnx")
    assert "Reading the text in 'notes' cannot be exported." in reply.out
    assert "may have learned these rows" in reply.err
    made = {name: np.array(values) for name, values in alone().items()}
    assert ((made["y_prediction"] == "yes") == (made["y_probabilities"][:, 1] > threshold)).all()
    assert np.corrcoef(made["price_prediction"], pd.read_csv("new.csv")["price"])[0, 1] > 0.95
    for out in ("model.csv", "train.csv", "absent/model.onnx"):
        assert pipelore(f"compact model train.csv --out {out}").status == 2
    assert not Path("model.csv").exists()
