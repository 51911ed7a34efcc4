"""Listen on an address and serve the app there."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable

import uvicorn

from pipelore.api.app import create_app
from pipelore.api.job_queue import JobQueue
from pipelore.api.logs import log_to_standard_error
from pipelore.api.settings import Settings
from pipelore.encoders.cache import save_vectors_in
from pipelore.errors import PipeloreError
from pipelore.kg.store import Store
from pipelore.tasks.metrics import DEFAULT_METRICS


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
    save_vectors_in(None)  # they would outlive the uploads that they were made from
    app = create_app(store, settings)
    app.state.services.graph_index.view()
    for problem, metric in DEFAULT_METRICS.items():
        app.state.services.knowledge_cache.for_problem(problem, metric.name)
    gc.freeze()  # the caches are long-lived, and scanning them for garbage would stall requests

    host, port = listener.getsockname()[:2]
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    log_to_standard_error()
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=2
    )
    server = _Server(config, app.state.services.queue)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        # The terminal was closed. Under nohup the signal stays ignored.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    server.run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, queue: JobQueue) -> None:
        super().__init__(config)
        self._queue = queue

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End the jobs first, so that their event streams send a last state and close."""
        await asyncio.to_thread(self._queue.close)
        await super().shutdown(sockets)
