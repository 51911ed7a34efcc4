"""Search states and made-up trials, to test a search without workers."""

import math
import time
from dataclasses import replace

import numpy as np
from msgspec import structs

from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.state import SearchState
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.trial import Trial
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.tasks.splits import split
from tests.samples import customers, outcome, task_of

TASK = task_of(customers("regression", 300))
SPLITS = split(TASK, folds=3, seed=0)
HOUR = 3_600


def state_for(task_context, known=(), budget=HOUR, elapsed=0.0, task=TASK, **options):
    """A search on `task` that has not begun. `known` are the outcomes of earlier runs.

    It derives no features unless told to, as made-up trials screen none.
    """
    options = RunOptions(**{"features": False} | options)
    budget = None if options.trials else budget
    splits = SPLITS if task is TASK else split(task, folds=3, seed=0)
    known = [structs.replace(each, protocol=splits.protocol.id) for each in known]
    plan = Plan(task, options, budget, task, splits, splits, ())
    time_budget = TimeBudget(time.monotonic() - elapsed, budget or math.inf, 2, grace_seconds=HOUR)
    warm_start = WarmStart(known, splits.protocol, task.metric)
    return SearchState(plan, task_context, warm_start, time_budget, Encodings(task))


def state_after(store, *trials, task=TASK, **options):
    """A search on `task` in which these trials have finished."""
    protocol = split(task, folds=3, seed=0).protocol
    task_context = context_for(KnowledgeCache(store), task, protocol, Restrictions())
    state = state_for(task_context, task=task, **options)
    for trial in trials:
        state.start(Candidate(trial.pipeline, reason="A test made it up."))
        state.finish(trial)
    return state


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
