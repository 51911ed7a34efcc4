from pipelore.kg.location import open_store
from tests.api.samples import column, refusal, remembering


def test_the_feature_memory_is_listed_and_walked(client_of, graph_location):
    with open_store(graph_location) as store:
        remembering(store, 12)
        client = client_of(store)
        helps = client.get("/v1/helps?concept=amount").json()["items"]
        assert [(each["wording"], each["lift"]) for each in helps] == [("A / B", 4), ("A * B", 0)]
        assert column(client, "helps/ratio/amount/tasks?limit=2", "gain") == [0.25, 0.25]
        assert set(column(client, "helps/product/amount/tasks", "is_kept")) == {False}

        [found] = client.get("/v1/nodes?q=debt&limit=1").json()["items"]
        assert (found["kind"], found["within"]) == ("column", "t00")
        nodes = column(client, f"nodes/column/{found['id']}/neighbours", "node")
        assert [each["id"] for each in nodes] == ["t00", "amount", "ratio"]
        assert column(client, "nodes/concept/amount/neighbours?type=HELPS", "effect") == [
            "helps",
            "hurts",
        ]
        assert column(client, "nodes/pattern/wide/neighbours?type=SUITS", "effect")[-1] == "unclear"


def test_a_task_and_a_batch_are_removed(filled, client_of):
    assert filled.delete("/v1/tasks/t01").json() == {
        "tasks": 1,
        "outcomes": 3,
        "stale_versions": [],
    }
    assert (
        refusal(filled.delete("/v1/tasks/t01"))[0] == refusal(filled.get("/v1/tasks/t01"))[0] == 404
    )
    assert refusal(filled.delete("/v1/sources?name=other"))[0] == 404
    assert "is no batch" in refusal(filled.delete("/v1/sources?name=run"))[1]
    assert filled.delete("/v1/sources?name=test").json()["tasks"] == 11
    assert filled.get("/v1/stats").json()["outcomes"] == 0


def test_a_key_for_reading_removes_nothing(client_of):
    client = client_of(key="write", read_key="read")
    for route in ("tasks/t01", "sources?name=test"):
        assert client.delete(f"/v1/{route}", headers={"X-API-Key": "read"}).status_code == 403
