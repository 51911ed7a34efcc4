"""Merge the recommendations for several targets into one list, by reciprocal rank fusion."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from pipelore.metalearn.features.recommender import DerivedFeature
from pipelore.metalearn.recommend.task_context import Recommendation

Item = TypeVar("Item")


def merged_pipelines(by_target: Mapping[str, Sequence[Recommendation]]) -> list[Recommendation]:
    """Each is as it was recommended for the first of its `targets`, which ranks it highest."""
    return [
        replace(each, targets=targets) if len(by_target) > 1 else each
        for each, targets in _fused(by_target, lambda each: each.pipeline)
    ]


def merged_features(by_target: Mapping[str, Sequence[DerivedFeature]]) -> list[DerivedFeature]:
    return [each for each, _ in _fused(by_target, lambda each: each.name)]


def _fused(
    by_target: Mapping[str, Sequence[Item]], key: Callable[[Item], str]
) -> Iterator[tuple[Item, tuple[str, ...]]]:
    """As many items as the longest list has, each with the targets whose lists have it."""
    ranks = defaultdict[str, dict[str, int]](dict)
    for target, items in by_target.items():
        for rank, item in enumerate(items, start=1):
            ranks[key(item)].setdefault(target, rank)
    best = sorted(ranks.values(), key=lambda own: -sum(1 / rank for rank in own.values()))
    for own in best[: max(map(len, by_target.values()))]:
        targets = tuple(sorted(own, key=own.__getitem__))
        yield by_target[targets[0]][own[targets[0]] - 1], targets
