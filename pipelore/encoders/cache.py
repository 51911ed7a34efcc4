"""The vectors that have been computed, in one SQLite file that all processes share.

It holds a hash of each value, and never the value. A cache that cannot be used fails nothing:
vectors then stay in the memory of their process.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pipelore.paths import cache_folder

_MOST_CACHED_BYTES = 2 * 2**30
_MOST_UNSAVED_VECTORS = 100_000
_KEYS_IN_A_QUERY = 900
_SECONDS_TO_WAIT_FOR_A_LOCK = 5
_FOLDER_VARIABLE = "PIPELORE_VECTORS"  # in the environment, so that workers inherit it

_unsaved_vectors: dict[bytes, bytes] = {}


def save_vectors_in(folder: Path | None) -> None:
    """Use another folder from now on, in this process and those that it starts, or else no file."""
    os.environ[_FOLDER_VARIABLE] = str(folder or "")


def cached_vectors(keys: Sequence[bytes]) -> Iterator[tuple[int, bytes]]:
    """The vectors that are known, each with the place of its key."""
    for start in range(0, len(keys), _KEYS_IN_A_QUERY):
        some = keys[start : start + _KEYS_IN_A_QUERY]
        saved = _selected("vector", some)
        for place, key in enumerate(some, start):
            if vector := saved.get(key) or _unsaved_vectors.get(key):
                yield place, vector


def cached_keys(keys: Sequence[bytes]) -> set[bytes]:
    """Those of `keys` whose vectors are known."""
    known = {key for key in keys if key in _unsaved_vectors}
    for start in range(0, len(keys), _KEYS_IN_A_QUERY):
        known.update(_selected("NULL", keys[start : start + _KEYS_IN_A_QUERY]))
    return known


def store_vectors(vectors: Mapping[bytes, bytes]) -> None:
    """Add `vectors` by their keys. Where the file is full, the oldest tenth gives way."""
    try:
        _vector_file().parent.mkdir(parents=True, exist_ok=True)
        # A text can be partly recovered from its vector, so other users may not read these.
        _vector_file().touch(mode=0o600)
        with _connected() as database, database:
            database.execute("PRAGMA synchronous = NORMAL")
            database.execute("PRAGMA page_size = 16384")
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", vectors.items())
            if _bytes_in_use(database) > _MOST_CACHED_BYTES:
                database.execute(
                    "DELETE FROM vectors WHERE rowid <= "
                    "(SELECT min(rowid) + count() / 10 FROM vectors)"
                )
    except (OSError, sqlite3.Error):
        if len(_unsaved_vectors) > _MOST_UNSAVED_VECTORS:
            _unsaved_vectors.clear()
        _unsaved_vectors.update(vectors)


def _selected(column: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
    query = f"SELECT key, {column} FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
    with suppress(OSError, sqlite3.Error), _connected() as database:
        return dict(database.execute(query, keys))
    return {}


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _vector_file() -> Path:
    if (folder := os.environ.get(_FOLDER_VARIABLE)) == "":
        raise PermissionError("This process saves no vectors.")
    return Path(folder or cache_folder(), "vectors.sqlite")


@contextmanager
def _connected() -> Iterator[sqlite3.Connection]:
    """A connection to the file, if it exists. A damaged one is deleted, to be begun anew."""
    address = f"{_vector_file().absolute().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, _SECONDS_TO_WAIT_FOR_A_LOCK, uri=True)) as database:
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            _vector_file().unlink(missing_ok=True)
        raise
