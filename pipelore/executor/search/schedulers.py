"""Decide what a run fits next, and when it stops. Each finished trial informs the later picks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.options import RunOptions
from pipelore.executor.search.candidate import Candidate
from pipelore.executor.search.engineer import Engineer
from pipelore.executor.search.expert import Expert
from pipelore.executor.search.forecast import Forecast
from pipelore.executor.search.refits import Refit, RefitScheduler
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.trials.trial import Trial, TrialRequest
from pipelore.executor.validation.validator import Validator
from pipelore.metalearn.recommend.recommender import value_for_time
from pipelore.pipelines.catalog import QUICKEST, REFERENCE
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.spec import PipelineSpec

AS_REFERENCE = Candidate(REFERENCE, 1, "It is the reference, by which runs are compared.")
_FOR_ITS_SPEED = Candidate(QUICKEST, 1, "No pipeline so far predicts a row quickly enough.")

_ROUND = 2
_EXPLORE_EVERY = 8
# Composing sooner gains nothing over the catalog, by `benchmarks.planner_ablation`.
_COMPOSE_AFTER, _COMPOSE_EVERY = 48, 2
_SHARE_FOR_PLANNING, _SHARE_FOR_A_REPAIR = 0.05, 0.1
_SECONDS_OF_A_PLAN = 0.4
_LEAST_LIMIT = 4.0  # CPU seconds; a short trial's forecast is easily off by more than a factor
# A search has settled once the later half of at least so many trials has gained under this share.
_FEWEST_TO_SETTLE, _LEAST_GAIN = 40, 0.002
_FEWEST_IF_PERFECT = 6


@dataclass(frozen=True)
class SearchState:
    """A run's three roles, and what they work with."""

    options: RunOptions
    engineer: Engineer
    expert: Expert
    validator: Validator
    forecast: Forecast
    refit_scheduler: RefitScheduler
    leaderboard: Leaderboard
    time_budget: TimeBudget


class Schedule(ABC):
    def __init__(self, state: SearchState) -> None:
        self.decisions: list[str] = []
        self.has_met_the_goal = False
        self._options, self._time_budget, self._leaderboard = (
            state.options,
            state.time_budget,
            state.leaderboard,
        )
        self._expert, self._forecast, self._refit_scheduler = (
            state.expert,
            state.forecast,
            state.refit_scheduler,
        )
        self._engineer = state.engineer

    @abstractmethod
    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        """The next trial, or None for none until a running one has finished."""

    def is_news(self, trial: Trial) -> bool:
        """Not if it was called off, or was cut to a pipeline that the run already has."""
        if trial.cut_from:
            return trial.pipeline.id not in self._expert.taken
        return not (self.has_met_the_goal and trial.outcome.status == "timeout")

    def observe(self, trial: Trial) -> Trial:
        """Take `trial` in, and give it back as the graph is to hold it."""
        if trial.cut_from:
            reason = f"It is {trial.cut_from.id}, as far as that came in its time."
            self._expert.take(Candidate(trial.pipeline, 0, reason))
        if trial.pipeline.id not in self._leaderboard.entries:
            trial = self._expert.review(trial)
            self._forecast.observe(trial)
            self._engineer.review(trial)
        self._leaderboard.add(trial)
        self._time_budget.observe(trial)
        return trial

    def _check_the_goal(self) -> None:
        goal, metric = self._options.goal, self._leaderboard.task.metric
        if goal is None or self.has_met_the_goal or self._leaderboard.loss() > metric.loss(goal):
            return
        score = self._leaderboard.estimate()
        if score is not None and metric.loss(score) <= metric.loss(goal):
            self.has_met_the_goal = True
            self.decisions.append(f"Stopped, as the goal of {metric.label} {goal:g} was met.")

    def _last_refit(self, running: Sequence[str]) -> TrialRequest | None:
        """Once the search is over. A goal that was met leaves only those that are required."""
        is_searching = not self._leaderboard.entries.keys() >= set(running)
        if is_searching or (self.has_met_the_goal and not self._refit_scheduler.is_required):
            return None
        return self._refit(running, may_repeat=False)

    def _refit(self, running: Sequence[str], *, may_repeat: bool) -> TrialRequest | None:
        folds = len(self._leaderboard.splits.folds) if may_repeat else 1
        available = self._time_budget.available(folds, running)
        return self._begun(self._refit_scheduler.next(running, available, may_repeat=may_repeat))

    def _begun(self, found: Refit | None) -> TrialRequest | None:
        if found is None:
            return None
        self._refit_scheduler.begin(found)
        self._time_budget.reserve(found.entry.pipeline.id, found.seconds)
        return TrialRequest(
            found.entry.pipeline, is_overdue=self._time_budget.is_over, splits=found.splits
        )

    def _repair(self) -> Candidate | None:
        """For a model that is too slow, or for suspect labels."""
        restrictions = self._options.restrictions
        if restrictions.catalog_only:
            return None
        is_allowed = algorithm_of(QUICKEST) in restrictions.allowed_algorithms()
        if self._leaderboard.is_too_slow and is_allowed and self._expert.is_new(QUICKEST):
            return _FOR_ITS_SPEED
        candidate = self._engineer.repair()
        return candidate if candidate and self._expert.is_new(candidate.pipeline) else None

    def _is_turn_of(self, period: int) -> bool:
        return len(self._expert.taken) % period == period - 1

    def _is_time_to_compose(self) -> bool:
        return len(self._expert.taken) >= _COMPOSE_AFTER and not self._is_turn_of(_COMPOSE_EVERY)


