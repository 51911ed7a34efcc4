"""Select the pipelines that runs composed or tuned and that are recommended beside the catalog."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from pipelore.metalearn.data.results_cache import ResultsCache
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.pipelines.catalog import catalog, shipped
from pipelore.pipelines.registry import can_run, required_kinds
from pipelore.pipelines.spec import PipelineSpec

_MOST_DISCOVERIES = 200
_PLACES = 3
# A pipeline's merit is the sum of its weights in blends, and this much for each place.
_MERIT_OF_A_PLACE = 0.2
_LEAST_MERIT = 0.05  # the least weight in a blend


def unproven(past_results: Sequence[TaskResults]) -> set[str]:
    """The ids of composed pipelines that have not done well enough to be recommended.

    A pipeline earns merit by ranking among a task's best or by its weight in the ensemble. Every
    run composes more, so only those with the most merit are kept, and recommending does not slow
    down.
    """
    catalogued = frozenset(shipped())
    merits: Counter[str] = Counter()
    for each in past_results:
        if each.origin is None and not catalogued.issuperset(each.pipelines):
            earned = np.fmax(each.blend_weights, 0)
            losses = each.losses_by(None)
            best = np.argsort(losses, kind="stable")[:_PLACES]
            earned[best[np.isfinite(losses[best])]] += _MERIT_OF_A_PLACE
            earned *= each.is_evidence
            merits.update(dict(zip(each.pipelines, earned.tolist(), strict=True)))
    composed = [(id, merit) for id, merit in merits.most_common() if id not in catalogued]
    proven = {id for id, merit in composed[:_MOST_DISCOVERIES] if merit >= _LEAST_MERIT}
    from_elsewhere = (each.pipelines for each in past_results if each.origin)
    return {id for id, _ in composed}.difference(proven, *from_elsewhere)


def runnable(
    problem: str, cache: ResultsCache, kinds: Collection[str] = ()
) -> dict[str, PipelineSpec]:
    """The catalog in its default order, and then the graph's other pipelines that can run here.

    Specialised pipelines are among them if the table has the `kinds` of columns that they require.
    """
    own = {pipeline.id: pipeline for pipeline in catalog(problem, kinds)}
    settled = own.keys() | unproven(cache.past_results)
    others = {
        id: spec for id, spec in cache.pipelines.items() if id not in settled and spec.id == id
    }
    return own | {
        id: spec
        for id, spec in others.items()
        if can_run(spec, problem) and not spec.is_enriched and required_kinds(spec).issubset(kinds)
    }
