import base64
import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from pipelore.api.model_server.app import create_model_app
from pipelore.api.settings import Settings
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.run import execute
from pipelore.kg.location import open_store
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.predictor.storage import save_model
from tests.samples import customers, task_of
from tests.serving import serving

NEW = customers(rows=40, seed=1).drop(columns="y")
ROWS = json.loads(NEW.to_json(orient="records", date_format="iso", double_precision=15))


@pytest.fixture(scope="module")
def train(pool, tmp_path_factory):
    def trained(frame, **options):
        restrictions = Restrictions(only="linear")
        plan = plan_run(task_of(frame, **options), RunOptions(trials=1, restrictions=restrictions))
        with open_store(tmp_path_factory.mktemp("graph") / "graph.db") as store:
            return execute(plan, store, pool, time.monotonic()).model

    return trained


@pytest.fixture(scope="module")
def model(train):
    return train(customers(), time="none")


def client_of(model, **settings):
    app = create_model_app(model, (), Settings(**settings))
    return TestClient(app, base_url="http://127.0.0.1:8000")


@pytest.fixture
def client(model):
    with client_of(model) as opened:
        yield opened


def test_one_row_and_a_batch_get_what_the_model_predicts(client, model):
    batch = client.post("/v1/predictions", json=ROWS).json()["predictions"]
    assert [each["prediction"] for each in batch] == model.predict(NEW).tolist()
    assert [e["probabilities"]["yes"] for e in batch] == pytest.approx(model.estimate(NEW)[:, 1])
    loose = {name.upper(): cell for name, cell in ROWS[0].items()} | {"id": 7}
    alone = client.post("/v1/predictions?explain=2&threshold=0", json=loose).json()
    assert alone["probabilities"] == pytest.approx(batch[0]["probabilities"])
    assert (alone["prediction"], len(alone["reasons"]), alone["notices"]) == ("yes", 2, [])
    unknown = client.post("/v1/predictions", json=ROWS[0] | {"plan": "gold", "age": None}).json()
    assert unknown["notices"] == ["Training never saw 'gold' in 'plan'. It counts as unknown."]


def test_the_schema_has_each_column_with_its_type(client):
    row = client.get("/openapi.json").json()["components"]["schemas"]["Row"]
    types = {name: each["anyOf"][0]["type"] for name, each in row["properties"].items()}
    assert types == {
        "spend": "number",
        "age": "number",
        "plan": "string",
        "active": "boolean",
        "joined": "string",
    }
    assert row["required"] == list(types)
    assert client.get("/v1/model").json()["targets"][0]["classes"] == ["no", "yes"]
    assert client.get("/healthz").json() == {"status": "ok"}


@pytest.mark.parametrize(
    ("field", "cell"),
    [
        ("spend", "abc"),
        ("spend", "1x2"),
        ("spend", [1]),
        ("plan", {}),
        ("joined", "soon"),
        ("age", ...),
    ],
)
def test_a_bad_row_gets_a_422_that_names_its_field(client, field, cell):
    row = {name: each for name, each in (ROWS[0] | {field: cell}).items() if each is not ...}
    for body in (row, [ROWS[1], row]):
        error = client.post("/v1/predictions", json=body).json()["error"]
        assert (error["status"], field in error["message"]) == (422, True), error


def test_it_has_the_guards_of_the_api(model):
    with client_of(model, key="secret", read_key="reader", json_bytes=2_000) as client:
        keyed = {"Authorization": "Bearer reader"}
        for status, body, headers in (
            (401, ROWS[0], {}),
            (200, ROWS[0], keyed),
            (403, ROWS[0], keyed | {"Host": "elsewhere.example"}),
            (403, ROWS[0], keyed | {"Origin": "http://elsewhere.example"}),
            (413, ROWS, keyed),
            (422, [], keyed),
        ):
            assert client.post("/v1/predictions", json=body, headers=headers).status_code == status
        assert client.get("/healthz").status_code == 200


def test_a_picture_comes_in_the_request_and_never_from_the_server_s_disk(train, tmp_path):
    def picture(level):
        Image.new("L", (8, 8), level).save(content := io.BytesIO(), "PNG")
        return content.getvalue()

    levels = np.arange(10, 250, 6)
    for level in levels:
        (tmp_path / f"{level}.png").write_bytes(picture(int(level)))
    files = [str(tmp_path / f"{level}.png") for level in levels]
    with client_of(train(pd.DataFrame({"photo": files, "y": levels * 1.0}), time="none")) as client:
        sent = {"photo": base64.b64encode(picture(200)).decode()}
        answer = client.post("/v1/predictions?interval=0.8", json=sent).json()
        assert answer["lower"] <= answer["prediction"] <= answer["upper"]
        assert answer["prediction"] == pytest.approx(200, abs=40)
        refused = client.post("/v1/predictions", json={"photo": files[0]})
        assert (refused.status_code, "photo" in refused.text) == (422, True)


@pytest.mark.slow
def test_clients_at_once_each_get_their_own_answer(model, tmp_path):
    save_model(model, tmp_path / "model", {})
    rows = [row | {"joined": "2020-13-45"} if n % 7 == 3 else row for n, row in enumerate(ROWS)]
    with (
        serving(tmp_path, "--model", tmp_path / "model") as (url, _),
        httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ThreadPoolExecutor(16) as threads,
    ):
        answers = list(threads.map(lambda row: client.post("/v1/predictions", json=row), rows))
    for number, (answer, expected) in enumerate(zip(answers, model.estimate(NEW), strict=True)):
        if number % 7 == 3:
            assert (answer.status_code, "'joined'" in answer.text) == (422, True)
        else:
            assert answer.json()["probabilities"]["yes"] == pytest.approx(expected[1])
    assert not (tmp_path / "graph.db").exists()


def test_a_label_that_a_feature_derives_is_not_looked_for_in_the_row(model, monkeypatch):
    known = model.known_labels | {"first part of plan": {"basic"}}
    monkeypatch.setattr("pipelore.api.model_server.predicting.known_labels_of", lambda _: known)
    with client_of(model) as client:
        [notice] = client.post("/v1/predictions", json=ROWS[0] | {"plan": "gold"}).json()["notices"]
    assert "'gold' in 'plan'" in notice
