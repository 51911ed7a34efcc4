"""One reading of a file: where it is, what it has found, and the branches that are in doubt."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from pipelore.ingest.code.values import (
    Either,
    Estimator,
    Place,
    Term,
    Unknown,
    is_scalar,
    term,
)

_ABSENT = object()
_MOST_OPTIONS = 20
_BY_A_CONDITION = "depends on a condition or a loop that is only decided when the code runs"


class Model(NamedTuple):
    """A model as it was when it was fitted, with what it was fitted on, as far as that is known."""

    estimator: Estimator
    place: Place
    features: Any = None
    target: Any = None


class Derived(NamedTuple):
    name: str
    term: Term
    place: Place
    is_new: bool  # false if the code read a column of this name before


class Splitter(NamedTuple):
    name: str
    group: str | None = None
    time: str | None = None


@dataclass
class Findings:
    models: list[Model] = field(default_factory=list)
    derived: dict[tuple[str, Term], Derived] = field(default_factory=dict)
    targets: list[Term] = field(default_factory=list)  # of each fit
    scorers: Counter[str] = field(default_factory=Counter)  # by which models were chosen
    metrics: Counter[str] = field(default_factory=Counter)  # that were only computed
    splitters: list[Splitter] = field(default_factory=list)
    skipped: dict[tuple[Place, str], None] = field(default_factory=dict)
    built: list[Estimator] = field(default_factory=list)
    columns_read: set[str] = field(default_factory=set)


class TooLongError(Exception):
    """Following the code has taken all the steps that it may."""


class Change(NamedTuple):
    container: Any  # a dict or a list
    content: Any
    is_scope: bool


Changes = dict[int, Change]


class State:
    def __init__(self, place: Place, call: Callable[[Any, list[Any], dict[str, Any]], Any]) -> None:
        self.place, self.found = place, Findings()
        self.call = call  # for the functions that are passed to pandas
        self.steps_left = 0
        self._journals: list[Changes] = []

    def spend(self, steps: int = 1) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise TooLongError

    def skip(self, why: str, place: Place | None = None) -> None:
        self.found.skipped[place or self.place, why] = None

    def changing(self, container: Any, *, is_scope: bool = False) -> Any:
        """Note a dict's or a list's content before it changes, so that a branch can be undone."""
        for journal in self._journals:
            if id(container) not in journal:
                self.spend(len(container) // 50)
                journal[id(container)] = Change(container, container.copy(), is_scope)
        return container

    @contextmanager
    def branch(self) -> Iterator[Changes]:
        """Undo what the block changes. Afterwards the yielded dict holds those changes."""
        self._journals.append({})
        changes: Changes = {}
        try:
            yield changes
        finally:
            for key, before in self._journals.pop().items():
                changes[key] = before._replace(content=before.container.copy())
                _fill(before.container, before.content)

    def join(self, branches: Sequence[Changes]) -> None:
        """Apply the changes of branches of which one was taken. What differs becomes unknown."""
        for key, (container, _, is_scope) in reduce(dict.__or__, branches, Changes()).items():
            contents = [each[key].content if key in each else container.copy() for each in branches]
            if isinstance(container, list):
                # Any one of them is a list of steps or of models that the code can make.
                _fill(container, max(contents, key=len))
                continue
            joined = {}
            for name in dict.fromkeys(name for content in contents for name in content):
                values = [content.get(name, _ABSENT) for content in contents]
                # Code that reads a variable later has gone where it was assigned.
                joined[name] = one_of([v for v in values if not (is_scope and v is _ABSENT)])
            _fill(container, joined)


def one_of(values: Sequence[Any]) -> Any:
    """What is known of a value that is one of `values`."""
    first = values[0]
    if all(e is first or (is_scalar(e) and type(e) is type(first) and e == first) for e in values):
        return first
    options = [o for e in values for o in (e.options if isinstance(e, Either) else [e])]
    if models := [each for each in options if isinstance(each, Estimator)]:
        distinct = tuple(dict.fromkeys(models))[:_MOST_OPTIONS]
        return Either(distinct) if len(distinct) > 1 else distinct[0]
    if unknowns := [each for each in values if isinstance(each, Unknown)]:
        return max(unknowns, key=lambda each: (len(each.steps), len(each.columns)))
    if terms := [each for each in values if isinstance(each, Term)]:
        is_same = all(each == terms[0] for each in terms)
        return terms[0] if is_same else term("other", *terms)
    if all(type(each) is tuple for each in values) and len(set(map(len, values))) == 1:
        return tuple(map(one_of, zip(*values, strict=True)))
    return Unknown(_BY_A_CONDITION)


def _fill(container: Any, content: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(content)
