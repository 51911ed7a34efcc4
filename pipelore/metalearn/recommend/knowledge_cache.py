"""A graph's knowledge, laid out for recommending and kept until the graph changes."""

import threading
from typing import NamedTuple

from pipelore.kg.store import Store
from pipelore.metalearn.data.results_cache import ResultsCache, cached_results
from pipelore.metalearn.gnn.inference import current_version
from pipelore.metalearn.recommend.discoveries import runnable
from pipelore.metalearn.recommend.recommender import Knowledge
from pipelore.pipelines.spec import PipelineSpec


class ProblemKnowledge(NamedTuple):
    """For one problem and metric."""

    pipelines: dict[str, PipelineSpec]
    knowledge: Knowledge


class KnowledgeCache:
    """Threads may share one. Each use first asks the store whether anything has changed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._lock = threading.RLock()
        self._memory: ResultsCache | None = None
        self._by_problem: dict[tuple[str, str], ProblemKnowledge] = {}

    def memory(self) -> ResultsCache:
        with self._lock:
            memory = cached_results(self.store, self._memory)
            if memory is not self._memory:
                self._memory, self._by_problem = memory, {}
            return memory

    def for_problem(self, problem: str, metric: str) -> ProblemKnowledge:
        with self._lock:
            memory = self.memory()
            if (problem, metric) not in self._by_problem:
                pipelines, version = runnable(problem, memory), current_version(self.store)
                knowledge = Knowledge(memory.past_results, pipelines, version, metric)
                self._by_problem[problem, metric] = ProblemKnowledge(pipelines, knowledge)
            return self._by_problem[problem, metric]
