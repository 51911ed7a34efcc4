"""The names and values that other versions of scikit-learn give to settings."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pipelore.pipelines.operators.libraries.booster_aliases import BOOSTERS, booster_settings
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION

# Settings that came after the oldest supported scikit-learn, with the version that added them.
_ADDED_IN = {
    ("MLPRegressor", "loss"): (1, 7),
    ("LinearRegression", "tol"): (1, 7),
    ("MaxAbsScaler", "clip"): (1, 8),
    ("SplineTransformer", "handle_missing"): (1, 8),
    ("QuadraticDiscriminantAnalysis", "solver"): (1, 8),
    ("QuadraticDiscriminantAnalysis", "shrinkage"): (1, 8),
}

# Values that scikit-learn has renamed: the classes, the setting, and each old value's new one.
_RENAMED_VALUES: tuple[tuple[str, str, dict[str, Any]], ...] = (
    (".*", "criterion", {"mse": "squared_error", "mae": "absolute_error"}),
    (".*Classifier", "loss", dict.fromkeys(("deviance", "log"), "log_loss")),
    (".*", "loss", dict.fromkeys(("ls", "least_squares", "squared_loss"), "squared_error")),
    (".*", "loss", dict.fromkeys(("lad", "least_absolute_deviation"), "absolute_error")),
    (
        "HistGradientBoostingClassifier",
        "loss",
        dict.fromkeys(("auto", "binary_crossentropy", "categorical_crossentropy"), "log_loss"),
    ),
    ("LinearSVC", "loss", {"l1": "hinge", "l2": "squared_hinge"}),
    (".*Classifier", "max_features", {"auto": "sqrt"}),
    ("(RandomForest|ExtraTrees)Regressor", "max_features", {"auto": 1.0}),
    (".*Regressor", "max_features", {"auto": None}),
    ("SGD.*", "penalty", {"none": None}),
    ("SV[CR]", "gamma", {"auto_deprecated": "auto"}),
    (".*", "class_weight", {"auto": "balanced", "subsample": "balanced_subsample"}),
)
# Settings that it has renamed: the classes, the old name and the new one.
_RENAMED_SETTINGS = (
    (".*", "base_estimator", "estimator"),
    ("OneHotEncoder", "sparse", "sparse_output"),
    ("BayesianRidge|ARDRegression", "n_iter", "max_iter"),
    ("FeatureAgglomeration", "affinity", "metric"),
)
# Settings that older versions logged, or that fitting fills in, and that mean the default.
_USUAL = re.compile(
    r"(?!handle_unknown)\w+=(deprecated|warn)|(multi_class|presort)=auto|(normalize|presort|probability)=False"
    r"|algorithm=SAMME|(n_quantiles|l1_ratio|alphas)=None|n_alphas=100"
)
# Settings that it has removed, and that changed the model.
REMOVED = (
    "normalize",
    "multi_class",
    "min_impurity_split",
    "base_estimator",
    "algorithm",
    "n_iter",
)


def is_too_new(entry: LibraryClass, setting: str) -> bool:
    """Whether the installed scikit-learn lacks this setting of later versions."""
    return _ADDED_IN.get((entry.name, setting), ()) > SKLEARN_VERSION


def with_present_values(entry: LibraryClass, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with the values of older versions under their present names."""
    present = dict(settings)
    for classes, setting, new in _RENAMED_VALUES if _is_from_sklearn(entry) else ():
        value = present.get(setting)
        if isinstance(value, str) and value in new and re.fullmatch(classes, entry.class_name):
            present[setting] = new[value]
    return present


def in_present_terms(entry: LibraryClass, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings under one name each, without those that only spell out a former default."""
    if entry.library.package in BOOSTERS:
        return booster_settings(entry.library.package, given)
    if not _is_from_sklearn(entry):
        return dict(given)
    settings = {
        name: value
        for name, value in with_present_values(entry, given).items()
        if not (isinstance(value, int | str | None) and _USUAL.fullmatch(f"{name}={value}"))
    }
    for classes, old, new in _RENAMED_SETTINGS:
        if re.fullmatch(classes, entry.class_name) and settings.get(old) is not None:
            settings[new] = settings.pop(old)
    if entry.name == "LogisticRegression":
        # Its penalty is kept as from scikit-learn 1.8 on, so that every version gives one id.
        penalty = settings.pop("penalty", "elasticnet")
        if penalty in (None, "none"):
            settings |= {"C": math.inf, "l1_ratio": 0.0}
        elif penalty in ("l1", "l2"):
            settings["l1_ratio"] = float(penalty == "l1")
        elif penalty != "elasticnet":
            settings["penalty"] = penalty
        if settings.get("l1_ratio") == 0:
            del settings["l1_ratio"]
    return settings


def _is_from_sklearn(entry: LibraryClass) -> bool:
    """imbalanced-learn's ensembles follow scikit-learn's changes."""
    return entry.library.package in ("sklearn", "imblearn")
