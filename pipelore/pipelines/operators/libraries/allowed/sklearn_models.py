"""scikit-learn's classifiers and regressors."""

from functools import partial
from typing import Any

from pipelore.pipelines.operators.libraries.entry import Library, LibraryClass
from pipelore.pipelines.operators.operator import CLASSIFICATION, REGRESSION
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION

SKLEARN = Library("sklearn", "scikit-learn", qualifies=False)

_classifiers = partial(SKLEARN.models, problems=CLASSIFICATION)
_regressors = partial(SKLEARN.models, problems=REGRESSION)


def _both(
    module: str, stem: str, algorithm: str | None, seconds: float, **more: Any
) -> list[LibraryClass]:
    return [
        *_classifiers(module, f"{stem}Classifier", algorithm, seconds, **more),
        *_regressors(module, f"{stem}Regressor", algorithm, seconds, **more),
    ]


_TREES = (
    *_both("ensemble", "RandomForest", "random_forest", 0.4, handles_missing=True),
    *_both("ensemble", "ExtraTrees", "extra_trees", 0.25, handles_missing=True),
    *_both(
        "ensemble",
        "GradientBoosting",
        "boosting",
        0.4,
        ranges={"max_depth": (3, 2, 5), "subsample": (0.7,), "max_features": (0.5,)},
    ),
    *_both(
        "ensemble",
        "HistGradientBoosting",
        "boosting",
        0.3,
        handles_missing=True,
        ranges={"max_leaf_nodes": (31, 8), "max_features": (0.5, 1.0)},
    ),
    *_both("ensemble", "AdaBoost", "adaboost", 0.2, ranges={"learning_rate": (0.5, 0.1)}),
    *_both("ensemble", "Bagging", "random_forest", 0.1),
    *_both(
        "tree",
        "DecisionTree",
        "decision_tree",
        0.02,
        handles_missing=True,
        ranges={"min_samples_leaf": (20, 5)},
    ),
    *_both("tree", "ExtraTree", "decision_tree", 0.01, handles_missing=True),
)

_SHRINKAGE = (0.1, 0.01, 0.5)
_LINEAR = (
    *_both("linear_model", "SGD", "linear", 0.02, ranges={"alpha": (0.001, 0.01)}),
    *_classifiers("linear_model", "LogisticRegression", "linear", 0.03),
    *_classifiers("linear_model", "LogisticRegressionCV", "linear", 0.3),
    *_classifiers("linear_model", "RidgeClassifier RidgeClassifierCV Perceptron", "linear", 0.02),
    *_classifiers("svm", "LinearSVC", "linear", 0.03, ranges={"C": (0.1, 1.0)}),
    *_classifiers(
        "discriminant_analysis",
        "LinearDiscriminantAnalysis",
        "linear",
        0.01,
        ranges={"solver": ("lsqr",), "shrinkage": _SHRINKAGE},
    ),
    *_regressors(
        "linear_model",
        "LinearRegression Ridge RidgeCV Lasso ElasticNet BayesianRidge ARDRegression Lars "
        "LassoLars LassoLarsIC OrthogonalMatchingPursuit PoissonRegressor GammaRegressor "
        "TweedieRegressor",
        "linear",
        0.01,
    ),
    *_regressors(
        "linear_model",
        "LassoCV ElasticNetCV LarsCV LassoLarsCV OrthogonalMatchingPursuitCV HuberRegressor "
        "RANSACRegressor QuantileRegressor",
        "linear",
        0.1,
    ),
    *_regressors("linear_model", "TheilSenRegressor", "linear", 1.0),
    *_regressors("svm", "LinearSVR", "linear", 0.03),
    *_regressors("cross_decomposition", "PLSRegression", "linear", 0.01),
)

_BAYES = (
    *_classifiers(
        "discriminant_analysis",
        "QuadraticDiscriminantAnalysis",
        "bayes",
        0.01,
        ranges={"solver": ("eigen",), "shrinkage": _SHRINKAGE}
        if SKLEARN_VERSION >= (1, 8)
        else {"reg_param": _SHRINKAGE},
    ),
    *_classifiers(
        "naive_bayes", "GaussianNB", "bayes", 0.01, ranges={"var_smoothing": (0.1, 0.01)}
    ),
    *_classifiers("naive_bayes", "BernoulliNB", "bayes", 0.01),
    *_classifiers(
        "naive_bayes", "MultinomialNB ComplementNB CategoricalNB", "bayes", 0.01, reads="counts"
    ),
)

_BY_DISTANCE = (
    *_both("neighbors", "KNeighbors", "neighbours", 0.02, quadratic=True),
    *_both("neighbors", "RadiusNeighbors", "neighbours", 0.03, quadratic=True),
    *_classifiers("neighbors", "NearestCentroid", "neighbours", 0.01),
    *_classifiers(
        "semi_supervised", "LabelPropagation LabelSpreading", "neighbours", 0.05, quadratic=True
    ),
    *_classifiers("svm", "SVC NuSVC", "kernel", 0.15, quadratic=True),
    *_regressors("svm", "SVR NuSVR", "kernel", 0.08, quadratic=True),
    *_regressors("kernel_ridge", "KernelRidge", "kernel", 0.05, quadratic=True),
    *_both("gaussian_process", "GaussianProcess", "kernel", 0.6, quadratic=True),
)

# Their algorithm is that of the estimators that they are given.
_AROUND_OTHERS = (
    *_both("ensemble", "Voting", None, 0.01, wraps=True, reads="any"),
    *_both("ensemble", "Stacking", None, 0.05, wraps=True, reads="any"),
    *_classifiers("calibration", "CalibratedClassifierCV", None, 0.05, wraps=True, reads="any"),
    *_classifiers(
        "multiclass",
        "OneVsRestClassifier OneVsOneClassifier OutputCodeClassifier",
        None,
        0.01,
        wraps=True,
    ),
    *_regressors("compose", "TransformedTargetRegressor", None, 0.01, wraps=True, reads="any"),
)

CLASSES = (
    *_TREES,
    *_LINEAR,
    *_BAYES,
    *_BY_DISTANCE,
    *_both("neural_network", "MLP", "mlp", 1.0),
    *_both("dummy", "Dummy", "constant", 0.01, handles_missing=True),
    *_AROUND_OTHERS,
)
