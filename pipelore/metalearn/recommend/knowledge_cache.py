"""Keep the recommender's data in memory until the graph changes."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

from pipelore.kg.records import ModelVersion
from pipelore.kg.store import Store
from pipelore.metalearn.data.results_cache import ResultsCache, cached_results
from pipelore.metalearn.features import ranker
from pipelore.metalearn.features.memory import FeatureMemory
from pipelore.metalearn.gnn.inference import current_version
from pipelore.metalearn.recommend.discoveries import runnable
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.pipelines.registry import SPECIAL_KINDS
from pipelore.pipelines.spec import PipelineSpec


class ProblemData(NamedTuple):
    """The runnable pipelines and the recommender's data, for one problem and metric."""

    pipelines: dict[str, PipelineSpec]
    data: RecommenderData


class KnowledgeCache:
    """A thread-safe cache of `RecommenderData`. Each use first checks the store's revision."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._lock = threading.RLock()
        self._results: ResultsCache | None = None
        self._by_problem: dict[tuple[str, str, frozenset[str]], ProblemData] = {}
        self._features: tuple[FeatureMemory, ModelVersion] | None = None

    def results(self) -> ResultsCache:
        with self._lock:
            results = cached_results(self.store, self._results)
            if results is not self._results:
                self._results, self._by_problem, self._features = results, {}, None
            return results

    def for_problem(self, problem: str, metric: str, kinds: Iterable[str] = ()) -> ProblemData:
        """`kinds` are those of the table's columns."""
        special = SPECIAL_KINDS.intersection(kinds)
        with self._lock:
            results, key = self.results(), (problem, metric, special)
            if key not in self._by_problem:
                pipelines = runnable(problem, results, special)
                version = current_version(self.store)
                data = RecommenderData(results.past_results, pipelines, version, metric)
                self._by_problem[key] = ProblemData(pipelines, data)
            return self._by_problem[key]

    def for_features(self) -> tuple[FeatureMemory, ModelVersion]:
        """The past screenings as of the last read, and the network that ranks by them."""
        with self._lock:
            screenings = (self._results or self.results()).screenings
            if self._features is None:
                version = ranker.current_version(self.store)
                self._features = FeatureMemory(screenings, ranker.vocabulary(version)), version
            return self._features
