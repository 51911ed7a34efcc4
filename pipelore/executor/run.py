"""A run: search for the best blend, once more for each case of new rows, and remember it all."""

import math
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypedDict
from uuid import uuid4

from msgspec import structs

from pipelore.checks.contents import as_read
from pipelore.checks.drift import drift_in
from pipelore.checks.findings import Finding
from pipelore.checks.sample import Sample
from pipelore.errors import PipeloreError, going_on_without
from pipelore.executor.ensemble.assembly import assemble, no_model
from pipelore.executor.ensemble.summary import with_summary
from pipelore.executor.examining import Examined, examine
from pipelore.executor.follow_up_plans import last_resort, plan_for
from pipelore.executor.plan import Plan
from pipelore.executor.remembering import remember
from pipelore.executor.result import Result
from pipelore.executor.results import run_record
from pipelore.executor.results.arranged_setup import with_arrangement
from pipelore.executor.results.trial_rows import TrialRow
from pipelore.executor.search.loop import BestSoFar, RunContext, Search, SearchResult
from pipelore.executor.search.samplers.label_repair import label_findings
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.recorder import Recorder
from pipelore.executor.trials.trial import Trial
from pipelore.executor.validation.importance import Importance, importance
from pipelore.executor.workers.pool import RunPool
from pipelore.kg.matching.former_ids import as_stored
from pipelore.kg.outbox import Outbox
from pipelore.kg.records import RunRecord
from pipelore.kg.store import Store
from pipelore.metalearn.recommend.candidates import named
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.cases import USUAL, Case

_SHARE_FOR_IMPORTANCE, _MOST_SECONDS_FOR_IMPORTANCE = 0.02, 1.0
_CALLS_TO_CROSS_FIT, _ROWS_OF_A_CALL, _CALLS_OF_THE_JACKKNIFE = 250, 8_000, 30


class Hooks(TypedDict, total=False):
    """The optional arguments of `execute`, by which a caller follows a run or stops it."""

    on_trial: Callable[[Trial, TrialRow], None] | None
    on_leak: Callable[[Finding], None] | None
    stop: threading.Event | None
    on_blend: Callable[[BestSoFar], None] | None


class NoModelError(PipeloreError):
    """No trial of a task finished."""


def execute(
    plan: Plan,
    store: Store,
    pool: RunPool,
    started: float,
    on_trial: Callable[[Trial, TrialRow], None] | None = None,
    on_leak: Callable[[Finding], None] | None = None,
    stop: threading.Event | None = None,
    on_blend: Callable[[BestSoFar], None] | None = None,
) -> Result:
    """Carry out `plan`, whose budget began at `started` on the clock of `time.monotonic`.

    `on_trial` hears of each trial that has an outcome, once that is safe, and `on_leak`
    of a leak while there is still time to call the run off. Once `stop` is set, the run ends
    with the best model so far, or raises `KeyboardInterrupt` if it has none.
    """
    plan, outbox = as_known(plan, store), Outbox(store)
    time_budget = time_budget_for(plan, pool, started, plan.budget or math.inf)
    id, stop = plan.options.id or new_id(), stop or threading.Event()
    with scratch_folder() as scratch:
        encodings = Encodings(plan.measured)
        folder = Path(scratch)
        context = RunContext(id, store, pool, folder, started, encodings, stop, on_trial, on_blend)
        search = Search(plan, context, time_budget)
        examined = examine(plan, KnowledgeCache(store), on_leak)
        ends = started + (plan.budget or math.inf)
        result, recorder = carry_out(plan, context, search, time_budget, examined, outbox, ends)
    remember([(result, recorder)], store, outbox)
    return replace(result, trouble=outbox.trouble)


def new_id() -> str:
    return uuid4().hex[:16]


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="pipelore-", ignore_cleanup_errors=True)


def as_known(plan: Plan, store: Store) -> Plan:
    """`plan` with its table and its named pipelines as the graph knows them."""
    plan = replace(plan, task=as_stored(plan.task, store), measured=as_stored(plan.measured, store))
    return replace(plan, first=_named_first(plan, store))


def carry_out(
    plan: Plan,
    context: RunContext,
    search: Search,
    time_budget: TimeBudget,
    examined: Examined,
    outbox: Outbox,
    ends: float,
    other: Result | None = None,
) -> tuple[Result, Recorder | None]:
    """Finish the main `search`, make those of the cases by the time `ends`, and build the model.

    What depends on the inputs alone is taken from the result of an `other` target.
    """
    task_context, sample, times, calendar = examined
    context.encodings.expected_factor = task_context.recommender.encoding_factor
    record, recorder = _opened_record(plan, task_context, context.id), None
    if plan.options.write:
        subject = task_context.table, task_context.record, plan.splits.protocol
        recorder = Recorder(context.store, *subject, record, outbox.send)

    time_budget.hold_back(1 - 1 / (1 + sum(times.values())))
    main = _completed(search.run(task_context, recorder, calendar), context, task_context, recorder)
    if main.assessment is None:
        raise KeyboardInterrupt if context.stop.is_set() else _no_model(main, task_context)
    ends -= time_budget.for_predictions
    cases = _search_cases(times, plan, main, context, task_context, recorder, ends)
    known = record, task_context, sample
    return _conclude(*known, main, cases, other, was_stopped=context.stop.is_set()), recorder


