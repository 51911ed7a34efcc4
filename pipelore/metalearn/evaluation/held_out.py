"""Cross-validate the recommender and the baselines on held-out families of tasks.

The graph, the scalers and the training of each fold see nothing of its held-out families.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.metalearn.data.meta_dataset import (
    GIVEN_FOLD,
    MetaDataset,
    MetaTask,
    is_for_tuning,
    stable_uniform,
)
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.evaluation.measures import score_order
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.gnn.training import STEPS, train
from pipelore.pipelines.registry import algorithm_of
from pipelore.pipelines.spec import PipelineSpec

_RANDOM_ORDERS = 30
_HIDDEN_SHARE = 0.2

Scores = Iterator[tuple[MetaTask, str, dict[str, float]]]
# The key by which tasks are held out together, and the keys in each fold.
_Folds = tuple[Callable[[MetaTask], str], list[set[str]]]


@dataclass(frozen=True)
class _Fold:
    known: Sequence[MetaTask]
    unseen: Sequence[MetaTask]
    pipelines: Mapping[str, PipelineSpec]
    background: Sequence[TaskResults]
    seed: int
    steps: int

    def policies(
        self, meta_tasks: Sequence[MetaTask], trained_on: Mapping[str, PipelineSpec]
    ) -> Policies:
        version = train(meta_tasks, trained_on, self.seed, self.steps)
        return Policies(meta_tasks, self.pipelines, version, self.background)


def evaluate(
    dataset: MetaDataset,
    *,
    folds: int | None = 5,
    tuning: bool = False,
    seed: int = 0,
    steps: int = STEPS,
    on_progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Return a row of measures for each held-out task and method.

    With `folds=None`, the collection's own folds are used. Some of Pipelore's families are set
    aside for choosing the recommender's settings. `tuning` evaluates on those instead of the
    others, so that a setting is never chosen on a reported figure.
    """
    judged = [
        meta_task
        for meta_task in dataset.meta_tasks
        if meta_task.is_evaluable
        and (meta_task.is_external or is_for_tuning(meta_task.family) == tuning)
    ]
    unit, parts = _given_folds(judged) if folds is None else _family_folds(judged, folds)
    is_external = judged[0].is_external
    experiments = [_compare] if is_external else [_compare, _without_probes, _with_hidden_pipelines]
    rows: list[dict[str, Any]] = []
    for place, held_out in enumerate(parts):
        fold = _Fold(
            known=[
                meta_task for meta_task in dataset.meta_tasks if unit(meta_task) not in held_out
            ],
            unseen=[meta_task for meta_task in judged if unit(meta_task) in held_out],
            pipelines=dataset.pipelines,
            background=[each for each in dataset.background if each.family not in held_out],
            seed=seed + place,
            steps=steps,
        )
        for number, experiment in enumerate(experiments):
            if on_progress:
                on_progress(place * len(experiments) + number, len(parts) * len(experiments))
            for meta_task, method, measures in experiment(fold):
                rows.append(
                    _describe(meta_task) | {"family": unit(meta_task), "method": method} | measures
                )
    if on_progress:
        on_progress(1, 1)
    return pd.DataFrame(rows)


def _family_folds(judged: Sequence[MetaTask], folds: int) -> _Folds:
    families = sorted(
        {meta_task.family for meta_task in judged},
        key=lambda family: stable_uniform(family, "folds"),
    )
    if len(families) < folds:
        raise PipeloreError(
            f"Evaluating needs {folds} families with ten or more ingested outcomes on a task, and "
            f"there are {len(families)}. Solve some with `pipelore ingest tasks`."
        )
    return attrgetter("family"), [set(families[fold::folds]) for fold in range(folds)]


def _given_folds(judged: Sequence[MetaTask]) -> _Folds:
    tasks = defaultdict(set)
    for meta_task in judged:
        tasks[meta_task.task.provenance.get(GIVEN_FOLD)].add(meta_task.task.id)
    if None in tasks or len(tasks) < 2:
        raise PipeloreError(
            "--given-folds needs a graph that holds only an ASlib scenario with a cv.arff. "
            "Ingest it into a new graph with --no-starter."
        )
    return attrgetter("task.id"), [tasks[fold] for fold in sorted(tasks, key=str)]


def _describe(meta_task: MetaTask) -> dict[str, Any]:
    return {
        "task": meta_task.task.id,
        "rows": meta_task.task.rows,
        "target_basis": meta_task.task.provenance.get("target_basis"),
    }


