"""Run a trained network through ONNX, with no need of torch."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipelore.kg.records import ModelVersion
from pipelore.kg.starter import starter_model
from pipelore.kg.store import Store

ARCHITECTURE = "attention-1"
ARCHITECTURE_FILE = Path(__file__).with_name(f"{ARCHITECTURE}.onnx")
PROMOTED = "promoted_model_version"


class Scores(NamedTuple):
    """The network's outputs."""

    regret: np.ndarray  # [pipelines, new tasks]
    gain: np.ndarray  # [pipelines, new tasks]
    failure: np.ndarray  # [pipelines, new tasks]
    delay: np.ndarray  # [pipelines, new tasks] log of the factor on the expected seconds
    attention: np.ndarray  # [past tasks, new tasks, heads]
    scale: np.ndarray  # [pipelines, new tasks, heads]


OUTPUTS = Scores._fields


def weights_of(version: ModelVersion) -> dict[str, np.ndarray]:
    return {
        name: np.array(weights.values, dtype=np.float32).reshape(weights.shape)
        for name, weights in version.weights.items()
    }


class Scorer:
    """Runs one model version's weights on the packaged ONNX architecture."""

    def __init__(self, version: ModelVersion) -> None:
        self.version = version
        self._weights = weights_of(version)
        self.spreads = self._weights.pop("spreads")

    def __call__(self, inputs: Mapping[str, np.ndarray]) -> Scores:
        return Scores(*session_of(ARCHITECTURE_FILE).run(OUTPUTS, {**inputs, **self._weights}))

    def field_weights(self) -> np.ndarray:
        """How much each profile field counts towards distance, in the mean over the heads."""
        for_regret = self._weights["attend.distance"][: len(self.spreads), :-1]
        return np.logaddexp(0, for_regret).mean(axis=1)


def current_version(store: Store) -> ModelVersion:
    return version_in_use(store, PROMOTED, starter_model())


def version_in_use(store: Store, setting: str, packaged: ModelVersion) -> ModelVersion:
    """The version that `setting` names if this release can run it, or else the packaged one."""
    wanted = store.settings().get(setting) or packaged.id
    # The graph's copy of the packaged version knows whether it is stale.
    stored = {version.id: version for version in store.model_versions([wanted, packaged.id])}
    if wanted in stored and stored[wanted].architecture == packaged.architecture:
        return stored[wanted]
    return stored.get(packaged.id, packaged)


@cache
def session_of(file: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # More threads would sum in another order, and take cores from the trials.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
