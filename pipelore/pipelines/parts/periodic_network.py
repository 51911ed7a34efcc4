"""A multi-layer perceptron on periodic embeddings of the numbers, trained in NumPy.

It follows Gorishniy et al. (2022) for the embeddings, and RealMLP (Holzmüller et al., 2024) for
the scaling layer and the learning rates. Arrays have a column for each row of the table.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from pipelore.pipelines.parts.learner import as_columns
from pipelore.pipelines.parts.network import STAGES, Network, batch_and_steps

_WAVES, _EMBEDDING_SIZE, _MOST_EMBEDDED = 12, 3, 300
# Factors on the learning rate.
_RATE_OF_EMBEDDINGS, _RATE_OF_SCALES, _RATE_OF_BIASES = 0.1, 6.0, 0.1
_WARM_UP, _SHARE_AVERAGED = 0.03, 0.02  # of the steps
_ROWS_IN_A_PASS = 1_024


class PeriodicLayers(NamedTuple):
    """The network's parameters: three for the embeddings, the scales, and two for each layer."""

    embedded: np.ndarray  # the places of the columns that have an embedding
    parameters: list[np.ndarray]

    def inputs(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The angles and their cosines, each [embedded, waves, rows], and the unscaled inputs."""
        frequencies, phases, mixing = self.parameters[:3]
        angles = frequencies * X[self.embedded, None] + phases
        waves = np.cos(angles)
        return angles, waves, np.vstack([X, (mixing @ waves).reshape(-1, X.shape[1])])

    def forward(
        self, inputs: np.ndarray, masks: Iterator[np.ndarray] | None = None
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each layer's input and then the output. With dropout `masks`, also the SiLUs' slopes."""
        scales, *dense = self.parameters[3:]
        values, slopes = [inputs * scales], []
        for weights, biases in zip(dense[:-2:2], dense[1:-2:2], strict=True):
            sums = weights @ values[-1] + biases
            gates = np.tanh(sums / 2) / 2 + 0.5
            values.append(sums * gates)
            if masks:
                slopes.append((gates + values[-1] * (1 - gates)) * (mask := next(masks)))
                values[-1] *= mask
        return [*values, dense[-2] @ values[-1] + dense[-1]], slopes

    def outputs(self, X: np.ndarray) -> np.ndarray:
        """The logits or the value, as [rows, outputs] for rows that are [rows, columns]."""
        parts = np.split(X, range(_ROWS_IN_A_PASS, len(X), _ROWS_IN_A_PASS))
        return np.hstack([self.forward(self.inputs(each.T)[2])[0][-1] for each in parts]).T

    def gradients(
        self, X: np.ndarray, errors_of: Any, masks: Iterator[np.ndarray]
    ) -> list[np.ndarray]:
        """Backpropagation. `errors_of` gives the loss's gradient for the network's output."""
        angles, waves, inputs = self.inputs(X)
        (*values, output), slopes = self.forward(inputs, masks)
        errors, of_dense = errors_of(output), list[np.ndarray]()
        for layer in reversed(range(len(values))):
            of_dense[:0] = errors @ values[layer].T, errors.sum(axis=1, keepdims=True)
            errors = self.parameters[4 + 2 * layer].T @ errors
            if layer:
                errors *= slopes[layer - 1]
        mixing, scales = self.parameters[2:4]
        of_embeddings = (errors * scales)[len(X) :].reshape(-1, _EMBEDDING_SIZE, X.shape[1])
        of_angles = (-mixing.mT @ of_embeddings) * np.sin(angles)
        return [
            of_angles @ X[self.embedded, :, None],
            of_angles.sum(axis=2, keepdims=True),
            of_embeddings @ waves.mT,
            (errors * inputs).sum(axis=1, keepdims=True),
            *of_dense,
        ]


@dataclass(repr=False, eq=False, kw_only=True)
class PeriodicNetwork(Network):
    """Trained by AdamW with a cosine schedule. `penalty` is the weight decay."""

    frequency: float  # the spread of the embeddings' first frequencies
    dropout: float

    def _stages(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, seed: int
    ) -> Iterator[PeriodicLayers]:
        return self.stages_for(X, as_columns(y, self.classify), weights, seed)

    def stages_for(
        self, X: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, seed: int
    ) -> Iterator[PeriodicLayers]:
        """A moving average of the parameters, after each stage. Classes' targets may be soft."""
        random, targets = np.random.default_rng(seed), targets.astype(np.float32)
        batch, steps = batch_and_steps(len(X), self.steps)
        per_stage = math.ceil(steps / STAGES)
        shares = np.ones(len(X)) if weights is None else weights / weights.mean()
        shares = (shares / batch).astype(np.float32)
        layers, rates = self._initial(X, targets.shape[1], random)
        optimiser = _AdamW(layers.parameters, rates, self.rate, self.penalty, per_stage * STAGES)
        masks = _dropout_masks((self.width, batch), self.dropout, random)
        for step, rows in enumerate(_batches(len(X), batch, random), start=1):

            def errors_of(output: np.ndarray, rows: np.ndarray = rows) -> np.ndarray:
                errors = (softmax(output, axis=0) if self.classify else output) - targets[rows].T
                return (np.tanh(10 * errors) if self.absolute else errors) * shares[rows]

            optimiser.step(layers.gradients(np.ascontiguousarray(X[rows].T), errors_of, masks))
            if step % per_stage == 0:
                yield PeriodicLayers(layers.embedded, optimiser.averages)
            if step == per_stage * STAGES:
                return

    def _output(self, network: PeriodicLayers, X: np.ndarray) -> np.ndarray:
        outputs = network.outputs(X)
        return softmax(outputs.astype(float), axis=1) if self.classify else outputs[:, 0]

    def _initial(
        self, X: np.ndarray, outputs: int, random: np.random.Generator
    ) -> tuple[PeriodicLayers, list[float]]:
        """Random parameters, and the factor on the learning rate of each.

        Each unit starts with a variance of one on the data, and bends among the rows.
        """
        sample = X[random.permutation(len(X))[:_ROWS_IN_A_PASS]].T
        embedded = np.flatnonzero([len(np.unique(column)) > 2 for column in sample])
        count = len(embedded := embedded[:_MOST_EMBEDDED])
        parameters = [
            random.normal(0, 2 * np.pi * self.frequency, (count, _WAVES, 1)),
            random.uniform(-np.pi, np.pi, (count, _WAVES, 1)),
            random.uniform(-1, 1, (count, _EMBEDDING_SIZE, _WAVES)) / _WAVES**0.5,
            np.ones((len(sample) + count * _EMBEDDING_SIZE, 1)),
        ]
        rates = [2 * np.pi * _RATE_OF_EMBEDDINGS, *[_RATE_OF_EMBEDDINGS] * 2, _RATE_OF_SCALES]
        values = PeriodicLayers(embedded, parameters).inputs(sample)[2]
        for _ in range(self.depth):
            weights = random.normal(size=(self.width, len(values)))
            weights /= (weights @ values).std(axis=1, keepdims=True).clip(min=1)
            sums = weights @ values
            some = random.integers(sums.shape[1], size=(self.width, 5))
            biases = -np.take_along_axis(sums, some, axis=1).mean(axis=1, keepdims=True)
            parameters += weights, biases
            rates += len(values) ** -0.5, _RATE_OF_BIASES
            values = np.maximum(sums + biases, 0)
        parameters += np.zeros((outputs, len(values))), np.zeros((outputs, 1))
        rates += len(values) ** -0.5, _RATE_OF_BIASES
        return PeriodicLayers(embedded, [each.astype(np.float32) for each in parameters]), rates


class _AdamW:
    """Changes `parameters` in place, and keeps their exponential moving averages."""

    def __init__(
        self,
        parameters: list[np.ndarray],
        factors: list[float],
        rate: float,
        decay: float,
        steps: int,
    ) -> None:
        self.averages = [each.copy() for each in parameters]
        moments = [np.zeros((2, *each.shape), np.float32) for each in parameters]
        self._states = list(zip(parameters, self.averages, moments, factors, strict=True))
        self._rate, self._decay, self._steps, self._done = rate, decay, steps, 0

    def step(self, gradients: list[np.ndarray]) -> None:
        self._done += 1
        done = self._done / self._steps
        rate = self._rate * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        unbiased = math.sqrt(1 - 0.95**self._done) / (1 - 0.9**self._done)
        newest = 1 / min(self._done, 1 + _SHARE_AVERAGED * self._steps)
        for state, gradient in zip(self._states, gradients, strict=True):
            values, average, (mean, square), factor = state
            mean += 0.1 * (gradient - mean)
            square += 0.05 * (gradient * gradient - square)
            values *= 1 - rate * self._decay
            values -= rate * factor * unbiased * mean / (np.sqrt(square) + 1e-8)
            average += newest * (values - average)


def _batches(rows: int, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from random.permutation(rows)[: rows - rows % size].reshape(-1, size)


def _dropout_masks(
    shape: tuple[int, int], dropout: float, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Windows on one long random array, which are far cheaper than new random numbers."""
    size = math.prod(shape)
    kept = (random.random(4 * size) >= dropout).astype(np.float32) / (1 - dropout)
    while True:
        yield kept[(start := random.integers(3 * size)) : start + size].reshape(shape)
