"""Find what may put a table's rows in time order, by its values alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.checks.keys import explained_by, is_smooth
from pipelore.checks.sample import Sample
from pipelore.tasks.case_tasks import moments, values_of
from pipelore.tasks.task import Task

_FEWEST_MOMENTS, _FEWEST_STEPS, _LONGEST_CYCLE = 3, 20, 31
_MOST_GAPS = 0.1
_NEARLY_ALL = 0.97
_MOST_UNSORTED_YEARS = 35  # dates over a longer span are births or buildings, not the rows' own
_SECONDS_PER_YEAR = 31_557_600
_YEARS, _UNIX_SECONDS = (1800, 2100), (6e8, 2.5e9)
_MOST_DISTINCT_IDS = 0.8  # as a share of the rows
_DRIFTING = 0.7  # a correlation between each row and the next
_SCREENED_ROWS = 1_000


class Timeline(NamedTuple):
    columns: tuple[str, ...]  # none for the order of the rows
    is_calendar: bool  # or else it is a count or the rows' order, which may mean something else


def timeline_of(sample: Sample) -> Timeline | None:
    """The likeliest time order: a calendar, or else a count of steps, or else the rows' order."""
    task = sample.task
    names = [
        column.name
        for column in task.table.columns
        if column.kind in ("date", "numeric")
        and column.name not in (task.target, *task.targets, task.weight)
    ]
    frame = values_of(task, tuple(names))
    # One pass over the first rows rules out most columns of a wide table.
    first = frame.iloc[:_SCREENED_ROWS].select_dtypes("number")
    rises = (first.diff().iloc[1:] >= 0).mean()
    is_whole = (first.fillna(0) % 1 == 0).all()
    may_count = first.columns[(rises >= _NEARLY_ALL) | (is_whole & (first.max() > _LONGEST_CYCLE))]
    may_date = {*first.columns[first.min() >= _YEARS[0]], *frame.columns.difference(first.columns)}

    calendars = {}
    for name in (name for name in names if name in may_date):
        columns = with_month_and_day(name, frame)
        merit = _merit_as_a_calendar(frame[list(columns)])
        if merit is not None and not _is_a_long_id(frame[name], task):
            calendars[columns] = merit
    if calendars:
        return Timeline(max(calendars, key=calendars.__getitem__), is_calendar=True)
    if _is_sorted_by_the_target(task):
        return None
    if counts := [name for name in may_count if _counts_steps(frame[name].to_numpy())]:
        return Timeline((max(counts, key=rises.get),), is_calendar=False)
    return Timeline((), is_calendar=False) if _may_be_a_series(sample) else None


def with_month_and_day(name: str, frame: pd.DataFrame) -> tuple[str, ...]:
    """A year's column with the month and day columns beside it, if there are any."""
    columns, place = [name], frame.columns.get_loc(name)
    if frame[name].dtype.kind == "M" or not _lies_in(frame[name].dropna().to_numpy(), *_YEARS):
        return (name,)
    nearby = [frame.columns[at] for at in range(place - 2, place + 3) if 0 <= at < frame.shape[1]]
    for last in (12, 31):
        for other in nearby:
            values = frame[other].dropna().to_numpy()
            is_whole = values.dtype.kind == "f" and len(values) and not (values % 1).any()
            if is_whole and (values.min(), values.max()) == (1, last):
                columns.append(other)
                break
        else:
            break
    return tuple(columns)


def _merit_as_a_calendar(parts: pd.DataFrame) -> tuple[bool, bool, float] | None:
    """A sort key: sorted times first, then true dates, then the later. None if unsuitable."""
    times, first = moments(parts), parts.iloc[:, 0].dropna()
    known = times[np.isfinite(times)]
    if len(known) < (1 - _MOST_GAPS) * len(times) or len(np.unique(known)) < _FEWEST_MOMENTS:
        return None
    if (years := as_years(first)) is None:
        return None
    is_sorted = _is_sorted(known) or _is_sorted(-known)
    is_date = first.dtype.kind == "M" or parts.shape[1] > 1 or first.min() > _YEARS[1]
    if not is_sorted:
        counts = np.unique(known, return_counts=True)[1]
        is_even = counts.std() < 0.5 * counts.mean()
        is_panel = is_even and counts.var() < 0.3 * counts.mean() and counts.mean() > 2
        is_recent = np.ptp(np.quantile(years, [0.01, 0.99])) < _MOST_UNSORTED_YEARS
        if not (is_panel or (is_recent and (is_date or is_even))):
            return None
    return is_sorted, is_date, float(np.median(years))


