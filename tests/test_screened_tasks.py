"""A task that has a screening and no outcome is a task like any other to all that reads tasks."""

import pytest

from pipelore.kg.records import Batch
from pipelore.kg.starter import starter_model
from pipelore.metalearn.data.meta_dataset import read_meta_dataset
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.metalearn.graph.forgetting import forget_source
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from tests.api.conftest import client_of
from tests.kg.samples import screening, table
from tests.metalearn.graph.test_derived_edges import tasks
from tests.samples import PROTOCOL, regression_pipelines, task_record

__all__ = ["client_of"]

SCREENED = Batch(
    tables=[table("raw")],
    tasks=[task_record("raw", {"log_rows": 5.0})],
    protocols=[PROTOCOL],
    screenings=[screening("raw", protocol=PROTOCOL.id, source="theirs")],
)


@pytest.mark.parametrize("solved", [1, 12])
def test_it_changes_nothing_that_is_learned_about_pipelines(store, solved):
    def learned():
        derive(store)
        past_results = cached_results(store).past_results
        data = RecommenderData(past_results, regression_pipelines(3), starter_model())
        recommender = Recommender(data, task_record("new", {"log_rows": 5.0}), "new")
        meta_tasks = [each.task for each in read_meta_dataset(store).meta_tasks]
        return recommender.expected_seconds(PROTOCOL), meta_tasks, store.suits()

    store.write(tasks(range(solved)))
    before = learned()
    store.write(SCREENED)
    assert learned() == before
    assert "t00" in store.similar()["raw"]


def test_it_is_shown_and_forgotten(store, client_of):
    store.write(SCREENED)
    client = client_of()
    assert client.get("/v1/tasks/raw").json()["outcomes"] == 0
    assert client.get("/v1/tasks/raw/outcomes").json()["items"] == []
    assert client.get("/v1/stats").json()["screenings"] == 1
    assert forget_source(store, "theirs").tasks == 1
    assert client.get("/v1/tasks").json()["items"] == []
