"""The temporary folder for a competition's unpacked files, which is removed even after a kill."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipelore.executor.workers.launcher import interpreter

_SECONDS_TO_WAIT = 0.3
# Its input ends when the block does, or when the process that started it dies.
_REMOVE = "import shutil, sys; sys.stdin.read(1); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def workspace() -> Iterator[Path]:
    """A new folder, which a process of its own removes after the block.

    Some disks take milliseconds for each file, so removing pictures may go on for a minute.
    """
    folder = Path(tempfile.mkdtemp(prefix="pipelore-")).absolute()
    program, variables = interpreter()
    remover = subprocess.Popen(
        [program, "-I", "-S", "-c", _REMOVE, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | variables,
        start_new_session=True,  # out of the reach of Ctrl-C
    )
    try:
        yield folder
    finally:
        removal = threading.Thread(target=remover.communicate, args=[b"\n"], daemon=True)
        removal.start()
        removal.join(_SECONDS_TO_WAIT)
