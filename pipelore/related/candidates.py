"""The columns worth joining, the most promising first, within a budget of rows and cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pipelore.related.cutoffs import spelt
from pipelore.related.links import Link
from pipelore.related.paths import ChildPath
from pipelore.related.plan import AGGREGATES, MAIN, ChildRows, Hop, Join, Match, Reference
from pipelore.related.sources import LinkedTable
from pipelore.related.values import Joiner, Lookups, numbers_in, values_key
from pipelore.tables.columns import Column
from pipelore.tables.inference.roles import is_named_like_key, words_of
from pipelore.tables.names import folded

# Candidates come in tiers. The first three may become ordinary features.
LOOKUPS, COUNTS, CORE, _FIRST, _SECOND, _SHARED = range(6)
_MOST_COLUMNS, _MOST_CELLS = 500, 30_000_000
_MOST_CHILD_ROWS = 250_000_000  # summed over all passes through a child
_PASSES_TO_SORT, _PASSES_TO_GATHER = 5, 3
_ROWS_PER_KEY = 10
_OWN_PASS = ("min", "max", "std", "distinct", "commonest")
_FEW_LABELS, _RANKS = 50, ("commonest", "2nd commonest", "3rd commonest")
_OF_CODES = {"code", "no", "zip", "sku", "upc", "ean", "isbn"}
_DAYS = (1 / 24, 1, 7, 30, 90, 365, 1095, 3650)
_STEPS = tuple(step * 10**power for power in range(12) for step in (1, 3))


class JoinCandidate(NamedTuple):
    tier: int
    place: float  # of its source in its table, so that the tables take turns
    join: Join


@dataclass
class Candidates:
    """Proposes joins. `children` collects the child rows that they name."""

    tables: Mapping[str, LinkedTable]
    links: Sequence[Link]
    targets: frozenset[str]  # their folded names
    joiner: Joiner
    main: Lookups

    def __post_init__(self) -> None:
        self.children: dict[str, ChildRows] = {}
        self.withheld: dict[str, None] = {}  # the columns that are named as the target is
        ends = (end for e in self.links for end in ((e.table, e.column), (e.other, e.other_column)))
        self._keys = set(ends)

    def of_lookup(self, hops: tuple[Hop, ...], by: str) -> Iterator[JoinCandidate]:
        table = self.tables[hops[-1].table]
        own_key = table.columns_in(hops[-1].key)
        for place, column in enumerate(self._readable(table, is_timed=False)):
            is_id = (table.name, column.name) in self._keys and is_named_like_key(column.name)
            if column.name not in own_key and column.kind != "identifier" and not is_id:
                named = _named(f"{table.name}.{column.name}{by}", column)
                yield JoinCandidate(
                    LOOKUPS, place, Join(named, "lookup", Reference(column.name, hops))
                )

    def has_rows(self, path: ChildPath) -> bool:
        """Whether any main row has a row there before its cutoff."""
        _, _, start, end = self.joiner.child(path.rows).slices(self.main)
        return bool((end > start).any())

    def of_child(
        self, path: ChildPath, by: str, lookups: Sequence[tuple[Hop, ...]]
    ) -> Iterator[JoinCandidate]:
        rows, child = path.rows, self.joiner.child(path.rows)
        _, limits, start, end = child.slices(self.main)
        has_rows = end > start
        # No choice below may depend on the rows that come after every cutoff.
        past = np.sort(child.sorted.rows[child.sorted.times < limits[has_rows].max()])
        sample = self.tables[rows.table].frame.iloc[past[:: 1 + len(past) // 100_000]]
        numbers, labels, codes = self._sources(path, self.joiner.lookups(sample))
        first, last = child.sorted.times[start[has_rows]], child.sorted.times[end[has_rows] - 1]
        ages = [(limits[has_rows] - each) / child.unit for each in (last, first)]
        windows = _windows(rows, *ages) if rows.cutoffs and not path.is_single else []
        make = self._maker(path, rows, by)
        yield make(COUNTS, 0, "count")
        if rows.cutoffs:
            yield make(COUNTS, 0, "time_since_last")
        if path.is_single:
            yield from (make(LOOKUPS, at, "latest", each) for at, each in enumerate(numbers))
            yield from (
                make(LOOKUPS, at, "latest", e, is_label=True) for at, e in enumerate(labels)
            )
            return
        if rows.cutoffs:
            yield from (make(_FIRST, 0, each) for each in ("time_since_first", "mean_gap"))
        for size in windows:
            yield make(_FIRST, 0, "count_in_window", size=size)
            yield make(_SECOND, 0, "share_in_window", size=size)
        for at, source in enumerate(numbers):
            yield make(CORE, at, "mean", source)
            yield from (make(_FIRST, at, each, source) for each in ("sum", "max"))
            yield from (make(_SECOND, at, each, source) for each in ("min", "std"))
            if rows.cutoffs:
                yield make(CORE, at, "latest", source)
                yield make(_FIRST, at, "mean_of_latest", source, size=3)
                yield make(_FIRST, at, "mean_of_latest", source, size=10)
                yield make(_SECOND, at, "trend", source, size=3)
            for size in windows:
                yield make(_SECOND, at, "mean_in_window", source, size=size)
                yield make(_SECOND, at, "sum_in_window", source, size=size)
        for at, source in enumerate([*labels, *codes]):
            yield make(_FIRST, at, "distinct", source)
        for at, (source, common) in enumerate(labels.items()):
            has_few = len(common) <= _FEW_LABELS
            yield make(_FIRST if has_few else _SECOND, at, "commonest", source, is_label=True)
            if rows.cutoffs and has_few:
                yield make(CORE, len(numbers) + at, "latest", source, is_label=True)
            for rank, label in zip(_RANKS, common, strict=False):
                chosen = {"category": source, "label": label, "rank": rank}
                yield make(
                    _FIRST if has_few else _SECOND, at, "share_of_category", source, **chosen
                )
                for number in numbers[: 2 * has_few]:
                    for each in ("sum_by_category", "mean_by_category") if number != source else ():
                        yield make(_SECOND, at + 2, each, number, **chosen)
        for match in islice(self._shared_attributes(path, lookups), 3):
            alike = replace(rows, matches=(*rows.matches, match))
            make = self._maker(path, alike, f"{by} with the same {match.main.column}")
            yield make(_SHARED, 0, "count")
            for at, source in enumerate(numbers[:3]):
                yield make(_SHARED, at, "mean", source)

    def _maker(self, path: ChildPath, rows: ChildRows, by: str) -> Any:
        """A function that makes the candidates over `rows`, with names that end in `by`."""
        key = f"{path.table}{by}"
        while self.children.setdefault(key, rows) != rows:
            key += "'"
        # A key that many main rows share says less about each, so its columns come later.
        keys = self.main[rows.matches[0].main]
        pace = max(1.0, len(keys) / max(1, keys.nunique()) / _ROWS_PER_KEY)
        units = {"year": "years", "number": "time"}.get(rows.scale, "days")

        def make(
            tier: int,
            place: int,
            aggregate: str,
            source: Reference | None = None,
            *,
            is_label: bool = False,
            rank: str = "",
            **more: Any,
        ) -> JoinCandidate:
            join = Join(Column("", "numeric"), aggregate, source, key, **more)
            table = self.tables[source.table(rows.table) if source else path.table]
            what = f"{table.name}.{source.column}" if source else table.name
            name = AGGREGATES[aggregate].format(
                source=what if table.name == path.table else f"{what} in {path.table}",
                units=units,
                size=join.size,
                window=_in_words(join.size, units),
                category=join.category and join.category.column,
                rank=rank,
            )
            like = table.columns[source.column] if source and is_label else join.column
            join = replace(join, column=_named(name + by, like))
            return JoinCandidate(tier, (1 + place) * pace**0.5, join)

        return make

    def _readable(self, table: LinkedTable, *, is_timed: bool) -> Iterator[Column]:
        for name, column in table.columns.items():
            if name in table.unused:
                continue
            if folded(name) in self.targets and not is_timed:
                self.withheld[f"{table.name}.{name}"] = None
            else:
                yield column

    def _sources(
        self, path: ChildPath, sample: Lookups
    ) -> tuple[list[Reference], dict[Reference, list[str]], list[Reference]]:
        """A child's numbers, its categories with their labels by frequency, and its other keys."""
        numbers, labels, codes = [], {}, []
        for hops in path.reaches:
            table = self.tables[hops[-1].table if hops else path.rows.table]
            times = {each.time for each in path.rows.cutoffs}
            # A lookup without a cutoff is not made safe by the cutoff of the child.
            is_timed = bool(times) and (not hops or any(each.hops == hops for each in times))
            matched = path.rows.matches[0].child
            keys = [hops[-1].key] if hops else []
            keys += [matched.column] if matched.hops == hops else []
            own_keys = {name for key in keys for name in table.columns_in(key)}
            for column in self._readable(table, is_timed=is_timed):
                name, source = column.name, Reference(column.name, hops)
                # A row's other dates, such as that of delivery, may lie after the cutoff.
                if name in own_keys or source in times or column.kind in ("date", "text", "image"):
                    continue
                values = sample[source].dropna()
                is_code = _is_named_as_a_code(name) or (table.name, name) in self._keys
                if column.kind == "categorical" and (table.name, name) not in self._keys:
                    counts = values.value_counts(sort=False).sort_values(
                        ascending=False, kind="stable"
                    )
                    labels[source] = counts.index[counts > 0].tolist()
                    if not is_code and not column.digits and _are_mostly_numbers(values):
                        numbers.append(source)
                elif is_code or column.kind == "identifier":
                    codes += [] if table.is_unique(name) else [source]
                else:
                    numbers.append(source)
        # Earlier values of the target are likely to say most.
        numbers.sort(key=lambda source: folded(source.column) not in self.targets)
        return numbers, labels, codes

    def _shared_attributes(
        self, path: ChildPath, lookups: Sequence[tuple[Hop, ...]]
    ) -> Iterator[Match]:
        """The categories that both a child's row and a main row have, such as a film's genre."""
        main, used = self.tables[MAIN], path.rows.matches[0]
        for hops in sorted(path.reaches, key=len, reverse=True):
            table = self.tables[hops[-1].table if hops else path.rows.table]
            ours = [each for each in lookups if each[-1].table == table.name] if hops else [()]
            for name, column in table.columns.items():
                is_label = column.kind == "categorical" or (not hops and is_named_like_key(name))
                if not ours or not is_label or name in table.unused or table.is_unique(name):
                    continue
                if hops or (main.has(name) and main.find(name) not in main.unused):
                    match = Match(
                        Reference(name, hops), Reference(name if hops else main.find(name), ours[0])
                    )
                    if match.child != used.child and folded(name) not in self.targets:
                        yield match


