"""A composition as frozen data: allowed classes by name, their settings, and column names.

These classes' and fields' names make pipeline ids, so a field is only ever added, with a default.
"""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from pipelore.features.feature import Feature

DEEPEST, MOST_ESTIMATORS, MOST_COLUMNS = 12, 200, 10_000

Idle = Literal["drop", "passthrough"]
# How a user's frame held a column. Numbers are integers wherever all of them are whole.
Dtype = Literal["number", "bool", "text", "category", "number category", "date"]


class TooLargeError(ValueError):
    """A composition is beyond one of its bounds."""


class Span(Struct, frozen=True, tag="slice"):
    """A `slice` of positions, or of names."""

    start: int | str | None
    stop: int | str | None
    step: int | None


class Selector(Struct, frozen=True, omit_defaults=True, tag="selector"):
    """A `make_column_selector`, with its dtypes by name."""

    pattern: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


# A lone name or position selects a Series, as a vectoriser wants.
Selection = str | int | tuple[str | int, ...] | Span | Selector


class Part(Struct, frozen=True, omit_defaults=True):
    """An estimator within another."""

    setting: str  # that holds it, such as "steps" or "final_estimator"
    estimator: "Node | Idle"
    name: str | None = None  # if the setting lists several
    columns: Selection | None = None  # in a branch of a `ColumnTransformer`


class Node(Struct, frozen=True, omit_defaults=True):
    """One estimator: a class of the allow-lists, and the settings that were changed."""

    name: str
    settings: dict[str, Any] = {}
    parts: tuple[Part, ...] = ()
    seed: int | None = None  # the user's `random_state`; without one it gets the run's seed
    gives_frames: bool = False  # as after `set_output(transform="pandas")`

    def inner(self, *settings: str) -> list["Node"]:
        """The estimators directly within it, or only those that some `settings` hold."""
        parts = (part for part in self.parts if not settings or part.setting in settings)
        return [part.estimator for part in parts if isinstance(part.estimator, Node)]

    def walk(self) -> Iterator["Node"]:
        """Itself, and every estimator within it."""
        yield self
        for each in self.inner():
            yield from each.walk()


class Input(Struct, frozen=True, omit_defaults=True):
    """A column that a composition reads. Its concepts follow from its name and kind."""

    name: str
    kind: str | None = None  # if the table was never seen, what its first reader expects
    dtype: Dtype | None = None  # None for the usual one of its kind
    position: int | None = None  # if only that is known, and the name is made up
    feature: Feature | None = None  # if it is derived from the table's columns


class Composition(Struct, frozen=True, omit_defaults=True):
    estimator: Node
    columns: tuple[Input, ...] = ()
    # Whether it is also given a table's other features. If not, `columns` are its whole frame.
    is_open: bool = False

    def __post_init__(self) -> None:
        # Decoding runs this too, so no reader meets an endless tree in a shared snapshot.
        if _is_deeper([self.estimator], DEEPEST):
            raise TooLargeError(f"its estimators are nested more than {DEEPEST} deep")
        nodes = list(self.estimator.walk())
        if len(nodes) > MOST_ESTIMATORS:
            raise TooLargeError(f"it has more than {MOST_ESTIMATORS} estimators")
        values = [*(each.settings for each in nodes), *(each.feature for each in self.columns)]
        if _is_deeper(values, DEEPEST):
            raise TooLargeError(f"a setting or a derived column is nested more than {DEEPEST} deep")
        if len(self.columns) > MOST_COLUMNS:
            raise TooLargeError(f"it reads more than {MOST_COLUMNS:,} columns")


def _is_deeper(level: list[Any], most: int) -> bool:
    for _ in range(most):
        level = [each for holder in level for each in _held_by(holder)]
    return bool(level)


def _held_by(value: object) -> Iterable[object]:
    match value:
        case Node():
            return value.inner()
        case Feature():
            return value.inputs
        case dict():
            return value.values()
    return value if isinstance(value, list) else ()
