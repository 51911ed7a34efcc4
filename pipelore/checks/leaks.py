"""Find columns that give the target away, by their values or by where they are missing."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pipelore.checks.findings import Finding
from pipelore.checks.sample import Sample, as_numbers
from pipelore.tasks.copies import joined_units
from pipelore.tasks.task import Task

_FEWEST_ROWS = 30
_MOST_BINS, _FEWEST_PER_BIN = 100, 4
_MISFITS = 0.05  # the share of the rows that a leak may get wrong
_MOST_LEAKS = 3  # more columns than this that know the target are a sign of an easy task
_CERTAIN = 0.001  # a share of the target's variance that is left unexplained, as below
_NEARLY_EXACT, _TIMES_THE_NEXT = 0.02, 3.0
_STRONG, _WEAK = 0.06, 0.5
_FEWEST_GAPS = 8
_IN_ORDER = 0.98  # of the steps from row to row


def leaks(sample: Sample, earlier: Sequence[Finding] = ()) -> Iterator[Finding]:
    """Report target leakage through a column's values, or through where it is missing."""
    if len(sample.rows) < _FEWEST_ROWS or not np.ptp(sample.y):
        return
    task, by_source = sample.task, dict[str, Finding]()
    units = joined_units(task.groups, task.copies)
    units = None if units is None else units[sample.rows]
    columns = zip(sample.matrix.T, sample.is_label, strict=True)
    unexplained = np.array([_unexplained(*column, sample, units) for column in columns])
    found = chain(
        _among_features(sample, unexplained), _among_joins(sample, unexplained[:, 0], units)
    )
    # The many aggregates of one related column are one leak.
    for finding in found:
        [name] = finding.columns
        by_source.setdefault(task.join_sources.get(name, name), finding)
    yield from by_source.values()


def _among_features(sample: Sample, unexplained: np.ndarray) -> Iterator[Finding]:
    by_gaps, names = dict(_by_gaps(sample.matrix, sample)), list(sample.features)
    for place, agreement in by_gaps.items():
        yield _of_gaps(sample.task, names[place], agreement)
    for place, alone, next_best in _by_values(*unexplained.T):
        # A target may follow a trend closely, but a row's time is known beforehand.
        if place not in by_gaps and not _tells_the_time(sample, place):
            yield _of_values(sample.task, names[place], alone, next_best)


def _among_joins(sample: Sample, left: np.ndarray, units: np.ndarray | None) -> Iterator[Finding]:
    """Check the joined columns that only derived features read. The features leave `left` each."""
    task = sample.task
    if not (joins := [column for column in task.spare if column.name in task.joins]):
        return
    matrix = as_numbers(task.spare_values.iloc[sample.rows][[each.name for each in joins]])
    for place, agreement in _by_gaps(matrix, sample):
        yield _of_gaps(task, joins[place].name, agreement)
    least = left[left >= _CERTAIN].min(initial=1.0)
    for column, values in zip(joins, matrix.T, strict=True):
        own, _ = _unexplained(values, column.kind in ("categorical", "text"), sample, units)
        if own < max(_CERTAIN, min(_NEARLY_EXACT, least / _TIMES_THE_NEXT)):
            yield _of_values(task, column.name, 1 - own, 1 - least)


def _tells_the_time(sample: Sample, place: int) -> bool:
    """Whether it is the time, or a date or a count of periods by which the rows are ordered."""
    task, values = sample.task, sample.matrix[:, place]
    column, steps = task.columns[place], np.diff(values[~np.isnan(values)])
    if column.name == task.time:
        return True
    if column.kind == "date":
        return max(np.mean(steps >= 0), np.mean(steps <= 0)) >= _IN_ORDER
    return task.times is not None and bool(np.isin(steps, (0, 1)).all()) and steps.sum() > 1


def _of_gaps(task: Task, name: str, agreement: float) -> Finding:
    seen = f"Where {name!r} is missing gives {task.target!r} away"
    return _finding(task, name, f"{seen}: they agree by {agreement:.0%}.", agreement=agreement)


def _of_values(task: Task, name: str, alone: float, next_best: float) -> Finding:
    others = f", and no other column over {next_best:.0%}" if next_best < 0.9 else ""
    seen = f"{name!r} gives {task.target!r} away: alone it explains {alone:.1%} of it{others}."
    return _finding(task, name, seen, explained=alone, next_best=next_best)


def _finding(task: Task, name: str, message: str, **evidence: float) -> Finding:
    source = task.join_sources.get(name, name)
    is_of_rows = name in task.joins and task.joined and source in task.joined.table_ids
    remedy = (
        f"an earlier --cutoff for {source!r}" if is_of_rows else f"--drop {shlex.quote(source)}"
    )
    return Finding(
        kind="leak",
        columns=(name,),
        evidence={key: round(float(value), 4) for key, value in evidence.items()},
        message=message,
        action="Unless it is known before the target is, the score means nothing: run again with "
        f"{remedy}. The graph does not use this task as evidence for others.",
    )


