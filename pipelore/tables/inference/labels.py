"""Decide how to parse a column of labels: which mean "missing", and which are one label."""

import unicodedata
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelore.tables.columns import Column, Kind, Values, parse_column
from pipelore.tables.inference.casing import is_case_meaningful, variants_in
from pipelore.tables.inference.decision import Assumption, Decision, counted_as_missing
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.inference.roles import kind_of_labels
from pipelore.tables.inference.spelling import (
    MISSING_OR_LABEL,
    as_text,
    matches,
    missing_spellings,
    occurs,
    without,
)
from pipelore.tables.inference.variants import label_key, merged

_MANY_NUMBERS = 20


def decide_labels(name: str, cells: pd.Series, choice: str | None, gaps: Set[str]) -> Decision:
    """The column as labels. `gaps` are the table's spellings of a missing number or date."""
    is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
    kind, _, detail = (choice or "categorical" * is_declared).partition(":")
    text = as_text(cells)
    distinct = text.drop_null().unique()
    spellings = missing_spellings(distinct)
    if kind:
        kept = [] if detail == "na" else spellings
    else:
        kept = [word for word in spellings if word.lower() in MISSING_OR_LABEL - gaps]
    labels = without(distinct).drop_null()
    column = Column(
        name,
        cast(Kind, kind) or kind_of_labels(name, without(text)),
        labels=tuple(sorted({word.lower() for word in kept})),
        digits=_code_length(labels),
        percent="percentages" if occurs(labels, "%") else "",
    )
    lost = [word for word in spellings if word not in kept]
    doubts = () if kind else tuple(_doubts(column, text, labels, kept, lost))
    return Decision(column, parse_column(column, cells, Conventions()), doubts)


def with_variants_merged(decision: Decision, others: Sequence[Values]) -> Decision:
    """Merge variants such as `Male` and `male`, unless the table tells them apart."""
    labels = pd.Categorical(decision.values)
    column = replace(decision.column, merges_variants=True)
    first, second = sorted(
        int((labels == each).argmax()) + 1 for each in variants_in(labels)[0][:2]
    )
    where = f"as in rows {first} and {second}"
    if is_case_meaningful(labels, others):
        template = (
            "labels that differ only in letter case{where} are kept apart, since the table seems "
            "to use it. If they are one label, pass {option}."
        )
        doubt = Assumption(template, "categorical:caseless", where=where)
        return replace(decision, assumptions=(*decision.assumptions, doubt))
    template = (
        "labels that differ only in letter case or spacing{where} count as one. To keep them "
        "apart, pass {option}."
    )
    doubt = Assumption(template, "categorical:exact", where=where)
    return Decision(column, merged(labels), (*decision.assumptions, doubt), former=labels)


def _code_length(labels: pa.Array) -> int:
    lengths = pc.binary_length(labels).unique().to_pylist()
    is_padded = len(lengths) == 1 and matches(labels, r"\d+").all() and matches(labels, "0.+").any()
    return lengths[0] if is_padded else 0


def _doubts(
    column: Column, text: pa.Array, labels: pa.Array, kept: list[str], lost: list[str]
) -> Iterator[Assumption]:
    def row_of(label: str | pa.Scalar) -> int:
        return pc.index(text, label).as_py() + 1

    is_number = matches(labels, r"[-+]?[\d.,]+")
    others = labels.filter(~is_number)
    if is_number.sum() >= max(_MANY_NUMBERS, len(others)) and len(others):
        template = (
            "numbers are read as labels, because too many other cells are among them{where}. To "
            "count those as missing, pass {option}."
        )
        yield Assumption(template, "numeric", where=f"first in row {row_of(others[0])}")
    if column.kind != "categorical":
        return
    if lost:
        yield counted_as_missing(lost)
    if kept:
        template = "{words} is a label. If it means missing, pass {option}."
        yield Assumption(template, "categorical:na", tuple(kept))
    first_spellings: dict[str, str] = {}
    for label in labels.to_pylist():
        key = label_key(label)
        first = first_spellings.setdefault(unicodedata.normalize("NFKC", key).rstrip("."), label)
        if label_key(first) != key:
            template = "two labels look alike{where}. If they are one, spell them the same."
            yield Assumption(template, where=f"rows {row_of(first)} and {row_of(label)}")
            return
