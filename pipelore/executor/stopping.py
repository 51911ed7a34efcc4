"""Turn Ctrl-C or SIGTERM into a request to end the search and keep the best model so far."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Launchers such as `timeout` and `uv run` can deliver one signal twice.
_ECHO_SECONDS = 1.0
_DEFAULT_HANDLERS = (signal.default_int_handler, signal.SIG_DFL)


@dataclass
class Stop:
    event: threading.Event
    received: int = 0  # the number of the first signal


@contextmanager
def stop_on(
    *signals: int,
    event: threading.Event | None = None,
    on_stop: Callable[[], object] = lambda: None,
) -> Iterator[Stop]:
    """Within the block, the first of `signals` sets `event`, and a later one interrupts.

    A signal that the program ignores or handles itself is left alone. So is every signal outside
    the main thread, where Python allows no handler.
    """
    stop, first = Stop(event or threading.Event()), 0.0

    def handle(number: int, frame: object) -> None:
        nonlocal first
        if not stop.received:
            stop.received, first = number, time.monotonic()
            stop.event.set()
            on_stop()
        elif time.monotonic() - first > _ECHO_SECONDS:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in signals if is_main and signal.getsignal(each) in _DEFAULT_HANDLERS]
    earlier = {number: signal.signal(number, handle) for number in taken}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
