"""A run's parts without workers, on trials whose results are made to order."""

import math
import time
from dataclasses import replace

import numpy as np
from msgspec import structs

from pipelore.executor.clock import Clock
from pipelore.executor.engineer import Engineer
from pipelore.executor.expert import Expert
from pipelore.executor.forecast import Forecast
from pipelore.executor.options import RunOptions
from pipelore.executor.precedent import Precedent
from pipelore.executor.reinforcer import Reinforcer
from pipelore.executor.schedules import Crew
from pipelore.executor.standings import Standings
from pipelore.executor.trials import Trial
from pipelore.executor.validator import Validator
from pipelore.tables.folds import split
from tests.samples import customers, outcome, task_of

TASK = task_of(customers("regression", 300))
SPLITS = split(TASK, folds=3, seed=0)
HOUR = 3_600


def crew_for(briefing, known=(), budget=HOUR, elapsed=0.0, **options):
    options = RunOptions(**options)
    known = [structs.replace(each, protocol=SPLITS.protocol.id) for each in known]
    precedent = Precedent(known, SPLITS.protocol, TASK.metric)
    standings = Standings(TASK, SPLITS, options.single)
    return Crew(
        options=options,
        engineer=Engineer(standings, ()),
        validator=Validator(TASK, SPLITS, lambda entry: entry.seconds),
        expert=Expert(briefing, precedent, options),
        forecast=Forecast(briefing, precedent, SPLITS.protocol),
        reinforcer=Reinforcer(standings, SPLITS),
        standings=standings,
        clock=Clock(time.monotonic() - elapsed, budget or math.inf, cores=2),
    )


def trial_of(pipeline, error, /, splits=SPLITS, task=TASK, **fields):
    """One that is off by `error` on every row, or by each row's own."""
    if not len(splits.validated):
        return Trial(pipeline, splits, trial_of(pipeline, error).outcome, files=("all",))
    errors = np.broadcast_to(error, task.rows)
    losses = [np.sqrt(np.mean(errors[fold.validation] ** 2)) for fold in splits.folds]
    measured = outcome("new", pipeline.id, losses, splits.protocol, **fields)
    files = tuple(f"{splits.protocol.id} {number}" for number in range(len(splits.folds)))
    trial = Trial(pipeline, splits, measured, (task.truth.y + errors)[splits.validated], files)
    return trial if measured.status == "complete" else replace(trial, prediction=None, files=())
