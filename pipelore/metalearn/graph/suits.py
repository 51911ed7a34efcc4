"""Estimate which algorithms do better or worse on tasks with each pattern (the SUITS edges)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from pipelore.kg.records import Suit
from pipelore.metalearn.data.performance_matrix import regrets_of
from pipelore.metalearn.data.results_cache import ResultsCache
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.profiles.patterns import PATTERNS
from pipelore.pipelines.registry import algorithm_of, is_registered

_FEWEST_FAMILIES = 5


def suits_in(cache: ResultsCache) -> Iterator[Suit]:
    """For each algorithm and pattern, compare its regret on tasks with and without the pattern.

    Each family is one observation, and the interval is Student's t.
    """
    past_results, algorithms, regrets = _relative_regrets(cache)
    family_of = np.unique([each.family for each in past_results], return_inverse=True)[1]
    sides = {
        # A task that lacks the pattern's field is on neither side.
        pattern.name: np.array(
            [
                (pattern.name in each.patterns, pattern.field in each.profile or not each.origin)
                for each in past_results
            ]
        )
        for pattern in sorted(PATTERNS)
    }
    for algorithm, own in zip(algorithms, regrets.T, strict=True):
        for pattern, facts in sides.items():
            shows, is_told = facts.T & ~np.isnan(own)
            within, outside = (
                _family_means(own[rows], family_of[rows]) for rows in (shows, is_told & ~shows)
            )
            if min(len(within), len(outside)) < _FEWEST_FAMILIES:
                continue
            lift, margin = _difference(outside, within)
            yield Suit(
                algorithm=algorithm,
                pattern=pattern,
                lift=round(lift, 3),
                interval=(round(lift - margin, 3), round(lift + margin, 3)),
                tasks=int(shows.sum()),
                families=len(within),
            )


def algorithm_regrets(task_results: TaskResults, algorithms: Mapping[str, str]) -> dict[str, float]:
    """Each algorithm's mean regret minus the task's mean regret. Empty unless several compare."""
    regrets = regrets_of(task_results.losses_by(None), task_results.pipelines).tolist()
    found = defaultdict(list)
    for id, regret in zip(task_results.pipelines, regrets, strict=True):
        algorithm = id if task_results.by_algorithm else algorithms.get(id)
        if algorithm and not math.isnan(regret):
            found[algorithm].append(regret)
    # Another tool's results are in the graph twice, and only those by algorithm hold them all.
    is_second_copy = task_results.origin and not task_results.by_algorithm
    if len(found) < 2 or is_second_copy or not task_results.is_evidence:
        return {}
    overall = sum(map(sum, found.values())) / sum(map(len, found.values()))
    return {algorithm: sum(own) / len(own) - overall for algorithm, own in found.items()}


def algorithms_in(cache: ResultsCache) -> dict[str, str]:
    """The algorithm of each registered pipeline, by pipeline id."""
    return {id: algorithm_of(spec) for id, spec in cache.pipelines.items() if is_registered(spec)}


def _relative_regrets(cache: ResultsCache) -> tuple[list[TaskResults], list[str], np.ndarray]:
    """[tasks, algorithms] regrets, centred within each origin, as each compares other pipelines."""
    known = algorithms_in(cache)
    pairs = [(e, found) for e in cache.past_results if (found := algorithm_regrets(e, known))]
    algorithms = sorted({name for _, found in pairs for name in found})
    rows = [[found.get(name, np.nan) for name in algorithms] for _, found in pairs]
    regrets = np.array(rows).reshape(len(pairs), len(algorithms))
    origins = np.array([task_results.origin or "" for task_results, _ in pairs])
    for origin in np.unique(origins):
        alike = origins == origin
        regrets[alike] -= np.ma.masked_invalid(regrets[alike]).mean(axis=0).filled(0)
    return [task_results for task_results, _ in pairs], algorithms, regrets


def _family_means(values: np.ndarray, family_of: np.ndarray) -> np.ndarray:
    sizes = np.bincount(family_of)
    return np.bincount(family_of, values)[sizes > 0] / sizes[sizes > 0]


def _difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The difference of the means, and half the width of its 95% interval."""
    from scipy.special import stdtrit

    error = np.sqrt(sum(side.var(ddof=1) / len(side) for side in (first, second)))
    quantile = stdtrit(min(len(first), len(second)) - 1, 0.975)
    return float(first.mean() - second.mean()), float(quantile * error)
