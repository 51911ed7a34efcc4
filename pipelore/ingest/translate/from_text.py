"""Read an outline from an estimator's repr or a run's log. Text is parsed and never evaluated."""

import ast
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pipelore.identity import content_id
from pipelore.ingest.translate.outlines import OUTPUT, Outline, Unknown, spelled_out
from pipelore.pipelines.compositions.classes import LISTINGS
from pipelore.pipelines.compositions.tree import DEEPEST
from pipelore.pipelines.operators.libraries.lookup import find

_LONGEST_TEXT = 50_000
_FUNCTION = re.compile(r"<function (\w+) at \w+>")
_NAMED = re.compile(r"<(?:ufunc|class) '([\w.]+)'>|<built-in function (\w+)>")
_OBJECT = re.compile(r"<(?:[^<>'\"]|<\w+>){1,300} at 0x\w+>")
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


def outline_from_text(text: str) -> Outline:
    """Parse `SVC(C=2)` or `{'algorithm': 'RF', 'hyperparameters': {...}}`. Other text is a name."""
    parsed = _parsed(text) if re.match(r"[\w.]+\(|\{", text) else None
    if isinstance(parsed, dict):
        return _from_mapping(parsed) or Outline(text)
    if not isinstance(parsed, Outline):
        return Outline(text)
    if _is_abbreviated(text):
        return replace(parsed, settings={**parsed.settings, "...": Unknown(text)})
    # Such as "RF(tuned)", which is a name with a remark.
    is_a_remark = any(isinstance(each, str) for each in parsed.arguments)
    return Outline(text) if is_a_remark else parsed


def outline_from_log(name: str, logged: Mapping[str, str]) -> Outline:
    """Parse `get_params(deep=True)` with every value as text, which is how MLflow keeps it."""
    return _from_log(name, logged, 0)


def log_from_text(text: str) -> tuple[str, dict[str, str]]:
    """Turn an estimator's repr into the class name and parameters that `outline_from_log` takes."""
    outline = None if _is_abbreviated(text) else _parsed(text)
    if not isinstance(outline, Outline):
        return text.partition("(")[0], {}
    return spelled_out(outline).name, _log_of(outline, "")


def log_with(logged: Mapping[str, str], parameters: str) -> dict[str, str] | None:
    """Apply `parameters`, the repr of a dict, as `set_params` would. None if it is unreadable."""
    given = _parsed(parameters)
    if not isinstance(given, dict) or _is_abbreviated(parameters):
        return None
    changed = dict(logged)
    # In this order, a step is replaced before its own settings are set.
    for key, value in sorted(((str(k), v) for k, v in given.items()), key=lambda item: item[0]):
        changed = {k: text for k, text in changed.items() if not k.startswith(f"{key}__")}
        changed |= {key: str(value), **_log_of(value, f"{key}__")}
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
    except _UNREADABLE:
        return _FUNCTION.sub(r"\1", text)


def _is_abbreviated(text: str) -> bool:
    """scikit-learn cuts the middle out of a long repr, and what is left may still parse."""
    return "..." in text


def _parsed(text: str) -> Any:
    """The value that a text spells, or `Unknown` if it is not an expression."""
    if len(text) > _LONGEST_TEXT:
        return Unknown(content_id(text))
    named = _NAMED.sub(lambda found: repr(found[1] or found[2]), _FUNCTION.sub(r"'\1'", text))
    written = _OBJECT.sub(lambda found: f"Unknown({found[0].rpartition(' at ')[0]!r})", named)
    try:
        return _of_node(ast.parse(written.strip(), mode="eval").body)
    except _UNREADABLE:
        return Unknown(re.sub(r" at 0x\w+", "", text))


def _of_node(node: ast.expr) -> Any:
    match node:
        case ast.List(items):
            return list(map(_of_node, items))
        case ast.Tuple(items):
            return tuple(map(_of_node, items))
        case ast.Dict(keys, values) if all(keys):
            return {_of_node(k): _of_node(v) for k, v in zip(keys, values, strict=True) if k}
        case ast.Name() | ast.Attribute():
            return ast.unparse(node)
        case ast.Call(
            ast.Attribute(ast.Call() as call, "set_output"), [], [ast.keyword(_, output)]
        ):
            if isinstance(made := _of_node(call), Outline):
                return replace(made, settings={**made.settings, OUTPUT: _of_node(output)})
        case ast.Call(ast.Name() | ast.Attribute()) if all(each.arg for each in node.keywords):
            settings = {str(each.arg): _of_node(each.value) for each in node.keywords}
            return _of_call(Outline(ast.unparse(node.func), settings, (*map(_of_node, node.args),)))
    value = value_in(text := ast.unparse(node))
    is_literal = isinstance(value, bool | int | float | None) or isinstance(node, ast.Constant)
    return value if is_literal and not isinstance(value, bytes | type(...)) else Unknown(text)


