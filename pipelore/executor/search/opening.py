"""Trials that a search makes whatever the graph recommends."""

import numpy as np
from scipy.stats import rankdata

from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.schedulers import AS_REFERENCE
from pipelore.executor.search.warm_start import WarmStart
from pipelore.pipelines.catalog import EXTRA_TREES, EXTRAPOLATING
from pipelore.pipelines.registry import algorithm_of
from pipelore.tasks.sizing import share_of_one_fit

_MANY_CLASSES, _SECONDS_PER_CLASS, _SHARE_FOR_THE_REFERENCE = 8, 0.3, 0.1
_FOR_MANY_CLASSES = Candidate(EXTRA_TREES, 1, "It is quick however many classes there are.")
_CLEAR_TREND = 0.3  # the rank correlation of the target with time


def opening(plan: Plan, warm_start: WarmStart) -> Candidate | None:
    """The trial that runs while the table is profiled and the graph is read."""
    options = plan.options
    if not plan.budget or options.pipelines or plan.pipelines:
        return None
    # Boosting grows a tree for each class in every round, which takes time on the fewest rows too.
    classes = len(plan.task.classes)
    share = share_of_one_fit(plan.task, plan.budget) + _SECONDS_PER_CLASS * classes / plan.budget
    is_slow = classes >= _MANY_CLASSES and share > _SHARE_FOR_THE_REFERENCE
    first = _FOR_MANY_CLASSES if is_slow else AS_REFERENCE
    is_allowed = algorithm_of(first.pipeline) in options.restrictions.allowed_algorithms()
    return first if is_allowed and first.pipeline.id not in warm_start.settled else None


def extrapolating(plan: Plan) -> list[Candidate]:
    """For values in time order, as trees cannot follow a trend past the last row that they saw."""
    task, allowed = plan.task, plan.options.restrictions.allowed_algorithms()
    if task.classes or task.times is None or task.time not in task.features:
        return []
    trend = abs(np.corrcoef(rankdata(task.times), rankdata(task.truth.y))[0, 1])
    worths = (1.0, 0.1) if trend >= _CLEAR_TREND else (0.05, 0.01)
    return [
        Candidate(pipeline, expected_improvement, "It can follow a trend in time.")
        for pipeline, expected_improvement in zip(EXTRAPOLATING, worths, strict=True)
        if algorithm_of(pipeline) in allowed
    ]
