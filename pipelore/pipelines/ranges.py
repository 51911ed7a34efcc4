"""The values that a composed pipeline may give to each parameter, the usual one first."""

from pipelore.pipelines.spec import Parameter

_EITHER = False, True
_SHARES = 50, 25, 75
_FOREST: dict[str, tuple[Parameter, ...]] = {
    "leaf": (1, 2, 3, 5, 10),
    "columns": (0.0, 0.25, 0.4, 0.6, 1.0),
}


def _both(
    stem: str, **ranges: tuple[Parameter, ...]
) -> dict[str, dict[str, tuple[Parameter, ...]]]:
    return {f"{stem}Classifier": ranges, f"{stem}Regressor": ranges}


RANGES: dict[str, dict[str, tuple[Parameter, ...]]] = {
    "lightgbm": {
        "random_cuts": _EITHER,
        "leaves": (31, 3, 6, 12, 20, 64, 128, 256),
        "columns": (0.8, 0.2, 0.35, 0.5, 1.0),
        "leaf": (20, 2, 5, 10, 50),
        "rate": (0.05, 0.015, 0.03, 0.1),
        "rows": (0.9, 0.5, 0.7, 1.0),
        "penalty": (1.0, 0.01, 0.1, 10.0),
        "linear_leaves": (False,),
        "robust": (False,),
    },
    "xgboost": {
        "depth": (6, 2, 3, 4, 8, 12),
        "columns": (0.7, 0.15, 0.3, 0.5, 1.0),
        "leaf": (1.0, 0.1, 0.5, 4.0),
        "rate": (0.06, 0.02, 0.04),
        "rows": (0.8, 0.6, 1.0),
        "penalty": (1.0, 0.1, 8.0),
    },
    "catboost": {
        "depth": (6, 3, 4, 5, 7, 8),
        "symmetric": (True, False),
        "combine_categories": _EITHER,
        "rate": (0.08, 0.03, 0.05, 0.12),
        "penalty": (3.0, 0.5, 10.0),
        "borders": (128, 32, 64, 254),
    },
    "random_forest": _FOREST,
    "extra_trees": {**_FOREST, "bootstrap": _EITHER},
    "huber": {"penalty": (3.0, 0.1, 30.0)},
    "kernel_ridge": {
        "kernel": ("matern", "laplace", "gaussian"),
        "landmarks": (1_200, 2_000, 3_000),
    },
    "svm": {"c": (1.0, 0.3, 3.0, 10.0, 50.0), "sharpness": (1.0, 0.15, 0.5, 2.5)},
    "neighbours": {"manhattan": _EITHER},
    "mlp": {
        "width": (128, 32, 64, 256),
        "depth": (2, 1, 3, 4),
        "penalty": (1.0, 0.02, 0.1, 0.4, 3.0, 10.0),
        "steps": (600, 1_200, 2_400),
        "rate": (0.004, 0.002, 0.01),
    },
    **_both("HistGradientBoosting", max_leaf_nodes=(31, 8), max_features=(0.5, 1.0)),
    **_both("GradientBoosting", max_depth=(3, 2, 5), subsample=(0.7,), max_features=(0.5,)),
    **_both("AdaBoost", learning_rate=(0.5, 0.1)),
    **_both("DecisionTree", min_samples_leaf=(20, 5)),
    **_both("SGD", alpha=(0.001, 0.01)),
    "LinearSVC": {"C": (0.1, 1.0)},
    "LinearDiscriminantAnalysis": {"solver": ("lsqr",), "shrinkage": (0.1, 0.01, 0.5)},
    "QuadraticDiscriminantAnalysis": {"solver": ("eigen",), "shrinkage": (0.1, 0.01, 0.5)},
    "GaussianNB": {"var_smoothing": (0.1, 0.01)},
    "merge_rare": {"fewest_rows": (10, 3, 30)},
    "clip_outliers": {"share": (0.01, 0.05)},
    "arithmetic": {"columns": (6, 4, 9)},
    "category_pairs": {"columns": (6, 4, 9)},
    "group_deviations": {"columns": (4, 7)},
    "target_means": {"fewest_levels": (64, 3, 10)},
    "keep_relevant": {"share": (0.5, 0.25, 0.75)},
    "keep_informative": {"percent": _SHARES},
    "keep_by_lasso": {"percent": _SHARES},
    "keep_by_elimination": {"percent": _SHARES},
    "SelectPercentile": {"percentile": (75, 60)},
    "drop_correlated": {"above": (0.95, 0.8)},
    "learn_distance": {"rotate": _EITHER, "rounds": (3, 1, 2, 5)},
    "merge_similar": {"columns": (20, 60)},
    "products": {"columns": (20, 6, 12, 30)},
    "splines": {"knots": (5, 3, 8)},
    "ramps": {"pieces": (8, 3, 5, 16)},
    "waves": {"octaves": (3, 1, 5)},
    "cluster_distances": {"clusters": (12, 40)},
    "mixture_memberships": {"clusters": (8, 24)},
}