def affordable(
    candidates: Sequence[JoinCandidate],
    children: Mapping[str, ChildRows],
    tables: Mapping[str, LinkedTable],
) -> list[JoinCandidate]:
    """The first candidates that fit the budget, which counts rows and so is the same everywhere."""
    most = min(_MOST_COLUMNS, max(20, _MOST_CELLS // len(tables[MAIN].frame)))
    chosen: list[JoinCandidate] = []
    done: set[object] = set()
    spent = 0

    def order(each: JoinCandidate) -> tuple[int, float]:
        # Shared attributes are few, and would never get a turn after a wide child's columns.
        return (_FIRST, each.place + 2) if each.tier == _SHARED else each[:2]

    for candidate in sorted(candidates, key=order):
        join, cost = candidate.join, 0
        steps: dict[object, int] = {join.rows: _PASSES_TO_SORT}
        if join.source:
            steps[join.rows, values_key(join)] = _PASSES_TO_GATHER
            steps[join.rows, values_key(join), join.aggregate] = join.aggregate in _OWN_PASS
        if join.rows:
            passes = sum(count for step, count in steps.items() if step not in done)
            cost = passes * len(tables[children[join.rows].table].frame)
        if len(chosen) < most and (spent + cost <= _MOST_CHILD_ROWS or candidate.tier == COUNTS):
            chosen.append(candidate)
            done |= set(steps)
            spent += cost
    return chosen


def by_words(reference: Reference) -> str:
    """The end of a name that tells one link to a table from its others."""
    return f" by {spelt(reference)}"


def _named(name: str, like: Column) -> Column:
    """A column for values that are parsed already."""
    return Column(name, like.kind, labels=like.labels, merges_variants=like.merges_variants)


def _is_named_as_a_code(name: str) -> bool:
    return is_named_like_key(name) or bool(_OF_CODES & set(words_of(name)[-1:]))


def _are_mostly_numbers(labels: pd.Series) -> bool:
    return len(labels) > 0 and np.isfinite(numbers_in(labels)).mean() >= 0.7


def _windows(rows: ChildRows, to_last: np.ndarray, to_first: np.ndarray) -> list[float]:
    """Up to three windows: long enough to hold a row often, and shorter than most histories."""
    shortest, longest = np.quantile(to_last, 0.25), np.quantile(to_first, 0.75)
    ladder = _DAYS if rows.scale in ("moment", "day") else _STEPS
    fitting = [size for size in ladder if max(shortest, longest / 100) <= size < longest]
    return sorted({fitting[at] for at in (0, len(fitting) // 2, -1)}) if fitting else []


def _in_words(size: float, units: str) -> str:
    if units == "time":
        return f"{size:,.0f}"
    return "hour" if size < 1 else units[:-1] if size == 1 else f"{size:,.0f} {units}"
