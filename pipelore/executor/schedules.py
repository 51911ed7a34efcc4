"""Decide what a run fits next, and when it stops. Each finished trial informs the later picks."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.executor.clock import Clock
from pipelore.executor.engineer import Engineer
from pipelore.executor.expert import Expert
from pipelore.executor.forecast import Forecast
from pipelore.executor.options import RunOptions
from pipelore.executor.proposal import Proposal
from pipelore.executor.reinforcer import Reinforcement, Reinforcer
from pipelore.executor.standings import Standings
from pipelore.executor.trials import Pick, Trial
from pipelore.executor.validator import Validator
from pipelore.metalearn.adviser import value_for_time
from pipelore.pipelines.catalog import QUICKEST, REFERENCE
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.spec import PipelineSpec

AS_REFERENCE = Proposal(REFERENCE, 1, "It is the reference, by which runs are compared.")
_FOR_ITS_SPEED = Proposal(QUICKEST, 1, "No pipeline so far predicts a row quickly enough.")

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
class Crew:
    """A run's three roles, and what they work with."""

    options: RunOptions
    engineer: Engineer
    expert: Expert
    validator: Validator
    forecast: Forecast
    reinforcer: Reinforcer
    standings: Standings
    clock: Clock


class Schedule(ABC):
    def __init__(self, crew: Crew) -> None:
        self.decisions: list[str] = []
        self.has_met_the_goal = False
        self._options, self._clock, self._standings = crew.options, crew.clock, crew.standings
        self._expert, self._forecast, self._reinforcer = crew.expert, crew.forecast, crew.reinforcer
        self._engineer = crew.engineer

    @abstractmethod
    def choose(self, running: Sequence[str]) -> Pick | None:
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
            self._expert.take(Proposal(trial.pipeline, 0, reason))
        if trial.pipeline.id not in self._standings.entries:
            trial = self._expert.review(trial)
            self._forecast.observe(trial)
            self._engineer.review(trial)
        self._standings.add(trial)
        self._clock.observe(trial)
        return trial

    def _check_the_goal(self) -> None:
        goal, metric = self._options.goal, self._standings.task.metric
        if goal is None or self.has_met_the_goal or self._standings.loss() > metric.loss(goal):
            return
        score = self._standings.estimate()
        if score is not None and metric.loss(score) <= metric.loss(goal):
            self.has_met_the_goal = True
            self.decisions.append(f"Stopped, as the goal of {metric.label} {goal:g} was met.")

    def _last_refit(self, running: Sequence[str]) -> Pick | None:
        """Once the search is over. A goal that was met leaves only those that are required."""
        is_searching = not self._standings.entries.keys() >= set(running)
        if is_searching or (self.has_met_the_goal and not self._reinforcer.is_required):
            return None
        return self._reinforcement(running, may_repeat=False)

    def _reinforcement(self, running: Sequence[str], *, may_repeat: bool) -> Pick | None:
        folds = len(self._standings.splits.folds) if may_repeat else 1
        room = self._clock.room(folds, running)
        return self._begun(self._reinforcer.next(running, room, may_repeat=may_repeat))

    def _begun(self, found: Reinforcement | None) -> Pick | None:
        if found is None:
            return None
        self._reinforcer.begin(found)
        self._clock.book(found.entry.pipeline.id, found.seconds)
        return Pick(found.entry.pipeline, is_overdue=self._clock.is_over, splits=found.splits)

    def _repair(self) -> Proposal | None:
        """For a model that is too slow, or for suspect labels."""
        restrictions = self._options.restrictions
        if restrictions.catalog_only:
            return None
        is_allowed = algorithm_of(QUICKEST) in restrictions.allowed_algorithms()
        if self._standings.is_too_slow and is_allowed and self._expert.is_new(QUICKEST):
            return _FOR_ITS_SPEED
        proposal = self._engineer.repair()
        return proposal if proposal and self._expert.is_new(proposal.pipeline) else None

    def _is_turn_of(self, period: int) -> bool:
        return len(self._expert.taken) % period == period - 1

    def _is_time_to_compose(self) -> bool:
        return len(self._expert.taken) >= _COMPOSE_AFTER and not self._is_turn_of(_COMPOSE_EVERY)


class Named(Schedule):
    """The pipelines of a list, and no others."""

    def __init__(
        self,
        crew: Crew,
        pipelines: Sequence[PipelineSpec],
        reason: str = "It was asked for by name.",
    ) -> None:
        super().__init__(crew)
        self._waiting, self._reason = list(pipelines), reason

    def choose(self, running: Sequence[str]) -> Pick | None:
        self._check_the_goal()
        if not self._waiting or self.has_met_the_goal:
            return self._last_refit(running)
        is_overdue = (
            self._clock.is_over if self._expert.taken else self._clock.is_over_for_the_first
        )
        self._expert.take(Proposal(pipeline := self._waiting.pop(0), 1, self._reason))
        return Pick(pipeline, is_overdue=is_overdue)


