"""Use the tables beside the main ones: as more columns of each id, or as related tables."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from pipelore.competitions.cells import (
    Cells,
    Reader,
    comparable_keys,
    keys_of,
    looked_up,
    names_in,
    rows_at,
    stacked,
    text_of,
)
from pipelore.competitions.competition import Reasons
from pipelore.competitions.contents import Entry
from pipelore.errors import PipeloreError, listed
from pipelore.related.sources import MOST_TABLES
from pipelore.tables.io.limits import check_shape
from pipelore.tables.names import clean_names, is_unnamed
from pipelore.tables.text_dtype import TEXT_DTYPE

_SAME_IDS = 0.8  # of the rows
_COMPARED = 5_000  # rows


@dataclass(frozen=True, eq=False)
class Other:
    """A table beside the main ones. One that comes as a pair has a part for each of them."""

    name: str
    parts: tuple[Cells, ...]

    def __str__(self) -> str:
        return " and ".join(part.name for part in self.parts)


def other_tables(
    entries: Sequence[Entry], reader: Reader, answers: Collection[str], reasons: Reasons
) -> list[Other]:
    """The tables that may hold inputs. `answers` are the names of what is predicted."""
    others, left_out = list[Other](), defaultdict[str, list[str]](list)
    errors = set[str]()
    for name, group in _groups(entries).items():
        pair = [each for each in group if each.side != "validation"]
        if any(names_in(answers, reader.names(each)) for each in group):
            why = "It has the target's column, so it may hold answers. If not, pass --related."
        elif group[0].place.suffix.lower() == ".json" and not reader.names(group[0]):
            why = "It is JSON, but no list of rows."
        elif [each.side for each in pair] not in ([None], ["train", "test"]):
            why = "It is not given for both the training rows and the test rows."
        elif any(each.is_named_labels for each in group):
            why = "It is named for labels, which are no input."
        elif len(others) == MOST_TABLES:
            why = f"There are more than the limit of {MOST_TABLES} related tables."
        else:
            try:
                others.append(Other(name, tuple(map(reader.cells, pair))))
                continue
            except PipeloreError as error:
                errors.add(why := str(error))
        left_out[why] += map(str, group)
    for why, names in left_out.items():
        reasons.add("not used", listed(names), why, is_doubt=why in errors)
    return others


def named_tables(entries: Sequence[Entry], reader: Reader) -> list[Other]:
    """The tables that the user has named. Those such as train_x and test_x are one, `x`."""
    others = []
    for name, group in _groups(entries).items():
        if [each.side for each in group] == ["train", "test"]:
            others.append(Other(name, tuple(map(reader.cells, group))))
        else:
            others += [Other(each.stem, (reader.cells(each),)) for each in group]
    return others


def _groups(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The tables by name, where those that differ only in their side share one."""
    groups: dict[tuple[str, Entry | None], list[Entry]] = defaultdict(list)
    for each in sorted(entries, key=lambda each: (each.side != "train", str(each))):
        groups[(each.subject or "more", None) if each.side else (each.stem, each)].append(each)
    return dict(zip(clean_names(name for name, _ in groups), groups.values(), strict=True))


def with_columns_by_id(
    train: Cells,
    test: Cells,
    keys: Sequence[str],
    others: Sequence[Other],
    targets: Sequence[str],
    reasons: Reasons,
) -> tuple[Cells, Cells, list[Other]]:
    """Both tables with the columns of those others that have one row for each id, and the rest."""
    rest = []
    for other in others:
        sides = (other.parts[0], train), (other.parts[-1], test)
        found = [_of_ids(main, keys, part) for part, main in sides]
        if found[0] is None or found[1] is None or _has_own_ids(other, train, found):
            rest.append(other)
            continue
        ours, theirs = found[0], found[1]
        if ours.isna().all(axis=None) or theirs.isna().all(axis=None):
            why = "It has no row for the training rows' ids, or none for the test rows'."
            reasons.add("not used", str(other), why)
        elif copy := _copy_of_target(ours, train.frame[list(targets)]):
            reasons.add("not used", str(other), f"Its {copy!r} is the target under another name.")
        else:
            shared = names_in(ours.columns, list(theirs.columns))
            new = [n for n in shared if not (is_unnamed(n) or train.find(n) or test.find(n))]
            theirs = theirs[[shared[name] for name in new]].set_axis(new, axis=1)
            train = train.with_frame(pd.concat([train.frame, ours[new]], axis=1))
            test = test.with_frame(pd.concat([test.frame, theirs], axis=1))
            check_shape(f"{train.name} with {other}", *train.frame.shape)
            reasons.add(
                "more columns", str(other), f"It has at most one row for each {listed(keys)}."
            )
    return train, test, rest


