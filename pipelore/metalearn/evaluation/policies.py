"""Ways to order the pipelines of a held-out task: Pipelore's, and the baselines.

Each is a `Score`, which values every pipeline given the losses observed so far. `Policies._replay`
turns one into an order of the pipelines that the task has really measured.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipelore.kg.records import ModelVersion
from pipelore.metalearn.data.meta_dataset import MetaTask
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.gnn.neighbourhood import incumbent_regret
from pipelore.metalearn.recommend.recommender import (
    REGRET_WEIGHT,
    Recommender,
    improvement_per_second,
)
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.spec import PipelineSpec

_NEAREST_TASKS = 25
# Time is weighed as in a run that has time for this many ordinary trials.
_TRIALS_LEFT = 5

# From the losses of the pipelines picked so far to each pipeline's value. The highest is next.
Score = Callable[[Mapping[str, float]], Mapping[str, float]]


class Policies:
    """The policies, fitted on the `known` tasks. Each public method of a `MetaTask` is one."""

    def __init__(
        self,
        known: Sequence[MetaTask],
        pipelines: Mapping[str, PipelineSpec],
        version: ModelVersion,
        background: Sequence[TaskResults] = (),
    ) -> None:
        """Only the network is given the `background`, which would mislead the baselines."""
        past_results = [*(meta_task.whole for meta_task in known), *background]
        self.data = RecommenderData(past_results, pipelines, version)
        self._ids = list(pipelines)
        self._performance = self.data.performance[np.arange(len(known))]
        self._is_regression = np.array(
            [meta_task.task.problem == "regression" for meta_task in known]
        )
        self._votes = 1 / self._performance.family_sizes

    def recommender(self, meta_task: MetaTask) -> Recommender:
        return Recommender(self.data, meta_task.task, meta_task.family)

    def network(
        self, meta_task: MetaTask, *, sees_losses: bool = True, by_cost: bool = False
    ) -> Iterator[str]:
        """Pipelore's policy: the pipeline with the largest expected improvement, at each step."""
        recommender = self.recommender(meta_task)

        def score(observed: Mapping[str, float]) -> Mapping[str, float]:
            return recommender.score(observed if sees_losses else {}, observed).expected_improvement

        return self._replay(meta_task, score, by_cost)

    def portfolio(
        self, meta_task: MetaTask, *, by_cost: bool = False, pooled: bool = False
    ) -> Iterator[str]:
        """A greedy portfolio, built apart for regression and classification unless `pooled`."""
        is_alike = self._is_regression == (meta_task.task.problem == "regression")
        votes = self._votes * (1 if pooled else is_alike + 1e-3)
        return self._replay(meta_task, self._greedy(votes), by_cost)

    def nearest_tasks(self, meta_task: MetaTask) -> Iterator[str]:
        """A greedy portfolio of the nearest tasks. The other tasks only break ties."""
        distances = np.linalg.norm(self._points - self._point(meta_task), axis=1)
        is_near = np.argsort(np.argsort(distances)) < _NEAREST_TASKS
        return self._replay(meta_task, self._greedy(self._votes * (is_near + 1e-3)))

    def single_best(self, meta_task: MetaTask) -> Iterator[str]:
        """The pipelines by their mean regret over the known tasks."""
        return self._replay(meta_task, self._fixed(self.mean_regrets))

    def trees(self, meta_task: MetaTask) -> Iterator[str]:
        """Extra trees that predict every pipeline's regret from the same profile."""
        [regrets] = self._forest.predict([self._point(meta_task)])
        return self._replay(meta_task, self._fixed(regrets))

    def default_order(self, meta_task: MetaTask) -> Iterator[str]:
        """The catalog's order, which a run follows when the graph is empty."""
        in_order = catalog(meta_task.task.problem, set(meta_task.task.features.values()))
        values = {each.id: -place for place, each in enumerate(in_order)}
        return self._replay(meta_task, lambda _: defaultdict(lambda: -np.inf, values))

    @cached_property
    def mean_regrets(self) -> np.ndarray:
        return self._means(self._performance.regrets, self._votes, otherwise=1.0)

    def _replay(self, meta_task: MetaTask, score: Score, by_cost: bool = False) -> Iterator[str]:
        """Yield the pipelines as `score` picks them. It sees a loss only after picking it."""
        if by_cost:
            seconds = self.recommender(meta_task).expected_seconds(meta_task.protocol)
            budget = _TRIALS_LEFT * float(np.median(list(seconds.values())))
        observed: dict[str, float] = {}
        while left := [id for id in meta_task.regrets if id not in observed]:
            value = score(observed)
            if by_cost:
                value = {id: improvement_per_second(value[id], seconds[id], budget) for id in left}
            yield (id := max(left, key=value.__getitem__))
            observed[id] = meta_task.losses[id]

    def _greedy(self, votes: np.ndarray) -> Score:
        def score(observed: Mapping[str, float]) -> Mapping[str, float]:
            chosen = np.array([[id in observed for id in self._ids]])
            gaps = incumbent_regret(self._performance, chosen) - self._performance.regrets
            gains = self._means(np.maximum(gaps, 0), votes, otherwise=0.0)
            improvements = gains + REGRET_WEIGHT * (1 - self.mean_regrets)
            return dict(zip(self._ids, improvements, strict=True))

        return score

    def _fixed(self, regrets: np.ndarray) -> Score:
        values = dict(zip(self._ids, -regrets, strict=True))
        return lambda _: values

    @staticmethod
    def _means(values: np.ndarray, votes: np.ndarray, otherwise: float) -> np.ndarray:
        support = votes @ ~np.isnan(values)
        return (votes @ np.nan_to_num(values) + 1e-9 * otherwise) / (support + 1e-9)

    @cached_property
    def _centre(self) -> np.ndarray:
        return np.ma.masked_invalid(self._performance.profiles).mean(axis=0).filled(0)

    @cached_property
    def _points(self) -> np.ndarray:
        return self._standardised(self._performance.profiles)

    def _point(self, meta_task: MetaTask) -> np.ndarray:
        fields = self.data.scorer.version.profile_fields
        return self._standardised(np.array([meta_task.task.profile.get(f, np.nan) for f in fields]))

    def _standardised(self, profiles: np.ndarray) -> np.ndarray:
        return np.nan_to_num((profiles - self._centre) / self.data.scorer.spreads)

    @cached_property
    def _forest(self) -> Any:
        from sklearn.ensemble import ExtraTreesRegressor

        regrets = self._performance.regrets
        forest = ExtraTreesRegressor(200, min_samples_leaf=3, max_features=0.5, random_state=0)
        filled = np.where(np.isnan(regrets), self.mean_regrets, regrets)
        return forest.fit(self._points, filled, self._votes)
