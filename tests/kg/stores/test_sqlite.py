"""What can go wrong with a file."""

import multiprocessing
import os
import re
import sqlite3
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pipelore.errors import PipeloreError
from pipelore.kg.records import Batch
from pipelore.kg.store import SCHEMA_VERSION
from pipelore.kg.stores.sqlite import SqliteStore
from tests.kg.samples import contents, outcome, table, task, whole_graph

SPAWN = multiprocessing.get_context("spawn")
NOBODY = 65534

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and modes")


@pytest.fixture
def path(tmp_path):
    with SqliteStore(tmp_path / "graph.db") as store:
        store.write(whole_graph())
    return tmp_path / "graph.db"


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def in_another_process(function, *arguments):
    with ProcessPoolExecutor(1, mp_context=SPAWN) as process:
        return process.submit(function, *arguments).result()


def assert_refused_untouched(path, message):
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(PipeloreError, match=message):
        SqliteStore(path)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_a_graph_is_versioned_json_in_wal_mode(path):
    assert execute(path, "PRAGMA journal_mode") == [("wal",)]
    assert execute(path, "PRAGMA user_version") == [(SCHEMA_VERSION,)]
    targets = execute(path, "SELECT json_extract(record, '$.target') FROM tasks")
    assert targets == [("bad",), ("bad",)]


def test_an_empty_file_becomes_a_graph(tmp_path):
    (tmp_path / "graph.db").touch()
    with SqliteStore(tmp_path / "graph.db") as store:
        assert contents(store) == Batch()


@pytest.mark.parametrize("content", [b"\n", b"age,bad\n", b"age,bad\n" * 1000], ids=len)
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "loans.csv").write_bytes(content)
    assert_refused_untouched(tmp_path / "loans.csv", "not a Pipelore graph")


def test_another_programs_database_is_refused(tmp_path):
    execute(tmp_path / "todo.db", "CREATE TABLE tasks (title)")
    assert_refused_untouched(tmp_path / "todo.db", "not a Pipelore graph")


def test_a_newer_graph_is_refused(path):
    execute(path, f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    assert_refused_untouched(path, "newer Pipelore.*Upgrade")


def test_a_truncated_graph_is_refused(path):
    os.truncate(path, path.stat().st_size // 2)
    assert_refused_untouched(path, "is damaged")


def test_a_damaged_record_is_reported(path):
    execute(path, "UPDATE tasks SET record = '{}'")
    with SqliteStore(path) as store, pytest.raises(PipeloreError, match="damaged record"):
        store.tasks()


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(PipeloreError, match=re.escape(f"{tmp_path} is a folder")):
        SqliteStore(tmp_path)


def write_without_privileges(path):
    if os.getuid() == 0:  # root may write anywhere
        os.setuid(NOBODY)
    with SqliteStore(path) as store:
        store.write(Batch(tables=[table("new")]))


@posix_only
@pytest.mark.parametrize("name", ["graph.db", "new.db", "below/new.db"])
def test_a_read_only_folder_is_explained(path, name):
    # Not under tmp_path, which another user could not even enter.
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "graph.db")
        graph.write_bytes(path.read_bytes())
        graph.chmod(0o444)
        graph.parent.chmod(0o555)
        with pytest.raises(PipeloreError, match=r"Cannot write to the graph.*writable"):
            in_another_process(write_without_privileges, Path(folder, name))
        assert list(graph.parent.iterdir()) == [graph]
        assert graph.read_bytes() == path.read_bytes()


def write_past_a_size_limit(path):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    with SqliteStore(path) as store:
        store.write(Batch(tables=[table(f"{n}", name="x" * 10_000) for n in range(500)]))


@posix_only
def test_a_write_that_runs_out_of_room_leaves_the_graph_as_it_was(path):
    with pytest.raises(PipeloreError, match="disk is full"):
        in_another_process(write_past_a_size_limit, path)
    with SqliteStore(path) as store:
        assert contents(store) == whole_graph()


def write_until_killed(path, acknowledgements):
    store = SqliteStore(path)
    for number in range(100_000):
        store.write(Batch(tasks=[task(f"t{number}")], outcomes=[outcome(f"t{number}")]))
        acknowledgements.send(f"t{number}")


def test_a_killed_writer_loses_nothing_that_was_acknowledged(path):
    receiver, sender = SPAWN.Pipe(duplex=False)
    writer = SPAWN.Process(target=write_until_killed, args=(path, sender))
    writer.start()
    sender.close()
    try:
        acknowledged = {receiver.recv() for _ in range(20)}
    finally:
        writer.kill()
        writer.join()
    with SqliteStore(path) as store:
        assert acknowledged <= {each.task for each in store.outcomes()}
        assert {each.task for each in store.outcomes()} == {each.id for each in store.tasks()}
    assert execute(path, "PRAGMA integrity_check") == [("ok",)]
