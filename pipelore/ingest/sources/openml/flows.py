"""Read an OpenML flow, with a setup's values, as an outline."""

import json
from collections.abc import Mapping
from typing import Any

from pipelore.ingest.sources.openml.client import Flow
from pipelore.ingest.translate.outlines import Outline, Unknown
from pipelore.pipelines.compositions.classes import LISTINGS

_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost")
_SORT = "oml-python:serialized_object"


def outline_of_flow(flow: Flow, given: Mapping[int, Mapping[str, str | None]]) -> Outline:
    """`given` has the setup's values, by flow or component and then by parameter."""
    texts, path = {**flow.defaults, **given.get(flow.id, {})}, flow.name
    unused = {key: outline_of_flow(part, given) for key, part in flow.components.items()}
    components = dict(unused)

    def value_of(value: Any, setting: str) -> Any:
        if isinstance(value, list):
            return tuple(value_of(each, setting) for each in value)
        if not isinstance(value, dict):
            return value
        inner = value.get("value")
        if isinstance(inner, dict) and "key" in inner:  # a reference to a component
            unused.pop(key := str(inner["key"]), None)
            # A step such as "drop" is listed like a component, under the flow's own word for it.
            part = components.get(key) or _idle(key)
            columns = [value_of(inner["argument_1"], "")] if "argument_1" in inner else []
            return (inner.get("step_name"), part, *columns) if setting in LISTINGS else part
        if _SORT not in value:
            return {_key(key): each for key, each in value.items()}
        is_named = value[_SORT] in ("function", "type")
        return str(inner).rpartition(".")[2] if is_named else Unknown(json.dumps(value))

    settings = {key: value_of(_parsed(text), key) for key, text in texts.items()}
    name = path.rpartition(".")[2] if path.startswith(_LIBRARIES) else path
    return Outline(name, settings | unused)


def _idle(key: str) -> str | Unknown:
    return key if key in ("drop", "passthrough") else Unknown(key)


def _key(key: str) -> str | int:
    """JSON has turned a class's number into a text."""
    return int(key) if key.isascii() and key.isdigit() and len(key) < 10 else key


def _parsed(text: str | None) -> Any:
    """A parameter is JSON in scikit-learn's flows, and plain words in Weka's and mlr's."""
    try:
        return json.loads(text or "null")
    except (ValueError, RecursionError):
        return text