def _is_a_long_id(values: pd.Series, task: Task) -> bool:
    """Whether what looks like Unix times names entities, as account numbers of ten digits do.

    Such numbers repeat, are not whole minutes, and say nothing of the numbers next to them.
    """
    known = values.dropna()
    if values.dtype.kind != "f" or known.min() < _UNIX_SECONDS[0] or not (known % 60).any():
        return False
    is_repeated = known.nunique() < _MOST_DISTINCT_IDS * len(known)
    return is_repeated and not is_smooth(values, Sample(task, np.arange(task.rows)).targets)


def as_years(values: pd.Series) -> np.ndarray | None:
    """Convert dates, years, Unix times and months written like 202401 to years."""
    if values.dtype.kind == "M":
        return 1970 + moments(values.to_frame()) / _SECONDS_PER_YEAR
    numbers = values.to_numpy()
    if _lies_in(numbers, *_YEARS):
        return numbers
    if _lies_in(numbers // 100, *_YEARS) and _lies_in(numbers % 100, 1, 53):
        return numbers // 100
    for seconds in (numbers, numbers / 1e3, numbers / 1e6, numbers / 1e9):
        if _lies_in(seconds, *_UNIX_SECONDS):
            return 1970 + seconds / _SECONDS_PER_YEAR
    return None


def _lies_in(values: np.ndarray, low: float, high: float) -> bool:
    return bool(len(values) and low <= values.min() and values.max() <= high)


def _is_sorted(values: np.ndarray) -> bool:
    """Whether the column is sorted, allowing for restarts as in a table sorted by store first."""
    steps = np.diff(values)
    steps = steps[steps != 0]
    return len(steps) > 1 and (steps > 0).mean() >= (0.75 if len(steps) > 50 else 1)


def _counts_steps(values: np.ndarray) -> bool:
    """Whether it rises steadily down the table, or takes each of many steps equally often."""
    if np.isnan(values).any():
        return False
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < _FEWEST_STEPS:
        return False
    if (np.diff(values) >= 0).all():
        evenly = np.linspace(levels[0], levels[-1], len(values))
        return bool(np.abs(values - evenly).max() < 0.12 * np.ptp(levels))
    steps = np.diff(levels)
    is_regular = (steps == steps.min()).mean() >= 0.9 and len(levels) > _LONGEST_CYCLE
    return bool(is_regular and counts.var() < 0.3 * counts.mean())


def _is_sorted_by_the_target(task: Task) -> bool:
    steps = np.diff(task.truth.y)
    steps = steps[steps != 0]
    if task.classes:
        return len(steps) < 4 * len(task.classes)
    return bool(abs(np.sign(steps).mean()) > 0.7)


def _may_be_a_series(sample: Sample) -> bool:
    """Whether the target and the measurements drift from row to row, and not by any sorting."""
    task = sample.task
    rows = np.arange(min(task.rows, 5 * _SCREENED_ROWS))
    head = Sample(task, rows)
    explained, chance = explained_by(rows // 5, head.targets)
    if explained < 0.1 or chance > 1e-4:
        return False
    measured = [each for each in head.matrix.T[~head.is_label][:50] if len(np.unique(each)) > 20]
    drifts = [_serial_correlation(values) > _DRIFTING for values in measured]
    target_drifts = not task.classes and _serial_correlation(head.y) > _DRIFTING
    if not (target_drifts or (drifts and np.mean(drifts) >= 0.5)):
        return False
    for values, is_label in zip(head.matrix.T, head.is_label, strict=True):
        known = values[np.isfinite(values)]
        steps, count = np.diff(known), len(np.unique(known))
        steps = steps[steps != 0]
        if count > 1 and (len(steps) < 2 * count if is_label else abs(np.sign(steps).mean()) > 0.9):
            return False
    return True


def _serial_correlation(values: np.ndarray) -> float:
    ranks = pd.Series(values).dropna().rank()
    return float(ranks.autocorr()) if ranks.nunique() > 2 else 0.0
