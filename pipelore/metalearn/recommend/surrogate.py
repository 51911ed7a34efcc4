"""Predict an untried pipeline's regret from a run's own trials, by a Gaussian process.

Its prior mean is linear in the network's predicted regret and in the pipeline's operators and
settings. Its kernel decays with the number of those in which two pipelines differ.
`benchmarks.replay.surrogate` fits both to the recorded tasks.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from pipelore.metalearn.recommend.recommender import RegretPredictor
from pipelore.pipelines.registry import active_steps, algorithm_of, operators
from pipelore.pipelines.spec import PipelineSpec, Step

PRIOR_FILE = Path(__file__).with_name("surrogate-prior.json")
SORTS = ("algorithm", "model", "model setting", "step", "step setting")
_OFFSET, _LOWEST, _HIGHEST = 0.3, -0.15, 3.0  # of a regret, before its logarithm is taken
_SHARED = 0.3  # the variance of a shift of all logarithms, as each run has its own scale
_REGRET_OF_A_CONTENDER = 0.3  # up to which a pipeline of another algorithm adds to a blend

Features = Mapping[str, float]  # by "sort: name"


class Prior(msgspec.Struct, frozen=True, kw_only=True):
    intercept: float
    network: float  # the weight of the network's predicted regret
    effects: dict[str, float]  # by feature
    decay: dict[str, float]  # of the kernel, for each sort of feature in which two pipelines differ
    local: float  # the variance that decays
    additive: float  # the variance of a step's effect on one task, whatever the model
    noise: float

    def mean(self, features: Sequence[Features], regrets: np.ndarray) -> np.ndarray:
        effects = [sum(self.effects.get(k, 0.0) * v for k, v in each.items()) for each in features]
        return self.intercept + self.network * regrets + np.array(effects)

    def covariance(self, rows: Sequence[Features], columns: Sequence[Features]) -> np.ndarray:
        place_of = {name: at for at, name in enumerate(sorted({*()}.union(*rows, *columns)))}
        matrix = np.zeros((len(rows) + len(columns), len(place_of)))
        for row, each in zip(matrix, [*rows, *columns], strict=True):
            row[[place_of[name] for name in each]] = list(each.values())
        left, right = matrix[: len(rows)], matrix[len(rows) :]
        sorts = [name.partition(":")[0] for name in place_of]
        decay, is_step = np.array([*map(self.decay.get, sorts)]), np.equal(sorts, "step")
        local = self.local * np.exp(-cdist(left * decay, right * decay, "cityblock"))
        return local + self.additive * (left * is_step) @ right.T + _SHARED

    def variance(self, features: Sequence[Features]) -> np.ndarray:
        steps = [sum(name.startswith("step:") for name in each) for each in features]
        return self.local + self.additive * np.array(steps) + _SHARED


@cache
def packaged_prior() -> Prior:
    return msgspec.json.decode(PRIOR_FILE.read_bytes(), type=Prior)


class Surrogate:
    """The posterior of pipelines' log regrets on a table with columns of some `kinds`."""

    def __init__(
        self,
        measured: Sequence[tuple[PipelineSpec, float]],
        predict_regret: RegretPredictor,
        kinds: Collection[str],
        prior: Prior | None = None,
    ) -> None:
        """`measured` are pipelines with their log regrets, and there must be one at least."""
        self._predict_regret, self._kinds = predict_regret, kinds
        self._prior = prior = prior or packaged_prior()
        pipelines, logs = zip(*measured, strict=True)
        self._features, mean = self._before_any_trial(pipelines)
        covariance = prior.covariance(self._features, self._features)
        self._factor = cho_factor(covariance + prior.noise * np.eye(len(logs)))
        self._weights = cho_solve(self._factor, np.array(logs) - mean)
        self._bars: dict[str, float] = {}
        denoised = np.array(logs) - prior.noise * self._weights  # their posterior mean
        for pipeline, log in zip(pipelines, denoised, strict=True):
            self._bars[algorithm_of(pipeline)] = min(log, self._bar(pipeline))

    def predict(self, pipelines: Sequence[PipelineSpec]) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each one's log regret."""
        features, mean = self._before_any_trial(pipelines)
        shared = self._prior.covariance(features, self._features)
        explained = (shared * cho_solve(self._factor, shared.T).T).sum(axis=1)
        variance = np.maximum(self._prior.variance(features) - explained, 1e-9)
        return mean + shared @ self._weights, np.sqrt(variance)

    def expected_improvement(self, pipelines: Sequence[PipelineSpec]) -> np.ndarray:
        """Over the best trial of each one's own algorithm, as a blend takes from several."""
        mean, deviation = self.predict(pipelines)
        lead = (np.array([*map(self._bar, pipelines)]) - mean) / deviation
        return deviation * (lead * ndtr(lead) + np.exp(-(lead**2) / 2) / np.sqrt(2 * np.pi))

    def _bar(self, pipeline: PipelineSpec) -> float:
        return self._bars.get(algorithm_of(pipeline), math.log(_REGRET_OF_A_CONTENDER + _OFFSET))

    def _before_any_trial(
        self, pipelines: Sequence[PipelineSpec]
    ) -> tuple[list[Features], np.ndarray]:
        features = [features_of(each, self._kinds) for each in pipelines]
        regrets = self._predict_regret([each.plain for each in pipelines])
        return features, self._prior.mean(features, regrets)


def log_regrets(losses: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    """Logarithms of regrets that run from the best loss to the median, of all or `among` some.

    Unlike the network's, they tell poor pipelines apart, and stretch the differences of good ones.
    """
    scale = losses if among is None else among
    scale = scale[np.isfinite(scale)]
    best, par = (scale.min(), np.median(scale)) if len(scale) else (0.0, 1.0)
    regrets = (losses - best) / max(par - best, 1e-6 * abs(par), 1e-30)
    return np.log(regrets.clip(_LOWEST, _HIGHEST) + _OFFSET)


def features_of(pipeline: PipelineSpec, kinds: Collection[str]) -> Features:
    """Its algorithm, and the operators and settings that act on columns of these `kinds`."""
    features = {f"algorithm: {algorithm_of(pipeline)}": 1.0}
    for step in active_steps(pipeline, kinds):
        sort = "model" if step is pipeline.steps[-1] else "step"
        features[f"{sort}: {step.operator}"] = 1.0
        features |= {f"{sort} setting: {step.operator} {k}": v for k, v in _settings_of(step)}
    return features


def _settings_of(step: Step) -> Iterator[tuple[str, float]]:
    """A number passes those values of its range that lie between the usual one and it."""
    known = operators()[step.operator]
    for name, value in known.changed(step).items():
        choices = known.ranges.get(name, ())
        numbers = [each for each in choices if type(each) in (int, float)]
        if len(numbers) < 2 or not isinstance(value, int | float):
            yield f"{name} {value}", 1.0
            continue
        usual, *others = map(float, numbers)  # type: ignore[arg-type]
        for each in others:
            if usual < each <= value or value <= each < usual:
                yield f"{name} {each:g}", 2 / len(numbers)
