"""For each allowed class, a tiny table and a pipeline as a user would write it around the class."""

from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from pipelore.pipelines.operators.libraries import entry as entry_module
from pipelore.pipelines.operators.libraries.entry import REQUIRED
from pipelore.pipelines.operators.libraries.lookup import library_classes

OPERATORS = {name: each for name, each in library_classes().items() if each.is_operator}
ROWS = 150
NUMBERS = list("abcdef")
_COLUMNS = {
    "numbers": NUMBERS,
    "counts": NUMBERS,
    "any": NUMBERS,
    "categories": ["town", "plan"],
    "text": ["note"],
    "dates": ["start", "end"],
}
# By parameter, what makes a fit quick, for every class that has it.
_SMALL = {"n_estimators": 4, "n_components": 3, "n_clusters": 3, "n_features": 64}
_LABELS_COME_OUT = (
    "CategoricalImputer RareLabelEncoder ToDatetime ToCategorical SMOTEN SMOTENC MatchCategories"
)


@contextmanager
def without(package):
    """As if a library were not installed."""
    is_installed = entry_module._is_installed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(entry_module, "_is_installed", lambda e: e != package and is_installed(e))
        yield


@cache
def _table():
    """Numbers between 0 and 1, which tell less and less of `signal`, and each other kind."""
    random = np.random.default_rng(0)
    signal = random.normal(size=ROWS)
    noise = random.normal(size=(ROWS, 6)) * [0.6, 1, 3.5, 5, 7, 99]
    frame = pd.DataFrame((signal[:, None] + noise) / noise.std(axis=0), columns=NUMBERS)
    frame = (1 / (1 + np.exp(-frame))).round(3).clip(0.01, 0.99)
    level = np.clip(2 * signal + 4 + random.normal(size=ROWS), 0, 7).astype(int)
    words = np.array(["awful", "bad", "poor", "fair", "fine", "good", "great", "superb"])
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(
        300 * level + random.permutation(ROWS), "D"
    )
    return signal, frame.assign(
        town=np.array(list("stuvwxyz"))[level],
        plan=random.choice(["basic", "plus", "pro"], ROWS),
        note=[f"a {words[own]} parcel came to door {row} today" for row, own in enumerate(level)],
        start=start,
        end=start + pd.to_timedelta(level + random.integers(1, 4, ROWS), "D"),
    )


def problem_of(entry):
    return "multiclass" if entry.class_name == "PolynomialWrapper" else entry.problems[0]


def data_for(entry):
    """Features that the class reads, and a target for the first problem that it suits."""
    signal, table = _table()
    X = table[_COLUMNS[entry.reads]].copy()
    match entry.class_name:
        case "SMOTENC" | "TableVectorizer" | "MatchCategories":
            X = table[["a", "b", "town"]]
        case "ToCategorical":
            X = table[["town"]]
        case "ToDatetime":
            X = table[["start"]].astype(str)
        case "GeometricWidthDiscretiser":
            X = 100 * X
        case "CategoricalNB":
            X = (4 * X).astype(int)
    if "Imputer" in entry.class_name or "Indicator" in entry.class_name:
        X = X.mask(np.random.default_rng(1).random(X.shape) < 0.1)
    targets = {
        "binary": (signal > 0.4).astype(int),
        "multiclass": np.digitize(signal, [-0.5, 0.5]),
        "regression": np.exp(signal / 3).round(4),
    }
    return X, pd.Series(targets[problem_of(entry)], name="y")


def _loaded(name):
    return library_classes()[name].load()


