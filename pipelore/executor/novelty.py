"""Say how the rows to be predicted differ from those that a model was trained on."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from pipelore.checks.drift import drift_from_training
from pipelore.checks.findings import Finding
from pipelore.executor.case_notices import case_notices
from pipelore.executor.model import Model
from pipelore.tables.columns import parse_columns, pick_columns
from pipelore.tables.spelling import MISSING, as_text, without
from pipelore.tables.zones import zone_notices


class NewRows(NamedTuple):
    features: pd.DataFrame  # parsed
    notices: list[str]
    findings: list[Finding]


def examine(model: Model, cells: pd.DataFrame) -> NewRows:
    """What is new is no error, but it may be something old that is now written differently."""
    features = parse_columns(model.record.columns, cells)
    notices = list(case_notices(model, features))
    notices += [
        f"Column {name!r} has labels that training never saw in {len(new):,} of "
        f"{len(cells):,} rows, such as {new.mode().iloc[0]!r}. They count as unknown."
        for name, new in _new_labels(model, cells, features)
        if len(new)
    ]
    notices += zone_notices(model.record.columns, cells)
    return NewRows(features, notices, list(drift_from_training(model.record.spreads, features)))


def _new_labels(
    model: Model, cells: pd.DataFrame, features: pd.DataFrame
) -> Iterator[tuple[str, pd.Series]]:
    for name, known in model.known_labels.items():
        if not known.issuperset((values := features[name]).cat.categories):
            yield name, values[~values.isin(known)].dropna()
    for column in model.record.columns:
        if column.kind == "boolean" and (is_unread := features[column.name].isna()).any():
            text = as_text(pick_columns([column.name], cells)[column.name][is_unread])
            words = without(text, MISSING.union(column.missing)).drop_null()
            yield column.name, pd.Series(words, dtype="str")
