"""Full and read-only disks, and files that cannot be used. What is the user told?"""

import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from neo4j import GraphDatabase

from benchmarks.faults.site import Site
from scripts.with_neo4j import Server


class Case(NamedTuple):
    name: str
    status: int | None
    message: str
    is_intact: bool  # whether the graph and the model are afterwards as they were


@contextmanager
def small_disk(folder: Path) -> Iterator[Path]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "none", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def cases(site: Site, disk: Path, server: Server | None) -> Iterator[Case]:
    """The site's graph, or its `server`, is on the small `disk`."""
    table, results = site.table(0), site.results(0, 50)
    run = f"run {table} --target y --trials 2 --out {disk}/model"
    site.finish(run)

    def state() -> list[bytes]:
        site.finish("export now.jsonl.gz")
        files = sorted(file for file in (disk / "model").rglob("*") if file.is_file())
        return [file.read_bytes() for file in (site.folder / "now.jsonl.gz", *files)]

    before = state()
    (site.folder / "cut.jsonl.gz").write_bytes(before[0][:-20])

    def case(
        name: str, line: str, undo: Callable[[], None] = lambda: None, at: Site = site
    ) -> Case:
        status, message = at.start(line).wait(), site.said().strip().rpartition("\n")[2]
        undo()
        return Case(name, status, message, state() == before)

    def free() -> None:
        (disk / "ballast").unlink()
        if server:  # which refuses all work once a write has failed
            server.restart()

    yield case("A truncated snapshot", "ingest snapshot cut.jsonl.gz")
    yield case("`--out` at another folder", f"{run} --out {disk}")
    _set_version(site, server, 2)
    yield case("A newer graph", run, lambda: _set_version(site, server, 1))
    _fill(disk)
    yield case("A full disk under the graph", f"ingest runs {results}", free)
    _fill(disk)
    elsewhere = replace(site, graph=str(site.folder / "other.db"))
    yield case("A full disk under the model", run, free, elsewhere)
    if server:
        server.restart("server.databases.default_to_read_only=true")
        yield case("A read-only database", f"ingest runs {results}", server.restart)
    else:
        _remount(disk, "ro")
        yield case("A read-only disk", f"ingest runs {results}", lambda: _remount(disk, "rw"))


def _fill(disk: Path) -> None:
    with suppress(OSError):
        (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free))


def _remount(disk: Path, mode: str) -> None:
    subprocess.run(["mount", "-o", f"remount,{mode}", "none", disk], check=True)


def _set_version(site: Site, server: Server | None, version: int) -> None:
    if server is None:
        with closing(sqlite3.connect(site.graph)) as connection:
            connection.execute(f"PRAGMA user_version = {version}")
        return
    login = server.variables["NEO4J_USERNAME"], server.variables["NEO4J_PASSWORD"]
    with GraphDatabase.driver(site.graph, auth=login) as driver:
        driver.execute_query("MATCH (g:Graph) SET g.schema_version = $version", version=version)
