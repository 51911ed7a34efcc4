"""Meta-learning episodes: a past task is treated as new, with a few of its outcomes revealed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pipelore.metalearn.data.meta_dataset import MetaTask
from pipelore.metalearn.data.performance_matrix import WELL_COVERED, PerformanceMatrix
from pipelore.metalearn.gnn.neighbourhood import finished_regrets, neighbourhood
from pipelore.metalearn.profiles.patterns import FOUND
from pipelore.metalearn.recommend.costs import Costs
from pipelore.metalearn.recommend.specialisation import kinds_required, suits_general_pipelines
from pipelore.pipelines.spec import PipelineSpec

_EPISODES_PER_BATCH = 24
_NEIGHBOURS_PER_BATCH = 400
# Tasks with text or pictures are few, and would otherwise teach the network almost nothing.
_LEAST_SPECIALISED_SHARE, _MOST_SPECIALISED_NEIGHBOURS = 0.15, 100
_REVEALED = (0, 0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 8, 16)

# Data augmentation: the share of the episodes, or of the pipelines, that each change affects.
_LISTED = 0.4  # the choices are made and not measured, as in a list of recommendations
_FAMILY_LEFT_IN = 0.1
_TWIN_SHOWN = 0.1
_FIELDS_MISSING = 0.05
_NEIGHBOURS_THINNED = 0.1
_PIPELINES_HIDDEN = 0.05


@dataclass(frozen=True)
class EpisodeBatch:
    inputs: dict[str, np.ndarray]
    regrets: np.ndarray  # [pipelines, episodes]; NaN where there is nothing to predict
    gains: np.ndarray
    failures: np.ndarray
    delays: np.ndarray


class Episodes:
    """Draws batches of training episodes from the meta-dataset."""

    def __init__(
        self, meta_tasks: Sequence[MetaTask], pipelines: Mapping[str, PipelineSpec]
    ) -> None:
        self.tasks = sorted({meta_task.task.id for meta_task in meta_tasks})
        self.pipelines = list(pipelines.values())
        fields = {field for meta_task in meta_tasks for field in meta_task.whole.profile}
        self.fields = sorted(field for field in fields if not field.startswith(FOUND))
        delays = Costs([meta_task.whole for meta_task in meta_tasks], pipelines).delays
        self.whole, self.first_fold, self.other_folds = (
            PerformanceMatrix.of(
                [getattr(c, view) for c in meta_tasks], self.fields, pipelines, delays=delays
            )
            for view in ("whole", "first_fold", "other_folds")
        )
        spreads = np.ma.masked_invalid(self.whole.profiles).std(axis=0)
        self.spreads: np.ndarray = np.maximum(np.ma.filled(spreads, 1.0), 0.05)
        # [tasks, special kinds] for which kinds of columns a task has tried specialised pipelines
        self._kinds = np.isfinite(self.whole.losses) @ kinds_required(self.pipelines)
        self._is_specialised = self._kinds.any(axis=1)
        self._is_general = np.array([suits_general_pipelines(t.whole.profile) for t in meta_tasks])

    def draw(self, random: np.random.Generator) -> EpisodeBatch:
        queries = random.choice(len(self.whole), _EPISODES_PER_BATCH, p=self._chances)
        answers = self.other_folds[queries]
        chosen = self._choices(answers, random)
        is_revealed = chosen & (random.random((len(queries), 1)) > _LISTED)
        is_missing = (random.random((len(queries), 1)) < _FIELDS_MISSING) & (
            random.random(answers.profiles.shape) < 0.5
        )
        new = replace(
            answers,
            profiles=np.where(is_missing, np.nan, answers.profiles),
            losses=np.where(is_revealed, answers.losses, np.nan),
        )
        past, hidden = self._past(queries, random)
        incumbent_regret = np.where(chosen, answers.regrets, 1.0).min(axis=1, keepdims=True)
        regrets = np.where(chosen, np.nan, finished_regrets(answers))
        inputs = neighbourhood(past, new, chosen, self.spreads, hidden)
        gains = np.maximum(incumbent_regret - regrets, 0)
        return EpisodeBatch(inputs, regrets.T, gains.T, answers.failures.T, answers.delays.T)

    @cached_property
    def _chances(self) -> np.ndarray:
        """Sampling probabilities: equal by family, and low for tasks that tried few pipelines.

        The best of a few pipelines is not the task's true best, so its regrets are poor targets.
        """
        measured = (~np.isnan(self.other_folds.regrets)).sum(axis=1)
        # There are fewer specialised pipelines to try.
        enough = np.where(self._is_specialised, WELL_COVERED / 3, WELL_COVERED)
        chances = np.minimum(measured / enough, 1) ** 4 / self.whole.family_sizes
        chances /= chances.sum()
        if 0 < (share := chances[self._is_specialised].sum()) < _LEAST_SPECIALISED_SHARE:
            others = (1 - _LEAST_SPECIALISED_SHARE) / (1 - share)
            chances *= np.where(self._is_specialised, _LEAST_SPECIALISED_SHARE / share, others)
        return chances

    @cached_property
    def _usual_regrets(self) -> np.ndarray:
        is_measured = ~np.isnan(self.whole.regrets)
        return (np.nansum(self.whole.regrets, axis=0) + 1) / (is_measured.sum(axis=0) + 1)

    def _choices(self, answers: PerformanceMatrix, random: np.random.Generator) -> np.ndarray:
        """Mark the pipelines as already chosen: mostly those that often do well, as in a run."""
        appeal = random.gumbel(size=answers.regrets.shape) - 6 * self._usual_regrets
        appeal[np.isnan(answers.regrets)] = -np.inf
        ranks = np.argsort(np.argsort(-appeal, axis=1), axis=1)
        return (ranks < random.choice(_REVEALED, (len(answers), 1))) & np.isfinite(appeal)

    def _past(
        self, queries: np.ndarray, random: np.random.Generator
    ) -> tuple[PerformanceMatrix, np.ndarray]:
        """Sample past tasks, add a twin for some episodes, and mask what each must not see."""
        order = random.permutation(len(self.whole))
        rows, rest = order[:_NEIGHBOURS_PER_BATCH], order[_NEIGHBOURS_PER_BATCH:]
        rows = np.r_[rows, rest[self._is_specialised[rest]][:_MOST_SPECIALISED_NEIGHBOURS]]
        others, new = self.whole[rows], self.whole[queries]
        is_same_family = others.families[:, None] == new.families
        is_same = others.subjects[:, None] == new.subjects
        hidden = is_same | (is_same_family & (random.random(len(new)) > _FAMILY_LEFT_IN))
        hidden |= ~self._bears_on(rows, queries, hidden)
        # A task's first fold simulates an earlier run on other rows of the same table.
        has_twin = (random.random(len(new)) < _TWIN_SHOWN) & (
            self.first_fold.losses[queries] != self.other_folds.losses[queries]
        ).any(axis=1, where=~np.isnan(new.losses))
        past = others + self.first_fold[queries[has_twin]]
        hidden = np.vstack([hidden, ~np.eye(len(new), dtype=bool)[has_twin]])

        is_thinned = random.random((len(past), 1)) < _NEIGHBOURS_THINNED
        is_cut = is_thinned & (random.random(past.losses.shape) < 0.8)
        is_cut |= random.random(past.losses.shape[1]) < _PIPELINES_HIDDEN
        losses, regrets = (np.where(is_cut, np.nan, each) for each in (past.losses, past.regrets))
        return replace(past, losses=losses, regrets=regrets), hidden

    def _bears_on(self, rows: np.ndarray, queries: np.ndarray, hidden: np.ndarray) -> np.ndarray:
        """[past, episodes] the set of past tasks that would rank each episode's pipelines."""
        is_alike = self._kinds[rows] @ self._kinds[queries].T
        has_alike = (is_alike & ~hidden).any(axis=0)
        return np.where(has_alike, is_alike, self._is_general[rows, None])
