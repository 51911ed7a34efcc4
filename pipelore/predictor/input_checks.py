"""Say how the rows to be predicted differ from those that a model was trained on."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pipelore.checks.drift import drift_from_training
from pipelore.checks.findings import Finding
from pipelore.checks.spread import emptied, shifts
from pipelore.predictor.case_notices import case_notices
from pipelore.predictor.cell_notices import NewCells
from pipelore.predictor.model_set import AnyModel, known_labels_of, models_of, reader_of
from pipelore.tables.columns import parse_columns, with_known_spellings
from pipelore.tables.io.sheet import rows_per_chunk


class NewRows(NamedTuple):
    features: pd.DataFrame  # parsed
    notices: list[str]
    findings: list[Finding]


class InputChecker:
    """Collects notices of unseen labels, odd cells and drift in the rows to be predicted.

    Odd cells are counted in every chunk. The rows as a whole are judged by a reservoir sample.
    """

    def __init__(self, model: AnyModel) -> None:
        self._models, self._record = models_of(model), reader_of(model).record
        self._known = known_labels_of(model)
        self._cells = NewCells(self._record.columns, self._known)
        self._sample, self._keys = pd.DataFrame(), np.empty(0)
        self._random = np.random.default_rng(0)

    def add(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Take in a chunk of rows, and give them back parsed."""
        columns, known = self._record.columns, self._known
        features = with_known_spellings(columns, parse_columns(columns, cells), known)
        self._cells.add(cells, features)
        keys = np.r_[self._keys, self._random.random(len(features))]
        if len(self._keys):
            chosen = np.sort(np.argsort(keys)[: rows_per_chunk(len(columns))])
            joined = pd.concat([self._sample, features], ignore_index=True).iloc[chosen]
            # Categories that differ between two chunks are text once joined.
            categories = features.select_dtypes("category").columns
            self._sample = joined.astype(dict.fromkeys(categories, "category"))
            self._keys = keys[chosen]
        else:
            self._sample, self._keys = features, keys
        return features

    def results(self) -> tuple[list[str], list[Finding]]:
        """Notices and findings about all the rows so far."""
        sample = self._sample.reset_index(drop=True)
        of_cases = [
            f"For {each.record.target!r}: {notice}" if len(self._models) > 1 else notice
            for each in self._models
            for notice in case_notices(each, sample)
        ]
        notices = [*of_cases, *self.cell_notices()]
        return notices, list(drift_from_training(self._record.spreads, sample))

    def cell_notices(self) -> list[str]:
        return self._cells.notices()

    def shifts(self) -> dict[str, float]:
        """The columns that have drifted or are now empty, each with the share that moved."""
        return emptied(self._record.spreads, self._sample) | shifts(
            self._record.spreads, self._sample
        )


def examine(model: AnyModel, cells: pd.DataFrame) -> NewRows:
    """Parse and check rows that are given all at once."""
    checker = InputChecker(model)
    return NewRows(checker.add(cells), *checker.results())
