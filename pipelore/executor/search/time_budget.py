"""A run's time: when its trials must end, and how much of its cores' time is still free."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipelore.executor.trials.trial import Trial

_PACE_MEMORY_SECONDS = 6.0
_SECONDS_TO_CLOSE, _SECONDS_PER_COLUMN, _MOST_COLUMNS = 0.8, 0.004, 200
_SECONDS_PER_NETWORK = 0.4
_MOST_FOR_PREDICTIONS = 0.5
_SHARE_FOR_TRAINING = 0.67  # of a job's time; the rest is for predicting and saving


@dataclass
class TimeBudget:
    started: float  # on the clock of `time.monotonic`
    budget: float  # infinite if there is none
    cores: int
    columns: int = 0  # of the table; each takes time to explain
    grace_seconds: float = 0.0  # for which the first trial may run, however small the budget
    local_cores: int | None = None  # if some of `cores` may be a cluster's
    has_a_model: bool = False
    networks: int = 0  # pretrained ones that the model may hold; each takes time to save
    for_predictions: float = 0.0  # the seconds that are kept for the rows of `--test`
    _held_back: float = 0.0
    _pace: float = 0.9  # seconds of fitting that a worker gets in a second, on a busy machine fewer
    _created: float = field(default_factory=time.monotonic)
    _reservations: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        """The seconds left for trials. The rest is for validating, explaining and saving."""
        closing = _SECONDS_TO_CLOSE + _SECONDS_PER_COLUMN * min(self.columns, _MOST_COLUMNS)
        closing += _SECONDS_PER_NETWORK * self.networks + self.for_predictions
        return 0.98 * self.budget - closing - self._held_back - self.elapsed

    def hold_back(self, share: float) -> None:
        """Keep this share of what is left for later searches."""
        if math.isfinite(self.budget):
            self._held_back += share * max(0.0, self.left)

    def keep_for_predictions(self, seconds: float) -> None:
        """Keep so much CPU time. Past a share of the budget, a late end beats a poor model."""
        self.for_predictions = min(seconds / self._pace, _MOST_FOR_PREDICTIONS * self.budget)

    def is_over(self) -> bool:
        return self.left < 0

    def is_over_for_the_first(self) -> bool:
        """Until there is a model the first trial may overrun, as a late one is better than none."""
        has_grace = not self.has_a_model and time.monotonic() <= self._created + self.grace_seconds
        return self.is_over() and not has_grace

    def deadline(self, seconds: float = math.inf) -> float:
        """When training must end for a job that begins now to take no more than `seconds`."""
        return time.monotonic() + _SHARE_FOR_TRAINING * min(seconds, self.left)

    def observe(self, trial: Trial) -> None:
        self.has_a_model |= trial.prediction is not None
        if trial.outcome.status in ("complete", "partial"):
            self.observe_pace(trial.outcome.seconds, trial.clock_seconds)

    def observe_pace(self, seconds: float, clock_seconds: float) -> None:
        """Note that a worker got `seconds` of CPU in so long a time."""
        if clock_seconds:
            weight = 1 - math.exp(-clock_seconds / _PACE_MEMORY_SECONDS)
            self._pace += weight * (seconds / clock_seconds - self._pace)

    def reserve(self, id: str, seconds: float) -> None:
        """Note that a trial begins which should take `seconds` of CPU."""
        self._reservations[id] = self.elapsed, seconds

    def free_seconds(self, running: Sequence[str]) -> float:
        """The CPU time that the `running` trials will leave."""
        reservations = (self._reservations[id] for id in running if id in self._reservations)
        owed = (seconds - self._pace * (self.elapsed - began) for began, seconds in reservations)
        return self.cores * self._pace * self.left - sum(max(0.0, each) for each in owed)

    @property
    def encoding_cores(self) -> int:
        return self.local_cores or self.cores

    @property
    def for_encoding(self) -> float:
        """The CPU seconds that are left for encoding, which takes every worker of this machine."""
        return self.encoding_cores * self._pace * self.left

    def available(
        self, folds: int, running: Sequence[str], kept: float = 0.0, refit_ratio: float = 0.0
    ) -> float:
        """The CPU seconds of the longest trial that could finish, and leave `kept` seconds free.

        It also leaves time for one fit after it, which takes `refit_ratio` times its own seconds.
        """
        turns = 1 + math.ceil((folds - 1) / self.cores)  # the first fold runs alone
        in_a_row = (self._pace * self.left - kept / self.cores) * folds / turns
        if refit_ratio:
            in_a_row = min(in_a_row, self._pace * self.left / (turns / folds + refit_ratio))
        return min(in_a_row, self.free_seconds(running) - kept) if folds > 1 else in_a_row
