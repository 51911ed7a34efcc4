"""Screen candidate features on some training rows, and keep those that help and do not repeat."""

import heapq
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pipelore.features.base_model import residuals_of
from pipelore.features.binning import BINS, bins_of
from pipelore.features.candidates import CandidateSet, candidates_of
from pipelore.features.expressions import Call, Strings
from pipelore.features.feature import Feature
from pipelore.features.recipes.groups import Levels
from pipelore.features.registry import expression_of, recipes
from pipelore.features.residuals import Effect
from pipelore.features.results import ColumnProfile, FeatureResult
from pipelore.features.roles import MOST_NUMBERS
from pipelore.features.training_rows import TrainingRows
from pipelore.tasks.inner_folds import inner_folds

FEWEST_ROWS = 100
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
# Among a thousand useless candidates, about one reaches this z by chance.
_LEAST_Z, _ALLOWED_SHORTFALL = 3.0, 1.5
_MOST_SHIFT, _CLEAR_Z = 0.15, 3.0
_MOST_KEPT, _ROWS_PER_FEATURE, _SHORTLIST = 40, 20, 300
_FEWEST_SCREENED = 150  # however late it is, as the preparation is paid for
_RUNNERS_UP_STORED, _LOSERS_STORED = 40, 120

Ranking = Callable[[CandidateSet], Iterable[int]]


@dataclass(frozen=True)
class ScreeningRequest:
    ranking: Ranking = CandidateSet.in_turns
    most_candidates: float = math.inf
    seconds: float = math.inf  # of CPU, after which no further candidate is measured
    most_numbers: int = MOST_NUMBERS  # that recipes combine
    first: tuple[Feature, ...] = ()  # to measure before the ranking's, whether offered or not


class Screening(NamedTuple):
    kept: dict[Feature, float]  # each with its gain, in the order in which they were chosen
    columns: tuple[ColumnProfile, ...]
    results: tuple[FeatureResult, ...]  # of those kept, the runners-up and a sample of the rest
    screened: int
    offered: int


class Measured(NamedTuple):
    place: int  # among the candidates
    effect: Effect
    bins: np.ndarray | None  # None if it is out of the running
    seconds: float


def screen(rows: TrainingRows, request: ScreeningRequest, seed: int = 0) -> Screening:
    """Measure the candidates in the ranking's order, for as long as the request allows."""
    started = time.process_time()
    if len(rows) < FEWEST_ROWS or not np.ptp(rows.truth.y):
        return Screening({}, (), (), 0, 0)
    screen, measured = Screen(rows, seed, request.most_numbers, request.first), list[Measured]()
    first = [screen.features.index(each) for each in request.first if each in screen.features]
    for place in dict.fromkeys([*first, *request.ranking(screen.candidates)]):
        is_late = time.process_time() - started > request.seconds
        if len(measured) >= request.most_candidates or (
            is_late and len(measured) >= _FEWEST_SCREENED
        ):
            break
        measured.append(screen.measure(place))
    return screen.conclude(measured)


