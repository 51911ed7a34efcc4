"""Read the booster of a run that MLflow's autologging of XGBoost or LightGBM wrote."""

import re
from collections.abc import Mapping

from pipelore.ingest.translate.from_text import value_in
from pipelore.ingest.translate.outlines import Outline
from pipelore.pipelines.operators.libraries.booster_aliases import booster_settings
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.rules import is_open

# Settings that change the model, and so are kept even if they leave it unable to run.
_FOREIGN = re.compile(
    r"objective|\w*(constraint|monotone|early_stop|drop|cat_|cegb|forced|_rate|_fraction|_bin)\w*"
    r"|linear_(tree|lambda)|path_smooth|base_score|num_parallel_tree|sampl(ing_method|e_type)"
    r"|data_sample_strategy|multi_strategy|updater|max_delta_step|boost_from_average"
)
_STOPPING = re.compile(r"early_stopping(_rounds?)?|n_iter_no_change")
_CLASS_OBJECTIVES = re.compile(r"binary|multi|softmax|ova|cross_entropy|xentropy")
# Autologging records the arguments of `train`, and these tell whose it was.
_ARGUMENTS = {"LGBM": {"keep_training_booster"}, "XGB": {"maximize", "verbose_eval"}}


def autologged_booster(logged: Mapping[str, str], metrics: Mapping[str, float]) -> Outline | None:
    """The booster of a run that MLflow's autologging of XGBoost or LightGBM wrote, if it is one."""
    stem = next((stem for stem, names in _ARGUMENTS.items() if names <= logged.keys()), None)
    if stem is None or "num_boost_round" not in logged:
        return None
    entry = library_classes()[f"{stem}Regressor"]
    values = {name: value_in(text) for name, text in logged.items()}
    # A count of rounds among the parameters overrules the argument.
    values = {"num_boost_round": values.pop("num_boost_round"), **values}
    values.pop("categorical_feature", None)  # a run finds the categories itself
    settings = {
        name: value
        for name, value in booster_settings(entry.module, values).items()
        # The run may also hold parameters that its author logged, such as the size of a split.
        if is_open(entry, name) or _FOREIGN.fullmatch(name) or _STOPPING.fullmatch(name)
    }
    if "best_iteration" in metrics:
        settings = {k: value for k, value in settings.items() if not _STOPPING.fullmatch(k)}
        settings["n_estimators"] = int(metrics["best_iteration"]) + (stem == "XGB")  # from zero
    objective = next((logged[k] for k in ("objective", "application", "loss") if k in logged), "")
    kind = "Classifier" if _CLASS_OBJECTIVES.match(objective) else "Regressor"
    return Outline(stem + kind, settings)
