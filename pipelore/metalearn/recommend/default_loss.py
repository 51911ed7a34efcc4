"""Foresee the default's loss on a task, which turns a gain into the metric's own terms."""

from pipelore.metalearn.recommend.past_tasks import PastTasks


def default_loss(past: PastTasks, target_spread: float | None) -> float | None:
    return None