def time_budget_for(plan: Plan, pool: RunPool, started: float, seconds: float) -> TimeBudget:
    grace = plan.options.config.grace_seconds
    # The scorer of a user is slow, and cross-fitting the blend and the jackknife call it often.
    rows = len(plan.splits.validated)
    calls = _CALLS_TO_CROSS_FIT * min(rows, _ROWS_OF_A_CALL) + _CALLS_OF_THE_JACKKNIFE * rows
    seconds -= min(calls / plan.task.rows * plan.task.metric.scorer_seconds, 0.4 * seconds)
    return TimeBudget(started, seconds, pool.size, len(plan.task.columns), grace)


def _opened_record(plan: Plan, task_context: TaskContext, id: str) -> RunRecord:
    """The record as the run begins. That of one of several targets names them all."""
    record = run_record.opened(plan, task_context, id)
    if not (record.setup and plan.task.targets):
        return record
    setup = structs.replace(record.setup, targets=plan.task.targets)
    decisions = (*record.decisions, *filter(None, [plan.reason]))
    return structs.replace(record, setup=setup, decisions=decisions)


def _named_first(plan: Plan, store: Store) -> list[PipelineSpec]:
    task, options = plan.task, plan.options
    if not options.first:
        return []
    kinds = {column.kind for column in task.columns}
    known = KnowledgeCache(store).for_problem(task.problem, task.metric.name, kinds).pipelines
    found = named(options.first, task, known, store)
    if not options.features and (one := next((p for p in found if p.is_enriched), None)):
        raise PipeloreError(f"The pipeline {one.id} derives features. Leave out --no-features.")
    return found


def _search_cases(
    times: Mapping[Case, float],
    plan: Plan,
    main: SearchResult,
    context: RunContext,
    task_context: TaskContext,
    recorder: Recorder | None,
    ends: float,
) -> dict[Case, SearchResult | None]:
    """Each case takes its share, by `times`, of what is left of the budget when its turn comes."""
    assert main.assessment is not None
    results: dict[Case, SearchResult | None] = dict.fromkeys(times)
    for place, case in enumerate(times):
        if context.stop.is_set():
            break
        now, share = time.monotonic(), times[case] / sum(list(times.values())[place:])
        left = max(0.1, ends - now)
        time_budget = time_budget_for(plan, context.pool, now, left)
        time_budget.hold_back(1 - share)
        with going_on_without(f"the score for {case.in_words}"):
            own = plan_for(case, plan, main.assessment.ensemble, share * left)
            if plan.pipelines and not own.pipelines:  # they were chosen on another target
                own = replace(own, pipelines=plan.pipelines, reason=plan.reason)
            result = Search(own, context, time_budget).run(task_context, recorder)
            results[case] = _completed(result, context, task_context, recorder)
    return results


def _completed(
    result: SearchResult, context: RunContext, task_context: TaskContext, recorder: Recorder | None
) -> SearchResult:
    """`result`, or that of a last resort if its time ran out before any trial finished."""
    if (
        result.assessment
        or context.stop.is_set()
        or not (plan := last_resort(result, task_context))
    ):
        return result
    seconds = plan.options.config.last_resort_seconds
    time_budget = TimeBudget(time.monotonic(), seconds, context.pool.size)
    again = Search(plan, context, time_budget).run(task_context, recorder)
    tried = {row.pipeline for row in again.leaderboard}
    earlier = [row for row in result.leaderboard if row.pipeline not in tried]
    return replace(again, leaderboard=again.leaderboard + earlier) if again.assessment else result


def _no_model(main: SearchResult, task_context: TaskContext) -> Exception:
    known = [
        each for id, each in main.state.warm_start.settled.items() if id in task_context.candidates
    ]
    return NoModelError(str(no_model(main.state.leaderboard, known)))


def _conclude(
    record: RunRecord,
    task_context: TaskContext,
    sample: Sample,
    main: SearchResult,
    cases: dict[Case, SearchResult | None],
    other: Result | None,
    *,
    was_stopped: bool,
) -> Result:
    assert main.assessment is not None
    if other:
        drift = [each for each in other.findings if "test_rows" in each.evidence]
    else:
        drift = drift_in(main.plan.test, sample)
    findings = [
        *as_read(task_context.findings, main.spare_read),
        *label_findings(main.state, main.assessment.unseen.estimates),
        *drift,
    ]
    effects = _importance(main, sample)
    record = run_record.closed(
        with_arrangement(record, main.plan),
        task_context,
        main,
        cases,
        findings,
        was_stopped=was_stopped,
        importance=effects.effects if effects else (),
    )
    blends = {USUAL: main} | {e.case.kind: cases[e.case] for e in record.cases if e.recipe}
    files = [bag for each in blends.values() if each for bag in each.files.values()]
    own = [each.pipeline.id for each in main.plan.options.own]
    model = assemble(sample, record, files, own, other.model.record.spreads if other else None)
    with going_on_without("what --interval and --explain need"):
        held_out = {case: each.held_out for case, each in blends.items() if each}
        model = with_summary(model, sample, held_out)
    return Result(record, task_context, findings, main, cases, effects, model)


def _importance(main: SearchResult, sample: Sample) -> Importance | None:
    assert main.assessment is not None
    budget = main.plan.budget or math.inf
    seconds = min(_SHARE_FOR_IMPORTANCE * budget, _MOST_SECONDS_FOR_IMPORTANCE)
    seconds /= len(main.plan.task.targets) or 1
    with going_on_without("the columns' importance"):
        members, derived = main.assessment.ensemble.members, main.state.features.sets
        features = derived.features if derived else ()
        return importance(main.plan.scored, sample, members, seconds, features)
    return None
