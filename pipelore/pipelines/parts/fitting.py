"""Fit a built pipeline, passing weights, groups and times to the steps that take them."""

import math
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from pipelore.pipelines.parts.frames import taken_by


def fit_pipeline(
    built: Pipeline,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    groups: Any = None,
    times: Any = None,
    deadline: float | None = None,
) -> Pipeline:
    """Fit `built` in place. No inner fold splits one of `groups`, or trains on later `times`.

    Boosting is cut short at `deadline`, on the clock of `time.monotonic`.
    """
    *steps, model = (step for _, step in built.steps)
    related = {
        name: None if values is None else np.asarray(values)
        for name, values in (("groups", groups), ("times", times))
    }
    # Features that are made from the target serve best on the scale on which it is learned.
    seen = np.log1p(y) if getattr(model, "scale", None) == "log1p" else y
    for step in steps:
        X = step.fit_transform(X, seen, **taken_by(step.fit_transform, related))
    model.fit(X, y, weights, **related, deadline=math.inf if deadline is None else deadline)
    return built
