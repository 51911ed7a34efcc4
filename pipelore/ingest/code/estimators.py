"""Build estimators and change their settings, as their libraries would."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pipelore.ingest.code.literals import merged
from pipelore.ingest.code.state import State
from pipelore.ingest.code.values import REST, Estimator, Imported, Own, Place, Unknown, nested_in
from pipelore.ingest.translate.outlines import MAKERS
from pipelore.pipelines.compositions.classes import LISTINGS
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.operators.libraries.lookup import find, library_classes

ANY_LIBRARY = "?"  # of a name that a star import, or no import, brought
POSITIONAL = "*"  # the key of arguments whose names are unknown

_OTHER_NAMES = ("make_column_selector", "LabelEncoder", "DictVectorizer")
_SEARCH = re.compile(r"\w*SearchCV")
_SPLITTER = re.compile(r"\w*(KFold|Split)|Leave\w+Out")
_MODEL = re.compile(r"\w+(Classifier|Regressor|Regression)(CV)?")
# Classes of old versions, each with today's class and the defaults that it had.
_RENAMED: dict[str, tuple[str, dict[str, Any]]] = {
    "Imputer": ("SimpleImputer", {}),
    "LDA": ("LinearDiscriminantAnalysis", {}),
    "QDA": ("QuadraticDiscriminantAnalysis", {}),
    "RandomizedPCA": ("PCA", {"svd_solver": "randomized"}),
}


def libraries() -> set[str]:
    return {entry.library.package for entry in library_classes().values()}


def entry_for(estimator: Estimator) -> LibraryClass | None:
    return find(path_of(estimator), [name for name in estimator.settings if name.isidentifier()])


def path_of(estimator: Estimator) -> str:
    return f"{estimator.library}.{estimator.name}".removeprefix(f"{ANY_LIBRARY}.")


def is_search(estimator: Estimator) -> bool:
    return bool(_SEARCH.fullmatch(estimator.name))


def is_splitter(estimator: Estimator) -> bool:
    return bool(_SPLITTER.fullmatch(estimator.name))


def is_model(value: Any) -> bool:
    """Whether it predicts a target. A pipeline does if its last step does, or may."""
    if isinstance(value, Own):
        base = value.base and Estimator(value.base.library, value.base.name, {}, Place("", None, 0))
        return "predict" in value.attributes or is_model(base)
    if not isinstance(value, Estimator):
        return False
    if value.name == "Pipeline":
        steps = value.settings.get("steps")
        last = steps[-1] if isinstance(steps, list | tuple) and steps else None
        last = last[-1] if isinstance(last, list | tuple) and last else last
        return is_model(last) or any(map(is_model, getattr(last, "options", ())))
    entry = entry_for(value)
    return (
        entry.role == "model" if entry else is_search(value) or bool(_MODEL.fullmatch(value.name))
    )


def is_known_name(name: str) -> bool:
    """Whether a name that no import defines is that of a library's class or of its maker."""
    is_class = find(name) or _SEARCH.fullmatch(name) or _SPLITTER.fullmatch(name)
    return bool(is_class) or name in MAKERS or name in _RENAMED or name in _OTHER_NAMES


def construct(state: State, callee: Imported, arguments: list[Any], named: dict[str, Any]) -> Any:
    """The estimator that this call makes, or `NotImplemented` if it makes none."""
    library, name = callee.library, callee.name
    is_library = library == ANY_LIBRARY or library in libraries()
    if name in MAKERS and is_library:
        name, setting = MAKERS[name]
        arguments, named = [], {setting: _named_parts(arguments), **named}
    elif name in _RENAMED and library in ("sklearn", ANY_LIBRARY):
        name, defaults = _RENAMED[name]
        named = defaults | named
        if name == "SimpleImputer":
            usual = {"missing_values": "NaN", "axis": 0}
            named = {key: value for key, value in named.items() if usual.get(key, ...) != value}
    elif name != "make_column_selector":
        is_class = name[:1].isupper() and name not in ("Dataset", "DMatrix", "Pool", "Booster")
        if not ((is_library and is_class) or _MODEL.fullmatch(name) or _SEARCH.fullmatch(name)):
            return NotImplemented
    estimator = Estimator(library, name, dict(named), state.place)
    if arguments:
        names = _positional(estimator)
        estimator.settings = dict(zip(names, arguments, strict=False)) | named
        if len(arguments) > len(names):
            estimator.settings[POSITIONAL] = Unknown("has no name in the installed version")
    use_parts(estimator.settings)
    state.found.built.append(estimator)
    return estimator


def use_parts(value: Any) -> None:
    for each in nested_in(value):
        if isinstance(each, Estimator):
            each.is_used = True


def set_params(state: State, estimator: Estimator, settings: dict[str, Any]) -> None:
    use_parts(settings)
    # As in scikit-learn, a step is replaced before its own settings are set.
    for key in sorted(merged(settings), key=lambda key: str(key).count("__")):
        name, _, inner = str(key).partition("__")
        if inner:
            part = part_named(estimator, name)
            if isinstance(part, Estimator):
                set_params(state, part, {inner: settings[key]})
            else:
                state.changing(estimator.settings)[REST] = Unknown("name a part that it lacks")
        elif found := next(_entries(estimator, name), None):
            listing, place = found
            parts = list(estimator.settings[listing])
            parts[place] = (name, settings[key], *parts[place][2:])
            state.changing(estimator.settings)[listing] = parts
        else:
            state.changing(estimator.settings)[name] = settings[key]


def part_named(estimator: Estimator, key: Any) -> Any:
    """A step by its name or its position, or a setting."""
    steps = estimator.settings.get("steps")
    if isinstance(key, int) and isinstance(steps, list | tuple):
        return steps[key][1]
    for listing, place in _entries(estimator, key):
        return estimator.settings[listing][place][1]
    return estimator.settings.get(key, Unknown()) if isinstance(key, str) else Unknown()


def _entries(estimator: Estimator, name: Any) -> Iterator[tuple[str, int]]:
    for listing in LISTINGS:
        parts = estimator.settings.get(listing)
        for place, part in enumerate(parts if isinstance(parts, list | tuple) else ()):
            if isinstance(part, list | tuple) and len(part) > 1 and part[0] == name:
                yield listing, place


def _named_parts(parts: list[Any]) -> list[tuple[Any, ...]]:
    """Name each part after its class, with a number where classes repeat."""
    entries = [part if isinstance(part, tuple) else (part,) for part in parts]
    if any(len(each) == 2 and isinstance(each[1], Estimator) for each in entries):
        entries = [each[::-1] for each in entries]  # scikit-learn 0.20 had the columns first
    names = [e[0] if isinstance(e[0], str) else getattr(e[0], "name", "").lower() for e in entries]
    totals, seen = Counter(names), Counter[str]()
    named = []
    for name, entry in zip(names, entries, strict=True):
        seen[name] += 1
        named.append((f"{name}-{seen[name]}" if totals[name] > 1 else name, *entry))
    return named


def _positional(estimator: Estimator) -> list[str]:
    if is_search(estimator):
        return [
            "estimator",
            "param_grid",
            *(["n_iter"] * ("Grid" not in estimator.name)),
            "scoring",
        ]
    if estimator.name == "make_column_selector":
        return ["pattern"]
    entry = entry_for(estimator)
    return entry.positional() if entry and not entry.absence else []
