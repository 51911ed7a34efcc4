"""The default store: one SQLite file, which needs no set-up."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pipelore.errors import GraphError, LockedError
from pipelore.kg.stores.sqlite_transaction import SqliteTransaction
from pipelore.kg.stores.transaction import Transaction
from pipelore.kg.stores.transactional import NoGraphError, T, TransactionalStore
from pipelore.paths import expanded

_APPLICATION_ID = int.from_bytes(b"PLOR")
_BUSY_SECONDS = 120
_BRIEF_BUSY_SECONDS = 0.5  # enough for the write of another run

_NOT_A_GRAPH = (
    "{path} is not a Pipelore graph. Choose another path, "
    "or use `pipelore ingest snapshot` if it is a snapshot."
)
_NOT_WRITABLE = (
    "Cannot write to the graph at {path} ({error}). "
    "Make the file and its folder writable, or choose another path."
)
_MESSAGES = {
    sqlite3.SQLITE_NOTADB: _NOT_A_GRAPH,
    sqlite3.SQLITE_CANTOPEN: _NOT_WRITABLE,
    sqlite3.SQLITE_PERM: _NOT_WRITABLE,
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_FULL: "The disk that holds the graph at {path} is full. Free some space.",
    sqlite3.SQLITE_IOERR: (
        "Cannot use the graph at {path} ({error}). Check whether its disk is full or failing."
    ),
}
_DAMAGED = "The graph at {path} is damaged ({error}). Restore it from a backup or a snapshot."


class SqliteStore(TransactionalStore):
    """A graph in a file. Threads may share one store; each process opens its own."""

    def __init__(
        self, path: str | os.PathLike[str], *, creates: bool = True, waits: bool = True
    ) -> None:
        self.location = os.path.realpath(expanded(path))
        self._lock = threading.Lock()
        with self._plain_errors():
            _check_path(file := Path(self.location))
            if not (creates or file.exists()):
                raise NoGraphError(self.location)
            file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                self.location, isolation_level=None, check_same_thread=False
            )
            try:
                self._wait_for(_BUSY_SECONDS if waits else _BRIEF_BUSY_SECONDS)
                self._set_up(creates)
                self._wait_for(_BUSY_SECONDS)
            except BaseException:
                self._connection.close()
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def without_retries(self) -> Iterator[None]:
        usual = self._busy_seconds
        self._wait_for(_BRIEF_BUSY_SECONDS)
        try:
            yield
        finally:
            self._wait_for(usual)

    def _wait_for(self, seconds: float) -> None:
        with self._lock:
            self._busy_seconds = seconds
            self._connection.execute(f"PRAGMA busy_timeout = {1_000 * seconds:.0f}")

    def _transact(self, work: Callable[[Transaction], T], *, writes: bool) -> T:
        with self._lock, self._plain_errors(), self._connection:
            # A writer locks before it reads, so that what it compares against cannot change.
            self._connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            return work(SqliteTransaction(self._connection))

    def _set_up(self, creates: bool) -> None:
        # Look before touching anything: the file may belong to another program.
        is_blank = self._is_blank()
        # FULL makes a commit survive a power cut, and not only a crash.
        self._connection.execute("PRAGMA synchronous = FULL")
        if not is_blank:
            return
        if not creates:
            raise NoGraphError(self.location)
        self._enter_wal_mode()
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            if self._is_blank():  # or else another process was quicker
                self._connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                SqliteTransaction(self._connection).create_schema()

    def _is_blank(self) -> bool:
        """Whether the file holds nothing yet. Raises unless it is blank or a graph we can read."""
        application, version, objects = self._connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application == version == objects == 0:
            return True
        if application != _APPLICATION_ID:
            raise GraphError(_NOT_A_GRAPH.format(path=self.location))
        self._check_version(version)
        return False

    def _enter_wal_mode(self) -> None:
        # Larger pages than the default waste less room on outcomes and load them faster.
        self._connection.execute("PRAGMA page_size = 16384")
        deadline = time.monotonic() + self._busy_seconds
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                # When two processes switch at once, SQLite fails one instead of making it wait.
                if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise  # such as using a closed store, which no user can put right
        except sqlite3.DatabaseError as error:
            if _primary_code(error) == sqlite3.SQLITE_BUSY:
                raise LockedError(self.location) from error
            message = _MESSAGES.get(_primary_code(error), _DAMAGED)
            raise GraphError(message.format(path=self.location, error=error)) from error
        except OSError as error:
            message = _NOT_WRITABLE.format(path=self.location, error=error.strerror)
            raise GraphError(message) from error


def _check_path(path: Path) -> None:
    if path.is_dir():
        raise GraphError(
            f"{path} is a folder, but a graph is a file. Name one, such as {path / 'graph.db'}."
        )
    # SQLite takes a file of one byte for an empty one, and would overwrite it.
    if path.exists() and (not path.is_file() or path.stat().st_size == 1):
        raise GraphError(_NOT_A_GRAPH.format(path=path))


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
