"""Inner folds: splits of the training rows that keep a group together and train on the past.

`groups` has an integer for each row, and `times` a sortable value. Either may be None.
"""

import numpy as np

InnerFold = tuple[np.ndarray, np.ndarray]  # the rows that train, and those that are held out

_FEWEST_LONE_SHARE, _FEWEST_LONE_SHARE_OF_A_CLASS = 2 / 3, 1 / 3


def leave_one_out_weights(
    y: np.ndarray, groups: np.ndarray | None, times: np.ndarray | None, classify: bool
) -> np.ndarray | None:
    """How much each row's leave-one-out score counts, or None if folds are needed instead.

    Leave-one-out is far cheaper than folds, and fair to a row that is alone in its group. Where
    most rows are alone, they are weighted to represent their whole class.
    """
    if is_ordered(times):
        return None
    if groups is None or (groups == groups[0]).all():  # one group cannot be held out
        return np.ones(len(y))
    _, units, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    is_lone = sizes[units] == 1
    classes = y if classify else np.zeros(len(y), dtype=int)
    shares = np.bincount(classes, is_lone)[classes] / np.bincount(classes)[classes]
    if is_lone.mean() < _FEWEST_LONE_SHARE or shares.min() < _FEWEST_LONE_SHARE_OF_A_CLASS:
        return None
    return is_lone / shares


def is_ordered(times: np.ndarray | None) -> bool:
    """Whether some rows come later than others."""
    return times is not None and bool((times != times[0]).any())


def inner_folds(
    y: np.ndarray,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    *,
    classify: bool,
    seed: int,
    parts: int,
    used: int,
) -> list[InnerFold]:
    """Up to `used` of `parts` folds to stop or tune on, each of which trains on every class.

    In time, they are the latest periods, and all lie in the later half of the rows.
    """
    if times is not None and is_ordered(times):
        candidates = _forward_folds(groups, times, max(parts, 2 * used), seed)[::-1]
    else:
        candidates = _shuffled_folds(len(y), y if classify else None, groups, parts, seed)
    folds = []
    for train, held_out in candidates[:used]:
        if classify:
            is_unseen = ~np.isin(y, y[train])
            train, held_out = (
                np.union1d(train, np.flatnonzero(is_unseen)),
                held_out[~is_unseen[held_out]],
            )
        if len(held_out) and len(train) > 1:
            folds.append((train, held_out))
    if not folds and (groups is not None or times is not None):
        return inner_folds(y, None, None, classify=classify, seed=seed, parts=parts, used=used)
    everything = np.arange(len(y))
    return folds or [(everything, everything)]


def cross_folds(
    count: int, groups: np.ndarray | None, times: np.ndarray | None, *, seed: int, parts: int
) -> list[InnerFold]:
    """Folds for features made from the target. In time, the first period is in none of them."""
    if times is not None and is_ordered(times):
        return _forward_folds(groups, times, parts, seed, holds_out_all=True)
    return _shuffled_folds(count, None, groups, parts, seed)


def _shuffled_folds(
    count: int, strata: np.ndarray | None, groups: np.ndarray | None, parts: int, seed: int
) -> list[InnerFold]:
    random = np.random.RandomState(seed)
    if groups is not None and (groups != groups[0]).any():
        units = np.unique(groups, return_inverse=True)[1]
        places = random.permutation(units.max() + 1)[units]
    else:
        order = random.permutation(count)
        if strata is not None:
            order = order[np.argsort(strata[order], kind="stable")]
        places = np.argsort(order)
    masks = (places % parts == part for part in range(parts))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks if mask.any()]


def _forward_folds(
    groups: np.ndarray | None, times: np.ndarray, parts: int, seed: int, holds_out_all: bool = False
) -> list[InnerFold]:
    """Each period but the first, trained on the earlier rows of other groups."""
    _, moments, sizes = np.unique(times, return_inverse=True, return_counts=True)
    # Rows of one moment are never split, so a period starts where the time changes.
    changes = np.cumsum(sizes)[:-1]
    wanted = np.arange(1, parts) * len(times) / parts
    starts = np.unique([1 + np.abs(changes - place).argmin() for place in wanted])
    periods = np.searchsorted(starts, moments, side="right")
    folds = []
    for period in range(1, len(starts) + 1):
        past, present = np.flatnonzero(periods < period), np.flatnonzero(periods == period)
        if groups is None:
            folds.append((past, present))
            continue
        shares = [present]
        if np.isin(groups[past], groups[present]).mean() > 0.5:
            # Most groups go on into this period, so they are held out a third at a time.
            thirds = _shuffled_folds(len(present), None, groups[present], 3, seed)
            shares = [present[third] for _, third in thirds[: None if holds_out_all else 1]]
        folds += [(past[~np.isin(groups[past], groups[rows])], rows) for rows in shares]
    return folds
