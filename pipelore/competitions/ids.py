"""Find the sample's id columns, and the test rows that each of its rows asks for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelore.competitions.cells import (
    Cells,
    comparable_keys,
    is_blank,
    keys_of,
    names_in,
    text_of,
)
from pipelore.competitions.competition import ObstacleError, as_option
from pipelore.competitions.submission import Rows
from pipelore.errors import listed, unknown_name
from pipelore.tables.inference.roles import is_named_like_key

_SEPARATORS = (" X ", "_X_", " x ", "_x_", "__", "_", "-", " ", "|", ":", "/", ".", "#")
_MOST_SPLITS = 500  # many columns of small numbers could spell one id in countless ways
_MOST_PARTS, _MOST_SEARCHED_COLUMNS, _MOST_OUTPUTS_IN_ROWS = 4, 40, 200


@dataclass(frozen=True, eq=False)
class Matching:
    ids: tuple[str, ...]  # of the sample's columns
    keys: tuple[str, ...]  # the test table's columns that they stand for
    predicted: tuple[str, ...]  # the sample's columns that are to be filled
    rows: Rows
    why: str
    suffixes: tuple[str, ...] = ()
    """The ends of ids such as `17_width` and `17_height`, which name what their row asks for."""

    @property
    def asked(self) -> tuple[str, ...]:
        """The sample's names for what is to be predicted."""
        return self.suffixes or self.predicted

    @property
    def is_averaged(self) -> bool:
        """Whether some row of the sample stands for several test rows."""
        return len(np.unique(self.rows.of_test)) < len(self.rows.of_test)


def match_rows(
    sample: Cells, test: Cells, given: Sequence[str], targets: Sequence[str]
) -> Matching:
    """Match by the ids' values wherever there are ids. `given` and `targets` are the user's."""
    asked = names_in(targets, sample.names).values()
    offered = [name for name in sample.names if name not in asked]
    own, of_test = _given_ids(given, sample, test)
    if not of_test and (found := _by_names(sample, test, own or offered, is_given=bool(own))):
        return found
    offered.sort(key=lambda name: not _is_named_id(sample, name))
    if len(sample.names) == 1 or not (own or (offered and _may_be_id(sample, offered[0]))):
        return _by_position(sample, test, (), "The sample has no id")
    name = (own or offered)[0]
    predicted = tuple(each for each in sample.names if each not in (name, *own))
    searched = of_test or test.names[:_MOST_SEARCHED_COLUMNS]
    ids, same = text_of(sample.frame[name]), test.find(name)
    if not same and not of_test and _counts_rows(ids) and len(ids) == len(test.frame):
        # A feature may hold the same numbers by chance, but an id is named as one.
        searched = list(filter(is_named_like_key, searched))
    for key in searched:
        wanted, keys = comparable_keys(ids.to_frame(), test.frame[[key]])
        if (keys.is_unique or of_test) and wanted.isin(keys).all():
            why = f"It has the values of the test table's {key!r}."
            return Matching((name,), (key,), predicted, _rows(wanted, keys), why)
    if found := _by_parts(name, ids, test, searched, predicted):
        return found
    if same or of_test or not _counts_rows(ids):
        raise _unmatched(sample, test, name, same)
    return _by_position(sample, test, (name,), "It counts the rows, and the test table has no id")


def ids_of_sample(sample: Cells, given: Sequence[str], known: Sequence[str]) -> list[str]:
    """The ids of a sample that is all there is of the test rows. `known` are training columns."""
    if given:
        return _given_ids(given, sample, None)[0]
    if named := [name for name in sample.names if _is_named_id(sample, name)]:
        return named[:1]
    shared = names_in(sample.names[:-1], known)
    for count in range(1, len(sample.names)):
        names = sample.names[:count]
        if keys_of(sample.frame[names]).is_unique and (count == 1 or set(names) <= set(shared)):
            return names
    return sample.names[:-1][:1]


def in_order(count: int) -> Rows:
    return Rows(np.arange(count), np.arange(count))


