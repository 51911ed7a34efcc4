"""Permutation importance: how much worse a model does once one of the user's columns is shuffled.

It is measured on rows that the fitted pipelines never saw, as many as there is time for.
"""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipelore.checks.sample import Sample
from pipelore.executor.ensemble.blend import row_losses
from pipelore.executor.ensemble.entries import Entry
from pipelore.features.feature import Feature
from pipelore.features.training_rows import TrainingRows
from pipelore.pipelines.registry import spare_read_by
from pipelore.pipelines.stored import load_pipeline
from pipelore.predictor.model import predict_with
from pipelore.tables.names import locate
from pipelore.tasks.importance import ColumnImportance
from pipelore.tasks.task import Task

if TYPE_CHECKING:
    from pipelore.predictor.given_layout import GivenLayout

_MOST_COLUMNS, _MOST_CELLS = 40, 5_000_000
_FEWEST_ROWS, _ENOUGH_ROWS, _MOST_ROWS = 40, 150, 1_000
_MOST_MEMBERS = 3
_MOST_OVERRUN = 3.0
_BYTES_LOADED_A_SECOND, _ROWS_THAT_A_CALL_COSTS = 7e7, 400


@dataclass(frozen=True)
class Importance:
    effects: list[ColumnImportance]  # the largest first
    rows: int
    weight: float  # the share of the blend that was measured


def importance(
    task: Task,
    sample: Sample,
    members: Sequence[tuple[Entry, float]],
    seconds: float,
    features: Iterable[Feature] = (),
) -> Importance | None:
    """Measure within about `seconds`. None if even the heaviest of `members` is too slow."""
    columns = sample.most_telling(_MOST_COLUMNS)
    members, wanted = _affordable(members, len(columns) + 1, seconds)
    if not members:
        return None
    wanted = min(wanted, max(_FEWEST_ROWS, _MOST_CELLS // (len(columns) * len(task.columns))))
    random = np.random.RandomState(0)
    scored, weights = _scored(task, members[0][0].lead.splits.folds[-1].validation, wanted, random)
    rows = np.tile(scored, wanted // len(scored))
    chances = None if task.truth.weights is None else task.truth.weights / task.truth.weights.sum()
    named = (
        spare_read_by(e.pipeline, task.columns, task.nameable) for e, _ in members if not e.lead.own
    )
    inputs = TrainingRows.of(task, None).frame_for(features, chain.from_iterable(named))
    donors = random.choice(task.rows, len(rows), p=chances)
    frame = _shuffled(inputs, rows, donors, list(columns))

    weight, blended = sum(share for _, share in members), np.zeros(1)
    # These pipelines have been scored, which says more than their libraries' warnings.
    with warnings.catch_warnings(action="ignore"):
        for entry, share in members:
            pipeline = load_pipeline(entry.lead.files[-1].read_bytes())
            X = frame
            if entry.lead.own:
                X = _shuffled_as_given(task, pipeline[-1].layout, rows, donors, columns)
            blended = blended + predict_with(pipeline, X, len(task.classes)) * share / weight
    truth = task.truth[np.tile(rows, len(columns) + 1)]
    losses = row_losses(blended, truth, task.metric).reshape(len(columns) + 1, -1, len(scored))
    losses = losses * weights
    usual, *shuffled = losses.mean(axis=1)
    rises = (shuffled - usual) / max(usual.mean(), 1e-6 * losses.mean(), 1e-300)
    effects = [
        ColumnImportance(
            task.columns[place].name,
            round(float(rise.mean()), 5),
            round(2 * float(rise.std()) / math.sqrt(len(rise)), 5),
        )
        for place, rise in zip(columns, rises, strict=True)
    ]
    return Importance(sorted(effects, key=lambda each: -each.rise), len(scored), weight)


def _scored(
    task: Task, rows: np.ndarray, count: int, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` of `rows`, as many of each class as possible, and weights that undo that."""
    rows = random.permutation(rows)
    weights = np.ones(len(rows)) if task.truth.weights is None else task.truth.weights[rows]
    classes = task.truth.y[rows] if task.classes else np.zeros(len(rows), int)
    kept = np.argsort(pd.Series(classes).groupby(classes).cumcount().to_numpy(), kind="stable")[
        :count
    ]
    own = classes[kept]
    return rows[kept], weights[kept] * np.bincount(classes)[own] / np.bincount(own)[own]


def _affordable(
    members: Sequence[tuple[Entry, float]], variants: int, seconds: float
) -> tuple[list[tuple[Entry, float]], int]:
    """The heaviest members that there is time for, and for how many rows."""
    chosen: list[tuple[Entry, float]] = []
    loading = per_row = 0.0
    for entry, weight in members:
        lead = entry.lead
        to_load = loading + lead.files[-1].stat().st_size / _BYTES_LOADED_A_SECOND
        timed = max(len(lead.splits.validated), _ROWS_THAT_A_CALL_COSTS * len(lead.splits.folds))
        for_a_row = per_row + variants * lead.outcome.predict_seconds / timed
        rows, limit = (_ENOUGH_ROWS, seconds) if chosen else (_FEWEST_ROWS, _MOST_OVERRUN * seconds)
        if len(chosen) < _MOST_MEMBERS and to_load + rows * for_a_row <= limit:
            chosen.append((entry, weight))
            loading, per_row = to_load, for_a_row
    return chosen, int(np.clip((seconds - loading) / (per_row or 1e-9), _FEWEST_ROWS, _MOST_ROWS))


def _shuffled_as_given(
    task: Task, layout: "GivenLayout", rows: np.ndarray, donors: np.ndarray, columns: np.ndarray
) -> Any:
    """The same for a user's own estimator, which reads no column that was joined or split off."""
    from pipelore.predictor.given_layout import as_pandas

    assert task.given is not None
    given = as_pandas(task.given.features(np.r_[rows, donors]))
    places = locate([task.columns[place].name for place in columns], layout.names)
    own_rows, own_donors = np.arange(len(given)).reshape(2, -1)
    return layout.arrange(_shuffled(given, own_rows, own_donors, places))


def _shuffled(
    features: pd.DataFrame, rows: np.ndarray, donors: np.ndarray, columns: Sequence[int | None]
) -> pd.DataFrame:
    """`rows` as they are, and then once for each of `columns`, with the donors' cells in that."""
    frame = features.iloc[np.tile(rows, len(columns) + 1)].reset_index(drop=True)
    for variant, place in enumerate(columns, start=1):
        if place is None:
            continue
        sources = np.tile(rows, (len(columns) + 1, 1))
        sources[variant] = donors
        frame.isetitem(place, features.iloc[sources.ravel(), place].array)
    return frame
