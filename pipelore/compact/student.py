"""The student: a neural network that learns the model's scores, and a booster for what it misses.

Scores are a column of probabilities for each class, or one column of standardised values.
"""

from collections import deque
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy.special import log_softmax, softmax

from pipelore.pipelines.parts.periodic_network import PeriodicLayers, PeriodicNetwork

_MOST_TREES, _MOST_ROUNDS, _PATIENCE = 3_000, 1_500, 30
_SHARE_WATCHED = 0.1


class Student(NamedTuple):
    network: PeriodicLayers
    # Its outputs add to the network's. For two classes it has one, for the second.
    booster: Any

    @classmethod
    def fit(cls, X: np.ndarray, scores: np.ndarray, *, classify: bool) -> "Student":
        learner = PeriodicNetwork(
            classify=classify,
            width=256,
            depth=3,
            frequency=0.1,
            dropout=0.0,
            penalty=0.005,
            rate=0.08,
            steps=400,
        )
        [network] = deque(learner.stages_for(X, scores, None, seed=0), maxlen=1)
        return cls(network, _booster(X, scores, network.outputs(X).astype(float), classify))


def _booster(X: np.ndarray, scores: np.ndarray, start: np.ndarray, classify: bool) -> Any:
    parameters: dict[str, Any] = {
        "objective": "regression",
        "learning_rate": 0.1,
        "num_leaves": 63,
        "min_data_in_leaf": 20,
        "feature_fraction": float(np.clip(40 / X.shape[1], 0.15, 0.8)),
        "lambda_l2": 1.0,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    count, judge, watched = (
        scores.shape[1],
        None,
        np.arange(len(X)) % round(1 / _SHARE_WATCHED) == 0,
    )
    if count == 2:
        parameters["objective"] = "cross_entropy"
        scores, start = scores[:, 1:], np.diff(start)
    elif classify:  # LightGBM's own objective takes only labels
        wanted, of_watched = scores[~watched], scores[watched]

        def objective(logits: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
            chances = softmax(logits, axis=1)
            return chances - wanted, chances * (1 - chances) + 1e-6

        def judge(logits: np.ndarray, _: Any) -> tuple[str, float, bool]:
            return "cross entropy", -(of_watched * log_softmax(logits, axis=1)).sum(), False

        parameters |= {"objective": objective, "num_class": count, "metric": "none"}
        parameters |= {"num_leaves": 31, "learning_rate": 0.15}
    start = start if start.shape[1] > 1 else start[:, 0]
    data = lightgbm.Dataset(X[~watched], scores[~watched, 0], init_score=start[~watched])
    return lightgbm.train(
        parameters,
        data,
        min(_MOST_ROUNDS, max(1, _MOST_TREES // scores.shape[1])),
        valid_sets=[data.create_valid(X[watched], scores[watched, 0], init_score=start[watched])],
        feval=judge,
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
