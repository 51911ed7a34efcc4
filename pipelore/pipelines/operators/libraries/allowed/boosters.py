"""LightGBM, XGBoost and CatBoost.

They take settings that their signatures do not show, among them files and network addresses, and
check none before they are fitted. So their settings and their words are listed.
"""

from typing import Any

from pipelore.pipelines.operators.libraries.entry import Library, LibraryClass
from pipelore.pipelines.operators.operator import CLASSIFICATION, REGRESSION


def _both(package: str, stem: str, seconds: float, **more: Any) -> list[LibraryClass]:
    library = Library(package, package, qualifies=False)
    return [
        entry
        for kind, problems in (("Classifier", CLASSIFICATION), ("Regressor", REGRESSION))
        for entry in library.models(
            "", stem + kind, package, seconds, problems=problems, handles_missing=True, **more
        )
    ]


_LIGHTGBM: dict[str, Any] = {
    "listed_settings": (
        "boosting_type|num_leaves|max_depth|learning_rate|n_estimators|class_weight|min_split_gain"
        "|min_child_(weight|samples)|subsample(_freq|_for_bin)?|colsample_by(tree|node)"
        "|reg_(alpha|lambda)|max_bin|extra_trees|(feature|(pos_|neg_)?bagging)_fraction"
        "|bagging_freq|lambda_l[12]|min_data_(in_leaf|in_bin|per_group)|scale_pos_weight"
        "|is_unbalance|objective|alpha|fair_c|tweedie_variance_power|max_delta_step|path_smooth"
        "|linear_(tree|lambda)|cat_(smooth|l2)|max_cat_(threshold|to_onehot)|(drop|top|other)_rate"
        "|(max|skip)_drop|data_sample_strategy|boost_from_average|monotone_constraints"
        "|categorical_feature"
    ),
    "words": {
        "boosting_type": "gbdt|gbrt|dart|goss|rf",
        "class_weight": "balanced",
        "data_sample_strategy": "bagging|goss",
        "objective": (
            "regression_l1|l1|mae|mean_absolute_error|huber|fair|poisson|quantile|mape|gamma"
            "|tweedie|multiclassova"
        ),
        **dict.fromkeys(("extra_trees", "is_unbalance"), "true|false"),
    },
    "fixed": {"verbosity": -1, "n_jobs": 0},  # zero means the OpenMP limit
}
_XGBOOST: dict[str, Any] = {
    "listed_settings": (
        "n_estimators|max_(depth|leaves|bin|delta_step)|learning_rate|gamma|min_child_weight"
        "|booster|subsample|colsample_by(tree|level|node)|reg_(alpha|lambda)|grow_policy"
        "|tree_method|scale_pos_weight|objective|base_score|num_parallel_tree|enable_categorical"
        "|max_cat_(to_onehot|threshold)|(rate|skip|one)_drop|tweedie_variance_power|huber_slope"
        "|quantile_alpha|missing"
    ),
    "words": {
        "booster": "gbtree|gblinear|dart",
        "tree_method": "auto|exact|approx|hist",
        "grow_policy": "depthwise|lossguide",
        "objective": (
            "count:poisson|reg:(absoluteerror|squaredlogerror|pseudohubererror|quantileerror"
            "|gamma|tweedie|logistic)"
        ),
    },
}
_CATBOOST: dict[str, Any] = {
    "listed_settings": (
        "iterations|n_estimators|learning_rate|(max_)?depth|l2_leaf_reg|border_count|rsm|subsample"
        "|random_strength|bagging_temperature|grow_policy|min_data_in_leaf|auto_class_weights"
        "|loss_function|(bootstrap|boosting)_type|leaf_estimation_(iterations|method)|max_leaves"
        "|one_hot_max_size|max_ctr_complexity|model_size_reg|nan_mode|has_time|class_weights"
        "|scale_pos_weight|cat_features"
    ),
    "words": {
        "grow_policy": "SymmetricTree|Depthwise|Lossguide",
        "auto_class_weights": "Balanced|SqrtBalanced",
        "bootstrap_type": "Bayesian|Bernoulli|MVS|No",
        "boosting_type": "Ordered|Plain",
        "leaf_estimation_method": "Newton|Gradient|Exact",
        "nan_mode": "Min|Max",
        "loss_function": (
            "MAE|MAPE|Poisson|LogCosh|Quantile|MultiClassOneVsAll"
            r"|(Quantile:alpha|Expectile:alpha|Huber:delta|Tweedie:variance_power)=[\d.]{1,20}"
        ),
    },
    "fixed": {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1},
}

CLASSES = (
    *_both("lightgbm", "LGBM", 0.15, **_LIGHTGBM),
    *_both("xgboost", "XGB", 0.2, **_XGBOOST),
    *_both("xgboost", "XGBRF", 0.2, **_XGBOOST),
    *_both("catboost", "CatBoost", 3.0, **_CATBOOST),
)
