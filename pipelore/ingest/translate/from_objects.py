"""Read the outline of a live estimator."""

import inspect
import re
from typing import Any

import numpy as np

from pipelore.identity import content_id
from pipelore.ingest.translate.outlines import OUTPUT, SELECTOR, Outline, Unknown
from pipelore.pipelines.compositions.tree import DEEPEST
from pipelore.pipelines.operators.libraries.lookup import entry_of, find
from pipelore.pipelines.operators.libraries.settings import settings_of

_LIBRARIES_OF_FUNCTIONS = ("builtins", "numpy", "scipy", "sklearn", "pandas")


def outline_of(estimator: Any) -> Outline:
    """The outline of an estimator object."""
    outline = _of_object(estimator, 0)
    return outline if isinstance(outline, Outline) else Outline(type(estimator).__name__)


def _of_object(value: Any, depth: int) -> Any:
    if depth > DEEPEST * 4:  # each estimator is in a tuple in a list
        return Unknown("too deep")
    if isinstance(value, np.dtype) or type(value).__module__.startswith("pandas.core.dtypes"):
        return str(value)
    if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
        return _of_function(value)
    if hasattr(value, "tolist") or isinstance(value, range):
        value = value.tolist() if hasattr(value, "tolist") else list(value)
    match value:
        case None | bool() | int() | float() | str() | slice():
            return value
        case list() | tuple():
            items = [_of_object(each, depth + 1) for each in value]
            return items if isinstance(value, list) else tuple(items)
        case dict():
            return {
                key.item() if isinstance(key, np.generic) else key: _of_object(each, depth + 1)
                for key, each in value.items()
            }
    if (call := _call_of(value)) is None:
        return Unknown(re.sub(r" at 0x\w+", "", repr(value)))
    return Outline(call.name, _of_object(dict(call.settings), depth))


def _call_of(made: Any) -> Outline | None:
    """An object's class and its live settings, if it is an estimator or goes with one."""
    from sklearn import get_config
    from sklearn.compose import make_column_selector
    from sklearn.pipeline import Pipeline

    kind = type(made)
    if kind is make_column_selector:
        return Outline(SELECTOR, vars(made))
    if entry := entry_of(kind):
        # scikit-learn has no public way to read what `set_output` chose.
        output = getattr(made, "_sklearn_output_config", {}).get("transform")
        if not output and hasattr(made, OUTPUT) and not isinstance(made, Pipeline):
            output = get_config()["transform_output"]
        chosen = {OUTPUT: output} if output not in (None, "default") else {}
        return Outline(entry.name, settings_of(made) | chosen)
    if not hasattr(made, "get_params"):
        return None
    # A class of the user's own may do anything, whatever its name.
    library = kind.__module__.partition(".")[0]
    name = f"{library}.{kind.__name__}" if find(kind.__name__) else kind.__name__
    settings = made.get_params(deep=False)
    if library == "__main__":  # where a notebook's cell may define it again
        methods = [each for each in vars(kind).values() if inspect.isfunction(each)]
        settings = {**settings, "(methods)": methods}
    return Outline(f"own {name}" if find(name) else name, settings)


def _of_function(function: Any) -> str | Unknown:
    library = (getattr(function, "__module__", None) or "numpy").partition(".")[0]
    name = getattr(function, "__name__", "")
    if library in _LIBRARIES_OF_FUNCTIONS and name.isidentifier():
        return name
    code = getattr(function, "__code__", None)
    body = code and [code.co_code, code.co_names, code.co_consts, function.__defaults__]
    return Unknown(f"{name} {content_id(re.sub(r' at 0x[^>]+', '', repr(body)))}")