def joined_pairs(
    others: Sequence[Other], train: Cells, test: Cells, keys: Sequence[str]
) -> tuple[dict[str, Cells], Cells]:
    """Each table in one piece, and the test table with new ids if they repeat the training ones.

    Where both sides count their ids from 1, a test row would otherwise get a training row's events.
    """
    key = keys[0] if len(keys) == 1 and train.find(keys[0]) else None
    are_apart = key is None or not any(len(o.parts) == 2 and o.parts[1].find(key) for o in others)
    if key and not are_apart:
        ours, theirs = comparable_keys(test.frame[[key]], train.frame[[train.find(key)]])
        is_shared = any(len(o.parts) == 1 and o.parts[0].find(key) for o in others)
        are_apart = is_shared or not ours.isin(theirs).any()

    def renumbered(cells: Cells) -> Cells:
        if are_apart or key is None or (own := cells.find(key)) is None:
            return cells
        frame, ids = (
            cells.frame.copy(deep=False),
            pd.Series(keys_of(cells.frame[[own]], is_exact=False)),
        )
        # Numbers stay numbers, so that both sides are parsed alike.
        prefix = "9" * 4 if ids.str.isdecimal().all() else "test "
        width = text_of(train.frame[train.find(key)]).str.len().max()
        frame[own] = pd.array(prefix + ids.str.zfill(width), dtype=TEXT_DTYPE)
        return cells.with_frame(frame)

    tables = {}
    for other in others:
        cells = other.parts[0]
        if len(other.parts) == 2:  # a list of shops that is given for both sides stays a lookup
            cells = stacked(cells, renumbered(other.parts[1]))
        tables[other.name] = replace(cells, name=str(other))
    return tables, renumbered(test)


def _of_ids(main: Cells, keys: Sequence[str], table: Cells) -> pd.DataFrame | None:
    """The other columns of `table` for each main row, if it has the ids, and none twice."""
    own, theirs = names_in(keys, main.names), names_in(keys, table.names)
    if not keys or len(own) < len(keys) or len(theirs) < len(keys):
        return None
    rows = looked_up(main.frame[list(own.values())], table.frame, list(theirs.values()))
    return None if rows is None else rows_at(table.frame.drop(columns=[*theirs.values()]), rows)


def _has_own_ids(other: Other, train: Cells, found: Sequence[pd.DataFrame | None]) -> bool:
    """Whether the `id` of a table is its own, as that of a list of shops is, and not the rows'."""
    [table, *pair] = other.parts
    if pair or not (table.find("id") and train.find("id")):
        return False
    are_found = [each.notna().any(axis=1) for each in found if each is not None]
    matched, rows = sum(each.sum() for each in are_found), sum(map(len, are_found))
    is_referred_to = any(train.find(f"{name} id") for name in (other.name, other.name[:-1]))
    return is_referred_to or matched < _SAME_IDS * max(rows, len(table.frame))


def _copy_of_target(columns: pd.DataFrame, targets: pd.DataFrame) -> str | None:
    """The first column that repeats a target, even with other words for its classes."""
    answers = [keys_of(targets[[name]].head(_COMPARED), is_exact=False) for name in targets]
    for name in columns:
        keys = keys_of(columns[[name]].head(_COMPARED), is_exact=False)
        for answer in (each for each in answers if each.nunique() > 1):
            are_classes = answer.nunique() <= len(answer) / 4
            is_renamed = are_classes and (keys.factorize()[0] == answer.factorize()[0]).all()
            if is_renamed or keys.equals(answer):
                return str(name)
    return None
