"""Put candidate features in order by running a trained network through ONNX."""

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
from pipelore.metalearn.gnn.inference import session_of, version_in_use, weights_of

ARCHITECTURE = "features-1"
ARCHITECTURE_FILE = Path(__file__).with_name(f"{ARCHITECTURE}.onnx")
PROMOTED = "promoted_feature_model_version"
OUTPUTS = "scores", "attention"
_FOR_A_RECIPE, _FOR_A_COLUMN = 1.0, 0.7
_PICKED_ONE_BY_ONE = 1_000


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
        weights = weights_of(version)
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
    """The best first, with a penalty for each earlier candidate of the same recipe or columns."""
    recipe = np.unique([each.recipe for each in offered.candidates], return_inverse=True)[1]
    first, last = (np.array([each.inputs[end] for each in offered.candidates]) for end in (0, -1))
    of_recipes, of_columns = np.ones(recipe.max() + 1), np.ones(len(offered.columns))
    left, order = scores.astype(float), []
    for _ in range(min(len(scores), _PICKED_ONE_BY_ONE)):
        for_columns = _FOR_A_COLUMN / 2 * np.log(of_columns)
        values = (
            left
            - _FOR_A_RECIPE * np.log(of_recipes)[recipe]
            - for_columns[first]
            - for_columns[last]
        )
        order.append(best := int(values.argmax()))
        left[best] = -np.inf
        of_recipes[recipe[best]] += 1
        np.add.at(of_columns, [first[best], last[best]], 0.5)
    return np.r_[order, np.argsort(-left, kind="stable")[: len(scores) - len(order)]]
