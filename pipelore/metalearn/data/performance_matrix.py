"""The performance matrix: tasks by pipelines, with the tasks' profiles and patterns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from pipelore.metalearn.data.task_results import FAILED, TaskResults, profiles_of
from pipelore.metalearn.profiles.patterns import PATTERNS
from pipelore.pipelines.catalog import REFERENCE, shipped
from pipelore.pipelines.foreign import algorithms_covered_by
from pipelore.pipelines.registry import algorithm_of, required_kinds
from pipelore.pipelines.spec import PipelineSpec

# With fewer outcomes than this, a task has probably tried recommended pipelines alone.
WELL_COVERED = 24

# The best of three random pipelines of the catalog has a regret of about a half.
_PRIOR_COUNT = 3
# General pipelines can be so far behind on text or pictures that all others would look alike.
_WIDEST_AMONG_SPECIALISED = 1.3
_REFERENCE = REFERENCE.id
# On the starter's median task, the best pipeline has this share of the reference's loss.
_USUAL_BEST = 0.91
_MOST_YARDSTICKS = 2


@dataclass(frozen=True)
class PerformanceMatrix:
    """Arrays with a row per task. NaN marks a missing profile field or an untried pipeline."""

    families: np.ndarray  # [tasks]
    subjects: np.ndarray  # [tasks] equal for tasks that predict the same thing in one family
    compared_count: np.ndarray  # [tasks] pipelines compared; zero unless external
    profiles: np.ndarray  # [tasks, fields]
    patterns: np.ndarray  # [tasks, patterns]
    losses: np.ndarray  # [tasks, pipelines]
    regrets: np.ndarray  # [tasks, pipelines]
    failures: np.ndarray  # [tasks, pipelines]
    delays: np.ndarray  # [tasks, pipelines] log of the seconds taken over those expected

    @classmethod
    def of(
        cls,
        past_results: Sequence[TaskResults],
        profile_fields: Sequence[str],
        pipelines: Mapping[str, PipelineSpec],
        metric: str | None = None,
        delays: Sequence[np.ndarray] = (),
    ) -> Self:
        """Build the matrices by `metric` where it was measured, and else by the leading metric."""
        count = len(past_results)
        column_of = {id: column for column, id in enumerate(pipelines)}
        specialised = {id for id, pipeline in pipelines.items() if required_kinds(pipeline)}
        columns_of, catalogued = defaultdict(list), shipped().keys()
        for column, pipeline in enumerate(pipelines.values()):
            columns_of[algorithm_of(pipeline)].append(column)
        # A spare last column takes the pipelines that were not asked for.
        matrices = np.full((4, count, len(pipelines) + 1), np.nan, np.float32)
        losses, regrets, failures, delayed = matrices
        for row, each in enumerate(past_results):
            measured = each.losses_by(metric)
            if each.by_algorithm:
                columns, values = _spread(each.pipelines, measured, columns_of)
                losses[row, columns], regrets[row, columns] = values
                continue
            columns = np.fromiter(map(column_of.get, each.pipelines, repeat(-1)), int)
            losses[row][columns] = measured
            is_won_by_specialised = (
                bool(specialised) and _winner(each.pipelines, measured) in specialised
            )
            widest = _WIDEST_AMONG_SPECIALISED if is_won_by_specialised else np.inf
            if _has_only_yardsticks(each, measured, catalogued):
                regrets[row][columns] = _regrets_by_the_reference(measured, each.pipelines)
            else:
                regrets[row][columns] = regrets_of(measured, each.pipelines, widest)
            failures[row][columns] = each.failed
            delayed[row][columns] = delays[row] if delays else np.nan
        patterns = np.zeros((count, len(PATTERNS) + 1), np.float32)
        place_of = {pattern.name: place for place, pattern in enumerate(PATTERNS)}
        for shown, each in zip(patterns, past_results, strict=True):
            for name in each.patterns:
                shown[place_of.get(name, -1)] = 1
        return cls(
            np.array([each.family for each in past_results], dtype=str),
            np.array([_subject(each) for each in past_results], dtype=str),
            np.array([each.compared_count for each in past_results], dtype=int),
            profiles_of(past_results, dict.fromkeys(profile_fields, np.nan)).astype(np.float32),
            patterns[:, :-1],
            *matrices[:, :, :-1],
        )

    @property
    def is_external(self) -> np.ndarray:
        return self.compared_count > 0

    def shrink_external(self) -> Self:
        """Shrink the regrets of external rows towards 1, the more the fewer were compared.

        The best of a few pipelines is no better than the best of so many drawn at random.
        """
        count = self.compared_count
        share = np.where(self.is_external, count / (count + _PRIOR_COUNT), 1)
        return replace(self, regrets=(1 - (1 - self.regrets) * share[:, None]).astype(np.float32))

    def as_twins(self, rows: np.ndarray, task: Self) -> Self:
        """Give the masked `rows` the family and subject of the one `task`."""
        families = np.where(rows, task.families[0], self.families)
        subjects = np.where(rows, task.subjects[0], self.subjects)
        return replace(self, families=families, subjects=subjects)

    @cached_property
    def family_sizes(self) -> np.ndarray:
        """For each task, the number of tasks in its family. External ones are counted apart."""
        groups = 2 * np.unique(self.families, return_inverse=True)[1] + self.is_external
        return np.bincount(groups)[groups]

    def __len__(self) -> int:
        return len(self.families)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def regrets_of(
    losses: np.ndarray, pipelines: Sequence[str] = (), widest: float = np.inf
) -> np.ndarray:
    """Normalised regret: `(loss - best) / (median - best)`, clipped to 0..1.

    It is NaN if fewer than two pipelines finished. If few of the given `pipelines` did, the
    reference pipeline's loss replaces the median when it is larger. A loss of `widest` times the
    best one has regret 1 in any case.
    """
    finite = np.sort(losses[np.isfinite(losses)])
    if len(finite) < 2:
        return np.where(losses == FAILED, 1.0, np.nan)
    best, par = finite[0], (finite[len(finite) // 2] + finite[(len(finite) - 1) // 2]) / 2
    if len(finite) < WELL_COVERED and _REFERENCE in pipelines:
        # A run tries mostly good pipelines, so their median understates a typical loss.
        reference = losses[pipelines.index(_REFERENCE)]
        par = max(par, reference) if np.isfinite(reference) else par
    par = min(par, widest * best) if best > 0 else par
    return ((losses - best) / max(par - best, 1e-6 * par, 1e-30)).clip(0, 1)


def _has_only_yardsticks(each: TaskResults, losses: np.ndarray, catalogued: Set[str]) -> bool:
    """Whether ingested pipelines were compared with the reference, but hardly with the catalog."""
    if not each.own_sources or "run" in each.own_sources.values():
        return False
    finished = {id for id, loss in zip(each.pipelines, losses, strict=True) if 0 < loss < FAILED}
    yardsticks = finished & catalogued
    return (
        _REFERENCE in yardsticks and len(yardsticks) <= _MOST_YARDSTICKS and finished > yardsticks
    )


def _regrets_by_the_reference(losses: np.ndarray, pipelines: Sequence[str]) -> np.ndarray:
    """Regret 0 takes the usual lead over the reference: the best of a poor search is not good."""
    reference = losses[pipelines.index(_REFERENCE)]
    best = min(np.nanmin(losses), _USUAL_BEST * reference)
    return np.clip((losses - best) / (reference - best), 0, 1)


def _winner(pipelines: Sequence[str], losses: np.ndarray) -> str | None:
    return pipelines[int(np.nanargmin(losses))] if np.isfinite(losses).any() else None


def _spread(
    algorithms: Sequence[str], losses: np.ndarray, columns_of: Mapping[str, list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Map losses by algorithm to pipeline columns. Returns the columns, and losses and regrets."""
    place_of: dict[int, int] = {}
    # An algorithm's own result overrides that of a broader one, such as "boosting".
    for place, algorithm in sorted(
        enumerate(algorithms), key=lambda e: -len(algorithms_covered_by(e[1]))
    ):
        for name in algorithms_covered_by(algorithm):
            place_of |= dict.fromkeys(columns_of.get(name, ()), place)
    used, positions = np.unique(np.fromiter(place_of.values(), np.intp), return_inverse=True)
    values = np.array([losses[used], regrets_of(losses[used])])
    return np.array(list(place_of), int), values[:, positions]


def _subject(task_results: TaskResults) -> str:
    """A key that tasks share if they predict the same known target in the same family."""
    target = task_results.target.casefold() or task_results.task
    return "\n".join([task_results.family, target, task_results.problem])
