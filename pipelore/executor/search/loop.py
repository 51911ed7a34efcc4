"""One search: try pipelines on one plan's folds until its time is up, and assess their blend."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pipelore.executor.ensemble.assembly import files_for, seconds_for_pipelines
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.plan import Plan
from pipelore.executor.results.trial_rows import TrialRow, final_row, live_row
from pipelore.executor.search.engineer import Engineer
from pipelore.executor.search.expert import Expert
from pipelore.executor.search.forecast import Forecast
from pipelore.executor.search.opening import extrapolating, opening
from pipelore.executor.search.refits import RefitScheduler
from pipelore.executor.search.schedulers import Counted, Named, Schedule, SearchState, Timed
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.recorder import Recorder
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.executor.validation.validator import Assessment, Validator
from pipelore.executor.workers.pool import WorkerPool
from pipelore.kg.store import Store
from pipelore.metalearn.data.terms import Terms
from pipelore.metalearn.recommend.candidates import named
from pipelore.metalearn.recommend.task_context import TaskContext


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
    state: SearchState
    schedule: Schedule
    warm_start: WarmStart
    assessment: Assessment | None  # None if no trial finished
    files: dict[Entry, list[Path]]  # the fitted pipelines of each member of the blend
    leaderboard: list[TrialRow]


class Search:
    def __init__(self, plan: Plan, context: RunContext, time_budget: TimeBudget) -> None:
        """Its first trial needs no advice, so that starts at once."""
        self._plan, self._context, self._time_budget = plan, context, time_budget
        task, options = plan.task, plan.options
        terms = Terms.of(task.metric.name, options.as_recorded())
        self._warm_start = WarmStart.read(
            context.store, task.id, plan.splits.protocol, task.metric, terms
        )
        self._runner = TrialRunner(
            context.pool,
            plan.measured,
            plan.splits,
            "run",
            context.id,
            context.scratch,
            times_a_row=options.max_latency is not None,
            stop=context.stop,
        )
        self._opening = opening(plan, self._warm_start)
        if self._opening:
            # Its first fold runs alone, so if that is slow another worker tries a quicker model.
            first = TrialRequest(
                self._opening.pipeline, is_overdue=time_budget.is_over_for_the_first
            )
            self._runner.start(
                replace(first, objection=lambda _: None, deadline=time_budget.deadline())
            )

    def run(
        self,
        task_context: TaskContext,
        recorder: Recorder | None,
        calendar: np.ndarray | None = None,
    ) -> SearchResult:
        """`calendar` has the rows' times, if the folds ignore them."""
        plan, context = self._plan, self._context
        seconds = task_context.recommender.expected_seconds(plan.splits.protocol)
        state = self._state(task_context := replace(task_context, seconds=seconds))
        if self._opening:
            state.expert.take(self._opening)
        schedule = self._schedule(state, task_context)

        def labelled(row: TrialRow) -> TrialRow:
            elapsed = round(row.elapsed + self._time_budget.started - context.started, 2)
            return replace(row, elapsed=elapsed, case=plan.case.kind if plan.case else None)

        for trial in filter(schedule.is_news, self._runner.trials(schedule.choose)):
            trial = schedule.observe(trial)
            if recorder and not trial.is_refit:
                recorder.record(trial)
            if context.on_trial and not trial.is_refit:
                row = labelled(live_row(trial, task_context, state))
                if plan.case:
                    row = replace(row, description=f"For {plan.case.in_words}: {row.description}")
                context.on_trial(trial, row)

        assessment, files, weights = None, {}, {}
        if ensemble := state.leaderboard.ensemble():
            # Pipelines that the user named were not singled out by this run.
            refitted = () if plan.options.pipelines or plan.pipelines else state.expert.taken
            assessment = state.validator.assess(
                ensemble, self._warm_start.optimism(refitted), calendar
            )
            files, weights = files_for(ensemble, state.leaderboard), dict(ensemble.members)
        ranked = state.leaderboard.ranked()
        rows = [labelled(final_row(e, weights.get(e, 0.0), task_context, state)) for e in ranked]
        return SearchResult(plan, state, schedule, self._warm_start, assessment, files, rows)

    def _state(self, task_context: TaskContext) -> SearchState:
        plan, pool, options = self._plan, self._context.pool, self._plan.options
        forecast = Forecast(task_context, self._warm_start, plan.splits.protocol)

        def seconds_of(entry: Entry) -> float:
            """With a number of trials, no choice may depend on the clock."""
            measured = entry.trials[0].outcome.seconds
            return measured if plan.budget else forecast.before_any_trial(entry.pipeline)

        validator = Validator(plan.scored, plan.splits, seconds_of)
        limit = options.max_latency and seconds_for_pipelines(plan.task, options.max_latency)
        leaderboard = Leaderboard(
            plan.scored,
            plan.splits,
            options.single,
            limit or math.inf,
            validator.favourite,
            plan.blend,
        )
        return SearchState(
            options=options,
            engineer=Engineer(leaderboard, task_context.findings),
            expert=Expert(task_context, self._warm_start, options, extrapolating(plan)),
            validator=validator,
            forecast=forecast,
            refit_scheduler=RefitScheduler(
                leaderboard, plan.whole, pool.megabytes / pool.size, is_idle=not plan.refits
            ),
            leaderboard=leaderboard,
            time_budget=self._time_budget,
        )

    def _schedule(self, state: SearchState, task_context: TaskContext) -> Schedule:
        plan, options = self._plan, self._plan.options
        if plan.pipelines:
            return Named(state, plan.pipelines, plan.reason)
        if not options.pipelines:
            return Counted(state, options.trials) if options.trials else Timed(state)
        asked = named(
            options.pipelines, plan.task.problem, task_context.pipelines, self._context.store
        )
        return Named(state, asked[: options.trials])
