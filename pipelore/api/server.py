"""Serve the API and the browser, with their caches filled."""

import socket
from collections.abc import Callable

from pipelore.api.app import create_app
from pipelore.api.listening import serve_app
from pipelore.api.settings import Settings
from pipelore.encoders.cache import save_vectors_in
from pipelore.kg.store import Store
from pipelore.tasks.metrics import DEFAULT_METRICS


def serve(
    store: Store, settings: Settings, listener: socket.socket, announce: Callable[[str], None]
) -> None:
    save_vectors_in(None)  # they would outlive the uploads that they were made from
    app = create_app(store, settings)
    services = app.state.services
    services.graph_index.view()
    for problem, metric in DEFAULT_METRICS.items():
        services.knowledge_cache.for_problem(problem, metric.name)
    # The jobs end first, so that their event streams send a last state and close.
    serve_app(app, listener, announce, before_shutdown=services.queue.close)