def _given_ids(
    given: Sequence[str], sample: Cells, test: Cells | None
) -> tuple[list[str], list[str]]:
    """The columns that `--id` names in the sample, and those that only the test table has."""
    own, of_test = names_in(given, sample.names), names_in(given, test.names if test else [])
    if unknown := [name for name in given if name not in own and name not in of_test]:
        raise unknown_name("column", unknown[0], [*sample.names, *(test.names if test else [])])
    return list(own.values()), [found for name, found in of_test.items() if name not in own]


def _by_names(
    sample: Cells, test: Cells, offered: Sequence[str], *, is_given: bool
) -> Matching | None:
    """Match by the columns that both tables have, as few as tell the test rows apart."""
    shared = names_in(offered, test.names)
    ids: dict[str, str] = {}
    for name, key in shared.items():
        wanted, keys = comparable_keys(sample.frame[[name]], test.frame[[key]])
        if not wanted.isin(keys).all() and (is_given or _is_named_id(sample, name)):
            return None
        if wanted.isin(keys).all() and (is_given or not _may_be_placeholder(sample, name)):
            ids[name] = key
            if not is_given and keys_of(test.frame[list(ids.values())]).is_unique:
                break
    if not ids:
        return None
    wanted, keys = comparable_keys(sample.frame[list(ids)], test.frame[list(ids.values())])
    if not wanted.isin(keys).all():
        return None
    rows = _rows(wanted, keys)
    copied = {*ids, *(offered if is_given else ())}
    first = pd.Series(np.arange(len(keys))).groupby(rows.of_test).first()[rows.of_sample]
    for name, key in shared.items():
        if name not in copied and not is_given and not _may_be_placeholder(sample, name):
            ours, theirs = comparable_keys(sample.frame[[name]], test.frame[[key]].iloc[first])
            copied |= {name} if ours.equals(theirs) else set()
    predicted = tuple(name for name in sample.names if name not in copied)
    if not predicted and sample.names[-1] not in ids:
        predicted = (sample.names[-1],)  # the test table has the answers, and the sample too
    why = as_option("id") if is_given else "The sample and the test table share these values."
    return Matching(tuple(ids), tuple(ids.values()), predicted, rows, why)


def _may_be_placeholder(sample: Cells, name: str) -> bool:
    """Whether a column is empty or constant, as the predicted ones of most samples are."""
    column = sample.frame[name]
    return bool(is_blank(column).all()) or (len(column) > 1 and column.nunique() == 1)


def _is_named_id(sample: Cells, name: str) -> bool:
    """Whether a column is named as an id, and is one, unlike a predicted `category_id`."""
    return len(sample.names) > 1 and is_named_like_key(name) and sample.frame[name].is_unique


def _may_be_id(sample: Cells, name: str) -> bool:
    column = text_of(sample.frame[name])
    are_fractions = column.str.fullmatch(r"-?\d*\.\d*[1-9]\d*(?:e-?\d+)?").fillna(False).all()
    return is_named_like_key(name) or (column.is_unique and not are_fractions)


def _counts_rows(ids: pd.Series) -> bool:
    """Whether the ids go up by one, as `0, 1` and `row_1, row_2` do."""
    parts = ids.str.extract(r"^(\D*)(\d{1,15})(?:\.0)?$")
    if parts[1].isna().any() or parts[0].nunique() > 1:
        return False
    return bool((np.diff(np.sort(parts[1].astype(np.int64))) == 1).all())


def _rows(wanted: pd.Index, keys: pd.Index) -> Rows:
    if wanted.equals(keys):  # which holds even where the ids repeat
        return in_order(len(keys))
    codes, distinct = pd.factorize(keys)
    return Rows(codes, distinct.get_indexer(wanted))


def _by_position(sample: Cells, test: Cells, ids: tuple[str, ...], because: str) -> Matching:
    count = len(sample.frame)
    if count != len(test.frame):
        raise ObstacleError(
            f"{sample.name} has {count:,} rows and {test.name} has {len(test.frame):,}, and no id "
            "ties them together. Name the id with --id, or other files with --test and --sample."
        )
    rows = in_order(count)
    if ids:  # the sample may list the numbers in any order
        numbers = sample.frame[ids[0]].str.extract(r"(\d+)")[0].astype(np.int64).to_numpy()
        rows = Rows(rows.of_test, numbers - numbers.min())
    predicted = tuple(name for name in sample.names if name not in ids)
    return Matching(ids, (), predicted, rows, f"{because}, so the rows are matched by their order.")


