"""A search's pipelines, ranked by their validation loss, and the best blend of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from pipelore.executor.ensemble.blend import Blend, Bounds, cross_fit, fit_blend, row_losses
from pipelore.executor.ensemble.entries import Entry
from pipelore.executor.ensemble.size import SizePolicy
from pipelore.executor.trials.trial import Trial
from pipelore.executor.validation.jackknife import Jackknife
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

_MOST_CANDIDATES = 48  # twice as many as ensemble selection takes a closer look at


@dataclass(frozen=True)
class EnsembleCandidates:
    """The entries that may be blended, best first, and their blend."""

    entries: list[Entry]
    predictions: np.ndarray
    bounds: Bounds
    blend: Blend

    @property
    def members(self) -> list[tuple[Entry, float]]:
        """With their weights, the heaviest first."""
        pairs = zip(self.entries, self.blend.weights.tolist(), strict=True)
        return sorted((pair for pair in pairs if pair[1]), key=lambda pair: -pair[1])

    @property
    def estimates(self) -> np.ndarray:
        """The blend's values or probabilities for the validated rows."""
        return self.blend.estimate(self.predictions)


class Leaderboard:
    def __init__(
        self,
        task: Task,
        splits: Splits,
        single: bool = False,
        row_seconds: float = math.inf,
        favourite: Callable[[Sequence[Entry]], Entry] = itemgetter(0),
        fixed: EnsembleCandidates | None = None,
        weights: Mapping[str, float] | None = None,
        size: SizePolicy | None = None,
    ) -> None:
        """A model may take `row_seconds` to predict one row. A single one is the `favourite`.

        The blend is that of `fixed`, if given, as far as its members have finished here. `weights`,
        by pipeline id, fix only its weights.
        """
        self._favourite, self._excluded = favourite, set[str]()
        self.task, self.splits = task, splits
        self.single, self._limit, self._fixed = single, row_seconds, fixed
        self._weights, self.size = weights, size or SizePolicy()
        self.entries: dict[str, Entry] = {}
        self.truth = task.truth[splits.validated]
        self._ensemble: EnsembleCandidates | None = None

    @property
    def row_seconds(self) -> float:
        """The limit or, while no entry meets it, the time of the fastest."""
        usable = (e for e in self.entries.values() if self._is_usable(e))
        return max(self._limit, min((entry.lead.row_seconds for entry in usable), default=0.0))

    @property
    def is_too_slow(self) -> bool:
        return self.row_seconds > self._limit

    def add(self, trial: Trial) -> None:
        if entry := self.entries.get(trial.pipeline.id):
            entry.add(trial, self.task.metric)
        else:
            self.entries[trial.pipeline.id] = Entry(trial)
        if trial.prediction is not None:
            self._ensemble = None

    def exclude(self, id: str) -> None:
        """Keep a pipeline out of the model."""
        self._excluded.add(id)
        self._ensemble = None

    def retire(self) -> list[Entry]:
        """Exclude and return the entries that have fallen too far behind to be blended.

        They must be so both by the metric and by the smooth loss that chooses the blend.
        """

        def smooth_loss(entry: Entry) -> float:
            assert entry.prediction is not None
            return self.truth.mean(row_losses(entry.prediction, self.truth, self.task.metric))

        if len(usable := self._usable()) <= _MOST_CANDIDATES:
            return []
        smoothest = sorted(usable, key=smooth_loss)[:_MOST_CANDIDATES]
        retired = [each for each in usable[_MOST_CANDIDATES:] if each not in smoothest]
        for entry in retired:
            self.exclude(entry.pipeline.id)
        return retired

    def ranked(self) -> list[Entry]:
        """The best first. Ties go by id, not by which happened to finish first."""
        metric = self.task.metric
        return sorted(self.entries.values(), key=lambda e: (e.lead.loss(metric), e.pipeline.id))

    def ensemble(self) -> EnsembleCandidates | None:
        """None while no entry could make a model."""
        entries = self._usable() if self._ensemble is None else []
        while entries:
            self._ensemble = self._blend_of(entries)
            if self._fixed or self._weights:
                break
            costly = self.size.too_costly(self._ensemble.members, self.truth, self.task.metric)
            entries = [each for each in entries if each is not costly] if costly else []
        return self._ensemble

    def _blend_of(self, entries: list[Entry]) -> EnsembleCandidates:
        predictions = np.array([entry.prediction for entry in entries])
        costs = np.array([entry.lead.row_seconds for entry in entries]) / self.row_seconds
        bounds = Bounds(self.single, costs if costs.any() else None)
        if self._fixed:
            by_id = {entry.pipeline.id: weight for entry, weight in self._fixed.members}
            weights = np.array([by_id[entry.pipeline.id] for entry in entries])
            blend = replace(self._fixed.blend, weights=weights / weights.sum())
            bounds = Bounds(fixed=blend)
        elif self._weights and self._weights.keys() >= {entry.pipeline.id for entry in entries}:
            weights = np.array([self._weights[entry.pipeline.id] for entry in entries])
            bounds = Bounds(weights=weights / weights.sum())
            blend = fit_blend(predictions, self.truth, self.task.metric, bounds)
        elif self.single:
            place = entries.index(self._favourite(entries))
            alone = fit_blend(predictions[[place]], self.truth, self.task.metric, bounds)
            blend = replace(alone, weights=np.eye(len(entries))[place])
        else:
            blend = fit_blend(predictions, self.truth, self.task.metric, bounds)
        return EnsembleCandidates(entries, predictions, bounds, blend)

    def loss(self) -> float:
        """Of the blend, on the rows that chose it."""
        if (ensemble := self.ensemble()) is None:
            return math.inf
        applied = ensemble.blend.apply(ensemble.predictions)
        if not self.task.metric.is_scorer:
            return self.task.metric.loss_on(self.truth, applied)
        loss = Jackknife(self.task, self.splits).loss(applied)  # by fold, as it may be a total
        return math.inf if math.isnan(loss) else loss

    def estimate(self) -> float | None:
        """The score to expect of the blend on new rows."""
        if (ensemble := self.ensemble()) is None:
            return None
        return cross_fit(ensemble.predictions, self.task, self.splits, ensemble.bounds).score

    def _usable(self) -> list[Entry]:
        limit = self.row_seconds
        return [e for e in self.ranked() if self._is_usable(e) and e.lead.row_seconds <= limit]

    def _is_usable(self, entry: Entry) -> bool:
        return entry.prediction is not None and entry.pipeline.id not in self._excluded
