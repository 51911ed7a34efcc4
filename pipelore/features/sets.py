"""The features of one search: each fold's own, and those for a fit on every row."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Self

from msgspec import Struct

from pipelore.features.feature import Feature


class FeatureSets(Struct, frozen=True, kw_only=True):
    """A fold's features were screened on its training rows alone, so its score stays honest."""

    features: tuple[Feature, ...]  # the largest gain first
    gains: tuple[float, ...]  # the mean over the folds that kept each
    by_fold: tuple[tuple[int, ...], ...]  # places in `features`
    final: tuple[int, ...]
    is_ordered: bool = False  # then the earlier folds' fits are no part of a model

    @classmethod
    def of(cls, kept: Sequence[Mapping[Feature, float]], *, is_ordered: bool) -> Self:
        """`kept` has each fold's features and their gains, in the order of their choice."""
        measured, votes = defaultdict(list), Counter[Feature]()
        for fold in kept:
            for turn, (feature, gain) in enumerate(fold.items()):
                measured[feature].append(gain)
                votes[feature] += 2 * len(fold) - turn
        gains = {feature: round(fmean(own), 4) for feature, own in measured.items()}
        features = sorted(gains, key=lambda each: -gains[each])
        final = kept[-1] if is_ordered else dict(votes.most_common(max(map(len, kept))))
        return cls(
            features=tuple(features),
            gains=tuple(gains[each] for each in features),
            by_fold=tuple(tuple(map(features.index, fold)) for fold in kept),
            final=tuple(map(features.index, final)),
            is_ordered=is_ordered,
        )

    def for_fold(self, number: int | None) -> tuple[Feature, ...]:
        """With None, for a fit on every row."""
        places = self.final if number is None else self.by_fold[number]
        return tuple(self.features[place] for place in places)

    def in_use(self, folds: int, *, has_refit: bool) -> dict[Feature, float]:
        """Those of a model that holds fits on the first so many `folds`, with their gains."""
        places = set(self.final if has_refit or self.is_ordered else ())
        places = places.union(*self.by_fold[: 0 if self.is_ordered else folds])
        return {self.features[place]: self.gains[place] for place in sorted(places)}
