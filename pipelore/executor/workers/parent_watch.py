"""End a child process when its parent dies, since a parent that was killed cannot do so."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def exit_with(parent: int, tidy_up: Callable[[], None] = lambda: None) -> threading.Thread:
    watcher = threading.Thread(target=_watch, args=[parent, tidy_up], daemon=True)
    watcher.start()
    return watcher


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _watch(parent: int, tidy_up: Callable[[], None]) -> None:
    try:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while is_alive(process):
                time.sleep(0.25)
        tidy_up()
    finally:
        os._exit(1)
