import pytest

from pipelore.kg.location import open_store
from pipelore.metalearn.graph.derived_edges import derive
from tests.metalearn.graph.test_derived_edges import tasks


@pytest.fixture
def filled(client_of, graph_location):
    """A client of a server whose graph holds twelve solved tasks."""
    with open_store(graph_location) as store:
        store.write(tasks(range(12)))
        derive(store)
        yield client_of(store)
