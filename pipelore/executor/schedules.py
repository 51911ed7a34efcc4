"""Decide which pipeline a run tries next. Each finished trial informs the picks after it."""

import math
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence

from pipelore.executor.precedent import Precedent
from pipelore.executor.trials import Pick, Trial
from pipelore.metalearn.adviser import value_for_time
from pipelore.metalearn.recommender import Briefing
from pipelore.pipelines.catalog import REFERENCE

_ROUND = 2
_GRACE_SECONDS = 20.0
_EXPLORE_EVERY = 8


class Schedule(ABC):
    """A task's known winners are fitted again, as the model needs them. Its losers are skipped."""

    def __init__(self, briefing: Briefing, precedent: Precedent, seed: int) -> None:
        self.picked: list[str] = []
        self.decisions: list[str] = []
        self._briefing = briefing
        self._random = random.Random(f"{briefing.record.id} {seed}")
        self._has_a_model = False
        self._precedent = precedent
        self._losses = precedent.losses(precedent.own)
        self._winners = precedent.winners(briefing.candidates)
        self._untried = [id for id in briefing.candidates if id not in precedent.settled]
        if self._winners:
            self.decisions.append(
                f"The graph knows how {len(precedent.settled)} pipelines did on this task, so its "
                "winners are fitted again and the others skipped."
            )

    @abstractmethod
    def choose(self, running: Sequence[str]) -> Pick | None:
        """The next trial, or None for none until a running one has finished."""

    def observe(self, trial: Trial) -> None:
        self._losses |= self._precedent.losses({trial.pipeline.id: trial.outcome})
        self._has_a_model |= trial.prediction is not None

    def _worths(self, planned: Collection[str]) -> dict[str, float]:
        worth = self._briefing.adviser.advise(self._losses, planned).worth
        return {id: worth[id] for id in self._untried if id not in self.picked}

    def _explores(self, number: int) -> bool:
        """Whether the pick at this place goes to chance, lest the graph only confirm itself."""
        return number % _EXPLORE_EVERY == _EXPLORE_EVERY - 1

    def _by_chance(self, ids: Collection[str]) -> str:
        tried = self._briefing.adviser.times_tried()
        [id] = self._random.choices(list(ids), [1 / (1 + tried[id]) for id in ids])
        self.decisions.append(f"Picked {id} by chance, favouring what similar tasks seldom tried.")
        return id

    def _reference_is_due(self) -> bool:
        return REFERENCE.id in self._untried and REFERENCE.id not in self.picked

    def _pick(self, id: str, cpu_seconds: float = math.inf, deadline: float = math.inf) -> Pick:
        # Until there is a model the first trial may overrun, as a late one is better than none.
        grace = -math.inf if self.picked else time.monotonic() + _GRACE_SECONDS

        def is_overdue() -> bool:
            return time.monotonic() > (deadline if self._has_a_model else max(deadline, grace))

        self.picked.append(id)
        return Pick(self._briefing.pipelines[id], cpu_seconds, is_overdue)


class Named(Schedule):
    """The pipelines that the user named, and no others."""

    def __init__(self, briefing: Briefing, ids: Sequence[str], deadline: float) -> None:
        super().__init__(briefing, Precedent((), "", briefing.metric), seed=0)
        self._waiting = list(ids)
        self._deadline = deadline

    def choose(self, running: Sequence[str]) -> Pick | None:
        return self._pick(self._waiting.pop(0), deadline=self._deadline) if self._waiting else None


class Counted(Schedule):
    """A number of trials in rounds of a fixed size, so that no pick depends on the clock."""

    def __init__(
        self, briefing: Briefing, precedent: Precedent, trials: int, seed: int = 0
    ) -> None:
        super().__init__(briefing, precedent, seed)
        self._trials = trials

    def choose(self, running: Sequence[str]) -> Pick | None:
        place = len(self.picked) % _ROUND
        if len(self.picked) >= self._trials or (running and not place):
            return None
        if not place:
            self._round = self._plan_round()
        return self._pick(self._round[place]) if place < len(self._round) else None

    def _plan_round(self) -> list[str]:
        planned: list[str] = []
        for number in range(len(self.picked), min(len(self.picked) + _ROUND, self._trials)):
            worths = {id: worth for id, worth in self._worths(planned).items() if id not in planned}
            winners = [id for id in self._winners if id not in [*self.picked, *planned]]
            if winners and (number < self._trials / 2 or not worths):
                planned.append(winners[0])
            elif number and self._reference_is_due() and REFERENCE.id not in planned:
                planned.append(REFERENCE.id)
            elif worths and self._explores(number):
                planned.append(self._by_chance(worths))
            elif worths:
                planned.append(max(worths, key=worths.__getitem__))
        return planned


class Timed(Schedule):
    """As many trials as fit before a deadline, by what they are worth for their time."""

    def __init__(
        self,
        briefing: Briefing,
        precedent: Precedent,
        deadline: float,
        lanes: int,
        seed: int = 0,
    ) -> None:
        """`lanes` is the number of one trial's folds that can be fitted at once."""
        super().__init__(briefing, precedent, seed)
        self._deadline, self._lanes = deadline, lanes
        self._log_slowdowns = [0.0]

    def observe(self, trial: Trial) -> None:
        super().observe(trial)
        if trial.prediction is not None and trial.outcome.seconds:
            expected = self._briefing.seconds[trial.pipeline.id]
            self._log_slowdowns.append(math.log(trial.outcome.seconds / expected))

    def choose(self, running: Sequence[str]) -> Pick | None:
        left = (self._deadline - time.monotonic()) * self._lanes
        if not self.picked:
            return self._pick(self._opening(), deadline=self._deadline)
        for id in self._winners:
            if id not in self.picked and self._seconds(id) < left:
                return self._pick(id, deadline=self._deadline)
        worths = {
            id: worth for id, worth in self._worths(running).items() if self._seconds(id) < left
        }
        if not worths:
            return None
        best = max(worths, key=lambda id: value_for_time(worths[id], self._seconds(id), left))
        cheap = [id for id in worths if self._seconds(id) < left / 4]
        if cheap and self._explores(len(self.picked)):
            best = self._by_chance(cheap)
        # A pipeline that proves far slower than expected must not use up the others' time.
        return self._pick(best, max(3 * self._seconds(best), left / 2), self._deadline)

    def _opening(self) -> str:
        """A trial that is likely to finish: a known winner, the reference or the cheapest."""
        if self._winners and self._seconds(self._winners[0]) < self._deadline - time.monotonic():
            return self._winners[0]
        allowed = self._briefing.candidates
        return REFERENCE.id if REFERENCE.id in allowed else min(allowed, key=self._seconds)

    def _seconds(self, id: str) -> float:
        slowdown = math.exp(sum(self._log_slowdowns) / len(self._log_slowdowns))
        expected = self._briefing.seconds[id] * slowdown
        if (known := self._precedent.own.get(id)) is None:
            return expected
        return known.seconds if known.status == "complete" else max(expected, 2 * known.seconds)