def _compare(fold: _Fold) -> Scores:
    policies = fold.policies(fold.known, fold.pipelines)
    random = np.random.default_rng(fold.seed)
    for meta_task in fold.unseen:
        needing_a_profile = {
            "Pipelore": policies.network(meta_task),
            "Pipelore, as a list": policies.network(meta_task, sees_losses=False),
            "Trees on the profile": policies.trees(meta_task),
            "Nearest tasks": policies.nearest_tasks(meta_task),
        }
        static = {
            "Greedy portfolio": policies.portfolio(meta_task),
            "Single best": policies.single_best(meta_task),
        }
        if meta_task.is_external:
            static["Best in hindsight"] = iter(
                sorted(meta_task.losses, key=meta_task.losses.__getitem__)
            )
        else:
            needing_a_profile["Pipelore, by cost"] = policies.network(meta_task, by_cost=True)
            static |= {
                "Greedy portfolio, by cost": policies.portfolio(meta_task, by_cost=True),
                "Greedy portfolio, pooled": policies.portfolio(meta_task, pooled=True),
                "Without the graph": policies.default_order(meta_task),
            }
            yield meta_task, "Run time", {"within 2x": _share_of_times_right(meta_task, policies)}
            if meta_task.protocol.folds > 1:
                yield meta_task, "Noise", _noise_floor(meta_task, policies)
        for method, order in needing_a_profile.items():
            yield (
                meta_task,
                method,
                score_order(meta_task, order, meta_task.task.profile_seconds or 0.0),
            )
        for method, order in static.items():
            yield meta_task, method, score_order(meta_task, order)
        shuffles = (random.permutation(list(meta_task.regrets)) for _ in range(_RANDOM_ORDERS))
        by_chance = pd.DataFrame(score_order(meta_task, order) for order in shuffles)
        yield meta_task, "Random order", by_chance.mean().to_dict()


def _noise_floor(meta_task: MetaTask, policies: Policies) -> dict[str, float]:
    """Score an order by every pipeline's loss on the first fold, which only noise makes wrong."""
    first = dict(
        zip(meta_task.first_fold.pipelines, meta_task.first_fold.losses_by(None), strict=True)
    )
    order = sorted(meta_task.regrets, key=lambda id: np.nan_to_num(first[id], nan=np.inf))
    measured, static = (
        score_order(meta_task, order),
        score_order(meta_task, policies.portfolio(meta_task)),
    )
    return measured | {f"portfolio {name}": value for name, value in static.items()}


def _share_of_times_right(meta_task: MetaTask, policies: Policies) -> float:
    """The share of run times that are predicted within a factor of two."""
    expected = policies.recommender(meta_task).expected_seconds(meta_task.protocol)
    ratios = [
        meta_task.seconds[id] / expected[id]
        for id in meta_task.losses
        if meta_task.losses[id] < np.inf
    ]
    # A time-out is a miss if it came that late, and otherwise tells nothing.
    ratios += [r for id, late in meta_task.timed_out.items() if (r := late / expected[id]) > 2]
    return float(np.mean([0.5 <= ratio <= 2 for ratio in ratios]))


def _without_probes(fold: _Fold) -> Scores:
    policies = fold.policies(
        [meta_task.without_probes() for meta_task in fold.known], fold.pipelines
    )
    for meta_task in fold.unseen:
        yield (
            meta_task,
            "Without probes",
            score_order(meta_task, policies.network(meta_task.without_probes())),
        )


def _with_hidden_pipelines(fold: _Fold) -> Scores:
    """The squared error of the predicted regret of pipelines that no known task has tried."""
    pipelines, seed = fold.pipelines, fold.seed
    shown = {
        id: spec for id, spec in pipelines.items() if stable_uniform(id, f"{seed}") >= _HIDDEN_SHARE
    }
    policies = fold.policies([meta_task.keeping(shown) for meta_task in fold.known], shown)
    usual = dict(zip(pipelines, policies.mean_regrets, strict=True))
    algorithms = {id: algorithm_of(pipeline) for id, pipeline in pipelines.items()}
    for meta_task in fold.unseen:
        expected = policies.recommender(meta_task).score({}).regret
        guesses = []
        for id in meta_task.regrets.keys() - shown.keys():
            if same_algorithm := [each for each in shown if algorithms[each] == algorithms[id]]:
                means = (
                    np.mean([source[each] for each in same_algorithm])
                    for source in (usual, expected)
                )
                guesses.append(np.array([expected[id], *means]) - meta_task.regrets[id])
        if guesses:
            names = "by the network", "by its algorithm", "by its algorithm on similar tasks"
            errors = np.mean(np.square(guesses), axis=0).tolist()
            yield meta_task, "Hidden pipelines", dict(zip(names, errors, strict=True))
