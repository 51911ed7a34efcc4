"""AutoML with a memory. The names in `__all__` are the Python interface; the modules are private.

A run reads a table (`tables`) and any related ones (`related`), defines a task (`tasks`), checks
the data (`checks`), ranks pipelines (`pipelines`) and derived features (`features`) by what the
graph (`kg`) has taught the recommender (`metalearn`), tries them (`executor`), and ends in a model
(`predictor`) and its report (`explaining`). `ingest` adds past work to the graph. `solving` runs
the task that a competition's folder (`competitions`) and its text (`descriptions`) pose.

`service` holds that sequence for the three interfaces: `cli`, `api`, and Python's `estimators`,
`recommending`, `recording` and `code_recording`. They also share `documents` (results as JSON),
`progress`, `option_names` and `errors`. `model_service` scores a saved model (`monitoring`) and
refits it. Python has it as a `trained_model`, which `mlflow_flavor` logs.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipelore.errors import PipeloreError

if TYPE_CHECKING:
    from pipelore.checks.findings import Finding
    from pipelore.code_recording import RecordedCode, record_code
    from pipelore.estimators import PipeloreClassifier, PipeloreRegressor
    from pipelore.metalearn.features.recommender import DerivedFeature, FeatureEvidence
    from pipelore.metalearn.recommend.evidence import Evidence
    from pipelore.metalearn.recommend.expected_gain import ExpectedGain
    from pipelore.metalearn.recommend.task_context import Recommendation
    from pipelore.monitoring.documents import ModelScore
    from pipelore.pipelines.library_calls import Estimator
    from pipelore.pipelines.listing import (
        OperatorDetail,
        OperatorInfo,
        describe_operator,
        list_operators,
    )
    from pipelore.pipelines.operators.operator import operator
    from pipelore.recommending import recommend, recommend_features
    from pipelore.recording import Recorded, record_pipeline, record_search, record_study
    from pipelore.solving.function import Solution, solve
    from pipelore.tasks.operating_point import OperatingPoint
    from pipelore.trained_model import TrainedModel, load

# onnxruntime writes a device id and queues an event as it is imported, unless this is set by then.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "DerivedFeature",
    "Estimator",
    "Evidence",
    "ExpectedGain",
    "FeatureEvidence",
    "Finding",
    "ModelScore",
    "OperatingPoint",
    "OperatorDetail",
    "OperatorInfo",
    "PipeloreClassifier",
    "PipeloreError",
    "PipeloreRegressor",
    "Recommendation",
    "Recorded",
    "RecordedCode",
    "Solution",
    "TrainedModel",
    "describe_operator",
    "list_operators",
    "load",
    "operator",
    "recommend",
    "recommend_features",
    "record_code",
    "record_pipeline",
    "record_search",
    "record_study",
    "solve",
]

# scikit-learn takes seconds to import, which `pipelore --help` must not pay.
_MODULES = {
    "DerivedFeature": "metalearn.features.recommender",
    "Estimator": "pipelines.library_calls",
    "Evidence": "metalearn.recommend.evidence",
    "ExpectedGain": "metalearn.recommend.expected_gain",
    "FeatureEvidence": "metalearn.features.recommender",
    "Finding": "checks.findings",
    "ModelScore": "monitoring.documents",
    "OperatingPoint": "tasks.operating_point",
    "OperatorDetail": "pipelines.listing",
    "OperatorInfo": "pipelines.listing",
    "PipeloreClassifier": "estimators",
    "PipeloreRegressor": "estimators",
    "Recommendation": "metalearn.recommend.task_context",
    "Recorded": "recording",
    "RecordedCode": "code_recording",
    "Solution": "solving.function",
    "TrainedModel": "trained_model",
    "describe_operator": "pipelines.listing",
    "list_operators": "pipelines.listing",
    "load": "trained_model",
    "operator": "pipelines.operators.operator",
    "recommend": "recommending",
    "recommend_features": "recommending",
    "record_code": "code_recording",
    "record_pipeline": "recording",
    "record_search": "recording",
    "record_study": "recording",
    "solve": "solving.function",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pipelore' has no attribute {name!r}")
    from pipelore.executor.workers.openmp import explaining_openmp

    with explaining_openmp():
        return getattr(import_module(f"pipelore.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
