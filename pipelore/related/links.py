"""Find which columns tie the tables together, from their values and names."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from itertools import combinations, product
from shlex import quote
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.errors import PipeloreError
from pipelore.related.cutoffs import time_columns
from pipelore.related.keys import encoded_keys
from pipelore.related.plan import MAIN, Hop
from pipelore.related.sources import LinkedTable, split_name, table_and_column
from pipelore.related.values import about_table
from pipelore.tables.inference.roles import is_named_like_key, words_of
from pipelore.tables.inference.spelling import as_floats, matches

_MANY_KEYS, _SOME_KEYS = 20, 5
_SPARSE = 0.05  # of the whole numbers in their range: few enough not to overlap by chance
_MOST_UNNAMED_KEYS = 1_000_000  # a larger set is compared only where the names agree


class Link(NamedTuple):
    table: str
    column: str
    other: str  # another related table, or `MAIN`
    other_column: str
    is_exact: bool = False

    def __str__(self) -> str:
        other = f"{self.other}.{self.other_column}" if self.other else self.other_column
        return f"{self.table}.{self.column}={other}"

    def hop_from(self, table: str) -> Hop:
        if table == self.table:
            return Hop(self.column, self.other, self.other_column, self.is_exact)
        return Hop(self.other_column, self.table, self.column, self.is_exact)


class _Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1  # only suggested
    LIKELY = 2  # taken if the table has no other
    PLAIN = 3


class _Keys(NamedTuple):
    distinct: pa.Array
    is_exact: bool
    density: float | None  # None unless they are numbers


class LinkFinder:
    """Parses the links that the user gives, and finds the others."""

    def __init__(self, tables: Mapping[str, LinkedTable]) -> None:
        self._tables = tables
        self._related = [name for name in tables if name != MAIN]
        self._keys: dict[tuple[str, str], _Keys] = {}
        self._times = {name: time_columns(table) for name, table in tables.items()}

    def given(self, written: str) -> Link:
        left, equals, right = written.partition("=")
        if not equals:
            raise PipeloreError(f"--link needs CHILD.COLUMN=COLUMN, not {written!r}.")
        table, column = table_and_column(left, self._related, "--link")
        other, other_column = MAIN, right
        if not self._tables[MAIN].has(right):
            names = {self._tables[MAIN].name: MAIN} | {name: name for name in self._related}
            other, other_column = split_name(right, names) or (self._tables[MAIN].name, right)
            other = names[other]
        if other == table:
            raise PipeloreError(f"--link {written!r} ties a table to itself. Name two tables.")
        with about_table(table):
            parts = self._tables[table].find_all(column)
        other_parts = self._tables[other].find_all(other_column)
        if len(parts) != len(other_parts):
            raise PipeloreError(f"--link {written!r} needs equally many columns on both sides.")
        links = [self._link(table, a, other, b) for a, b in zip(parts, other_parts, strict=True)]
        link = self._compound(links) if len(links) > 1 else links[0]
        if not self._shared(link):
            raise PipeloreError(f"--link {written!r} matches no row: the columns share no value.")
        return link

    def found(self, given: Sequence[Link]) -> list[Link]:
        """The links between tables that `given` does not tie to each other."""
        tied = [{link.table, link.other} for link in given]
        pairs = [(name, MAIN) for name in self._related] + list(combinations(self._related, 2))
        pairs = [pair for pair in pairs if set(pair) not in tied]
        judged = dict(each for pair in pairs for each in self._judged(*pair))
        links = [link for link, evidence in judged.items() if evidence == _Evidence.PLAIN]
        # Among dated tables, a row that has a main row's own keys is often its outcome.
        if not any(self._times.values()):
            links += filter(None, (self._pair_to_main(a) for a, b in pairs if b == MAIN))
        while unlinked := [n for n in self._related if n not in _reached([*given, *links])]:
            own = [link for link in judged if (link.table in unlinked) != (link.other in unlinked)]
            for name in unlinked:
                offered = [link for link in own if name in (link.table, link.other)]
                likely = [link for link in offered if judged[link] == _Evidence.LIKELY]
                # A related table's link to the main one needs no rival in a second hop.
                if len(likely := [link for link in likely if link.other == MAIN] or likely) == 1:
                    links += likely
                    break
            else:
                offered = [link for link in own if unlinked[0] in (link.table, link.other)]
                raise _no_link(unlinked[0], sorted(offered, key=lambda link: -judged[link]))
        # The finest keys first, as they say most about a row.
        return sorted(links, key=lambda link: -self._shared(link))

    def _pair_to_main(self, table: str) -> Link | None:
        """A link by two columns, if they are all the keys that it shares with the main table."""
        own, main = self._tables[table], self._tables[MAIN]
        names = [name for name in self._candidates(table) if main.has(name)]
        if len(names) != 2 or any(map(own.is_unique, names)) or own.frame.duplicated(names).any():
            return None
        link = self._compound([self._link(table, name, MAIN, main.find(name)) for name in names])
        wanted = self._keys_of(MAIN, link.other_column).distinct
        return link if self._shared(link) > len(wanted) / 2 else None

    def _compound(self, links: Sequence[Link]) -> Link:
        """One link by all the columns of `links`, which tie the same two tables."""
        tables, parts, others, other_parts, are_exact = zip(*links, strict=True)
        key = self._tables[tables[0]].add_key(parts, are_exact)
        other_key = self._tables[others[0]].add_key(other_parts, are_exact)
        return Link(tables[0], key, others[0], other_key, is_exact=True)

    def _judged(self, table: str, other: str) -> Iterator[tuple[Link, _Evidence]]:
        for column, other_column in product(self._candidates(table), self._candidates(other)):
            if evidence := self._evidence(Link(table, column, other, other_column)):
                yield self._link(table, column, other, other_column), evidence

    def _candidates(self, table: str) -> Iterator[str]:
        own = self._tables[table]
        for name, column in own.columns.items():
            first = own.frame[name].iloc[:1_000]
            is_measured = column.kind == "numeric" and (first % 1 > 0).any()
            if column.kind != "boolean" and not is_measured:
                yield name

    def _evidence(self, link: Link) -> _Evidence:
        ends = [(link.table, link.column), (link.other, link.other_column)]
        a, b = self._tables[link.table], self._tables[link.other]
        unique = [(name, column) for name, column in ends if self._tables[name].is_unique(column)]
        is_same = _stem(link.column) == _stem(link.other_column) != "" and (
            is_named_like_key(link.column) == is_named_like_key(link.other_column) or bool(unique)
        )
        is_named = _names(link.column, b, link.other_column) or _names(
            link.other_column, a, link.column
        )
        is_key = is_named_like_key(link.column) or is_named_like_key(link.other_column)
        # The main table again would only be joined to itself, row by row.
        if (a.id == b.id and unique) or (link.other != MAIN and not unique):
            return _Evidence.NONE
        if any(column in self._times[name] for name, column in ends):
            # A calendar has one row for each day. Other times are cutoffs, and not keys.
            is_calendar = is_same and ends[0] in unique and ends[1] not in unique
            is_calendar = is_calendar and link.other == MAIN and self._shared(link) > 0
            return _Evidence.LIKELY if is_calendar else _Evidence.NONE
        if not (is_same or is_named):
            kinds = {a.columns[link.column].kind, b.columns[link.other_column].kind}
            is_huge = any(len(self._tables[name].frame) > _MOST_UNNAMED_KEYS for name, _ in unique)
            if is_huge or kinds & {"text", "date", "image"} or (not unique and "numeric" in kinds):
                return _Evidence.NONE
        keys = [self._keys_of(*end) for end in ends]
        shared, sizes = self._shared(link), [len(each.distinct) for each in keys]
        overlap = shared / max(1, min(sizes))
        if overlap < (0.2 if is_key and is_same else 0.5 if is_same or is_named else 0.8):
            return _Evidence.POSSIBLE if shared and is_key and is_same else _Evidence.NONE
        # Text, or numbers that are few for their range, do not agree by chance.
        is_telling = all(each.density is None or each.density < _SPARSE for each in keys)
        is_first = any(column == next(iter(self._tables[name].columns)) for name, column in unique)
        if is_named or (is_same and unique and (is_key or is_first or is_telling)):
            return _Evidence.PLAIN
        if is_same and is_key:
            tables = (each for each in self._tables.values() if each.has(link.column))
            has_a_table = any(each.is_unique(each.find(link.column)) for each in tables)
            return _Evidence.PLAIN if has_a_table or shared >= _MANY_KEYS else _Evidence.LIKELY
        if is_telling and unique and shared >= _SOME_KEYS:
            return _Evidence.PLAIN
        if is_telling and shared >= (_SOME_KEYS if is_same else _MANY_KEYS):
            is_text = all(each.density is None for each in keys)
            return _Evidence.LIKELY if is_text else _Evidence.POSSIBLE
        if is_same:
            return (
                _Evidence.LIKELY
                if unique and min(sizes) >= _MANY_KEYS and sizes[0] == shared
                else _Evidence.POSSIBLE
            )
        return self._of_small_numbers(link, shared, sizes) if unique else _Evidence.NONE

    def _of_small_numbers(self, link: Link, shared: int, sizes: list[int]) -> _Evidence:
        """Judge numbers under different names, such as `orders.customer_id` and the main `id`."""
        if not (is_named_like_key(link.other_column) and shared >= max(sizes) / 2):
            return _Evidence.NONE
        if self._tables[link.table].is_unique(link.column):
            is_likely = shared == max(sizes) and not _stem(link.column)
        else:
            others = (table for name, table in self._tables.items() if name != link.table)
            is_likely = shared == sizes[0] and not any(each.has(link.column) for each in others)
        is_likely = is_likely and is_named_like_key(link.column) and not _stem(link.other_column)
        return _Evidence.LIKELY if is_likely and link.other == MAIN else _Evidence.POSSIBLE

    def _link(self, table: str, column: str, other: str, other_column: str) -> Link:
        ends = self._keys_of(table, column), self._keys_of(other, other_column)
        return Link(table, column, other, other_column, any(end.is_exact for end in ends))

    def _shared(self, link: Link) -> int:
        ends = self._keys_of(link.table, link.column), self._keys_of(link.other, link.other_column)
        few, many = sorted((end.distinct for end in ends), key=len)
        return pc.is_in(many, few).true_count

    def _keys_of(self, table: str, column: str) -> _Keys:
        own = self._tables[table]
        if (table, column) not in self._keys and column not in own.columns:
            # A compound key, whose parts have one spelling already.
            distinct = encoded_keys(own.frame[column], is_exact=True)[1]
            self._keys[table, column] = _Keys(distinct, True, None)
        if (table, column) not in self._keys:
            values, parsed = own.frame[column], own.columns[column]
            distinct, density = encoded_keys(values, is_exact=False)[1], None
            # `aB` and `Ab` are two keys where each has a row, or the reader keeps them apart.
            is_kept_apart = parsed.kind == "categorical" and not parsed.merges_variants
            is_exact = (is_kept_apart or own.is_unique(column)) and len(distinct) < values.nunique()
            if len(distinct) and matches(distinct, r"-?\d+").all():
                density = len(distinct) / (np.ptp(as_floats(distinct)) + 1)
            self._keys[table, column] = _Keys(distinct, is_exact, density)
        return self._keys[table, column]


def _stem(name: str) -> str:
    """A name without its case, its spacing and a word such as `id`."""
    letters = "".join(filter(str.isalnum, name)).casefold()
    words = words_of(name)
    if is_named_like_key(name):
        return letters.removeprefix("id") if words[0] == "id" else letters.removesuffix(words[-1])
    return letters


def _names(column: str, table: LinkedTable, key: str) -> bool:
    """Whether `column`, such as `home_team_id`, is named for `table`, and `key` is its key."""
    name = _stem(table.name)
    singulars = {name, name.removesuffix("s"), name.removesuffix("es"), name[:-3] + "y"}
    stem, is_key = _stem(column), is_named_like_key(column)
    if not any(
        len(one) > 2 and (stem == one or (is_key and stem.endswith(one))) for one in singulars
    ):
        return False
    keys = [each for each in table.columns if _stem(each) in ("", *singulars)]
    own = [each for each in keys if table.is_unique(each)] or list(table.columns)[:1]
    return key in own and table.is_unique(key) and not table.has(column)


def _reached(links: Sequence[Link]) -> set[str]:
    """The tables within two hops of the main one."""
    ends = [{link.table, link.other} for link in links]
    near = {MAIN}.union(*(pair for pair in ends if MAIN in pair))
    return near.union(*(pair for pair in ends if pair & near))


def _no_link(table: str, offered: Sequence[Link]) -> PipeloreError:
    if not offered:
        return PipeloreError(
            f"Nothing links the related table {table!r} to the main table within two hops. Name "
            f"its key and the main table's with --link {quote(f'{table}.COLUMN=COLUMN')}."
        )
    options = " or ".join(f"--link {quote(str(link))}" for link in offered[:4])
    return PipeloreError(
        f"The values do not show plainly how the related table {table!r} is linked. Pass "
        f"{options}, or name other columns in that way."
    )
