"""Change a task's columns, times and groups so that its folds imitate the rows to be predicted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pipelore.identity import content_id
from pipelore.tasks.case_tasks import entity_numbers, moments, time_ranks
from pipelore.tasks.cases import Arrangement
from pipelore.tasks.task import Task

_PARTS_OF_A_LARGER_UNIT = 12, 31  # months in a year, and days in a month


def arranged(task: Task, arrangement: Arrangement | None) -> Task:
    """`task` as `arrangement` says. It reads the training rows alone, so a rerun can repeat it."""
    if arrangement is None:
        return task
    task = _without(task, arrangement.left_out)
    time, key, frame = arrangement.time, arrangement.key, task.table.frame
    # Groups are made for every row of the table, so that all its targets have the same.
    rows, groups = task.row_numbers - 1, None
    if time or key:
        how = time, arrangement.block, key, arrangement.share
        task = replace(task, variant_of=content_id("task", task.id, how))
    if arrangement.block:
        groups = block_numbers(elapsed(frame[list(time)]), arrangement.block)
    elif time:
        task = replace(task, time=time[0], times=time_ranks(frame[list(time)].iloc[rows]))
    if key:
        groups = _some_together(entity_numbers(frame[list(key)]), arrangement.share)
        task = replace(task, group=key[0] if len(key) == 1 and arrangement.share == 1 else None)
    if groups is not None:
        task = replace(task, groups=pd.factorize(groups[rows])[0])
    return task


def elapsed(parts: pd.DataFrame) -> np.ndarray:
    """As `moments`, but a difference is a length of time, in seconds or the last part's unit."""
    total = moments(parts.iloc[:, :1])
    for place, count in zip(range(1, parts.shape[1]), _PARTS_OF_A_LARGER_UNIT, strict=False):
        total = count * total + moments(parts.iloc[:, [place]])
    return total


def block_numbers(times: np.ndarray, length: float) -> np.ndarray:
    """Number the blocks of about this length. A pause ends one, and a row with no time is alone."""
    is_known = np.isfinite(times)
    distinct, places = np.unique(times[is_known], return_inverse=True)
    steps = np.diff(distinct)
    step = float(np.median(steps)) if len(steps) else length
    stretch = np.r_[0, np.cumsum(steps > step + length / 2)]
    by_stretch = pd.Series(distinct).groupby(stretch)
    first, last = (by_stretch.transform(end).to_numpy() for end in ("min", "max"))
    span = last - first + step
    parts = np.maximum(1, np.round(span / length))
    part = np.floor((distinct - first + step / 2) / span * parts)
    numbers = len(times) + np.arange(len(times))
    numbers[is_known] = np.r_[0, np.cumsum((np.diff(stretch) != 0) | (np.diff(part) != 0))][places]
    return pd.factorize(numbers)[0]


def _some_together(entities: np.ndarray, share: float) -> np.ndarray:
    """Groups in which this share of the entities is whole, and each other row stands alone."""
    count = entities.max() + 1
    is_whole = np.random.RandomState(0).permutation(count) < share * count
    return pd.factorize(np.where(is_whole[entities], entities, count + np.arange(len(entities))))[0]


def _without(task: Task, names: tuple[str, ...]) -> Task:
    if not names:
        return task
    columns = tuple(each for each in task.columns if each.name not in names)
    spare = tuple(each for each in task.spare if each.name not in names)
    return replace(
        task,
        columns=columns,
        features=task.features[[each.name for each in columns]],
        spare=spare,
        spare_values=task.spare_values[[each.name for each in spare]],
        reserved=task.reserved.difference(names),
    )
