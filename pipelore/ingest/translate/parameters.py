"""Set logged parameters on an outline, as `set_params` would on the estimator itself."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.ingest.translate.from_text import in_listed_order, outline_from_log, value_in
from pipelore.ingest.translate.outlines import Outline, spelled_out
from pipelore.pipelines.compositions.classes import LISTINGS
from pipelore.pipelines.foreign import UNKNOWN, algorithm_named
from pipelore.pipelines.operators.libraries import settings as library_settings
from pipelore.pipelines.operators.libraries.lookup import find

_FOR_THE_MODEL = ("model", "clf", "classifier", "reg", "regressor", "estimator", "params", "best")


def own_parameters(estimator: str, params: Mapping[str, str]) -> dict[str, str]:
    """Those of a run's parameters that `get_params(deep=True)` of this class gives."""
    parts = in_listed_order(params, " ".join(params.get(name, "") for name in LISTINGS))
    parts += [name.partition("__")[0] for name in params if "__" in name]
    return {
        name: text
        for name, text in params.items()
        if "__" in name or name in parts or is_setting(estimator, name, value_in(text))
    }


def is_setting(estimator: str, name: str, value: Any) -> bool:
    """Whether the class has this setting, under its own name, a former one or an alias."""
    if name in signature_of(estimator):
        return True
    if (entry := find(estimator)) is None:
        return False
    if entry.absence or not entry.listed_settings:
        return library_settings.is_setting(entry, name)
    try:  # a booster takes any name, so only those count that a pipeline can hold
        library_settings.stored_settings(entry, {name: 1 if value is None else value})
    except PipeloreError:
        return False
    return True


@cache
def signature_of(estimator: str) -> frozenset[str]:
    entry = find(estimator)
    return frozenset(() if entry is None or entry.absence else entry.defaults())


def with_parameters(
    base: Outline, logged: Mapping[str, str], label: str
) -> tuple[Outline, list[str]]:
    """`base` after `set_params`, and the names of the parameters for which it has no place."""
    outline, unplaced = base, []
    for name in sorted(logged):  # so a step is replaced before its own settings are set
        changed = _set(outline, name, logged[name])
        if changed is None and "__" not in name:
            changed = _set_on_the_model(outline, name, logged[name], label)
        if changed is None:
            unplaced.append(name)
        outline = changed or outline
    return outline, unplaced


def model_of(outline: Outline) -> Outline:
    """The last step of a pipeline, or else the estimator itself."""
    last = _last_step(outline)
    return model_of(last[1]) if last else outline


def is_known(outline: Outline) -> bool:
    return find(spelled_out(outline).name) is not None


def _set(outline: Outline, name: str, text: str) -> Outline | None:
    outline, (head, _, rest) = spelled_out(outline), name.partition("__")
    parts = {entry[0]: entry[1] for entry in _listing(outline)[1]}
    value = outline_from_log("", {"value": text}).settings["value"]
    if rest:
        inner = parts.get(head, outline.settings.get(head))
        if not isinstance(inner, Outline) or (value := _set(inner, rest, text)) is None:
            return None
    elif head not in parts and not is_setting(outline.name, head, value):
        return None
    if head in parts:
        return _with_part(outline, head, value)
    return replace(outline, settings={**outline.settings, head: value})


def _set_on_the_model(outline: Outline, name: str, text: str, label: str) -> Outline | None:
    """Place a name such as `max_depth`, `rf_max_depth` or `svc_c` on a pipeline's last step."""
    if last := _last_step(outline):
        model = _set_on_the_model(last[1], name, text, label)
        return model and _with_part(spelled_out(outline), last[0], model)
    spellings = {each.casefold(): each for each in signature_of(outline.name)}
    for meant in _unprefixed(name, outline.class_name, label):
        if changed := _set(outline, spellings.get(meant.casefold(), meant), text):
            return changed
    return None


def _unprefixed(name: str, estimator: str, label: str) -> Iterator[str]:
    yield name
    algorithm = algorithm_named(estimator)
    for cut in re.finditer(r"[_./]", name):
        prefix = name[: cut.start()].casefold()
        is_its_name = prefix in (*_FOR_THE_MODEL, label.casefold(), estimator.casefold())
        if is_its_name or (
            prefix.isalnum() and algorithm != UNKNOWN and algorithm_named(prefix) == algorithm
        ):
            yield name[cut.end() :]


def _listing(outline: Outline) -> tuple[str, list[Any]]:
    """The setting that lists the steps or members, and its entries."""
    for name in LISTINGS:
        entries = outline.settings.get(name)
        if isinstance(entries, list | tuple) and all(map(_is_a_named_part, entries)):
            return name, list(entries)
    return "", []


def _is_a_named_part(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) > 1 and isinstance(entry[0], str)


def _with_part(outline: Outline, key: str, part: Any) -> Outline:
    name, entries = _listing(outline)
    changed = [(key, part, *each[2:]) if each[0] == key else each for each in entries]
    return replace(outline, settings={**outline.settings, name: changed})


def _last_step(outline: Outline) -> tuple[str, Outline] | None:
    name, entries = _listing(spelled_out(outline))
    is_there = name == "steps" and entries and isinstance(entries[-1][1], Outline)
    return (entries[-1][0], entries[-1][1]) if is_there else None
