"""How sample weights reach the model within a user's estimator, without metadata routing."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

_HOLD_A_MEMBER = ("estimator", "regressor", "final_estimator")


def keyword_for_weights(estimator: Any) -> str | None:
    """The argument of `fit` by which weights reach every model in it, if there is one."""
    if isinstance(estimator, Pipeline):
        name, model = estimator.steps[-1]
        resamples = any(hasattr(step, "fit_resample") for _, step in estimator.steps)
        inner = None if resamples else keyword_for_weights(model)
        return inner and f"{name}__{inner}"
    keywords = set(map(keyword_for_weights, _fitted_within(estimator)))
    if is_a_search(estimator) or isinstance(estimator, TransformedTargetRegressor):
        return next(iter(keywords), None)  # these hand the arguments of their `fit` on
    takes = has_fit_parameter(estimator, "sample_weight") or hasattr(estimator, "named_estimators")
    return "sample_weight" if takes and keywords <= {"sample_weight"} else None


def is_a_search(estimator: Any) -> bool:
    return hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")


def _fitted_within(estimator: Any) -> list[Any]:
    """The models that a meta-estimator of scikit-learn or imbalanced-learn fits."""
    if not type(estimator).__module__.startswith(("sklearn.", "imblearn.")):
        return []
    inner = [getattr(estimator, name, None) for name in _HOLD_A_MEMBER]
    inner += getattr(estimator, "named_estimators", {}).values()
    return [each for each in inner if hasattr(each, "fit")]
