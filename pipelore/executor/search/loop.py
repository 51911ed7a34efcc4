"""One search: try pipelines on one plan's folds until its time is up, and assess their blend."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np

from pipelore.errors import PipeloreError
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.ensemble.summary import HeldOut
from pipelore.executor.plan import Plan
from pipelore.executor.results.encodings import encoding_records
from pipelore.executor.results.trial_rows import TrialRow, final_row, live_row
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.opening import opening
from pipelore.executor.search.prediction_time import (
    PredictionTime,
    affordable_files,
    prediction_time,
)
from pipelore.executor.search.samplers.asked import own_trials
from pipelore.executor.search.schedulers import (
    CountScheduler,
    ListScheduler,
    Scheduler,
    TimeScheduler,
)
from pipelore.executor.search.state import SearchState
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.search.warm_start import WarmStart
from pipelore.executor.trials.encoding import Encodings
from pipelore.executor.trials.recorder import Recorder
from pipelore.executor.trials.runner import TrialRunner
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.executor.validation.validator import Assessment
from pipelore.executor.workers.pool import RunPool
from pipelore.features.sets import FeatureSets
from pipelore.kg.records import EncodingRecord
from pipelore.kg.store import Store
from pipelore.metalearn.data.run_conditions import RunConditions
from pipelore.metalearn.recommend.candidates import named
from pipelore.metalearn.recommend.task_context import TaskContext
from pipelore.pipelines.registry import spare_read_by

_OF_THE_EARLIER_MODEL = "It is part of the model that is being refitted."


@dataclass(frozen=True)
class HeadStart:
    """What a search takes over from the work on a run's other targets."""

    trials: Sequence[tuple[Trial, str]] = ()  # that have ended, each with the reason for it
    features: FeatureSets | None = None  # of the enriched ones
    # Given the ids of all that it tried, the loss that choosing those on other targets may hide.
    optimism: Callable[[Collection[str]], float] = lambda ids: 0.0


@dataclass(frozen=True)
class RunContext:
    """What the searches of one run share."""

    id: str
    store: Store
    pool: RunPool
    scratch: Path
    started: float  # on the clock of `time.monotonic`
    encodings: Encodings
    stop: threading.Event
    on_trial: Callable[[Trial, TrialRow], None] | None
    on_blend: Callable[["BestSoFar"], None] | None = None

    def runner_for(self, plan: Plan) -> TrialRunner:
        return TrialRunner(
            self.pool,
            plan.measured,
            plan.splits,
            "run",
            self.id,
            self.scratch,
            times_a_row=plan.options.max_latency is not None,
            stop=self.stop,
            encodings=self.encodings,
        )


@dataclass(frozen=True)
class SearchResult:
    plan: Plan
    state: SearchState
    scheduler: Scheduler
    assessment: Assessment | None  # None if no trial finished
    files: dict[Entry, list[Path]]  # the fitted pipelines of each member of the blend
    leaderboard: list[TrialRow]

    @property
    def held_out(self) -> HeldOut:
        assert self.assessment is not None
        return HeldOut(self.plan.scored, self.plan.splits, self.assessment.unseen.estimates)

    @cached_property
    def spare_read(self) -> set[str]:
        """The columns, beside the features, that a user's own pipelines in the blend are given."""
        assert self.assessment is not None
        task, members = self.plan.task, [entry for entry, _ in self.assessment.ensemble.members]
        if any(entry.lead.own and entry.lead.own.reason for entry in members):  # as code
            return {column.name for column in task.table.columns}
        return {n for e in members for n in spare_read_by(e.pipeline, task.columns, task.nameable)}

    @cached_property
    def encodings(self) -> list[EncodingRecord]:
        """What each encoder that the run took up has cost, and what it gained in this search."""
        board = self.state.leaderboard
        trials = (entry.trials[0] for entry in board.entries.values())
        return encoding_records(self.state.encodings, trials, board.truth, board.task.metric)


@dataclass(frozen=True)
class BestSoFar:
    """One target's trials so far. Their blend is assessed only when someone asks for it."""

    plan: Plan
    context: RunContext
    leaderboard: Leaderboard  # which has a blend
    result: Callable[[], SearchResult]  # as if the search ended at the time of the call

    def prediction_time(self) -> PredictionTime:
        cores = self.context.pool.local.size
        return prediction_time(self.plan, self.leaderboard, self.context.encodings, cores)


