"""A graph's knowledge, laid out for recommending and kept until the graph changes."""

import threading
from typing import NamedTuple

from pipelore.kg.store import Store
from pipelore.metalearn.adviser import Knowledge
from pipelore.metalearn.discoveries import runnable
from pipelore.metalearn.inference import current_version
from pipelore.metalearn.memory import Memory, recall
from pipelore.pipelines.spec import PipelineSpec


class Shelf(NamedTuple):
    """For one problem and metric."""

    pipelines: dict[str, PipelineSpec]
    knowledge: Knowledge


class Library:
    """Threads may share one. Each use first asks the store whether anything has changed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._lock = threading.RLock()
        self._memory: Memory | None = None
        self._shelves: dict[tuple[str, str], Shelf] = {}

    def memory(self) -> Memory:
        with self._lock:
            memory = recall(self.store, self._memory)
            if memory is not self._memory:
                self._memory, self._shelves = memory, {}
            return memory

    def shelf(self, problem: str, metric: str) -> Shelf:
        with self._lock:
            memory = self.memory()
            if (problem, metric) not in self._shelves:
                pipelines, version = runnable(problem, memory), current_version(self.store)
                knowledge = Knowledge(memory.experiences, pipelines, version, metric)
                self._shelves[problem, metric] = Shelf(pipelines, knowledge)
            return self._shelves[problem, metric]
