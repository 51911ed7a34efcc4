"""Open a graph as users get it: with the starter, the outcomes that waited, and derived edges."""

import os
from collections.abc import Callable

from pipelore.kg.location import open_store
from pipelore.kg.outbox import deliver_waiting
from pipelore.kg.starter import merge_starter
from pipelore.kg.store import Store
from pipelore.metalearn.derived import derive


def open_graph(
    location: str | os.PathLike[str] | None,
    *,
    starter: bool = True,
    on_progress: Callable[[int, int], None] | None = None,
) -> Store:
    store = open_store(location)
    try:
        is_merged = merge_starter(store, wanted=starter, on_progress=on_progress)
        if deliver_waiting(store) or is_merged:
            derive(store)
    except BaseException:
        store.close()
        raise
    return store
