"""Give the settings of LightGBM, XGBoost and CatBoost their scikit-learn classes' names."""

import re
from collections.abc import Mapping
from typing import Any

# What to report, where to compute and which columns hold labels. None changes the model's form.
_HARMLESS = re.compile(
    r"(eval_|custom_)?metrics?|custom_loss|metric_(period|freq)|first_metric_only|maximize|feval"
    r"|verbose_eval|disable_default_eval_metric|validate_parameters|keep_training_booster"
    r"|devices?|device_type|task_type|gpu_\w+|n_gpus|predictor|num_threads?|nthreads|used_ram_limit"
    r"|force_(col|row)_wise|deterministic|feature_pre_filter|\w+_seed|train_dir|save_snapshot"
    r"|snapshot_\w+|num_class(es)?|classes_count|use_label_encoder|feature_(name|types)"
)
# Values that mean the default, which fitting or an older version fills in.
_DEFAULT = re.compile(
    r"objective=(binary|multiclass|softmax|regression(_l2)?|l2|r?mse|mean_squared_error"
    r"|binary:logistic|multi:soft(prob|max)|reg:(squarederror|linear))"
    r"|loss_function=(Logloss|CrossEntropy|MultiClass|RMSE)|scale_pos_weight=1(\.0)?"
    r"|is_unbalance=[Ff]alse|base_score=0\.5|num_parallel_tree=1|missing=(nan|None)"
    r"|\w+_constraints=(\(\))?|sampling_method=uniform|max_cat_to_onehot=4"
    r"|multi_strategy=one_output_per_tree|boost_from_average=[Tt]rue|early_stopping_rounds?=0"
    r"|categorical_feature=auto"
)
_OWN_DEFAULTS = {"xgboost": "max_cat_threshold=64"}  # where LightGBM has another
_ROUNDS = "num_boost_round num_round num_rounds num_iterations num_iteration num_trees num_tree"
_ALIASES = {
    "lightgbm": {
        "n_estimators": f"{_ROUNDS} n_iter nrounds max_iter",
        "learning_rate": "eta shrinkage_rate",
        "boosting_type": "boosting boost",
        "objective": "application loss",
        "num_leaves": "num_leaf max_leaves max_leaf_nodes",
        "min_child_samples": "min_data min_samples_leaf",
        "min_child_weight": "min_sum_hessian_in_leaf min_hessian",
        "min_split_gain": "min_gain_to_split",
        "colsample_bytree": "sub_feature",
        "colsample_bynode": "feature_fraction_bynode",
        "subsample": "sub_row",
        "reg_alpha": "l1_regularization",
        "reg_lambda": "lambda l2_regularization",
    },
    "xgboost": {
        "n_estimators": _ROUNDS,
        "learning_rate": "eta",
        "gamma": "min_split_loss",
        "reg_alpha": "alpha",
        "reg_lambda": "lambda",
    },
    "catboost": {
        "iterations": _ROUNDS,
        "learning_rate": "eta",
        "loss_function": "objective",
        "l2_leaf_reg": "reg_lambda",
        "border_count": "max_bin",
        "rsm": "colsample_bylevel",
        "min_data_in_leaf": "min_child_samples",
    },
}
_NAMES = {
    library: {alias: name for name, aliases in names.items() for alias in aliases.split()}
    for library, names in _ALIASES.items()
}
BOOSTERS = tuple(_ALIASES)


def booster_settings(library: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that shape the model, each under one name."""
    settings = {}
    for written, value in given.items():
        name = _NAMES[library].get(written, written)
        given_as = f"{name}={value}"
        is_default = _DEFAULT.fullmatch(given_as) or given_as == _OWN_DEFAULTS.get(library)
        if value is None or is_default or _HARMLESS.fullmatch(name):
            continue
        is_on_gpu = name == "tree_method" and isinstance(value, str)
        settings[name] = value.removeprefix("gpu_") if is_on_gpu else value
    return settings
