"""Check the types of options that come from Python. The command line and the API parse theirs."""

import inspect
import os
import reprlib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.tasks.protocol import MOST_FOLDS

_SHORT = reprlib.Repr()
_SHORT.maxother = 80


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


def _is_a_switch(value: object) -> bool:
    return isinstance(value, Hashable) and value in (0, 1)


_EXPECTED: dict[str, tuple[str, Callable[[object], bool]]] = {
    **dict.fromkeys(("problem", "name", "family", "sheet", "encoding"), ("a string", _is_text)),
    "describe": ("a sentence, or the text of a description", _is_text),
    **dict.fromkeys(("only", "exclude"), ("a string or a list of them", _are_texts)),
    **dict.fromkeys(
        ("top", "n_jobs", "header_rows"), ("an integer", lambda value: isinstance(value, Integral))
    ),
    **dict.fromkeys(("features", "search"), ("True or False", _is_a_switch)),
    "verbose": ("0 or 1", lambda value: isinstance(value, Integral)),
    "drop": ("a column or a list of them", lambda value: isinstance(value, Collection)),
    "kinds": ("a dict such as {'zip': 'categorical'}", _are_kinds),
    "related": ("a dict such as {'orders': frame}, or a list of paths", _are_tables),
    "link": ("like 'orders.customer=id', or a list or a dict of those", _are_entries),
    "cutoff": ("like 'orders.day=day', or a list or a dict of those", _are_entries),
    "scheduler": ("an address such as 'tcp://host:8786'", _is_text),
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
    _check_metric(given.get("metric"))
    _check_cv(given.get("cv"))
    for each in pipelines_in(given.get("pipeline")):
        _check_pipeline(each)


def pipelines_in(given: Any) -> list[Any]:
    """The ids and estimators that `pipeline` holds. An estimator may have a length too."""
    is_several = isinstance(given, Collection) and not isinstance(given, str | bytes | Mapping)
    if is_several and not hasattr(given, "fit"):
        return list(given)
    return [] if given is None else [given]


def _check_metric(metric: object) -> None:
    if metric is None or isinstance(metric, str):
        return
    if not callable(metric) or isinstance(metric, type):
        raise PipeloreError(
            "metric must be one metric's name, a scorer from sklearn.metrics.make_scorer, or a "
            f"function of (estimator, X, y), not {_shown(metric)}."
        )
    try:
        parameters = list(inspect.signature(metric).parameters.values())
    except (TypeError, ValueError):  # some compiled functions have no signature
        return
    if any(each.kind == each.VAR_POSITIONAL for each in parameters):
        return
    positional = [each for each in parameters if each.kind < each.VAR_POSITIONAL]
    # `y` has a default in some scorers, and a third argument has one in most metrics.
    if len(positional) < 3 or not (
        positional[2].default is positional[2].empty or positional[1].name in ("X", "x")
    ):
        name = getattr(metric, "__name__", "<lambda>").replace("<lambda>", "function")
        raise PipeloreError(
            "metric must be a scorer, which is called with (estimator, X, y). A function of "
            "(y_true, y_pred) does not say whether higher is better, nor whether it reads labels "
            f"or probabilities. Pass sklearn.metrics.make_scorer({name}, greater_is_better=..., "
            "response_method=...)."
        )


def _check_cv(cv: object) -> None:
    if isinstance(cv, Integral):
        if not 2 <= int(cv) <= MOST_FOLDS:
            raise PipeloreError(f"cv must be from 2 to {MOST_FOLDS} folds, not {cv!r}.")
    elif cv is not None and (
        isinstance(cv, str | bytes | Mapping | type)
        or not (hasattr(cv, "split") or isinstance(cv, Iterable))
    ):
        raise PipeloreError(
            "cv must be a number of folds, a splitter such as GroupKFold(5), or pairs "
            f"(train, validation) of row positions, not {_shown(cv)}."
        )


def _check_pipeline(given: object) -> None:
    if isinstance(given, str):
        return
    lacking = [name for name in ("fit", "predict") if not callable(getattr(given, name, None))]
    if lacking or isinstance(given, type):
        cause = ", which has no predict" if lacking == ["predict"] else ""
        raise PipeloreError(
            "pipeline must be a pipeline's id, an estimator with fit and predict, or a list of "
            f"those, not {_shown(given)}{cause}."
        )


def _shown(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}. Call it to make one: {value.__name__}()"
    return _SHORT.repr(value)
