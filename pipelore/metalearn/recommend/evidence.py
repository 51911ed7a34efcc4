"""Cite the past tasks behind a recommendation."""

from dataclasses import dataclass

import numpy as np

from pipelore.metalearn.recommend.past_tasks import PastTasks
from pipelore.metalearn.recommend.recommender import PipelineScores, Recommender

_MOST_EVIDENCE = 5


@dataclass(frozen=True)
class Evidence:
    """A past task that supports a recommendation, with the pipeline's rank there."""

    task: str
    name: str
    weight: float  # its share of the gain that past tasks predict
    rank: int  # of the pipeline among those that the task compared
    compared: int
    shared_patterns: tuple[str, ...]
    by_algorithm: bool  # whether the rank is its algorithm's, among another tool's results


def evidence_for(
    recommender: Recommender, predicted: PipelineScores, pipeline: str
) -> tuple[Evidence, ...]:
    """The past tasks that contribute most to the pipeline's expected improvement."""
    support, past = recommender.support(predicted, pipeline), recommender.past_tasks
    strongest = np.argsort(-support, kind="stable")[:_MOST_EVIDENCE]
    return tuple(
        _cite(past, row, pipeline, float(support[row] / support.sum()))
        for row in strongest
        if support[row] > 0
    )


def _cite(past: PastTasks, row: int, pipeline: str, weight: float) -> Evidence:
    results, losses = past.results[row], past.performance.losses[row]
    others = np.unique(losses) if results.by_algorithm else losses
    return Evidence(
        task=results.task,
        name=results.name,
        weight=float(f"{weight:.3g}"),
        rank=1 + int((others < losses[past.pipelines.index(pipeline)]).sum()),
        compared=int(np.isfinite(others).sum()),
        shared_patterns=tuple(p for p in past.task.patterns if p in results.patterns),
        by_algorithm=results.by_algorithm,
    )
