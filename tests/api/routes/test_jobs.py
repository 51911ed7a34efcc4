"""Jobs, in the real processes that carry them out."""

import io
import json
import zipfile
from dataclasses import replace

import httpx
import psutil
import pytest

from pipelore.api.job_files import JobFolder, now
from tests.api.samples import ended, events_of, refusal, upload
from tests.samples import customers, two_worlds
from tests.serving import serving, wait_for

ENDLESS = {"target": "y", "trials": 1_000}


@pytest.mark.slow
def test_a_run_from_start_to_finish(client, client_of, pipelore, tmp_path):
    odd = 'age """) + \'{x}\\'
    table = upload(frame := customers().rename(columns={"age": odd}))
    job = ended(
        client,
        client.post(
            "/v1/runs", files=table, data={"target": "y", "trials": 2, "drop": odd, "group": ""}
        ),
    )
    place, folder = f"/v1/jobs/{job['id']}", JobFolder(tmp_path / "jobs" / job["id"])
    assert job["state"] == "succeeded", job["error"]
    assert client.get(f"/v1/runs/{job['id']}").json()["score"] == job["result"]["score"] > 0.9
    assert not folder.work.exists()
    shown = client.get(f"/v1/runs/{job['id']}").json()
    graph = f"--no-starter --graph {tmp_path / 'own.db'} --json"
    assert pipelore(f"runs {job['id']} {graph}").json == shown
    assert pipelore(f"runs {folder.model} {graph}").json == shown
    assert (
        pipelore(f"runs {graph}").json["runs"] == client.get("/v1/runs").json()["items"] == [shown]
    )

    events = events_of(client, job["id"])
    assert [name for _, name, _ in events] == ["task", "trial", "trial", "state"]
    assert events[-1][2] == job
    assert events_of(client, job["id"], **{"Last-Event-ID": events[1][0]}) == events[2:]

    served = client.post(f"{place}/predictions", files=table, data={"proba": True}).json()
    zipfile.ZipFile(io.BytesIO(client.get(f"{place}/model").content)).extractall()
    frame.to_csv("odd.csv", index=False)
    assert (
        served["columns"]
        == pipelore("predict pipelore-model odd.csv --proba --json").json["columns"]
    )
    as_csv = client.post(f"{place}/predictions", files=table, data={"format": "csv"})
    assert json.loads(as_csv.headers["Pipelore-Notices"]) == []
    assert as_csv.text == pipelore("predict pipelore-model odd.csv").out

    for route, name in (("code", "pipeline.py"), ("report", "report.html")):
        assert client.get(f"{place}/{route}").content == (folder.model / name).read_bytes()
    assert "Confirmed" in pipelore("rerun pipelore-model --table odd.csv").out
    moved = frame.assign(spend=frame["spend"] + 3).to_csv(index=False)
    [drift] = client.post(f"{place}/predictions", files={"file": moved}).json()["findings"]
    assert (drift["kind"], drift["columns"]) == ("drift", ["spend"])

    folder.save(replace(folder.job(), model_until=now()))
    assert refusal(client.get(f"{place}/model"))[0] == 410
    assert client_of().get(place).json()["result"] == job["result"]
    assert not folder.model.exists()


@pytest.mark.slow
def test_the_queue_is_bounded_and_jobs_can_be_cancelled(client_of, tmp_path):
    client = client_of(queue_length=1)
    running = client.post("/v1/runs", files=upload(), data=ENDLESS).json()["id"]
    wait_for(lambda: client.get("/v1/stats").json()["outcomes"] > 1)
    waiting = client.post("/v1/runs", files=upload(), data=ENDLESS).json()["id"]
    refused = client.post("/v1/runs", files=upload(), data=ENDLESS)
    assert (refusal(refused)[0], refused.headers["Retry-After"]) == (429, "30")
    assert [job["state"] for job in client.get("/v1/jobs").json()["items"]] == ["queued", "running"]

    for job in (waiting, running):
        assert client.post(f"/v1/jobs/{job}/cancel").json()["state"] == "cancelled"
    assert refusal(client.post(f"/v1/jobs/{running}/cancel"))[0] == 409
    assert refusal(client.get(f"/v1/jobs/{waiting}/model"))[0] == 409
    assert client.get(f"/v1/jobs/{running}").json()["result"]["status"] == "stopped"
    assert client.post(f"/v1/jobs/{running}/predictions", files=upload()).json()["rows"] == 200
    assert client.get("/v1/stats").json()["outcomes"]
    assert not list(tmp_path.glob("jobs/*/work"))


