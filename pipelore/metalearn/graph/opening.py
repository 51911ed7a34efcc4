"""Open a graph for use: load the starter, deliver pending writes and update the derived edges."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pipelore.errors import GraphError, LockedError
from pipelore.kg.location import open_store
from pipelore.kg.outbox import deliver_waiting
from pipelore.kg.starter import lacking_files, merge_starter
from pipelore.kg.starter.view import StarterView
from pipelore.kg.store import Store
from pipelore.kg.stores.blank import BlankStore
from pipelore.kg.stores.transactional import TransactionalStore
from pipelore.metalearn.graph.derived_edges import derive

Location = str | os.PathLike[str] | None
OnProgress = Callable[[int, int], None] | None

_SHARE_FOR_FILLING = 0.1
# With less, a run would pay for a part of the filling and still have to read the package.
_LEAST_SECONDS_FOR_FILLING = 20.0


def open_graph(
    location: Location, *, starter: bool = True, on_progress: OnProgress = None
) -> Store:
    """Create or complete the graph, however long that takes."""
    with _closed_on_error(open_store(location)) as store:
        is_merged = merge_starter(store, wanted=starter, on_progress=on_progress)
        if is_merged:
            derive(store)
        _deliver(store)
        return store


def open_graph_for_run(
    location: Location,
    budget: float | None,
    *,
    starter: bool = True,
    on_progress: OnProgress = None,
) -> Store:
    """Open the graph using little of `budget`, and without waiting for another writer.

    Starter files that are not loaded by then are read from the package, so the recommendations are
    the same.
    """
    seconds = _SHARE_FOR_FILLING * (budget or math.inf)
    until = time.monotonic() + seconds if seconds >= _LEAST_SECONDS_FOR_FILLING else -math.inf
    try:
        opened = open_store(location, waits=False)
    except LockedError as error:
        opened = BlankStore(error.location, str(error))
    with _closed_on_error(opened) as store:
        with suppress(GraphError), store.without_retries():
            is_merged = merge_starter(store, wanted=starter, on_progress=on_progress, until=until)
            if is_merged and not lacking_files(store, wanted=starter):
                derive(store)
        viewed = _with_starter(store, starter)
        _deliver(viewed)
        return viewed


def open_graph_to_read(location: Location, *, starter: bool = True) -> Store:
    """Open a read-only view of the graph with the starter. Nothing is created or written."""
    with _closed_on_error(open_store(location, writes=False)) as store:
        return _with_starter(store, starter)


def _with_starter(store: TransactionalStore, wanted: bool) -> Store:
    lacking = lacking_files(store, wanted=wanted)
    return StarterView(store, lacking) if lacking else store


def _deliver(store: Store) -> None:
    with suppress(GraphError), store.without_retries():
        if deliver_waiting(store):
            derive(store)


@contextmanager
def _closed_on_error(store: TransactionalStore) -> Iterator[TransactionalStore]:
    try:
        yield store
    except BaseException:
        store.close()
        raise
