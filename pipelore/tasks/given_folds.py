"""Validate on the folds that a user gives, as a scikit-learn splitter or as pairs of indices.

A run also makes folds within the training rows, to stop early, encode targets and screen features.
So the order in time or the groups that the given folds imply are passed on to those.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from sklearn import model_selection

from pipelore.errors import PipeloreError, counted
from pipelore.tasks.copies import joined_units
from pipelore.tasks.given_rows import GivenRows
from pipelore.tasks.protocol import MOST_FOLDS, Scheme, checked_seed
from pipelore.tasks.splits import Fold, Splits, protocol_of
from pipelore.tasks.task import Task

_FEWEST_FOLDS_FOR_UNITS, _NOTABLY = 3, 0.03
# These keep no rows together on purpose.
_BY_CHANCE = (
    *(model_selection.StratifiedKFold, model_selection.LeaveOneOut, model_selection.LeavePOut),
    *(model_selection.RepeatedKFold, model_selection.RepeatedStratifiedKFold),
    *(model_selection.ShuffleSplit, model_selection.StratifiedShuffleSplit),
)


def given_splits(task: Task, cv: Any, seed: int) -> tuple[Task, Splits, list[str]]:
    """The task with any times that `cv` implies, its folds on the task's rows, and notices."""
    given = task.given
    assert given is not None
    row_at = np.full(len(given.y), -1)
    row_at[given.positions] = np.arange(task.rows)
    folds, notices = [], []
    for number, pair in enumerate(_pairs(cv, given), start=1):
        sides = (row_at[side] for side in _positions(pair, number, len(row_at)))
        train, validation = (side[side >= 0] for side in sides)
        if len(train) and len(validation):
            folds.append(Fold(train, validation))
        else:
            role = "validate" if len(train) else "train"
            notices.append(f"Left out fold {number} of cv, which has no usable row to {role} on.")
    if not folds:
        raise PipeloreError(" ".join(["cv gives no fold to validate on.", *notices[:1]]))

    times, units = _times(task, folds), task.units
    if times is not None:
        folds.sort(key=lambda fold: times[fold.validation].min())
        task = task if times is task.times else replace(task, times=times)
    elif task.groups is None and len(folds) >= _FEWEST_FOLDS_FOR_UNITS and not _is_by_chance(cv):
        units = joined_units(_never_parted(folds, task.rows), task.copies)
    scheme: Scheme = "custom" if times is None else "time"
    protocol = protocol_of(task, scheme, len(folds), checked_seed(seed))
    splits = Splits(structs.replace(protocol, cv=_digest(folds)), tuple(folds), units)
    _require_a_score(task, folds)
    return task, splits, [*notices, *_flattery(task, splits)]


def _pairs(cv: Any, given: GivenRows) -> list[Any]:
    try:
        if hasattr(cv, "split"):
            # A stratified splitter refuses gaps, and the rows that have one are left out anyway.
            y = given.y.fillna(given.y.mode()[0]).infer_objects() if given.y.hasnans else given.y
            extra = {} if given.groups is None else {"groups": given.groups}
            cv = cv.split(
                given.X, y if isinstance(given.target, pd.Series) else y.to_numpy(), **extra
            )
        pairs = list(islice(cv, MOST_FOLDS + 1))
    except Exception as error:
        remedy = " Pass them as fit(X, y, groups=...)." if "groups" in str(error) else ""
        raise PipeloreError(
            f"cv could not split the rows: {type(error).__name__}: {error}"
            + remedy * (given.groups is None)
        ) from error
    if len(pairs) > MOST_FOLDS:
        raise PipeloreError(f"cv gives more than the limit of {MOST_FOLDS} folds.")
    return pairs


