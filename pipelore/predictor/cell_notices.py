"""Notices of how the cells of later rows were read, one for each kind."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pipelore.tables.columns import Column, pick_columns, read_as, row_number
from pipelore.tables.inference.decision import columns_named
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.scales import percent_cells
from pipelore.tables.inference.sentinels import is_sentinel
from pipelore.tables.inference.spelling import MISSING, as_text, is_written, matches, without
from pipelore.tables.inference.zones import zone_notices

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


@dataclass
class _Tally:
    first: str
    """The cells of one kind of notice. It quotes the first, which is in the first of `names`."""
    names: dict[str, None] = field(default_factory=dict)
    rows: int = 0


class NewCells:
    """What was assumed in parsing later rows, added up over the chunks of a file."""

    def __init__(self, columns: Sequence[Column], known: Mapping[str, Set[str]]) -> None:
        """`known` has the labels of training."""
        self._columns, self._known = columns, known
        self._tallies: dict[str, _Tally] = {}
        self._of_zones: dict[str, None] = {}
        self._rows = 0

    def add(self, cells: pd.DataFrame, features: pd.DataFrame) -> None:
        """Take in some rows, before and after they were parsed."""
        cells = pick_columns([column.name for column in self._columns], cells)
        found: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for column in self._columns:
            if column.kind == "numeric" and not column.sentinels and not _may_be_odd(column, cells):
                continue
            name, known = column.name, self._known.get(column.name)
            for template, rows in _oddities(column, cells[name], features[name], known):
                if rows.any():
                    found[template][name] = rows
        for template, by_name in found.items():
            name, rows = next(iter(by_name.items()))
            row = int(rows.argmax())
            cell = as_text(cells[name].iloc[[row]])[0].as_py()
            first = f"{cell!r} in row {row_number(cells, row)}"
            tally = self._tallies.setdefault(template, _Tally(first))
            tally.names |= dict.fromkeys(by_name)
            tally.rows += int(np.any(list(by_name.values()), axis=0).sum())
        self._of_zones |= dict.fromkeys(zone_notices(self._columns, cells))
        self._rows += len(cells)

    def notices(self) -> list[str]:
        tallied = (_notice(template, each, self._rows) for template, each in self._tallies.items())
        return [*tallied, *self._of_zones]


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
            is_code = is_sentinel(read_as(column, cells, Conventions()).values, column.sentinels)
            yield _SENTINELS, is_code
        yield _NEW_LABELS if column.kind == "boolean" else _REMARKS, is_lost & ~is_code
    if column.kind == "numeric" and column.percent == "percentages":
        yield _UNSIGNED, (values.abs() > 1).to_numpy() & ~percent_cells(cells)
    if column.kind == "numeric" and column.percent == "unknown":
        yield _FORMATTED, (values.abs() > 0).to_numpy() & percent_cells(cells)


def _notice(template: str, tally: _Tally, rows: int) -> str:
    name, *others = tally.names
    cell = f"{tally.first} of {name!r}" if others else tally.first
    clause = template.format(rows=f"{tally.rows:,} of {rows:,} rows", cell=cell)
    return f"C{columns_named([name, *others])[1:]} {'have' if others else 'has'} {clause}"
