"""The store for teams: a graph on a Neo4j server, through the official driver."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from neo4j import GraphDatabase, ManagedTransaction, Session, exceptions, unit_of_work

from pipelore.errors import GraphError, LockedError
from pipelore.kg.stores.neo4j_transaction import SCHEMA, Neo4jTransaction
from pipelore.kg.stores.transaction import Transaction
from pipelore.kg.stores.transactional import NoGraphError, T, TransactionalStore

_CONNECT_SECONDS = 5
_RETRY_SECONDS = 30  # long enough to outlast a server's restart
_WRITE_SECONDS, _READ_SECONDS = 120, 600  # the server ends a transaction that takes longer
_BRIEF_LOCK_SECONDS = 0.5
_BRIEF_WRITE_SECONDS = 20

# The driver warns of each failure and retry, which Python would print for want of any handler.
# An application that sets up logging still receives them.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Neo4jStore(TransactionalStore):
    """A graph in one database of a server. A path in `uri` names it and overrides `database`."""

    def __init__(
        self,
        uri: str,
        *,
        username: str,
        password: str | None,
        database: str | None = None,
        creates: bool = True,
    ) -> None:
        server, named, query = _split(uri)
        self._database = named or database
        self._username, self._retry_seconds = username, _RETRY_SECONDS
        self.location = server + (f"/{self._database}" if self._database else "") + query
        with self._plain_errors():
            self._driver = GraphDatabase.driver(
                server + query,
                auth=None if password is None else (username, password),
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=_CONNECT_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
            try:
                self._set_up(creates)
            except BaseException:
                self._driver.close()
                raise

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def without_retries(self) -> Iterator[None]:
        usual, self._retry_seconds = self._retry_seconds, 0
        try:
            yield
        finally:
            self._retry_seconds = usual

    def _transact(self, work: Callable[[Transaction], T], *, writes: bool) -> T:
        def attempt(managed: ManagedTransaction) -> T:
            graph = Neo4jTransaction(managed)
            if writes:
                graph.lock()
            return work(graph)

        with self._plain_errors(), self._session() as session:
            if not writes:
                return session.execute_read(_timed(attempt, _READ_SECONDS))
            if self._retry_seconds:
                return session.execute_write(_timed(attempt))
            _require_the_lock_free(session)
            return session.execute_write(_timed(attempt, _BRIEF_WRITE_SECONDS))

    def _session(self) -> Session:
        return self._driver.session(
            database=self._database,
            max_transaction_retry_time=self._retry_seconds,
            # On a cluster, this makes a read see every earlier write through this store.
            bookmark_manager=self._driver.execute_query_bookmark_manager,
        )

    def _set_up(self, creates: bool) -> None:
        with self._session() as session:
            # A managed transaction would go on retrying a wrong address for _RETRY_SECONDS.
            session.run("RETURN 1").consume()
            version = session.execute_read(_timed(lambda tx: Neo4jTransaction(tx).schema_version()))
            if version is not None:
                self._check_version(version)
                return
            if not creates:
                raise NoGraphError(self.location)
            # The Graph node comes last: once it exists, so does the uniqueness constraint.
            for statement in SCHEMA:
                _create_rule(session, statement)
            session.execute_write(_timed(lambda tx: Neo4jTransaction(tx).create_graph()))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            if ".LockClientStopped" in str(getattr(error, "code", "")):
                raise LockedError(self.location) from error
            raise GraphError(self._explain(error)) from error

    def _explain(self, error: exceptions.Neo4jError | exceptions.DriverError) -> str:
        if isinstance(error, exceptions.ConfigurationError):
            return f"{self.location} is not a usable Neo4j URI: {error}"
        if isinstance(error, exceptions.DriverError):
            return (
                f"Cannot reach Neo4j at {self.location}. Check that the server is running, that "
                "this is its Bolt port, and that the URI has +s only if the server uses TLS."
            )
        if isinstance(error, exceptions.AuthError):
            return (
                f"Neo4j at {self.location} refused the login of {self._username!r}. "
                "Check NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if error.code == "Neo.ClientError.Database.DatabaseNotFound":
            return (
                f"Neo4j at {self.location} has no database {self._database!r}. "
                "Create it, or name another in NEO4J_DATABASE."
            )
        if isinstance(error, exceptions.DatabaseError):
            return (
                f"Neo4j at {self.location} has failed ({error.code}). Check whether its disk is "
                "full, and see its log."
            )
        return f"Neo4j at {self.location} refused a request: {error.message}"


def _timed(
    work: Callable[[ManagedTransaction], T], seconds: float = _WRITE_SECONDS
) -> Callable[[ManagedTransaction], T]:
    return unit_of_work(timeout=seconds)(work)


def _require_the_lock_free(session: Session) -> None:
    """Try the lock alone, as a write's time-out cannot tell waiting from working."""
    try:
        session.execute_write(_timed(lambda tx: Neo4jTransaction(tx).lock(), _BRIEF_LOCK_SECONDS))
    except exceptions.Neo4jError as error:
        # A server that has just started is slow even at this. Waiting for a lock has its own code.
        if ".TransactionTimedOut" not in str(error.code):
            raise


def _split(uri: str) -> tuple[str, str, str]:
    """Split a URI into server, database and routing options. Errors never quote it."""
    if "@" in uri:
        raise GraphError(
            "A Neo4j URI cannot hold a login. Set NEO4J_USERNAME and NEO4J_PASSWORD instead."
        )
    try:
        parts = urlsplit(uri)
        is_sound = parts.hostname is not None and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise GraphError("A Neo4j URI needs a host and port, as in neo4j://localhost:7687.")
    query = f"?{parts.query}" if parts.query else ""
    return f"{parts.scheme}://{parts.netloc}", parts.path.strip("/"), query


def _create_rule(session: Session, statement: str) -> None:
    try:
        session.execute_write(_timed(lambda tx: tx.run(statement).consume()))
    except exceptions.ClientError as error:
        # IF NOT EXISTS does not cover another process that creates the rule at the same moment.
        if error.code != "Neo.ClientError.Schema.EquivalentSchemaRuleAlreadyExists":
            raise
