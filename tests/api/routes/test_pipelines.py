from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.pipelines.catalog import REFERENCE
from tests.api.samples import column
from tests.samples import outcome, regression_pipelines, solved

TREES, LINEAR, KERNEL, CATBOOST = regression_pipelines(4)


def test_a_pipeline_tells_where_it_wins_loses_and_fails(filled, graph_location):
    with open_store(graph_location) as other_process:
        other_process.write(solved({"hard": [1, None]}))
        other_process.write(
            Batch(outcomes=[outcome("hard", LINEAR, 1, status="failed", scores={})])
        )
    found = filled.get(f"/v1/pipelines/{LINEAR}").json()
    assert (found["tasks"], found["wins"], found["failures"]) == (13, 6, 1)
    assert LINEAR in found["code"]["python"]
    assert found["estimator"]["name"] == "LogisticRegression"
    by_result = {
        result: sorted(column(filled, f"pipelines/{LINEAR}/standings?result={result}", "task"))[:2]
        for result in ("near_best", "losses", "failures")
    }
    assert by_result == {
        "near_best": ["t01", "t03"],
        "losses": ["t00", "t02"],
        "failures": ["hard"],
    }
    assert filled.get(f"/v1/pipelines/{CATBOOST}").json()["tasks"] == 0


def test_an_enriched_pipeline_has_a_page_though_the_graph_lacks_it(client):
    id = REFERENCE.enriched.id
    found = client.get(f"/v1/pipelines/{id}").json()
    assert (found["steps"][0]["phrase"], found["algorithm"]) == ("derived features", "lightgbm")
    assert found["code"]["command"].endswith(f"--pipeline {id}")
    assert column(client, f"pipelines/{id}/standings", "task") == []
    assert id not in column(client, "pipelines?limit=500", "id")
    assert client.get("/v1/pipelines/0123").status_code == 404
