"""The past tasks as matrices, shared by the recommenders of all tasks of one problem."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from pipelore.kg.records import ModelVersion
from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.gnn.inference import Scorer
from pipelore.metalearn.gnn.neighbourhood import finished_regrets
from pipelore.metalearn.gnn.traits import trait_graph
from pipelore.metalearn.recommend.costs import Costs
from pipelore.metalearn.recommend.encoding_costs import EncodingCosts
from pipelore.metalearn.recommend.specialisation import (
    kinds_required,
    suits_general_pipelines,
)
from pipelore.pipelines.catalog import shipped
from pipelore.pipelines.spec import PipelineSpec

if TYPE_CHECKING:
    from pipelore.metalearn.recommend.word_matches import WordIndex


class RecommenderData:
    """The past tasks as matrices, for one model version, one list of pipelines and one metric."""

    def __init__(
        self,
        past_results: Sequence[TaskResults],
        pipelines: Mapping[str, PipelineSpec],
        version: ModelVersion,
        metric: str | None = None,
    ) -> None:
        """With no past tasks, pipelines are recommended in the order of `pipelines`."""
        self.past_results, self.metric = past_results, metric
        self.pipelines, self.specs = list(pipelines), list(pipelines.values())
        self.scorer = Scorer(version)
        self.traits = trait_graph(self.specs)
        self.costs = Costs(past_results, pipelines)
        self.encoding_costs = EncodingCosts(past_results)
        fields = version.profile_fields
        self.performance = PerformanceMatrix.of(
            past_results, fields, pipelines, metric, self.costs.delays
        )
        has_compared = np.isfinite(finished_regrets(self.performance)).sum(axis=1) > 1
        self._is_usable = has_compared & np.array([e.is_leak_free for e in past_results], bool)
        # Where Pipelore measured the best of a task's claims, the rest add nothing.
        is_claim, tasks = self.performance.is_external, [each.task for each in past_results]
        measured = set(compress(tasks, self._is_usable & ~is_claim))
        self._is_usable &= ~is_claim | np.array([task not in measured for task in tasks], bool)
        is_known = ~np.isnan(self.performance.losses)
        self.is_only_claimed = is_known[is_claim].any(axis=0) & ~is_known[~is_claim].any(axis=0)
        self.is_shipped = np.isin(self.pipelines, list(shipped()))
        self.is_only_claimed &= ~self.is_shipped
        self.is_general = np.array([suits_general_pipelines(e.profile) for e in past_results], bool)
        self.is_general |= self.performance.is_external  # which are of no specialised pipeline
        self.required_kinds = kinds_required(self.specs)

    @cached_property
    def word_index(self) -> "WordIndex":
        from pipelore.metalearn.recommend.word_matches import WordIndex

        return WordIndex(self.past_results)

    def tried_some_of(self, pipelines: np.ndarray) -> np.ndarray:
        """Mask the past tasks on which Pipelore has measured any of the masked `pipelines`."""
        has_tried = np.isfinite(self.performance.losses[:, pipelines]).any(axis=1)
        return has_tried & ~self.performance.is_external

    def evidence_for(self, allowed: Collection[str] | None) -> np.ndarray:
        """Mask the past tasks that inform a choice among the `allowed` algorithms, or among all.

        The winner of a restricted run beat only the algorithms that took part in it.
        """
        covers = np.array([each.compared(allowed) for each in self.past_results], bool)
        return self._is_usable & covers
