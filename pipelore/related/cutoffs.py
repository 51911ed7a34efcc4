"""Find the time before which a related table's rows may be read, or refuse to guess it."""

from collections.abc import Mapping, Sequence
from shlex import quote

import numpy as np

from pipelore.errors import PipeloreError, listed, unknown_name
from pipelore.related.plan import MAIN, Cutoff, Hop, Reference, TimeScale
from pipelore.related.sources import LinkedTable, split_name, table_and_column
from pipelore.related.values import Lookups, about_table, numbers_in, on_scale
from pipelore.tables.inference.decision import kind_option
from pipelore.tables.inference.roles import is_named_like_key, may_be_serials, words_of
from pipelore.tables.names import clean_names, folded, locate

NO_CUTOFF = "none"
_OF_BIRTH = {"birth", "birthday", "birthdate", "birthyear", "born", "dob"}
_OF_YEARS = {"year", "yr", "season"}
_OF_TIMES = {"time", "t", "ts", "day", "week", "month", "quarter", "period", "step", "epoch"}
_ENDS_OF_TIMES = {"timestamp", "datetime", "date", "at"}
_FILLERS = {"id", "no", "num", "number", "index", "event", "unix"}
_YEARS = (1000, 2200)
_RANGES_OF_TIMES = ((1900, 2100), (6e8, 2.5e9), (6e11, 2.5e12))
_WIDEST_OFFSET = 14  # hours between a local time and UTC


def time_columns(table: LinkedTable, *, plainly: bool = False) -> list[str]:
    """The columns that may say when a row happened: dates, and others that are named as times.

    Numbers such as `order_day` or `wait_time` may be durations, so they are not `plainly` times.
    """

    def is_time(name: str) -> bool:
        words = [word for word in words_of(name) if word not in _FILLERS] or [""]
        if _OF_BIRTH & set(words) or table.columns[name].kind == "date":
            return not _OF_BIRTH & set(words)
        if _OF_YEARS & set(words) and _scale_of(table, name) == "year":
            return True
        if words[-1] in _ENDS_OF_TIMES:  # even if its cells could not be read as dates
            return table.columns[name].kind not in ("boolean", "constant")
        is_named = words[-1] in _OF_TIMES and (len(words) == 1 or not plainly)
        return is_named and _scale_of(table, name) is not None

    return list(filter(is_time, table.columns))


