"""Compare the rows to be predicted with the training rows, and choose folds that imitate them.

No model is fitted, and no target of those rows is read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.checks.keys import candidate_keys
from pipelore.checks.later_rows import Timing, after_the_only_time, later_in_each_entity, timings
from pipelore.checks.new_entities import NEARLY_ALL, NewEntities, are_new_beyond_time, new_entities
from pipelore.checks.sample import Sample
from pipelore.checks.timelines import timeline_of
from pipelore.errors import PipeloreError, listed
from pipelore.tables.table import TableSource
from pipelore.tasks.arrangement import arranged, block_numbers, elapsed
from pipelore.tasks.case_tasks import time_ranks, values_of
from pipelore.tasks.cases import Arrangement, Case
from pipelore.tasks.rows_to_predict import (
    Comparison,
    ComparisonKind,
    RowsToPredict,
    read_rows_to_predict,
)
from pipelore.tasks.splits import split
from pipelore.tasks.task import Task

_MOST, _SOME = 0.5, 0.15  # as shares of the rows to be predicted
_NONE_KNOWN = 0.95
_FEWEST_ROWS_TO_EXAMINE, _MOST_KEYS = 60, 3


def compared_rows(
    tasks: Sequence[Task], source: TableSource, sheet: str | None = None, *, has_folds: bool = False
) -> RowsToPredict:
    """Read the rows for the tasks of one table, and compare them unless the user chose folds."""
    task = tasks[0]
    rows, comparison = read_rows_to_predict(task, source, sheet), Comparison()
    order = task.joined.time_order if task.joined and not has_folds else None
    if order and order.notice in task.notices:
        comparison = _under_a_cutoff(task, rows, order.limit.column)
    elif not (has_folds or task.group or task.time):
        comparison = _compare(tasks, rows)
    elif not has_folds:
        comparison = _as_chosen(task, rows)
    left_out = tuple(dict.fromkeys([*rows.absent, *comparison.arrangement.left_out]))
    arrangement = structs.replace(comparison.arrangement, left_out=left_out)
    return replace(rows, comparison=replace(comparison, arrangement=arrangement))


def _under_a_cutoff(task: Task, rows: RowsToPredict, cutoff: str) -> Comparison:
    """The folds follow the time already, as any others would leak through the related tables."""
    for timing in timings(task, rows.values):
        if timing.columns == (cutoff,) and timing.later >= NEARLY_ALL:
            return replace(_later(timing), arrangement=Arrangement())
    return Comparison(
        reason=f"Validation is on later periods whatever the test rows are, since {cutoff!r} is "
        "the cutoff of a related table."
    )


def _as_chosen(task: Task, rows: RowsToPredict) -> Comparison:
    """The user named a group or a time. Say so if the rows differ in the other way."""
    if task.times is None:
        unimitated = next(_differences(task, rows), None)
    else:  # entities that come and go with time are new in later periods too
        keys = new_entities(task, rows.values) if task.options.group is None else []
        new = (each for each in keys if are_new_beyond_time(task, rows.values, each, task.times))
        unimitated = next((_new(task, rows, each) for each in new), None)
    if unimitated is None:
        return Comparison()
    return Comparison(
        reason=f"{unimitated.difference}, but validation is as you chose it, so the score may be "
        "optimistic."
    )


def _compare(tasks: Sequence[Task], rows: RowsToPredict) -> Comparison:
    """The first of the rows' differences that folds of the training rows can imitate."""
    task, refused = tasks[0], None
    for found in _differences(task, rows):
        how = Arrangement(time=found.columns) if found.cases else found.arrangement
        if _can_validate(tasks, how):
            return found
        refused = refused or found
    if refused:
        reason = (
            f"{refused.difference}, but the training rows are too few or too even to imitate that. "
            "Validation splits the rows at random, so the score may be optimistic."
        )
        return Comparison(kind=refused.kind, columns=refused.columns, reason=reason)
    unknown = dict(_what_would_tell(task, rows.values))
    roles = {"time": "later", "group": "of new entities"}
    settled = [
        words
        for role, words in roles.items()
        if getattr(task.options, role) is None and role not in unknown
    ]
    if not (settled or unknown):
        return Comparison()
    if name := after_the_only_time(task, rows.values) if "later" in settled else None:
        reason = (
            f"The test rows are later by {name!r}, of which the training rows have one value only. "
            "Validation splits the rows at random, so the score may be optimistic."
        )
        return Comparison(kind="later_rows", columns=(name,), reason=reason, unknown=tuple(unknown))
    reason = f"The test rows are not {' or '.join(settled)}, so the rows are split at random."
    if unknown:
        reason = (
            f"The test rows lack {listed([name for each in unknown.values() for name in each])}, "
            f"which would show whether they are {' or '.join(map(roles.__getitem__, unknown))}. "
            "So each case that matters gets a score."
        )
    return Comparison(kind="alike", reason=reason, unknown=tuple(unknown))


