"""Schedulers give each free worker a new trial or a refit, and set its limits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.pruners import reason_to_prune
from pipelore.executor.search.refits import Refit, RefitScheduler
from pipelore.executor.search.samplers.order import default_samplers
from pipelore.executor.search.state import SearchState
from pipelore.executor.search.stopping_rules import StoppingRules
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.features.screening import ScreeningRequest
from pipelore.pipelines.spec import PipelineSpec


class Scheduler(ABC):
    def __init__(self, state: SearchState, megabytes: float = math.inf) -> None:
        """`megabytes` is the memory of one worker."""
        self.stopping = StoppingRules(state)
        plan = state.plan
        self.refits = RefitScheduler(
            state.leaderboard, plan.whole, megabytes, state.config, is_idle=not plan.refits
        )
        self._state, self._time = state, state.time_budget
        self._samplers = default_samplers()

    @abstractmethod
    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        """Return the next trial, or None to wait for one of the `running` pipelines."""

    def should_record(self, trial: Trial) -> bool:
        """Whether to record this trial: false for cancelled trials and duplicates."""
        if trial.cut_from:
            return trial.pipeline.id not in self._state.started
        return not (self.stopping.has_met_the_goal and trial.outcome.status == "timeout")

    def observe(self, trial: Trial) -> Trial:
        """Take in a finished trial, and return it as the graph is to hold it."""
        return self._state.finish(trial)

    def _sample(self, seconds: float) -> Candidate | None:
        """Return the first candidate of the first sampler that proposes any."""
        proposals = (sampler.propose(self._state, seconds) for sampler in self._samplers)
        return next((each[0] for each in proposals if each), None)

    def _final_refit(self, running: Sequence[str]) -> TrialRequest | None:
        """Refit once every trial has ended. After a goal is met, only required refits are made."""
        is_searching = not self._state.leaderboard.entries.keys() >= set(running)
        if is_searching or (self.stopping.has_met_the_goal and not self.refits.is_required):
            return None
        return self._refit(running, may_repeat=False)

    def _refit(self, running: Sequence[str], *, may_repeat: bool) -> TrialRequest | None:
        folds = len(self._state.plan.splits.folds) if may_repeat else 1
        seconds = self._time.available(folds, running)
        return self._request_for(self.refits.next(running, seconds, may_repeat=may_repeat))

    def _request_for(self, refit: Refit | None) -> TrialRequest | None:
        if refit is None:
            return None
        self.refits.begin(refit)
        pipeline = refit.entry.pipeline
        self._time.reserve(pipeline.id, refit.seconds)
        features = self._state.features.for_trial(pipeline)
        return TrialRequest(
            pipeline, is_overdue=self._time.is_over, splits=refit.splits, features=features
        )


class ListScheduler(Scheduler):
    """Tries the pipelines of a list, and no others."""

    def __init__(
        self,
        state: SearchState,
        pipelines: Sequence[PipelineSpec],
        reason: str,
        megabytes: float = math.inf,
    ) -> None:
        super().__init__(state, megabytes)
        self._waiting = [each for each in pipelines if each.id not in state.started]
        self._reason = reason

    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        self.stopping.check_the_goal()
        if not self._waiting or self.stopping.has_met_the_goal:
            return self._final_refit(running)
        state = self._state
        ready = (p for p in self._waiting if not (p.is_enriched and state.features.is_screening))
        if (pipeline := next(ready, None)) is None:
            return None
        self._waiting.remove(pipeline)
        is_overdue = self._time.is_over if state.started else self._time.is_over_for_the_first
        state.start(Candidate(pipeline, 1, self._reason))
        features = state.features.for_trial(pipeline, self._time.free_seconds(running))
        return TrialRequest(pipeline, is_overdue=is_overdue, features=features)


class CountScheduler(Scheduler):
    """Makes a fixed number of trials, in rounds, so that no choice depends on the clock."""

    def __init__(self, state: SearchState, megabytes: float = math.inf) -> None:
        super().__init__(state, megabytes)
        self._round: list[TrialRequest] = []

    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        if not running and not self._round:
            self.stopping.check_the_goal()
            self._plan_a_round()
        if self._round:
            return self._round.pop(0)
        return self._final_refit(running)

    def _plan_a_round(self) -> None:
        state = self._state
        left = (state.options.trials or 0) - len(state.started)
        for _ in range(min(state.config.trials_per_round, left)):
            if not self.stopping.has_met_the_goal and (candidate := self._sample(math.inf)):
                state.start(candidate)
                features = state.features.for_trial(candidate.pipeline)
                self._round.append(TrialRequest(candidate.pipeline, features=features))


class TimeScheduler(Scheduler):
    """Makes as many trials as fit in the budget, and keeps time for refitting the best."""

    def __init__(self, state: SearchState, megabytes: float = math.inf) -> None:
        super().__init__(state, megabytes)
        self._most_for_refits = self.refits.share * self._time.free_seconds(())

    def observe(self, trial: Trial) -> Trial:
        is_first = trial.pipeline.id not in self._state.leaderboard.entries
        trial = super().observe(trial)
        self.stopping.check_the_goal()
        if is_first:
            self.stopping.check_convergence()
        return trial

    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        if self.stopping.has_met_the_goal:
            return self._final_refit(running)
        if self.stopping.has_converged:
            return self._refit(running, may_repeat=True)
        seconds, is_late = self._time.available(1, running), self._time.left < self._time.elapsed
        if urgent := self._request_for(self.refits.urgent(running, seconds, is_late=is_late)):
            return urgent
        kept = self._most_for_refits and min(self._most_for_refits, self.refits.wanted_seconds())
        request = self._new_trial(running, kept) or self._refit(running, may_repeat=True)
        # A late winner would miss its refit, so where that is required the search does not resume.
        may_resume = kept and not (self.refits.is_required and self._time.has_a_model)
        return request or (self._new_trial(running, 0.0) if may_resume else None)

    def _new_trial(self, running: Sequence[str], kept: float) -> TrialRequest | None:
        """Start a trial that leaves `kept` CPU seconds for refits."""
        state, is_first = self._state, not self._state.started
        refit_ratio = 0.0 if is_first else self.refits.required_ratio
        available = self._time.available(len(state.plan.splits.folds), running, kept, refit_ratio)
        if (available <= 0 and not is_first) or (candidate := self._sample(available)) is None:
            return None
        seconds = state.forecast.seconds(candidate.pipeline)
        features = state.features.for_trial(candidate.pipeline, available)
        if isinstance(features, ScreeningRequest):
            seconds += state.features.seconds_to_screen(available)
        # A pipeline that proves far slower than expected must not use up the others' time.
        limit = max(3 * seconds, available / 2, state.config.least_trial_seconds)
        limit = math.inf if is_first else limit
        # A deadline that was set now would have passed by the time that it has been encoded.
        is_encoded = all(each.is_complete for each in state.encodings.of(candidate.pipeline))
        state.start(candidate)
        self._time.reserve(candidate.pipeline.id, seconds)
        return TrialRequest(
            candidate.pipeline,
            cpu_seconds=limit,
            is_overdue=self._time.is_over_for_the_first if is_first else self._is_over,
            prune=partial(reason_to_prune, state),
            deadline=self._time.deadline(limit) if is_encoded else math.inf,
            features=features,
            may_encode=self._may_encode,
        )

    def _may_encode(self, seconds: float) -> bool:
        return seconds <= self._state.config.most_for_encoding * self._time.for_encoding

    def _is_over(self) -> bool:
        return self.stopping.has_met_the_goal or self._time.is_over()
