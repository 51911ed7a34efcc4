"""The graph, its caches and the job queue, which all routes share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Request

from pipelore.api.graph_index import GraphIndex
from pipelore.api.job_queue import JobQueue
from pipelore.api.settings import Settings
from pipelore.kg.store import Store
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.tables.io.folders import deleting_unpacked_pictures
from pipelore.tables.io.limits import limited_to


class Services:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self.knowledge_cache = KnowledgeCache(store)
        self.graph_index = GraphIndex(self.knowledge_cache)
        self.queue = JobQueue(store.location, settings)
        self._table = threading.Lock()

    @contextmanager
    def reading_a_table(self) -> Iterator[None]:
        """Read one table at a time, to bound memory and because thread limits are process-wide."""
        with self._table, limited_to(self.settings.table_limits), deleting_unpacked_pictures():
            yield


async def _of_request(request: Request) -> Services:
    return request.app.state.services


Served = Annotated[Services, Depends(_of_request)]
