import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from pipelore.errors import GraphError
from pipelore.kg.location import open_store
from pipelore.kg.outbox import Outbox, PendingWrite
from pipelore.kg.starter import exclude_from_starter, starter_model
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.opening import open_graph, open_graph_for_run, open_graph_to_read
from tests.kg.test_starter import ship
from tests.samples import solved

__all__ = ["ship"]
pytestmark = pytest.mark.usefixtures("ship")
starter_model()  # read and cached before `ship` stands in for the package


def contents(store):
    kinds = "tables", "tasks", "operators", "pipelines", "protocols", "outcomes"
    remembered = [(each.task, each.pipelines) for each in cached_results(store).past_results]
    return [getattr(store, kind)() for kind in kinds], remembered


@pytest.fixture
def lock(request, graph_location):
    """Another writer's open transaction."""

    @contextmanager
    def locked():
        if "://" in graph_location:
            driver = request.getfixturevalue("neo4j_driver")
            with driver.session() as session, session.begin_transaction() as other:
                other.run("MATCH (graph:Pipelore:Graph) SET graph.locked = true").consume()
                yield
                other.rollback()
        else:
            with closing(sqlite3.connect(graph_location, isolation_level=None)) as other:
                other.execute("BEGIN EXCLUSIVE")
                yield

    return locked


def test_a_short_run_reads_the_starter_and_a_later_command_fills_it_in(graph_location):
    with open_graph_for_run(graph_location, 10) as store:
        store.write(solved({"own": [3, 4]}))
        seen = contents(store)
    with open_store(graph_location) as store:
        assert [task.id for task in store.tasks()] == ["own"]
    with open_graph(graph_location) as store:
        assert store.stats().tasks == 2
        assert contents(store) == seen


@pytest.mark.parametrize("budget", [3_600, None])
def test_a_run_with_time_to_spare_fills_the_graph(tmp_path, budget):
    open_graph_for_run(tmp_path / "graph.db", budget).close()
    with open_store(tmp_path / "graph.db") as store:
        assert store.stats().outcomes == 2


def test_a_run_does_not_read_a_forgotten_or_declined_starter(tmp_path, ship):
    with open_graph(tmp_path / "kept.db") as store:
        exclude_from_starter(store, "a")
        store.forget("a")
    open_graph_for_run(tmp_path / "declined.db", 10, starter=False).close()
    ship({"a": [1, 2], "b": [3, 4]})
    for name, tasks in {"kept.db": {"b"}, "declined.db": set()}.items():
        with open_graph_for_run(tmp_path / name, 10) as store:
            assert {outcome.task for outcome in store.outcomes()} == tasks


def test_reading_creates_nothing(graph_location, request):
    with open_graph_to_read(graph_location) as store:
        assert [task.id for task in store.tasks()] == ["a"]
        with pytest.raises(GraphError):
            store.write(solved({"own": [3, 4]}))
    if "://" in graph_location:
        driver = request.getfixturevalue("neo4j_driver")
        assert not driver.execute_query("MATCH (n) RETURN n LIMIT 1").records
    else:
        assert not Path(graph_location).exists()


def test_a_run_on_a_locked_graph_uses_the_outbox(graph_location, lock):
    open_store(graph_location).close()
    with lock():
        for task in ("first", "second"):
            with open_graph_for_run(graph_location, None) as store:
                assert [each.id for each in store.tasks()] == ["a"]
                (outbox := Outbox(store)).send(PendingWrite(solved({task: [3, 4]})))
            assert "locked. The outcomes wait in" in outbox.trouble
    with open_graph(graph_location) as store:
        assert [each.id for each in store.tasks()] == ["a", "first", "second"]


def test_a_run_on_an_unreadable_locked_graph_uses_the_outbox(tmp_path):
    open_graph(file := tmp_path / "graph.db").close()
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        with open_graph_for_run(file, 10) as store:
            (outbox := Outbox(store)).send(PendingWrite(solved({"own": [3, 4]})))
        assert "locked. The outcomes wait in" in outbox.trouble
    with open_graph(file) as store:
        assert store.stats().tasks == 2
