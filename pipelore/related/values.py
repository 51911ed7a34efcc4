"""Compute a plan's columns for any rows of the main table. Each row's values are its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.related.aggregates import RunningTotals, SortedRows, last_of
from pipelore.related.keys import BETWEEN_PARTS, KeyIndex
from pipelore.related.plan import MAIN, ChildRows, Hop, Join, JoinPlan, Reference, TimeScale
from pipelore.tables.columns import Values, finite
from pipelore.tables.inference.variants import label_key

MICROSECONDS_PER_DAY = 86_400e6


class Lookups:
    """Reads columns for the rows of one frame, following lookups into the related `frames`."""

    def __init__(
        self,
        frame: pd.DataFrame,
        frames: Mapping[str, pd.DataFrame],
        indexes: dict[Hop, tuple[KeyIndex, np.ndarray]],
    ) -> None:
        self._frame, self._frames, self._indexes = frame, frames, indexes
        self._found: dict[tuple[Hop, ...], np.ndarray] = {}

    def __getitem__(self, wanted: Reference) -> pd.Series:
        if not (hops := wanted.hops):
            return self._frame[wanted.column]
        if hops not in self._found:
            index, rows = self._index(hops[-1])
            self._found[hops] = rows[index.find(self[Reference(hops[-1].column, hops[:-1])])]
        values = self._frames[hops[-1].table][wanted.column].array
        return pd.Series(values.take(self._found[hops], allow_fill=True))

    def _index(self, hop: Hop) -> tuple[KeyIndex, np.ndarray]:
        """The keys of a lookup table, and the row of each. The last row is -1, for no key."""
        if hop not in self._indexes:
            index = KeyIndex(keys := self._frames[hop.table][hop.key], hop.is_exact)
            if (has_key := index.codes >= 0).sum() > index.size:
                row = int((pd.Series(index.codes).duplicated() & has_key).argmax())
                key = str(keys.iloc[row]).replace(BETWEEN_PARTS, "+")
                raise PipeloreError(
                    f"The related table {hop.table!r} had one row for each {hop.key!r} in "
                    f"training, but row {row + 1} repeats {key!r}. Keep one."
                )
            rows = np.full(index.size + 1, -1)
            rows[index.codes[has_key]] = np.flatnonzero(has_key)
            self._indexes[hop] = index, rows
        return self._indexes[hop]


class SortedChild:
    """A child table, sorted so that the rows of any main row can be aggregated quickly."""

    def __init__(self, rows: ChildRows, table: Lookups) -> None:
        self._rows, self._table = rows, table
        self._indexes = [KeyIndex(table[each.child], each.is_exact) for each in rows.matches]
        codes = self._combined([index.codes for index in self._indexes])
        self._keys = pd.Index(pd.unique(codes[codes >= 0]))
        times = [on_scale(table[each.time], rows.scale) for each in rows.cutoffs]
        latest = np.max(times, axis=0) if times else np.zeros(len(codes))
        self.sorted = SortedRows(self._keys.get_indexer(codes), latest)
        self.unit = MICROSECONDS_PER_DAY if rows.scale in ("moment", "day") else 1.0
        self.totals: dict[Any, tuple[RunningTotals, Any]] = {}

    def slices(self, main: Lookups) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each main row's key and cutoff, and where its sorted rows start and end."""
        pairs = zip(self._indexes, self._rows.matches, strict=True)
        codes = self._keys.get_indexer(self._combined([i.find(main[m.main]) for i, m in pairs]))
        limits = np.full(len(codes), np.inf)
        for each in self._rows.cutoffs:
            own = on_scale(main[each.limit], self._rows.scale, each.margin_hours)
            limits = np.minimum(limits, own)
        codes = np.where(np.isnan(limits), -1, codes)
        return codes, limits, self.sorted.before(codes, -np.inf), self.sorted.before(codes, limits)

    def aggregate(self, join: Join, slices: tuple[np.ndarray, ...]) -> Values:
        (codes, limits, start, end), name = slices, join.aggregate
        since = start
        if name.endswith("in_window"):
            since = self.sorted.before(codes, limits - np.round(join.size * self.unit, 3))
        if join.source is None:
            return self._of_the_rows(name, limits, start, since, end)
        if (key := values_key(join)) not in self.totals:
            values, labels = self._values(join, join.source)
            self.totals[key] = RunningTotals(values[self.sorted.rows], self.sorted.codes), labels
        totals, labels = self.totals[key]
        with np.errstate(over="ignore", invalid="ignore"):
            found = finite(totals.aggregate(name, start, since, end, int(join.size)))
        if join.column.kind != "categorical":
            return found
        return pd.Categorical.from_codes(np.nan_to_num(found, nan=-1).astype(int), labels)

    def _combined(self, codes: list[np.ndarray]) -> np.ndarray:
        combined = np.zeros(len(codes[0]), dtype=np.int64)
        for index, own in zip(self._indexes, codes, strict=True):
            combined = np.where((combined < 0) | (own < 0), -1, combined * index.size + own)
        return combined

    def _of_the_rows(
        self, name: str, limits: np.ndarray, start: np.ndarray, since: np.ndarray, end: np.ndarray
    ) -> np.ndarray:
        if name.startswith("count"):
            return (end - since).astype(float)
        if name == "share_in_window":
            return (end - since) / np.where(end > start, end - start, np.nan)
        first = last_of(self.sorted.times, start, np.minimum(start + 1, end), np.nan)
        last = last_of(self.sorted.times, start, end, np.nan)
        if name == "mean_gap":
            return (last - first) / np.where(end > start + 1, end - start - 1, np.nan) / self.unit
        return (limits - (last if name == "time_since_last" else first)) / self.unit

    def _values(self, join: Join, source: Reference) -> tuple[np.ndarray, Any]:
        """The numbers to aggregate, and the labels for which they stand, if any."""
        values = self._table[source]
        if _counts_labels(join):
            is_label = isinstance(values.dtype, pd.CategoricalDtype)
            codes = values.cat.codes.to_numpy() if is_label else pd.factorize(values)[0]
            return np.where(codes < 0, np.nan, codes), values.cat.categories if is_label else None
        if join.category is None:
            return numbers_in(values), None
        labels = self._table[join.category].array
        is_it = labels.categories == join.label
        if not is_it.any():  # a newer table may spell it in another way
            is_it = np.array([label_key(e) == label_key(join.label) for e in labels.categories])
        has_it = np.append(is_it, np.nan)[labels.codes]
        if join.aggregate == "share_of_category":
            return has_it, None
        return np.where(has_it == 1, numbers_in(values), np.nan), None


