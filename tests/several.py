"""Made-up tables with several targets."""

import numpy as np

from pipelore.tasks.task import TaskOptions
from pipelore.tasks.task_set import read_tasks
from tests.samples import customers

MIXED = ("churned", "amount", "tier", "never")


def mixed(rows=150, seed=0):
    """A label, an amount with gaps, three classes, and a label that is never set."""
    frame = customers("binary", rows, seed).rename(columns={"y": "churned"})
    frame["amount"] = customers("regression", rows, seed)["y"].mask(np.arange(rows) % 5 == 0)
    frame["tier"] = customers("multiclass", rows, seed)["y"]
    return frame.assign(never="no")


def labels(rows=200, shares=(0.5, 0.3, 0.1), seed=0):
    """Labels `a`, `b` and so on, each set in its share of the rows and following from `spend`."""
    frame = customers(rows=rows, seed=seed).drop(columns="y")
    random = np.random.default_rng(seed + 1)
    for name, share in zip("abcdefghij", shares, strict=False):
        signal = frame["spend"] + 0.5 * random.normal(size=rows)
        frame[name] = (signal.rank() > rows - round(share * rows)).astype(int)
    return frame


def tasks_of(frame, targets, **options):
    return read_tasks(frame, TaskOptions(target=list(targets), **options))
