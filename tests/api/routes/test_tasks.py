from msgspec import structs

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from tests.api.samples import column, refusal
from tests.kg.samples import screening, table
from tests.metalearn.graph.test_derived_edges import tasks
from tests.samples import PROTOCOL, regression_pipelines, task_record

TREES, LINEAR, KERNEL, CATBOOST = regression_pipelines(4)


def test_tasks_are_filtered_sorted_and_paged(filled):
    page = filled.get("/v1/tasks?pattern=wide&descending=true&offset=1&limit=2").json()
    assert (page["total"], [row["id"] for row in page["items"]]) == (6, ["t09", "t07"])
    assert page["items"][0]["best_pipeline"] == LINEAR
    assert column(filled, "tasks?q=WIDE+t1", "id") == ["t11"]
    assert column(filled, "tasks?problem=binary", "id") == []
    assert [each["id"] for each in filled.get("/v1/tasks/t00").json()["similar"]][:2] == [
        "t01",
        "t02",
    ]
    assert column(filled, "tasks/t01/outcomes", "pipeline") == [LINEAR, TREES, KERNEL]
    assert refusal(filled.get("/v1/tasks/t99"))[0] == 404


def test_a_download_is_whole_unless_it_is_cut(filled, graph_location):
    def ids(query):
        return [line[:3] for line in filled.get(f"/v1/tasks.csv?{query}").text.splitlines()[1:]]

    with open_store(graph_location) as store:
        store.write(tasks(range(12, 52)))
    assert len(ids("")) == 52
    assert ids("offset=1&limit=2") == ["t01", "t02"]


def test_a_name_stays_text_in_a_download(filled, graph_location):
    with open_store(graph_location) as store:
        store.write(Batch(tasks=[structs.replace(store.tasks()[0], name="=SUM(A1)")]))
    assert filled.get("/v1/tasks.csv").text.split("\n")[1].startswith("t00,'=SUM(A1),")
    assert len(filled.get("/v1/tasks/t00/outcomes.csv").text.split()) > 3


def test_a_source_finds_the_tasks_that_it_only_screened(filled, graph_location):
    assert column(filled, "tasks?source=theirs", "id") == []
    screenings = [screening(id, protocol=PROTOCOL.id, source="theirs") for id in ("raw", "t01")]
    with open_store(graph_location) as store:
        store.write(Batch(tables=[table("raw")], tasks=[task_record("raw")], screenings=screenings))
    assert column(filled, "tasks?source=theirs", "outcomes") == [0, 3]
    assert filled.get("/v1/stats").json()["sources"] == {"test": 36, "theirs": 0}
    assert set(column(filled, "nodes/task/raw/neighbours", "type")) == {"ON", "DERIVED", "HAS"}
    assert len(filled.get("/v1/tasks/raw/outcomes.csv").text.splitlines()) == 1
