"""Open the store for a location: SQLite for a path, and Neo4j for a Neo4j URI."""

import os
import re

from platformdirs import user_data_path

from pipelore.errors import PipeloreError
from pipelore.kg.stores.blank import BlankStore
from pipelore.kg.stores.sqlite import SqliteStore
from pipelore.kg.stores.transactional import NoGraphError, TransactionalStore

_NEO4J_SCHEME = re.compile(r"(neo4j|bolt)(\+s|\+ssc)?:", re.IGNORECASE)
# Two letters at least, since C://graph.db is a path on Windows.
_ANY_SCHEME = re.compile(r"[a-z][a-z0-9+.:-]+://", re.IGNORECASE)


def open_store(
    location: str | os.PathLike[str] | None = None, *, writes: bool = True, waits: bool = True
) -> TransactionalStore:
    """Open or create the graph at `location`, else at PIPELORE_GRAPH, else the user's own.

    Without `writes`, a graph that does not exist is not created, and reads as empty.
    Without `waits`, a file that is locked even against readers soon raises `LockedError`.
    """
    try:
        return _open(place_of(location), writes, waits)
    except NoGraphError as error:
        return BlankStore(error.location, f"There is no graph at {error.location}.")


def place_of(location: str | os.PathLike[str] | None) -> str:
    """The path or URI that `open_store` uses for `location`."""
    return os.fspath(location or os.environ.get("PIPELORE_GRAPH") or _default_path())


def _open(place: str, writes: bool, waits: bool) -> TransactionalStore:
    if _NEO4J_SCHEME.match(place):
        # The driver is slow to import, as it loads pandas and pyarrow if it finds them.
        from pipelore.kg.stores.neo4j import Neo4jStore

        return Neo4jStore(
            place,
            username=os.environ.get("NEO4J_USERNAME") or "neo4j",
            password=os.environ.get("NEO4J_PASSWORD") or None,
            database=os.environ.get("NEO4J_DATABASE") or None,
            creates=writes,
        )
    if scheme := _ANY_SCHEME.match(place):
        # Only the scheme is quoted, because the rest may hold a password.
        raise PipeloreError(
            f"A graph cannot be kept at a {scheme[0]} address. "
            "Give a file path, or a Neo4j URI such as neo4j://localhost:7687."
        )
    if "\0" in place:
        raise PipeloreError("The graph's path holds a null character.")
    return SqliteStore(place, creates=writes, waits=waits)


def _default_path() -> os.PathLike[str]:
    return user_data_path("pipelore", appauthor=False) / "graph.db"
