"""Give scikit-learn's averaging scorers the meaning that they have for multi-label tasks.

A run scores one label at a time. On one label, `average="macro"` would be the mean over its two
classes, whereas over several it is the mean of each label's own score.
"""

import copy
import inspect
from typing import Any

from sklearn.metrics import f1_score, get_scorer, get_scorer_names

from pipelore.errors import PipeloreError


def for_each_label(metric: Any) -> Any:
    """The metric whose mean over 0/1 labels is `metric`, or "f1_micro", which a run pools."""
    is_named = isinstance(metric, str) and metric in get_scorer_names()
    scorer = get_scorer(metric) if is_named else metric
    # scikit-learn has no public way to read or change what a scorer was made of.
    function, settings = getattr(scorer, "_score_func", None), getattr(scorer, "_kwargs", {})
    if (average := settings.get("average", "binary")) == "binary":
        return metric
    if average == "micro" and function is f1_score:
        return "f1_micro"
    if average != "macro":
        raise PipeloreError(
            f"With several labels, the score is a mean over the labels, so average={average!r} "
            "cannot be used. Choose a macro average, or --metric f1_micro."
        )
    parameter = inspect.signature(scorer._score_func).parameters.get("average")
    if parameter is None or parameter.default != "binary":  # as for ROC AUC, which ignores it
        return metric
    scorer = copy.copy(scorer)
    scorer._kwargs = settings | {"average": "binary", "pos_label": 1}
    return scorer
