"""Probes (landmarking meta-features): quick fits whose losses show which models suit a task."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from sklearn.kernel_approximation import Nystroem

from pipelore.metalearn.profiles.sample import SEED, ProfileSample
from pipelore.pipelines.parts.kernel import Neighbours, typical_distance
from pipelore.pipelines.parts.learner import as_columns
from pipelore.pipelines.parts.linear import Ridge
from pipelore.tasks.metrics import METRICS

_CONTRASTS = (
    ("linear", "trees"),
    ("neighbours", "trees"),
    ("stumps", "trees"),
    ("kernel", "trees"),
    ("linear", "neighbours"),
    ("linear", "stumps"),
    ("linear", "kernel"),
)
_LANDMARKS = 150
_SMALLEST_LOSS = 1e-3


class Probes(NamedTuple):
    fields: dict[str, float]
    predictions: list[np.ndarray]  # of the linear probe and of the trees, for the validation rows


def probe(sample: ProfileSample) -> Probes:
    """Each probe's log loss ratio to a constant guess, and their differences at two scales."""
    metric = METRICS["log_loss" if sample.classify else "rmse"]
    logs: dict[str, float] = {}
    best: dict[str, np.ndarray] = {}
    for name, prediction in _predictions(sample):
        loss = np.log((metric.score(sample.validation.truth, prediction) or 0.0) + _SMALLEST_LOSS)
        if not loss > logs.get(name, np.inf):
            logs[name], best[name] = loss, prediction
    constant = logs.pop("constant")
    fields = {f"probe_{name}": min(loss - constant, 0.5) for name, loss in logs.items()}
    for first, second in _CONTRASTS:
        difference = logs[first] - logs[second]
        fields[f"probe_{first}_vs_{second}"] = np.tanh(3 * difference)
        fields[f"probe_{first}_vs_{second}_fine"] = np.tanh(12 * difference)
    return Probes(fields, [best["linear"], best["trees"]])


def _predictions(sample: ProfileSample) -> Iterator[tuple[str, np.ndarray]]:
    """Predictions for the validation rows. Of several under one name, the best counts."""
    X, truth, unseen = sample.train.X, sample.train.truth, sample.validation.X
    means = np.average(as_columns(truth.y, sample.classify), axis=0, weights=truth.weights)
    constant = np.tile(means, (len(unseen), 1))
    yield "constant", constant if sample.classify else constant[:, 0]

    def fitted(learner: Any, X: np.ndarray) -> Any:
        return learner.fit(X, truth.y, truth.weights)

    yield "linear", fitted(Ridge(classify=sample.classify), X).estimate(unseen)
    yield "neighbours", fitted(Neighbours(classify=sample.classify, power=2), X).estimate(unseen)
    kernel = Nystroem(
        gamma=0.7 / typical_distance(X) ** 2,
        n_components=min(_LANDMARKS, len(X)),
        random_state=SEED,
    )
    ridge = fitted(Ridge(classify=sample.classify), kernel.fit_transform(X))
    yield "kernel", ridge.estimate(kernel.transform(unseen))
    yield from _boosted(sample)


def _boosted(sample: ProfileSample) -> Iterator[tuple[str, np.ndarray]]:
    truth = sample.train.truth
    classes = int(truth.y.max()) + 1 if sample.classify else 0
    objective = {0: "regression", 2: "binary"}.get(classes, "multiclass")
    shared = {
        "objective": objective,
        "num_class": classes if objective == "multiclass" else 1,
        "min_data_in_leaf": int(np.clip(len(truth.y) // 20, 2, 10)),
        "lambda_l2": 1.0,
        "max_bin": 31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "seed": SEED,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(sample.train.X, truth.y, weight=truth.weights, params=shared)
    rounds = 32 if objective == "multiclass" else 64
    for name, leaves, rate in (("trees", 12, 0.15), ("stumps", 2, 0.5)):
        booster = lightgbm.train(shared | {"num_leaves": leaves, "eta": rate}, data, rounds)
        for used in (rounds // 8, rounds // 3, rounds):
            output = np.asarray(booster.predict(sample.validation.X, 0, used, num_threads=1))
            yield name, np.c_[1 - output, output] if objective == "binary" else output


def added_gain(targets: np.ndarray, others: Sequence[np.ndarray], own: np.ndarray) -> float:
    """The share of the error of the best linear blend of `others` that adding `own` removes."""

    def centred(values: np.ndarray) -> np.ndarray:
        return (values - values.mean(axis=0)).ravel()

    def error(predictions: Sequence[np.ndarray]) -> float:
        X = np.column_stack([np.zeros(targets.size), *map(centred, predictions)])
        return np.square(centred(targets) - X @ np.linalg.lstsq(X, centred(targets))[0]).sum()

    # One more weight removes about 1 / rows of the error by chance.
    by_chance = 2 / len(targets)
    return max(0.0, 1 - (error([*others, own]) + 1e-9) / (error(others) + 1e-9) - by_chance)
