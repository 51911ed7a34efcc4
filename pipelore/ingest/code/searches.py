"""The models that one piece of code stands for: a branch's options, and a search's candidates."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any, NamedTuple

from pipelore.ingest.code import estimators
from pipelore.ingest.code.state import State
from pipelore.ingest.code.values import REST, Either, Estimator, Unknown, copied, nested_in

MOST_CANDIDATES = 16

_GRIDS = ("param_grid", "param_distributions", "search_spaces")
_IN_A_RANGE = Unknown("is drawn by a search, so is only known when the code runs")


class Candidates(NamedTuple):
    taken: list[Any]
    total: int


def candidates_of(model: Estimator) -> Candidates:
    """At most `MOST_CANDIDATES`. Of more, it takes the same random sample every time."""
    options = list(islice(_options(model), MOST_CANDIDATES))
    if not estimators.is_search(model):
        return Candidates(options, len(options))
    grids = [(each.settings.get("estimator"), grid) for each in options for grid in _grids(each)]
    sizes = [math.prod(map(len, grid.values())) for _, grid in grids]
    numbers, draws = set[int](), random.Random(0)
    while len(numbers) < min(MOST_CANDIDATES, sum(sizes)):
        numbers.add(draws.randrange(sum(sizes)))
    taken = []
    for number in sorted(numbers):
        place = 0
        while number >= sizes[place]:
            number, place = number - sizes[place], place + 1
        taken.append(_candidate(*grids[place], number))
    return Candidates(taken, sum(sizes))


def _grids(search: Estimator) -> list[dict[str, list[Any]]]:
    given = next((search.settings[name] for name in _GRIDS if name in search.settings), None)
    # In a Bayesian search, a tuple is a range.
    lists = list if "Bayes" in search.name else list | tuple
    return [
        {
            str(name): list(values)
            if isinstance(values, lists)
            else [values if isinstance(values, Unknown) else _IN_A_RANGE]
            for name, values in (grid if isinstance(grid, dict) else {REST: Unknown()}).items()
        }
        for grid in (given if isinstance(given, list | tuple) else [given])
    ]


def _candidate(base: Any, grid: dict[str, list[Any]], number: int) -> Any:
    settings = {}
    for name, values in grid.items():
        number, place = divmod(number, len(values))
        settings[name] = values[place]
    candidate = copied(base)
    if isinstance(candidate, Estimator):
        estimators.set_params(State(candidate.place, lambda *_: None), candidate, copied(settings))
    return candidate


def _options(value: Any) -> Iterator[Any]:
    """`value` with each combination of the options that it holds."""
    if not any(isinstance(each, Either) for each in nested_in(value)):
        yield value
    elif isinstance(value, Either):
        for each in value.options:
            yield from _options(each)
    elif isinstance(value, Estimator):
        yield from (replace(value, settings=settings) for settings in _options(value.settings))
    elif isinstance(value, dict):
        for values in _options(list(value.values())):
            yield dict(zip(value, values, strict=True))
    else:
        yield from map(type(value), product(*(islice(_options(e), MOST_CANDIDATES) for e in value)))
