"""Derive edges: SUITS from outcomes, HELPS from screenings, SIMILAR_TO from profiles."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pipelore.kg.matching.families import regroup
from pipelore.kg.starter import starter_model
from pipelore.kg.starter.view import StarterView
from pipelore.kg.store import Store
from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.gnn.inference import Scorer
from pipelore.metalearn.graph.helps import helps_in
from pipelore.metalearn.graph.suits import suits_in

SIMILAR_TASKS = 5
_PAIRS_AT_ONCE = 1_000_000


def derive(store: Store) -> None:
    """Bring the derived edges and the families up to date, writing only what has changed."""
    if isinstance(store, StarterView):
        return  # they are derived once the starter is in the graph
    regroup(store)
    cache = cached_results(store)
    if (suits := list(suits_in(cache))) != store.suits():
        store.set_suits(suits)
    if (helps := list(helps_in(cache.screenings))) != store.helps():
        store.set_helps(helps)
    if changed := _changed_similarities(cache.past_results, store.similar()):
        store.set_similar(changed)


def _changed_similarities(
    past_results: Sequence[TaskResults], stored: Mapping[str, Mapping[str, float]]
) -> dict[str, dict[str, float]]:
    """The SIMILAR_TO edges to rewrite. Only tasks that lack edges are compared with all others."""
    scorer = Scorer(starter_model())
    # A profile without even a size says too little to give a similarity.
    described = {each.task: each for each in past_results if "log_rows" in each.profile}
    ids, wanted = list(described), min(SIMILAR_TASKS, len(described) - 1)
    is_lacking = np.array([len(stored.get(id, {})) < wanted for id in ids], dtype=bool)
    if not is_lacking.any():
        return {}
    points, everyone = _points(list(described.values()), scorer), np.arange(len(ids))
    edges = {id: dict(stored.get(id, {})) for id in ids}
    for rows, among in ((is_lacking, everyone), (~is_lacking, everyone[is_lacking])):
        for row, other, weight in _nearest(points, everyone[rows], among, wanted):
            edges[ids[row]][ids[other]] = weight
    for id, found in edges.items():
        edges[id] = dict(sorted(found.items(), key=lambda edge: (-edge[1], edge[0]))[:wanted])
    return {id: found for id, found in edges.items() if found != stored.get(id, {})}


def _points(past_results: Sequence[TaskResults], scorer: Scorer) -> np.ndarray:
    """Profiles in units of the packaged network's distance. A missing field counts as zero."""
    profiles = PerformanceMatrix.of(past_results, scorer.version.profile_fields, {}).profiles
    weights = scorer.field_weights()
    points = np.nan_to_num(profiles / scorer.spreads) * weights / weights.sum()
    return points[:, np.ptp(points, axis=0) > 0]


def _nearest(
    points: np.ndarray, rows: np.ndarray, among: np.ndarray, count: int
) -> Iterator[tuple[int, int, float]]:
    from scipy.spatial.distance import cdist

    count, at_once = min(count, len(among)), max(1, _PAIRS_AT_ONCE // len(among))
    for start in range(0, len(rows), at_once):
        some = rows[start : start + at_once]
        distances = cdist(points[some], points[among], "cityblock")
        distances[some[:, None] == among] = np.inf
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        weights = np.exp(-np.take_along_axis(distances, nearest, axis=1)).round(4)
        for row, others, values in zip(some, among[nearest], weights.tolist(), strict=True):
            yield from ((row, o, w) for o, w in zip(others, values, strict=True) if o != row)
