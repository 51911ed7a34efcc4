"""The temporary folder for a competition's unpacked files, whose removal holds nobody up."""

import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipelore.executor.workers.launcher import interpreter

_SECONDS_TO_WAIT = 0.3
_REMOVE = "import shutil, sys; shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def workspace() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="pipelore-")).absolute()
    try:
        yield folder
    finally:
        _remove(folder)


def _remove(folder: Path) -> None:
    """Some disks take milliseconds for each file, which for unpacked pictures makes a minute.

    What is left after a moment goes to a process of its own, since this one may be about to end.
    """
    removal = threading.Thread(target=shutil.rmtree, args=[folder, True], daemon=True)
    removal.start()
    removal.join(_SECONDS_TO_WAIT)
    if not removal.is_alive():
        return
    program, variables = interpreter()
    with suppress(OSError):
        process = subprocess.Popen(
            [program, "-I", "-S", "-c", _REMOVE, folder],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | variables,
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()
