"""Notices of how the cells of later rows were read, one for each kind."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.tables.columns import Column, pick_columns, read_as, row_number
from pipelore.tables.decision import columns_named
from pipelore.tables.notation import Habits
from pipelore.tables.scales import percent_cells
from pipelore.tables.sentinels import is_sentinel
from pipelore.tables.spelling import MISSING, as_text, is_written, matches, without
from pipelore.tables.zones import zone_notices

_NEW_LABELS = "labels that training never saw in {rows}, such as {cell}. They count as unknown."
_REMARKS = "cells that are no number or date in {rows}, such as {cell}. They count as missing."
_SENTINELS = 'a code for "no reading" in {rows}, such as {cell}. It counts as missing.'
_UNSIGNED = (
    "plain numbers above 1 in {rows}, such as {cell}. Training had percentages, so 7 is read as "
    "700%. If 7% is meant, add the sign."
)
_FORMATTED = (
    "percentages in {rows}, such as {cell}. They are read as stored, so 7% is 0.07, though "
    "training had plain numbers above 1."
)


class _Oddity(NamedTuple):
    name: str
    rows: np.ndarray


def reading_notices(
    columns: Sequence[Column],
    cells: pd.DataFrame,
    features: pd.DataFrame,
    known: Mapping[str, Set[str]],
) -> list[str]:
    """What was assumed in parsing `cells` into `features`. `known` has the labels of training."""
    cells = pick_columns([column.name for column in columns], cells)
    found = defaultdict(list)
    for column in columns:
        if column.kind == "numeric" and not column.sentinels and not _may_be_odd(column, cells):
            continue
        name = column.name
        for template, rows in _oddities(column, cells[name], features[name], known.get(name)):
            if rows.any():
                found[template].append(_Oddity(name, rows))
    notices = [_notice(template, oddities, cells) for template, oddities in found.items()]
    return [*notices, *zone_notices(columns, cells)]


def _may_be_odd(column: Column, cells: pd.DataFrame) -> bool:
    return column.percent == "percentages" or is_written(cells[column.name])


def _oddities(
    column: Column, cells: pd.Series, values: pd.Series, known: Set[str] | None
) -> Iterator[tuple[str, np.ndarray]]:
    is_absent = values.isna().to_numpy()
    if known is not None and not known >= set(values.cat.categories):
        yield _NEW_LABELS, ~values.isin(known).to_numpy() & ~is_absent
    if column.kind in ("numeric", "boolean", "date") and is_absent.any():
        text = without(as_text(cells[is_absent]), MISSING.union(column.missing))
        is_lost, is_code = np.zeros((2, len(cells)), dtype=bool)
        is_lost[is_absent] = matches(text, "(?s).+") & ~matches(text, r"(?i).?inf(?:inity)?")
        if column.sentinels and is_lost.any():
            is_code = is_sentinel(read_as(column, cells, Habits()).values, column.sentinels)
            yield _SENTINELS, is_code
        yield _NEW_LABELS if column.kind == "boolean" else _REMARKS, is_lost & ~is_code
    if column.kind == "numeric" and column.percent == "percentages":
        yield _UNSIGNED, (values.abs() > 1).to_numpy() & ~percent_cells(cells)
    if column.kind == "numeric" and column.percent == "unknown":
        yield _FORMATTED, (values.abs() > 0).to_numpy() & percent_cells(cells)


def _notice(template: str, oddities: Sequence[_Oddity], cells: pd.DataFrame) -> str:
    (name, rows), *others = oddities
    row = int(rows.argmax())
    cell = f"{as_text(cells[name].iloc[[row]])[0].as_py()!r} in row {row_number(cells, row)}"
    count = np.any([each.rows for each in oddities], axis=0).sum()
    clause = template.format(
        rows=f"{count:,} of {len(cells):,} rows", cell=f"{cell} of {name!r}" if others else cell
    )
    subject = columns_named([each.name for each in oddities])
    return f"C{subject[1:]} {'have' if others else 'has'} {clause}"
