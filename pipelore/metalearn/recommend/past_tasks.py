"""The past tasks by which one task's pipelines are ranked, and what was measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipelore.kg.records import TaskRecord
from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.recommend.specialisation import suits_general_pipelines
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.metrics import METRICS


@dataclass(frozen=True)
class PastTasks:
    """`results`, `performance` and `is_earlier_version` have a row for each past task."""

    task: TaskRecord  # the new one
    metric: str | None
    pipelines: list[str]  # the columns of `performance`
    results: Sequence[TaskResults]
    performance: PerformanceMatrix
    is_earlier_version: np.ndarray  # whether it has the same target in a version of the same table

    @cached_property
    def default_losses(self) -> np.ndarray:
        """The reference pipeline's loss on each, or NaN unless Pipelore measured one above 0."""
        if REFERENCE.id not in self.pipelines:
            return np.full(len(self.results), np.nan)
        losses = self.performance.losses[:, self.pipelines.index(REFERENCE.id)].astype(float)
        # A user's scorer has no zero, so a share of its loss would mean nothing.
        is_measured = ~self.performance.is_external & np.isin(self.metrics, list(METRICS))
        return np.where(is_measured & (losses > 0) & np.isfinite(losses), losses, np.nan)

    @cached_property
    def metrics(self) -> np.ndarray:
        """That of each one's losses: the new task's if it was measured, or else its leading one."""
        leading = (next(iter(each.losses), "") for each in self.results)
        pairs = zip(self.results, leading, strict=True)
        return np.array([self.metric if self.metric in e.losses else own for e, own in pairs], str)

    @cached_property
    def suit_general_pipelines(self) -> np.ndarray:
        return np.array([suits_general_pipelines(each.profile) for each in self.results], bool)

    def loss_ratios(self, pipeline: str) -> np.ndarray:
        """The pipeline's loss over the reference's, or NaN unless Pipelore measured both."""
        ratios = self.performance.losses[:, self.pipelines.index(pipeline)] / self.default_losses
        return np.where(np.isfinite(ratios), ratios, np.nan)
