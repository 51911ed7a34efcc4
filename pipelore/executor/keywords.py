"""Check the types of options that come from Python. The command line and the API parse theirs."""

import os
from collections.abc import Callable, Collection, Hashable, Mapping
from numbers import Integral

from pipelore.errors import PipeloreError


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _are_texts(value: object) -> bool:
    return isinstance(value, Collection) and all(map(_is_text, value))


def _are_kinds(value: object) -> bool:
    return isinstance(value, Mapping) and _are_texts(value.values())


def _are_entries(value: object) -> bool:
    return _are_texts(value) and (not isinstance(value, Mapping) or _are_texts(value.values()))


def _are_tables(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple | str | os.PathLike)


_EXPECTED: dict[str, tuple[str, Callable[[object], bool]]] = {
    **dict.fromkeys(("problem", "metric", "family", "sheet", "encoding"), ("a string", _is_text)),
    **dict.fromkeys(("only", "exclude", "pipeline"), ("a string or a list of them", _are_texts)),
    **dict.fromkeys(
        ("top", "n_jobs", "header_rows"), ("an integer", lambda value: isinstance(value, Integral))
    ),
    "features": ("True or False", lambda value: isinstance(value, Hashable) and value in (0, 1)),
    "verbose": ("0 or 1", lambda value: isinstance(value, Integral)),
    "drop": ("a column or a list of them", lambda value: isinstance(value, Collection)),
    "kinds": ("a dict such as {'zip': 'categorical'}", _are_kinds),
    "related": ("a dict such as {'orders': frame}, or a list of paths", _are_tables),
    "link": ("like 'orders.customer=id', or a list or a dict of those", _are_entries),
    "cutoff": ("like 'orders.day=day', or a list or a dict of those", _are_entries),
    "graph": ("a path or a URI", lambda value: isinstance(value, str | os.PathLike)),
}
_NEVER_NONE = ("only", "exclude", "drop", "top", "features")


def check_keywords(given: Mapping[str, object]) -> None:
    for name, (expected, is_right) in _EXPECTED.items():
        if name not in given or (given[name] is None and name not in _NEVER_NONE):
            continue
        if not is_right(given[name]):
            found = f"a {type(given[name]).__name__}" if name == "related" else repr(given[name])
            raise PipeloreError(f"{name} must be {expected}, not {found}.")