class Joiner:
    """Joins parsed related `frames` to rows of the main table. It prepares each child once."""

    def __init__(self, frames: Mapping[str, pd.DataFrame]) -> None:
        self._frames = frames
        self._indexes: dict[Hop, tuple[KeyIndex, np.ndarray]] = {}
        self._children: dict[ChildRows, SortedChild] = {}

    def lookups(self, frame: pd.DataFrame) -> Lookups:
        return Lookups(frame, self._frames, self._indexes)

    def child(self, rows: ChildRows) -> SortedChild:
        if rows not in self._children:
            self._children[rows] = SortedChild(rows, self.lookups(self._frames[rows.table]))
        return self._children[rows]

    def columns(self, plan: JoinPlan, frame: pd.DataFrame, *, is_last: bool) -> pd.DataFrame:
        """The plan's columns for parsed main rows. For the last rows, nothing prepared is kept."""
        main, found = self.lookups(frame), dict[str, Any]()
        ordered = sorted(plan.joins, key=lambda join: (join.rows, str(values_key(join))))
        for name, joins in groupby(ordered, key=lambda join: join.rows):
            if not name:
                found |= {join.column.name: main[join.source] for join in joins if join.source}
                continue
            child = self.child(plan.children[name])
            slices = child.slices(main)
            for _, alike in groupby(joins, key=values_key):
                found |= {join.column.name: child.aggregate(join, slices) for join in alike}
                if is_last:
                    child.totals.clear()
            if is_last:
                del self._children[plan.children[name]]
        return pd.DataFrame({join.column.name: found[join.column.name] for join in plan.joins})


class RelatedCells:
    """Adds a plan's columns to unparsed rows, given how to `read` a related table's cells."""

    def __init__(self, plan: JoinPlan, read: Callable[[str], pd.DataFrame]) -> None:
        frames = {}
        for name in needed_tables(plan):
            with about_table(name):
                frames[name] = plan.parsed(name, read(name))
        self._plan, self._joiner = plan, Joiner(frames)

    def added_to(self, cells: pd.DataFrame) -> pd.DataFrame:
        main = self._plan.parsed(MAIN, cells)
        joined = self._joiner.columns(self._plan, main, is_last=False)
        own = cells.loc[:, ~cells.columns.isin(joined.columns)].reset_index(drop=True)
        both = pd.concat([own, joined], axis=1)
        both.attrs = cells.attrs
        return both


def needed_tables(plan: JoinPlan) -> list[str]:
    return [name for name, columns in plan.tables.items() if columns and name != MAIN]


@contextmanager
def about_table(name: str) -> Iterator[None]:
    """Say which related table an error is about."""
    try:
        yield
    except PipeloreError as error:
        raise type(error)(f"In the related table {name!r}: {error}") from error


def values_key(join: Join) -> Sequence[object]:
    """What the joins that share their running totals have in common."""
    return join.source, join.category, join.label, _counts_labels(join)


def _counts_labels(join: Join) -> bool:
    return join.aggregate == "distinct" or join.column.kind == "categorical"


def numbers_in(values: pd.Series) -> np.ndarray:
    """The values as floats. A label that is no number, such as `DNF` among places, is missing."""
    if values.dtype.kind == "f":
        return values.to_numpy()
    codes, found = pd.factorize(values)
    numbers = pd.to_numeric(np.asarray(found, dtype=object), errors="coerce")
    return np.append(finite(numbers.astype(float)), np.nan)[codes]


def on_scale(values: pd.Series, scale: TimeScale, margin_hours: int = 0) -> np.ndarray:
    """Times as floats, rounded down: microseconds for moments and days, or years, or numbers."""
    if values.dtype.kind == "M":
        moments = values.to_numpy() - np.timedelta64(margin_hours, "h")
    elif scale in ("year", "number"):
        return numbers_in(values)
    else:
        years = numbers_in(values) - 1970
        moments = np.datetime64("1970") + years.astype("timedelta64[Y]")
    if scale == "year":
        return np.where(np.isnat(moments), np.nan, moments.astype("M8[Y]").astype(float) + 1970)
    moments = moments.astype("M8[D]" if scale == "day" else "M8[us]").astype("M8[us]")
    return np.where(np.isnat(moments), np.nan, moments.astype(np.int64))
