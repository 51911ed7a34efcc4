"""Put candidate features in order by running a trained network through ONNX."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelore.features.candidates import CandidateSet
from pipelore.features.registry import recipes
from pipelore.kg.records import ModelVersion
from pipelore.kg.starter import starter_feature_model
from pipelore.kg.store import Store
from pipelore.metalearn.features.graph import graph_of
from pipelore.metalearn.features.memory import Recall
from pipelore.metalearn.gnn.inference import session_of, version_in_use

ARCHITECTURE = "features-1"
ARCHITECTURE_FILE = Path(__file__).with_name(f"{ARCHITECTURE}.onnx")
PROMOTED = "promoted_feature_model_version"
OUTPUTS = "scores", "attention"
_CROWDING = 0.3


def current_version(store: Store) -> ModelVersion:
    return version_in_use(store, PROMOTED, starter_feature_model())


def vocabulary(version: ModelVersion) -> list[str]:
    """The recipes that `version` was trained on, and then those that were added since."""
    return list(dict.fromkeys([*version.profile_fields, *recipes()]))


@dataclass(frozen=True)
class FeatureRanker:
    """A network's weights with what the graph knows for one table. Workers are sent it."""

    weights: dict[str, np.ndarray]
    recall: Recall

    @classmethod
    def of(cls, version: ModelVersion, recall: Recall) -> "FeatureRanker":
        weights = {
            name: np.array(each.values, np.float32).reshape(each.shape)
            for name, each in version.weights.items()
        }
        # A newer recipe has no embedding, and is judged by the graph's evidence alone.
        newer = len(recall.recipes) - len(version.profile_fields)
        return cls(weights | {"recipes": np.pad(weights["recipes"], ((0, newer), (0, 0)))}, recall)

    def scores(self, offered: CandidateSet) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' scores, and the attention to each past screening."""
        inputs = graph_of(offered, self.recall) | self.weights
        scores, attention = session_of(ARCHITECTURE_FILE).run(OUTPUTS, inputs)
        return scores, attention

    def __call__(self, offered: CandidateSet) -> np.ndarray:
        if not offered.candidates:
            return np.zeros(0, int)
        return varied_order(offered, self.scores(offered)[0])


def varied_order(offered: CandidateSet, scores: np.ndarray) -> np.ndarray:
    """The best first, with a penalty for each better candidate of the same recipe."""
    ahead, penalised = Counter[str](), scores.copy()
    for place in np.argsort(-scores, kind="stable"):
        recipe = offered.candidates[place].recipe
        penalised[place] -= _CROWDING * np.log1p(ahead[recipe])
        ahead[recipe] += 1
    return np.argsort(-penalised, kind="stable")
