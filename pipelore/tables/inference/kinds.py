"""Infer the kind of each column of a table."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from typing import cast, get_args

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pipelore.errors import PipeloreError, unknown_name
from pipelore.tables.columns import Column, Kind, parse_column, place
from pipelore.tables.inference.decision import (
    Assumption,
    Decision,
    counted_as_missing,
    first_row,
    kind_option,
    with_notices,
)
from pipelore.tables.inference.labels import decide_labels, with_variants_merged
from pipelore.tables.inference.notation import Conventions, Quantity
from pipelore.tables.inference.pictures import force_pictures, guess_pictures
from pipelore.tables.inference.quantities import force_quantity, guess_quantity
from pipelore.tables.inference.roles import (
    are_codes,
    is_named_like_key,
    kind_of_numbers,
    may_be_compact_dates,
    may_be_serials,
    zero_padded,
)
from pipelore.tables.inference.scales import percent_reading
from pipelore.tables.inference.sentinels import find_sentinels, is_sentinel, written_sentinel
from pipelore.tables.inference.spelling import (
    FALSE_AND_TRUE,
    MISSING_OR_LABEL,
    as_text,
    is_written,
    missing_spellings,
    without,
)
from pipelore.tables.inference.variants import merged
from pipelore.tables.io.folders import Folder

CHOICES = (
    *get_args(Kind),
    *("numeric:point", "numeric:comma"),
    *("numeric:exact", "numeric:point:exact", "numeric:comma:exact"),
    *("categorical:na", "categorical:exact", "categorical:caseless"),
    *("date:dmy", "date:mdy", "date:ymd", "date:serial"),
)
_SCREENED_CELLS = 200
_MOST_SPELLINGS_OF_TRUTHS = 12


def decide_columns(
    cells: pd.DataFrame,
    kinds: Mapping[str, str],
    conventions: Conventions,
    folder: Folder | None = None,
    unused: Collection[str] = (),
) -> list[Decision]:
    """Decide every column. `kinds` maps some of their names to one of `CHOICES`.

    Pictures are looked for only in `folder`, and not for the `unused` columns.
    """
    choices = {name: choice.strip().lower() for name, choice in kinds.items()}
    for choice in choices.values():
        if choice not in CHOICES:
            raise unknown_name("kind", choice, CHOICES)
    columns = dict(cells.items())
    measured = {
        name: _force(name, column, choices[name], conventions)
        if name in choices
        else _guess(name, column, conventions)
        for name, column in columns.items()
    }
    # Whether "NA" is a label is told by how the table spells the gaps among its other values.
    gaps = {
        gap.lower()
        for name, found in measured.items()
        if found
        for gap in _gaps(columns[name], found)
    }
    folder = folder or Folder()
    decisions = {
        name: measured[name]
        or _pictures_or_labels(name, column, choices.get(name), gaps, folder, name in unused)
        for name, column in columns.items()
    }
    decisions |= _without_sentinels(decisions, choices)
    decisions |= _without_variants(decisions, choices)
    return with_notices(
        [
            decision if name in choices else _unless_constant(decision, columns[name])
            for name, decision in decisions.items()
        ]
    )


def _pictures_or_labels(
    name: str, cells: pd.Series, choice: str | None, gaps: Set[str], folder: Folder, is_unused: bool
) -> Decision:
    """The column as pictures if its cells name some, and otherwise as labels."""
    if choice == "image":
        return force_pictures(name, cells, folder)
    labels = decide_labels(name, cells, choice, gaps)
    return labels if choice or is_unused else guess_pictures(labels, cells, folder)


def _without_sentinels(
    decisions: Mapping[str, Decision], choices: Mapping[str, str]
) -> dict[str, Decision]:
    """Decide again the numeric columns in which a code such as -999 means "missing"."""
    numbers = {
        name: np.asarray(decision.values)
        for name, decision in decisions.items()
        if decision.column.kind in ("numeric", "boolean")
        and not (choices.get(name, "").endswith(":exact") or is_named_like_key(name))
    }
    found = find_sentinels(numbers)
    return {name: _with_sentinels(decisions[name], codes) for name, codes in found.items()}


def _with_sentinels(decision: Decision, sentinels: tuple[float, ...]) -> Decision:
    column, numbers = replace(decision.column, sentinels=sentinels), np.asarray(decision.values)
    if not (is_code := is_sentinel(numbers, sentinels)).any():
        return replace(decision, column=column)
    values = np.where(is_code, np.nan, numbers)
    if column.percent == "unknown":
        column = replace(column, percent=percent_reading(values, np.zeros_like(is_code)))
    mark = f"{column.notation}:" if column.notation in ("point", "comma") else ""
    assumption = Assumption(
        '{words} is taken for a code for "no reading" and counts as missing{where}. If it is a '
        "real value, pass {option}.",
        f"numeric:{mark}exact",
        words=tuple(map(written_sentinel, np.unique(numbers[is_code]).tolist())),
        where=f"{is_code.sum():,} of the {len(values):,} rows",
    )
    former = numbers if decision.former is None else decision.former
    return Decision(column, values, (*decision.assumptions, assumption), former=former)


def _without_variants(
    decisions: Mapping[str, Decision], choices: Mapping[str, str]
) -> dict[str, Decision]:
    """Merge labels that differ only in letter case, unless the table shows that it matters."""
    caseless = {
        name: merged(pd.Categorical(decision.values))
        for name, decision in decisions.items()
        if decision.column.kind == "categorical"
    }
    witnesses = {
        name: caseless.get(name, decision.values)
        for name, decision in decisions.items()
        if decision.column.kind in ("categorical", "numeric", "boolean")
    }
    changed = {}
    for name, labels in caseless.items():
        decision, choice = decisions[name], choices.get(name)
        if choice == "categorical:exact":
            continue
        has_variants = len(labels.categories) < len(pd.Categorical(decision.values).categories)
        if choice == "categorical:caseless" or not has_variants:
            column = replace(decision.column, merges_variants=True)
            changed[name] = replace(decision, column=column, values=labels)
        else:
            others = [values for other, values in witnesses.items() if other != name]
            changed[name] = with_variants_merged(decision, others)
    return changed


def _force(name: str, cells: pd.Series, choice: str, conventions: Conventions) -> Decision | None:
    """Parse the column as the kind that the user chose. None if that is a kind of labels."""
    kind, _, notation = choice.removesuffix(":exact").partition(":")
    if kind in get_args(Quantity):
        return force_quantity(name, cells, cast(Quantity, kind), notation or None, conventions)
    if kind == "boolean":
        decision = _parsed(_boolean(name, cells) or Column(name, "boolean"), cells)
        if (other := pd.notna(decision.values) & ~np.isin(decision.values, (0, 1))).any():
            raise PipeloreError(
                f"{place(name, cells, int(other.argmax()))}, which is neither true nor false. "
                f"Pass {kind_option(name, 'categorical')} instead."
            )
        return decision
    return None


def _guess(name: str, cells: pd.Series, conventions: Conventions) -> Decision | None:
    """Parse the column as numbers, booleans or dates. None if it holds labels."""
    if column := _boolean(name, cells):
        decision = _parsed(column, cells)
        # Beside "yes" and "no", "None" may be a third answer.
        lost = [gap for gap in _gaps(cells, decision) if gap.lower() in MISSING_OR_LABEL]
        if lost and column.notation == "words":
            return Decision(column, decision.values, (counted_as_missing(lost),))
        return decision
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return None
    numbers = (
        None if cells.dtype.kind == "M" else guess_quantity(name, cells, "numeric", conventions)
    )
    if numbers is None:
        return guess_quantity(name, cells, "date", conventions)
    values = np.asarray(numbers.values)
    if may_be_compact_dates(values) and (dates := guess_quantity(name, cells, "date", conventions)):
        return numbers if dates.column.has_remarks else dates
    if are_codes(name, cells, values):
        return None
    kind = kind_of_numbers(name, values)
    if kind == "identifier":
        return _parsed(Column(name, kind), cells)
    if kind == "boolean" and numbers.column.percent != "percentages":
        return replace(numbers, column=replace(numbers.column, kind=kind))
    doubts = list(numbers.assumptions)
    if may_be_serials(name, values):
        template = "the numbers may be a spreadsheet's day numbers. If they are, pass {option}."
        doubts.append(Assumption(template, "date:serial"))
    if is_written(cells) and (padded := zero_padded(as_text(cells))).any():
        template = (
            "digits with a leading zero{where} are read as a number like the rest. If all are "
            "codes, pass {option}."
        )
        doubts.append(Assumption(template, "categorical", where=first_row(padded)))
    return replace(numbers, assumptions=tuple(doubts))


def _boolean(name: str, cells: pd.Series) -> Column | None:
    if cells.dtype.kind == "b":
        return Column(name, "boolean", "words")
    if not is_written(cells):
        return None
    if len(as_text(cells.iloc[:_SCREENED_CELLS]).unique()) > _MOST_SPELLINGS_OF_TRUTHS:
        return None
    text = as_text(cells).unique()
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        text = without(text)
    words = tuple(sorted(set(pc.ascii_lower(text).drop_null().to_pylist())))
    if words in FALSE_AND_TRUE:
        return Column(name, "boolean", "words")
    return Column(name, "boolean") if words in (("0", "1"), ("0.0", "1.0")) else None


def _gaps(cells: pd.Series, decision: Decision) -> list[str]:
    absent = pd.isna(decision.values)
    if not (is_written(cells) and absent.any()):
        return []
    return missing_spellings(as_text(cells[absent]))


def _unless_constant(decision: Decision, cells: pd.Series) -> Decision:
    """Mark a column of one value as constant, unless it has gaps, which may be informative."""
    values = decision.values
    absent = pd.isna(values)
    if not absent.all() and (absent.any() or (values != values[0]).any()):
        return decision
    constant = Column(decision.column.name, "constant", labels=decision.column.labels)
    return _parsed(constant, pd.Series(values) if decision.column.kind == "image" else cells)


def _parsed(column: Column, cells: pd.Series) -> Decision:
    return Decision(column, parse_column(column, cells, Conventions()))
