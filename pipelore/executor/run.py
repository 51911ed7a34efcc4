"""A run: try the most promising pipelines, remember each outcome, and blend the best."""

import math
import platform
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from uuid import uuid4

from msgspec import structs

from pipelore.errors import unknown_name
from pipelore.executor.assembly import assemble, no_model, seconds_for_pipelines
from pipelore.executor.bench import Bench
from pipelore.executor.clock import Clock
from pipelore.executor.entries import Entry
from pipelore.executor.expert import Expert
from pipelore.executor.forecast import Forecast
from pipelore.executor.leaderboard import TrialRow, row_of
from pipelore.executor.model import Model
from pipelore.executor.plan import Plan
from pipelore.executor.pool import WorkerPool
from pipelore.executor.precedent import Precedent
from pipelore.executor.proposal import Proposal
from pipelore.executor.recorder import Recorder
from pipelore.executor.reinforcer import Reinforcer
from pipelore.executor.schedules import AS_REFERENCE, Counted, Crew, Named, Schedule, Timed
from pipelore.executor.standings import Lineup, Standings
from pipelore.executor.trials import Pick, Trial
from pipelore.kg.records import Outcome, RunRecord
from pipelore.kg.store import Store
from pipelore.metalearn.derived import derive
from pipelore.metalearn.library import Library
from pipelore.metalearn.recommender import Briefing, brief
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.registry import algorithm_of, can_run
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.task import Task

_LIBRARIES = ("pipelore", "numpy", "pandas", "scikit-learn", "skrub", "lightgbm", "catboost")


@dataclass(frozen=True)
class Result:
    task: Task
    record: RunRecord
    briefing: Briefing
    leaderboard: list[TrialRow]  # a row for each pipeline, the best first
    model: Model


def execute(
    plan: Plan,
    store: Store,
    pool: WorkerPool,
    started: float,
    on_trial: Callable[[Trial, TrialRow], None] | None = None,
) -> Result:
    """Carry out `plan`, whose budget began at `started` on the clock of `time.monotonic`.

    `on_trial` hears of each trial that has an outcome, once that is in the graph.
    """
    task, options, protocol = plan.task, plan.options, plan.splits.protocol
    clock, id = Clock(started, plan.budget or math.inf, pool.size), options.id or uuid4().hex[:16]
    precedent = Precedent.read(store, task.id, protocol, task.metric)
    with tempfile.TemporaryDirectory(prefix="pipelore-", ignore_cleanup_errors=True) as scratch:
        is_timed = options.max_latency is not None
        bench = Bench(pool, plan.measured, plan.splits, "run", id, Path(scratch), is_timed)
        # One trial needs no advice, so it runs while the table is profiled and the graph is read.
        if opening := _opening(plan, precedent):
            bench.start(Pick(opening.pipeline, is_overdue=clock.is_over_for_the_first))
        briefing = brief(Library(store), task, protocol, options.restrictions)
        crew = _crew(plan, briefing, precedent, clock, pool)
        expert, standings = crew.expert, crew.standings
        if opening:
            expert.take(opening)
        schedule, record = _schedule(plan, crew, briefing, store), _record(plan, briefing, id)
        recorder = None
        if options.write:
            recorder = Recorder(store, briefing.table, briefing.record, protocol, record)

        for trial in bench.trials(schedule.choose):
            if schedule.has_met_the_goal and trial.outcome.status == "timeout":
                continue  # it was called off, which says nothing of it
            trial = schedule.observe(trial)
            if recorder and not trial.is_refit:
                recorder.record(trial)
            if on_trial and not trial.is_refit:
                on_trial(trial, _live_row(trial, plan, briefing, expert))

        if (lineup := standings.lineup()) is None:
            known = [each for id, each in precedent.settled.items() if id in briefing.candidates]
            raise no_model(standings, known)
        decisions = (*record.decisions, *_summary(plan, crew, precedent, schedule, lineup))
        record = structs.replace(record, score=_score(plan, crew, precedent), decisions=decisions)
        model = assemble(standings, lineup, record)

    if recorder:
        recorder.record_run(record)
        if weights := _weights_to_record(model, standings, precedent.own):
            recorder.record_blend(weights)
        derive(store)
    rows = [_final_row(entry, model, briefing, expert) for entry in standings.ranked()]
    return Result(task, record, briefing, rows, model)


