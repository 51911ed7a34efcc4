"""How to compute the joined columns, as plain data. A model stores it, and not the tables."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from pipelore.related.keys import CompoundKey
from pipelore.tables.columns import Column, parse_columns

MAIN = ""  # stands for the main table among the names of tables

# Each with the pattern of its columns' names.
AGGREGATES = {
    "lookup": "{source}",
    "count": "count of {source}",
    "count_in_window": "count of {source} in the last {window}",
    "share_in_window": "share of {source} in the last {window}",
    "time_since_last": "{units} since the last of {source}",
    "time_since_first": "{units} since the first of {source}",
    "mean_gap": "mean {units} between {source}",
    "sum": "sum of {source}",
    "mean": "mean of {source}",
    "min": "min of {source}",
    "max": "max of {source}",
    "std": "std of {source}",
    "distinct": "count of distinct {source}",
    "commonest": "commonest {source}",
    "latest": "latest {source}",
    "mean_of_latest": "mean of the last {size:g} {source}",
    "sum_in_window": "sum of {source} in the last {window}",
    "mean_in_window": "mean of {source} in the last {window}",
    "trend": "mean of the last {size:g} {source} less the mean of all",
    "share_of_category": "share of {source} with its {rank} label",
    "sum_by_category": "sum of {source} where {category} has its {rank} label",
    "mean_by_category": "mean of {source} where {category} has its {rank} label",
}

TimeScale = Literal["moment", "day", "year", "number"]


@dataclass(frozen=True)
class Hop:
    """A step from a column to the rows of `table` whose `key` has the same value."""

    column: str
    table: str
    key: str
    is_exact: bool = False  # whether letter case and leading zeros tell keys apart


@dataclass(frozen=True)
class Reference:
    """A column of a table, or of the table to which some lookups lead from it."""

    column: str
    hops: tuple[Hop, ...] = ()

    def after(self, *hops: Hop) -> "Reference":
        return Reference(self.column, (*hops, *self.hops))

    def table(self, start: str) -> str:
        return self.hops[-1].table if self.hops else start

    def uses(self, start: str) -> Iterator[tuple[str, str]]:
        """Each table and column that it reads."""
        for hop in self.hops:
            yield from ((start, hop.column), (hop.table, hop.key))
            start = hop.table
        yield start, self.column


@dataclass(frozen=True)
class Match:
    """A key in a child table, and the key in the main table that it must equal."""

    child: Reference
    main: Reference
    is_exact: bool = False


@dataclass(frozen=True)
class Cutoff:
    """A child's row is read only if its `time` is before the main row's `limit`."""

    time: Reference
    limit: Reference
    scale: TimeScale  # of the child's times, to which the limit is rounded down
    margin_hours: int = 0  # by which the limit is moved back, for an unknown time zone


@dataclass(frozen=True)
class ChildRows:
    """Which rows of `table` belong to a row of the main table."""

    table: str
    matches: tuple[Match, ...]
    cutoffs: tuple[Cutoff, ...] = ()

    @property
    def scale(self) -> TimeScale:
        """The coarsest scale among its cutoffs."""
        scales: list[TimeScale] = ["moment", "day", "year", "number"]
        return max((each.scale for each in self.cutoffs), key=scales.index, default="number")


@dataclass(frozen=True)
class Join:
    """One joined column."""

    column: Column
    aggregate: str
    source: Reference | None = None  # None where the rows themselves are counted or timed
    rows: str = ""  # a key of the plan's `children`; none for a lookup
    size: float = 0  # a number of rows, or a window in days, years or the times' own unit
    category: Reference | None = None
    label: str = ""  # a cell's value, so never a part of the name


@dataclass(frozen=True)
class JoinPlan:
    tables: dict[str, tuple[Column, ...]]  # how to parse each table, the main one too
    children: dict[str, ChildRows]
    joins: tuple[Join, ...]
    compound_keys: dict[str, tuple[CompoundKey, ...]] = field(default_factory=dict)  # by table

    def parsed(self, table: str, cells: pd.DataFrame) -> pd.DataFrame:
        """The columns that are read of a table, and its compound keys."""
        frame = parse_columns(self.tables[table], cells)
        for key in self.compound_keys.get(table, ()):
            frame[key.name] = key.values(frame)
        return frame

    def only(self, names: Collection[str]) -> "JoinPlan":
        """The plan for these columns alone. A table that they do not read keeps no column."""
        joins = tuple(join for join in self.joins if join.column.name in names)
        children = {join.rows: self.children[join.rows] for join in joins if join.rows}
        read = [(self.start_of(j), each) for j in joins for each in (j.source, j.category) if each]
        for rows in children.values():
            pairs = [(each.child, each.main) for each in rows.matches]
            for child, main in (*pairs, *((each.time, each.limit) for each in rows.cutoffs)):
                read += [(rows.table, child), (MAIN, main)]
        used = {use for start, reference in read for use in reference.uses(start)}
        keys = {
            name: tuple(key for key in own if (name, key.name) in used)
            for name, own in self.compound_keys.items()
        }
        used |= {(name, part) for name, own in keys.items() for key in own for part in key.parts}
        tables = {
            name: tuple(column for column in columns if (name, column.name) in used)
            for name, columns in self.tables.items()
        }
        return JoinPlan(tables, children, joins, keys)

    def start_of(self, join: Join) -> str:
        return self.children[join.rows].table if join.rows else MAIN

    def source_of(self, join: Join) -> str:
        """What a column is made from, such as `orders.amount`, or `orders` for a count."""
        start = self.start_of(join)
        return f"{join.source.table(start)}.{join.source.column}" if join.source else start
