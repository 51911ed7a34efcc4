"""Plans for the searches that follow a run's main one: for its cases, and as a last resort."""

import math
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from pipelore.checks.dependence import Dependence
from pipelore.checks.findings import Finding
from pipelore.executor.ensemble.leaderboard import EnsembleCandidates
from pipelore.executor.plan import Plan, own_splits
from pipelore.executor.search.loop import SearchResult
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.catalog import QUICKEST
from pipelore.pipelines.registry import algorithm_of
from pipelore.predictor.routing import can_tell
from pipelore.tasks.case_tasks import task_for
from pipelore.tasks.cases import Case
from pipelore.tasks.sizing import first_sample, sampled
from pipelore.tasks.splits import Splits, last_fold, split

# The time of a case's search, as a multiple of the main one's.
_WITH_ITS_OWN_BLEND, _FOR_A_SCORE_ALONE = 0.65, 0.3
_TRIALS_WITHOUT_A_LEAK = 3
_ROWS_OF_A_LAST_RESORT = 1_000


def cases_of(plan: Plan, found: Sequence[Dependence], findings: Sequence[Finding]) -> list[Case]:
    leaks = tuple(name for each in findings if each.kind == "leak" for name in each.columns)
    if plan.test:  # whose rows have the leaks too, unless one value stands in for "not yet known"
        values = plan.test.values
        leaks = tuple(name for name in leaks if name in values and values[name].nunique() < 2)
    sources = plan.task.join_sources
    leaking = {sources[name] for name in leaks if name in sources}
    dropped = tuple(dict.fromkeys([*leaks, *(n for n, own in sources.items() if own in leaking)]))
    has_others = leaks and any(column.name not in dropped for column in plan.task.columns)
    without = [Case(kind="without_leak", columns=leaks, dropped=dropped)] if has_others else []
    of_the_test = plan.test.comparison.cases if plan.test else ()
    return [*of_the_test, *(each.case for each in found), *without]


def time_for(plan: Plan, case: Case) -> float:
    return _WITH_ITS_OWN_BLEND if has_its_own_blend(plan, case) else _FOR_A_SCORE_ALONE


def has_its_own_blend(plan: Plan, case: Case) -> bool:
    """Or else the case only gets a score."""
    return can_tell(plan.task, case) and not plan.options.single


def plan_for(case: Case, main: Plan, model: EnsembleCandidates, seconds: float) -> Plan:
    """The search for `case` in so many `seconds`, where the main one has found `model`."""
    options = main.options
    budget = seconds if math.isfinite(seconds) else None
    if case.kind == "without_leak":
        task = task_for(main.task, case)
        trials = options.trials and min(options.trials, _TRIALS_WITHOUT_A_LEAK)
        # The user's own estimators get every column, and so would still read the leak.
        own = {each.pipeline.id for each in options.own}
        named = [id for id in options.pipelines if id not in own]
        return replace(
            main,
            task=task,
            measured=task_for(main.measured, case),
            options=replace(options, trials=trials, goal=None, own=(), pipelines=named),
            budget=budget,
            whole=(whole := _labelled(main.whole, task.case)),
            splits=whole if main.splits is main.whole else _labelled(main.splits, task.case),
            case=case,
            refits=False,
        )
    has_a_blend = has_its_own_blend(main, case)
    # The main blend reads every feature, so it is scored with none dropped.
    task = task_for(main.task, case if has_a_blend else structs.replace(case, dropped=()))
    # The folds are those that naming the group or the time would give.
    whole = own_splits(task, options, main.budget)
    splits = first_sample(task, whole, main.budget)
    plan = Plan(
        task, options, budget, task, whole, splits, (), case, first=main.first, test=main.test
    )
    if has_a_blend:
        return plan
    return replace(
        plan,
        options=replace(options, goal=None, max_latency=None, single=False),
        pipelines=[entry.pipeline for entry, _ in model.members],
        reason="It is part of the model.",
        blend=model,
        refits=False,
    )


def last_resort(failed: SearchResult, task_context: TaskContext) -> Plan | None:
    """A cheap pipeline on a sample, if time and not an error kept every trial from finishing."""
    plan, started = failed.plan, failed.state.started
    ended = {
        id for id, e in failed.state.leaderboard.entries.items() if e.lead.outcome.is_conclusive
    }
    unfinished = [each.pipeline for id, each in started.items() if id not in ended]
    if not plan.budget or (started and not unfinished):
        return None
    allowed = plan.options.restrictions.allowed_algorithms()
    if plan.options.pipelines:
        pipeline = unfinished[0]
    elif algorithm_of(QUICKEST) in allowed:
        pipeline = QUICKEST
    else:
        pipeline = task_context.pipelines[
            min(task_context.candidates, key=task_context.seconds.__getitem__)
        ]
    task, whole, splits = plan.measured, plan.whole, plan.whole
    if plan.task.rows > 2 * _ROWS_OF_A_LAST_RESORT:
        if len(whole.folds) > 1:
            is_given = whole.protocol.cv is not None
            whole = last_fold(whole) if is_given else split(task, folds=1, seed=plan.options.seed)
        splits = sampled(task, whole, _ROWS_OF_A_LAST_RESORT)
    rows = f"{splits.protocol.trained:,} of the" if splits.protocol.trained else "the"
    notice = (
        f"The budget ended before a trial did, so {'the score' if plan.case else 'the model'} "
        f"{f'for {plan.case.in_words} ' if plan.case else ''}is one quick pipeline's, on {rows} "
        f"{plan.task.rows:,} rows. A larger budget gives a better one."
    )
    return replace(
        plan,
        whole=whole,
        splits=splits,
        notices=[*plan.notices, notice],
        pipelines=[pipeline],
        reason="It is quick, and the budget had ended with no model.",
        blend=None,
        refits=False,
    )


def _labelled(splits: Splits, case: str | None) -> Splits:
    return replace(splits, protocol=structs.replace(splits.protocol, case=case))
