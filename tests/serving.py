"""`pipelore serve` as a process of its own, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil


@contextmanager
def serving(folder, *arguments, **environment):
    """Gives its address and its process. The graph, the jobs and the log are in `folder`."""
    command = [sys.executable, "-m", "pipelore", "serve", "--port", "0", "--json", "--no-starter"]
    command += ["--graph", folder / "graph.db", "--jobs", folder / "jobs", *arguments]
    with (
        (folder / "log").open("a") as log,
        psutil.Popen(
            command, stdout=subprocess.PIPE, stderr=log, env=os.environ | environment
        ) as process,
    ):
        try:
            lines = [process.stdout.readline() for _ in range(3)]
            yield json.loads(b"".join(lines))["url"], process
        finally:
            if process.poll() is None:
                process.terminate()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