def _by_values(left: np.ndarray, but_for_misfits: np.ndarray) -> Iterator[tuple[int, float, float]]:
    """Find columns that explain the target far better than all the others do."""
    order = np.argsort(but_for_misfits, kind="stable")
    leaking = set(np.flatnonzero(left < _CERTAIN))
    for count in range(1, min(_MOST_LEAKS + 1, len(order))):
        best, following = order[:count], order[count]
        worst = but_for_misfits[best].max()
        is_exact = worst < _NEARLY_EXACT and but_for_misfits[following] > _TIMES_THE_NEXT * worst
        is_lone = count == 1 and worst < _STRONG and left[following] > _WEAK
        if (is_lone or is_exact) and left[best].max() < _WEAK:
            leaking |= set(best)
    next_best = 1 - np.delete(left, list(leaking)).min(initial=1.0)
    for place in sorted(leaking):
        yield int(place), 1 - float(left[place]), float(next_best)


def _unexplained(
    values: np.ndarray, is_label: bool, sample: Sample, units: np.ndarray | None
) -> tuple[float, float]:
    """The share of the target's variance that a column leaves, with and without its worst rows."""
    errors, guessed = _errors(_bins(values, is_label, units), sample, units)
    # Each class may have its share of misfits, or a rare one could be written off whole.
    strata = sample.y if sample.task.classes else np.zeros(len(errors), int)
    sizes = np.bincount(strata)
    order = np.lexsort((errors, strata))
    places = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[strata[order]]
    kept = order[places < (1 - _MISFITS) * sizes[strata[order]]]
    left = errors.sum() / guessed.sum()
    if not is_label and not sample.task.classes:
        # Noise on a long-tailed target shuffles its ranks, but leaves its values in line.
        left = min(left, _off_a_line(values, sample.task.truth.y[sample.rows]))
    return left, min(left, errors[kept].sum() / guessed[kept].sum())


def _off_a_line(values: np.ndarray, y: np.ndarray) -> float:
    filled = np.where(np.isnan(values), np.nan_to_num(values).mean(), values)
    if not np.ptp(filled):
        return 1.0
    return 1 - float(np.corrcoef(filled / np.ptp(filled), y / np.ptp(y))[0, 1]) ** 2


def _bins(values: np.ndarray, is_label: bool, units: np.ndarray | None) -> np.ndarray:
    """Bin a column. Equal values share a bin, and missing ones have their own."""
    levels, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if is_label:
        return codes
    repeats = 1.0 if units is None else len(values) / (_pairs(codes, units).max() + 1)
    size = max(_FEWEST_PER_BIN * repeats, len(values) / _MOST_BINS)
    middles = (np.cumsum(counts) - counts / 2) // size + 1
    return np.where(np.isnan(levels), 0, middles).astype(int)[codes]


def _errors(
    bins: np.ndarray, sample: Sample, units: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's squared error by the mean of the others in its bin, and by the overall mean.

    Rows of its own unit are left out too, or any column that tells units apart would seem to leak.
    """
    y, related = sample.y, np.arange(len(bins)) if units is None else _pairs(bins, units)
    sizes = _totals(bins) - _totals(related)
    others = np.maximum(sizes, 1)
    if sample.task.classes:
        alike, own = (_totals(each * (y.max() + 1) + y) for each in (bins, related))
        squares = _totals(bins, alike) - 2 * _totals(related, alike) + _totals(related, own)
        errors = 1 - 2 * (alike - own) / others + squares / others**2
        shares = np.bincount(y) / len(y)
        guessed = 1 - 2 * shares[y] + shares @ shares
    else:
        errors = ((_totals(bins, y) - _totals(related, y)) / others - y) ** 2
        guessed = (y - y.mean()) ** 2
    return np.where(sizes > 0, errors, guessed), guessed


def _totals(keys: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """For each row, the count of the rows with its key, or the sum of their `values`."""
    return np.bincount(keys, values)[keys]


def _pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each pair that occurs."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _by_gaps(matrix: np.ndarray, sample: Sample) -> Iterator[tuple[int, float]]:
    is_missing = np.isnan(matrix)
    counts = is_missing.sum(axis=0)
    for place in np.flatnonzero(np.minimum(counts, len(is_missing) - counts) >= _FEWEST_GAPS):
        gaps = is_missing[:, place]
        if (
            agreement := _with_a_class(gaps, sample.y)
            if sample.task.classes
            else _with_an_end(gaps, sample.y)
        ):
            yield int(place), agreement


def _with_a_class(gaps: np.ndarray, y: np.ndarray) -> float:
    """The agreement of missingness with one class, or 0 unless it nearly identifies the class."""
    sizes = np.bincount(y)
    for side in (gaps, ~gaps):
        inside = np.bincount(y[side], minlength=len(sizes))
        best = inside.argmax()
        purity, cover = inside[best] / side.sum(), inside[best] / sizes[best]
        elsewhere = (side.sum() - inside[best]) / (len(y) - sizes[best])
        is_telling = cover >= 0.9 or (cover >= 0.5 and sizes[best] <= 0.6 * len(y))
        if is_telling and purity >= 0.9 and elsewhere <= 0.05:
            return float(np.mean(side == (y == best)))
    return 0.0


def _with_an_end(gaps: np.ndarray, y: np.ndarray) -> float:
    """The agreement of missingness with high or with low targets, or 0 unless it is clear."""
    count = gaps.sum()
    above = (rankdata(y)[gaps].mean() - (count + 1) / 2) / (len(y) - count)
    agreement = max(above, 1 - above)
    return float(agreement) if agreement >= 0.96 and 0.05 <= gaps.mean() <= 0.95 else 0.0
