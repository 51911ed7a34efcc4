"""Find whether the rows to be predicted are later than the training rows, or fill gaps in them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.checks.new_entities import excess_of, key_numbers
from pipelore.checks.timelines import as_years, with_month_and_day
from pipelore.tables.inference.roles import is_named_like_key, words_of
from pipelore.tasks.arrangement import elapsed
from pipelore.tasks.case_tasks import moments, values_of
from pipelore.tasks.task import Task

_TIME_WORDS = {
    *("time", "timestamp", "ts", "t", "dt", "date", "datetime", "epoch", "period", "step", "era"),
    *("year", "yr", "season", "quarter", "month", "week", "day", "hour", "minute", "timestep"),
}
# "time_on_site" and "visits_per_week" are amounts.
_AMOUNT_WORDS = {"per", "since", "on", "spent", "last", "duration", "total", "avg", "mean"}
_MOST_GAPS = 0.5
_LATEST = 0.99  # the quantile that counts as the end of training, as a few dates may be typos
_CHANCE_OF_LATER_ROWS, _CHANCE_OF_A_RUN = 0.02, 0.05
_FEWEST_BLOCKS = 5
_MOSTLY_KNOWN, _MOST_KEYS = 0.8, 20


class Timing(NamedTuple):
    columns: tuple[str, ...]
    is_calendar: bool  # or else its name or its order suggests a time
    later: float  # the share of the new rows that is later than training, beyond chance
    in_blocks: float  # of the others, the share in runs that no training row interrupts
    block: float  # the usual length of such a run
    distinct: int  # how many times the training rows have


def timings(task: Task, values: pd.DataFrame) -> list[Timing]:
    """Where the rows with these parsed `values` lie, by each column that may be a time."""
    found = []
    for columns, is_calendar in _time_columns(task, values):
        old, new = (each[np.isfinite(each)] for each in _times(task, values, columns))
        distinct = np.unique(old)
        is_filled = len(old) >= _MOST_GAPS * task.rows and len(new) >= _MOST_GAPS * len(values)
        if is_filled and len(distinct) > 1:
            latest = np.quantile(old, _LATEST, method="higher")
            # A coarse time, such as a year, may end the training rows and begin the others.
            later = excess_of(new >= latest, (old >= latest).mean(), _CHANCE_OF_LATER_ROWS)
            blocks = _blocks(distinct, len(old), new[new <= distinct[-1]])
            found.append(Timing(columns, is_calendar, later, *blocks, len(distinct)))
    return found


def after_the_only_time(task: Task, values: pd.DataFrame) -> str | None:
    """A calendar column with one value in the training rows, and later ones in the others."""
    for columns, is_calendar in _time_columns(task, values):
        old, new = (pd.Series(each) for each in _times(task, values, columns))
        if is_calendar and old.nunique() == 1 and new.min() > old.max():
            return columns[0]
    return None


def later_in_each_entity(task: Task, values: pd.DataFrame, timing: Timing) -> tuple[str, float]:
    """The key within whose entities most new rows are the latest, and that share beyond chance."""
    old, new = _times(task, values, timing.columns)
    places = np.searchsorted(np.sort(old), new[np.isfinite(new)]) / np.isfinite(old).sum()
    if places.mean() <= 0.5:  # then later periods would not imitate them anyway
        return "", 0.0
    labels = [
        each.name
        for each in task.table.columns
        if each.name in values and each.name not in timing.columns
        if each.kind == "categorical" or (each.kind == "numeric" and is_named_like_key(each.name))
    ]
    shares = {"": 0.0}
    for name in labels[:_MOST_KEYS]:
        trained, given = key_numbers(task, values, (name,))
        latest = pd.Series(old).groupby(trained).max()
        ends = latest.reindex(given).to_numpy()
        if (is_known := np.isfinite(ends + new)).mean() >= _MOSTLY_KNOWN:
            by_chance = (old >= latest.reindex(trained).to_numpy()).mean()
            shares[name] = excess_of((new > ends)[is_known], by_chance)
    best = max(shares, key=shares.__getitem__)
    return best, shares[best]


def _times(task: Task, values: pd.DataFrame, names: tuple[str, ...]) -> tuple[np.ndarray, ...]:
    return elapsed(values_of(task, names)), elapsed(values[list(names)])


def _time_columns(task: Task, values: pd.DataFrame) -> Iterator[tuple[tuple[str, ...], bool]]:
    """The columns that may be times, each with whether it is a calendar. A row id is none."""
    kinds = {each.name: each.kind for each in task.table.columns if each.name in values}
    kinds.pop(task.weight or "", None)
    # A year is constant in a table of one year's rows.
    numbers = [name for name, kind in kinds.items() if kind in ("numeric", "constant")]
    for name, kind in kinds.items():
        words = words_of(name)
        is_named = not _TIME_WORDS.isdisjoint(words) and _AMOUNT_WORDS.isdisjoint(words)
        if kind == "date":
            yield (name,), True
        elif kind == "identifier" and is_named:  # such as a count of days, with one row for each
            yield (name,), False
        elif kind in ("numeric", "constant") and (is_named or not is_named_like_key(name)):
            old, new = (_as_floats(each[name]).dropna() for each in (task.table.frame, values))
            if old.empty:
                continue
            if as_years(old) is not None and (is_named or not _counts_rows(old)):
                place = numbers.index(name)
                nearby = numbers[max(0, place - 2) : place + 3]
                both = pd.concat([task.table.frame[nearby], values[nearby]], ignore_index=True)
                yield with_month_and_day(name, both.apply(_as_floats)), True
                continue
            # Whole numbers that rise may be ids, and fractions that do not are measurements.
            rises = _rises(old) and _rises(new)
            if (is_named or rises) and (rises if (old % 1 > 0).any() else is_named):
                yield (name,), False


def _as_floats(values: pd.Series) -> pd.Series:
    return values if values.dtype.kind == "f" else pd.Series(moments(values.to_frame()))


def _counts_rows(values: pd.Series) -> bool:
    """Whether they are serial numbers, which may happen to lie in the range of Unix times."""
    return values.is_unique and np.median(np.diff(np.sort(values))) == 1


def _rises(values: pd.Series) -> bool:
    return values.is_monotonic_increasing and values.nunique() > 2


def _blocks(distinct: np.ndarray, trained: int, new: np.ndarray) -> tuple[float, float]:
    """The share of `new` in runs too long for a random split, and the length of those runs."""
    if not len(new) or len(distinct) < _FEWEST_BLOCKS:
        return 0.0, 0.0
    # In a random split, each next row is a new one with this chance, so runs are geometric.
    share, lengths = len(new) / (len(new) + trained), np.arange(2, len(new) + 3)
    is_unlikely = share ** (lengths - 1) * (lengths * (1 - share) + share) < _CHANCE_OF_A_RUN
    apart = pd.Series(new[~np.isin(new, distinct)])
    runs = apart.groupby(np.searchsorted(distinct, apart))
    in_a_run = runs.transform("size") >= lengths[is_unlikely].min(initial=len(new) + 1)
    if not in_a_run.any():
        return 0.0, 0.0
    span = (runs.transform("max") - runs.transform("min"))[in_a_run].median()
    first, last = np.quantile(distinct, [1 - _LATEST, _LATEST], method="nearest")
    length = min(span + np.median(np.diff(distinct)), (last - first) / _FEWEST_BLOCKS)
    return in_a_run.sum() / len(new), float(length)
