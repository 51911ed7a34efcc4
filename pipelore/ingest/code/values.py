"""What a variable may hold while code is followed. Plain values stand for themselves."""

import ast
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Scope = ChainMap[str, Any]

# The key under which a dict, or an estimator's settings, has entries whose names are unknown.
REST = "**"
AT_RUN_TIME = "is only known when the code runs"

_LARGEST_TERM = 120


class Place(NamedTuple):
    file: str
    cell: int | None
    line: int

    def __str__(self) -> str:
        return f"{self.file}{f', cell {self.cell}' if self.cell else ''}, line {self.line}"


@dataclass(frozen=True)
class Imported:
    """A module, class or function, by the dotted path that the imports give it."""

    path: str

    @property
    def library(self) -> str:
        return self.path.partition(".")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]


@dataclass(frozen=True)
class Term:
    """A column as an expression: `column` with a name, or an operation with its arguments."""

    operation: str
    arguments: tuple[Any, ...]
    reads: frozenset[str] = field(compare=False)
    size: int = field(compare=False)


def column(name: str) -> Term:
    return Term("column", (name,), frozenset([name]), 1)


def term(operation: str, *arguments: Any) -> Term:
    """Arguments other than terms and simple literals become `...`."""
    terms = [each for each in arguments if isinstance(each, Term)]
    reads = frozenset[str]().union(*(each.reads for each in terms))
    if (size := 1 + sum(each.size for each in terms)) > _LARGEST_TERM:
        return Term("other", (), reads, 1)
    simple = (each if isinstance(each, Term) or is_scalar(each) else ... for each in arguments)
    return Term(operation, tuple(simple), reads, size)


@dataclass(frozen=True)
class ByType:
    """The columns that hold numbers, or those that do not."""

    are_numbers: bool


Selection = str | tuple[str, ...] | ByType | None  # None for all columns, or unknown ones


@dataclass(eq=False)
class Estimator:
    """An object of a library's class: a model, a transformer, a search or a splitter."""

    library: str
    name: str
    settings: dict[str, Any]
    place: Place
    is_used: bool = False  # whether it was fitted, or is a part of another


@dataclass(eq=False)
class Unknown:
    """A value that only running the code would give.

    It may be a table, so it keeps what the code does to its columns.
    """

    why: str = AT_RUN_TIME  # ends a sentence that begins with the value's name
    columns: dict[str, Term] = field(default_factory=dict)  # those that were assigned
    selected: Selection = None
    steps: tuple[Estimator, ...] = ()  # the transformers that `selected` went through
    # Transformers whose results were written back over some of the columns.
    treated: dict[Selection, tuple[Estimator, ...]] = field(default_factory=dict)
    order: tuple[str, ...] = ()  # the columns by which the rows are sorted
    dropped: frozenset[str] = frozenset()
    has_dummies: bool = False  # then some columns are named after cells

    def copy(self, **changes: Any) -> "Unknown":
        own: dict[str, Any] = {"columns": dict(self.columns), "treated": dict(self.treated)}
        return replace(self, **(own | changes))


@dataclass(frozen=True, eq=False)
class Grouped:
    table: Unknown
    keys: tuple[Term, ...]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A booster's container of training rows."""

    features: Any
    target: Any


@dataclass(frozen=True, eq=False)
class Either:
    """One of several estimators, by a condition that is unknown."""

    options: tuple[Estimator, ...]


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    place: Place
    bound: tuple[Any, ...] = ()  # a method's object


@dataclass(eq=False)
class Own:
    """A class, an object or a module of the user's own."""

    name: str
    attributes: dict[str, Any]
    is_class: bool = False
    base: Imported | None = None  # the library's class from which it inherits


def is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, bool | int | float | str)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def nested_in(value: Any) -> Iterator[Any]:
    """`value`, and all that its lists, dicts and estimators hold. Each container comes once."""
    waiting, seen = [value], set[int]()
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        yield each
        match each:
            case list() | tuple():
                waiting += reversed(each)
            case Mapping():
                waiting += reversed(list(each.values()))
            case Estimator():
                waiting.append(each.settings)
            case Either():
                waiting += each.options


def copied(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """A copy of lists, dicts and estimators, which later changes to `value` do not reach."""
    copies = {} if copies is None else copies
    if id(value) not in copies:
        match value:
            case list() | tuple():
                copies[id(value)] = type(value)(copied(each, copies) for each in value)
            case dict():
                copies[id(value)] = {key: copied(each, copies) for key, each in value.items()}
            case Estimator():
                copies[id(value)] = replace(value, settings=copied(value.settings, copies))
            case _:
                return value
    return copies[id(value)]
