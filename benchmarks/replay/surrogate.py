"""Fit the prior of the tree search's surrogate to the recordings, and test it on held-out tasks.

The test shows a task's surrogate every second candidate, and has it rank the pipelines left.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, spearmanr
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import Ridge

from benchmarks.replay.candidates import candidates_in
from benchmarks.replay.collect import FOLDER
from benchmarks.replay.recording import recordings_in, snapshots_in
from pipelore.kg.starter import starter_model
from pipelore.metalearn.data.meta_dataset import is_for_tuning, read_meta_dataset
from pipelore.metalearn.graph.opening import open_graph
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.metalearn.recommend.surrogate import (
    PRIOR_FILE,
    SORTS,
    Features,
    Prior,
    Surrogate,
    features_of,
    log_regrets,
)
from pipelore.pipelines.spec import PipelineSpec

_PENALTY = 3.0
_WEIGHT_OF_A_CANDIDATE = 0.3  # beside a composition, as the candidates recur on every task
_NETWORK, _NETWORK_SCALE = "network", 10.0  # so that its weight is hardly penalised
_VARIANCES = {"local": 0.2, "additive": 0.03, "noise": 0.02}
_TASKS_FOR_THE_KERNEL, _FOLDS = 40, 5


@dataclass(frozen=True)
class Example:
    """One task's finished pipelines."""

    family: str
    kinds: set[str]
    pipelines: list[PipelineSpec]
    features: list[Features]
    logs: np.ndarray  # of their regrets
    regrets: np.ndarray  # as the network predicts them from their operators and settings
    is_composed: np.ndarray


def examples_in(folder: Path, graph: Path) -> Iterator[Example]:
    candidates, snapshots = {each.id: each for each in candidates_in(folder)}, snapshots_in(folder)
    with open_graph(graph) as store:
        meta_tasks, catalog, _ = read_meta_dataset(store)
    for recording in recordings_in(folder):
        facts, snapshot = recording.facts, snapshots[recording.facts.task]
        specs = candidates | {each.id: PipelineSpec(each.steps) for each in snapshot.pipelines}
        pipelines, [task] = [specs[id] for id in facts.pipelines], snapshot.tasks
        losses = np.average(recording.losses, 0, facts.part_rows)
        is_composed = np.array([id not in candidates for id in facts.pipelines])
        past = [each.whole for each in meta_tasks if each.family != facts.family]
        data = RecommenderData(past, catalog, starter_model())
        shown = np.flatnonzero(~is_composed)[::2]
        predict = Recommender(data, task, facts.family).regret_predictor(
            {facts.pipelines[at]: losses[at] for at in shown}
        )
        kinds = set(task.features.values())
        yield Example(
            facts.family,
            kinds,
            pipelines,
            [features_of(each, kinds) for each in pipelines],
            log_regrets(losses, losses[~is_composed]),
            predict([each.plain for each in pipelines]),
            is_composed,
        )


def with_its_mean(prior: Prior, examples: Sequence[Example]) -> Prior:
    """The `prior` with a mean that is a ridge regression on the `examples`."""
    rows = [
        {**features, _NETWORK: _NETWORK_SCALE * float(regret)}
        for each in examples
        for features, regret in zip(each.features, each.regrets, strict=True)
    ]
    is_composed = np.concatenate([each.is_composed for each in examples])
    ridge = Ridge(_PENALTY).fit(
        (vectoriser := DictVectorizer()).fit_transform(rows),
        np.concatenate([each.logs for each in examples]),
        np.where(is_composed, 1, _WEIGHT_OF_A_CANDIDATE),
    )
    effects = dict(zip(vectoriser.feature_names_, ridge.coef_.round(3).tolist(), strict=True))
    network = round(_NETWORK_SCALE * effects.pop(_NETWORK), 3)
    intercept = round(float(ridge.intercept_), 3)
    return msgspec.structs.replace(prior, intercept=intercept, network=network, effects=effects)


def fitted(examples: Sequence[Example]) -> Prior:
    """The mean by ridge regression, and then the kernel of the largest marginal likelihood."""
    start = Prior(intercept=0, network=0, effects={}, decay={}, **_VARIANCES)
    start, some = with_its_mean(start, examples), examples[:_TASKS_FOR_THE_KERNEL]
    residuals = [each.logs - start.mean(each.features, each.regrets) for each in some]

    def prior_of(values: np.ndarray) -> Prior:
        named = dict(zip([*SORTS, *_VARIANCES], values.tolist(), strict=True))
        return msgspec.structs.replace(start, decay={s: named.pop(s) for s in SORTS}, **named)

    def misfit(logs: np.ndarray) -> float:
        prior, total = prior_of(np.exp(logs)), 0.0
        for each, own in zip(some, residuals, strict=True):
            noise = prior.noise * np.eye(len(own))
            covariance = prior.covariance(each.features, each.features) + noise
            total -= multivariate_normal.logpdf(own, cov=covariance) / len(own)
        return total

    first = np.log([*[0.15] * len(SORTS), *_VARIANCES.values()])
    return prior_of(np.exp(minimize(misfit, first, options={"maxiter": 12}).x).round(4))


def correlations(example: Example, prior: Prior) -> dict[tuple[str, str], float]:
    """Each predictor's rank correlation with the regrets of the pipelines that were not shown."""
    regret_of = {p.plain.id: r for p, r in zip(example.pipelines, example.regrets, strict=True)}
    candidates = np.flatnonzero(~example.is_composed)
    surrogate = Surrogate(
        [(example.pipelines[at], example.logs[at]) for at in candidates[::2]],
        lambda pipelines: np.array([regret_of[each.id] for each in pipelines]),
        example.kinds,
        prior,
    )
    predictions = {
        "The network": example.regrets,
        "With the recorded effects": prior.mean(example.features, example.regrets),
        "With the task's trials too": surrogate.predict(example.pipelines)[0],
    }
    tested = {"Random compositions": example.is_composed, "Other candidates": candidates[1::2]}
    return {
        (name, sort): spearmanr(predicted[rows], example.logs[rows]).statistic
        for name, predicted in predictions.items()
        for sort, rows in tested.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a file for a graph with the starter alone")
    parser.add_argument("--recordings", type=Path, default=FOLDER)
    parser.add_argument("--out", type=Path, default=PRIOR_FILE)
    parser.add_argument("--tuning", action="store_true")
    given = parser.parse_args()
    examples = list(examples_in(given.recordings, given.graph))
    examples.sort(key=lambda each: not is_for_tuning(each.family))  # the kernel is fitted on those
    prior = fitted(examples)
    given.out.write_bytes(msgspec.json.format(msgspec.json.encode(prior), indent=1) + b"\n")
    judged = [each for each in examples if is_for_tuning(each.family) == given.tuning]
    rows: list[dict[tuple[str, str], float]] = []
    for fold in range(_FOLDS):
        held_out = {each.family for each in judged[fold::_FOLDS]}
        blind = with_its_mean(prior, [each for each in examples if each.family not in held_out])
        rows += map(partial(correlations, prior=blind), judged[fold::_FOLDS])
    print(pd.DataFrame(rows).mean().round(2).to_string())
    print(f"Mean rank correlations on {len(rows)} families.")


if __name__ == "__main__":
    main()
