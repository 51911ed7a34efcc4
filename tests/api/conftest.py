from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from pipelore.api.app import create_app
from pipelore.api.settings import Settings
from tests.cli.conftest import pipelore

__all__ = ["pipelore"]


@pytest.fixture
def client_of(store, tmp_path):
    """Starts the app on a store, by default the empty one, with some settings."""
    with ExitStack() as stack:

        def start(graph=store, **settings):
            app = create_app(graph, Settings(jobs=tmp_path / "jobs", **settings))
            return stack.enter_context(TestClient(app, base_url="http://127.0.0.1:8000"))

        yield start


@pytest.fixture
def client(client_of):
    return client_of()
