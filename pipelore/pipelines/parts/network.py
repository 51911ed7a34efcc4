"""A multi-layer perceptron with a falling learning rate, stopped on held-out loss."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from pipelore.pipelines.parts.learner import Learner, at, probabilities_of, repeat_by_weight
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION
from pipelore.tasks.inner_folds import is_ordered

STAGES = 12
_PATIENCE = 5
_STILL_FALLING = 0.97
_BAG_BELOW_ROWS = 1_000


@dataclass(repr=False, eq=False, kw_only=True)
class Network(Learner):
    """A multi-layer perceptron. On a small table, the mean of three that stop on different rows."""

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
        times: np.ndarray | None = None,
    ) -> Self:
        X = X.astype(np.float32)
        y = y if self.classify else y.astype(np.float32)
        members = members_for(len(y))
        used = 1 if is_ordered(times) else members
        folds = self._inner_folds(y, groups, times, parts=6 if members > 1 else 10, used=used)
        self.converged_ = True
        with warnings.catch_warnings():
            # Each stage ends by its number of epochs, on purpose.
            warnings.simplefilter("ignore", ConvergenceWarning)
            stopped = [
                self._stopped(X, y, sample_weight, train, held_out, self.seed + member)
                for member, (train, held_out) in enumerate(folds)
            ]
            self.networks_ = [network for network, _ in stopped]
            self.stages_ = 1 + float(np.mean([stage for _, stage in stopped]))
            if is_ordered(times):
                # The latest rows chose when to stop, but they also say most about what comes next.
                stages = (self._stages(X, y, sample_weight, self.seed + n) for n in range(members))
                self.networks_ = [next(islice(each, stopped[0][1], None)) for each in stages]
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        X = X.astype(np.float32)
        return np.mean([self._output(network, X) for network in self.networks_], axis=0)

    def _stopped(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        train: np.ndarray,
        held_out: np.ndarray,
        seed: int,
    ) -> tuple[Any, int]:
        """The network that does best on the `held_out` rows, and its stage."""
        best_loss, best_stage, best = np.inf, 0, None
        losses = []
        for stage, network in enumerate(self._stages(X[train], y[train], at(weights, train), seed)):
            loss = self._loss(
                y[held_out], self._output(network, X[held_out]), at(weights, held_out)
            )
            losses.append(loss)
            if best is None or loss < best_loss:
                best_loss, best_stage, best = loss, stage, copy.deepcopy(network)
            elif stage - best_stage >= _PATIENCE:
                break
        if best_stage == STAGES - 1 and losses[-1] < _STILL_FALLING * losses[-_PATIENCE]:
            self.converged_ = False
        return best, best_stage

    def _stages(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, seed: int
    ) -> Iterator[Any]:
        """One network, after each stage of its training."""
        batch, steps = batch_and_steps(len(y), self.steps)
        # scikit-learn divides the penalty by the batch's size, not by the table's.
        alpha = self.penalty * batch / len(y)
        if weights is not None and SKLEARN_VERSION < (1, 7):  # whose networks take no weights
            rows = repeat_by_weight(weights)
            X, y, weights = X[rows], y[rows], None
        weighted = {} if weights is None else {"sample_weight": weights}
        network = (MLPClassifier if self.classify else MLPRegressor)(
            hidden_layer_sizes=(self.width,) * self.depth,
            alpha=alpha,
            batch_size=batch,
            beta_2=0.99,
            max_iter=max(1, round(steps * batch / len(y) / STAGES)),
            n_iter_no_change=10**6,
            warm_start=True,
            random_state=np.random.RandomState(seed),
        )
        for stage in range(STAGES):
            share = (1 + np.cos(np.pi * (stage + 0.5) / STAGES)) / 2
            network.set_params(learning_rate_init=self.rate * share)
            network.fit(X, y, **weighted)
            for layer in network.coefs_:
                # Decayed weights would sink into subnormal floats, which are very slow.
                layer[np.abs(layer) < 1e-12] = 0.0
            yield network

    def _output(self, network: Any, X: np.ndarray) -> np.ndarray:
        """Its forward pass. scikit-learn's own takes longer to check one row than to predict it."""
        *hidden, (weights, biases) = zip(network.coefs_, network.intercepts_, strict=True)
        for own_weights, own_biases in hidden:
            X = np.maximum(X @ own_weights + own_biases, 0)
        output = X @ weights + biases
        return probabilities_of(output) if self.classify else output[:, 0]


def members_for(rows: int) -> int:
    return 3 if rows < _BAG_BELOW_ROWS else 1


def batch_and_steps(rows: int, steps_for_1000_rows: int) -> tuple[int, float]:
    batch = min(rows, int(np.clip(rows // 8, 64, 256)))
    return batch, steps_for_1000_rows * (rows / 1_000) ** 0.6