@pytest.mark.slow
def test_a_server_that_stops_keeps_the_best_model_so_far(client_of):
    client = client_of()
    job = client.post("/v1/runs", files=upload(), data=ENDLESS).json()["id"]
    wait_for(lambda: client.get("/v1/stats").json()["outcomes"] > 1)
    client.app.state.services.queue.close()
    again = client_of()
    found = again.get(f"/v1/jobs/{job}").json()
    assert (found["state"], found["result"]["status"]) == ("interrupted", "stopped")
    assert again.get(f"/v1/jobs/{job}/model").status_code == 200


def test_a_mistake_is_answered_and_not_queued(client):
    answer = client.post("/v1/runs", files=upload(), data={"target": "y", "pipeline": "f" * 16})
    assert "There is no binary pipeline" in refusal(answer)[1]
    results = {"file": ("r.csv", "task,model,score\na,x,1\n")}
    answer = client.post("/v1/ingestions", files=results, data={"format": "runs"})
    assert "higher or a lower 'score'" in refusal(answer)[1]
    answer = client.post("/v1/ingestions", files=results, data={"format": "aslib", "where": "a=b"})
    assert "`where` is for the format 'runs'" in refusal(answer)[1]
    assert client.get("/v1/jobs").json()["total"] == 0


@pytest.mark.slow
def test_uploaded_results_are_measured_on_their_table(client):
    results = "model,C,auc\n,2,0.98\nTabPFN,,0.9\n"
    files = {"file": ("results.csv", results), "table": upload()["file"]}
    form = {"format": "runs", "estimator": "LogisticRegression", "drop": "age", "name": "Churn"}
    answer = client.post("/v1/ingestions", files=files, data=form)
    assert "Give `table` and `target` together" in refusal(answer)[1]
    form["target"] = "y"
    result = ended(client, client.post("/v1/ingestions", files=files, data=form))["result"]
    [comparison], [stuck] = result["comparisons"], result["cannot_run"]
    assert (comparison["name"], comparison["pipelines"][0]["claimed"]) == ("Churn", 0.98)
    assert (stuck["pipelines"], "`estimator`" in stuck["reason"]) == (["TabPFN"], True)


@pytest.mark.slow
def test_an_uploaded_manifest_reaches_only_uploaded_tables(client, tmp_path):
    customers(seed=1).to_csv(tmp_path / "private.csv")
    files = [
        ("file", ("tasks.csv", f"table,target\nsome/customers.csv,y\n{tmp_path}/private.csv,y\n")),
        ("tables", upload()["file"]),
    ]
    form = {"format": "tasks", "budget": 0.5}
    job = ended(client, client.post("/v1/ingestions", files=files, data=form))
    [error] = job["result"]["errors"]
    assert error["message"] == "No file named 'private.csv' was uploaded with the manifest."
    assert [task["name"] for task in client.get("/v1/tasks").json()["items"]] == ["customers:y"]
    assert {"progress", "notice"} < {name for _, name, _ in events_of(client, job["id"])}


@pytest.mark.slow
def test_training(client, store):
    store.write(two_worlds())
    result = ended(client, client.post("/v1/trainings"))["result"]
    versions = client.get("/v1/model-versions").json()["items"]
    assert [each["id"] for each in versions if each["in_use"]] == [result["version"]]


@pytest.mark.slow
def test_a_killed_server_leaves_no_process_and_the_next_marks_its_jobs(tmp_path):
    with serving(tmp_path) as (url, server), httpx.Client(base_url=url, timeout=120) as client:
        for _ in range(2):
            client.post("/v1/runs", files=upload(), data=ENDLESS)
        measured = wait_for(lambda: client.get("/v1/stats").json()["outcomes"])
        children = server.children(recursive=True)
        server.kill()
    wait_for(lambda: not any(map(is_at_work, children)))

    with serving(tmp_path) as (url, _), httpx.Client(base_url=url, timeout=120) as client:
        states = [job["state"] for job in client.get("/v1/jobs").json()["items"]]
        assert states == ["interrupted"] * 2
        assert client.get("/v1/stats").json()["outcomes"] >= measured
    assert not list(tmp_path.glob("jobs/*/work"))
    lines = (tmp_path / "log").read_text().splitlines()
    assert all(json.loads(line)["event"] for line in lines if not line.startswith("Pipelore is at"))


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_runs_findings_name_the_field(client):
    table = upload(customers("regression").assign(invoice=lambda rows: 2 * rows["y"]))
    form = {"target": "y", "trials": 1, "only": "linear"}
    job = ended(client, client.post("/v1/runs", files=table, data=form))
    [early] = [data for _, name, data in events_of(client, job["id"]) if name == "finding"]
    assert "drop='invoice'" in early["action"]
    assert early in job["result"]["findings"]
