"""Recognise calendar parts and seasonal columns, whose changes over time are not drift."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pipelore.tasks.task import Task

_MOST_ROWS = 20_000
_NEARLY_ALL = 0.9
_FEWEST_STEPS = 3
_LEAST_EXPLAINED = 0.5
_MOST_SEASONS = 12

_WORDS = (
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday weekday weekend "
    "spring summer autumn fall winter"
)
_WORD = "|".join(sorted({word[:end] for word in _WORDS.split() for end in (3, 4, 5, None)}))
_YEAR, _PERIOD = r"(?:fy)?(?:19|20)\d\d|fy\d\d", r"q[1-4]|[1-4]q|h[12]|(?:w|wk|week ?)\d\d?"
_LABEL = re.compile(
    rf"(?:(?:{_YEAR})\W?)?(?:{_WORD}|{_PERIOD})\W?(?:{_YEAR}|\d\d)?|(?:{_YEAR})(?:\W?m?\d\d?){{0,2}}"
    r"|(?:19|20)\d\d\W(?:19|20)\d\d"
)
# Years, months and days written as one number, and Unix times in seconds and milliseconds.
_STAMPS = (1950, 2100), (195001, 210012), (19500101, 21001231), (9e8, 2.2e9), (9e11, 2.2e12)
_LARGEST_BY_NAME = {
    **dict.fromkeys(("quarter", "qtr", "season"), 4),
    **dict.fromkeys(("weekday", "dayofweek", "dow", "wday", "weekend"), 7),
    **dict.fromkeys(("month", "mnth"), 12),
    **dict.fromkeys(("hour", "hr"), 24),
    **dict.fromkeys(("week", "wk", "weekofyear"), 53),
    **dict.fromkeys(("day", "dayofmonth", "dayofyear", "doy", "yday"), 366),
    **dict.fromkeys(("year", "yr"), 2100),
}
# "visits_per_month" and "orders_last_week" are amounts.
_BESIDE_A_PART = {
    *("of", "the", "is", "in", "no", "nr", "num", "number", "id", "idx", "index", "code", "name"),
    *("iso", "fiscal", "calendar", "date", "sin", "cos", "order", "sale", "sold", "arrival"),
}


@dataclass(frozen=True)
class Calendar:
    """Recognises columns by their values. Only unordered small integers need a name too."""

    features: pd.DataFrame  # in the order of time, if that is known
    neighbours: pd.DataFrame  # rows that follow each other, with none left out
    dates: pd.Series | None  # for each row of `features`
    time: str | None

    @classmethod
    def of(cls, task: Task) -> Self:
        rows = np.arange(task.rows) if task.times is None else np.argsort(task.times, kind="stable")
        spread_out = rows[:: 1 + len(rows) // _MOST_ROWS]
        frame, dates = task.table.frame, None
        # The time may have been dropped from the features, and still dates their rows.
        for name in filter(None, (task.time, *task.features.columns)):
            if name in frame and frame[name].dtype.kind == "M":
                dates = frame[name].iloc[task.row_numbers[spread_out] - 1].reset_index(drop=True)
                break
        features = task.features.iloc[spread_out].reset_index(drop=True)
        return cls(features, task.features.iloc[rows[:_MOST_ROWS]], dates, task.time)

    def is_part(self, name: str) -> bool:
        """Whether the column is a date, year, quarter, season, month, week or day."""
        values = self.features[name].dropna()
        if name == self.time or values.dtype.kind == "M":
            return True
        if isinstance(values.dtype, pd.CategoricalDtype):
            labels = values.cat.remove_unused_categories().cat.categories
            if len(labels) > 1 and all(_LABEL.fullmatch(each.casefold()) for each in labels):
                return True
            return _is_named_a_part(name, 0) or self._follows_the_date(values)
        if values.dtype.kind != "f" or values.empty:
            return False
        if (values % 1 != 0).any():
            return values.abs().max() <= 1 and _is_named_a_part(name, 0)
        return (
            _are_stamps(values.to_numpy())
            or _is_named_a_part(name, values.max())
            or any(map(_counts_up, (self.neighbours[name], values)))
            or self._follows_the_date(values)
        )

    def is_seasonal(self, name: str) -> bool:
        """Whether the same month of other years predicts it, as for a temperature."""
        values = self.features[name].dropna()
        if self._parts is None or values.empty:
            return False
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values == values.mode().iloc[0]
        elif values.dtype.kind != "f":
            return False
        rows = self._parts[["year", "month"]].assign(value=values.astype(float)).dropna()
        months, own = rows.groupby("month").value, rows.groupby(["year", "month"]).value
        others = months.transform("size") - own.transform("size")
        expected = (months.transform("sum") - own.transform("sum")) / others.where(others > 0)
        if rows.month[expected.notna()].nunique() < _FEWEST_STEPS:
            return False
        left = ((rows.value - expected) ** 2).mean()
        return bool(left < (1 - _LEAST_EXPLAINED) * rows.value.var())

    @cached_property
    def _parts(self) -> pd.DataFrame | None:
        if self.dates is None:
            return None
        names = "year", "quarter", "month", "day", "day_of_week", "day_of_year", "hour"
        parts = {name: getattr(self.dates.dt, name) for name in names}
        return pd.DataFrame(parts).assign(week=self.dates.dt.isocalendar().week).astype(float)

    def _follows_the_date(self, values: pd.Series) -> bool:
        """Whether it is a part of the date under other names, or groups months or weekdays."""
        codes, levels = pd.factorize(values)
        if self._parts is None or len(levels) < 2:
            return False
        by_the_mode = len(codes) - np.bincount(codes).max()
        for name, part in self._parts.loc[values.index].items():
            places, known = pd.factorize(part, use_na_sentinel=False)
            most = _MOST_SEASONS if name in ("month", "day_of_week") else 0
            is_coarser = len(levels) <= most
            if len(values) < _FEWEST_STEPS * len(known):
                continue
            if is_coarser or abs(len(levels) - len(known)) <= len(known) // 20:
                cells = np.bincount(places * len(levels) + codes, None, len(known) * len(levels))
                misfits = len(codes) - cells.reshape(len(known), -1).max(axis=1).sum()
                if misfits <= (1 - _NEARLY_ALL) * by_the_mode:
                    return True
        return False


def _are_stamps(values: np.ndarray) -> bool:
    low, high = values.min(), values.max()
    if not any(first <= low and high <= last for first, last in _STAMPS):
        return False
    months = values % 100 if 1e5 < high < 1e6 else values // 100 % 100 if 1e7 < high < 1e8 else 1
    return bool(np.all((months >= 1) & (months <= 12)))


def _is_named_a_part(name: str, largest: float) -> bool:
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    limits = [_LARGEST_BY_NAME[word] for word in words if word in _LARGEST_BY_NAME]
    return bool(limits) and largest <= max(limits) and words <= {*_LARGEST_BY_NAME, *_BESIDE_A_PART}


def _counts_up(values: pd.Series) -> bool:
    """Whether each change is one step on, or back to the start, in either direction of the rows."""
    levels, places = np.unique(values.dropna(), return_inverse=True)
    steps = np.diff(places)
    steps = steps[steps != 0] % len(levels)
    if len(steps) < _FEWEST_STEPS or len(levels) < _FEWEST_STEPS or np.median(np.diff(levels)) != 1:
        return False
    return bool(max(np.mean(steps == 1), np.mean(steps == len(levels) - 1)) >= _NEARLY_ALL)
