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

_FAMILIES_FOR_HALF_TRUST = 2
# Just under the share that the network gives them, so that it decides wherever it sees them.
_LEAST_SHARE_OF_VERSIONS = 0.45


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

    @cached_property
    def trust(self) -> np.ndarray:
        """A factor on each pipeline's improvement, as wins on a few other tables may be luck."""
        past = self.performance
        is_measured = np.isfinite(past.losses) & ~past.is_external[:, None]
        families = (1 / past.family_sizes) @ is_measured
        is_exempt = is_measured[self.is_earlier_version].any(axis=0) | (families == 0)
        most = families.max(initial=1.0)  # in a small graph, no pipeline has more to show
        own, full = (count / (count + _FAMILIES_FOR_HALF_TRUST) for count in (families, most))
        return np.where(is_exempt, 1.0, own / full)

    def least_improvement(self, incumbent_regret: np.ndarray) -> np.ndarray:
        """What earlier versions alone promise of each pipeline, whatever the profile suggests."""
        rows = self.is_earlier_version & ~self.performance.is_external
        gains = np.maximum(incumbent_regret[rows, None] - self.performance.regrets[rows], 0)
        return _LEAST_SHARE_OF_VERSIONS * np.nansum(gains, axis=0) / max(1, rows.sum())

    def loss_ratios(self, pipeline: str) -> np.ndarray:
        """The pipeline's loss over the reference's, or NaN unless Pipelore measured both."""
        ratios = self.performance.losses[:, self.pipelines.index(pipeline)] / self.default_losses
        return np.where(np.isfinite(ratios), ratios, np.nan)
