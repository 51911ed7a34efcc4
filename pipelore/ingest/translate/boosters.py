"""Normalise the settings of LightGBM, XGBoost and CatBoost to their scikit-learn classes' names."""

import re
from collections.abc import Mapping
from typing import Any

from pipelore.ingest.translate.outlines import Outline, value_in
from pipelore.pipelines.operators.plain import PLAIN

# What to report, where to compute and which columns hold labels. None changes the model's form.
_HARMLESS = re.compile(
    r"(eval_|custom_)?metrics?|custom_loss|metric_(period|freq)|first_metric_only|maximize|feval"
    r"|verbose_eval|disable_default_eval_metric|validate_parameters|keep_training_booster"
    r"|devices?|device_type|task_type|gpu_\w+|n_gpus|predictor|num_threads?|nthreads|used_ram_limit"
    r"|force_(col|row)_wise|deterministic|feature_pre_filter|\w+_seed|train_dir|save_snapshot"
    r"|snapshot_\w+|num_class(es)?|classes_count|use_label_encoder|feature_(name|types)"
    r"|cat_features|categorical_feature"
)
# Values that mean the default, which fitting or an older version fills in.
_DEFAULT = re.compile(
    r"objective=(binary|multiclass|softmax|regression(_l2)?|l2|r?mse|mean_squared_error"
    r"|binary:logistic|multi:soft(prob|max)|reg:(squarederror|linear))"
    r"|loss_function=(Logloss|CrossEntropy|MultiClass|RMSE)|scale_pos_weight=1(\.0)?"
    r"|is_unbalance=[Ff]alse|base_score=0\.5|num_parallel_tree=1|missing=(nan|None)"
    r"|\w+_constraints=(\(\))?|sampling_method=uniform|max_cat_to_onehot=4|max_cat_threshold=64"
    r"|multi_strategy=one_output_per_tree|boost_from_average=[Tt]rue|early_stopping_rounds?=0"
)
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
LIBRARIES = tuple(_ALIASES)

_WORDS = {
    "boosting_type": "gbdt gbrt dart goss rf",
    "class_weight": "balanced",
    "booster": "gbtree gblinear dart",
    "tree_method": "auto exact approx hist",
    "grow_policy": "depthwise lossguide SymmetricTree Depthwise Lossguide",
    "auto_class_weights": "Balanced SqrtBalanced",
    **dict.fromkeys(("extra_trees", "is_unbalance"), "true false"),
}
# Settings that change the model and that no operator takes.
_FOREIGN = re.compile(
    r"objective|\w*(constraint|monotone|early_stop|drop|cat_|cegb|forced|_rate|_fraction|_bin)\w*"
    r"|linear_(tree|lambda)|path_smooth|base_score|num_parallel_tree|sampl(ing_method|e_type)"
    r"|data_sample_strategy|multi_strategy|updater|max_delta_step|boost_from_average"
)
_STOPPING = re.compile(r"early_stopping(_rounds?)?|n_iter_no_change")
_CLASS_OBJECTIVES = re.compile(r"binary|multi|softmax|ova|cross_entropy|xentropy")
# Autologging records the arguments of `train`, and these tell whose it was.
_ARGUMENTS = {"LGBM": {"keep_training_booster"}, "XGB": {"maximize", "verbose_eval"}}


def booster_settings(library: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that shape the model, each under one name."""
    settings = {}
    for written, value in given.items():
        name = _NAMES[library].get(written, written)
        if value is None or _HARMLESS.fullmatch(name) or _DEFAULT.fullmatch(f"{name}={value}"):
            continue
        # CatBoost refuses it for more than two classes, where the other two ignore it.
        if (library, name) != ("catboost", "scale_pos_weight"):
            is_on_gpu = name == "tree_method" and isinstance(value, str)
            settings[name] = value.removeprefix("gpu_") if is_on_gpu else value
    return settings


def is_valid(name: str, value: object) -> bool:
    """Whether a booster accepts a value of this sort. They check nothing until they are fitted."""
    if isinstance(value, str):
        return value in _WORDS.get(name, "").split()
    return name not in _WORDS or isinstance(value, bool)


def autologged_booster(logged: Mapping[str, str], metrics: Mapping[str, float]) -> Outline | None:
    """The booster of a run that MLflow's autologging of XGBoost or LightGBM wrote, if it is one."""
    stem = next((stem for stem, names in _ARGUMENTS.items() if names <= logged.keys()), None)
    if stem is None or "num_boost_round" not in logged:
        return None
    plain = PLAIN[f"{stem}Regressor"]
    values = {name: value_in(text) for name, text in logged.items()}
    # A count of rounds among the parameters overrules the argument.
    values = {"num_boost_round": values.pop("num_boost_round"), **values}
    settings = {
        name: value
        for name, value in booster_settings(plain.module, values).items()
        # The run may also hold parameters that its author logged, such as the size of a split.
        if plain.takes(name) or _FOREIGN.fullmatch(name) or _STOPPING.fullmatch(name)
    }
    if "best_iteration" in metrics:
        settings = {k: value for k, value in settings.items() if not _STOPPING.fullmatch(k)}
        settings["n_estimators"] = int(metrics["best_iteration"]) + (stem == "XGB")  # from zero
    objective = next((logged[k] for k in ("objective", "application", "loss") if k in logged), "")
    kind = "Classifier" if _CLASS_OBJECTIVES.match(objective) else "Regressor"
    return Outline(stem + kind, settings)
