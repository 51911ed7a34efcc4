"""The meta-dataset: past tasks with each pipeline's regret, to train and evaluate the network."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from pipelore.identity import content_id
from pipelore.kg.records import Outcome, TaskRecord
from pipelore.kg.store import Store
from pipelore.metalearn.data.external_results import summaries_of
from pipelore.metalearn.data.performance_matrix import regrets_of
from pipelore.metalearn.data.results_cache import SolvedTask, read_tasks
from pipelore.metalearn.data.task_results import ALL_FOLDS, TaskResults, results_of
from pipelore.metalearn.profiles.patterns import LEAKY
from pipelore.metalearn.recommend.discoveries import unproven
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.registry import is_registered
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import Protocol

GIVEN_FOLD = "fold"  # in the provenance of a task whose collection has folds of its own

# The probes were validated within the first fold, so the targets come from the others.
_FIRST_FOLD, _OTHER_FOLDS = slice(1), slice(1, None)
_CLOSE = 1.02
_TUNING_SHARE, RESERVED_SHARE = 0.3, 0.15
_FEWEST_COMPARED = 10
_FEWEST_COMPARED_EXTERNAL = 5
_ENOUGH_FAMILIES = 30
_MOST_EXTERNAL_PIPELINES = 500


@dataclass(frozen=True, kw_only=True)
class MetaTask:
    """One past task, with the losses and regrets that a recommender is scored against.

    They are by pipeline, under the task's most common protocol and its leading metric.
    """

    task: TaskRecord
    family: str
    protocol: Protocol
    whole: TaskResults
    first_fold: TaskResults
    other_folds: TaskResults
    losses: dict[str, float]
    regrets: dict[str, float]
    seconds: dict[str, float]
    timed_out: dict[str, float]  # after how many seconds
    close: frozenset[str]  # within 2% of the best loss
    near_best: frozenset[str]  # close, or within one standard error of the best over the folds

    @property
    def is_external(self) -> bool:
        return self.protocol.origin is not None

    @property
    def is_evaluable(self) -> bool:
        """Whether it compares enough pipelines, on rows that the probes did not see.

        Of Pipelore's protocols, only those of ingestion keep the probes' rows apart.
        """
        if self.is_external:
            return len(self.regrets) >= _FEWEST_COMPARED_EXTERNAL
        protocol = self.protocol
        folds = (3,) if protocol.scheme == "time" else (1, 3)
        is_apart = protocol.folds in folds and (protocol.seed, protocol.rows) == (0, self.task.rows)
        return is_apart and not protocol.cv and len(self.regrets) >= _FEWEST_COMPARED

    def without_probes(self) -> Self:
        """The task without its probe fields, and without patterns, as several depend on them."""
        profile = {f: value for f, value in self.task.profile.items() if not f.startswith("probe_")}
        return replace(
            self,
            task=structs.replace(self.task, profile=profile, patterns=()),
            whole=structs.replace(self.whole, profile=profile, patterns=()),
            first_fold=structs.replace(self.first_fold, profile=profile, patterns=()),
            other_folds=structs.replace(self.other_folds, profile=profile, patterns=()),
        )

    def keeping(self, pipelines: Collection[str]) -> Self:
        """The task with the results of these pipelines only."""
        return replace(
            self,
            whole=self.whole.keeping(pipelines),
            first_fold=self.first_fold.keeping(pipelines),
            other_folds=self.other_folds.keeping(pipelines),
        )


class MetaDataset(NamedTuple):
    meta_tasks: list[MetaTask]
    pipelines: dict[str, PipelineSpec]
    background: list[TaskResults]  # external results, used as evidence but never as targets


def read_meta_dataset(store: Store) -> MetaDataset:
    """Read the tasks that Pipelore measured or, if those are too few, the external ones."""
    stored = {record.id: PipelineSpec(record.steps) for record in store.pipelines()}
    registered = {id for id, pipeline in stored.items() if is_registered(pipeline)}
    own, external = [], []
    background: list[TaskResults] = []
    for solved in read_tasks(store, store.task_revisions()):
        if not solved.outcomes or LEAKY in solved.task.patterns or solved.restricted_to is not None:
            continue
        if solved.protocols[solved.outcomes[0].protocol].origin is None:
            own.append(solved)
        else:
            external.append(solved)
            background += summaries_of(solved.task_results(), stored)
    families = len({solved.family for solved in own})
    if families >= min(_ENOUGH_FAMILIES, len({solved.family for solved in external})):
        tried = {outcome.pipeline for solved in own for outcome in solved.outcomes}
        tried = {id for id in tried if not stored[id].is_enriched}
        tried -= unproven([*(solved.task_results() for solved in own), *background])
        pipelines = {id: stored[id] for id in sorted(tried & registered)}
        return MetaDataset([_meta_task(solved, pipelines) for solved in own], pipelines, background)
    counts = Counter(outcome.pipeline for solved in external for outcome in solved.outcomes)
    usable = (id for id, _ in counts.most_common() if id in registered or is_foreign(stored[id]))
    pipelines = {id: stored[id] for id in sorted(islice(usable, _MOST_EXTERNAL_PIPELINES))}
    return MetaDataset([_meta_task(solved, pipelines) for solved in external], pipelines, [])


def stable_uniform(name: str, purpose: str) -> float:
    """Hash `name` to a number from 0 to 1, for splits that are the same on every machine."""
    return int(content_id(purpose, name), 16) / 16**16


def is_for_tuning(family: str) -> bool:
    """Whether this family is set aside for choosing settings, and left out of reported figures."""
    return stable_uniform(family, "tuning") < _TUNING_SHARE


def is_reserved(family: str) -> bool:
    """Whether no version ever trains on this family, so that it is fair to old and new alike."""
    return stable_uniform(family, "reserved") < RESERVED_SHARE


def _meta_task(solved: SolvedTask, pipelines: Collection[str]) -> MetaTask:
    task, family, protocols = solved.task, solved.family, solved.protocols
    outcomes = [each for each in solved.outcomes if protocols[each.protocol].case is None]
    outcomes = [each for each in outcomes if not each.enriches] or outcomes
    [(commonest, _)] = Counter(outcome.protocol for outcome in outcomes).most_common(1)
    asked = {o.pipeline: o for o in outcomes if o.protocol == commonest and o.pipeline in pipelines}
    protocol, whole = protocols[commonest], solved.task_results()
    # Another tool's folds have nothing to do with the probes' rows.
    folds = ALL_FOLDS if protocol.origin else _OTHER_FOLDS
    answers = results_of(task, family, asked.values(), protocols, folds)
    measured = answers.losses_by(None)
    regrets = dict(zip(answers.pipelines, regrets_of(measured), strict=True))
    regrets = {id: float(regret) for id, regret in regrets.items() if not np.isnan(regret)}
    losses = {id: float(measured[answers.pipelines.index(id)]) for id in regrets}
    best = min(losses.values(), default=0.0)
    close = frozenset(id for id, loss in losses.items() if loss <= _CLOSE * best)
    return MetaTask(
        task=task,
        family=family,
        protocol=protocol,
        whole=whole,
        first_fold=whole if protocol.origin else solved.task_results(_FIRST_FOLD),
        other_folds=whole if protocol.origin else solved.task_results(_OTHER_FOLDS),
        losses=losses,
        regrets=regrets,
        seconds={id: asked[id].seconds for id in regrets},
        timed_out={id: each.seconds for id, each in asked.items() if each.status == "timeout"},
        close=close,
        near_best=close | _within_an_error(next(iter(answers.losses), ""), losses, asked, folds),
    )


def _within_an_error(
    metric: str, losses: Mapping[str, float], outcomes: Mapping[str, Outcome], folds: slice
) -> set[str]:
    """The pipelines whose paired difference from the best is within one standard error."""
    by_fold = {
        id: np.array(outcomes[id].scores[metric][folds], dtype=float)
        for id, loss in losses.items()
        if np.isfinite(loss)
    }
    best = min(by_fold, key=losses.__getitem__, default=None)
    if best is None or np.isfinite(by_fold[best]).sum() < 2:
        return set()
    differences = np.ma.masked_invalid(np.array(list(by_fold.values())) - by_fold[best])
    errors = differences.std(axis=1, ddof=1) / np.sqrt(differences.count(axis=1))
    is_near = (abs(differences.mean(axis=1)) <= errors).filled(False)
    return set(compress(by_fold, is_near))