class Screen:
    """Holds out a quarter of the rows as the run's folds do, to see features as new rows would."""

    def __init__(
        self,
        rows: TrainingRows,
        seed: int,
        most_numbers: int = MOST_NUMBERS,
        also: Sequence[Feature] = (),
    ) -> None:
        width = len(rows.columns) + len(rows.spare)
        rows = rows.sample(min(_MOST_ROWS, max(2_000, _MOST_CELLS // width)), seed)
        [(known, new)] = inner_folds(
            rows.truth.y, rows.units, rows.times, classify=rows.classify, seed=seed, parts=4, used=1
        )
        fitted: dict[Call, Any] = {}
        self._known = (learned := rows[known]).evaluator(fitted, learns=True)
        self._new = rows[new].evaluator(fitted, learns=False)
        self._count, self._seed = len(known), seed
        self.features, self.candidates = candidates_of(learned, self._known, most_numbers, also)
        self._residuals = residuals_of(rows[np.r_[known, new]], len(known), seed)

    def measure(self, place: int) -> Measured:
        started, bins = time.process_time(), self._bins(self.features[place])
        effect = self._residuals.effect_of(bins)
        # Trees would come to rely on a feature that new rows lack, or have in another range.
        holds = _shift(bins[: self._count], bins[self._count :]) < _MOST_SHIFT or (
            effect.z_of_last > max(_CLEAR_Z, effect.z / 3)
        )
        stays = holds and _evidence(effect) > _LEAST_Z
        return Measured(place, effect, bins if stays else None, time.process_time() - started)

    def select(self, measured: Sequence[Measured]) -> dict[int, float]:
        """Greedy forward selection. Returns the gain that each chosen candidate adds, by place."""
        residuals, added = self._residuals.copy(), dict[int, float]()
        running = {each.place: each for each in measured if each.bins is not None}
        # Evidence only falls as features are chosen, so it is measured again only for the leader.
        queue = sorted(
            (-_evidence(e.effect), place, 0, e.effect.gain) for place, e in running.items()
        )
        queue = queue[:_SHORTLIST]
        while queue and len(added) < min(_MOST_KEPT, self._count // _ROWS_PER_FEATURE):
            _, place, chosen_then, gain = heapq.heappop(queue)
            bins = running[place].bins
            assert bins is not None
            if chosen_then == len(added):
                added[place] = gain
                residuals.absorb(bins)
            elif _evidence(effect := residuals.effect_of(bins)) > _LEAST_Z:
                heapq.heappush(queue, (-_evidence(effect), place, len(added), effect.gain))
        return added

    def conclude(self, measured: Sequence[Measured]) -> Screening:
        added, by_place = self.select(measured), {each.place: each for each in measured}
        rest = [each for each in measured if each.place not in added]
        rest.sort(key=lambda each: (each.bins is None, -each.effect.gain))
        runners_up, losers = rest[:_RUNNERS_UP_STORED], rest[_RUNNERS_UP_STORED:]
        drawn = np.random.default_rng(self._seed).permutation(len(losers))[:_LOSERS_STORED]
        results = (
            *(self._result(by_place[place], gain, 1) for place, gain in added.items()),
            *(self._result(each, None, 1) for each in runners_up),
            *(self._result(losers[place], None, len(losers) / len(drawn)) for place in drawn),
        )
        kept = {self.features[place]: by_place[place].effect.gain for place in added}
        columns = tuple(self.candidates.columns)
        return Screening(kept, columns, results, len(measured), len(self.features))

    def _result(self, measured: Measured, added: float | None, stands_for: float) -> FeatureResult:
        candidate = self.candidates.candidates[measured.place]
        return FeatureResult(
            recipe=candidate.recipe,
            inputs=candidate.inputs,
            setting=candidate.setting,
            label=self.features[measured.place].label,
            gain=round(measured.effect.gain, 4),
            added_gain=round(added or 0.0, 4),
            seconds=round(measured.seconds, 3),
            kept=added is not None,
            stands_for=round(float(stands_for), 1),
            correlation=round(candidate.correlation, 2),
        )

    def _bins(self, feature: Feature) -> np.ndarray:
        expression = expression_of(feature)
        known, new = self._known(expression), self._new(expression)
        if not recipes()[feature.recipe].is_part:
            self._known.forget(expression)
            self._new.forget(expression)
        if not isinstance(known, Strings):
            return bins_of(np.concatenate([known, new]), known).astype(np.uint8)
        # The commonest labels get a bin each.
        levels = Levels()
        codes = levels.fit_transform(None, known)
        ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable")).clip(max=BINS - 1)
        return np.append(ranks, BINS)[np.r_[codes, levels.transform(new)]].astype(np.uint8)


def _evidence(effect: Effect) -> float:
    """Its z, unless the held-out quarter, whose own should be half of that, falls clearly short."""
    return min(effect.z, 2 * (effect.z_of_last + _ALLOWED_SHORTFALL)) if effect.gain > 0 else 0.0


def _shift(known: np.ndarray, new: np.ndarray) -> float:
    """The total variation distance between two samples of bins, less what chance gives."""
    p, q = (np.bincount(bins, minlength=BINS + 1) / len(bins) for bins in (known, new))
    return float((np.abs(p - q) - np.sqrt(2 / np.pi * p / len(new))).sum() / 2)
