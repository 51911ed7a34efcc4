"""Choose a few of a search's pipelines: its best ones, without their near twins."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.spec import PipelineSpec

MOST_CHOSEN = 3
_MOST_ALGORITHMS = 2
_MOST_COMPARED = 500
_TWINS_BELOW = 0.15  # of the searched ranges, on average over the settings
_LOGARITHMIC_FROM = 20  # times from a setting's least value to its greatest

Settings = dict[str, Any]


def distinct_best(ranked: Sequence[PipelineRecord]) -> list[PipelineRecord]:
    """A few of `ranked`, which has the best first, in that order.

    They are the winners of the leading algorithms, and then those of the best third that are
    unlike each one chosen.
    """
    ranked = ranked[:_MOST_COMPARED]
    by_algorithm = defaultdict(list)
    for place, pipeline in enumerate(ranked):
        by_algorithm[algorithm_of(PipelineSpec(pipeline.steps))].append(place)
    chosen = [places[0] for places in by_algorithm.values()][:_MOST_ALGORITHMS]
    settings: dict[int, Settings] = {}
    rivals: dict[int, list[int]] = {}
    for places in by_algorithm.values():
        settings |= dict(zip(places, _scaled([ranked[place] for place in places]), strict=True))
        rivals |= dict.fromkeys(places, places)
    for place in range(min(len(ranked), max(2 * MOST_CHOSEN, len(ranked) // 3))):
        alike = (settings[other] for other in chosen if other in rivals[place])
        is_new = all(_distance(settings[place], other) >= _TWINS_BELOW for other in alike)
        if is_new and len(chosen) < MOST_CHOSEN:
            chosen.append(place)
    return [ranked[place] for place in sorted(chosen)]


def _scaled(pipelines: Sequence[PipelineRecord]) -> list[Settings]:
    """The settings in which the pipelines differ. Each number becomes a float from 0 to 1."""
    flat = [dict(_leaves(msgspec.to_builtins(each.steps), "")) for each in pipelines]
    scaled: list[Settings] = [{} for _ in flat]
    for name in set().union(*flat):
        values: list[Any] = [each.get(name) for each in flat]
        if len(set(values)) == 1:
            continue
        numbers = [value for value in values if _is_number(value)]
        low, high = min(numbers, default=0), max(numbers, default=0)
        bend = math.log if low > 0 and high >= _LOGARITHMIC_FROM * low else float
        span = bend(high) - bend(low) or 1.0
        for settings, value in zip(scaled, values, strict=True):
            settings[name] = (bend(value) - bend(low)) / span if _is_number(value) else value
    return scaled


def _leaves(node: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _leaves(value, f"{path}/{key}")
    elif isinstance(node, list | tuple):
        for place, value in enumerate(node, -len(node)):  # from the end, where the model is
            yield from _leaves(value, f"{path}/{place}")
    else:
        yield path, node


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _distance(first: Settings, second: Settings) -> float:
    gaps = [
        abs(a - b) if _is_number(a) and _is_number(b) else float(a != b)
        for a, b in ((first[name], second[name]) for name in first)
    ]
    return math.fsum(gaps) / len(gaps) if gaps else 0.0