def _particular(entry):
    """What a class needs beyond its defaults, to be fitted on `data_for`."""
    is_regression = problem_of(entry) == "regression"
    linear = Ridge() if is_regression else LogisticRegression()
    tree = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(max_depth=2)
    two = [("linear", linear), ("tree", tree.set_params(random_state=0))]
    if entry.module == "category_encoders.wrapper":
        return {"feature_encoder": _loaded("category_encoders.TargetEncoder")()}
    by_classes = {
        "VotingClassifier": {"estimators": two, "voting": "soft"},
        "VotingRegressor StackingClassifier StackingRegressor": {"estimators": two},
        "TransformedTargetRegressor": {
            "regressor": linear,
            "func": np.log1p,
            "inverse_func": np.expm1,
        },
        "CalibratedClassifierCV": {"estimator": linear, "cv": 3},
        "OutputCodeClassifier": {"code_size": 8},
        "ApplyToCols SklearnTransformerWrapper": {"transformer": StandardScaler()},
        "FunctionTransformer": {"func": np.sqrt},
        "Lasso ElasticNet LassoLars QuantileRegressor": {"alpha": 0.001},
        "TheilSenRegressor": {"max_subpopulation": 50},
        "LogisticRegressionCV": {"Cs": 3, "cv": 3},
        "MLPClassifier MLPRegressor": {"hidden_layer_sizes": (5, 3), "max_iter": 20},
        "DictionaryLearning MiniBatchDictionaryLearning SparsePCA MiniBatchSparsePCA": {
            "max_iter": 2,
            "alpha": 0.1,
        },
        "Binarizer": {"threshold": 0.5},
        "BernoulliNB": {"binarize": 0.5},
        "Birch": {"threshold": 0.2},
        "SelectKBest": {"k": 2},
        "GenericUnivariateSelect": {"mode": "k_best", "param": 3},
        "KMeansSMOTE": {"cluster_balance_threshold": 0.1, "kmeans_estimator": 3},
        "SMOTENC": {"categorical_features": ["town"]},
        "SelectCols DropCols": {"cols": ["a", "b"]},
        "DropFeatures": {"features_to_drop": ["b"]},
        "TextFeatures": {"variables": ["note"], "drop_original": True},
        "MathFeatures": {"variables": ["a", "b"], "func": ["prod", "max"]},
        "RelativeFeatures": {"variables": ["a"], "reference": ["b"], "func": ["div"]},
        "GeoDistanceFeatures": {"lat1": "a", "lon1": "b", "lat2": "c", "lon2": "d"},
        "DatetimeSubtraction": {"variables": "end", "reference": "start", "drop_original": True},
        "ArbitraryDiscretiser": {"binning_dict": {"a": [-np.inf, 0.5, np.inf]}},
        "ArbitraryOutlierCapper": {"max_capping_dict": {"a": 0.7}},
        "DecisionTreeDiscretiser DecisionTreeEncoder": {
            "regression": False,
            "param_grid": {"max_depth": [2]},
        },
        "DecisionTreeFeatures": {
            "variables": ["a", "b"],
            "regression": False,
            "param_grid": {"max_depth": [2]},
        },
        "WoEEncoder": {"fill_value": 1},
        "RecursiveFeatureAddition RecursiveFeatureElimination": {"threshold": 0.001},
        "SelectByInformationValue": {"bins": 2, "strategy": "equal_frequency"},
    }
    own = (each for names, each in by_classes.items() if entry.class_name in names.split())
    needed = {"estimator": linear} if entry.defaults().get("estimator") is REQUIRED else {}
    return needed | next(own, {})


def instance_of(entry, kind=None):
    """The class, or another `kind` in its place, with settings that suit `data_for`."""
    defaults = entry.defaults()
    usual = {name: value for name, value in _SMALL.items() if name in defaults}
    if entry.stage == "model":
        usual.pop("n_components", None)
    if "random_state" in defaults:
        usual["random_state"] = 0
    return (kind or entry.load())(**entry.fixed | usual | _particular(entry))


def pipeline_around(entry, kind=None):
    made = instance_of(entry, kind)
    if entry.role == "model":
        return made
    if entry.shape == "column" and entry.library.package == "skrub":
        made = _loaded("skrub.ApplyToCols")(made)
    elif entry.shape == "column":
        made = ColumnTransformer([("text", made, "note")])
    steps = [("it", made)]
    if entry.class_name in _LABELS_COME_OUT.split():
        steps.append(("labels", OneHotEncoder(handle_unknown="ignore")))
    if entry.class_name == "AddMissingIndicator":
        steps.append(("gaps", SimpleImputer()))
    steps.append(("scale", StandardScaler(with_mean=False)))
    container = _loaded("imblearn.Pipeline") if entry.role == "resampler" else Pipeline
    return container([*steps, ("model", LogisticRegression())])


def estimates(fitted, X):
    method = next(m for m in ("predict_proba", "predict") if hasattr(fitted, m))
    return np.asarray(getattr(fitted, method)(X), dtype=float)
