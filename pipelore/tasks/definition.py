"""Define a task: check the user's choices against a table, and keep what can be learned from."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import get_args

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, listed, unknown_name
from pipelore.related.join import Joined, join_related
from pipelore.related.plan import MAIN
from pipelore.related.sources import kinds_of, named_sources
from pipelore.tables.columns import Column
from pipelore.tables.inference.decision import kind_option
from pipelore.tables.inference.pictures import NO_PICTURE
from pipelore.tables.inference.spelling import as_text, matches
from pipelore.tables.names import clean_names, folded, frame_name, locate
from pipelore.tables.table import Table, TableSource, read_table
from pipelore.tasks.judged_target import read_judged_target
from pipelore.tasks.leaking_ids import gives_away
from pipelore.tasks.metrics import Problem
from pipelore.tasks.target import UnlearnableError
from pipelore.tasks.task import NO_COLUMN, UNUSABLE_KINDS, Task, TaskOptions
from pipelore.tasks.truth import Truth

FEWEST_ROWS = 10


def read_task(source: TableSource, options: TaskOptions, name: str | None = None) -> Task:
    return define_task(*read_for_options(source, options), name)


def read_for_options(source: TableSource, options: TaskOptions) -> tuple[Table, TaskOptions]:
    """The table as `options` say to read it, and the options with what it adds to them."""
    related = named_sources(options.related)
    kinds = kinds_of(MAIN, options.kinds, related)
    table = read_table(
        source,
        kinds=kinds,
        sheet=options.sheet,
        encoding=options.encoding,
        header_rows=options.header_rows,
        dropped=() if related else options.drop,  # a dropped column may still be a key
    )
    time = _column_or_none(table, options.time)
    if time and time.kind == "identifier" and time not in map(table.column, kinds):
        # A count of days looks like a count of rows, but the user has said that it is the time.
        _times(table, time)
        table = table.with_kind(time.name, "numeric")
        options = replace(options, kinds={**options.kinds, time.name: "numeric"})
    if options.describe:
        from pipelore.tasks.described import described_options

        options, notices = described_options(options, table)
        table = replace(table, notices=(*notices, *table.notices))
    return table, options


def define_task(
    table: Table,
    options: TaskOptions,
    name: str | None = None,
    *,
    targets: tuple[str, ...] = (),
    joined: Joined | None = None,
) -> Task:
    """Check `options` against `table`, and keep the rows and columns that can be learned from.

    If the target is one of several `targets`, none of them is an input. Their related tables need
    be `joined` only once.
    """
    target = table.column(_only_target(options))
    if others := [each for each in targets if each != target.name]:
        options = replace(options, drop=tuple(dict.fromkeys([*options.drop, *others])))
    group, time = (_column_or_none(table, given) for given in (options.group, options.time))
    weight = None if options.weight is None else table.column(options.weight)
    for option, column in (("--group", group), ("--time", time), ("--weight", weight)):
        if column and column.name in (target.name, *targets):
            raise PipeloreError(f"{column.name!r} is the target, so it cannot be {option} too.")
    if target.kind == "image":
        raise PipeloreError(
            f"{target.name!r} names pictures, so it cannot be the target. If its file names are "
            f"the classes, pass {kind_option(target.name, 'categorical')}."
        )
    if options.problem is not None and options.problem not in get_args(Problem):
        raise unknown_name("problem", options.problem, get_args(Problem))

    rows, notices = _usable_rows(table, target, time, weight)
    reading, metric = read_judged_target(
        table, target, rows, options.problem, options.positive, options.metric
    )

    joined = joined or joined_for(table, options, targets or (target.name,))
    order = joined.time_order if joined and options.time is None and group is None else None
    if order and order.column:
        task = define_task(
            table, replace(options, time=order.column), name, targets=targets, joined=joined
        )
        return replace(task, notices=(*task.notices, order.notice))
    times = _times(table, time) if time else None
    if order:  # by a looked-up column, which --time cannot name
        times, notices = order.ranks, [*notices, order.notice]
    set_aside = [target, group, weight, *chain(*map(table.parts, own_drops(table, options)))]
    offered = [column for column in table.columns if column not in set_aside]
    columns = [column for column in offered if column.kind not in UNUSABLE_KINDS]
    spare = [each for each in offered if each.kind == "identifier" and _holds_text(table, each)]
    frame, joins = table.frame, joined.plan.joins if joined else ()
    if joined:
        frame = pd.concat([frame, joined.values], axis=1)
        columns += [join.column for join in joins if join.column.name in joined.core]
        spare += [join.column for join in joins if join.column.name not in joined.core]
    if not columns:
        raise _no_feature(table, offered)
    leaking_ids = tuple(
        each.name
        for each in offered
        if each.kind == "identifier"
        and gives_away(frame[each.name].iloc[rows], reading.y, classify=bool(reading.classes))
    )
    reserved = [
        each
        for each in offered
        if each.kind in UNUSABLE_KINDS and each not in spare and each.name not in leaking_ids
    ]
    reserved += [group] if group and group.kind != "image" and set_aside.count(group) == 1 else []
    spare += reserved
    weights = None if weight is None else _numbers(table, weight, "--weight")[rows]
    return Task(
        # The unparsed cells have done their work, and take more memory than the rest together.
        table=replace(table, cells=pd.DataFrame()),
        some_cells=table.some_cells(None if reading.problem == "regression" else target.name),
        options=options,
        name=name or default_name(table, target.name),
        family=options.family,
        target=target.name,
        problem=reading.problem,
        metric=metric,
        columns=tuple(columns),
        features=_at(frame, columns, rows),
        spare=tuple(spare),
        reserved=frozenset(column.name for column in reserved),
        leaking_ids=leaking_ids,
        spare_values=_at(frame, spare, rows),
        joins={join.column.name: join.aggregate for join in joins},
        join_sources={join.column.name: joined.plan.source_of(join) for join in joins if joined},
        joined=joined and replace(joined, values=pd.DataFrame()),
        # With a mean of one, weights leave the strength of every penalty as it is.
        truth=Truth(
            reading.y, None if weights is None else weights / weights.mean(), reading.positive
        ),
        row_numbers=rows + 1,
        classes=reading.classes,
        group=None if group is None else group.name,
        time=None if time is None else time.name,
        weight=None if weight is None else weight.name,
        groups=None if group is None else _group_numbers(table.frame[group.name].iloc[rows]),
        times=None if times is None else times[rows],
        notices=(*table.notices, *notices, *reading.notices, *(joined.notices if joined else ())),
        targets=targets,
    )


def _only_target(options: TaskOptions) -> str:
    if not (targets := options.targets):
        raise PipeloreError("Name the column to predict with --target.")
    if len(targets) > 1:
        raise PipeloreError(f"This takes one --target at a time, and not {listed(targets)}.")
    return targets[0]


def default_name(table: Table, target: str) -> str:
    """A task's name: its file's and its target's or, for a frame, one made from its columns."""
    if not table.is_frame:
        return f"{table.name}:{target}"
    others = [column.name for column in table.columns if column.name != target]
    return f"{target} from {frame_name(others, len(table.frame))}"


