"""An allowed class as an operator: one step among Pipelore's own, which runs on any table.

Such a step holds only the settings that were changed, and each is a number, a word or None.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.libraries.building import check_stored, make
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.operators.libraries.rules import holds
from pipelore.pipelines.operators.libraries.spellings import with_present_values
from pipelore.pipelines.operators.operator import Context, Operator
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION
from pipelore.pipelines.spec import Parameter, Step

_LAYERS = "hidden_layer_sizes"  # the only tuple that a step holds, spelt as in "100x50"
# The steps around it encode the categories and calibrate the margins.
_DONE_FOR_IT = ("probability", "enable_categorical", "cat_features", "categorical_feature")


def as_operator(entry: LibraryClass) -> Operator:
    return Operator(
        name=entry.name,
        stage=entry.stage,
        phrase=entry.name,
        make=partial(_make, entry),
        defaults={},
        revision=1,
        algorithm=entry.algorithm,
        problems=entry.problems,
        needs="categorical" if entry.stage == "encode" else None,
        makes=None,
        library=None if entry.module == "skrub" else entry.module,  # only `load` may import skrub
        seconds=entry.seconds,
        quadratic=entry.quadratic,
        ranges=entry.ranges,
        check=partial(_check, entry),
    )


def flat_step(entry: LibraryClass, stored: Mapping[str, Any]) -> Step | None:
    """The step for these stored settings, or None if only a composition can hold them."""
    settings = {name: value for name, value in stored.items() if not _is_decided(entry, name)}
    if isinstance(settings.get(_LAYERS), list):
        settings[_LAYERS] = "x".join(map(str, settings[_LAYERS]))
    if settings.get("score_func") == "f_regression":
        del settings["score_func"]  # a step's default in a regression
    try:
        return as_operator(entry)(**settings)
    except PipeloreError:
        return None


def takes_missing(entry: LibraryClass, settings: Mapping[str, Any]) -> bool:
    """Whether it can be fitted on missing cells, with these settings."""
    is_absolute = with_present_values(entry, settings).get("criterion") == "absolute_error"
    return entry.handles_missing and not (is_absolute and SKLEARN_VERSION < (1, 9))


def _is_decided(entry: LibraryClass, setting: str) -> bool:
    return setting in entry.fixed_in_a_step or setting in _DONE_FOR_IT


def _check(entry: LibraryClass, settings: Mapping[str, Parameter]) -> None:
    check_stored(entry, _unpacked(settings))
    if not entry.is_step:
        raise PipeloreError(f"{entry.name} runs only as a part of a composition.")
    for name, value in settings.items():
        # CatBoost refuses this weight for more than two classes, where the other two ignore it.
        is_for_one_table = (entry.module, name) == ("catboost", "scale_pos_weight") or (
            holds(entry, name) == "columns" and value not in (None, "from_dtype")
        )
        if _is_decided(entry, name) or is_for_one_table or not isinstance(value, Parameter):
            raise PipeloreError(f"{entry.name} takes this {name} only in a composition.")


def _unpacked(settings: Mapping[str, Any]) -> dict[str, Any]:
    layers = str(settings.get(_LAYERS))
    if not re.fullmatch(r"\d{1,9}(x\d{1,9})*", layers):
        return dict(settings)
    return {**settings, _LAYERS: list(map(int, layers.split("x")))}


def _make(entry: LibraryClass, context: Context, /, **settings: Any) -> Any:
    from pipelore.pipelines.parts.frames import OnColumns
    from pipelore.pipelines.parts.margins import CalibratedMargins

    if "score_func" in entry.defaults() and not context.classify:
        settings.setdefault("score_func", "f_regression")
    estimator = make(entry, {**_unpacked(settings), **entry.fixed_in_a_step}, context.seed)
    if entry.stage != "model":
        return OnColumns(estimator, "categories" if entry.stage == "encode" else "numbers")
    if context.classify and not hasattr(estimator, "predict_proba"):
        return CalibratedMargins(classify=True, seed=context.seed, classifier=estimator)
    return estimator
