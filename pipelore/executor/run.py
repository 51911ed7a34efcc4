"""A run: try the most promising pipelines, remember each outcome, and blend the best."""

import math
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from pipelore.checks.findings import Finding
from pipelore.checks.sample import Sample
from pipelore.errors import GraphError, going_on_without
from pipelore.executor import minutes
from pipelore.executor.assembly import assemble, files_for, no_model, seconds_for_pipelines
from pipelore.executor.bench import Bench
from pipelore.executor.clock import Clock
from pipelore.executor.engineer import Engineer
from pipelore.executor.entries import Entry
from pipelore.executor.expert import Expert
from pipelore.executor.forecast import Forecast
from pipelore.executor.importance import Importance, importance
from pipelore.executor.leaderboard import TrialRow, final_row, live_row
from pipelore.executor.model import Model
from pipelore.executor.plan import Plan
from pipelore.executor.pool import WorkerPool
from pipelore.executor.precedent import Precedent
from pipelore.executor.proposal import Proposal
from pipelore.executor.recorder import Recorder
from pipelore.executor.reinforcer import Reinforcer
from pipelore.executor.schedules import AS_REFERENCE, Counted, Crew, Named, Schedule, Timed
from pipelore.executor.standings import Standings
from pipelore.executor.trials import Pick, Trial
from pipelore.executor.validator import Assessment, Validator
from pipelore.kg.outbox import Outbox
from pipelore.kg.records import Outcome, RunRecord
from pipelore.kg.store import Store
from pipelore.metalearn.candidates import named
from pipelore.metalearn.derived import derive
from pipelore.metalearn.library import Library
from pipelore.metalearn.recommender import Briefing, brief
from pipelore.pipelines.catalog import EXTRA_TREES
from pipelore.pipelines.registry import algorithm_of
from pipelore.tables.sizing import share_of_one_fit

_SHARE_FOR_IMPORTANCE, _MOST_SECONDS_FOR_IMPORTANCE = 0.02, 1.0
_MANY_CLASSES, _SECONDS_PER_CLASS, _SHARE_FOR_THE_REFERENCE = 8, 0.3, 0.1
_FOR_MANY_CLASSES = Proposal(EXTRA_TREES, 1, "It is quick however many classes there are.")


@dataclass(frozen=True)
class Result:
    plan: Plan
    record: RunRecord
    briefing: Briefing
    findings: list[Finding]
    leaderboard: list[TrialRow]  # a row for each pipeline, the best first
    assessment: Assessment
    importance: Importance | None
    model: Model
    trouble: str | None = None  # with writing to the graph

    @property
    def notices(self) -> list[str]:
        """What its user may not have meant, or expected."""
        told = *self.plan.task.notices, *self.plan.notices, *self.briefing.notices, self.trouble
        return list(filter(None, told))


def execute(
    plan: Plan,
    store: Store,
    pool: WorkerPool,
    started: float,
    on_trial: Callable[[Trial, TrialRow], None] | None = None,
    on_leak: Callable[[Finding], None] | None = None,
) -> Result:
    """Carry out `plan`, whose budget began at `started` on the clock of `time.monotonic`.

    `on_trial` hears of each trial that has an outcome, once that is safe, and `on_leak`
    of a leak while there is still time to call the run off.
    """
    task, options, protocol = plan.task, plan.options, plan.splits.protocol
    clock = Clock(started, plan.budget or math.inf, pool.size, len(task.columns))
    id = options.id or uuid4().hex[:16]
    precedent, outbox = Precedent.read(store, task.id, protocol, task.metric), Outbox(store)
    with tempfile.TemporaryDirectory(prefix="pipelore-", ignore_cleanup_errors=True) as scratch:
        is_timed = options.max_latency is not None
        bench = Bench(pool, plan.measured, plan.splits, "run", id, Path(scratch), is_timed)
        # One trial needs no advice, so it runs while the table is profiled and the graph is read.
        if opening := _opening(plan, precedent):
            bench.start(_first_pick(opening, clock))
        briefing = brief(Library(store), task, protocol, options.restrictions)
        for finding in briefing.findings:
            if on_leak and finding.kind == "leak":
                on_leak(finding)
        crew = _crew(plan, briefing, precedent, clock, pool)
        if opening:
            crew.expert.take(opening)
        schedule = _schedule(plan, crew, briefing, store)
        record, recorder = minutes.opened(plan, briefing, id), None
        if options.write:
            recorder = Recorder(
                store, briefing.table, briefing.record, protocol, record, outbox.send
            )

        for trial in filter(schedule.is_news, bench.trials(schedule.choose)):
            trial = schedule.observe(trial)
            if recorder and not trial.is_refit:
                recorder.record(trial)
            if on_trial and not trial.is_refit:
                on_trial(trial, live_row(trial, briefing, crew))

        result = _conclude(plan, briefing, precedent, crew, schedule, record)

    if recorder:
        recorder.record_run(result.record, result.findings)
        if weights := _weights_to_record(result.model, crew.standings, precedent.own):
            recorder.record_blend(weights)
    if recorder and not outbox.trouble:
        # The next write brings the derived edges up to date, and the model must not be lost.
        with suppress(GraphError), store.without_retries():
            derive(store)
    return replace(result, trouble=outbox.trouble)