def own_drops(table: Table, options: TaskOptions) -> Sequence[str]:
    """The dropped columns that are the main table's, and not a related table's or joined ones."""
    if not named_sources(options.related):
        return options.drop
    names = [*table.frame.columns, *table.nested]
    return [name for name in options.drop if locate(clean_names([name]), names) != [None]]


def joined_for(table: Table, options: TaskOptions, targets: Sequence[str]) -> Joined | None:
    """The columns that the related tables give, if there are any."""
    if not (sources := named_sources(options.related)):
        if options.link or options.cutoff:
            raise PipeloreError("--link and --cutoff are about the tables of --related. Give one.")
        return None
    own, time = own_drops(table, options), _column_or_none(table, options.time)
    dropped = (part.name for name in own for part in table.parts(name) if part.name not in targets)
    return join_related(
        table,
        sources,
        targets=targets,
        time=time.name if time else None,
        links=options.link,
        cutoffs=options.cutoff,
        kinds=options.kinds,
        drop=[*dropped, *(name for name in options.drop if name not in own)],
        encoding=options.encoding,
    )


def _column_or_none(table: Table, given: str | None) -> Column | None:
    """The named column, or None for "none" unless the table has a column of that name."""
    names = {folded(column.name) for column in table.columns}
    if given is None or (folded(str(given)) == NO_COLUMN and NO_COLUMN not in names):
        return None
    return table.column(given)


def _usable_rows(
    table: Table, target: Column, time: Column | None, weight: Column | None
) -> tuple[np.ndarray, list[str]]:
    lacking = {f"a missing or infinite {target.name!r}": table.frame[target.name].isna().to_numpy()}
    if time is not None:
        lacking[f"no {time.name!r}"] = np.isnan(_times(table, time))
    if weight is not None:
        weights = _numbers(table, weight, "--weight")
        if (weights < 0).any():
            raise PipeloreError(
                f"--weight needs 0 or more, but {weight.name!r} has negative values."
            )
        lacking[f"a missing or zero {weight.name!r}"] = ~(weights > 0)
    notices = [
        f"Left out {mask.sum():,} of {len(mask):,} rows with {reason}."
        for reason, mask in lacking.items()
        if mask.any()
    ]
    rows = np.flatnonzero(~np.any(list(lacking.values()), axis=0))
    if len(rows) < FEWEST_ROWS:
        shortage = (
            f"There are {len(rows)} usable rows; validating a model takes {FEWEST_ROWS} or more."
        )
        raise UnlearnableError(" ".join([shortage, *notices]))
    return rows, notices


def _no_feature(table: Table, offered: Sequence[Column]) -> PipeloreError:
    if lost := [notice for notice in table.notices if NO_PICTURE in notice]:
        return PipeloreError(f"There is no usable feature. {lost[0]}")
    kinds = ", ".join(f"{column.name!r} is {column.kind}" for column in offered[:5])
    return PipeloreError(
        f"There is no usable feature: {kinds}. Correct a kind with --kind COLUMN=KIND."
        if offered
        else "There is no usable feature: no column is left beside the target."
    )


def _at(frame: pd.DataFrame, columns: Sequence[Column], rows: np.ndarray) -> pd.DataFrame:
    frame = frame[[column.name for column in columns]]
    return frame.iloc[rows].reset_index(drop=True) if len(rows) < len(frame) else frame


def _holds_text(table: Table, column: Column) -> bool:
    return not matches(as_text(table.frame[column.name]).drop_null(), r"[-+]?\d*\.?\d+").all()


def _numbers(table: Table, column: Column, option: str, expected: str = "numbers") -> np.ndarray:
    values = table.frame[column.name]
    numbers = pd.to_numeric(values.astype(object), errors="coerce")
    if numbers.count() < values.count():
        raise PipeloreError(f"{option} needs {expected}, but {column.name!r} is {column.kind}.")
    return numbers.to_numpy(dtype=float)


def _times(table: Table, column: Column) -> np.ndarray:
    if column.kind != "date":
        return _numbers(table, column, "--time", "dates or numbers")
    return table.frame[column.name].rank(method="dense").to_numpy(dtype=float)


def _group_numbers(values: pd.Series) -> np.ndarray:
    """Number the groups by first appearance. Rows with no group might be related, so share one."""
    return pd.factorize(values, use_na_sentinel=False)[0]
