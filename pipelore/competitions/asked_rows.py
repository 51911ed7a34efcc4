"""Choose the sample submission and the test table, which say what rows are to be predicted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.competitions.by_columns import filled_columns, likely_sample, likely_test_table
from pipelore.competitions.cells import (
    Cells,
    have_same_columns,
    is_blank,
    is_unique,
    names_in,
    stacked,
    text_of,
)
from pipelore.competitions.competition import ObstacleError, as_option
from pipelore.competitions.contents import Entry
from pipelore.competitions.ids import Matching, in_order, match_rows
from pipelore.competitions.pool import MOST_TRIED, TablePool, sized
from pipelore.competitions.refusals import lacking
from pipelore.competitions.sample import Sample, choose_sample, completed, made_sample, read_sample
from pipelore.errors import counted, unknown_name
from pipelore.tables.inference.roles import is_named_like_key
from pipelore.tables.names import clean_names

_MOST_COMPARED = 30  # tables whose columns are compared with each other's
_FEWEST_TO_TELL = 10  # in fewer rows, any column may be unique by chance


class AskedRows(NamedTuple):
    test: Cells
    matching: Matching


def take_sample(pool: TablePool, header: Sequence[str]) -> Sample | None:
    """`header` is that of the sample in the description, which serves if no file is one."""
    entry, test = pool.named.get("sample") or choose_sample(pool.free), None
    why = as_option("sample") if "sample" in pool.named else "It is named as one."
    if entry is None and (test := _likeliest_test(pool)):
        entry = likely_sample(pool.free, test, pool.reader)
        why = "It has the test rows' ids, and placeholders."
    if entry is None:
        return _as_described(pool, header, test) if header and test else None
    pool.anchor, names = entry, pool.reader.names
    tables = [each for each in pool.free if each.sample_rank is None]
    tables = [*pool.named.values(), *sorted(tables, key=lambda each: each.side is None)]
    known = {name for each in tables[:MOST_TRIED] if each != entry for name in names(each)}
    sample = read_sample(entry, pool.given.encoding, known)
    # One that is named so too, and is no wider, is an earlier submission or the sample again.
    rivals = [each for each in pool.free if each.sample_rank is not None]
    pool.remove(entry, *(each for each in rivals if len(names(each)) <= len(sample.cells.names)))
    whole = None
    if sample.is_short and (test := _likeliest_test(pool)) and _is_surely_the_test(pool, test):
        whole = completed(sample, pool.reader.cells(test))
    if whole:
        why += f" It seems to show only the format, so every row of {test} is predicted."
    elif sample.cells.frame.empty:
        raise ObstacleError(
            f"The sample submission {entry} has no rows. Name another with --sample."
        )
    pool.reasons.add("sample", sized(entry, len(sample.cells.frame)), why, is_doubt=bool(whole))
    return whole or sample


def take_test(pool: TablePool, sample: Sample) -> AskedRows | None:
    """None if no table has a row for each test row, so that the sample is all there is."""
    reader = pool.reader
    if entry := pool.named.get("test"):
        return _matched(pool, sample, pool.take("test table", entry, as_option("test")))
    asked = [*sample.cells.names[1:], *pool.given.target]
    named, errors = _named_for_test(pool, asked), []
    unnamed = [
        each
        for each in pool.free
        if each.side in (None, "validation")
        and not each.is_named_labels
        and not names_in(asked, filled_columns(each, reader))
        and names_in([sample.cells.names[0], *pool.given.id], reader.names(each))
    ]
    if not (named or unnamed) and (likely := _likeliest_test(pool)):  # its id has another name
        unnamed = [likely] if not names_in(asked, filled_columns(likely, reader)) else []
    for entry in (named or unnamed)[:MOST_TRIED]:
        try:
            found = _matched(pool, sample, reader.cells(entry))
        except ObstacleError as error:
            errors += [(entry, error)] if named else []
            continue
        if named and not (found.matching.is_averaged and entry.subject):
            pool.take("test table", entry, "It is named as one, and has the sample's rows.")
            return found
        if not named and len(found.test.frame) == len(sample.cells.frame):
            pool.take("test table", entry, "It has the sample's rows, and nothing to predict.")
            return found
    if in_parts := _in_parts(pool, sample, named):
        return in_parts
    # A table such as test_events.csv need not have every id, but the only test table must.
    has_train = any(each.side == "train" and not each.subject for each in pool.free)
    for entry, failure in errors:
        if not entry.subject or not has_train:
            raise failure
    return None


def take_test_without_sample(pool: TablePool) -> AskedRows:
    entry, pictured, given = _likeliest_test(pool), pool.pictures.test_table(), pool.given
    if entry and (_is_surely_the_test(pool, entry) or not pictured):
        why = "It has the columns of another table, but not all. For another, pass --test."
        why = "It is named as one." if entry.side == "test" else why
        why = as_option("test") if "test" in pool.named else why
        test, pool.anchor = pool.take("test table", entry, why), entry
    elif pictured:
        test = pictured
        pool.reasons.add("test table", test.name, "Their folder is named for the test rows.")
    else:
        raise ObstacleError(
            lacking(pool.contents, "There is no test table and no sample submission")
            + " Name them with --test and --sample, or train a model with `pipelore run`."
        )
    own = names_in(given.id, test.names)
    if unknown := [name for name in given.id if name not in own]:
        raise unknown_name("column", unknown[0], test.names)
    keys = [name for name in test.names if _looks_like_an_id(test, name)]
    keys.sort(key=lambda name: not is_named_like_key(name))
    ids = tuple(own.values()) or tuple(n for n in keys if is_unique(test.frame[[n]]))[:1]
    why = as_option("id") if own else "It looks like an id, and differs in each test row."
    why = why if ids else "No test column looks like an id. To copy one, pass --id."
    pool.reasons.add(
        "sample",
        "none",
        "No file is named as one, so the submission gets the id and the targets. To follow a "
        "sample, name it with --sample.",
        is_doubt=True,
    )
    return AskedRows(test, Matching(ids, ids, (), in_order(len(test.frame)), why))


def split_unlabelled(
    pool: TablePool, table: Cells, sample: Sample, asked: Sequence[str]
) -> tuple[Cells, AskedRows] | None:
    """The two parts of a table that has the test rows too, with empty targets."""
    targets = list(names_in(asked, table.names).values())
    is_test = np.all([is_blank(table.frame[name]) for name in targets], axis=0)
    if not targets or is_test.sum() < len(sample.cells.frame):
        return None
    test = table.with_frame(table.frame[is_test].drop(columns=targets))
    with suppress(ObstacleError):
        found = _matched(pool, sample, test)
        why = f"They have the sample's ids, and no {targets[0]!r}."
        pool.reasons.add("test table", f"{counted(len(test.frame), 'row')} of {table.name}", why)
        return table.with_frame(table.frame[~is_test]), found
    return None


def without_unasked(pool: TablePool, rows: AskedRows) -> AskedRows:
    """Leave out the test rows that the sample does not ask for, which may be units or totals."""
    test, matching = rows
    of_test = matching.rows.of_test
    if (is_asked := np.isin(of_test, matching.rows.of_sample)).all():
        return rows
    what = f"{counted(int((~is_asked).sum()), 'row')} of {test.name}"
    why = "The sample does not ask for them."
    pool.reasons.add("left out", what, why, is_doubt=bool(is_asked.mean() < 0.5))
    matching = replace(matching, rows=replace(matching.rows, of_test=of_test[is_asked]))
    return AskedRows(test.with_frame(test.frame[is_asked]), matching)


def _as_described(pool: TablePool, header: Sequence[str], test: Entry) -> Sample | None:
    empty = made_sample(pd.DataFrame(), clean_names(header))
    if sample := completed(empty, pool.reader.cells(test)):
        why = "No file is named as one, so the header in the description is followed."
        pool.reasons.add("sample", ",".join(header), why, is_doubt=True)
    return sample


def _looks_like_an_id(test: Cells, name: str) -> bool:
    """Whether it is named as one, or comes first and holds neither prose nor fractions."""
    if is_named_like_key(name) or not test.entry:
        return True
    is_first = name == test.names[0] and len(test.frame) >= _FEWEST_TO_TELL
    return is_first and not text_of(test.frame[name]).str.contains(r"\s\D|\d[.,]\d").any()


def _matched(pool: TablePool, sample: Sample, test: Cells) -> AskedRows:
    return AskedRows(test, match_rows(sample.cells, test, pool.given.id, pool.given.target))


def _named_for_test(pool: TablePool, asked: Sequence[str]) -> list[Entry]:
    """The tables that are named for the test rows, the likeliest main one first."""
    names = pool.reader.names

    def rank(entry: Entry) -> tuple[int, bool, bool, int]:
        partners = (e for e in pool.free if e.side == "train" and e.subject == entry.subject)
        has_target = any(names_in(asked, names(each)) for each in partners)
        return pool.distance(entry), not has_target, bool(entry.subject), -len(names(entry))

    named = [each for each in pool.free if each.side == "test"]
    return sorted(list(filter(names, named)) or named, key=rank)


def _likeliest_test(pool: TablePool) -> Entry | None:
    """The table that seems to have the test rows, before any sample has shown them."""
    if entry := pool.named.get("test") or next(iter(_named_for_test(pool, ())), None):
        return entry
    tables = [each for flag, each in pool.named.items() if flag == "train"]
    return likely_test_table([*tables, *pool.free[:_MOST_COMPARED]], pool.reader)


def _is_surely_the_test(pool: TablePool, entry: Entry) -> bool:
    return entry.side == "test" or "test" in pool.named


def _in_parts(pool: TablePool, sample: Sample, named: Sequence[Entry]) -> AskedRows | None:
    """The rows of such tables as test_a and test_b, if together they are the sample's."""
    names = pool.reader.names
    parts = sorted((e for e in named if have_same_columns(names(e), names(named[0]))), key=str)
    if len(parts) < 2:
        return None
    test = reduce(stacked, map(pool.reader.cells, parts))
    with suppress(ObstacleError):
        found = _matched(pool, sample, replace(test, name=" and ".join(map(str, parts))))
        if found.matching.keys and not found.matching.is_averaged:
            pool.remove(*parts)
            why = "Together they have the sample's rows."
            pool.reasons.add("test table", sized(found.test.name, len(test.frame)), why)
            return found
    return None
