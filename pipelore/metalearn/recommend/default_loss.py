"""Foresee the default's loss on a task, which turns a gain into the metric's own terms."""

import math

import numpy as np

from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.recommend.past_tasks import PastTasks
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.registry import SPECIAL_KINDS
from pipelore.tasks.metrics import METRICS

_PROBE = "probe_trees"  # a small LightGBM, as the default is
_FIELDS = _PROBE, "probe_linear", "log_rows", "class_balance", "log_classes"
_FEWEST_TASKS, _NEAREST_TASKS = 30, 80


def default_loss(past: PastTasks, target_spread: float | None) -> float | None:
    """Its loss on earlier versions of the table, or else what the probes suggest, if anything."""
    on_versions = past.default_losses[past.is_earlier_version & (past.metrics == past.metric)]
    if np.isfinite(on_versions).any():
        return float(np.nanmedian(on_versions))
    task, metric = past.task, past.metric
    # The probes read neither text nor pictures, and the default does.
    if _PROBE not in task.profile or not SPECIAL_KINDS.isdisjoint(task.features.values()):
        return None
    if metric == "rmse" and target_spread:
        unexplained = _by_the_probes(past, "r2")
        return unexplained and target_spread * math.sqrt(unexplained)
    has_no_unit = metric == "r2" or task.problem != "regression"
    return _by_the_probes(past, metric) if metric and metric in METRICS and has_no_unit else None


def _by_the_probes(past: PastTasks, metric: str) -> float | None:
    """Local linear regression of the log loss, around the task's own score in the probe."""
    profile = past.task.profile
    known = [
        (each.profile, loss)
        for each in past.results
        if each.origin is None and each.problem == past.task.problem and _PROBE in each.profile
        if 0 < (loss := _loss_of_the_default(each, metric)) < math.inf
    ]
    if len(known) < _FEWEST_TASKS:
        return None
    gaps = np.array([[p.get(f, 0.0) - profile.get(f, 0.0) for f in _FIELDS] for p, _ in known])
    gaps /= gaps.std(axis=0) + 1e-3
    logs = np.log([loss for _, loss in known])
    bandwidth = np.sort(np.abs(gaps[:, 0]))[:_NEAREST_TASKS][-1] + 1e-6
    weights = np.exp(-((gaps[:, 0] / bandwidth) ** 2))
    X = np.c_[np.ones(len(logs)), gaps]
    penalty = np.diag([0.0] + [1.0] * len(_FIELDS))
    intercept = np.linalg.solve((X.T * weights) @ X + penalty, (X.T * weights) @ logs)[0]
    return math.exp(np.clip(intercept, logs.min(), logs.max()))


def _loss_of_the_default(results: TaskResults, metric: str) -> float:
    if metric not in results.losses or REFERENCE.id not in results.pipelines:
        return math.nan
    return float(results.losses[metric][results.pipelines.index(REFERENCE.id)])
