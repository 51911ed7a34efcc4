"""Validate on a table that the user gives, in place of folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.related.plan import MAIN
from pipelore.related.sources import related_cells
from pipelore.tables.columns import parse_columns, with_known_spellings
from pipelore.tables.fingerprint import digests_of, table_id
from pipelore.tables.inference.zones import zone_notices
from pipelore.tables.names import folded, locate
from pipelore.tables.table import TableSource, read_cells
from pipelore.tasks.protocol import checked_seed
from pipelore.tasks.splits import Fold, Splits, protocol_of
from pipelore.tasks.target import UnlearnableError
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth

_MOSTLY, _NOTABLY = 0.5, 0.03
_PERIODS = 10


def read_validation(
    task: Task, table: TableSource, sheet: str | None, seed: int
) -> tuple[Task, Splits, list[str]]:
    """Read a validation table for `with_validation`. Messages say which table they are about."""
    notices: list[str] = []
    plan = task.join_plan([column.name for column in task.spare])
    used = {*task.features.columns, task.group}
    keys = plan.tables[MAIN] if plan else ()
    try:
        cells = read_cells(
            table,
            sheet=sheet,
            encoding=task.options.encoding,
            header_rows=task.options.header_rows,
            on_notice=notices.append,
            columns=[each for each in task.table.columns if each.name in used or each in keys],
        )
        if related := related_cells(plan, task.options.related, task.options.encoding):
            cells = related.added_to(cells)
        joined, splits = with_validation(task, cells, seed)
        notices += (*zone_notices(task.columns, cells), *_overlaps(task, joined, cells))
    except PipeloreError as error:
        raise type(error)(_attributed(str(error))) from error
    if unscored := len(cells) - (joined.rows - task.rows):
        notices.append(f"Left out {unscored:,} of {len(cells):,} rows with no target or weight.")
    return joined, splits, list(map(_attributed, notices))


def _attributed(message: str) -> str:
    return f"--validation: {message}".replace("with --sheet", "with --validation-sheet")


def with_validation(task: Task, cells: pd.DataFrame, seed: int) -> tuple[Task, Splits]:
    """`task` with the rows of `cells` after its own, and the one fold that validates on those."""
    roles = [task.table.column(name) for name in (task.target, task.weight) if name]
    frame = parse_columns([*task.columns, *roles], cells)
    frame = with_known_spellings(roles, frame, {task.target: map(str, task.classes)})
    frame = frame[frame[task.target].notna()]
    weights = None
    if task.weight is not None and task.truth.weights is not None:
        frame = frame[frame[task.weight].astype(float) > 0]
        given = frame[task.weight].astype(float)
        weights = np.r_[task.truth.weights, given / given.mean()]
    if frame.empty:
        raise PipeloreError(f"The table has no row with a {task.target!r} to score.")
    y = _numbered(task, frame[task.target])
    truth = Truth(np.r_[task.truth.y, y], weights, task.truth.positive)
    rows = np.arange(len(truth.y))
    fold = Fold(rows[: task.rows], rows[task.rows :])
    _require_a_score(task, truth[fold.validation])

    features = pd.concat([task.features, frame[task.features.columns]], ignore_index=True)
    protocol = protocol_of(task, "given", 1, checked_seed(seed))
    protocol = structs.replace(protocol, validation=table_id(digests_of(frame)))
    places = locate([column.name for column in task.spare], cells.columns.tolist())
    spare = tuple(each for each, place in zip(task.spare, places, strict=True) if place is not None)
    spare_values = pd.DataFrame()
    if spare:
        theirs = parse_columns(spare, cells).iloc[frame.index]
        both = pd.concat([task.spare_values[theirs.columns], theirs], ignore_index=True)
        spare_values = parse_columns(spare, both)
    joined = replace(
        task,
        spare=spare,
        spare_values=spare_values,
        features=parse_columns(task.columns, features),
        truth=truth,
        row_numbers=np.r_[task.row_numbers, frame.index + 1],
    )
    return joined, Splits(protocol, (fold,), task.units, _related(task, cells.iloc[frame.index]))


def _overlaps(task: Task, joined: Task, cells: pd.DataFrame) -> list[str]:
    """Notices of what a validation table shares with `task`. A near copy of it is refused."""
    hashes = pd.util.hash_pandas_object(
        pd.concat([joined.features, pd.Series(joined.truth.y)], axis=1), index=False
    )
    trained, given = hashes[: task.rows], hashes[task.rows :]
    # Where few rows are possible, the training table repeats itself as often.
    copied = given.isin(trained).mean() - trained.duplicated(keep=False).mean()
    if copied > _MOSTLY:
        raise PipeloreError(
            "Most rows are in the training table too, so their score would mean nothing. Remove "
            "them from one of the two."
        )
    shared = [f"{copied:.0%} of its rows are copies of training rows"] if copied > _NOTABLY else []
    names = {folded(name) for name in cells.columns}
    for name in filter(None, (task.group, task.time)):
        if folded(name) not in names:
            continue
        theirs = parse_columns([task.table.column(name)], cells)[name].dropna().astype(object)
        ours = task.table.frame[name].dropna().astype(object)
        if name == task.group and theirs.isin(ours).any():
            shared.append(f"it shares values of {name!r} with the training table")
        if name == task.time and len(theirs) and theirs.min() <= ours.max():
            shared.append(f"its {name!r} begins before the training table's ends")
    return [f"The score is flattered, since {reason}." for reason in shared]


def _related(task: Task, cells: pd.DataFrame) -> np.ndarray | None:
    """A number for each row's group or else its period, if the table has that column."""
    names = {folded(name) for name in cells.columns}
    for name in filter(None, (task.group, task.time)):
        if folded(name) in names:
            values = parse_columns([task.table.column(name)], cells)[name]
            codes = pd.factorize(values, sort=True, use_na_sentinel=False)[0]
            return codes if name == task.group else codes * _PERIODS // (codes.max() + 1)
    return None


def _numbered(task: Task, values: pd.Series) -> np.ndarray:
    if not task.classes:
        return pd.to_numeric(values.astype(object), errors="coerce").to_numpy(dtype=float)
    target = task.table.column(task.target)
    known = parse_columns([target], pd.DataFrame({target.name: task.classes}))[target.name]
    numbers = pd.Index(known.astype(object)).get_indexer(values.astype(object))
    if (numbers < 0).any():
        raise PipeloreError(
            f"The table has the class {values.iloc[numbers.argmin()]!r}, which the training table "
            "lacks. Add rows of it there, or remove them here."
        )
    return numbers


def _require_a_score(task: Task, truth: Truth) -> None:
    classes = len(task.classes)
    guess = np.full((len(truth.y), classes), 1 / classes) if classes else np.zeros(len(truth.y))
    score = task.metric.score(truth, guess)
    if score is None or not np.isfinite(score):
        raise UnlearnableError(
            f"The table's {task.target!r} leaves {task.metric.label} undefined. Give rows with "
            "more of its values, or choose another --metric."
        )