class Named(Schedule):
    """The pipelines of a list, and no others."""

    def __init__(
        self,
        state: SearchState,
        pipelines: Sequence[PipelineSpec],
        reason: str = "It was asked for by name.",
    ) -> None:
        super().__init__(state)
        self._waiting, self._reason = list(pipelines), reason

    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        self._check_the_goal()
        if not self._waiting or self.has_met_the_goal:
            return self._last_refit(running)
        is_overdue = (
            self._time_budget.is_over
            if self._expert.taken
            else self._time_budget.is_over_for_the_first
        )
        self._expert.take(Candidate(pipeline := self._waiting.pop(0), 1, self._reason))
        return TrialRequest(pipeline, is_overdue=is_overdue)


class Counted(Schedule):
    """A number of trials in rounds of a fixed size, so that no pick depends on the clock."""

    def __init__(self, state: SearchState, trials: int) -> None:
        super().__init__(state)
        self._trials = trials
        self._round: list[Candidate] = []

    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        if not running and not self._round:
            self._check_the_goal()
            self._plan_a_round()
        if self._round:
            return TrialRequest(self._round.pop(0).pipeline)
        return self._last_refit(running)

    def _plan_a_round(self) -> None:
        for _ in range(min(_ROUND, self._trials - len(self._expert.taken))):
            if not self.has_met_the_goal and (candidate := self._candidate()):
                self._expert.take(candidate)
                self._round.append(candidate)

    def _candidate(self) -> Candidate | None:
        number, winners = len(self._expert.taken), self._expert.winners()
        proposals = self._expert.proposals()
        if winners and (number < self._trials / 2 or not proposals):
            return winners[0]
        if number and any(each.pipeline == REFERENCE for each in proposals):
            return AS_REFERENCE
        if repair := self._repair():
            return repair
        if proposals and self._is_turn_of(_EXPLORE_EVERY):
            return self._expert.by_chance(proposals)
        if self._is_time_to_compose() or (not proposals and self._time_budget.has_a_model):
            self._expert.plan(lambda _: True)
            if composed := self._expert.composition(lambda _: True):
                return composed
        return max(proposals, key=lambda each: each.expected_improvement, default=None)


