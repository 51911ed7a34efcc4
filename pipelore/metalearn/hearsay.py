"""What the recommender keeps of results that another tool measured, however many they are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import structs

from pipelore.metalearn.experience import Experience
from pipelore.pipelines import foreign
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.registry import algorithm_of, operators
from pipelore.pipelines.spec import PipelineSpec

_BEST_KEPT = 3
_OTHERS_KEPT = 6


def digests_of(
    experience: Experience, pipelines: Mapping[str, PipelineSpec]
) -> Iterator[Experience]:
    """Pipelore's own results as they are. Of others, a few runnable ones and each algorithm's."""
    if experience.origin is None:
        yield experience
        return
    members, runnable = defaultdict(list), []
    for place, id in enumerate(experience.pipelines):
        pipeline = pipelines.get(id)
        if pipeline and pipeline.steps and pipeline.steps[-1].operator in operators():
            runnable.append(place)
        elif not (pipeline and foreign.is_foreign(pipeline)):
            continue
        members[algorithm_of(pipeline)].append(place)
    members.pop(foreign.UNKNOWN, None)
    if runnable or len(members) < 2:
        few = experience.keeping(_few(experience, np.array(runnable, dtype=int)))
        yield structs.replace(few, rivals=max(1, len(runnable)))
    if len(members) > 1:
        yield _by_algorithm(experience, dict(sorted(members.items())))


def _few(experience: Experience, places: np.ndarray) -> set[str]:
    """The best, and others from all along the ranking, which give their regret its scale."""
    ranked = places[np.argsort(experience.losses_by(None)[places], kind="stable")]
    if len(ranked) > _BEST_KEPT + _OTHERS_KEPT:
        others = np.linspace(_BEST_KEPT, len(ranked) - 1, _OTHERS_KEPT + 1)[1:].astype(int)
        ranked = ranked[np.r_[:_BEST_KEPT, others]]
    return {REFERENCE.id, *(experience.pipelines[place] for place in ranked)}


def _by_algorithm(experience: Experience, members: Mapping[str, list[int]]) -> Experience:
    """An algorithm is as good as its best pipeline, since the catalog's are well set too."""
    unknown = np.full(len(members), np.nan, np.float32)
    return structs.replace(
        experience,
        by_algorithm=True,
        rivals=len(members),
        pipelines=tuple(members),
        losses={
            metric: np.array([np.fmin.reduce(losses[places]) for places in members.values()])
            for metric, losses in experience.losses.items()
        },
        failed=unknown,
        fit_rows=unknown,
        fit_seconds=unknown,
        timed_out=unknown,
        blend_weights=unknown,
    )