def _differences(task: Task, rows: RowsToPredict) -> Iterator[Comparison]:
    """How the rows differ from a random part of the table, the most important first."""
    values = rows.values
    by_time = timings(task, values) if task.options.time is None else []
    keys = new_entities(task, values) if task.options.group is None else []
    blocks = [each for each in by_time if each.in_blocks >= _MOST and each.later < _MOST]
    later = [
        each
        for each in by_time
        if each.later >= (_MOST if each.in_blocks >= _MOST else NEARLY_ALL)
        # A day of the month is "later" in the last days of each, which a calendar shows better.
        and (each.is_calendar or not any(other.is_calendar for other in blocks))
    ]
    if later:
        timing = max(
            later, key=lambda each: (each.is_calendar, round(each.later, 1), each.distinct)
        )
        times = time_ranks(values_of(task, timing.columns))
        for key in islice((k for k in keys if are_new_beyond_time(task, values, k, times)), 1):
            yield _later_and_new(timing, _new(task, rows, key))
            yield _new(task, rows, key)
        yield _later(timing)
    whole = [each for each in keys if each.are_all_new]
    if blocks:
        timing = max(blocks, key=lambda each: (each.is_calendar, each.in_blocks, each.distinct))
        count = block_numbers(elapsed(values_of(task, timing.columns)), timing.block).max() + 1
        # Rows of an entity may share a time, and rows of a block a key such as the day's weather.
        if not (whole and whole[0].is_an_id and whole[0].distinct <= 2 * count):
            yield _in_blocks(timing, count)
    yield from (_new(task, rows, each) for each in whole[:_MOST_KEYS])
    if by_time:
        timing = max(by_time, key=lambda each: (each.later, each.is_calendar, each.distinct))
        name, share = later_in_each_entity(task, values, timing)
        if share >= NEARLY_ALL:
            yield _later(timing, within=name)
        if timing.later >= _SOME:
            yield _partly_later(timing)
    yield from islice((_partly_new(each) for each in keys if not each.are_all_new), 1)


def _found(
    kind: ComparisonKind, columns: tuple[str, ...], difference: str, remedy: str, **how: Any
) -> Comparison:
    reason = f"{difference}, so {remedy}."
    return Comparison(kind=kind, columns=columns, reason=reason, difference=difference, **how)


def _later(timing: Timing, within: str | None = None) -> Comparison:
    rows = "Most test rows" if _MOST <= timing.later < NEARLY_ALL else "The test rows"
    return _found(
        "later_rows",
        timing.columns,
        f"{rows} are later by {listed(timing.columns)}" + f" within each {within!r}" * bool(within),
        "validation is on later periods",
        arrangement=Arrangement(time=timing.columns),
    )


def _in_blocks(timing: Timing, count: int) -> Comparison:
    return _found(
        "time_blocks",
        timing.columns,
        f"The test rows fill stretches of {listed(timing.columns)} that have no training row",
        f"validation cuts the training rows into {count:,} such blocks and holds them out",
        arrangement=Arrangement(time=timing.columns, block=timing.block),
    )


def _new(task: Task, rows: RowsToPredict, key: NewEntities) -> Comparison:
    others = set(task.features.columns).difference(key.columns, rows.left_out)
    is_useless = key.is_an_id and key.share >= _NONE_KNOWN and key.columns[0] in task.features
    left_out = key.columns if is_useless and others else ()
    return _found(
        "new_entities",
        key.columns,
        f"The test rows have a new {listed(key.columns)}",
        "validation holds out all the rows of each"
        + ", and the model does not read that column" * bool(left_out),
        arrangement=Arrangement(key=key.columns, left_out=left_out),
    )


def _later_and_new(timing: Timing, new: Comparison) -> Comparison:
    return _found(
        "later_rows",
        (*timing.columns, *new.columns),
        f"The test rows are later by {listed(timing.columns)} and have a new {listed(new.columns)}",
        "validation is on the new ones of later periods"
        + f", and the model does not read {listed(new.columns)}" * bool(new.arrangement.left_out),
        arrangement=structs.replace(new.arrangement, time=timing.columns),
    )


def _partly_later(timing: Timing) -> Comparison:
    return _found(
        "mixed",
        timing.columns,
        f"About {timing.later:.0%} of the test rows are later by {listed(timing.columns)}",
        "those and the others each get a score",
        cases=(Case(kind="later_rows", columns=timing.columns),),
    )


def _partly_new(key: NewEntities) -> Comparison:
    return _found(
        "mixed",
        key.columns,
        f"Of the test rows, {key.share:.0%} have a new {listed(key.columns)}",
        "validation mixes new and known ones in about that proportion",
        arrangement=Arrangement(key=key.columns, share=round(key.excess, 2)),
    )


def _can_validate(tasks: Sequence[Task], arrangement: Arrangement) -> bool:
    """Whether every target has such folds, and some target a score on them."""
    try:
        held_out = [split(arranged(each, arrangement), folds=1, seed=0) for each in tasks]
    except PipeloreError:
        return False
    pairs = zip(tasks, held_out, strict=True)
    return any(len(np.unique(task.truth.y[own.validated])) > 1 for task, own in pairs)


def _what_would_tell(task: Task, values: pd.DataFrame) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The training rows' time and key, by their roles, where the new rows lack them."""
    roles = {task.target, task.weight, *task.targets}
    lacking = {each.name for each in task.table.columns if each.name not in values} - roles
    if not lacking or task.rows < _FEWEST_ROWS_TO_EXAMINE:
        return
    sample = Sample.of(task)
    timeline = timeline_of(sample) if task.options.time is None else None
    if timeline and lacking.intersection(timeline.columns):
        yield "time", timeline.columns
    keys = islice(candidate_keys(sample), _MOST_KEYS if task.options.group is None else 0)
    yield from islice((("group", k.columns) for k in keys if lacking.intersection(k.columns)), 1)
