"""A multi-layer perceptron with a falling learning rate, stopped on held-out loss."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from pipelore.pipelines.parts.learner import Learner, at

_STAGES = 12
_PATIENCE = 5
_STILL_FALLING = 0.97
_BAG_BELOW_ROWS = 1_000


@dataclass(repr=False, eq=False, kw_only=True)
class Network(Learner):
    """On a small table, the mean of three networks that each stop on other rows."""

    width: int
    depth: int
    penalty: float  # the weight of a Gaussian prior, so that it fades as rows are added
    rate: float
    steps: int  # updates on a table of 1,000 rows; larger tables get more

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> Self:
        X = X.astype(np.float32)
        y = y if self.classify else y.astype(np.float32)
        is_small = len(y) < _BAG_BELOW_ROWS
        folds = self._inner_folds(y, groups, parts=6 if is_small else 10, used=3 if is_small else 1)
        self.converged_ = True
        with warnings.catch_warnings():
            # Each stage ends by its number of epochs, on purpose.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.networks_ = [
                self._train(X, y, sample_weight, train, held_out, self.seed + member)
                for member, (train, held_out) in enumerate(folds)
            ]
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)
        return np.mean([self._output(network, X) for network in self.networks_], axis=0)

    def _train(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        train: np.ndarray,
        held_out: np.ndarray,
        seed: int,
    ) -> Any:
        batch = min(len(train), int(np.clip(len(train) // 8, 64, 256)))
        steps = self.steps * (len(train) / 1_000) ** 0.6
        network = (MLPClassifier if self.classify else MLPRegressor)(
            hidden_layer_sizes=(self.width,) * self.depth,
            # scikit-learn divides the penalty by the batch's size, not by the table's.
            alpha=self.penalty * batch / len(train),
            batch_size=batch,
            beta_2=0.99,
            max_iter=max(1, round(steps * batch / len(train) / _STAGES)),
            n_iter_no_change=10**6,
            warm_start=True,
            random_state=np.random.RandomState(seed),
        )
        best_loss, best_stage, best = np.inf, 0, network
        losses = []
        for stage in range(_STAGES):
            share = (1 + np.cos(np.pi * (stage + 0.5) / _STAGES)) / 2
            network.set_params(learning_rate_init=self.rate * share)
            network.fit(X[train], y[train], at(weights, train))
            for layer in network.coefs_:
                # Decayed weights would sink into subnormal floats, which are very slow.
                layer[np.abs(layer) < 1e-12] = 0.0
            loss = self._loss(
                y[held_out], self._output(network, X[held_out]), at(weights, held_out)
            )
            losses.append(loss)
            if loss < best_loss:
                best_loss, best_stage, best = loss, stage, copy.deepcopy(network)
            elif stage - best_stage >= _PATIENCE:
                break
        if best_stage == _STAGES - 1 and losses[-1] < _STILL_FALLING * losses[-_PATIENCE]:
            self.converged_ = False
        return best

    def _output(self, network: Any, X: np.ndarray) -> np.ndarray:
        return network.predict_proba(X) if self.classify else network.predict(X)
