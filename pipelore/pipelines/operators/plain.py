"""Operators for unmodified library estimators, so that a user's past pipelines can run again.

Each operator is named after its class, and its steps hold only the settings that were changed.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.steps import as_operator
from pipelore.pipelines.operators.operator import (
    ANY_PROBLEM,
    CLASSIFICATION,
    REGRESSION,
    Operator,
    Ranges,
    Stage,
)
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION

# These say how to compute, not what. A run decides them, and a stored pipeline may not.
MECHANICS = re.compile(
    r"n_jobs|nthread|thread_count|verbos(e|ity)|silent|logging_level|random_(state|seed)|seed"
    r"|memory|copy(_[xX])?|warm_start|cache_size|oob_score|probability|importance_type"
    r"|allow_writing_files|keep_empty_features|enable_categorical"
)
LAYERS = "hidden_layer_sizes"  # the only tuple that is kept, spelt as in "100x50"

# The boosters also take files and network addresses as settings, so theirs are listed.
_LIGHTGBM = (
    "boosting_type|num_leaves|max_depth|learning_rate|n_estimators|class_weight|min_split_gain"
    "|min_child_(weight|samples)|subsample(_freq)?|colsample_by(tree|node)|reg_(alpha|lambda)"
    "|max_bin|extra_trees|(feature|bagging)_fraction|bagging_freq|lambda_l[12]|min_data_in_leaf"
    "|scale_pos_weight|is_unbalance"
)
_XGBOOST = (
    "n_estimators|max_(depth|leaves|bin|delta_step)|learning_rate|gamma|min_child_weight|booster"
    "|subsample|colsample_by(tree|level|node)|reg_(alpha|lambda)|grow_policy|tree_method"
    "|scale_pos_weight"
)
_CATBOOST = (
    "iterations|n_estimators|learning_rate|(max_)?depth|l2_leaf_reg|border_count|rsm|subsample"
    "|random_strength|bagging_temperature|grow_policy|min_data_in_leaf|auto_class_weights"
)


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
_RENAMED: tuple[tuple[str, str, dict[str, Any]], ...] = (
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


@dataclass(frozen=True)
class Plain:
    """A library estimator, and the settings that a stored pipeline may give it."""

    module: str
    name: str
    stage: Stage
    algorithm: str | None = None
    seconds: float = 0.01
    problems: tuple[str, ...] = ANY_PROBLEM
    settings: str = r"\w+"
    fixed: Mapping[str, Any] = field(default_factory=dict)
    handles_missing: bool = False
    quadratic: bool = False
    ranges: Ranges = field(default_factory=dict)

    def library_class(self) -> Any:
        return getattr(import_module(self.module), self.name)

    def takes(self, setting: str) -> bool:
        if _ADDED_IN.get((self.name, setting), ()) > SKLEARN_VERSION:
            return False
        is_open = setting not in self.fixed and not MECHANICS.fullmatch(setting)
        return is_open and re.fullmatch(self.settings, setting) is not None

    def takes_missing(self, settings: Mapping[str, Any]) -> bool:
        """Whether it can be fitted on missing cells, with these settings."""
        is_absolute = self.renamed(settings).get("criterion") == "absolute_error"
        return self.handles_missing and not (is_absolute and SKLEARN_VERSION < (1, 9))

    def renamed(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings, with the values of older versions under their present names."""
        present = dict(settings)
        for classes, setting, new in _RENAMED:
            value = present.get(setting)
            if isinstance(value, str) and value in new and re.fullmatch(classes, self.name):
                present[setting] = new[value]
        return present

    def as_operator(self) -> Operator:
        return as_operator(library_classes()[self.name])


def _classifier(module: str, name: str, algorithm: str, seconds: float, **more: Any) -> Plain:
    return Plain(module, name, "model", algorithm, seconds, CLASSIFICATION, **more)


def _regressor(module: str, name: str, algorithm: str, seconds: float, **more: Any) -> Plain:
    return Plain(module, name, "model", algorithm, seconds, REGRESSION, **more)


def _both(module: str, stem: str, algorithm: str, seconds: float, **more: Any) -> list[Plain]:
    return [
        _classifier(module, f"{stem}Classifier", algorithm, seconds, **more),
        _regressor(module, f"{stem}Regressor", algorithm, seconds, **more),
    ]


_ENSEMBLE, _LINEAR = "sklearn.ensemble", "sklearn.linear_model"
_SCALING, _SELECTION = "sklearn.preprocessing", "sklearn.feature_selection"
_DISCRIMINANT = "sklearn.discriminant_analysis"