def _by_parts(
    name: str, ids: pd.Series, test: Cells, searched: Sequence[str], predicted: tuple[str, ...]
) -> Matching | None:
    """Match ids such as `12_2015-07-01`, which join several of the test table's columns."""
    columns = {key: pd.Series(keys_of(test.frame[[key]])) for key in searched}
    values = {key: set(column) for key, column in columns.items()}
    wanted = keys_of(ids.to_frame())
    for separator in (each for each in _SEPARATORS if each in wanted[0]):
        others = [
            {k for k, _ in _splits(e, separator, values, ())}
            for e in wanted[[len(wanted) // 2, -1]]
        ]
        for keys, rest in _splits(wanted[0], separator, values, ()):
            if not all(keys in each for each in others):
                continue
            first, *more = (columns[key] for key in keys)
            joined = pd.Index(first.str.cat(more, separator) if more else first)
            why = f"It joins the test table's {listed(keys)} with {separator!r}."
            if not rest and wanted.isin(joined).all():
                return Matching((name,), keys, predicted, _rows(wanted, joined), why)
            is_long = rest and len(predicted) == 1 and joined.is_unique
            if is_long and (ends := _without_ends(wanted, joined, separator, rest)):
                starts, (outputs, suffixes) = ends[0], pd.factorize(ends[1])
                rows = Rows(np.arange(len(joined)), joined.get_indexer(starts), outputs)
                why = f"It is the test table's {listed(keys)}, and then what the row asks for."
                return Matching((name,), keys, predicted, rows, why, tuple(suffixes))
    return None


def _splits(
    text: str, separator: str, values: dict[str, set[str]], used: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """The columns whose values may make up the start of an id, each with what is left of it."""
    ends = [found.start() for found in re.finditer(re.escape(separator), text)][:8]
    budget = _MOST_SPLITS
    for end in (len(text), *ends):
        for key in (key for key in values if key not in used and text[:end] in values[key]):
            keys, rest = (*used, key), text[end + len(separator) :]
            if rest and len(keys) < _MOST_PARTS:
                for found in _splits(rest, separator, values, keys):
                    if (budget := budget - 1) < 0:
                        return
                    yield found
            yield keys, rest


def _without_ends(
    wanted: pd.Index, keys: pd.Index, separator: str, first_end: str
) -> tuple[pd.Index, pd.Index] | None:
    """Each id as a test row's key and an end, if every key comes with the same few ends."""
    start = wanted[0].removesuffix(first_end)
    ends = [each.removeprefix(start) for each in wanted[wanted.str.startswith(start)]]
    if len(ends) > _MOST_OUTPUTS_IN_ROWS:
        return None
    choices = "|".join(map(re.escape, ends))
    parts = wanted.str.extract(f"^(.*?){re.escape(separator)}({choices})$")
    is_whole = parts[0].isin(keys).all() and parts[0].nunique() * len(ends) == len(wanted)
    return (pd.Index(parts[0]), pd.Index(parts[1])) if is_whole else None


def _unmatched(sample: Cells, test: Cells, name: str, same: str | None) -> ObstacleError:
    if same:
        wanted, keys = comparable_keys(sample.frame[[name]], test.frame[[same]])
        lacking = sample.frame[name][~wanted.isin(keys)]
        if len(lacking):
            return ObstacleError(
                f"{test.name} lacks {len(lacking):,} of the {len(wanted):,} ids in {sample.name}, "
                f"such as {lacking.iloc[0]!r}. Name the right files with --test and --sample."
            )
    return ObstacleError(
        f"No column of {test.name} has the ids in {name!r} of {sample.name}, such as "
        f"{sample.frame[name].iloc[0]!r}. Name the test table's id columns with --id, or other "
        "files with --test and --sample."
    )
