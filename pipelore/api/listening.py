"""Listen on an address, and serve an app there until a signal ends it."""

import asyncio
import gc
import signal
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI

from pipelore.api.logs import log_to_standard_error
from pipelore.errors import PipeloreError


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


def serve_app(
    app: FastAPI,
    listener: socket.socket,
    announce: Callable[[str], None],
    before_shutdown: Callable[[], None] = lambda: None,
) -> None:
    gc.freeze()  # what is loaded by now stays, and scanning it for garbage would stall requests
    host, port = listener.getsockname()[:2]
    announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    log_to_standard_error()
    config = uvicorn.Config(
        app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=2
    )
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        # The terminal was closed. Under nohup the signal stays ignored.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    _Server(config, before_shutdown).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, before_shutdown: Callable[[], None]) -> None:
        super().__init__(config)
        self._before_shutdown = before_shutdown

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.to_thread(self._before_shutdown)
        await super().shutdown(sockets)
