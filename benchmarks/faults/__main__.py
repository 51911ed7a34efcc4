"""Put both stores through faults. It starts its own Neo4j servers.

Run it on Linux under `unshare --map-root-user --mount`, since `storage` mounts a small disk.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.faults import processes, storage
from benchmarks.faults.site import Site
from scripts.with_neo4j import Server, fetch_jars, running_server

PARTS, STORES = ("kills", "writers", "restart", "storage"), ("SQLite", "Neo4j")
LONG_RUN = "--budget 60 --whole-budget"


@contextmanager
def new_site(store: str, folder: Path, disk: Path) -> Iterator[tuple[Site, Server | None]]:
    if store == "SQLite":
        yield Site(folder, str(disk / "graph.db")), None
        return
    with running_server(fetch_jars(), disk) as server:
        os.environ.update(server.variables)
        yield Site(folder, server.variables["PIPELORE_TEST_NEO4J_URI"]), server


def measure(part: str, store: str, kills: int) -> Iterator[object]:
    with ExitStack() as stack:
        folder = disk = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if part == "storage":
            disk = stack.enter_context(storage.small_disk(folder / "disk"))
        site, server = stack.enter_context(new_site(store, folder, disk))
        if part == "kills":
            yield dict(processes.kills(site, kills))
        elif part == "writers":
            yield dict(processes.writers(replace(site, has_starter=True)))
        elif part == "storage":
            yield from storage.cases(site, disk, server)
        elif server:
            for in_time in (True, False):
                yield dict(processes.restart(site, server, LONG_RUN, is_back_in_time=in_time))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--kills", type=int, default=50)
    given = parser.parse_args()
    for part in given.parts:
        for store in given.stores:
            for result in measure(part, store, given.kills):
                print(f"{part}, {store}: {result}", flush=True)


if __name__ == "__main__":
    main()
