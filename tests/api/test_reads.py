import pytest
from msgspec import structs

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.metalearn.graph.derived_edges import derive
from tests.api.samples import refusal
from tests.metalearn.graph.test_derived_edges import tasks
from tests.samples import outcome, regression_pipelines, solved

TREES, LINEAR, KERNEL, CATBOOST = regression_pipelines(4)


@pytest.fixture
def client(client_of, graph_location):
    with open_store(graph_location) as store:
        store.write(tasks(range(12)))
        derive(store)
        yield client_of(store)


def column(client, address, name):
    return [row[name] for row in client.get(f"/v1/{address}").json()["items"]]


def test_tasks_are_filtered_sorted_and_paged(client):
    page = client.get("/v1/tasks?pattern=wide&descending=true&offset=1&limit=2").json()
    assert (page["total"], [row["id"] for row in page["items"]]) == (6, ["t09", "t07"])
    assert page["items"][0]["best_pipeline"] == LINEAR
    assert column(client, "tasks?q=WIDE+t1", "id") == ["t11"]
    assert column(client, "tasks?problem=binary", "id") == []
    assert [each["id"] for each in client.get("/v1/tasks/t00").json()["similar"]][:2] == [
        "t01",
        "t02",
    ]
    assert column(client, "tasks/t01/outcomes", "pipeline") == [LINEAR, TREES, KERNEL]
    assert refusal(client.get("/v1/tasks/t99"))[0] == 404


def test_a_pipeline_tells_where_it_wins_loses_and_fails(client, graph_location):
    with open_store(graph_location) as other_process:
        other_process.write(solved({"hard": [1, None]}))
        other_process.write(
            Batch(outcomes=[outcome("hard", LINEAR, 1, status="failed", scores={})])
        )
    found = client.get(f"/v1/pipelines/{LINEAR}").json()
    assert (found["tasks"], found["wins"], found["failures"]) == (13, 6, 1)
    assert LINEAR in found["code"]["python"]
    by_result = {
        result: sorted(column(client, f"pipelines/{LINEAR}/standings?result={result}", "task"))[:2]
        for result in ("near_best", "losses", "failures")
    }
    assert by_result == {
        "near_best": ["t01", "t03"],
        "losses": ["t00", "t02"],
        "failures": ["hard"],
    }
    assert client.get(f"/v1/pipelines/{CATBOOST}").json()["tasks"] == 0


def test_a_cell_of_the_heat_map_and_its_tasks(client):
    assert column(client, "suits?algorithm=linear", "lift") == [1]
    assert column(client, "suits/linear/wide/tasks", "advantage") == [0.667] * 6
    best_first = column(client, "suits/linear/wide/tasks", "task")
    assert column(client, "suits/linear/wide/tasks?worst_first=true", "task") == best_first[::-1]
    assert column(client, "patterns?q=wide", "tasks") == [6]


def test_every_edge_can_be_followed_and_most_both_ways(client):
    waiting, seen = [("task", "t01")], set()
    while waiting:
        kind, id = waiting.pop()
        for each in client.get(f"/v1/nodes/{kind}/{id}/neighbours?limit=500").json()["items"]:
            other = each["node"]
            if (kind, other["kind"]) not in seen:
                seen.add((kind, other["kind"]))
                waiting.append((other["kind"], other["id"]))
    assert {kind for kind, _ in seen} == {
        "task",
        "table",
        "pattern",
        "pipeline",
        "operator",
        "algorithm",
    }
    assert seen == {pair[::-1] for pair in seen}
    page = client.get("/v1/nodes/pattern/wide/neighbours?type=SHOWS&limit=2").json()
    assert (len(page["items"]), page["total"]) == (2, 6)
    assert column(client, "nodes?q=T01", "kind") == ["task", "table"]


def test_what_another_process_writes_or_forgets_shows_at_once(client, graph_location):
    def counts():
        stats = client.get("/v1/stats").json()
        return stats["tasks"], stats["sources"], client.get("/v1/tasks").json()["total"]

    assert counts() == (12, {"test": 36}, 12)
    with open_store(graph_location) as other_process:
        other_process.write(tasks([12]))
        assert counts() == (13, {"test": 39}, 13)
        other_process.forget("t00")
    assert counts() == (12, {"test": 36}, 12)


def test_a_download_is_whole_unless_it_is_cut(client, graph_location):
    def ids(query):
        return [line[:3] for line in client.get(f"/v1/tasks.csv?{query}").text.splitlines()[1:]]

    with open_store(graph_location) as store:
        store.write(tasks(range(12, 52)))
    assert len(ids("")) == 52
    assert ids("offset=1&limit=2") == ["t01", "t02"]


def test_a_name_stays_text_in_a_download(client, graph_location):
    with open_store(graph_location) as store:
        store.write(Batch(tasks=[structs.replace(store.tasks()[0], name="=SUM(A1)")]))
    assert client.get("/v1/tasks.csv").text.split("\n")[1].startswith("t00,'=SUM(A1),")
    assert len(client.get("/v1/tasks/t00/outcomes.csv").text.split()) > 3


def test_outcomes_measured_elsewhere(client):
    outcomes = [
        {"pipeline": CATBOOST, "scores": [2, 4]},
        {"pipeline": "Ridge(alpha=2)", "scores": [1, 1], "seconds": 3},
        {"pipeline": "my net", "status": "timeout"},
        {"pipeline": "too few", "scores": [1]},
    ]
    body = {"task": {"name": "prices", "problem": "regression", "rows": 90}, "metric": "rmse"}
    report = client.post("/v1/outcomes", json=body | {"outcomes": outcomes}).json()
    assert (report["outcomes"], report["runnable"]) == (3, 2)
    assert [error["place"] for error in report["errors"]] == ["outcomes.3"]
    [task] = column(client, "tasks?source=api&pattern=small", "id")
    assert report["task"] == task
    assert column(client, f"tasks/{task}/outcomes", "score") == [1, 3, None]
    assert ",1.0,1,2," in client.get(f"/v1/tasks/{task}/outcomes.csv").text

    again = body | {"task": task, "source": "second round", "outcomes": outcomes[:2]}
    assert client.post("/v1/outcomes", json=again).json()["task"] == task
    assert column(client, "tasks?q=prices", "outcomes") == [5]
    refused = body | {"source": "other", "outcomes": [{"pipeline": "no scores"}]}
    assert client.post("/v1/outcomes", json=refused).json()["task"] is None

    unfit = client.post("/v1/outcomes", json=body | {"outcomes": outcomes, "metric": "auc"})
    assert "does not apply to a regression task" in refusal(unfit)[1]
    known = {"task": "t00", "metric": "cost", "outcomes": outcomes[:2]}
    assert "higher or a lower 'cost'" in refusal(client.post("/v1/outcomes", json=known))[1]
    assert client.post("/v1/outcomes", json=known | {"direction": "higher"}).json()["outcomes"] == 2
    assert column(client, "tasks/t00/outcomes", "rank") == [1, 2, 3, 1, 2]


def test_a_posted_profile_keeps_its_leak(client):
    task = {"name": "prices", "problem": "regression", "profile": {"found_leak": 1}}
    outcomes = [{"pipeline": CATBOOST, "scores": [2]}]
    client.post("/v1/outcomes", json={"task": task, "metric": "rmse", "outcomes": outcomes})
    assert column(client, "tasks?pattern=leaky", "name") == ["prices"]
