"""Run a command as a whole process, to time it or to be served by it."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import islice
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

# A child's peak memory starts from its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds_and_megabytes(
    *arguments: str, variables: Mapping[str, str] | None = None
) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "pipelore", *arguments]
    environment = _environment() | dict(variables or {})
    seconds, peak = map(float, subprocess.check_output(command, env=environment).split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def graphs(folder: str) -> dict[str, str]:
    """A new graph on each store at hand. `scripts/with_neo4j.py` brings an empty server."""
    neo4j = os.environ.get("PIPELORE_TEST_NEO4J_URI")
    return {"SQLite": f"{folder}/graph.db"} | ({"Neo4j": neo4j} if neo4j else {})


def serving(graph: str, folder: str, has_starter: bool = True) -> AbstractContextManager[str]:
    """The address of the API on loopback."""
    return server_of(
        "--graph", graph, "--jobs", f"{folder}/jobs", *["--no-starter"] * (not has_starter)
    )


@contextmanager
def server_of(*options: str) -> Iterator[str]:
    command = [sys.executable, "-m", "pipelore", "serve", "--port", "0", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield json.loads(b"".join(islice(server.stdout or (), 3)))["url"]
        finally:
            server.terminate()


class Usage(NamedTuple):
    printed: str
    seconds: float
    megabytes: float  # at the peak, for all of its processes together
    stolen: float  # the share of the time for which a virtual machine's host held the cores back


def usage_of(command: Sequence[object], most_seconds: float = math.inf) -> Usage:
    """A shared library counts once for each process, so the memory is an upper bound."""
    environment = _environment()
    psutil.cpu_times_percent()
    started, peak = time.perf_counter(), 0
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        process = psutil.Popen(list(map(str, command)), stdout=out, stderr=errors, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                if time.perf_counter() - started > most_seconds:
                    for each in family:
                        each.kill()
                    raise TimeoutError(f"It was stopped after {most_seconds:g} s: {command}")
            time.sleep(0.1)
        seconds = time.perf_counter() - started
        for file in (out, errors):
            file.seek(0)
        if process.returncode:
            raise RuntimeError(errors.read()[-2_000:])
        stolen = getattr(psutil.cpu_times_percent(), "steal", 0.0) / 100
        return Usage(out.read(), round(seconds, 1), round(peak / 1e6), round(stolen, 2))


def _environment() -> dict[str, str]:
    """Compiling every module at each start would be charged to the system that imports most."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
