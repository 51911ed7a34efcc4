"""Carry out a run with several targets: set each up, schedule them, and gather their results."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipelore.executor import run
from pipelore.executor.plan import Plan
from pipelore.executor.remembering import remember
from pipelore.executor.results.trial_rows import TrialRow
from pipelore.executor.run import Hooks
from pipelore.executor.run_set import Results
from pipelore.executor.search.loop import RunContext
from pipelore.executor.targets.record import id_of_target
from pipelore.executor.targets.scheduler import TargetScheduler
from pipelore.executor.targets.target import Target
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.trial import Trial
from pipelore.executor.workers.pool import RunPool
from pipelore.kg.outbox import Outbox
from pipelore.kg.store import Store
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.tasks.task_set import TaskSet


def execute_several(
    tasks: TaskSet,
    plans: Sequence[Plan],
    store: Store,
    pool: RunPool,
    started: float,
    hooks: Hooks,
) -> Results:
    id, stop = plans[0].options.id or run.new_id(), hooks.get("stop") or threading.Event()
    on_trial, outbox, encodings = hooks.get("on_trial"), Outbox(store), dict[bytes, Encodings]()
    with run.scratch_folder() as scratch:
        targets: list[Target] = []
        for plan in (run.as_known(each, store) for each in plans):
            own_id = id_of_target(id, tasks.targets, plan.task.target)
            (folder := Path(scratch, str(len(targets)))).mkdir()
            # Targets that have the same rows share the encoders' vectors.
            rows = plan.measured.row_numbers.tobytes()
            shared = encodings.setdefault(rows, Encodings(plan.measured))
            named = on_trial and partial(_with_its_target, on_trial, plan.task.target)
            context = RunContext(own_id, store, pool, folder, started, shared, stop, named)
            targets.append(Target(plan, replace(context, on_blend=hooks.get("on_blend"))))
        scheduler = TargetScheduler(targets, outbox, started)
        scheduler.begin(KnowledgeCache(store), hooks.get("on_leak"))
        scheduler.finish()
    done = [scheduler.done[each] for each in targets if each in scheduler.done]
    if not done:
        raise KeyboardInterrupt if stop.is_set() else next(iter(scheduler.errors.values()))
    results, pooled = [result for result, _ in done], None
    if tasks.is_pooled:
        from pipelore.executor.targets.one_threshold import with_one_threshold

        results, pooled = with_one_threshold(results)
    remember([(new, old[1]) for new, old in zip(results, done, strict=True)], store, outbox)
    return Results(
        id,
        tasks,
        {result.plan.task.target: result for result in results},
        scheduler.decisions,
        scheduler.notices(),
        was_stopped=stop.is_set(),
        trouble=outbox.trouble,
        pooled=pooled,
    )


def _with_its_target(
    on_trial: Callable[[Trial, TrialRow], None], target: str, trial: Trial, row: TrialRow
) -> None:
    on_trial(trial, replace(row, description=f"{target}: {row.description}"))