def _of_call(call: Outline) -> Any:
    """The value of a call that is only the repr of plain data. Any other call stays one."""
    name, given = call.class_name, call.arguments
    if name == "Unknown":
        return Unknown(str(given[0]) if given else "")
    if name == "slice" and given:
        return slice(*given)
    if name == "float" and len(given) == 1 and given[0] in ("nan", "inf", "-inf"):
        return float(given[0])
    if re.fullmatch(r"Index|array|dtype|(u?int|float)\d+|str_", name) and len(given) == 1:
        return given[0]
    # An import's alias, as in `ce.TargetEncoder()`, says nothing of the library.
    return call if find(call.name) or call.name.startswith("imblearn") else replace(call, name=name)


def _from_log(name: str, logged: Mapping[str, str], depth: int) -> Outline:
    own = {key: text for key, text in logged.items() if "__" not in key}
    nested: dict[str, dict[str, str]] = {}
    for key, text in logged.items():
        holder, _, inner = key.partition("__")
        if inner:
            nested.setdefault(holder, {})[inner] = text

    def value_of(key: str, text: str) -> Any:
        if key not in nested or not re.match(r"[\w.]+\(", text):
            return _logged_value(text)
        if depth > DEEPEST:
            return Unknown("too deep")
        # Where only some of its settings were logged apart, its repr has the others.
        inner, seed = log_from_text(text)
        known = {name: each for name, each in seed.items() if "__" not in name}
        return _from_log(inner, known | nested[key], depth + 1)

    listing = next((key for key in LISTINGS if key in own), None)
    entries = _logged_entries(own, listing) if listing else []
    listed = {name for name, *_ in entries}
    settings = {k: value_of(k, text) for k, text in own.items() if k not in {*listed, listing}}
    if listing:
        settings[listing] = [
            (key, value_of(key, own.get(key, str(written))), *columns)
            for key, written, *columns in entries
        ]
    # A listing that was cut short may have lost a step.
    if lost := sorted(nested.keys() - listed - settings.keys()):
        settings[lost[0]] = Unknown(repr([nested[each] for each in lost]))
    return Outline(name, settings)


def _logged_entries(own: Mapping[str, str], listing: str) -> list[tuple[Any, ...]]:
    """A listing's names, estimators and columns, though its estimators' reprs were abbreviated."""
    text = own[listing]
    calls = (each for key, each in own.items() if key != listing and re.match(r"[\w.]+\(", each))
    for call in sorted(calls, key=len, reverse=True):
        text = text.replace(call, "None") if _is_abbreviated(call) else text
    entries = None if _is_abbreviated(text) else _parsed(text)
    if isinstance(entries, list | tuple) and all(
        isinstance(each, list | tuple) and len(each) > 1 and isinstance(each[0], str)
        for each in entries
    ):
        return list(map(tuple, entries))
    columns = [Unknown(text)] if listing == "transformers" else []
    return [(name, own[name], *columns) for name in in_listed_order(own, own[listing])]


def _logged_value(text: str) -> Any:
    """A value that was logged with `str`, so that a text has no quotes."""
    if not re.match(r"[\w.]+\(|[\[({<]", text):
        return value_in(text)
    if _is_abbreviated(text):
        return Unknown(text)
    value = _parsed(text)
    # A pattern of tokens is the commonest text that starts with a bracket.
    return text if isinstance(value, Unknown) and not re.search(r"^<|^[\w.]+\(", text) else value


def _log_of(value: Any, prefix: str) -> dict[str, str]:
    logged: dict[str, str] = {}
    outline = spelled_out(value) if isinstance(value, Outline) else Outline("")
    for setting, given in outline.settings.items():
        named = [(setting, given)]
        if setting in LISTINGS and isinstance(given, list):
            named += [each[:2] for each in given if isinstance(each, tuple) and len(each) > 1]
        for name, each in named:
            logged |= {f"{prefix}{name}": str(each), **_log_of(each, f"{prefix}{name}__")}
    if outline.arguments:
        logged[f"{prefix}arguments"] = repr(Unknown(repr(outline.arguments)))
    return logged


def _from_mapping(mapping: dict[Any, Any]) -> Outline | None:
    settings: dict[str, Any] = {}
    for key, value in mapping.items():
        inner = value if isinstance(value, dict) else {key: value}
        settings |= {str(name): setting for name, setting in inner.items()}
    for key in ("algorithm", "model", "estimator", "name"):
        if isinstance(settings.get(key), str):
            return Outline(settings.pop(key), settings)
    return None