def _conclude(
    plan: Plan,
    briefing: Briefing,
    precedent: Precedent,
    crew: Crew,
    schedule: Schedule,
    record: RunRecord,
) -> Result:
    if (lineup := crew.standings.lineup()) is None:
        known = [each for id, each in precedent.settled.items() if id in briefing.candidates]
        raise no_model(crew.standings, known)
    # Pipelines that the user named were not singled out by this run.
    optimism = precedent.optimism(() if plan.options.pipelines else crew.expert.taken)
    assessment = crew.validator.assess(lineup, optimism)
    findings = crew.engineer.findings(assessment.unseen.estimates)
    decisions = list(minutes.summary(plan, crew, precedent, schedule, lineup))
    files = files_for(lineup, crew.standings)
    fits = {entry: len(bag) for entry, bag in files.items()}
    record = minutes.closed(record, crew, assessment, findings, decisions, fits)
    sample = briefing.sample or Sample.of(plan.task)
    model = assemble(sample, record, list(files.values()))

    seconds = min(_SHARE_FOR_IMPORTANCE * crew.clock.budget, _MOST_SECONDS_FOR_IMPORTANCE)
    effects = None
    with going_on_without("the columns' importance"):
        effects = importance(plan.measured, sample, lineup.members, seconds)
    weights = dict(lineup.members)
    rows = [final_row(e, weights.get(e, 0.0), briefing, crew) for e in crew.standings.ranked()]
    return Result(plan, record, briefing, findings, rows, assessment, effects, model)


def _opening(plan: Plan, precedent: Precedent) -> Proposal | None:
    options = plan.options
    if not plan.budget or options.pipelines:
        return None
    # Boosting grows a tree for each class in every round, which takes time on the fewest rows too.
    classes = len(plan.task.classes)
    share = share_of_one_fit(plan.task, plan.budget) + _SECONDS_PER_CLASS * classes / plan.budget
    is_slow = classes >= _MANY_CLASSES and share > _SHARE_FOR_THE_REFERENCE
    opening = _FOR_MANY_CLASSES if is_slow else AS_REFERENCE
    is_allowed = algorithm_of(opening.pipeline) in options.restrictions.allowed_algorithms()
    return opening if is_allowed and opening.pipeline.id not in precedent.settled else None


def _first_pick(opening: Proposal, clock: Clock) -> Pick:
    """Its first fold runs alone, so if that is slow another worker is free for a quicker model."""
    return Pick(
        opening.pipeline,
        is_overdue=clock.is_over_for_the_first,
        objection=lambda _: None,
        deadline=clock.deadline(),
    )


def _crew(
    plan: Plan, briefing: Briefing, precedent: Precedent, clock: Clock, pool: WorkerPool
) -> Crew:
    options, forecast = plan.options, Forecast(briefing, precedent, plan.splits.protocol)

    def seconds_of(entry: Entry) -> float:
        """With a number of trials, no choice may depend on the clock."""
        measured = entry.trials[0].outcome.seconds
        return measured if plan.budget else forecast.before_any_trial(entry.pipeline)

    validator = Validator(plan.measured, plan.splits, seconds_of)
    limit = options.max_latency and seconds_for_pipelines(plan.task, options.max_latency)
    standings = Standings(
        plan.measured, plan.splits, options.single, limit or math.inf, validator.favourite
    )
    return Crew(
        options=options,
        engineer=Engineer(standings, briefing.findings),
        expert=Expert(briefing, precedent, options),
        validator=validator,
        forecast=forecast,
        reinforcer=Reinforcer(standings, plan.whole, pool.megabytes / pool.size),
        standings=standings,
        clock=clock,
    )


def _schedule(plan: Plan, crew: Crew, briefing: Briefing, store: Store) -> Schedule:
    options, problem = plan.options, plan.task.problem
    if not options.pipelines:
        return Counted(crew, options.trials) if options.trials else Timed(crew)
    pipelines = named(options.pipelines, problem, briefing.pipelines, store)
    return Named(crew, pipelines[: options.trials])


def _weights_to_record(
    model: Model, standings: Standings, known: Mapping[str, Outcome]
) -> dict[str, float]:
    """Nothing if an earlier blend had members that this one never saw, as it may be the better."""
    if standings.single or standings.row_seconds < math.inf:
        return {}
    weights = {id: 0.0 for id, entry in standings.entries.items() if entry.prediction is not None}
    earlier = {id: each.blend_weight for id, each in known.items() if each.blend_weight is not None}
    if any(weight and id not in weights for id, weight in earlier.items()):
        return {}
    return dict.fromkeys(earlier, 0.0) | weights | model.weights
