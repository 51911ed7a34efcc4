"""Listen on an address and serve the app there."""

import gc
import socket
from collections.abc import Callable

import uvicorn

from pipelore.api.app import create_app
from pipelore.api.logs import log_to_standard_error
from pipelore.api.settings import Settings
from pipelore.errors import PipeloreError
from pipelore.kg.store import Store
from pipelore.tables.metrics import DEFAULT_METRICS


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise PipeloreError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another --port."
        ) from error
    # Otherwise each answer on a kept connection waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(
    store: Store, settings: Settings, listener: socket.socket, announce: Callable[[str], None]
) -> None:
    app = create_app(store, settings)
    app.state.services.atlas.view()
    for problem, metric in DEFAULT_METRICS.items():
        app.state.services.library.shelf(problem, metric.name)
    gc.freeze()  # what was just read lives for good, and walking it would stall requests

    host, port = listener.getsockname()[:2]
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    log_to_standard_error()
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=2
    )
    uvicorn.Server(config).run([listener])