class CutoffFinder:
    """Parses the cutoffs that the user gives, and finds the others."""

    def __init__(
        self,
        tables: Mapping[str, LinkedTable],
        lookups: Mapping[str, Sequence[Hop]],
        given: Sequence[str],
        time: str | None,
    ) -> None:
        """`lookups` lead from each table to single rows of others. `time` is that of `--time`."""
        self._tables, self._lookups, self._time = tables, lookups, time
        self._times = {name: time_columns(table) for name, table in tables.items()}
        self._plain = {name: time_columns(table, plainly=True) for name, table in tables.items()}
        for name, own in tables.items():
            if name != MAIN:
                unnamed = (e for e in own.columns if e not in self._times[name])
                self._times[name] += [e for e in unnamed if _may_count_time(own, e)]
            if time and own.has(time):
                for times in (self._times, self._plain):
                    times[name] = list(dict.fromkeys([*times[name], own.find(time)]))
        self.given: dict[str, Cutoff | None] = {}
        for table, cutoff in map(self._parsed, given):
            if self.given.setdefault(table, cutoff) != cutoff:
                raise PipeloreError(f"--cutoff is given twice for {table!r}. Keep one.")

    def times_of(self, table: str, *hops: Hop) -> list[Reference]:
        """A table's possible times or, where it is looked up by `hops`, its plain ones."""
        return [Reference(name, hops) for name in (self._plain if hops else self._times)[table]]

    def limits(self) -> list[Reference]:
        return [Reference(self._time)] if self._time else self.times_of(MAIN)

    def of_events(self, table: str, times: Sequence[Reference]) -> Cutoff:
        """The cutoff of a table whose rows happened at one of `times`, if that is plain."""
        times, limits = self._finest(table, times), self.limits()
        if not limits:  # both may be dated by one table, as entries and results are by races
            ends = {(time.table(table), time.column) for time in times}
            reached = (e for hop in self._lookups[MAIN] for e in self.times_of(hop.table, hop))
            limits = [each for each in reached if (each.table(MAIN), each.column) in ends]
        fitting = [each for each in limits if self._cutoff(table, times[0], each)]
        pairs = [
            (t, each) for t in times for each in fitting if folded(t.column) == folded(each.column)
        ]
        is_named = bool(pairs)
        pairs = pairs or [(time, each) for time in times for each in self._finest(MAIN, fitting)]
        if len(pairs) == 1 and self._is_filled(pairs[0][1]):
            [(time, limit)] = pairs
            is_plain = is_named or (self._is_plain(table, time) and self._is_plain(MAIN, limit))
            if is_plain and (cutoff := self._cutoff(table, time, limit)):
                return cutoff
        return self._refuse(table, times, pairs)

    def of_lookup(self, hops: tuple[Hop, ...], main: Lookups) -> Cutoff | None:
        """The cutoff of a table with one row for each key. It needs none if no date is to come."""
        if (table := hops[-1].table) in self.given:
            return self.given[table]

        def is_later(time: Reference, limit: Reference) -> bool:
            if (cutoff := self._cutoff(table, time, limit)) is None:
                return False
            own = on_scale(main[time.after(*hops)], cutoff.scale)
            return bool((own > on_scale(main[limit], cutoff.scale)).any())

        times = [time for time in self.times_of(table) if self._is_plain(table, time)]
        pairs = [
            (time, limit) for time in times for limit in self.limits() if is_later(time, limit)
        ]
        if not pairs:
            return None
        if len(times) == 1 and not self._tables[table].frame[times[0].column].hasnans:
            return self.of_events(table, times)
        return self._refuse(table, [time for time, _ in pairs], pairs)

    def _refuse(
        self, table: str, times: Sequence[Reference], pairs: Sequence[tuple[Reference, Reference]]
    ) -> Cutoff:
        entries = [f"{table}.{spelt(time)}={spelt(limit)}" for time, limit in pairs[:4]]
        entries = entries or [f"{table}.{spelt(times[0])}=COLUMN"]
        names = listed(list(dict.fromkeys(map(spelt, times))))
        options = " or ".join(f"--cutoff {quote(entry)}" for entry in entries)
        own, hint = self._tables[times[0].table(table)], ""
        if not pairs and _may_count_days(own, times[0].column):
            option = kind_option(f"{own.name}.{times[0].column}", "date:serial")
            hint = f" If those are a spreadsheet's day numbers, pass {option}."
        raise PipeloreError(
            f"The related table {table!r} has times in {names}, and it is not plain which of its "
            "rows were known at the time of each main row. "
            f"Pass {options} to read only the rows before that column's time. If all were known, "
            f"pass --cutoff {quote(f'{table}={NO_CUTOFF}')}.{hint}"
        )

    def _parsed(self, written: str) -> tuple[str, Cutoff | None]:
        left, equals, right = written.partition("=")
        related = [name for name in self._tables if name != MAIN]
        if not equals:
            raise PipeloreError(
                f"--cutoff needs CHILD.COLUMN=COLUMN or CHILD=none, not {written!r}."
            )
        if folded(right) == NO_CUTOFF and not self._tables[MAIN].has(right):
            if (place := locate(clean_names([left]), related)[0]) is not None:
                return related[place], None
            if found := split_name(left, related):
                return found[0], None
            raise unknown_name("related table", left.strip(), related)
        table, column = table_and_column(left, related, "--cutoff")
        with about_table(table):
            time = self._reference(table, column)
        limit = self._reference(MAIN, right)
        if cutoff := self._cutoff(table, time, limit):
            return table, cutoff
        kinds = [
            self._tables[r.table(t)].columns[r.column].kind
            for t, r in ((table, time), (MAIN, limit))
        ]
        raise PipeloreError(
            f"--cutoff {written!r} needs two dates, two numbers, or a date and a year, but these "
            f"are {kinds[0]} and {kinds[1]}. Correct the cells, or give a kind with --kind."
        )

    def _reference(self, table: str, written: str) -> Reference:
        """A column of `table`, or `races.date` for one of a table that it looks up."""
        own, hops = self._tables[table], {hop.table: hop for hop in self._lookups[table]}
        if own.has(written) or not (found := split_name(written, [*hops, own.name])):
            return Reference(own.find(written))
        if found[0] not in hops:
            return Reference(own.find(found[1]))
        return Reference(self._tables[found[0]].find(found[1]), (hops[found[0]],))

    def _cutoff(self, table: str, time: Reference, limit: Reference) -> Cutoff | None:
        """None if the two cannot be compared."""
        ends = (self._tables[time.table(table)], time), (self._tables[limit.table(MAIN)], limit)
        scale, other = (_scale_of(own, each.column) for own, each in ends)
        columns = [own.columns[each.column] for own, each in ends]
        are_dates = [column.kind == "date" for column in columns]
        if scale is None or other is None or (any(are_dates) and "number" in (scale, other)):
            return None
        is_unsure = all(are_dates) and columns[0].is_zoned != columns[1].is_zoned
        # Two plain dates are days of one calendar, whatever zone a format gave to one of them.
        margin = _WIDEST_OFFSET if is_unsure and "moment" in (scale, other) else 0
        return Cutoff(time, limit, "number" if other == "number" else scale, margin)

    def _finest(self, table: str, times: Sequence[Reference]) -> list[Reference]:
        """The dates among `times`, or else the years, or else all. Plain times go first."""
        times = [time for time in times if self._is_plain(table, time)] or times
        scales = [_scale_of(self._tables[each.table(table)], each.column) for each in times]
        for wanted in (("moment", "day"), ("year",)):
            if found := [t for t, scale in zip(times, scales, strict=True) if scale in wanted]:
                return found
        return list(times)

    def _is_plain(self, table: str, time: Reference) -> bool:
        return time.column in self._plain[time.table(table)]

    def _is_filled(self, limit: Reference) -> bool:
        """A date that many rows lack, such as that of leaving, is not when they were observed."""
        values = self._tables[limit.table(MAIN)].frame[limit.column]
        return limit.column == self._time or values.notna().mean() >= 0.9


