from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.kg.starter import starter_feature_model, starter_model
from tests.api.samples import column
from tests.metalearn.graph.test_derived_edges import tasks
from tests.samples import regression_pipelines

TREES, LINEAR, KERNEL, CATBOOST = regression_pipelines(4)


def test_a_cell_of_the_heat_map_and_its_tasks(filled):
    assert column(filled, "suits?algorithm=linear", "lift") == [1]
    assert column(filled, "suits/linear/wide/tasks", "advantage") == [0.667] * 6
    best_first = column(filled, "suits/linear/wide/tasks", "task")
    assert column(filled, "suits/linear/wide/tasks?worst_first=true", "task") == best_first[::-1]
    assert column(filled, "patterns?q=wide", "tasks") == [6]


def test_every_edge_can_be_followed_and_most_both_ways(filled):
    waiting, seen = [("task", "t01")], set()
    while waiting:
        kind, id = waiting.pop()
        for each in filled.get(f"/v1/nodes/{kind}/{id}/neighbours?limit=500").json()["items"]:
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
    page = filled.get("/v1/nodes/pattern/wide/neighbours?type=SHOWS&limit=2").json()
    assert (len(page["items"]), page["total"]) == (2, 6)
    assert column(filled, "nodes?q=T01", "kind") == ["task", "table"]


def test_what_another_process_writes_or_forgets_shows_at_once(filled, graph_location):
    def counts():
        stats = filled.get("/v1/stats").json()
        return stats["tasks"], stats["sources"], filled.get("/v1/tasks").json()["total"]

    assert counts() == (12, {"test": 36}, 12)
    with open_store(graph_location) as other_process:
        other_process.write(tasks([12]))
        assert counts() == (13, {"test": 39}, 13)
        other_process.forget("t00")
    assert counts() == (12, {"test": 36}, 12)


def test_each_networks_versions_are_listed_apart(client, store):
    store.write(Batch(model_versions=[starter_model(), starter_feature_model()]))
    assert column(client, "model-versions", "id") == [starter_model().id]
    assert column(client, "feature-model-versions", "id") == [starter_feature_model().id]
    assert column(client, "feature-model-versions", "in_use") == [True]
