import os
from pathlib import Path

import pytest

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.metalearn.data.results_cache import cached_results
from tests.samples import outcome, regression_pipelines, solved


def losses(cache):
    return {each.task: sorted(each.losses["rmse"].tolist()) for each in cache.past_results}


def test_only_changed_tasks_are_fetched_again(graph_location, monkeypatch):
    with open_store(graph_location) as store:
        store.write(solved({"a": [1, 2, None], "b": [3, 4, 5]}))
        cached_results(store)
        asked, fetch = [], store.outcomes
        monkeypatch.setattr(store, "outcomes", lambda tasks: asked.extend(tasks) or fetch(tasks))
        assert losses(cached_results(store)) == {"a": [1, 2], "b": [3, 4, 5]}
        assert asked == []

        store.write(Batch(outcomes=[outcome("a", list(regression_pipelines(3))[2], 7)]))
        assert losses(cached_results(store)) == {"a": [1, 2, 7], "b": [3, 4, 5]}
        assert asked == ["a"]


def test_another_graph_in_the_same_place_is_not_mistaken_for_it(tmp_path):
    for rows in ({"a": [1, 2], "b": [1, 2]}, {"a": [5, 6]}):
        for file in tmp_path.glob("graph.db*"):
            file.unlink()
        with open_store(tmp_path / "graph.db") as store:
            store.write(solved(rows))
            assert losses(cached_results(store)) == rows


@pytest.mark.parametrize("fault", ["cut short", "no folder"])
def test_a_bad_cache_changes_nothing(store, fault, monkeypatch):
    store.write(solved({"a": [1, 2]}))
    cached_results(store)
    [file] = Path(os.environ["PIPELORE_CACHE"]).iterdir()
    if fault == "cut short":
        file.write_bytes(file.read_bytes()[:100])
    else:
        monkeypatch.setenv("PIPELORE_CACHE", str(file / "below a file"))
    assert losses(cached_results(store)) == {"a": [1, 2]}