def _opening(plan: Plan, precedent: Precedent) -> Proposal | None:
    options = plan.options
    is_allowed = algorithm_of(REFERENCE) in options.restrictions.allowed_algorithms()
    is_free = plan.budget and not options.pipelines and REFERENCE.id not in precedent.settled
    return AS_REFERENCE if is_allowed and is_free else None


def _crew(
    plan: Plan, briefing: Briefing, precedent: Precedent, clock: Clock, pool: WorkerPool
) -> Crew:
    options = plan.options
    limit = options.max_latency and seconds_for_pipelines(plan.task, options.max_latency)
    standings = Standings(plan.measured, plan.splits, options.single, limit or math.inf)
    return Crew(
        options=options,
        expert=Expert(briefing, precedent, options, plan.planner),
        forecast=Forecast(briefing, precedent, plan.splits.protocol),
        reinforcer=Reinforcer(standings, plan.whole, pool.megabytes / pool.size),
        standings=standings,
        clock=clock,
    )


def _schedule(plan: Plan, crew: Crew, briefing: Briefing, store: Store) -> Schedule:
    options, problem = plan.options, plan.task.problem
    if not options.pipelines:
        return Counted(crew, options.trials) if options.trials else Timed(crew)
    stored = (
        PipelineSpec(record.steps) for record in store.pipelines() if record.id in options.pipelines
    )
    known = briefing.pipelines | {each.id: each for each in stored if can_run(each, problem)}
    for id in options.pipelines:
        if id not in known:
            raise unknown_name(f"{problem} pipeline", id, known)
    return Named(crew, [known[id] for id in dict.fromkeys(options.pipelines)][: options.trials])


def _record(plan: Plan, briefing: Briefing, id: str) -> RunRecord:
    return RunRecord(
        id=id,
        task=plan.task.id,
        protocol=plan.splits.protocol.id,
        metric=plan.task.metric.name,
        seed=plan.splits.protocol.seed,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        budget=plan.budget,
        trials=plan.options.trials and int(plan.options.trials),
        model_version=briefing.model_version,
        libraries=_library_versions(),
        decisions=(*plan.notices, *briefing.notices),
    )


def _library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in (*_LIBRARIES, "xgboost", "xgboost-cpu"):
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions


def _live_row(trial: Trial, plan: Plan, briefing: Briefing, expert: Expert) -> TrialRow:
    row = row_of(trial, briefing, expert.taken[trial.pipeline.id].reason)
    if trial.splits is plan.splits:
        return row
    rows = trial.splits.protocol.trained
    again = f"on {rows:,} rows" if rows else "on other folds"
    return replace(row, description=f"{row.description}, again {again}")


def _final_row(entry: Entry, model: Model, briefing: Briefing, expert: Expert) -> TrialRow:
    id = entry.pipeline.id
    return replace(
        row_of(entry.lead, briefing, expert.taken[id].reason),
        seconds=round(entry.seconds, 3),
        weight=model.weights.get(id, 0.0),
        diagnosis=entry.trials[0].outcome.diagnosis,
    )


def _score(plan: Plan, crew: Crew, precedent: Precedent) -> float | None:
    # Pipelines that the user named were not singled out by this run.
    optimism = precedent.optimism(() if plan.options.pipelines else crew.expert.taken)
    if (score := crew.standings.estimate()) is None:
        return None
    return score - optimism if plan.task.metric.higher_is_better else score + optimism


def _summary(
    plan: Plan, crew: Crew, precedent: Precedent, schedule: Schedule, lineup: Lineup
) -> Iterator[str]:
    yield from schedule.decisions
    if precedent.settled and not plan.options.pipelines:
        yield (
            f"The graph knows how {len(precedent.settled)} pipelines did on this task, so its "
            "winners were fitted again and the others skipped."
        )
    members = [entry for entry, _ in lineup.members]
    most = max(plan.task.rows if each.refit else each.rows_trained for each in members)
    if tried := plan.splits.protocol.trained:
        yield (
            f"Pipelines were compared after training on {tried:,} of the {plan.task.rows:,} rows"
            + (f", and the best then trained on up to {most:,}." if most > tried else ".")
        )
    if crew.reinforcer.is_required and not all(each.refit for each in members):
        yield "The budget left no time to fit the whole model on all rows. A larger one would."
    if repeated := sum(bool(each.repeats) for each in members):
        yield f"Of the blend's {len(members)} pipelines, {repeated} were repeated on other folds."
    if plan.options.goal is not None and not schedule.has_met_the_goal:
        yield f"The run ended without having met the goal of {plan.options.goal:g}."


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
