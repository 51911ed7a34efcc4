"""Summarise the training rows for a model: for its intervals, its reasons and later scores."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from pipelore.checks.sample import Sample
from pipelore.executor.validation.jackknife import blocks_of, shared_blocks
from pipelore.pipelines.parts.adapters import stops_at_zero
from pipelore.pipelines.registry import SPECIAL_KINDS
from pipelore.predictor.conformal import Conformal
from pipelore.predictor.model import Model
from pipelore.predictor.training_summary import RowHashes, TrainingSummary, background_of
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

_MOST_COLUMNS, _MOST_SPARE_COLUMNS = 24, 8
_MOST_ROWS, _FEWEST_ROWS_OF_SEVERAL = 20_000, 2_000
_PARTS, _PERIODS = 3, 12


class HeldOut(NamedTuple):
    """A blend's estimates for the validated rows of `splits`."""

    task: Task
    splits: Splits
    estimates: np.ndarray

    def usual_error(self) -> float:
        """The error that nine rows in ten stay within."""
        errors = self.task.truth.y[self.splits.validated] - self.estimates
        return float(np.quantile(np.abs(errors), 0.9))


def with_summary(model: Model, sample: Sample, held_out: Mapping[str, HeldOut]) -> Model:
    """`model` with the summary of its training rows. `held_out` is by the case of each blend."""
    task, telling = sample.task, sample.most_telling(_MOST_COLUMNS)
    names = [
        column.name
        for place, column in enumerate(task.columns)
        if place in telling or column.kind in SPECIAL_KINDS
    ]
    spare = [each.name for each in task.spare if each in model.record.columns][:_MOST_SPARE_COLUMNS]
    own = [name for name in names if name not in task.joins]  # newer related tables change those
    truth, step = task.truth, 1 + task.rows // _MOST_ROWS
    if task.classes:
        counts = np.bincount(truth.y, truth.weights, len(task.classes))
        mean_target = tuple((counts / counts.sum()).tolist())
    else:
        mean_target = (truth.mean(truth.y),)
    summary = TrainingSummary(
        row_hashes=RowHashes.of(task.features[own]) if own else None,
        background=background_of(task.with_spare(spare)[[*names, *spare]].iloc[::step]),
        conformal={} if task.classes else {c: _conformal(e, names) for c, e in held_out.items()},
        mean_target=mean_target,
    )
    return replace(model, summary=msgspec.msgpack.encode(summary))


def _conformal(held_out: HeldOut, names: list[str]) -> Conformal:
    task, splits, estimates = held_out
    is_ordered, rows = splits.protocol.scheme == "time", splits.validated
    units: np.ndarray | None
    if is_ordered:
        units = blocks_of(splits, _PERIODS // min(_PERIODS, len(splits.folds)), task.times)
        parts = units * _PARTS // (units.max() + 1)
    elif splits.protocol.scheme == "given":
        units, parts = splits.related, blocks_of(splits, _PARTS)
    else:
        units = None if splits.units is None else splits.units[rows]
        parts = shared_blocks(splits, _PARTS)
    most = max(_FEWEST_ROWS_OF_SEVERAL, _MOST_ROWS // (len(task.targets) or 1))
    kept = np.arange(len(rows))[splits.distinct]
    kept = kept[:: 1 + len(kept) // most]
    return Conformal.fit(
        task.features[[name for name in names if name in task.features]].iloc[rows[kept]],
        estimates[kept],
        task.truth.y[rows[kept]],
        parts=parts[kept],
        units=None if units is None else units[kept],
        is_symmetric=is_ordered,
        lowest=0.0 if stops_at_zero(task.truth.y) else None,
    )
