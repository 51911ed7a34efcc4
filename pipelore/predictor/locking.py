"""An inter-process lock on a folder. The system frees it if its holder dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    handle = _acquire(folder)
    try:
        yield
    finally:
        os.close(handle)


def _acquire(folder: Path) -> int:
    if sys.platform == "win32":
        while True:
            with suppress(FileExistsError):
                return os.open(folder / ".lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
            time.sleep(0.05)
    else:
        import fcntl

        handle = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(handle, fcntl.LOCK_EX)
        return handle
