"""Say how the rows to be predicted differ from those that a model was trained on."""

from typing import NamedTuple

import pandas as pd

from pipelore.checks.drift import drift_from_training
from pipelore.checks.findings import Finding
from pipelore.executor.case_notices import case_notices
from pipelore.executor.model import Model
from pipelore.tables.columns import parse_columns, with_known_spellings
from pipelore.tables.new_cells import reading_notices


class NewRows(NamedTuple):
    features: pd.DataFrame  # parsed
    notices: list[str]
    findings: list[Finding]


def examine(model: Model, cells: pd.DataFrame) -> NewRows:
    """What is new is no error, but it may be something old that is now written differently."""
    columns, known = model.record.columns, model.known_labels
    features = with_known_spellings(columns, parse_columns(columns, cells), known)
    notices = [*case_notices(model, features), *reading_notices(columns, cells, features, known)]
    return NewRows(features, notices, list(drift_from_training(model.record.spreads, features)))
