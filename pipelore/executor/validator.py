"""The validator: it says what score to expect of a model, and may overrule the leaderboard."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipelore.executor.blend import Blend, CrossFit, calibrated, cross_fit
from pipelore.executor.entries import Entry
from pipelore.executor.jackknife import Jackknife, margin_of
from pipelore.executor.standings import Lineup
from pipelore.pipelines.registry import operators
from pipelore.tables.folds import Splits
from pipelore.tables.task import Task

_CLEARLY_CHEAPER = 0.7


@dataclass(frozen=True)
class Assessment:
    lineup: Lineup  # with its blend calibrated
    single: Entry  # the pipeline to use if it must be one
    score: float | None
    interval: tuple[float, float] | None
    unseen: CrossFit
    beats_a_constant: bool
    verdicts: tuple[str, ...]


class _Lead(NamedTuple):
    """By how much one prediction has less loss than another."""

    size: float
    margin: float

    @property
    def is_clear(self) -> bool:
        return bool(self.size > self.margin)


class Validator:
    def __init__(self, task: Task, splits: Splits, seconds_of: Callable[[Entry], float]) -> None:
        self._task, self._splits, self._seconds_of = task, splits, seconds_of
        self._truth, self._jackknife = task.truth[splits.validated], Jackknife(task, splits)
        self._losses: dict[tuple[str, int], np.ndarray] = {}

    def favourite(self, ranked: Sequence[Entry]) -> Entry:
        """The winner, or the runner-up if that is clearly cheaper and not clearly worse."""
        if len(ranked) < 2 or self._share_of_time(*ranked[:2]) > _CLEARLY_CHEAPER:
            return ranked[0]
        return ranked[0] if self._lead(*ranked[:2]).is_clear else ranked[1]

    def assess(self, lineup: Lineup, optimism: float = 0.0) -> Assessment:
        """`optimism` is a loss that these predictions hide, as earlier runs picked them."""
        metric, single = self._task.metric, self.favourite(lineup.entries)
        blend = calibrated(lineup.blend, lineup.predictions, self._truth, metric, lineup.bounds)
        unseen = cross_fit(lineup.predictions, self._task, self._splits, lineup.bounds)
        losses, guessed = self._jackknife.losses(unseen.applied), self._losses_of(self._constant())
        lead = _Lead(guessed[0] - losses[0] - optimism, margin_of(guessed - losses))

        score = interval = None
        if unseen.score is not None:
            loss = metric.loss(unseen.score) + optimism
            if lineup.bounds.single and single is not lineup.entries[0]:
                loss = max(loss, single.lead.loss(metric))
            # Turning a score into a loss and a loss into a score are the same step.
            score, interval = metric.loss(loss), self._interval(loss, margin_of(losses))
        verdicts = (
            self._on_the_constant(lead, metric.loss(guessed[0])),
            *self._on_the_runner_up(lineup.entries, single),
            *self._on_the_rule(blend),
        )
        lineup = replace(lineup, blend=blend)
        return Assessment(lineup, single, score, interval, unseen, lead.is_clear, verdicts)

    def _interval(self, loss: float, margin: float) -> tuple[float, float] | None:
        metric = self._task.metric
        worst = 1.0 if metric.higher_is_better and self._task.classes else math.inf
        ends = metric.loss(max(0.0, loss - margin)), metric.loss(min(worst, loss + margin))
        return (min(ends), max(ends)) if margin < math.inf else None

    def _constant(self) -> np.ndarray:
        """The best guess for every row that reads no feature."""
        known, name = self._task.truth[self._splits.folds[0].train], self._task.metric.name
        if self._task.classes:
            counts = np.bincount(known.y, known.weights, len(self._task.classes))
            return np.tile(counts / counts.sum(), (len(self._truth.y), 1))
        if name == "rmsle":
            guess = np.expm1(known.mean(np.log1p(known.y)))
        else:
            guess = np.median(known.y) if name == "mae" else known.mean(known.y)
        return np.full(len(self._truth.y), guess)

    def _losses_of(self, prediction: np.ndarray) -> np.ndarray:
        factors_of = self._task.metric.class_factors
        factors = factors_of(self._truth, prediction) if factors_of else 1.0
        return self._jackknife.losses(prediction * factors)

    def _lead(self, winner: Entry, rival: Entry) -> _Lead:
        def losses(entry: Entry) -> np.ndarray:
            assert entry.prediction is not None
            if (key := (entry.pipeline.id, len(entry.trials))) not in self._losses:
                self._losses[key] = self._losses_of(entry.prediction)
            return self._losses[key]

        size = rival.lead.loss(self._task.metric) - winner.lead.loss(self._task.metric)
        return _Lead(size, margin_of(losses(rival) - losses(winner)))

    def _share_of_time(self, winner: Entry, rival: Entry) -> float:
        return self._seconds_of(rival) / max(self._seconds_of(winner), 1e-3)

    def _on_the_constant(self, lead: _Lead, score: float) -> str:
        guess = f"a constant guess, which scores {score:.4g}"
        if math.isnan(score):
            return f"{self._task.metric.label} is undefined on these rows, so nothing was tested."
        if lead.is_clear:
            return f"The model clearly beats {guess}."
        return (
            f"The model is not clearly better than {guess}. The features hold little signal, or "
            "the rows are too few to show it: do not rely on it."
        )

    def _on_the_runner_up(self, ranked: Sequence[Entry], single: Entry) -> Iterator[str]:
        if len(ranked) < 2 or ranked[1].lead.score(self._task.metric) is None:
            return
        (winner, rival), lead = map(_name_of, ranked[:2]), self._lead(*ranked[:2])
        gap = f"{lead.size:.2g} ± {lead.margin:.2g}"
        if lead.is_clear:
            yield f"The best pipeline, {winner}, clearly beats the runner-up, {rival}, by {gap}."
            return
        choice = "The runner-up is not clearly cheaper."
        if single is not ranked[0]:
            share = self._share_of_time(*ranked[:2])
            choice = f"The runner-up takes {share:.0%} of the time, so it is the single pipeline."
        yield (
            f"The best pipeline, {winner}, cannot be told apart from the runner-up, {rival}: they "
            f"differ by {gap}. {choice}"
        )

    def _on_the_rule(self, blend: Blend) -> Iterator[str]:
        factors, label = blend.class_factors, self._task.metric.label
        if blend.sharpness != 1:
            yield f"Probabilities are calibrated for {label}, by the power {blend.sharpness:g}."
        if factors is not None and len(factors) == 2:
            threshold = 1 - factors[self._truth.positive] / factors.sum()
            yield f"For {label}, the positive class wins from a probability of {threshold:.3g}."
        elif factors is not None and np.ptp(factors):
            yield f"For {label}, each probability is divided by its class's share to pick a label."


def _name_of(entry: Entry) -> str:
    return f"{operators()[entry.pipeline.steps[-1].operator].phrase} [{entry.pipeline.id}]"
