"""Check an allowed class's stored settings, and make the estimator."""

from collections.abc import Mapping
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.libraries import rules
from pipelore.pipelines.operators.libraries.entry import REQUIRED, LibraryClass
from pipelore.pipelines.operators.libraries.functions import function_named
from pipelore.pipelines.operators.libraries.spellings import is_too_new, with_present_values
from pipelore.pipelines.sklearn_versions import logistic_penalty

# Beside those whose default is a tuple. CatBoost cannot be cloned with lists.
_TUPLES = ("degree", "cat_features", "class_weights")


def check_stored(entry: LibraryClass, stored: Mapping[str, Any]) -> None:
    """Raise unless a stored pipeline may give these settings. It imports no library."""
    if entry.absence:
        raise PipeloreError(entry.absence)
    for name, value in stored.items():
        if not rules.is_open(entry, name) or is_too_new(entry, name):
            raise PipeloreError(f"{entry.name} does not take the setting {name!r} here.")
        if rules.allows(entry, name, value):
            continue
        # The value is not quoted, as it may be a cell.
        if rules.names_a_function(entry, name):
            raise PipeloreError(f"The {name} of {entry.name} is not one of the allowed functions.")
        raise PipeloreError(
            f"The {name} of {entry.name} cannot be stored: its value is no known option, and "
            "might be code, a file or a part of the table."
        )


def check_signature(entry: LibraryClass, stored: Mapping[str, Any]) -> None:
    """Raise if the installed class lacks one of the settings, or needs another."""
    defaults, distribution = entry.defaults(), entry.library.distribution
    for name in stored if entry.listed_settings is None else ():
        if name not in defaults:
            raise PipeloreError(
                f"{entry.name} has no setting {name!r} in the installed {distribution}."
            )
    for name, default in defaults.items():
        if default is REQUIRED and name not in stored:
            raise PipeloreError(f"{entry.name} needs the setting {name!r}.")


def make(entry: LibraryClass, stored: Mapping[str, Any], seed: int) -> Any:
    """The unfitted estimator. Any estimators among its settings must be built already."""
    check_stored(entry, stored)
    check_signature(entry, stored)
    defaults = entry.defaults()
    settings = {
        name: _restored(entry, name, value, defaults.get(name))
        for name, value in with_present_values(entry, stored).items()
    }
    if entry.name == "LogisticRegression" and "l1_ratio" in settings:
        settings |= logistic_penalty(settings.pop("l1_ratio"))
    # A splitter that does not shuffle refuses a seed.
    is_in_order = entry.role == "argument" and not (defaults | settings).get("shuffle", True)
    if "random_state" in defaults and not is_in_order:
        settings["random_state"] = seed
    return entry.load()(**entry.fixed, **settings)


def _restored(entry: LibraryClass, name: str, value: Any, default: Any) -> Any:
    if value is None or rules.is_nested(entry, name, value):
        return value
    if rules.names_a_function(entry, name):
        return function_named(name, value)
    if isinstance(value, dict) or rules.holds(entry, name) != "columns":
        value = _with_non_finite(value)
    if isinstance(value, list) and name in rules.BY_CLASS:
        return dict(enumerate(value))
    is_tuple = isinstance(value, list) and (isinstance(default, tuple) or name in _TUPLES)
    return tuple(value) if is_tuple else value


def _with_non_finite(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_with_non_finite, value))
    if isinstance(value, dict):
        return {key: _with_non_finite(each) for key, each in value.items()}
    return float(value) if value in rules.NON_FINITE else value
