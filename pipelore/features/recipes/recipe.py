"""The `Recipe` class, and the choice of inputs that a table offers to recipes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from pipelore.features.expressions import Call
from pipelore.features.feature import Input

Inputs = Iterable[Sequence[Input]]


@dataclass(frozen=True, kw_only=True)
class Offer:
    """A table's inputs by what recipes can use them as, those most related to the target first."""

    numbers: Sequence[Input] = ()
    keys: Sequence[Input] = ()  # whose values repeat
    fine_keys: Sequence[Input] = ()  # with too many values for a model to learn each one easily
    entities: Sequence[Input] = ()  # keys with many values
    dates: Sequence[Input] = ()
    timestamps: Sequence[Input] = ()  # numbers that may be seconds or milliseconds since 1970
    times: Sequence[Input] = ()  # dates and numbers that put rows in order
    strings: Sequence[Input] = ()
    codes: Sequence[Input] = ()  # the strings and the identifiers
    lists: Sequence[Input] = ()  # strings of several words or items
    gappy: Sequence[Input] = ()  # with missing values
    points: Sequence[tuple[Input, Input]] = ()  # a latitude and a longitude
    sides: Sequence[tuple[Input, Input]] = ()  # keys with the same labels
    alike: Sequence[Sequence[Input]] = ()  # numbers that measure the same sort of thing
    by_concept: Mapping[str, Sequence[Input]] = field(default_factory=dict)
    by_aggregate: Mapping[str, Sequence[Input]] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    name: str  # which the graph stores
    wording: str  # a feature's name: {0} and {1} are inputs, {all} lists them, {n} is the setting
    roles: tuple[str, ...]  # the graph's names for its inputs; the last one may repeat
    inputs: Callable[[Offer], Inputs]
    # Takes an expression for each input, then `n` if it has settings and `label` if supervised.
    expression: Callable[..., Call | str]
    settings: tuple[int, ...] = ()
    kind: Literal["numeric", "categorical"] = "numeric"
    is_supervised: bool = False  # whether it reads the training rows' target
    keeps_rows: bool = False  # whether its fitted size grows with the training rows
    is_part: bool = False  # whether other recipes may read it, as if it were a column
    is_quantity: bool = True  # whether arithmetic on it makes sense
    is_symmetric: bool = False  # whether the inputs in another order tell a model the same


symmetric = partial(Recipe, is_symmetric=True)


def calling(function: Callable[..., object], *constants: object) -> Callable[..., Call]:
    """The expression that passes the inputs, `constants` and any settings to `function`."""
    return lambda *inputs, **settings: Call(function, inputs, (*constants, *settings.values()))


def singly(inputs: Iterable[Input]) -> Inputs:
    return ((each,) for each in inputs)
