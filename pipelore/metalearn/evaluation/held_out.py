"""Judge the learner on whole families to which the graph, the scalers and training are blind."""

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
    lot,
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
_Folds = tuple[
    Callable[[MetaTask], str], list[set[str]]
]  # what is held out together, and the folds


@dataclass(frozen=True)
class _Fold:
    known: Sequence[MetaTask]
    unseen: Sequence[MetaTask]
    pipelines: Mapping[str, PipelineSpec]
    background: Sequence[TaskResults]
    seed: int
    steps: int

    def policies(
        self, cases: Sequence[MetaTask], trained_on: Mapping[str, PipelineSpec]
    ) -> Policies:
        version = train(cases, trained_on, self.seed, self.steps)
        return Policies(cases, self.pipelines, version, self.background)


def evaluate(
    book: MetaDataset,
    *,
    folds: int | None = 5,
    tuning: bool = False,
    seed: int = 0,
    steps: int = STEPS,
    on_progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """A row of measures for each judged task and method. No `folds` means the collection's own.

    Some of Pipelore's families are set aside for choosing the learner's settings. Either those are
    judged, with `tuning`, or the others, so a setting is never chosen on a figure that is reported.
    """
    judged = [
        case
        for case in book.cases
        if case.can_judge and (case.is_outside or is_for_tuning(case.family) == tuning)
    ]
    unit, parts = _given_folds(judged) if folds is None else _family_folds(judged, folds)
    is_outside = judged[0].is_outside
    experiments = [_compare] if is_outside else [_compare, _without_probes, _with_hidden_pipelines]
    rows: list[dict[str, Any]] = []
    for place, held_out in enumerate(parts):
        fold = _Fold(
            known=[case for case in book.cases if unit(case) not in held_out],
            unseen=[case for case in judged if unit(case) in held_out],
            pipelines=book.pipelines,
            background=[each for each in book.background if each.family not in held_out],
            seed=seed + place,
            steps=steps,
        )
        for number, experiment in enumerate(experiments):
            if on_progress:
                on_progress(place * len(experiments) + number, len(parts) * len(experiments))
            for case, method, measures in experiment(fold):
                rows.append(_describe(case) | {"family": unit(case), "method": method} | measures)
    if on_progress:
        on_progress(1, 1)
    return pd.DataFrame(rows)


def _family_folds(judged: Sequence[MetaTask], folds: int) -> _Folds:
    families = sorted({case.family for case in judged}, key=lambda family: lot(family, "folds"))
    if len(families) < folds:
        raise PipeloreError(
            f"Evaluating needs {folds} families with ten or more ingested outcomes on a task, and "
            f"there are {len(families)}. Solve some with `pipelore ingest tasks`."
        )
    return attrgetter("family"), [set(families[fold::folds]) for fold in range(folds)]


def _given_folds(judged: Sequence[MetaTask]) -> _Folds:
    tasks = defaultdict(set)
    for case in judged:
        tasks[case.task.provenance.get(GIVEN_FOLD)].add(case.task.id)
    if None in tasks or len(tasks) < 2:
        raise PipeloreError(
            "--given-folds needs a graph that holds only an ASlib scenario with a cv.arff. "
            "Ingest it into a new graph with --no-starter."
        )
    return attrgetter("task.id"), [tasks[fold] for fold in sorted(tasks, key=str)]


def _describe(case: MetaTask) -> dict[str, Any]:
    return {
        "task": case.task.id,
        "rows": case.task.rows,
        "target_basis": case.task.provenance.get("target_basis"),
    }


def _compare(fold: _Fold) -> Scores:
    policies = fold.policies(fold.known, fold.pipelines)
    random = np.random.default_rng(fold.seed)
    for case in fold.unseen:
        needing_a_profile = {
            "Pipelore": policies.network(case),
            "Pipelore, as a list": policies.network(case, sees_losses=False),
            "Trees on the profile": policies.trees(case),
            "Nearest tasks": policies.nearest_tasks(case),
        }
        static = {
            "Greedy portfolio": policies.portfolio(case),
            "Single best": policies.single_best(case),
        }
        if case.is_outside:
            static["Best in hindsight"] = iter(sorted(case.losses, key=case.losses.__getitem__))
        else:
            needing_a_profile["Pipelore, by cost"] = policies.network(case, by_cost=True)
            static |= {
                "Greedy portfolio, by cost": policies.portfolio(case, by_cost=True),
                "Greedy portfolio, pooled": policies.portfolio(case, pooled=True),
                "Without the graph": policies.default_order(case),
            }
            yield case, "Run time", {"within 2x": _share_of_times_right(case, policies)}
            if case.protocol.folds > 1:
                yield case, "Noise", _with_one_fold_of_each(case, policies)
        for method, order in needing_a_profile.items():
            yield case, method, score_order(case, order, case.task.profile_seconds or 0.0)
        for method, order in static.items():
            yield case, method, score_order(case, order)
        shuffles = (random.permutation(list(case.regrets)) for _ in range(_RANDOM_ORDERS))
        by_chance = pd.DataFrame(score_order(case, order) for order in shuffles)
        yield case, "Random order", by_chance.mean().to_dict()


def _with_one_fold_of_each(case: MetaTask, policies: Policies) -> dict[str, float]:
    """What is left of the regret even after measuring everything, on the rows that probes get."""
    first = dict(zip(case.first_fold.pipelines, case.first_fold.losses_by(None), strict=True))
    order = sorted(case.regrets, key=lambda id: np.nan_to_num(first[id], nan=np.inf))
    measured, static = score_order(case, order), score_order(case, policies.portfolio(case))
    return measured | {f"portfolio {name}": value for name, value in static.items()}


def _share_of_times_right(case: MetaTask, policies: Policies) -> float:
    expected = policies.recommender(case).expected_seconds(case.protocol)
    ratios = [case.seconds[id] / expected[id] for id in case.losses if case.losses[id] < np.inf]
    # A time-out is a miss if it came that late, and otherwise tells nothing.
    ratios += [r for id, late in case.timed_out.items() if (r := late / expected[id]) > 2]
    return float(np.mean([0.5 <= ratio <= 2 for ratio in ratios]))


def _without_probes(fold: _Fold) -> Scores:
    policies = fold.policies([case.without_probes() for case in fold.known], fold.pipelines)
    for case in fold.unseen:
        yield case, "Without probes", score_order(case, policies.network(case.without_probes()))


def _with_hidden_pipelines(fold: _Fold) -> Scores:
    """The squared error of the regret expected of pipelines that no known task has tried."""
    pipelines, seed = fold.pipelines, fold.seed
    shown = {id: spec for id, spec in pipelines.items() if lot(id, f"{seed}") >= _HIDDEN_SHARE}
    policies = fold.policies([case.keeping(shown) for case in fold.known], shown)
    usual = dict(zip(pipelines, policies.mean_regrets, strict=True))
    algorithms = {id: algorithm_of(pipeline) for id, pipeline in pipelines.items()}
    for case in fold.unseen:
        expected = policies.recommender(case).score({}).regret
        guesses = []
        for id in case.regrets.keys() - shown.keys():
            if kin := [each for each in shown if algorithms[each] == algorithms[id]]:
                means = (np.mean([source[each] for each in kin]) for source in (usual, expected))
                guesses.append(np.array([expected[id], *means]) - case.regrets[id])
        if guesses:
            names = "by the network", "by its algorithm", "by its algorithm on similar tasks"
            errors = np.mean(np.square(guesses), axis=0).tolist()
            yield case, "Hidden pipelines", dict(zip(names, errors, strict=True))
