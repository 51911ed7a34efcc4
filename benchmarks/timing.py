"""Run `pipelore` as a whole process, to time it or to be served by it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

# A child's peak memory starts from its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds_and_megabytes(*arguments: str) -> tuple[float, float]:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "pipelore", *arguments]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def graphs(folder: str) -> dict[str, str]:
    """A new graph on each store at hand. `scripts/with_neo4j.py` brings an empty server."""
    neo4j = os.environ.get("PIPELORE_TEST_NEO4J_URI")
    return {"SQLite": f"{folder}/graph.db"} | ({"Neo4j": neo4j} if neo4j else {})


@contextmanager
def serving(graph: str, folder: str) -> Iterator[str]:
    """The address of a server on loopback."""
    command = [sys.executable, "-m", "pipelore", "serve", "--port", "0", "--json"]
    command += ["--graph", graph, "--jobs", f"{folder}/jobs"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield json.loads(b"".join(islice(server.stdout or (), 3)))["url"]
        finally:
            server.terminate()
