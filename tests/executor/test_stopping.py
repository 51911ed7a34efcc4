import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipelore.executor import stopping
from pipelore.executor.stopping import stop_on


def test_the_first_signal_asks_an_echo_is_ignored_and_a_later_one_insists(monkeypatch):
    with stop_on(signal.SIGTERM) as stop:
        monkeypatch.setattr(stopping, "_ECHO_SECONDS", 1e9)
        for _ in range(2):
            signal.raise_signal(signal.SIGTERM)
        assert (stop.event.is_set(), stop.received) == (True, signal.SIGTERM)
        monkeypatch.setattr(stopping, "_ECHO_SECONDS", -1)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_programs_own_handler_and_its_threads_are_left_alone():
    def handler_meanwhile():
        with stop_on(signal.SIGTERM):
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(handler_meanwhile).result() == signal.SIG_DFL
    earlier = signal.signal(signal.SIGTERM, print)
    try:
        assert handler_meanwhile() is print
    finally:
        signal.signal(signal.SIGTERM, earlier)
