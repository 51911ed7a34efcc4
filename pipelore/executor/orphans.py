"""A parent that was killed cannot stop its children, so each one watches for that itself."""

import os
import threading
import time

import psutil


def exit_with(parent: int) -> None:
    threading.Thread(target=_watch, args=[parent], daemon=True).start()


def _watch(parent: int) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    finally:
        os._exit(1)
