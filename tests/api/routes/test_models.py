import io

import onnxruntime
import pandas as pd
import pytest

import pipelore
from tests.api.samples import ended, refusal, upload
from tests.samples import customers


@pytest.mark.slow
def test_a_job_s_model_is_decided_explained_scored_refitted_and_loaded(client, tmp_path):
    fields = {"target": "y", "trials": 1, "only": "linear", "time": "none", "min_recall": 0.95}
    job = ended(client, client.post("/v1/runs", files=upload(), data=fields))
    place, new = f"/v1/jobs/{job['id']}", customers(rows=300, seed=1)
    assert job["result"]["threshold"] < 0.5
    assert len(pd.read_csv(io.StringIO(client.get(f"{place}/out-of-fold").text))) == 200

    made = client.post(f"{place}/predictions", files=upload(new), data={"explain": 1}).json()
    (tmp_path / "model.zip").write_bytes(client.get(f"{place}/model").content)
    model = pipelore.load(tmp_path / "model.zip")
    assert made["columns"]["prediction"] == model.predict(new).tolist()
    assert made["columns"]["reason_1"] == model.explain(new)["reason_1"].tolist()
    refused = client.post(f"{place}/predictions", files=upload(new), data={"interval": 0.9})
    assert refusal(refused)[1].startswith("`interval` is for a model of numbers")

    scored = client.post(f"{place}/scores", files=upload(new)).json()
    assert (scored["score"], scored["written"]) == (pytest.approx(model.score(new).score), True)
    assert client.get(f"/v1/runs/{job['id']}").json()["later_scores"][0]["rows"] == 300
    task = job["result"]["task"]["id"]
    assert client.get(f"/v1/tasks/{task}").status_code == 200
    assert client.get(f"/v1/tasks/{task}/outcomes").status_code == 200

    assert client.get(f"{place}/onnx").status_code == 409
    small = ended(client, client.post(f"{place}/compactions", files=upload()))
    assert small["result"]["targets"][0]["agreement"] > 0.8
    session = onnxruntime.InferenceSession(client.get(f"/v1/jobs/{small['id']}/onnx").content)
    assert [each.name for each in session.get_inputs()] == list(small["result"]["inputs"])

    lacking = client.post(f"{place}/refits", files=upload(new.drop(columns="spend")))
    assert "'spend'" in refusal(lacking)[1]
    again = ended(client, client.post(f"{place}/refits", files=upload(new)))["result"]
    assert [each["pipeline"] for each in again["trials"]] == [
        job["result"]["trials"][0]["pipeline"]
    ]
    assert again["operating_point"]["rows"] == 300
