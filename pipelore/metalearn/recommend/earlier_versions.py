"""Find the team's past tasks that predict the same target from much the same columns.

Last year's table is such an *earlier version* of this year's, and so is a colleague's with a column
more. What was measured there says more than all other tasks together.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from pipelore.kg.records import TaskRecord
from pipelore.metalearn.data.task_results import TaskResults, fit_rows
from pipelore.pipelines.catalog import REFERENCE, shipped
from pipelore.tables.fingerprint import telling_names
from pipelore.tables.names import folded
from pipelore.tasks.protocol import Protocol

_LEAST_SHARED, _FEWEST_TELLING = 0.7, 2
_WIDEST_PROFILE_GAP = 0.25  # in standard deviations, where the names say nothing
_LEADERS = 2
_GROWTH_WITH_ROWS, _MOST_GROWTH = 0.9, 4.0


class EarlierVersions:
    def __init__(self, results: Sequence[TaskResults], metric: str | None = None) -> None:
        """`results` were measured by Pipelore. Those of the task itself may be among them."""
        self.results, self._metric = results, metric
        self._tasks = {each.task for each in results}

    @classmethod
    def among(
        cls,
        past: Iterable[tuple[TaskResults, float]],
        task: TaskRecord,
        family: str,
        metric: str | None,
    ) -> Self:
        """Select them from `past`, which has each task's mean gap from this one's profile."""
        target, names = folded(task.target), set(map(folded, task.features))
        has_telling_names = len(telling_names(names)) >= _FEWEST_TELLING

        def is_one(each: TaskResults, gap: float) -> bool:
            if each.origin or not each.own_sources or each.problem != task.problem:
                return False
            if folded(each.target) != target:
                return False
            if each.family == family:
                return True
            if not has_telling_names:
                return bool(names) and names == set(each.columns) and gap <= _WIDEST_PROFILE_GAP
            shared = len(names.intersection(each.columns))
            return shared >= _LEAST_SHARED * max(len(names), len(each.columns))

        return cls([each for each, gap in past if is_one(each, gap)], metric)

    def has(self, task_results: TaskResults) -> bool:
        return task_results.origin is None and task_results.task in self._tasks

    @cached_property
    def team_pipelines(self) -> list[str]:
        """Those outside the catalog that led a version and beat its reference, the best first."""
        ratios: dict[str, float] = {}
        for each in self.results:
            losses = dict(zip(each.pipelines, each.losses_by(self._metric).tolist(), strict=True))
            reference = losses.get(REFERENCE.id, math.nan)
            ahead = sorted((loss, id) for id, loss in losses.items() if loss < reference)
            for loss, id in ahead[:_LEADERS]:
                ratios[id] = min(loss / reference, ratios.get(id, 1.0))
        return sorted(ratios.keys() - shipped().keys(), key=lambda id: (ratios[id], id))

    def seconds(self, protocol: Protocol) -> dict[str, float]:
        """The CPU time of a whole trial of each pipeline that they timed on about as many rows."""
        logs = defaultdict(list)
        for each in self.results:
            growth = np.log(fit_rows(protocol) / each.fit_rows)
            seconds = np.log(each.fit_seconds) + _GROWTH_WITH_ROWS * growth
            is_telling = (np.abs(growth) <= np.log(_MOST_GROWTH)) & (each.timed_out == 0)
            for place in np.flatnonzero(is_telling):
                logs[each.pipelines[place]].append(seconds[place])
        return {id: protocol.folds * float(np.exp(np.mean(own))) for id, own in logs.items()}