def spelt(reference: Reference) -> str:
    """As an option writes it: a column, after the table that is looked up for it."""
    return ".".join([*(hop.table for hop in reference.hops[-1:]), reference.column])


def _may_count_days(table: LinkedTable, name: str) -> bool:
    return table.columns[name].kind == "numeric" and may_be_serials(
        name, table.frame[name].to_numpy()
    )


def _may_count_time(table: LinkedTable, name: str) -> bool:
    """Whether numbers under any name look like a spreadsheet's days, years or Unix times."""
    if table.columns[name].kind != "numeric" or is_named_like_key(name):
        return False
    low, high = table.frame[name].min(), table.frame[name].max()
    fits = any(first <= low and high <= last for first, last in _RANGES_OF_TIMES)
    return (fits or _may_count_days(table, name)) and not _OF_BIRTH & set(words_of(name))


def _scale_of(table: LinkedTable, name: str) -> TimeScale | None:
    values = table.frame[name].dropna()
    if values.dtype.kind == "M":
        moments = values.to_numpy()
        return "day" if (moments == moments.astype("M8[D]")).all() else "moment"
    numbers = numbers_in(values)
    if values.empty or np.isnan(numbers).any():
        return None
    are_years = _YEARS[0] <= numbers.min() and numbers.max() <= _YEARS[1]
    return "year" if are_years and not (numbers % 1).any() else "number"