class Counted(Schedule):
    """A number of trials in rounds of a fixed size, so that no pick depends on the clock."""

    def __init__(self, crew: Crew, trials: int) -> None:
        super().__init__(crew)
        self._trials = trials
        self._round: list[Proposal] = []

    def choose(self, running: Sequence[str]) -> Pick | None:
        if not running and not self._round:
            self._check_the_goal()
            self._plan_a_round()
        if self._round:
            return Pick(self._round.pop(0).pipeline)
        return self._last_refit(running)

    def _plan_a_round(self) -> None:
        for _ in range(min(_ROUND, self._trials - len(self._expert.taken))):
            if not self.has_met_the_goal and (proposal := self._proposal()):
                self._expert.take(proposal)
                self._round.append(proposal)

    def _proposal(self) -> Proposal | None:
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
        if self._is_time_to_compose() or (not proposals and self._clock.has_a_model):
            self._expert.plan(lambda _: True)
            if composed := self._expert.composition(lambda _: True):
                return composed
        return max(proposals, key=lambda each: each.worth, default=None)


class Timed(Schedule):
    """As many trials as pay before a deadline, by what they are worth for their time."""

    def __init__(self, crew: Crew) -> None:
        super().__init__(crew)
        self._most_kept = crew.reinforcer.share * crew.clock.free_seconds(())
        self._folds = len(crew.standings.splits.folds)
        self._planning_seconds = 0.0
        self._losses: list[float] = []  # of the blend, after each trial of the search
        self._has_settled = False

    def observe(self, trial: Trial) -> Trial:
        is_first = trial.pipeline.id not in self._standings.entries
        trial = super().observe(trial)
        self._check_the_goal()
        if is_first and not self._options.whole_budget:
            self._losses.append(self._standings.loss())
            self._check_the_progress()
        return trial

    def choose(self, running: Sequence[str]) -> Pick | None:
        if self.has_met_the_goal:
            return self._last_refit(running)
        if self._has_settled:
            return self._reinforcement(running, may_repeat=True)
        room, is_late = self._clock.room(1, running), self._clock.left < self._clock.elapsed
        if urgent := self._begun(self._reinforcer.urgent(running, room, is_late=is_late)):
            return urgent
        kept = self._most_kept and min(self._most_kept, self._reinforcer.wanted_seconds())
        pick = self._search(running, kept) or self._reinforcement(running, may_repeat=True)
        # A late winner would miss its refit, so where that is required the search does not resume.
        may_resume = kept and not (self._reinforcer.is_required and self._clock.has_a_model)
        return pick or (self._search(running, 0.0) if may_resume else None)

    def _search(self, running: Sequence[str], kept: float) -> Pick | None:
        room = self._clock.room(self._folds, running, kept)
        if (proposal := self._proposal(room)) is None:
            return None
        pipeline, seconds = proposal.pipeline, self._forecast.seconds(proposal.pipeline)
        is_overdue = self._is_over if self._expert.taken else self._clock.is_over_for_the_first
        # A pipeline that proves far slower than expected must not use up the others' time.
        limit = max(3 * seconds, room / 2, _LEAST_LIMIT) if self._expert.taken else math.inf
        self._expert.take(proposal)
        self._clock.book(pipeline.id, seconds)
        deadline = self._clock.deadline(limit)
        return Pick(pipeline, limit, is_overdue, None, self._standings.objection, deadline)

    def _proposal(self, room: float) -> Proposal | None:
        def seconds(proposal: Proposal) -> float:
            return self._forecast.seconds(proposal.pipeline)

        def value(proposal: Proposal) -> float:
            chance = self._forecast.chance_within(proposal.pipeline, room)
            return value_for_time(chance * proposal.worth, seconds(proposal), room)

        if room <= 0 and self._expert.taken:
            return None
        if winners := [each for each in self._expert.winners() if seconds(each) < room]:
            return winners[0]
        if (repair := self._repair()) and seconds(repair) < _SHARE_FOR_A_REPAIR * room:
            return repair
        offered = self._expert.proposals()
        proposals = [each for each in offered if seconds(each) < room]
        if not proposals and not self._expert.taken:
            return min([*self._expert.winners(), *offered], key=seconds, default=None)
        cheap = [each for each in proposals if seconds(each) < room / 4]
        first = [each for each in cheap if each.pipeline.id == self._expert.first_recommended]
        if first and len(self._expert.taken) <= 1:
            return first[0]
        if cheap and self._is_turn_of(_EXPLORE_EVERY):
            return self._expert.by_chance(cheap)
        if (self._is_time_to_compose() or not offered) and (composed := self._composition(room)):
            return composed
        return max(proposals, key=value, default=None)

    def _composition(self, room: float) -> Proposal | None:
        def is_affordable(pipeline: PipelineSpec) -> bool:
            return self._forecast.seconds(pipeline) < room / 3

        # The share is of the time so far, so it holds for a run that stops early too.
        allowed = _SHARE_FOR_PLANNING * (began := self._clock.elapsed)
        if self._clock.has_a_model and self._planning_seconds + _SECONDS_OF_A_PLAN <= allowed:
            self._expert.plan(is_affordable)
            self._planning_seconds += self._clock.elapsed - began
        return self._expert.composition(is_affordable)

    def _is_over(self) -> bool:
        return self.has_met_the_goal or self._clock.is_over()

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
            f"Stopped searching after {self._clock.elapsed:.0f} of {self._clock.budget:g} s, as "
            f"{cause}. With --whole-budget it would go on."
        )
