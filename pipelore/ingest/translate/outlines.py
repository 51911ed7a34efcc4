"""An estimator as a tree of names and settings, read from an object, its text or a run's log.

Text is parsed and never evaluated.
"""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipelore.pipelines.operators.plain import PLAIN

CHAIN, BRANCHES = "Pipeline", "ColumnTransformer"

_LISTINGS = {CHAIN: "steps", BRANCHES: "transformers"}
_LONGEST_TEXT = 6_000
_FUNCTION = re.compile(r"<function (\w+) at \w+>")


@dataclass(frozen=True)
class Outline:
    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    parts: tuple["Outline", ...] = ()  # a chain's steps, or the branches for different columns


def outline_of(estimator: Any) -> Outline:
    """The outline of an estimator object."""
    if estimator is None or isinstance(estimator, str):
        return Outline(estimator or "passthrough")
    kind = type(estimator)
    name, library = kind.__name__, kind.__module__.partition(".")[0]
    if name in _LISTINGS and library == "sklearn":
        parts = [entry[1] for entry in getattr(estimator, _LISTINGS[name])]
        parts += [estimator.remainder] if name == BRANCHES else []
        return Outline(name, parts=tuple(map(outline_of, parts)))
    if name in _LISTINGS or (name in PLAIN and kind is not PLAIN[name].library_class()):
        name = f"{library}.{name}"  # a class of the user's own, which may do anything
    settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    return Outline(name, {key: _plain(value) for key, value in settings.items()})


def outline_from_text(text: str) -> Outline:
    """Parse `SVC(C=2)` or `{'algorithm': 'RF', 'hyperparameters': {...}}`. Other text is a name."""
    try:
        if re.match(r"[\w.]+\(|\{", text) and len(text) < _LONGEST_TEXT:
            node = ast.parse(_FUNCTION.sub(r"\1", text), mode="eval").body
            if isinstance(node, ast.Call):
                return _from_call(node)
            if isinstance(node, ast.Dict):
                return _from_mapping(ast.literal_eval(node))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    return Outline(text)


def outline_from_log(name: str, logged: Mapping[str, str]) -> Outline:
    """Parse `get_params(deep=True)` with every value as text, which is how MLflow keeps it."""
    own = {key: value for key, value in logged.items() if "__" not in key}
    if name not in _LISTINGS:
        return Outline(name, {key: value_in(text) for key, text in own.items()})
    keys = in_listed_order(own, own.get(_LISTINGS[name], ""))
    parts = []
    for key in [*keys, *(["remainder"] if "remainder" in own else [])]:
        inner = {
            k.removeprefix(f"{key}__"): v for k, v in logged.items() if k.startswith(f"{key}__")
        }
        part = own[key].partition("(")[0]
        parts.append(outline_from_log("passthrough" if part == "None" else part, inner))
    # A listing that was cut short may have lost a step.
    is_whole = {key.partition("__")[0] for key in logged if "__" in key} <= {*keys, "remainder"}
    return Outline(name if is_whole else f"part of a {name}", parts=tuple(parts))


def log_from_text(text: str) -> tuple[str, dict[str, str]]:
    """Turn an estimator's repr into the class name and parameters that `outline_from_log` takes."""
    node = _parsed(text)
    is_whole = isinstance(node, ast.Call) and "..." not in text  # or else it was abbreviated
    return text.partition("(")[0], _log_of(node, "") if node and is_whole else {}


def log_with(logged: Mapping[str, str], parameters: str) -> dict[str, str] | None:
    """Apply `parameters`, the repr of a dict, as `set_params` would. None if it is unreadable."""
    node = _parsed(parameters)
    if not isinstance(node, ast.Dict) or "..." in parameters:
        return None
    given = {value_in(ast.unparse(k)): v for k, v in zip(node.keys, node.values, strict=True) if k}
    changed = dict(logged)
    for key in sorted(map(str, given)):  # so a step is replaced before its own settings are set
        changed = {k: text for k, text in changed.items() if not k.startswith(f"{key}__")}
        changed |= {key: _text_of(given[key]), **_log_of(given[key], f"{key}__")}
    return changed


def in_listed_order(names: Iterable[str], listing: str) -> list[str]:
    """Those of `names` that `listing` quotes, in its order."""
    places = {
        name: re.search(rf"""[(\[:] ?["']{re.escape(name)}["'][,}}]""", listing) for name in names
    }
    return [
        name for _, name in sorted((found.start(), name) for name, found in places.items() if found)
    ]


def value_in(text: str) -> Any:
    """Parse a Python literal. Any other text is returned as text."""
    try:
        return ast.literal_eval(text[:_LONGEST_TEXT])
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return _FUNCTION.sub(r"\1", text)


def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(_FUNCTION.sub(r"\1", text[:_LONGEST_TEXT]), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _log_of(node: ast.expr, prefix: str) -> dict[str, str]:
    logged: dict[str, str] = {}
    for keyword in node.keywords if isinstance(node, ast.Call) else ():
        named = [(keyword.arg, keyword.value)]
        if keyword.arg in _LISTINGS.values() and isinstance(keyword.value, ast.List):
            entries = [each.elts for each in keyword.value.elts if isinstance(each, ast.Tuple)]
            named += [(value_in(ast.unparse(e[0])), e[1]) for e in entries if len(e) > 1]
        for name, value in named:
            logged |= {f"{prefix}{name}": _text_of(value), **_log_of(value, f"{prefix}{name}__")}
    return logged


def _text_of(node: ast.expr) -> str:
    return str(_from_value(node))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.__name__ if _FUNCTION.fullmatch(repr(value)) else value


def _from_call(call: ast.Call) -> Outline:
    name = ast.unparse(call.func).rpartition(".")[2]
    given = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    if name in _LISTINGS:
        listing = given.get(_LISTINGS[name]) or (call.args[0] if call.args else None)
        if not isinstance(listing, ast.List):
            raise ValueError("no list of parts")
        nodes = [_second(entry) for entry in listing.elts]
        nodes += [given["remainder"]] if "remainder" in given else []
        return Outline(name, parts=tuple(map(_from_part, nodes)))
    if call.args:
        raise ValueError("a name with a remark in brackets")
    return Outline(name, {key: _from_value(node) for key, node in given.items()})


def _second(entry: ast.expr) -> ast.expr:
    if not isinstance(entry, ast.Tuple) or len(entry.elts) < 2:
        raise ValueError("no named part")
    return entry.elts[1]


def _from_part(node: ast.expr) -> Outline:
    if isinstance(node, ast.Call):
        return _from_call(node)
    return Outline(str(ast.literal_eval(node) or "passthrough"))


def _from_value(node: ast.expr) -> Any:
    return value_in(re.sub(r"^np\.\w+\((.*)\)$", r"\1", ast.unparse(node)))


def _from_mapping(mapping: dict[Any, Any]) -> Outline:
    settings: dict[str, Any] = {}
    for key, value in mapping.items():
        inner = value if isinstance(value, dict) else {key: value}
        settings |= {str(name): setting for name, setting in inner.items()}
    for key in ("algorithm", "model", "estimator", "name"):
        if isinstance(settings.get(key), str):
            return Outline(settings.pop(key), settings)
    raise ValueError("no name")
