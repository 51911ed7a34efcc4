import csv
from pathlib import Path

import pytest
from msgspec import structs

from pipelore.kg import starter
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import write_snapshot
from pipelore.kg.starter import exclude_from_starter, merge_starter
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.opening import open_graph_to_read
from pipelore.pipelines.catalog import catalog
from tests.kg.samples import FOLDS, contents, screening, table, task, whole_graph
from tests.samples import solved


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Stand a release with these tasks in for the packaged starter."""
    monkeypatch.setattr(starter, "FOLDER", tmp_path)

    def release(losses):
        batch = solved(losses)
        outcomes = [structs.replace(each, source=starter.SOURCE) for each in batch.outcomes]
        write_snapshot(structs.replace(batch, outcomes=[]), tmp_path / starter.TASKS_FILE)
        write_snapshot(Batch(outcomes=outcomes), tmp_path / "outcomes-001.jsonl.gz")

    release({"a": [1, 2]})
    return release


@pytest.fixture
def ship_screenings(ship, tmp_path):
    """Add a file that screens the task "a" and brings a task of its own, which has no outcome."""

    def release(gain=0.5):
        batch = Batch(
            tables=[table()],
            tasks=[task("raw"), task("a", name="a second copy")],
            protocols=[FOLDS],
            screenings=[screening(id, source=starter.SOURCE, gain=gain) for id in ("a", "raw")],
        )
        write_snapshot(batch, tmp_path / "screenings-001.jsonl.gz")

    release()
    return release


def test_a_new_graph_is_filled_once(store, ship):
    merge_starter(store)
    revision = store.revision()
    merge_starter(store)
    assert (store.stats().outcomes, store.revision()) == (2, revision)


def test_a_graph_that_began_without_it_stays_so(store, ship):
    merge_starter(store, wanted=False)
    merge_starter(store)
    assert store.stats().tasks == 0


def test_an_interrupted_fill_resumes(store, ship):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        merge_starter(store, on_progress=interrupt)
    assert (store.stats().tasks, store.stats().outcomes) == (1, 0)
    merge_starter(store)
    assert store.stats().outcomes == 2


def test_a_newer_starter_leaves_the_users_records_alone(store, ship):
    merge_starter(store)
    own = solved({"b": [7, 8]}, {"b": {"mine": 1.0}})
    store.write(own)
    ship({"a": [1, 2], "b": [3, 4], "c": [5, 6]})
    merge_starter(store)
    assert store.stats().tasks == 3
    assert store.tasks(["b"]) == own.tasks
    assert {outcome.score("rmse") for outcome in store.outcomes(["b"])} == {7, 8}


def test_a_forgotten_task_does_not_come_back_with_a_newer_starter(store, ship):
    merge_starter(store)
    exclude_from_starter(store, "a")
    store.forget("a")
    ship({"a": [1, 2], "b": [3, 4]})
    merge_starter(store)
    assert [record.id for record in (*store.tables(), *store.tasks())] == ["b", "b"]


def test_the_view_reads_what_a_fill_writes(store, ship_screenings, tmp_path):
    versions = whole_graph().model_versions
    write_snapshot(Batch(model_versions=versions), tmp_path / starter.FEATURE_MODEL_FILE)
    assert [starter.starter_feature_model.__wrapped__()] == versions
    merge_starter(store)
    assert (store.stats().screenings, store.model_versions()) == (2, versions)
    with open_graph_to_read(tmp_path / "none.db") as view:
        assert contents(view) == structs.replace(contents(store), settings={})
        assert view.screenings(["raw", "unknown"]) == store.screenings(["raw"]) != []


def test_a_run_through_the_view_reads_no_packaged_screening_twice(
    store, ship_screenings, monkeypatch
):
    with open_graph_to_read(store.location) as view:
        cached_results(view)
    monkeypatch.setattr("pipelore.kg.snapshot._read_records", None)
    with open_graph_to_read(store.location) as view:
        own = Batch(tables=[table()], tasks=[task()], protocols=[FOLDS], screenings=[screening()])
        view.write(own)
        assert [each.task for each in cached_results(view).screenings] == ["a", "default", "raw"]


@pytest.mark.parametrize("source", [starter.SOURCE, "run"])
def test_a_forgotten_task_that_was_only_screened_stays_away(store, ship_screenings, source):
    merge_starter(store)
    store.write(Batch(screenings=[screening("raw", source=source)]))
    exclude_from_starter(store, "raw")
    store.forget("raw")
    ship_screenings(gain=0.25)
    assert merge_starter(store)
    assert (
        [each.id for each in store.tasks()] == [each.task for each in store.screenings()] == ["a"]
    )


@pytest.mark.slow
def test_the_packaged_starter_is_measured_credited_and_usable(store):
    merge_starter(store)
    listed = {}
    for name in ("corpus_tasks.csv", "rich_sets.csv"):
        with (Path(__file__).parents[2] / "data" / name).open(encoding="utf-8") as file:
            rows = csv.DictReader(file)
            listed |= {row.get("task") or f"{row['name']}:{row['target']}": row for row in rows}
    tasks, outcomes = store.tasks(), store.outcomes()
    complete = [outcome for outcome in outcomes if outcome.status == "complete"]

    tried = store.tasks({outcome.task for outcome in complete})
    assert {task.id for task in tried} | {each.task for each in store.screenings()} == {
        task.id for task in tasks
    }
    assert len(tried) >= 100
    assert all(task.provenance["licence"] == listed[task.name]["licence"] for task in tried)
    assert all(task.provenance["licence"] for task in tasks)
    assert all(outcome.fit_seconds > 0 and outcome.scores for outcome in complete)
    shipped = {each.id for problem in ("binary", "regression") for each in catalog(problem)}
    assert shipped <= {outcome.pipeline for outcome in complete}
    assert set(starter.starter_model().tasks) <= {task.id for task in tasks}
    assert sum(file.stat().st_size for file in starter.starter_files()) < 15e6
