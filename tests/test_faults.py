"""A little of each fault that `python -m benchmarks.faults` measures in full."""

import sys

import pytest

from benchmarks.faults import processes
from benchmarks.faults.site import Site
from pipelore.kg.location import open_store
from pipelore.kg.outbox import Outbox, PendingWrite
from pipelore.kg.records import Batch
from scripts.with_neo4j import fetch_jars, running_server
from tests.kg.samples import whole_graph

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and XDG_DATA_HOME")


@pytest.mark.slow
def test_killed_commands_lose_nothing_and_leave_nothing(graph_location, tmp_path):
    tally = processes.kills(Site(tmp_path, graph_location), 4)
    assert tally["kills"] >= 3
    assert tally["workers"] >= 3
    assert tally["lost"] == tally["workers left"] == tally["scratch folders left"] == 0


@pytest.mark.slow
def test_four_commands_and_the_server_create_and_write_one_graph(graph_location, tmp_path):
    tally = processes.writers(Site(tmp_path, graph_location))
    assert tally["errors"] == tally["duplicates"] == tally["lost"] == 0
    assert tally["outcomes"] > 20_000


@pytest.fixture
def server(neo4j_driver, monkeypatch):
    """One that a test may kill."""
    with running_server(fetch_jars()) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.neo4j
def test_a_run_outlasts_its_server(server, tmp_path):
    site = Site(tmp_path, server.variables["PIPELORE_TEST_NEO4J_URI"])
    tally = processes.restart(site, server, "--trials 12", is_back_in_time=False)
    assert tally["late"] > 0
    assert tally["errors"] == tally["lost"] == 0


@pytest.mark.neo4j
def test_what_waited_is_written_by_the_same_run_once_the_server_is_back(server, monkeypatch):
    monkeypatch.setattr("pipelore.kg.outbox._SHARE_FOR_TRYING", 1.0)
    with open_store(server.variables["PIPELORE_TEST_NEO4J_URI"]) as store:
        outbox = Outbox(store)
        server.kill()
        outbox.send(PendingWrite(whole_graph()))
        assert "Cannot reach Neo4j" in outbox.trouble
        server.start()
        outbox.send(PendingWrite(Batch()))
        assert outbox.trouble is None
        assert store.outcomes() == whole_graph().outcomes
