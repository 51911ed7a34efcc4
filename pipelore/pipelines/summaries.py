"""Sum up a pipeline in plain words, such as "LightGBM, shallow, with linear leaves"."""

from collections.abc import Collection

from pipelore.pipelines import foreign
from pipelore.pipelines.operators import models
from pipelore.pipelines.operators.operator import with_settings
from pipelore.pipelines.registry import active_steps, built_in, describe, model_name, operators
from pipelore.pipelines.spec import PipelineSpec, Step

# The parameter that sizes a booster's trees, its most for shallow ones, and its least for deep.
_SIZES = {
    models.lightgbm.name: ("leaves", 6, 64),
    models.xgboost.name: ("depth", 3, 8),
    models.catboost.name: ("depth", 4, 8),
}
_TRAITS = {
    ("random_cuts", True): "random splits",
    ("linear_leaves", True): "linear leaves",
    ("robust", True): "the Huber loss",
    ("combine_categories", True): "combined categories",
    ("symmetric", False): "asymmetric trees",
    ("kernel", "gaussian"): "a Gaussian kernel",
    ("kernel", "laplace"): "a Laplace kernel",
    ("kernel", "matern"): "a Matérn kernel",
    ("manhattan", True): "the Manhattan distance",
    ("bayes_weights", True): "naive Bayes weights",
}
_FOR_CLASSES_AND_VALUES = {
    models.linear.name: ("logistic regression", "ridge regression"),
    models.sparse_linear.name: ("sparse logistic regression", "elastic net"),
}


def summary_of(pipeline: PipelineSpec, problem: str, kinds: Collection[str] | None = None) -> str:
    """As `describe`, but with words for the model's settings, and without the steps' numbers."""
    if pipeline.composition:
        steps = describe(pipeline).partition(" after ")[2]
        return f"{model_name(pipeline)} (as written)" + f" after {steps}" * bool(steps)
    if foreign.is_foreign(pipeline):
        return describe(pipeline)
    *before, model = active_steps(pipeline.plain, kinds)
    words = _of_model(model, problem, pipeline.is_enriched)
    return f"{words} after {', '.join(map(_of_step, before))}" if before else words


def _of_model(step: Step, problem: str, is_enriched: bool) -> str:
    parts = [operators()[step.operator].phrase]
    if step.operator in _FOR_CLASSES_AND_VALUES:
        parts = [_FOR_CLASSES_AND_VALUES[step.operator][problem == "regression"]]
    if step.operator in _SIZES:
        parameter, shallow, deep = _SIZES[step.operator]
        size = int(step.parameters[parameter] or 0)
        parts += ["shallow"] * (size <= shallow) + ["deep"] * (size >= deep)
    settings = step.parameters.items() if step.operator in built_in() else ()
    traits = [_TRAITS[each] for each in settings if each in _TRAITS]
    traits += ["derived features"] * is_enriched
    return ", ".join([*parts, f"with {' and '.join(traits)}"] if traits else parts)


def _of_step(step: Step) -> str:
    known = operators()[step.operator]
    if step.operator not in built_in():
        return known.describe(step)
    changed = known.changed(step).items()
    return with_settings(known.phrase, {n: v for n, v in changed if isinstance(v, bool | str)})
