import csv
import io
import time

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelore.errors import PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.run import execute
from pipelore.kg.location import open_store
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.predictor.new_rows import TableReading
from pipelore.predictor.predictions import predict_file, write_predictions
from pipelore.tasks.definition import read_task
from pipelore.tasks.task import TaskOptions
from tests.tables.samples import save, workbook

HEADER, BODY = "plan,mass,size\n", "a,1.5,2\nb,2.5,4\na,0.5,3\n"
LONG = 1234567890123456789


def rows(count):
    random = np.random.default_rng(0)
    mass, size = random.uniform(0, 5, (2, count)).round(2)
    return pd.DataFrame({"plan": random.choice(["a", "b"], count), "mass": mass, "size": size})


@pytest.fixture(scope="module")
def train(pool, tmp_path_factory):
    def trained(frame, target):
        options = RunOptions(trials=1, restrictions=Restrictions(only="linear"))
        plan = plan_run(read_task(frame, TaskOptions(target=target)), options)
        with open_store(tmp_path_factory.mktemp("graph") / "graph.db") as store:
            return execute(plan, store, pool, time.monotonic()).model

    return trained


@pytest.fixture(scope="module")
def model(train):
    return train(rows(80).assign(y=lambda f: f["mass"] + f["size"] ** 2 + (f["plan"] == "a")), "y")


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("pipelore.tables.io.sheet._MOST_ROWS_PER_CHUNK", 16)


def predicted(model, path, keep=(), **reading):
    return predict_file(model, path, reading=TableReading(**reading), keep=keep)


@pytest.mark.parametrize(
    ("text", "plans"),
    [
        (HEADER + BODY + ",,\n,,\n\n", [*"aba", "", ""]),
        (HEADER + "unknown,,\n" + BODY, ["unknown", *"aba"]),
        (HEADER + BODY + "Note: call me,,\n", [*"aba", "Note: call me"]),
        (HEADER + BODY + ",,\n* new,,\n,,\n", [*"aba", "", "* new", ""]),
        (HEADER + BODY + "Total,4.5,9\n", [*"aba", "Total"]),
        (HEADER + "c,,\n,,\n", ["c", ""]),
        ("Stock\n\n" + HEADER + ",kg,cm\n" + BODY + "\n# by hand\n(3 rows)\n", [*"aba"]),
        ("mass,size,plan\n1,2,a\nSource: ERP,,\n", ["a"]),
        ("note,,,\n" + HEADER[:-1] + ",\n" + "a,,,\n", ["a"]),
    ],
)
def test_every_row_that_fits_the_columns_is_predicted(text, plans, model, tmp_path):
    table = predicted(model, save(tmp_path, text), ["plan"]).table
    assert table["plan"].tolist() == plans
    assert table["prediction"].notna().all()


def test_a_first_row_with_mistakes_is_named_and_not_dropped(model, tmp_path):
    with pytest.raises(PipeloreError, match="'pending' in row 1"):
        predicted(model, save(tmp_path, HEADER + ",pending,tbd\n" + BODY))


def test_a_sheets_last_row_is_predicted_though_it_is_like_a_note(model, tmp_path):
    book = workbook(Data=[["plan", "mass", "size"], ["a", 1, 2], [], ["Note: call me"], [], [""]])
    assert len(predicted(model, save(tmp_path, book, "t.xlsx")).table) == 3


def test_a_model_of_numbered_columns_and_vectors_finds_them_again(train, tmp_path):
    frame = rows(80).set_axis(["column_1", "column_2", "column_3"], axis=1)
    numbered = predicted(train(frame, "column_3"), save(tmp_path, "a,1\nb,2\n"))
    assert len(numbered.table) == 2
    assert "no header" in numbered.notices[0]
    vectors = rows(80)[["mass", "size"]].to_numpy()
    model = train(pd.DataFrame({"v": list(vectors), "y": vectors[:, 0] - vectors[:, 1]}), "y")
    table = predicted(model, save(tmp_path, '{"v": [4, 1]}', "t.jsonl"), ["v"])
    assert table.as_document().columns == {"v": ["[4, 1]"], "prediction": [pytest.approx(3, 0.1)]}


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.xlsx"])
def test_kept_text_comes_back_as_it_was(out, model, tmp_path):
    ids = ["+1-555-0100", "007", " a ", "1.50", "null", "1e5", 'x, "y"\nz']
    path = save(tmp_path, rows(len(ids)).assign(id=ids).to_csv(index=False))
    written = write_predictions(model, path, tmp_path / out, keep=["id"])
    assert (written.rows, written.notices) == (len(ids), [])
    read = {
        "out.csv": lambda file: [row[0] for row in csv.reader(io.StringIO(file.read_text()))][1:],
        "out.parquet": lambda file: pq.read_table(file)["id"].to_pylist(),
        "out.xlsx": lambda file: [c.value for c in openpyxl.load_workbook(file).active["A"]][1:],
    }
    assert read[out](tmp_path / out) == ids


def test_kept_numbers_beside_a_gap_stay_whole(model, tmp_path, small_chunks):
    ids = pa.array([*range(LONG, LONG + 39), None])
    pq.write_table(pa.table(rows(40)).append_column("id", ids), path := tmp_path / "t.parquet")
    write_predictions(model, path, tmp_path / "out.parquet", keep=["id"])
    assert pq.read_table(tmp_path / "out.parquet")["id"].combine_chunks() == ids
    spelled = predicted(model, path, ["id"]).as_document().columns["id"]
    assert spelled == [*map(str, range(LONG, LONG + 39)), None]
    book = workbook(Data=[["plan", "mass", "size", "id"], ["a", 1, 2, 5], ["b", 1, 2]])
    spelled = predicted(model, save(tmp_path, book, "t.xlsx"), ["id"]).as_document().columns["id"]
    assert spelled == ["5", None]


SAVERS = {
    "t.csv": lambda f: f.to_csv(index=False),
    "t.jsonl": lambda f: f.to_json(orient="records", lines=True),
    "t.parquet": lambda f: f.to_parquet(),
    "t.xlsx": lambda f: workbook(Data=[list(f), *f.to_numpy().tolist()]),
}


@pytest.mark.parametrize("name", SAVERS)
def test_chunks_change_no_prediction_and_repeat_no_notice(name, model, tmp_path, small_chunks):
    frame = rows(100).assign(id=range(100))
    frame.loc[[40, 41, 99], "plan"] = "new"
    path, out = save(tmp_path, SAVERS[name](frame), name), io.BytesIO()
    written = write_predictions(model, path, out, keep=["id"])
    table = pd.read_csv(io.BytesIO(out.getvalue()))
    assert table["id"].tolist() == list(range(100))
    np.testing.assert_allclose(table["prediction"], model.predict(frame), rtol=1e-5)
    [notice] = written.notices
    assert "in 3 of 100 rows, such as 'new' in row 41" in notice


def test_a_late_mistake_is_named_by_its_row_in_the_file(model, tmp_path, small_chunks):
    path = save(tmp_path, rows(70).to_csv(index=False) + "a,heavy,1\n")
    with pytest.raises(PipeloreError, match="'heavy' in row 71"):
        predicted(model, path)
