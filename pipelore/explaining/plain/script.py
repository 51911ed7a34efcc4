"""Fill the template of the short script."""

from collections.abc import Sequence
from typing import Any

from pipelore.explaining.bundle import bundle
from pipelore.explaining.plain.columns import PlainColumns
from pipelore.explaining.plain.features import FeatureLines
from pipelore.explaining.plain.models import PlainModel
from pipelore.explaining.plain.source import (
    PARTS,
    Code,
    Expression,
    NotPlainError,
    Source,
    literal,
    rounded,
)
from pipelore.explaining.plain.steps import Preparation
from pipelore.explaining.requirements import requirements_of
from pipelore.explaining.templates import template
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import Recipe
from pipelore.pipelines.code_layout import filled
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.parts.adapters import stops_at_zero
from pipelore.pipelines.parts.magnitudes import Rescaling
from pipelore.pipelines.registry import active_steps, model_name
from pipelore.pipelines.search_space import SLOTS
from pipelore.pipelines.spec import PipelineSpec, Step
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.task import Task

_WIDTH, _PARTS_OF_A_DATE = 100, 7
_TARGET_SCALES = {"log_target": "log", "sqrt_target": "sqrt"}
_MOST_LEVELS_ONE_HOT_IN_XGBOOST = 16


def plain_code_of(run: RunRecord, task: Task) -> str:
    """The script's source. The user's text appears only in literals, never in a comment."""
    recipe = run.recipe
    assert recipe is not None
    spec, source = PipelineSpec(recipe.single), Source()
    if recipe.single_tuned is None or spec.composition:
        raise NotPlainError("The run has not recorded what the pipeline's learner chose.")
    features = recipe.features.for_fold(None) if recipe.features and spec.is_enriched else ()
    columns = PlainColumns.of(task, {name for each in features for name in each.columns})
    lines = FeatureLines(task, source)
    for feature in features:
        lines.add(feature)
    levels = {
        name: task.features[name].nunique() for name in columns.labels if name in task.features
    }
    prepared = Preparation(
        source=source,
        classify=bool(task.classes),
        tuned=recipe.single_tuned,
        rows=task.features,
        levels=levels | dict.fromkeys(lines.labels, round(task.rows**0.5)),
        number_count=len(columns.numbers + lines.numbers) + _PARTS_OF_A_DATE * len(columns.dates),
    )
    first = [source.call("sklearn.preprocessing.FunctionTransformer", Code("parse"))]
    if lines.of_training_rows:
        first.append(source.call("CrossFitted", Code("add_statistics")))
    pipeline = source.chain(*first, *_steps_of(spec, prepared, task, run.seed))
    readers = ["as_labels", *["as_dates", "date_parts"] * bool(columns.dates)]
    for name in readers + ["as_numbers"] * bool(columns.numbers or not task.classes):
        source.name(name)
    parts = bundle([*source.names, (PARTS, "np"), (PARTS, "pd")], ["sys"])
    constants = _constants(task, recipe, columns, prepared, lines)
    return template("plain/script.py.jinja").render(
        model=model_name(spec),
        requirements=filled(literal(requirements_of(run, parts)), _WIDTH - 2, used=15),
        imports=parts.imports,
        constants={
            name: filled(literal(e), _WIDTH, used=len(name) + 3) for name, e in constants.items()
        },
        parts=parts.source,
        labels=" + ".join(name for name in _LISTS_OF_LABELS if name in constants),
        lines=lines,
        pipeline=filled(pipeline, _WIDTH, indent=4, used=len("return ")),
        ending=None if task.classes else _ending(task, recipe),
    )


_LISTS_OF_LABELS = ("CATEGORIES", "LARGE_CATEGORIES", "ONLY_FOR_FEATURES")


def _steps_of(spec: PipelineSpec, prepared: Preparation, task: Task, seed: int) -> list[Expression]:
    kinds = {each.kind for each in task.columns} | ({"categorical"} if prepared.levels else set())
    *steps, last = active_steps(spec.plain, kinds)
    for step in steps:
        if step.operator not in (*_TARGET_SCALES, preparation.cap_rounds.name):
            prepared.add(step)
    if _has_extreme_numbers(task) and not any(e.operator in SLOTS["scale"].needs for e in steps):
        prepared.scale_numbers()
    if last.operator == "xgboost":  # whose scikit-learn class takes labels only from pandas
        prepared.add(preparation.target_means(fewest_levels=_MOST_LEVELS_ONE_HOT_IN_XGBOOST))
        prepared.add(preparation.one_hot())
    if any(
        each.levels and not str(each.columns).endswith("CATEGORIES") for each in prepared.branches
    ):
        raise NotPlainError("Labels that a step made would reach the model.")
    if last.operator == "lightgbm" and prepared.label_count:
        unknown = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
        prepared.encode_labels(
            prepared.source.call("sklearn.preprocessing.OrdinalEncoder", **unknown)
        )
    facts: dict[str, Any] = {"source": prepared.source, "tuned": prepared.tuned, "seed": seed}
    model = PlainModel(task=task, step=last, label_count=prepared.label_count, **facts)
    return [*prepared.steps(), *model.steps(_target_scale(steps, task))]


def _has_extreme_numbers(task: Task) -> bool:
    """Whether trees, which work in single precision, could not tell some values apart."""
    numbers = task.features.select_dtypes("float").to_numpy()
    return bool(numbers.size and len(Rescaling.of(numbers).changed))


def _target_scale(steps: Sequence[Step], task: Task) -> str:
    objective = task.metric.objective
    wanted = objective and METRICS[objective].target_scale
    own = next(
        (_TARGET_SCALES[e.operator] for e in steps if e.operator in _TARGET_SCALES), "linear"
    )
    if objective and METRICS[objective].learner_loss == "poisson" and own != "linear":
        raise NotPlainError("Which scale applies depends on the learner.")
    return "log" if wanted == "relative" and task.truth.y.min() > 0 else wanted or own


def _constants(
    task: Task, recipe: Recipe, columns: PlainColumns, prepared: Preparation, lines: FeatureLines
) -> dict[str, Any]:
    if task.classes and recipe.single_adjustment:
        raise NotPlainError("Cut points choose the class.")
    power, factors = recipe.single_inverse_temperature, recipe.single_class_factors
    if any(name not in columns.labels for name in columns.spare):
        raise NotPlainError("A column that only features read is not one of labels.")
    constants = {
        "TARGET": task.target,
        "CLASSES": list(task.classes),
        "NUMBERS": columns.numbers,
        "DATES": columns.dates,
        **prepared.lists,
        "ONLY_FOR_FEATURES": columns.spare,
        "DERIVED_LABELS": lines.labels,
        "CASE_MATTERS": columns.cased,
        "MISSING_CODES": columns.sentinels,
        "INVERSE_TEMPERATURE": None if power == 1 else rounded(power),
        "CLASS_FACTORS": factors and list(map(rounded, factors)),
    }
    return {name: value for name, value in constants.items() if value}


def _ending(task: Task, recipe: Recipe) -> str:
    """What becomes of a regression's `values`."""
    floor = 0 if stops_at_zero(task.truth.y) or task.metric.objective == "rmsle" else None
    values = "values" if floor is None else "values.clip(0)"
    if not (fitted := recipe.single_adjustment):
        return values
    if fitted.levels is not None:
        raise NotPlainError("Cut points choose the value.")
    values = f"{values} * {fitted.factor:.6g} + {fitted.offset:.6g}"
    return values if fitted.floor is None else f"np.maximum({values}, {fitted.floor:.6g})"
