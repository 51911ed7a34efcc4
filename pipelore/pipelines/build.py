"""Build a pipeline's frozen data into an unfitted scikit-learn `Pipeline`, and fit it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from pipelore.errors import PipeloreError
from pipelore.features.feature import Feature
from pipelore.pipelines.enrichment import deriving
from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.parts.adapters import Classifier, Regressor, TargetScale
from pipelore.pipelines.parts.fitting import fit_pipeline as fit
from pipelore.pipelines.parts.frames import OnColumns, ReadColumns
from pipelore.pipelines.parts.learner import Learner
from pipelore.pipelines.parts.pictures import ReadPictures, picture_statistics
from pipelore.pipelines.registry import active_steps, can_run, operators
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column
from pipelore.tasks.metrics import METRICS, Objective

__all__ = ["build", "fit"]


def build(
    pipeline: PipelineSpec,
    columns: Sequence[Column],
    problem: str,
    seed: int,
    objective: Objective | None = None,
    features: Sequence[Feature] = (),
    spare: Sequence[Column] = (),
    class_count: int = 0,
) -> Pipeline:
    """An unfitted scikit-learn pipeline that takes the user's own frame and labels.

    An enriched one derives `features` first, which may also read the `spare` columns.
    A composition reads those of them that it names.
    This module's `fit` gives weights, groups and times to every step that takes them.
    """
    if not can_run(pipeline, problem):
        raise PipeloreError(f"The pipeline {pipeline.id} cannot run on a {problem} task here.")
    context = Context(classify=problem != "regression", seed=seed)
    if pipeline.composition:
        from pipelore.pipelines.compositions.building import build_composition

        return build_composition(pipeline.composition, columns, spare, context, class_count)
    steps: list[tuple[str, Any]] = []
    if pictures := tuple(column for column in columns if column.kind == "image"):
        steps.append(("pictures", ReadPictures(pictures)))
    if pipeline.is_enriched and features:
        derive, columns = deriving(features, columns, spare, context, class_count)
        steps += [("features", derive)] if derive.expressions else []
    steps.append(("columns", ReadColumns(tuple(columns))))
    if pictures and not any(
        operators()[each.operator].needs == "image" for each in pipeline.plain.steps
    ):
        steps.append(
            ("picture_statistics", OnColumns(FunctionTransformer(picture_statistics), "pictures"))
        )
    target_scale: Any = "linear"
    weigher = most_rounds = trend = None
    kinds = {column.kind for column in columns}
    for number, step in enumerate(active_steps(pipeline.plain, kinds)):
        operator = operators()[step.operator]
        made = operator.make(context, **step.parameters)
        if operator.stage == "target":
            target_scale = made
        elif operator.stage == "trend":
            trend = made
        elif operator.stage == "weigh":
            weigher = made
        elif operator.stage == "cap":
            most_rounds = made
        elif operator.stage == "model":
            if most_rounds and hasattr(made, "most_rounds"):
                made.most_rounds = most_rounds
            target_scale = _train_on(objective, made, has_trend=trend is not None) or target_scale
            if operator.is_plain and target_scale == "linear":
                # Its penalties and margins were chosen in the target's own units.
                target_scale = "untouched"
            regressor = partial(Regressor, scale=target_scale, trend=trend)
            adapter = Classifier if context.classify else regressor
            steps.append(("model", adapter(made, weigher)))
        else:
            is_repeat = step.operator in dict(steps)
            steps.append((f"{step.operator}_{number}" if is_repeat else step.operator, made))
    return Pipeline(steps)


def _train_on(objective: Objective | None, model: Any, *, has_trend: bool) -> TargetScale | None:
    """Set the objective's loss on `model`. Return the target scale that it needs, if any."""
    if objective is None:
        return None
    metric = METRICS[objective]
    if isinstance(model, Learner):
        model.absolute = metric.learner_loss == "absolute"
        # The residuals of a trend may be negative, which no rate is.
        model.rates = metric.learner_loss == "poisson" and model.can_fit_rates and not has_trend
        if model.rates:
            return "linear"
    return metric.target_scale