class Search:
    def __init__(
        self,
        plan: Plan,
        context: RunContext,
        time_budget: TimeBudget,
        head_start: HeadStart | None = None,
    ) -> None:
        """Start the opening trial, which needs no recommendation."""
        self._plan, self._context, self._time_budget = plan, context, time_budget
        self._head_start = head_start or HeadStart()
        task, options = plan.task, plan.options
        conditions = RunConditions.of(task.metric.name, options.as_recorded())
        self._warm_start = WarmStart.read(
            context.store, task.id, plan.splits.protocol, task.metric, conditions
        )
        self._runner = replace(
            context.runner_for(plan),
            on_chunk=lambda chunk: time_budget.observe_pace(chunk.seconds, chunk.clock_seconds),
            own=options.own,
        )
        self._own = own_trials(plan, time_budget)
        for _, request in self._own:
            self._runner.start(request)
        self._opening = opening(plan, self._warm_start)
        ended = [trial.pipeline for trial, _ in self._head_start.trials]
        if self._opening and self._opening.pipeline in ended:
            self._opening = None
        if self._opening:
            # Its first fold runs alone, so if that is slow another worker tries a quicker model.
            first = TrialRequest(
                self._opening.pipeline, is_overdue=time_budget.is_over_for_the_first
            )
            self._runner.start(
                replace(first, prune=lambda _: None, deadline=time_budget.deadline())
            )

    def run(
        self,
        task_context: TaskContext,
        recorder: Recorder | None,
        calendar: np.ndarray | None = None,
    ) -> SearchResult:
        """Search to the end. `calendar` has the rows' times, if the folds ignore them."""
        plan, context = self._plan, self._context
        seconds = task_context.recommender.expected_seconds(plan.splits.protocol)
        task_context = replace(task_context, seconds=seconds)
        state = SearchState(
            plan, task_context, self._warm_start, self._time_budget, context.encodings
        )
        ended, state.features.sets = self._head_start.trials, self._head_start.features
        if plan.refitted:
            state.features.sets = plan.refitted.features_for(plan.splits)
        earlier = {t.pipeline.id: Candidate(t.pipeline, 1, reason) for t, reason in ended}
        own = (each for each, _ in self._own)
        for candidate in filter(None, [*earlier.values(), *own, self._opening]):
            state.start(candidate)
        scheduler = self._scheduler(state)

        result = partial(self._result, state, scheduler, calendar)
        best = BestSoFar(plan, context, state.leaderboard, result)

        def choose(running: Sequence[str]) -> TrialRequest | None:
            self._time_budget.cores = context.pool.size  # a cluster's workers come and go
            return scheduler.choose(running)

        self._time_budget.local_cores = context.pool.local.size
        trials = self._runner.trials(choose, state.withdraw)
        every = chain((each for each, _ in ended), filter(scheduler.should_record, trials))
        for count, finished in enumerate(every, start=1):
            trial = scheduler.observe(finished)
            for entry in state.leaderboard.retire():  # or a long search would fill the disk
                entry.delete_files()
            is_flattered = plan.refitted and plan.refitted.seen and trial.pipeline.is_enriched
            if recorder and not (trial.is_refit or is_flattered):
                recorder.record(trial)
            if context.on_trial and not trial.is_refit:
                context.on_trial(trial, live_row(trial, state, context.started))
            if count >= len(ended) and not plan.case:
                self._pass_on(best)
        return result()

    def _pass_on(self, best: BestSoFar) -> None:
        """Keep time for the blend to predict the test rows, and tell whoever wants it now."""
        if best.plan.test and best.plan.budget:
            self._time_budget.keep_for_predictions(sum(best.prediction_time()))
        if self._context.on_blend and best.leaderboard.ensemble():
            self._context.on_blend(best)

    def _result(
        self, state: SearchState, scheduler: Scheduler, calendar: np.ndarray | None
    ) -> SearchResult:
        plan, context = self._plan, self._context
        assessment, files, weights = None, {}, {}
        if ensemble := state.leaderboard.ensemble():
            # Pipelines that the user named were not singled out by this run.
            refitted = () if plan.options.pipelines or plan.pipelines else state.started
            optimism = max(
                self._warm_start.optimism(refitted), self._head_start.optimism(state.started)
            )
            if plan.refitted:
                optimism = plan.refitted.optimism(state.leaderboard.estimate(), plan.task.metric)
            assessment = state.validator.assess(ensemble, optimism, calendar)
            files = affordable_files(plan, ensemble, state.leaderboard)
            weights = dict(ensemble.members)
        rows = [
            final_row(entry, weights.get(entry, 0.0), state, context.started)
            for entry in state.leaderboard.ranked()
        ]
        return SearchResult(plan, state, scheduler, assessment, files, rows)

    def _scheduler(self, state: SearchState) -> Scheduler:
        plan, options, pool = self._plan, self._plan.options, self._context.pool
        megabytes = pool.local.megabytes_each
        if plan.refitted and not plan.blend:
            return ListScheduler(state, plan.refitted.pipelines, _OF_THE_EARLIER_MODEL, megabytes)
        if plan.pipelines:
            return ListScheduler(state, plan.pipelines, plan.reason, megabytes)
        if options.pipelines:
            own = {each.pipeline.id: each.pipeline for each in options.own}
            known, store = state.task_context.pipelines | own, self._context.store
            asked = named(options.pipelines, plan.task, known, store)[: options.trials]
            if not options.features and (one := next((p for p in asked if p.is_enriched), None)):
                raise PipeloreError(
                    f"The pipeline {one.id} derives features. Leave out --no-features, or name "
                    f"{one.plain.id}."
                )
            return ListScheduler(state, asked, "It was asked for by name.", megabytes)
        return (CountScheduler if options.trials else TimeScheduler)(state, megabytes)


def result_of(
    head_start: HeadStart, plan: Plan, context: RunContext, task_context: TaskContext
) -> SearchResult:
    """Blend and assess the trials that have ended. Nothing is fitted, told or remembered."""
    plan = replace(plan, pipelines=[trial.pipeline for trial, _ in head_start.trials], refits=False)
    silent = replace(context, on_trial=None, on_blend=None)
    no_time = TimeBudget(time.monotonic(), 0.0, context.pool.size)
    return Search(plan, silent, no_time, head_start).run(task_context, None)
