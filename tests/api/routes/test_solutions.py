import io
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

from pipelore.api.job_files import Job, JobFolder, Request, now
from tests.api.samples import ended, events_of, refusal, upload
from tests.samples import customers
from tests.serving import wait_for
from tests.solving.samples import agreement, competition, zipped


@pytest.fixture
def folder(tmp_path):
    competition(tmp_path / "renewals")
    return tmp_path / "renewals"


def post(client, folder, **fields):
    files = {"file": (f"{folder.name}.zip", zipped(folder))}
    return client.post("/v1/solutions", files=files, data=fields)


def test_a_dry_run_is_answered_at_once_as_on_the_command_line(client, folder, pipelore):
    answer = post(client, folder, dry_run=True)
    assert answer.status_code == 200
    assert answer.json() == pipelore("solve renewals --dry-run --json").json
    assert client.get("/v1/jobs").json()["total"] == 0


def test_what_cannot_be_run_is_refused_and_not_queued(client_of, folder):
    assert refusal(post(client_of(rows=100), folder))[0] == 413
    client = client_of()
    # A field names a file in the zip, and never one of the server's.
    status, message = refusal(post(client, folder, train=str(folder / "train.csv")))
    assert (status, "There is no file" in message) == (422, True)
    (folder / "description.md").write_text("It is scored by AUC. The time budget is 48 hours.")
    assert "86,400 s at most" in refusal(post(client, folder))[1]
    for table in folder.glob("*.csv"):
        table.unlink()
    status, message = refusal(post(client, folder))
    assert (status, "`train`" in message) == (422, True)
    assert post(client, folder, dry_run=True).json()["obstacle"] == message
    assert client.get("/v1/jobs").json()["total"] == 0


def test_a_cell_cannot_name_a_picture_on_the_server(client, folder, tmp_path, pipelore):
    for name, columns in ("train.csv", ["id", "y"]), ("test.csv", ["id"]):
        rows = pd.read_csv(folder / name)[columns]
        rows["photo"] = [tmp_path / f"{id}.png" for id in rows["id"]]
        for shade, path in enumerate(rows["photo"]):
            Image.new("L", (8, 8), shade).save(path)
        rows.to_csv(folder / name, index=False)
    assert pipelore("solve renewals --dry-run --json").json["obstacle"] is None
    assert refusal(post(client, folder))[0] == 422


def test_a_submission_outlasts_the_death_of_its_server(client_of, tmp_path):
    (tmp_path / "jobs").mkdir()
    left = JobFolder(tmp_path / "jobs" / ("a" * 16))
    job = Job(id=left.path.name, kind="solution", name="costs", state="running", created=now())
    left.create(job, Request("solution", "", {}, {}, {}, wording="api"), owner=(1, 0.0))
    left.model.mkdir()
    left.submission.write_text("id,y\n1,0.25\n")
    client, place = client_of(), f"/v1/jobs/{job.id}"
    assert client.get(place).json()["state"] == "interrupted"
    assert client.get(f"{place}/submission").text == "id,y\n1,0.25\n"
    assert refusal(client.get(f"{place}/model"))[0] == 409
    left.save(replace(left.job(), model_until=now()))
    assert refusal(client.get(f"{place}/submission"))[0] == 410


@pytest.mark.slow
def test_a_cancelled_solution_has_its_submission_and_its_model(client, tmp_path):
    answers = competition(tmp_path / "costs", "RMSE", is_several=True)
    started = post(client, tmp_path / "costs", budget=900)
    place = started.headers["Location"]
    wait_for(lambda: client.get("/v1/stats").json()["outcomes"])
    assert client.get(f"{place}/submission").status_code == 200
    client.post(f"{place}/cancel")
    job = ended(client, started)
    assert (job["kind"], job["state"]) == ("solution", "cancelled")
    assert job["result"]["reading"]["targets"] == ["y", "cost"]
    assert agreement(io.StringIO(client.get(f"{place}/submission").text), answers) > 0.8
    names = [name for _, name, _ in events_of(client, job["id"])]
    assert (names[:2], names[-2:]) == (["reading", "task"], ["submission", "state"])
    assert client.get(f"{place}/model").status_code == 200


@pytest.mark.slow
def test_a_run_with_several_targets_test_rows_and_a_description(client):
    rows = customers("regression", 240).drop(columns="joined")
    rows["late"] = (rows["spend"] > 0).astype(int)
    fields = {"describe": "Predict y and late.", "trials": 2}
    new = rows[200:].drop(columns=["y", "late"]).to_csv(index=False)
    listed = client.post("/v1/recommendations", files=upload(rows), data={"target": ["y", "late"]})
    assert [each["problem"] for each in listed.json()["targets"]] == ["regression", "binary"]

    files = upload(rows[:200]) | {"test": ("new.csv", new)}
    job = ended(client, client.post("/v1/runs", files=files, data=fields))
    place, result = f"/v1/jobs/{job['id']}", job["result"]
    assert [each["target"] for each in result["targets"]] == ["y", "late"]
    assert result["test"]["rows"] == 40
    saved = pd.read_csv(io.StringIO(client.get(f"{place}/predictions").text))
    served = client.post(f"{place}/predictions", files={"file": new}).json()["columns"]
    assert served == {"y": pytest.approx(saved["y"].tolist()), "late": saved["late"].tolist()}
    assert client.get(f"{place}/report").status_code == 200
    assert client.get(f"{place}/code").status_code == 200
    assert refusal(client.get(f"{place}/submission"))[0] == 409
    assert result["targets"][1]["run"] in refusal(client.get(f"/v1/runs/{job['id']}"))[1]