_MODELS = (
    *_both(_ENSEMBLE, "RandomForest", "random_forest", 0.4, handles_missing=True),
    *_both(_ENSEMBLE, "ExtraTrees", "extra_trees", 0.25, handles_missing=True),
    *_both(
        _ENSEMBLE,
        "GradientBoosting",
        "boosting",
        0.4,
        ranges={"max_depth": (3, 2, 5), "subsample": (0.7,), "max_features": (0.5,)},
    ),
    *_both(
        _ENSEMBLE,
        "HistGradientBoosting",
        "boosting",
        0.3,
        handles_missing=True,
        ranges={"max_leaf_nodes": (31, 8), "max_features": (0.5, 1.0)},
    ),
    *_both(_ENSEMBLE, "AdaBoost", "adaboost", 0.2, ranges={"learning_rate": (0.5, 0.1)}),
    *_both(
        "sklearn.tree",
        "DecisionTree",
        "decision_tree",
        0.02,
        handles_missing=True,
        ranges={"min_samples_leaf": (20, 5)},
    ),
    *_both("sklearn.neighbors", "KNeighbors", "neighbours", 0.02, quadratic=True),
    *_both("sklearn.neural_network", "MLP", "mlp", 1.0),
    *_both(_LINEAR, "SGD", "linear", 0.02, ranges={"alpha": (0.001, 0.01)}),
    _classifier(_LINEAR, "LogisticRegression", "linear", 0.03),
    _classifier(_LINEAR, "RidgeClassifier", "linear", 0.02),
    _classifier("sklearn.svm", "LinearSVC", "linear", 0.03, ranges={"C": (0.1, 1.0)}),
    _classifier(
        _DISCRIMINANT,
        "LinearDiscriminantAnalysis",
        "linear",
        0.01,
        ranges={"solver": ("lsqr",), "shrinkage": (0.1, 0.01, 0.5)},
    ),
    _classifier(
        _DISCRIMINANT,
        "QuadraticDiscriminantAnalysis",
        "bayes",
        0.01,
        ranges={"solver": ("eigen",), "shrinkage": (0.1, 0.01, 0.5)}
        if SKLEARN_VERSION >= (1, 8)
        else {"reg_param": (0.1, 0.01, 0.5)},
    ),
    _classifier(
        "sklearn.naive_bayes", "GaussianNB", "bayes", 0.01, ranges={"var_smoothing": (0.1, 0.01)}
    ),
    _classifier("sklearn.naive_bayes", "BernoulliNB", "bayes", 0.01),
    _classifier("sklearn.svm", "SVC", "kernel", 0.15, quadratic=True),
    _regressor("sklearn.svm", "SVR", "kernel", 0.08, quadratic=True),
    *(
        _regressor(_LINEAR, name, "linear", 0.01)
        for name in ("LinearRegression", "Ridge", "Lasso", "ElasticNet", "BayesianRidge")
    ),
    *_both(
        "lightgbm",
        "LGBM",
        "lightgbm",
        0.15,
        settings=_LIGHTGBM,
        fixed={"verbosity": -1, "n_jobs": 0},  # zero means the OpenMP limit
        handles_missing=True,
    ),
    *_both("xgboost", "XGB", "xgboost", 0.2, settings=_XGBOOST, handles_missing=True),
    *_both(
        "catboost",
        "CatBoost",
        "catboost",
        3.0,
        settings=_CATBOOST,
        fixed={"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1},
        handles_missing=True,
    ),
)

_KEEP_EMPTY = {"keep_empty_features": True}
_NEW_AS_MINUS_ONE = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
_TRANSFORMERS = (
    Plain("sklearn.impute", "SimpleImputer", "clean", fixed=_KEEP_EMPTY),
    Plain("sklearn.impute", "KNNImputer", "clean", fixed=_KEEP_EMPTY, quadratic=True),
    Plain(_SCALING, "OrdinalEncoder", "encode", fixed=_NEW_AS_MINUS_ONE),
    *(
        Plain(_SCALING, name, "transform")
        for name in (
            *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer"),
            *("QuantileTransformer", "PowerTransformer", "SplineTransformer"),
        )
    ),
    Plain(_SCALING, "PolynomialFeatures", "generate", seconds=0.1),
    Plain("sklearn.decomposition", "PCA", "transform"),
    Plain("sklearn.decomposition", "TruncatedSVD", "transform"),
    Plain(_SELECTION, "VarianceThreshold", "select"),
    Plain(_SELECTION, "SelectKBest", "select"),
    Plain(_SELECTION, "SelectPercentile", "select", ranges={"percentile": (75, 60)}),
)

PLAIN = {each.name: each for each in (*_MODELS, *_TRANSFORMERS)}