class Timed(Schedule):
    """As many trials as pay before a deadline, by what they are worth for their time."""

    def __init__(self, state: SearchState) -> None:
        super().__init__(state)
        self._most_kept = state.refit_scheduler.share * state.time_budget.free_seconds(())
        self._folds = len(state.leaderboard.splits.folds)
        self._planning_seconds = 0.0
        self._losses: list[float] = []  # of the blend, after each trial of the search
        self._has_settled = False

    def observe(self, trial: Trial) -> Trial:
        is_first = trial.pipeline.id not in self._leaderboard.entries
        trial = super().observe(trial)
        self._check_the_goal()
        if is_first and not self._options.whole_budget:
            self._losses.append(self._leaderboard.loss())
            self._check_the_progress()
        return trial

    def choose(self, running: Sequence[str]) -> TrialRequest | None:
        if self.has_met_the_goal:
            return self._last_refit(running)
        if self._has_settled:
            return self._refit(running, may_repeat=True)
        available, is_late = (
            self._time_budget.available(1, running),
            self._time_budget.left < self._time_budget.elapsed,
        )
        if urgent := self._begun(self._refit_scheduler.urgent(running, available, is_late=is_late)):
            return urgent
        kept = self._most_kept and min(self._most_kept, self._refit_scheduler.wanted_seconds())
        request = self._search(running, kept) or self._refit(running, may_repeat=True)
        # A late winner would miss its refit, so where that is required the search does not resume.
        may_resume = kept and not (
            self._refit_scheduler.is_required and self._time_budget.has_a_model
        )
        return request or (self._search(running, 0.0) if may_resume else None)

    def _search(self, running: Sequence[str], kept: float) -> TrialRequest | None:
        available = self._time_budget.available(self._folds, running, kept)
        if (candidate := self._candidate(available)) is None:
            return None
        pipeline, seconds = candidate.pipeline, self._forecast.seconds(candidate.pipeline)
        is_overdue = (
            self._is_over if self._expert.taken else self._time_budget.is_over_for_the_first
        )
        # A pipeline that proves far slower than expected must not use up the others' time.
        limit = max(3 * seconds, available / 2, _LEAST_LIMIT) if self._expert.taken else math.inf
        self._expert.take(candidate)
        self._time_budget.reserve(pipeline.id, seconds)
        deadline = self._time_budget.deadline(limit)
        return TrialRequest(
            pipeline, limit, is_overdue, None, self._leaderboard.objection, deadline
        )

    def _candidate(self, available: float) -> Candidate | None:
        def seconds(candidate: Candidate) -> float:
            return self._forecast.seconds(candidate.pipeline)

        def value(candidate: Candidate) -> float:
            chance = self._forecast.chance_within(candidate.pipeline, available)
            return value_for_time(
                chance * candidate.expected_improvement, seconds(candidate), available
            )

        if available <= 0 and self._expert.taken:
            return None
        if winners := [each for each in self._expert.winners() if seconds(each) < available]:
            return winners[0]
        if (repair := self._repair()) and seconds(repair) < _SHARE_FOR_A_REPAIR * available:
            return repair
        offered = self._expert.proposals()
        proposals = [each for each in offered if seconds(each) < available]
        if not proposals and not self._expert.taken:
            return min([*self._expert.winners(), *offered], key=seconds, default=None)
        cheap = [each for each in proposals if seconds(each) < available / 4]
        first = [each for each in cheap if each.pipeline.id == self._expert.first_recommended]
        if first and len(self._expert.taken) <= 1:
            return first[0]
        if cheap and self._is_turn_of(_EXPLORE_EVERY):
            return self._expert.by_chance(cheap)
        if (self._is_time_to_compose() or not offered) and (
            composed := self._composition(available)
        ):
            return composed
        return max(proposals, key=value, default=None)

    def _composition(self, available: float) -> Candidate | None:
        def is_affordable(pipeline: PipelineSpec) -> bool:
            return self._forecast.seconds(pipeline) < available / 3

        # The share is of the time so far, so it holds for a run that stops early too.
        allowed = _SHARE_FOR_PLANNING * (began := self._time_budget.elapsed)
        if self._time_budget.has_a_model and self._planning_seconds + _SECONDS_OF_A_PLAN <= allowed:
            self._expert.plan(is_affordable)
            self._planning_seconds += self._time_budget.elapsed - began
        return self._expert.composition(is_affordable)

    def _is_over(self) -> bool:
        return self.has_met_the_goal or self._time_budget.is_over()

    def _check_the_progress(self) -> None:
        losses, half = self._losses, len(self._losses) // 2
        if self._has_settled or self.has_met_the_goal:
            return
        if len(losses) >= _FEWEST_IF_PERFECT and losses[-1] <= 0:
            cause = "the blend's score is perfect"
        elif len(losses) >= _FEWEST_TO_SETTLE and losses[-1] > (1 - _LEAST_GAIN) * losses[half]:
            cause = f"the last {half} trials took under {_LEAST_GAIN:.1%} off the blend's loss"
        else:
            return
        self._has_settled = True
        self.decisions.append(
            f"Stopped searching after {self._time_budget.elapsed:.0f} of {self._time_budget.budget:g} s, as "
            f"{cause}. With --whole-budget it would go on."
        )
