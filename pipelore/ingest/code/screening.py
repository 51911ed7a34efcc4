"""Measure the derived columns of some code on a task, as a run's screening would."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from pipelore.features.feature import Feature
from pipelore.features.registry import name_of, recipes
from pipelore.features.results import FeatureResult
from pipelore.features.screening import Screening, ScreeningRequest, screen
from pipelore.features.training_rows import TrainingRows
from pipelore.tasks.task import Task

MOST_FEATURES = 150  # of which a screening still stores every one


class Measures(NamedTuple):
    screening: Screening
    results: dict[Feature, FeatureResult]  # for a target of several classes, the best of them


def screened(task: Task, features: Iterable[Feature]) -> Measures:
    rows = TrainingRows.of(task, task.units)
    distinct = dict.fromkeys(part for each in features for part in _with_parts(each))
    labelled = [
        replace(each, label=label)
        for each in distinct
        for label in (rows.labels if recipes()[each.recipe].is_supervised else [None])
    ]
    screening = screen(rows, ScreeningRequest(_nothing_else, first=tuple(labelled[:MOST_FEATURES])))
    by_names = {
        (each.recipe, each.setting, *(screening.columns[place].name for place in each.inputs)): each
        for each in sorted(screening.results, key=lambda each: (each.kept, each.gain))
    }
    keys = {each: (each.recipe, each.setting, *map(name_of, each.inputs)) for each in distinct}
    return Measures(
        screening, {each: by_names[key] for each, key in keys.items() if key in by_names}
    )


def _with_parts(feature: Feature) -> Iterator[Feature]:
    for each in feature.inputs:
        if isinstance(each, Feature):
            yield from _with_parts(each)
    yield feature


def _nothing_else(offered: object) -> list[int]:
    return []
