"""A run's parts without workers, on trials whose results are made to order."""

import math
import time
from dataclasses import replace

import numpy as np
from msgspec import structs

from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.options import RunOptions
from pipelore.executor.search.engineer import Engineer
from pipelore.executor.search.expert import Expert
from pipelore.executor.search.forecast import Forecast
from pipelore.executor.search.refits import RefitScheduler
from pipelore.executor.search.schedulers import SearchState
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.trial import Trial
from pipelore.executor.validation.validator import Validator
from pipelore.tasks.splits import split
from tests.samples import customers, outcome, task_of

TASK = task_of(customers("regression", 300))
SPLITS = split(TASK, folds=3, seed=0)
HOUR = 3_600


def state_for(task_context, known=(), budget=HOUR, elapsed=0.0, **options):
    options = RunOptions(**options)
    known = [structs.replace(each, protocol=SPLITS.protocol.id) for each in known]
    warm_start = WarmStart(known, SPLITS.protocol, TASK.metric)
    leaderboard = Leaderboard(TASK, SPLITS, options.single)
    return SearchState(
        options=options,
        engineer=Engineer(leaderboard, ()),
        validator=Validator(TASK, SPLITS, lambda entry: entry.seconds),
        expert=Expert(task_context, warm_start, options),
        forecast=Forecast(task_context, warm_start, SPLITS.protocol),
        refit_scheduler=RefitScheduler(leaderboard, SPLITS),
        leaderboard=leaderboard,
        time_budget=TimeBudget(time.monotonic() - elapsed, budget or math.inf, cores=2),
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
