"""Operations on numbers, strings, lists and dicts, bounded so that no result grows large.

Each function returns `NotImplemented` for what it does not know, and may raise what Python would.
"""

import math
import operator
import re
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from pipelore.ingest.code.state import State
from pipelore.ingest.code.values import REST, Imported, Unknown, is_number, is_scalar

LONGEST = 5_000

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "==": operator.eq,
    "!=": operator.ne,
    "is": operator.eq,
    "is not": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_OF_SCALARS: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (int, float, str, bool, abs, min, max)},
    **{each.__name__: each for each in (math.sqrt, math.exp, math.log10, math.ceil, math.floor)},
    "log": math.log,
    "int64": int,
    "int32": int,
    "float64": float,
    "round": lambda value, digits=None: round(value, digits and max(-20, digits)),
}
_OF_SEQUENCES: dict[str, Callable[..., Any]] = {
    "list": lambda items=(): list(items),
    "tuple": lambda items=(): tuple(items),
    "enumerate": lambda items, start=0: list(enumerate(items, start)),
    "zip": lambda *lists, strict=False: list(zip(*lists, strict=False)),
    "reversed": lambda items: list(items)[::-1],
    "len": len,
    **dict.fromkeys(("array", "asarray", "tqdm"), lambda items, *_, **__: list(items)),
}
_OF_STRINGS = {
    *("lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "split", "rsplit"),
    *("startswith", "endswith"),
}
_PLAIN_FORMAT = re.compile(r"(?:[^{}]|\{\w*(?::[<>]?\d{0,2}(?:\.\d)?[a-z%]?)?\})*")


class Array(list[Any]):
    """A numpy array, on which arithmetic goes item by item."""


def operate(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("in", "not in"):
        if not is_scalar(left) or not (isinstance(right, str) or _are_scalars(right)):
            return NotImplemented
        return (left in right) == (symbol == "in")
    if symbol not in _OPERATORS:
        return NotImplemented
    if isinstance(left, Array) and is_number(right):
        return Array(operate(symbol, each, right) for each in left)
    if isinstance(right, Array) and is_number(left):
        return Array(operate(symbol, left, each) for each in right)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple) and symbol == "+":
        is_plain = Array not in (type(left), type(right))
        return bounded(left + right) if is_plain else NotImplemented  # type: ignore[operator]
    if symbol == "*" and isinstance(left, list | tuple | str) and isinstance(right, int):
        return left * right if len(left) * right <= LONGEST else NotImplemented
    if symbol == "%" and isinstance(left, str):
        is_plain = _are_scalars(right) if isinstance(right, tuple) else is_scalar(right)
        is_narrow = not re.search(r"\d{3}|\*", left)
        return bounded(left % right) if is_plain and is_narrow else NotImplemented
    if not (is_scalar(left) and is_scalar(right)) or (symbol == "*" and isinstance(right, str)):
        return NotImplemented
    if symbol == "**" and is_number(right) and abs(right) > 300:
        return NotImplemented
    return bounded(_OPERATORS[symbol](left, right))


def bounded(value: Any) -> Any:
    is_long = isinstance(value, str | list | tuple | dict) and len(value) > LONGEST
    is_wild = isinstance(value, complex) or (isinstance(value, int) and abs(value) >= 2**63)
    return Unknown() if is_long or is_wild else value


def items_of(value: Any) -> list[Any] | None:
    """What a loop over `value` would get, if that is known."""
    if isinstance(value, dict):
        return [Unknown() if key == REST else key for key in value]
    return list(value) if isinstance(value, list | tuple) else None


def function(callee: Imported, arguments: list[Any], named: dict[str, Any]) -> Any:
    """Call a function of Python, `math`, `itertools` or numpy."""
    name = callee.name
    if name in ("dict", "OrderedDict"):
        return merged(*arguments, named)
    if name in ("range", "xrange", "arange", "linspace", "logspace", "geomspace"):
        return _progression(name, arguments, named)
    if name in _OF_SCALARS and _are_scalars(arguments) and not named:
        return bounded(_OF_SCALARS[name](*arguments))
    if name == "isinstance" or not all(map(is_scalar, named.values())):
        return NotImplemented
    lists = [each if is_scalar(each) else items_of(each) for each in arguments]
    if None in lists:
        return NotImplemented
    if name == "product" and callee.library == "itertools" and not named:
        is_small = math.prod(map(len, arguments)) <= LONGEST
        return list(product(*lists)) if is_small else NotImplemented  # type: ignore[arg-type]
    if name in ("sorted", "set", "min", "max") and len(lists) == 1 and _are_scalars(lists[0]):
        ordered = sorted(set(lists[0]) if name == "set" else lists[0], **named)  # type: ignore
        return {"min": ordered[0], "max": ordered[-1]}.get(name, ordered)
    if name not in _OF_SEQUENCES:
        return NotImplemented
    result = _OF_SEQUENCES[name](*lists, **named)
    return Array(result) if name.endswith("array") else result


def method(state: State, owner: Any, name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
    """Call a method of a string, a list or a dict."""
    match owner, name, arguments:
        case str(), "format", _ if _are_scalars([*arguments, *named.values()]):
            is_plain = _PLAIN_FORMAT.fullmatch(owner) and owner.count("{") < 20
            return bounded(owner.format(*arguments, **named)) if is_plain else NotImplemented
        case str(), "join", [list() | tuple() as parts] if len(owner) < 20 and _are_scalars(parts):
            return bounded(owner.join(parts))
        case str(), "replace", [str(old), str(new)] if len(new) < 100:
            return bounded(owner.replace(old, new))
        case str(), _, _ if name in _OF_STRINGS and _are_scalars(arguments):
            return getattr(owner, name)(*arguments)
        case list() | dict(), "copy", []:
            return owner.copy()
        case list(), "tolist", []:
            return list(owner)
        case Array(), "astype", [kind] if "int" in str(getattr(kind, "name", kind)):
            return Array(map(int, owner))
        case list(), "append" | "insert" | "pop", _ if len(owner) < LONGEST:
            return getattr(state.changing(owner), name)(*arguments)
        case list(), "extend", [more] if len(owner) < LONGEST:
            items = items_of(more)
            return state.changing(owner).extend([Unknown()] if items is None else items)
        case list(), "remove", [gone] if is_scalar(gone):
            state.changing(owner)[:] = [e for e in owner if not is_scalar(e) or e != gone]
            return None
        case list(), "remove" | "sort" | "reverse" | "clear", _:
            state.changing(owner)[:] = [Unknown()]
            return None
        case dict(), "update", _:
            return update(state.changing(owner), merged(*arguments, named))
        case dict(), "keys" | "values" | "items", []:
            keys = items_of(owner) or []
            pairs = list(zip(keys, owner.values(), strict=True))
            return {"keys": keys, "values": list(owner.values()), "items": pairs}[name]
        case dict(), "get" | "pop" | "setdefault", [key, *_] if is_scalar(key):
            if key not in owner and REST in owner:
                return owner[REST]
            return getattr(state.changing(owner), name)(*arguments)
        case dict(), "pop" | "popitem" | "setdefault" | "clear", _:
            update(state.changing(owner), {REST: Unknown()})
    return NotImplemented


def merged(*parts: Any) -> dict[Any, Any]:
    """As `dict` merges mappings and lists of pairs."""
    whole: dict[Any, Any] = {}
    for part in parts:
        if isinstance(part, list) and all(isinstance(e, tuple) and len(e) == 2 for e in part):
            for key, value in part:
                update(whole, {key: value} if is_scalar(key) else {REST: Unknown()})
        else:
            rest = part if isinstance(part, Unknown) else Unknown()
            update(whole, part if isinstance(part, dict) else {REST: rest})
    return whole


def update(old: dict[Any, Any], new: dict[Any, Any]) -> None:
    """Entries whose names are unknown may replace any that are there."""
    if REST in new:
        old.update(dict.fromkeys(old, new[REST]))
    old.update(new)


def _progression(name: str, arguments: list[Any], named: dict[str, Any]) -> Any:
    if isinstance(kind := named.get("dtype"), Imported):
        named = named | {"dtype": kind.name}
    if not (all(map(is_number, arguments)) and _are_scalars(list(named.values()))):
        return NotImplemented
    if name in ("range", "xrange"):
        numbers = range(*arguments)
        return list(numbers) if len(numbers) <= LONGEST else NotImplemented
    if name == "arange":
        given = dict(zip(("start", "stop", "step"), arguments, strict=False)) | named
        count = abs((given.get("stop", 0) - given.get("start", 0)) / given.get("step", 1))
    else:
        count = arguments[2] if len(arguments) > 2 else named.get("num", 50)
    if not count <= LONGEST or named.get("dtype", "int") not in (
        "int",
        "float",
        "int64",
        "float64",
    ):
        return NotImplemented
    with np.errstate(all="ignore"):
        values = getattr(np, name)(*arguments, **named).tolist()
    # A step of 0.1 gives 0.30000000000000004, which would make another pipeline than 0.3 does.
    return Array(float(f"{each:.12g}") if isinstance(each, float) else each for each in values)


def _are_scalars(values: Any) -> bool:
    if isinstance(values, dict):
        return REST not in values
    return isinstance(values, list | tuple) and all(map(is_scalar, values))
