"""Turn a protocol into rows to train and validate on.

Rows that must stay together (a group, or the copies of a row) form a unit. Units are sorted by
target and assigned to the folds round-robin, which stratifies classes and values alike. This is not
taken from scikit-learn, because a stored protocol must name the same rows in every version.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.tasks.protocol import FIRST_VERSION, VERSION, Protocol, Scheme, checked_seed
from pipelore.tasks.target import UnlearnableError
from pipelore.tasks.task import Task

_VALUE_STRATA = 10
_GROUPS_PER_SIZE_CLASS = 10
# A fifth of the slots, none of them in the first of three folds, on which the probes are scored.
_HOLDOUT_SLOTS, _HOLDOUT_ROUND = (1, 7, 13), 15
_ALWAYS_TRAINS = -1


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    validation: np.ndarray
    # Where a sample favours rare classes, the factors on the weights of those rows.
    train_weights: np.ndarray | None = None
    validation_weights: np.ndarray | None = None


@dataclass(frozen=True)
class Splits:
    protocol: Protocol
    folds: tuple[Fold, ...]
    units: np.ndarray | None  # a number per row, or None if every row stands alone
    related: np.ndarray | None = None  # likewise for a validation table's rows, which have no unit

    @property
    def validated(self) -> np.ndarray:
        """The rows that a trial predicts, in the order of its prediction."""
        return np.concatenate([fold.validation for fold in self.folds])

    @cached_property
    def distinct(self) -> np.ndarray | slice:
        """The places in `validated` that have each row once. A user's folds may repeat rows."""
        return (
            np.sort(np.unique(self.validated, return_index=True)[1])
            if self.overlap
            else slice(None)
        )

    @cached_property
    def overlap(self) -> bool:
        """Whether some row is validated more than once."""
        return bool(self.protocol.cv) and len(np.unique(self.validated)) < len(self.validated)


def split(task: Task, *, folds: int, seed: int) -> Splits:
    """Split `task` into `folds` folds, or fewer if it cannot fill them. One fold is a hold-out."""
    seed = checked_seed(seed)
    units = task.units
    scheme: Scheme
    if task.times is not None:
        scheme, parts = "time", _ordered_folds(task, task.times, folds)
    else:
        scheme = "holdout" if folds == 1 else "folds"
        if task.shared and (parts := _shared_folds(task, folds, seed)):
            protocol = protocol_of(task, scheme, folds, seed)
            return Splits(structs.replace(protocol, targets=task.shared.id), tuple(parts), units)
        parts = _dealt_folds(task, units, folds, seed)
    return Splits(protocol_of(task, scheme, len(parts), seed), tuple(parts), units)


def protocol_of(task: Task, scheme: Scheme, folds: int, seed: int) -> Protocol:
    metric = task.metric
    counts = np.bincount(task.truth.y) if task.problem == "binary" else None
    is_plain = task.groups is None and task.times is None and not task.has_renumbered_copies
    return Protocol(
        scheme=scheme,
        folds=folds,
        rows=task.rows,
        seed=seed,
        commoner_is_positive=counts is not None and task.truth.positive == int(counts.argmax()),
        version=FIRST_VERSION if is_plain else VERSION,
        objective=metric.objective,
        case=task.case,
        # An outcome is never replaced, so one that lacks this metric's score needs another id.
        metric=None if metric.is_always_scored else metric.name,
        higher_is_better=None if metric.is_always_scored else metric.higher_is_better,
        best_score=metric.scorer_best,
    )


def as_scored(task: Task, splits: Splits) -> Task:
    """`task` with the weights by which a sample's validated rows stand for all."""
    fold = splits.folds[0]
    if fold.validation_weights is None:
        return task
    weights = np.ones(task.rows) if task.truth.weights is None else task.truth.weights.copy()
    weights[fold.validation] *= fold.validation_weights
    return replace(task, truth=replace(task.truth, weights=weights))


def last_fold(splits: Splits) -> Splits:
    """A hold-out that keeps apart whatever `splits` does."""
    protocol = structs.replace(splits.protocol, folds=1)
    return replace(splits, protocol=protocol, folds=splits.folds[-1:])


def on_every_row(splits: Splits, rows: int) -> Splits:
    """Splits for a refit, which trains on every row and validates on none."""
    return replace(splits, folds=(Fold(np.arange(rows), np.arange(0)),))


