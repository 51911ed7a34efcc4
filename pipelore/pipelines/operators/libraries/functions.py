"""The functions and dtypes that a setting may name. A pipeline stores only their short names."""

import re
from importlib import import_module
from typing import Any


def _in(module: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), module)


_OF_ARRAYS = _in(
    "numpy",
    "log log1p log2 log10 exp expm1 exp2 sqrt square cbrt reciprocal absolute negative sign "
    "sin cos tanh arctanh sinh arcsinh floor ceil rint nan_to_num asarray ravel",
) | _in("scipy.special", "expit logit")

# By setting, the module of each function.
FUNCTIONS = {
    "func": _OF_ARRAYS,
    "inverse_func": _OF_ARRAYS,
    "pooling_func": _in("numpy", "mean median max min sum"),
    "score_func": _in(
        "sklearn.feature_selection",
        "f_classif f_regression r_regression chi2 mutual_info_classif mutual_info_regression",
    ),
    "dtype": _in("numpy", "float32 float64 int8 int16 int32 int64 uint8")
    | _in("builtins", "float int bool"),
}

_SYNONYMS = {"abs": "absolute", "amax": "max", "amin": "min"}
_WRITTEN = re.compile(
    r"(<(function|ufunc|class) '?)?((np|numpy|scipy|sklearn)\.[\w.]*?)?(?P<name>\w+)('| at \w+)?>?"
)


def function_named(setting: str, name: str) -> Any:
    return getattr(import_module(FUNCTIONS[setting][name]), name)


def short_name(setting: str, given: Any) -> str | None:
    """The name of a function that is given itself, by its repr or by its path, if it is allowed."""
    if callable(given):
        name = getattr(given, "__name__", "")
        return (
            name if name in FUNCTIONS[setting] and function_named(setting, name) is given else None
        )
    written = _WRITTEN.fullmatch(str(given)[:200])
    name = _SYNONYMS.get(written["name"], written["name"]) if written else ""
    return name if name in FUNCTIONS[setting] else None
