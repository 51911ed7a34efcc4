"""Send an attribute, an item or a call to the module that knows its kind of value."""

import copy
import math
from typing import Any

from pipelore.ingest.code import columns, estimators, literals, tables, training
from pipelore.ingest.code.state import State, one_of
from pipelore.ingest.code.values import (
    REST,
    ByType,
    Either,
    Estimator,
    Grouped,
    Imported,
    Term,
    Unknown,
    copied,
    is_scalar,
    term,
)

# What Python raises for a call or an index that is wrong. Such code has no value to follow.
WRONG = (TypeError, ValueError, LookupError, ArithmeticError)
PLAIN_LIBRARIES = ("builtins", "numpy", "math", "itertools", "collections", "tqdm")

_CONSTANTS = {"nan": math.nan, "NaN": math.nan, "inf": math.inf, "pi": math.pi, "e": math.e}
_BY_A_TRIAL = "is drawn by a search, so is only known when the code runs"


def imported(path: str) -> Any:
    named = Imported(path)
    return _CONSTANTS.get(named.name, named) if named.library in ("numpy", "math") else named


def attribute(state: State, owner: Any, name: str) -> Any:
    match owner:
        case Term():
            return columns.attribute(owner, name)
        case Estimator():
            return training.attribute(owner, name)
        case Grouped():
            return tables.in_groups(state, owner, name)
        case Unknown() if tables.is_table(owner):
            return tables.attribute(state, owner, name)
        case Unknown():
            return owner
        case ByType() | list() if name == "values":
            return owner
    return Unknown()


def item(state: State, owner: Any, key: Any) -> Any:
    match owner:
        case dict() if is_scalar(key):
            return owner.get(key, owner.get(REST, Unknown()))
        case dict() if owner:
            return one_of([*owner.values(), *([] if _has_models(owner) else [Unknown()])])
        case list() | tuple() | str() if isinstance(key, int | slice):
            return owner[key]
        case Term():
            return columns.item(owner, key)
        case Estimator():
            return estimators.part_named(owner, key)
        case Grouped():
            return tables.in_groups(state, owner, key)
        case Unknown() if tables.is_table(owner):
            return tables.item(state, owner, key)
        case Unknown():
            return owner
        case Imported(name="c_") if isinstance(key, tuple):
            return tables.side_by_side(state, key)
    return Unknown()


def assign_item(state: State, owner: Any, key: Any, value: Any) -> None:
    match owner:
        case dict():
            literals.update(
                state.changing(owner), {key: value} if is_scalar(key) else {REST: Unknown()}
            )
        case list() if isinstance(key, int) and -len(owner) <= key < len(owner):
            state.changing(owner)[key] = value
        case list():
            state.changing(owner)[:] = [Unknown()]
        case Unknown() if tables.is_table(owner):
            tables.assign(state, owner, key, value)


def operate(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, Term) or isinstance(right, Term):
        return term(symbol, left, right)
    if symbol == "|" and isinstance(left, dict):
        return literals.merged(left, right)
    if symbol in ("is", "is not") and right is None and not isinstance(left, Unknown):
        return (left is None) == (symbol == "is")
    result = literals.operate(symbol, left, right)
    if result is not NotImplemented:
        return result
    return next(
        (e for e in (left, right) if isinstance(e, Unknown) and not tables.is_table(e)), Unknown()
    )


def method(state: State, owner: Any, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
    match owner:
        case Term():
            return columns.method(state, owner, name, arguments, named)
        case Estimator():
            return training.method(state, owner, name, arguments, named)
        case Either():
            return one_of([method(state, e, name, arguments, named) for e in owner.options])
        case Grouped():
            return tables.of_groups(state, owner, name, arguments, named)
        case ByType() if name in ("tolist", "to_list", "copy", "drop", "difference", "remove"):
            return owner
        case Unknown() if name.startswith("suggest_"):
            return Unknown(_BY_A_TRIAL)
        case Unknown() if tables.is_table(owner):
            if name in ("transform", "fit_transform") and arguments:
                return _after_an_unknown_step(state, arguments[0])
            return tables.method(state, owner, name, arguments, named)
        case Unknown():
            return owner
    result = literals.method(state, owner, name, arguments, named)
    return Unknown() if result is NotImplemented else result


def function(state: State, callee: Imported, arguments: list[Any], named: dict[str, Any]) -> Any:
    """Call what was imported from a library."""
    library, name, first = callee.library, callee.name, arguments[0] if arguments else None
    if (result := estimators.construct(state, callee, arguments, named)) is not NotImplemented:
        return result
    if library == estimators.ANY_LIBRARY or library in estimators.libraries():
        result = training.function(state, callee, arguments, named)
    elif callee.path == "builtins.setattr" and isinstance(first, Estimator):
        estimators.set_params(state, first, literals.merged([tuple(arguments[1:])]))
    elif callee.path == "builtins.map" and len(arguments) == 2:
        if isinstance(arguments[1], Term):
            return state.call(first, arguments[1:], {})
        items = literals.items_of(arguments[1])
        state.spend(len(items or ()))
        return Unknown() if items is None else [state.call(first, [each], {}) for each in items]
    elif library == "copy":
        estimators.use_parts(first)
        return (
            first.copy()
            if isinstance(first, Unknown)
            else (copied if name == "deepcopy" else copy.copy)(first)
        )
    elif library == "scipy" and ".stats" in callee.path:
        return Unknown(_BY_A_TRIAL)
    elif isinstance(first, ByType) and name in ("list", "sorted", "array"):
        return first
    elif library in ("pandas", "numpy", "scipy"):
        result = tables.function(state, callee, arguments, named)
    if result is NotImplemented and any(isinstance(each, Term) for each in arguments):
        is_reader = name.startswith(("read_", "load")) or name in ("DataFrame", "get_dummies")
        return Unknown() if is_reader else columns.function(name, arguments)
    if result is NotImplemented and library in PLAIN_LIBRARIES:
        result = literals.function(callee, arguments, named)
    if result is NotImplemented:
        is_from_a_fit = isinstance(first, Unknown) and not tables.is_table(first)
        return first if is_from_a_fit else Unknown()
    return result


def _has_models(values: dict[Any, Any]) -> bool:
    return any(isinstance(each, Estimator) for each in values.values())


def _after_an_unknown_step(state: State, features: Any) -> Any:
    """Such as a transformer that is loaded from a file. A model behind it cannot be rebuilt."""
    step = Estimator("", "an unknown transformer", {}, state.place)
    return tables.through(features if isinstance(features, Unknown) else Unknown(), step)
