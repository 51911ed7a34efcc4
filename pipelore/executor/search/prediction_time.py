"""Forecast how long a search's best blend will take to predict the rows of `--test`."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pipelore.executor.ensemble.assembly import files_for
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.leaderboard import EnsembleCandidates, Leaderboard
from pipelore.executor.plan import Plan
from pipelore.executor.trials.encoding import Encoding, Encodings

_SECONDS_PER_CALL = 0.01  # of a fitted pipeline, however few the rows
_BYTES_LOADED_PER_SECOND = 70e6
_SECONDS_PER_CELL_WRITTEN = 5e-6
_SHARE_FOR_FURTHER_FITS = 0.1  # of the budget
_VALUES_LOOKED_UP = 200
_SHARE_OF_A_FURTHER_CORE = 0.6  # that a network puts to use


class PredictionTime(NamedTuple):
    """Seconds on the clock of an idle machine."""

    pipelines: float = 0.0  # for the fitted pipelines, and to write what they give
    encoders: float = 0.0  # for the texts and pictures that are not in the cache yet


def prediction_time(
    plan: Plan, leaderboard: Leaderboard, encodings: Encodings, cores: int
) -> PredictionTime:
    test = plan.test
    if test is None or (ensemble := leaderboard.ensemble()) is None:
        return PredictionTime()
    files = affordable_files(plan, ensemble, leaderboard)
    fits = sum(len(bag) * _seconds_of_a_fit(entry, test.count) for entry, bag in files.items())
    size = sum(file.stat().st_size for bag in files.values() for file in bag)
    cells = test.count * (2 + len(plan.task.classes))
    used = {each for entry in files for each in encodings.of(entry.pipeline)}
    encoding = sum(_seconds_to_encode(each, plan, test.values) for each in used)
    return PredictionTime(
        fits + size / _BYTES_LOADED_PER_SECOND + cells * _SECONDS_PER_CELL_WRITTEN,
        encoding / (1 + _SHARE_OF_A_FURTHER_CORE * (cores - 1)),
    )


def affordable_files(
    plan: Plan, ensemble: EnsembleCandidates, leaderboard: Leaderboard
) -> dict[Entry, list[Path]]:
    """The blend's fitted pipelines, less those that would take too long on many test rows.

    Each member keeps one. Its fits on other folds add little, so the lightest of those go first.
    """
    files, weights = files_for(ensemble, leaderboard), dict(ensemble.members)
    if plan.test is None or not plan.budget:
        return files
    costs = {entry: _seconds_of_a_fit(entry, plan.test.count) for entry in files}
    most = _SHARE_FOR_FURTHER_FITS * plan.budget / (len(plan.task.targets) or 1)
    while sum(costs[entry] * (len(bag) - 1) for entry, bag in files.items()) > most:
        bagged = (entry for entry, bag in files.items() if len(bag) > 1)
        files[min(bagged, key=lambda e: weights[e] / len(files[e]) / costs[e])].pop()
    return files


def _seconds_of_a_fit(entry: Entry, rows: int) -> float:
    """Scaled from the time that the entry's folds took to predict their validation rows."""
    trial = entry.lead
    for_rows = trial.outcome.predict_seconds - _SECONDS_PER_CALL * len(trial.splits.folds)
    return _SECONDS_PER_CALL + max(0.0, for_rows) * rows / len(trial.splits.validated)


def _seconds_to_encode(encoding: Encoding, plan: Plan, rows: pd.DataFrame) -> float:
    encoder = encoding.encoder
    names = [each.name for each in plan.task.columns if each.kind == encoder.kind]
    some = rows[names].iloc[:: 1 + len(rows) // _VALUES_LOOKED_UP]
    if not (lacking := encoder.uncached(pd.concat([some[name] for name in names]))):
        return 0.0
    slowness = encoding.seconds / encoding.guessed_seconds if encoding.seconds else 1.0
    return slowness * encoder.seconds(lacking) * len(rows) / len(some)
