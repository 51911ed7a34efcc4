"""Train a version of the feature network, and judge versions on the reserved families."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.features.registry import recipes
from pipelore.kg.records import ModelVersion
from pipelore.kg.store import Store
from pipelore.metalearn.data.meta_dataset import is_reserved
from pipelore.metalearn.evaluation.version_scores import compared, mean_regrets
from pipelore.metalearn.features.examples import Example, read_examples, recipe_rates
from pipelore.metalearn.features.memory import FeatureMemory
from pipelore.metalearn.features.ranker import FeatureRanker, vocabulary
from pipelore.metalearn.features.training import STEPS, train

_SCREENED = 30, 100, 300
_FEWEST_FAMILIES = 5


def train_version(store: Store, seed: int = 0, steps: int = STEPS) -> ModelVersion:
    """Train and score a version without writing it to the graph."""
    return FeatureHoldOut(read_examples(store)).candidate(seed, steps)


class FeatureHoldOut:
    """Screenings, split into those to train on and those reserved for comparing versions."""

    def __init__(
        self, examples: Sequence[Example], is_held_out: Callable[[str], bool] = is_reserved
    ) -> None:
        self._known = [each for each in examples if not is_held_out(each.summary.family)]
        self._reserved = [each for each in examples if is_held_out(each.summary.family)]

    @property
    def can_train(self) -> bool:
        return len({each.summary.family for each in self._known}) >= _FEWEST_FAMILIES

    def candidate(self, seed: int, steps: int = STEPS) -> ModelVersion:
        if not self.can_train:
            raise PipeloreError(
                f"Training the feature network needs screenings of {_FEWEST_FAMILIES} families or "
                "more, beside those held out. Solve some tasks with `pipelore ingest tasks`."
            )
        return self.with_scores(train(self._known, list(recipes()), seed, steps))

    def with_scores(self, version: ModelVersion) -> ModelVersion:
        rates = recipe_rates(self._known)

        def by_recipe(example: Example) -> np.ndarray:
            return np.array([rates.get(each.recipe, 0.0) for each in example.offered.candidates])

        scores = compared(self._regrets(self._network(version)), self._regrets(by_recipe))
        return structs.replace(version, scores=scores)

    def scores(self, version: ModelVersion) -> dict[str, float]:
        return mean_regrets(self._regrets(self._network(version)))

    def _network(self, version: ModelVersion) -> Callable[[Example], np.ndarray]:
        memory = FeatureMemory([each.summary for each in self._known], vocabulary(version))
        everything = np.ones(len(memory.summaries), bool)

        def by_network(example: Example) -> np.ndarray:
            recall = memory.recall(example.own_columns, example.summary.target, everything)
            return FeatureRanker.of(version, recall).scores(example.offered)[0]

        return by_network

    def _regrets(self, score: Callable[[Example], np.ndarray]) -> pd.DataFrame:
        """The share of each family's gain that a few numbers of candidates miss.

        A family weighs as the root of the gain that there is to find in it.
        """
        rows = []
        for example in self._reserved:
            scores = score(example)
            missed = {f"regret_at_{n}": example.missed(scores, n) for n in _SCREENED}
            rows.append(missed | {"weight": example.credit.sum() ** 0.5})
        return (
            pd.DataFrame(rows).groupby(np.array([e.summary.family for e in self._reserved])).mean()
        )
