"""One search: try pipelines on one plan's folds until its time is up, and assess their blend."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelore.executor.assembly import files_for, seconds_for_pipelines
from pipelore.executor.bench import Bench
from pipelore.executor.clock import Clock
from pipelore.executor.engineer import Engineer
from pipelore.executor.entries import Entry
from pipelore.executor.expert import Expert
from pipelore.executor.forecast import Forecast
from pipelore.executor.leaderboard import TrialRow, final_row, live_row
from pipelore.executor.openings import extrapolating, opening
from pipelore.executor.plan import Plan
from pipelore.executor.pool import WorkerPool
from pipelore.executor.precedent import Precedent
from pipelore.executor.recorder import Recorder
from pipelore.executor.reinforcer import Reinforcer
from pipelore.executor.schedules import Counted, Crew, Named, Schedule, Timed
from pipelore.executor.standings import Standings
from pipelore.executor.trials import Pick, Trial
from pipelore.executor.validator import Assessment, Validator
from pipelore.kg.store import Store
from pipelore.metalearn.candidates import named
from pipelore.metalearn.recommender import Briefing
from pipelore.metalearn.terms import Terms


@dataclass(frozen=True)
class RunContext:
    """What the searches of one run share."""

    id: str
    store: Store
    pool: WorkerPool
    scratch: Path
    started: float  # on the clock of `time.monotonic`
    stop: threading.Event
    on_trial: Callable[[Trial, TrialRow], None] | None


@dataclass(frozen=True)
class SearchResult:
    plan: Plan
    crew: Crew
    schedule: Schedule
    precedent: Precedent
    assessment: Assessment | None  # None if no trial finished
    files: dict[Entry, list[Path]]  # the fitted pipelines of each member of the blend
    leaderboard: list[TrialRow]


class Search:
    def __init__(self, plan: Plan, context: RunContext, clock: Clock) -> None:
        """Its first trial needs no advice, so that starts at once."""
        self._plan, self._context, self._clock = plan, context, clock
        task, options = plan.task, plan.options
        terms = Terms.of(task.metric.name, options.as_recorded())
        self._precedent = Precedent.read(
            context.store, task.id, plan.splits.protocol, task.metric, terms
        )
        self._bench = Bench(
            context.pool,
            plan.measured,
            plan.splits,
            "run",
            context.id,
            context.scratch,
            times_a_row=options.max_latency is not None,
            stop=context.stop,
        )
        self._opening = opening(plan, self._precedent)
        if self._opening:
            # Its first fold runs alone, so if that is slow another worker tries a quicker model.
            first = Pick(self._opening.pipeline, is_overdue=clock.is_over_for_the_first)
            self._bench.start(replace(first, objection=lambda _: None, deadline=clock.deadline()))

    def run(
        self, briefing: Briefing, recorder: Recorder | None, calendar: np.ndarray | None = None
    ) -> SearchResult:
        """`calendar` has the rows' times, if the folds ignore them."""
        plan, context = self._plan, self._context
        seconds = briefing.adviser.expected_seconds(plan.splits.protocol)
        crew = self._crew(briefing := replace(briefing, seconds=seconds))
        if self._opening:
            crew.expert.take(self._opening)
        schedule = self._schedule(crew, briefing)

        def labelled(row: TrialRow) -> TrialRow:
            elapsed = round(row.elapsed + self._clock.started - context.started, 2)
            return replace(row, elapsed=elapsed, case=plan.case.kind if plan.case else None)

        for trial in filter(schedule.is_news, self._bench.trials(schedule.choose)):
            trial = schedule.observe(trial)
            if recorder and not trial.is_refit:
                recorder.record(trial)
            if context.on_trial and not trial.is_refit:
                row = labelled(live_row(trial, briefing, crew))
                if plan.case:
                    row = replace(row, description=f"For {plan.case.in_words}: {row.description}")
                context.on_trial(trial, row)

        assessment, files, weights = None, {}, {}
        if lineup := crew.standings.lineup():
            # Pipelines that the user named were not singled out by this run.
            refitted = () if plan.options.pipelines or plan.pipelines else crew.expert.taken
            assessment = crew.validator.assess(lineup, self._precedent.optimism(refitted), calendar)
            files, weights = files_for(lineup, crew.standings), dict(lineup.members)
        ranked = crew.standings.ranked()
        rows = [labelled(final_row(e, weights.get(e, 0.0), briefing, crew)) for e in ranked]
        return SearchResult(plan, crew, schedule, self._precedent, assessment, files, rows)

    def _crew(self, briefing: Briefing) -> Crew:
        plan, pool, options = self._plan, self._context.pool, self._plan.options
        forecast = Forecast(briefing, self._precedent, plan.splits.protocol)

        def seconds_of(entry: Entry) -> float:
            """With a number of trials, no choice may depend on the clock."""
            measured = entry.trials[0].outcome.seconds
            return measured if plan.budget else forecast.before_any_trial(entry.pipeline)

        validator = Validator(plan.scored, plan.splits, seconds_of)
        limit = options.max_latency and seconds_for_pipelines(plan.task, options.max_latency)
        standings = Standings(
            plan.scored,
            plan.splits,
            options.single,
            limit or math.inf,
            validator.favourite,
            plan.blend,
        )
        return Crew(
            options=options,
            engineer=Engineer(standings, briefing.findings),
            expert=Expert(briefing, self._precedent, options, extrapolating(plan)),
            validator=validator,
            forecast=forecast,
            reinforcer=Reinforcer(
                standings, plan.whole, pool.megabytes / pool.size, is_idle=not plan.refits
            ),
            standings=standings,
            clock=self._clock,
        )

    def _schedule(self, crew: Crew, briefing: Briefing) -> Schedule:
        plan, options = self._plan, self._plan.options
        if plan.pipelines:
            return Named(crew, plan.pipelines, plan.reason)
        if not options.pipelines:
            return Counted(crew, options.trials) if options.trials else Timed(crew)
        asked = named(options.pipelines, plan.task.problem, briefing.pipelines, self._context.store)
        return Named(crew, asked[: options.trials])