def _positions(pair: Any, number: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A fold's training and validation rows, as positions among `count`."""
    sides = []
    try:
        first, second = map(np.asarray, pair)
    except (TypeError, ValueError):
        first = second = np.asarray(None)
    for side in (first, second):
        if side.dtype == bool and side.shape == (count,):
            side = np.flatnonzero(side)
        if side.ndim != 1 or (len(side) and side.dtype.kind not in "iu"):
            raise PipeloreError(
                f"Fold {number} of cv must be a pair (train, validation) of row positions, each "
                "a list of whole numbers or a mask of all rows."
            )
        if (outside := side[(side >= count) | (side.astype(int) < -count)]).size:
            raise PipeloreError(
                f"Fold {number} of cv has the position {outside[0]}, but X has {count:,} rows. "
                "Positions count from 0, and are not the labels of a frame's index."
            )
        sides.append(side.astype(int) % count)
    train, validation = sides
    if (shared := np.intersect1d(train, validation)).size:
        raise PipeloreError(
            f"Fold {number} of cv both trains and validates on {counted(len(shared), 'row')}, "
            f"such as the one at position {shared[0]}, so its score would mean nothing."
        )
    return train, validation


def _times(task: Task, folds: Sequence[Fold]) -> np.ndarray | None:
    """Each row's rank in time, if every fold trains on what came before its validation rows."""

    def is_forward(times: np.ndarray) -> bool:
        return all(times[fold.train].max() <= times[fold.validation].min() for fold in folds)

    if task.times is not None:
        return task.times if is_forward(task.times) else None
    if len(folds) == 1:  # the end of a table is also where people put a hold-out
        return None
    if is_forward(in_order := np.arange(task.rows, dtype=float)):
        return in_order
    # The table may be unsorted. Then a fold's validation rows train only the later folds.
    periods = np.zeros(task.rows)
    for period, fold in reversed(list(enumerate(folds, start=1))):
        periods[fold.validation] = period
    is_earlier = all(periods[f.train].max() < periods[f.validation].min() for f in folds)
    return periods if is_earlier and periods[folds[-1].train].any() else None


def _is_by_chance(cv: Any) -> bool:
    return type(cv) in _BY_CHANCE or (type(cv) is model_selection.KFold and cv.shuffle)


def _never_parted(folds: Sequence[Fold], rows: int) -> np.ndarray:
    """Number the sets of rows that no fold parts. Any group of the user's lies within one."""
    units = np.zeros(rows, dtype=np.int64)
    for fold in folds:
        sides = np.zeros(rows, dtype=np.int64)
        sides[fold.train], sides[fold.validation] = 1, 2
        units = pd.factorize(3 * units + sides)[0]
    return units


def _digest(folds: Sequence[Fold]) -> str:
    digest = hashlib.sha256()
    for rows in (side for fold in folds for side in (fold.train, fold.validation)):
        digest.update(np.r_[len(rows), rows].astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def _require_a_score(task: Task, folds: Sequence[Fold]) -> None:
    if any(task.metric.is_defined_on(task.truth[f.validation], len(task.classes)) for f in folds):
        return
    raise PipeloreError(
        f"{task.metric.label} is undefined on every fold of cv. Give folds that validate on more "
        f"values of {task.target!r}, or choose another --metric."
    )


def _flattery(task: Task, splits: Splits) -> Iterator[str]:
    """Notices of what the folds share, though Pipelore's own would have kept it apart."""

    def shared(units: np.ndarray | None) -> float:
        if units is None or splits.protocol.scheme == "time":
            return 0.0
        seen = [np.isin(units[fold.validation], units[fold.train]) for fold in splits.folds]
        return float(np.concatenate(seen).mean())

    start = "The score may be too good, since the folds of cv"
    if shared(task.groups):
        yield f"{start} train and validate on rows of the same group."
    elif (copied := shared(task.copies)) > _NOTABLY:
        yield f"{start} train on copies of {copied:.0%} of the rows that they validate on."
    if task.times is not None and splits.protocol.scheme != "time":
        yield f"{start} train on rows with a later {task.time!r} than they validate on."
