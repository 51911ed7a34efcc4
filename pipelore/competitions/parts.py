"""Add the labelled rows of further files, such as validation.csv or train_2.csv, to the first's."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipelore.competitions.cells import (
    Cells,
    comparable_keys,
    have_same_columns,
    is_unique,
    names_in,
    stacked,
    text_of,
)
from pipelore.competitions.contents import Entry
from pipelore.competitions.pool import TablePool, sized
from pipelore.competitions.training_rows import with_labels
from pipelore.errors import PipeloreError, listed
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.io.limits import check_shape

# Names such as train_v2 and train_clean are not among these: they are the same rows again.
_OF_A_PART = re.compile(r"(?:(?:part|batch|chunk|shard)_)?\d+(?:_of_\d+)?|extra|additional|more")


def is_named_part(entry: Entry) -> bool:
    """Whether its name says that it has more training rows."""
    is_numbered = entry.side == "train" and bool(_OF_A_PART.fullmatch(entry.subject))
    return is_numbered or entry.side == "validation"


def with_parts(pool: TablePool, train: Cells, test: Cells, keys: Sequence[str]) -> Cells:
    """The training table with the rows of its other parts. One that the user names stays alone."""
    offered = list(filter(is_named_part, pool.free))
    subjects = ({e.subject for e in pool.free if e.side == side} for side in ("train", "test"))
    # The added rows would have no rows in such a table as train_orders.
    if "train" in pool.named or set.intersection(*subjects):
        return train
    is_alone = len(offered) == len(pool.free) and not pool.contents.pictures
    for entry in offered:
        if not (files := _files_of(pool, entry, train, offered)):
            continue
        pool.remove(*files)
        try:
            part = _labelled(*map(pool.reader.cells, files))
            _refuse_test_rows(part, train, test)
            whole = _with_part(train, part, keys, may_renumber=is_alone)
        except PipeloreError as error:
            pool.reasons.add("not used", listed(list(map(str, files))), str(error), is_doubt=True)
            continue
        why = "It has the training table's columns. To leave it out, pass --train."
        pool.reasons.add("more rows", sized(entry, len(whole.frame) - len(train.frame)), why)
        train = whole
    return train


def _files_of(pool: TablePool, entry: Entry, train: Cells, offered: Sequence[Entry]) -> list[Entry]:
    """The file if it has the training table's columns, or else with the labels that it lacks."""
    names = pool.reader.names
    if have_same_columns(names(entry), train.names):
        return [entry]
    for each in offered if entry.side == "validation" and not entry.is_named_labels else ():
        if each.is_named_labels and have_same_columns(
            [*{*names(entry), *names(each)}], train.names
        ):
            return [entry, each]
    return []


def _labelled(part: Cells, labels: Cells | None = None) -> Cells:
    if labels is None:
        return part
    if found := with_labels(part, labels, needs_all=False):
        return found[0]
    raise PipeloreError("The two have neither the same ids nor as many rows.")


def _refuse_test_rows(part: Cells, train: Cells, test: Cells) -> None:
    def has_test_rows(table: Cells) -> np.ndarray:
        shared = names_in(test.names, table.names)
        ours, theirs = comparable_keys(test.frame[[*shared]], table.frame[[*shared.values()]])
        return ours.isin(theirs)

    # Rows of a few categories are alike by chance, but then the training table has them too.
    if (
        names_in(test.names, part.names)
        and (has_test_rows(part) & ~has_test_rows(train)).mean() > 0.5
    ):
        raise PipeloreError("It has the test rows, so its labels are their answers.")


def _with_part(train: Cells, part: Cells, keys: Sequence[str], *, may_renumber: bool) -> Cells:
    whole = stacked(train, part)
    check_shape(f"{train.name} with it", *whole.frame.shape)
    ids = list(names_in(keys, train.names).values() or filter(is_named_like_key, train.names[:1]))
    if not ids or is_unique(whole.frame[ids]) or not is_unique(train.frame[ids]):
        return whole
    if may_renumber and len(ids) == 1 and all(_numbers_rows(e, ids[0]) for e in (train, part)):
        start = int(float(text_of(train.frame[ids[0]]).iloc[0]))
        numbers = pd.Series(start + np.arange(len(whole.frame)))
        return whole.with_frame(whole.frame.assign(**{ids[0]: text_of(numbers)}))
    raise PipeloreError("It uses the training rows' ids for other rows. Give it its own.")


def _numbers_rows(table: Cells, name: str) -> bool:
    """Whether the column counts the rows from 0 or 1."""
    numbers = pd.to_numeric(text_of(table.frame[table.find(name)]).astype(object), errors="coerce")
    return set(numbers - np.arange(len(numbers))) in ({0}, {1})
