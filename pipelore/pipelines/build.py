"""Build a pipeline's frozen data into an unfitted scikit-learn `Pipeline`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators import Context
from pipelore.pipelines.parts.adapters import Classifier, Regressor
from pipelore.pipelines.parts.frames import ReadColumns
from pipelore.pipelines.registry import active_steps, can_run, operators
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column


def build(pipeline: PipelineSpec, columns: Sequence[Column], problem: str, seed: int) -> Pipeline:
    """A pipeline that takes the user's own frame and labels, and learns only in `fit`.

    Weights and groups are passed as `model__sample_weight` and `model__groups`.
    """
    if not can_run(pipeline, problem):
        raise PipeloreError(f"The pipeline {pipeline.id} cannot run on a {problem} task here.")
    context = Context(classify=problem != "regression", seed=seed)
    steps: list[tuple[str, Any]] = [("columns", ReadColumns(tuple(columns)))]
    target_scale: Any = "linear"
    weigher = most_rounds = None
    for number, step in enumerate(active_steps(pipeline, {column.kind for column in columns})):
        operator = operators()[step.operator]
        made = operator.make(context, **step.parameters)
        if operator.stage == "target":
            target_scale = made
        elif operator.stage == "weigh":
            weigher = made
        elif operator.stage == "cap":
            most_rounds = made
        elif operator.stage == "model":
            if most_rounds and hasattr(made, "most_rounds"):
                made.most_rounds = most_rounds
            if operator.is_plain and target_scale == "linear":
                # Its penalties and margins were chosen in the target's own units.
                target_scale = "untouched"
            adapter = Classifier if context.classify else partial(Regressor, scale=target_scale)
            steps.append(("model", adapter(made, weigher)))
        else:
            is_repeat = step.operator in dict(steps)
            steps.append((f"{step.operator}_{number}" if is_repeat else step.operator, made))
    return Pipeline(steps)
