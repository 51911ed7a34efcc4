"""An empty graph in memory, which stands in for one that does not exist or cannot be opened."""

import sqlite3
from collections.abc import Callable

from pipelore.errors import GraphError
from pipelore.kg.stores.sqlite_transaction import SqliteTransaction
from pipelore.kg.stores.transaction import Transaction
from pipelore.kg.stores.transactional import T, TransactionalStore


class BlankStore(TransactionalStore):
    def __init__(self, location: str, cause: str) -> None:
        """Every write is refused with `cause`."""
        self.location, self._cause = location, cause
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        SqliteTransaction(self._connection).create_schema()

    def close(self) -> None:
        self._connection.close()

    def _transact(self, work: Callable[[Transaction], T], *, writes: bool) -> T:
        if writes:
            raise GraphError(self._cause)
        return work(SqliteTransaction(self._connection))
