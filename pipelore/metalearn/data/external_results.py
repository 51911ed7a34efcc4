"""Summarise the results that another tool measured on a task, so that their size is bounded."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import structs

from pipelore.metalearn.data.task_results import TaskResults
from pipelore.pipelines import foreign
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.registry import algorithm_of, operators
from pipelore.pipelines.spec import PipelineSpec

_BEST_KEPT = 3
_OTHERS_KEPT = 6


def summaries_of(
    task_results: TaskResults, pipelines: Mapping[str, PipelineSpec]
) -> Iterator[TaskResults]:
    """Yield Pipelore's own results unchanged, or up to two summaries of external ones.

    One summary has a few of the pipelines that can run here, and the other has a loss per
    algorithm.
    """
    if task_results.origin is None:
        yield task_results
        return
    members, runnable = defaultdict(list), []
    for place, id in enumerate(task_results.pipelines):
        pipeline = pipelines.get(id)
        if pipeline and pipeline.steps and pipeline.steps[-1].operator in operators():
            runnable.append(place)
        elif not (pipeline and foreign.is_foreign(pipeline)):
            continue
        members[algorithm_of(pipeline)].append(place)
    members.pop(foreign.UNKNOWN, None)
    if runnable or len(members) < 2:
        few = task_results.keeping(_few(task_results, np.array(runnable, dtype=int)))
        yield structs.replace(few, compared_count=max(1, len(runnable)))
    if len(members) > 1:
        yield _by_algorithm(task_results, dict(sorted(members.items())))


def _few(task_results: TaskResults, places: np.ndarray) -> set[str]:
    """The best pipelines, and others spread over the ranking so that regrets keep their scale."""
    ranked = places[np.argsort(task_results.losses_by(None)[places], kind="stable")]
    if len(ranked) > _BEST_KEPT + _OTHERS_KEPT:
        others = np.linspace(_BEST_KEPT, len(ranked) - 1, _OTHERS_KEPT + 1)[1:].astype(int)
        ranked = ranked[np.r_[:_BEST_KEPT, others]]
    return {REFERENCE.id, *(task_results.pipelines[place] for place in ranked)}


def _by_algorithm(task_results: TaskResults, members: Mapping[str, list[int]]) -> TaskResults:
    """Give each algorithm the loss of its best pipeline, as the catalog's are well tuned too."""
    unknown = np.full(len(members), np.nan, np.float32)
    source = next(iter(task_results.own_sources.values()), None)
    return structs.replace(
        task_results,
        by_algorithm=True,
        compared_count=len(members),
        pipelines=tuple(members),
        losses={
            metric: np.array([np.fmin.reduce(losses[places]) for places in members.values()])
            for metric, losses in task_results.losses.items()
        },
        failed=unknown,
        fit_rows=unknown,
        fit_seconds=unknown,
        timed_out=unknown,
        blend_weights=unknown,
        own_sources=dict.fromkeys(members, source) if source else {},
    )
