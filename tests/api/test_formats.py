"""The options for reading and writing tables reach the reader and the writer from each side."""

import io
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from pipelore import recommend
from tests.api.samples import ended
from tests.samples import customers

LABELS = {"yes": "流失", "no": "保留"}
FORM = {"encoding": "gbk", "header_rows": 0}
OPTIONS = "--encoding gbk --header-rows 0"
READERS = {"parquet": pd.read_parquet, "xlsx": partial(pd.read_excel, engine="openpyxl")}
CONTENT = customers().replace({"y": LABELS}).to_csv(index=False, header=False).encode("gbk")


@pytest.mark.slow
def test_the_command_line(pipelore, monkeypatch):
    def piped(line):
        with Path("plain.csv").open() as file, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", file)
            return pipelore(line)

    Path("plain.csv").write_bytes(CONTENT)
    run = f"--target column_6 {OPTIONS} --only linear --trials 1 --no-starter"
    assert "Only one of the tables" in piped(f"run - --validation - {run}").err
    assert piped(f"run - {run} --out piped").status == 0
    assert pipelore(f"run plain.csv {run}").status == 0
    assert pipelore("rerun pipelore-model").out.startswith("Confirmed")
    expected = pd.read_csv(io.StringIO(piped(f"predict piped - {OPTIONS}").out))
    assert (len(expected), set(expected["prediction"])) == (200, set(LABELS.values()))
    for name, read in READERS.items():
        pipelore(f"predict pipelore-model plain.csv {OPTIONS} --out p.{name}")
        assert read(f"p.{name}")["prediction"].tolist() == expected["prediction"].tolist()


@pytest.mark.slow
def test_the_api(client):
    files = {"file": ("plain.csv", CONTENT)}
    assert client.post("/v1/columns", files=files, data=FORM).json()["rows"] == 200
    run = FORM | {"target": "column_6", "trials": 1, "only": "linear"}
    job = ended(client, client.post("/v1/runs", files=files, data=run))
    for format, read in READERS.items():
        form = FORM | {"format": format}
        answer = client.post(f"/v1/jobs/{job['id']}/predictions", files=files, data=form)
        assert set(read(io.BytesIO(answer.content))["prediction"]) == set(LABELS.values())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_python(tmp_path):
    (file := tmp_path / "plain.csv").write_bytes(CONTENT)
    assert len(recommend(file, "column_6", positive="流失", starter=False, **FORM)) == 5


def test_an_ingestion(client):
    files = {"file": ("r.csv", "task,model,auc\n流失,a,0.8\n流失,b,0.7\n".encode("gbk"))}
    form = {"format": "runs", "encoding": "gbk"}
    ended(client, client.post("/v1/ingestions", files=files, data=form))
    assert [task["name"] for task in client.get("/v1/tasks").json()["items"]] == ["流失"]
