"""Turn the settings that a user gave an estimator into the plain data that a pipeline stores."""

import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.libraries import rules
from pipelore.pipelines.operators.libraries.building import check_signature, check_stored, make
from pipelore.pipelines.operators.libraries.combinations import check_combination
from pipelore.pipelines.operators.libraries.entry import LibraryClass, parameters_of
from pipelore.pipelines.operators.libraries.functions import short_name
from pipelore.pipelines.operators.libraries.rules import holds
from pipelore.pipelines.operators.libraries.spellings import (
    REMOVED,
    in_present_terms,
    is_too_new,
)

__all__ = ["check_stored", "holds", "is_setting", "settings_of", "stored_settings", "takes"]

_COUNT = re.compile(
    r"n_\w+|iterations|\w*(depth|leaves)|max_(iter|bins?|leaf_nodes)|degree|k|[km]_neighbors|cv"
    r"|min_child_samples|min_data_in_leaf"
)
# For these, 1 and 1.0 are different settings.
_COUNT_OR_SHARE = re.compile(
    r"max_(features|samples)|min_samples(_\w+)?|n_components|m(ax|in)_df|min_frequency|step"
    r"|n_features_to_select|min_group_size|param|(train|test)_size"
)
_NON_FINITE = re.compile(r"(-?)(?:(?:np|numpy|math)\.)?(nan|inf)")


def settings_of(made: Any) -> dict[str, Any]:
    """An object's settings, without the estimators and selectors that it has by default."""
    defaults = {each.name: each.default for each in parameters_of(made.__class__)}
    if hasattr(made, "get_params"):
        given = made.get_params(deep=False)
    else:  # a splitter
        kept = vars(made) | getattr(made, "cvargs", {})
        given = {name: kept[name] for name in defaults if name in kept}

    def is_a_default_object(name: str) -> bool:
        default = defaults.get(name)
        is_object = hasattr(default, "__dict__") and not callable(default)
        return is_object and repr(default) == repr(given[name])

    return {name: value for name, value in given.items() if not is_a_default_object(name)}


def takes(entry: LibraryClass, setting: str) -> bool:
    """Whether the installed class has this setting, and a stored pipeline may give it."""
    if entry.absence or not rules.is_open(entry, setting) or is_too_new(entry, setting):
        return False
    return entry.listed_settings is not None or setting in entry.defaults()


def is_setting(entry: LibraryClass, name: str) -> bool:
    """Whether `name` may be a setting of the class, in this or an older version."""
    if entry.absence or entry.listed_settings:
        return True  # a booster does not list all that it takes
    return name in entry.defaults() or name in REMOVED


def stored_settings(entry: LibraryClass, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `given` settings that change the model, as JSON, in the order of their names.

    A value that holds other estimators is left as it is. The error says why the class cannot run
    with these settings, and quotes no value that might be a cell.
    """
    defaults = entry.defaults()
    stored = {}
    for name, value in sorted(in_present_terms(entry, given).items()):
        if rules.MECHANICS.fullmatch(name):
            continue
        default = defaults.get(name)
        plain = _as_data(entry, name, value, default)
        if rules.is_nested(entry, name, plain):
            stored[name] = value
        elif str(plain) != str(_as_data(entry, name, default, default)):
            if name in rules.PLACEHOLDERS and isinstance(value, str) and plain in rules.NON_FINITE:
                raise PipeloreError(f"The {name} of {entry.name} may be a text or a number.")
            stored[name] = plain
    check_stored(entry, stored)
    check_signature(entry, stored)
    if not any(rules.is_nested(entry, name, value) for name, value in stored.items()):
        _check_values(entry, stored)
    return stored


def _as_data(entry: LibraryClass, name: str, value: Any, default: Any) -> Any:
    """The value in its stored form. One that has none is returned for `check_stored` to refuse."""
    if value is not None and rules.names_a_function(entry, name):
        return short_name(name, value) or ...
    if holds(entry, name) == "columns" and not isinstance(value, dict):
        return _as_json(value, are_names=True)
    if holds(entry, name) == "estimator" and getattr(value, "ndim", None) != 0:
        return value
    if name in rules.BY_CLASS and isinstance(value, dict | list | tuple):
        # Other keys would be labels, which a graph never holds.
        is_numbered = isinstance(value, dict) and value.keys() == set(range(max(len(value), 2)))
        return [_as_json(value[label]) for label in range(len(value))] if is_numbered else ...
    value = _as_json(value)
    if name == "hidden_layer_sizes" and type(value) is int:
        return [value]
    is_either = _COUNT_OR_SHARE.fullmatch(name)
    if type(value) is int and type(default) is float and math.isfinite(default) and not is_either:
        return float(value) if abs(value) < 2**63 else value
    if type(value) is float and value.is_integer():
        is_count = value > 1 if is_either else _COUNT.fullmatch(name)
        return int(value) if is_count else value  # a column with gaps is saved as 4.0
    return value


def _as_json(value: Any, are_names: bool = False) -> Any:
    if hasattr(value, "tolist") and not isinstance(value, type):  # of numpy or pandas
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_as_json(each, are_names) for each in value]
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, str) and not are_names and (written := _NON_FINITE.fullmatch(value)):
        return "".join(written.groups())
    return value


def _check_values(entry: LibraryClass, stored: Mapping[str, Any]) -> None:
    """Raise if the library itself refuses the values."""
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            made = make(entry, stored, seed=0)
            # The only public way to this check is to fit.
            if hasattr(made, "_parameter_constraints"):
                made._validate_params()
        check_combination(entry, stored)
    except (ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0].rstrip(". ")
        raise PipeloreError(f"{entry.name} refuses its settings: {cause}.") from error