def _shared_folds(task: Task, folds: int, seed: int) -> list[Fold]:
    """The task's part of the folds of several targets, or none if it cannot be validated on it."""
    assert task.shared is not None
    y, rows = task.truth.y, np.arange(task.rows)
    units = rows if task.units is None else task.units
    fold_of_row = task.shared.fold_of_row(task, folds, seed)
    if len(np.unique(units * task.rows + fold_of_row)) > len(np.unique(units)):
        return []  # they part rows that this target shows to be copies
    if task.classes:
        units_with_class = np.bincount(np.unique(y * task.rows + units) // task.rows)
        fold_of_row[np.isin(units, units[units_with_class[y] == 1])] = _ALWAYS_TRAINS
    parts = [Fold(rows[fold_of_row != n], rows[fold_of_row == n]) for n in range(folds)]
    if not all(len(part.validation) and _can_train(task, part.train) for part in parts):
        return []
    # A rare label may miss some folds, but a score needs rows of both kinds.
    scored = sum(bool(np.ptp(y[part.validation])) for part in parts)
    return parts if scored >= min(2, folds) else []


def _dealt_folds(task: Task, units: np.ndarray | None, folds: int, seed: int) -> list[Fold]:
    y, rows = task.truth.y, np.arange(task.rows)
    _, first_rows, unit_of_row, sizes = np.unique(
        rows if units is None else units,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if task.classes:
        # A unit counts for the rarest class in it, so that this class reaches every fold.
        rarity = np.argsort(np.argsort(np.bincount(y), kind="stable"))
        strata = np.full(len(sizes), rarity.max())
        np.minimum.at(strata, unit_of_row, rarity[y])
        if task.problem == "binary":
            # Mixed units sit between the pure ones, so each class has an unbroken run of slots.
            strata += np.bincount(unit_of_row, rarity[y]) > 0
        units_with_class = np.bincount(np.unique(y * len(sizes) + unit_of_row) // len(sizes))
        is_dealt = np.bincount(unit_of_row, units_with_class[y] == 1) == 0
    else:
        ranks = np.argsort(np.argsort(y[first_rows], kind="stable"))
        strata = ranks * min(_VALUE_STRATA, 1 + len(sizes) // 30) // len(sizes)
        is_dealt = np.ones(len(sizes), dtype=bool)

    shuffle = np.random.RandomState(seed).permutation(len(sizes))
    by_size = -sizes if task.groups is None else _size_classes(sizes, strata, shuffle)
    order = np.lexsort((shuffle, by_size, strata))
    order = order[is_dealt[order]]
    if len(order) < 2 or (task.classes and (units_with_class > 1).sum() < 2):
        raise _too_few_units(task)
    slots = np.full(len(sizes), _ALWAYS_TRAINS)
    slots[order] = np.arange(len(order))
    slot_of_row = slots[unit_of_row]

    if folds == 1:
        masks = [np.isin(slot_of_row % _HOLDOUT_ROUND, _HOLDOUT_SLOTS)]
        if task.problem == "binary" and np.ptp(y[masks[0]]) == 0:
            # Among very few units these slots can miss the class that is dealt last.
            masks[0] |= slot_of_row == slot_of_row[slot_of_row % 3 > 0].max()
    else:
        folds = min(folds, len(order))
        if task.problem == "binary":  # ROC AUC needs both classes in each fold
            folds = min(folds, int(units_with_class.min()))
        masks = [slot_of_row % folds == fold for fold in range(folds)]
    masks = [mask & (slot_of_row != _ALWAYS_TRAINS) for mask in masks]
    return [Fold(rows[~mask], rows[mask]) for mask in masks]


def _size_classes(sizes: np.ndarray, strata: np.ndarray, shuffle: np.ndarray) -> np.ndarray:
    """Number the groups by rough size, so that folds stay even but still depend on the seed."""
    order = np.lexsort((shuffle, -sizes, strata))
    places = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return (places // _GROUPS_PER_SIZE_CLASS)[np.argsort(order)]


def _too_few_units(task: Task) -> PipeloreError:
    cause = (
        f"--group {task.group!r} leaves too few groups to hold some out"
        if task.group
        else "Without their copies, there are too few rows to hold some out"
    )
    units = "groups" if task.group else "different rows"
    need = "Two classes must each occur in" if task.classes else "Validating a model takes"
    return UnlearnableError(f"{cause}. {need} two {units} or more.")


def _ordered_folds(task: Task, times: np.ndarray, folds: int) -> list[Fold]:
    """Validate on consecutive periods at the end, each after training on all that came before."""
    rows = np.argsort(times, kind="stable")
    # Rows of one moment are never parted, so a period starts where the time changes.
    changes = np.flatnonzero(np.diff(times[rows])) + 1
    if not len(changes):
        raise PipeloreError(
            f"--time {task.time!r} has one value only, so there is "
            "no past to train on. Choose a finer column, or leave --time out."
        )
    # A protocol records only how many folds there are, so that count alone must fix their rows.
    for count in range(folds, 0, -1):
        parts = _periods(task.groups, rows, changes, count)
        if len(parts) == count and all(_can_train(task, part.train) for part in parts):
            return parts
    if task.groups is not None and _can_train(task, _periods(None, rows, changes, 1)[0].train):
        raise PipeloreError(
            "Nearly every group goes on into the last period, so too little is left to train on. "
            "Use --time to predict the future of known groups, or --group to predict new ones."
        )
    raise UnlearnableError(
        f"The target {task.target!r} has one value only before the last period of --time "
        f"{task.time!r}, so the past has nothing to teach. Add later rows, or leave --time out."
    )


def _periods(
    groups: np.ndarray | None, rows: np.ndarray, changes: np.ndarray, count: int
) -> list[Fold]:
    validated_share = min(0.2 * count, 0.6)
    places = np.linspace(1 - validated_share, 1, count, endpoint=False) * len(rows)
    starts = np.unique([changes[np.abs(changes - place).argmin()] for place in places])
    parts = []
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        train, validation = rows[:start], rows[start:end]
        if groups is not None:
            train = train[~np.isin(groups[train], groups[validation])]
        parts.append(Fold(train, validation))
    return parts


def _can_train(task: Task, rows: np.ndarray) -> bool:
    return len(rows) > 0 and bool(np.ptp(task.truth.y[rows]) > 0)
