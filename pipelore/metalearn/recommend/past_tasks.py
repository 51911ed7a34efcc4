"""The past tasks by which one task's pipelines are ranked, and what was measured on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelore.kg.records import TaskRecord
from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.data.task_results import TaskResults


@dataclass(frozen=True)
class PastTasks:
    """`results`, `performance` and `is_earlier_version` have a row for each past task."""

    task: TaskRecord  # the new one
    metric: str | None
    pipelines: list[str]  # the columns of `performance`
    results: Sequence[TaskResults]
    performance: PerformanceMatrix
    is_earlier_version: np.ndarray  # whether it has the same target in a version of the same table
