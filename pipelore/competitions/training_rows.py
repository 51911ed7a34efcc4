"""Give the training rows their labels from another file, and keep the test rows out of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipelore.competitions.cells import (
    Cells,
    comparable_keys,
    is_unique,
    looked_up,
    names_in,
    rows_at,
)
from pipelore.competitions.competition import ObstacleError, Reasons
from pipelore.errors import counted, listed
from pipelore.tables.inference.roles import is_named_like_key


def with_labels(train: Cells, labels: Cells, *, needs_all: bool) -> tuple[Cells, str] | None:
    """The training rows that have labels and how they were matched, or None if they cannot be."""
    shared = names_in(labels.names, train.names)
    first = labels.names[0]
    if not shared and len(labels.names) > 1 and is_unique(labels.frame[[first]]):
        shared = _of_other_name(labels, first, train)
        if not shared and is_named_like_key(first) and is_named_like_key(train.names[0]):
            return None
    ids = [name for name, own in shared.items() if is_unique(train.frame[[own]])]
    if ids := sorted(ids, key=lambda name: not is_named_like_key(name))[:1] or list(shared):
        rows = looked_up(train.frame[[shared[name] for name in ids]], labels.frame, ids)
        how = f"Its rows are matched by {listed(ids)}."
    else:
        rows = np.arange(len(labels.frame)) if len(labels.frame) == len(train.frame) else None
        how = "The two tables share no id, so their rows are matched by their order."
    added = [name for name in labels.names if name not in shared]
    if rows is None or not added or (rows < 0).all() or (needs_all and (rows < 0).any()):
        return None
    if missing := int((rows < 0).sum()):
        how += f" {counted(missing, 'training row')} without a label cannot be used."
    frame = pd.concat([train.frame, rows_at(labels.frame[added], rows)], axis=1)
    return train.with_frame(frame[rows >= 0]), how


def without_test_rows(
    train: Cells, test: Cells, keys: Sequence[str], reasons: Reasons, *, is_pictured: bool = False
) -> Cells:
    """Leave out the test rows where the training table has them too, with their answers.

    Both sides may number their rows from 1, so it takes more than an equal id to show that.
    """
    shared = names_in(test.names, train.names)
    if not keys or not set(keys) <= set(shared) or (len(shared) == len(keys) and not is_pictured):
        return train
    for names in (keys, list(shared)):  # the ids alone are quicker to compare
        ours, theirs = comparable_keys(
            test.frame[list(names)], train.frame[[shared[name] for name in names]]
        )
        if ours.isin(theirs).mean() <= 0.5:
            return train
    if not ours.is_unique:
        return train
    if (is_test := theirs.isin(ours)).all():
        raise ObstacleError(
            f"Every row of {train.name} is a test row, so its labels are the answers. Name the "
            "training table with --train."
        )
    why = "They are test rows, with the same ids and cells, so their labels are the answers."
    reasons.add("left out", f"{counted(int(is_test.sum()), 'row')} of {train.name}", why)
    return train.with_frame(train.frame[~is_test])


def _of_other_name(labels: Cells, name: str, train: Cells) -> dict[str, str]:
    """The training table's id, by the name that it has among the labels."""
    for own in dict.fromkeys([*filter(is_named_like_key, train.names), train.names[0]]):
        ours, theirs = comparable_keys(train.frame[[own]], labels.frame[[name]])
        if ours.is_unique and ours.isin(theirs).mean() > 0.5:
            return {name: own}
    return {}
