"""The graph in memory, arranged for browsing. Only the tasks that have changed are read again."""

import math
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import fmean
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from pipelore.api.feature_index import FeatureIndex
from pipelore.api.search import Searchable
from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import Outcome, PipelineRecord, RunRecord, Stats, TableRecord
from pipelore.kg.views.outcome_table import leading_metric
from pipelore.metalearn.data.performance_matrix import regrets_of
from pipelore.metalearn.data.results_cache import SolvedTask, read_tasks
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.graph.suits import algorithm_regrets, algorithms_in
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.versions import FEATURE_NETWORK, VersionSummary, version_summaries
from pipelore.pipelines.catalog import shipped
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.registry import algorithm_of, describe, is_registered, required_kinds
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import loss_under

_USUAL_KINDS = {"numeric", "categorical"}


@dataclass(frozen=True, kw_only=True)
class TaskRow:
    id: str
    name: str
    table: str
    family: str
    problem: str
    rows: int | None
    columns: int | None
    patterns: list[str]
    outcomes: int
    sources: list[str]
    best_pipeline: str | None


@dataclass(frozen=True, kw_only=True)
class PipelineRow:
    id: str
    description: str
    algorithm: str | None
    runnable: bool
    tasks: int
    wins: int
    failures: int
    mean_regret: float | None
    regret_interval: tuple[float, float] | None  # 95%, with each family as one observation


class Standing(NamedTuple):
    """How an outcome compares with the others under its task and protocol."""

    pipeline: str
    status: str
    rank: int | None
    compared: int
    regret: float | None


class _Summary(NamedTuple):
    revision: str
    row: TaskRow
    standings: dict[str, Standing]  # by pipeline, under its commonest protocol
    sources: Counter[str]  # of outcomes; 0 for one that brought only a screening


def standings_of(
    solved: SolvedTask, metrics: Mapping[str, str] = MappingProxyType({})
) -> Iterator[tuple[Outcome, str, Standing]]:
    """Rank a task's outcomes within each protocol: the commonest protocol and the best first.

    `metrics` has those by which to rank some protocols, in place of the problem's default.
    """
    by_protocol = defaultdict(list)
    for outcome in solved.outcomes:
        by_protocol[outcome.protocol].append(outcome)
    for id, outcomes in sorted(by_protocol.items(), key=lambda entry: -len(entry[1])):
        protocol, fullest = solved.protocols[id], max(outcomes, key=lambda each: len(each.scores))
        metric = leading_metric(fullest, solved.task.problem, protocol)
        metric = metrics[id] if any(metrics.get(id) in each.scores for each in outcomes) else metric
        scores = (outcome.score(metric) for outcome in outcomes)
        losses = np.array(
            [np.nan if s is None else loss_under(protocol, metric, s) for s in scores]
        )
        ordered = np.sort(losses[~np.isnan(losses)])
        ranks, regrets = (
            (1 + np.searchsorted(ordered, losses)).tolist(),
            regrets_of(losses).tolist(),
        )
        for place in np.argsort(losses, kind="stable").tolist():
            outcome, regret = outcomes[place], regrets[place]
            rank = ranks[place] if ranks[place] <= len(ordered) else None
            rounded = None if math.isnan(regret) else round(regret, 3)
            standing = Standing(outcome.pipeline, outcome.status, rank, len(ordered), rounded)
            yield outcome, metric, standing


class GraphIndex:
    def __init__(self, knowledge_cache: KnowledgeCache) -> None:
        self._knowledge_cache = knowledge_cache
        self._lock = threading.Lock()
        self._view = View(knowledge_cache, "", {})

    def view(self) -> "View":
        """The graph as it is now."""
        store = self._knowledge_cache.store
        with self._lock:
            if (revision := store.revision()) != self._view.revision:
                revisions, known = store.task_revisions(), self._view.summaries
                kept = {
                    id: each for id, each in known.items() if revisions.get(id) == each.revision
                }
                screened = defaultdict(set)
                for screening in self._knowledge_cache.results().screenings:
                    screened[screening.task].add(screening.source)
                changed = read_tasks(store, revisions.keys() - kept.keys())
                for id, parts in groupby(changed, key=lambda solved: solved.task.id):
                    kept[id] = _summary(list(parts), screened[id], revisions[id])
                self._view = View(self._knowledge_cache, revision, kept)
            return self._view


class View:
    """The indexes of one revision of the graph. Each is built when it is first used."""

    def __init__(
        self, knowledge_cache: KnowledgeCache, revision: str, summaries: Mapping[str, _Summary]
    ) -> None:
        self.store, self._knowledge_cache = knowledge_cache.store, knowledge_cache
        self.revision, self.summaries = revision, summaries
        self.labels: dict[str, dict[str, str]] = {}  # of nodes, by kind and id
        self.searchable: dict[str, dict[Any, Searchable]] = {}  # likewise

    @cached_property
    def tasks(self) -> dict[str, TaskRow]:
        rows = (summary.row for summary in self.summaries.values())
        return {row.id: row for row in sorted(rows, key=lambda row: (row.name.casefold(), row.id))}

    @cached_property
    def family_names(self) -> dict[str, str]:
        """A family that was not named has a hash, and is called after the first of its tables."""
        names: dict[str, str] = {}
        for row in self.tasks.values():
            is_a_hash = re.fullmatch("[0-9a-f]{16}", row.family) and row.table in self.tables
            names.setdefault(row.family, self.tables[row.table].name if is_a_hash else row.family)
        return names

    @cached_property
    def searchable_tasks(self) -> dict[str, Searchable]:
        return {
            id: Searchable.of(row.name, id, [self.family_names[row.family], *row.patterns])
            for id, row in self.tasks.items()
        }

    @cached_property
    def searchable_pipelines(self) -> dict[str, Searchable]:
        return {
            id: Searchable.of(row.description, id, [row.algorithm or ""])
            for id, row in self.pipelines.items()
        }

    @cached_property
    def last_runs(self) -> dict[str, str]:
        """When each task that has a run last had one."""
        return {run.task: run.started for run in reversed(self.runs)}

    @cached_property
    def features(self) -> FeatureIndex:
        return FeatureIndex(self.store, self._knowledge_cache.results().screenings)

    @cached_property
    def tables(self) -> dict[str, TableRecord]:
        return {table.id: table for table in self.store.tables()}

    @cached_property
    def records(self) -> dict[str, PipelineRecord]:
        """The graph's pipelines, and the catalog's that no task has tried."""
        return {id: pipeline_record(each) for id, each in shipped().items()} | {
            record.id: record for record in self.store.pipelines()
        }

    @cached_property
    def untried_twins(self) -> dict[str, PipelineRecord]:
        """Enriched pipelines that the graph lacks. A run that wrote nothing may have tried one."""
        specs = (PipelineSpec(each.steps) for each in self.records.values())
        twins = (each.enriched for each in specs if is_registered(each))
        return {each.id: pipeline_record(each) for each in twins if each.id not in self.records}

    @cached_property
    def standings(self) -> dict[str, dict[str, Standing]]:
        """Each pipeline's rank and regret on each task that tried it."""
        found: dict[str, dict[str, Standing]] = {id: {} for id in self.records}
        for task, summary in self.summaries.items():
            for pipeline, standing in summary.standings.items():
                if pipeline in found:  # or else it was forgotten a moment ago
                    found[pipeline][task] = standing
        return found

    @cached_property
    def pipelines(self) -> dict[str, PipelineRow]:
        return {id: self.pipeline_row(each) for id, each in self.records.items()}

    @cached_property
    def tasks_by_pattern(self) -> dict[str, list[str]]:
        """The tasks that show each pattern."""
        found = defaultdict(list)
        for id, row in self.tasks.items():
            for pattern in row.patterns:
                found[pattern].append(id)
        return dict(found)

    @cached_property
    def algorithm_regrets(self) -> list[tuple[TaskResults, dict[str, float]]]:
        memory = self._knowledge_cache.results()
        known = algorithms_in(memory)
        return [(each, algorithm_regrets(each, known)) for each in memory.past_results]

    @cached_property
    def runs(self) -> list[RunRecord]:
        return sorted(self.store.runs(), key=lambda run: run.started, reverse=True)

    @cached_property
    def versions(self) -> list[VersionSummary]:
        return version_summaries(self.store)

    @cached_property
    def feature_versions(self) -> list[VersionSummary]:
        return version_summaries(self.store, FEATURE_NETWORK)

    @cached_property
    def stats(self) -> Stats:
        return self.store.stats()

    @cached_property
    def sources(self) -> dict[str, int]:
        counts = Counter(
            {r.source: 0 for r in self.records.values() if r.source and r.is_suggested}
        )
        for summary in self.summaries.values():
            counts.update(summary.sources)
        return dict(sorted(counts.items()))

    def pipeline_row(self, record: PipelineRecord) -> PipelineRow:
        spec, standings = PipelineSpec(record.steps), self.standings.get(record.id, {})
        runnable, regrets = is_registered(spec), defaultdict(list)
        for task, each in standings.items():
            if each.regret is not None:
                regrets[self.tasks[task].family].append(each.regret)
        return PipelineRow(
            id=record.id,
            description=_described(spec) if runnable else record.description,
            algorithm=algorithm_of(spec) if runnable or is_foreign(spec) else None,
            runnable=runnable,
            tasks=len(standings),
            wins=sum(each.rank == 1 and each.compared > 1 for each in standings.values()),
            failures=sum(each.status not in ("complete", "partial") for each in standings.values()),
            mean_regret=round(fmean(map(fmean, regrets.values())), 3) if regrets else None,
            regret_interval=_regret_interval(regrets),
        )

    def description(self, pipeline: str, kinds: set[str] | None = None) -> str:
        """Describe a pipeline, with only the steps for these `kinds` of column or the usual."""
        record = self.records.get(pipeline)
        if record is None:
            return pipeline
        if not self.pipelines[pipeline].runnable:
            return record.description
        return _described(PipelineSpec(record.steps), kinds)


def _described(pipeline: PipelineSpec, kinds: set[str] | None = None) -> str:
    return describe(pipeline, kinds or {*_USUAL_KINDS, *required_kinds(pipeline)})


def _summary(parts: list[SolvedTask], screened_by: set[str], revision: str) -> _Summary:
    """Summarise a task. Pipelore's own outcomes take priority over those of other tools."""
    parts.sort(key=lambda part: any(part.protocols[o.protocol].origin for o in part.outcomes[:1]))
    standings: dict[str, Standing] = {}
    for part in parts:
        for outcome, _, standing in standings_of(part):
            standings.setdefault(outcome.pipeline, standing)
    task, family = parts[0].task, parts[0].family
    sources = Counter(outcome.source for part in parts for outcome in part.outcomes)
    sources.update(dict.fromkeys(screened_by, 0))
    columns = len(task.features)
    if not columns and "log_columns" in task.profile:
        columns = round(math.exp(task.profile["log_columns"]))
    row = TaskRow(
        id=task.id,
        name=task.name,
        table=task.table,
        family=family,
        problem=task.problem,
        rows=task.rows or None,
        columns=columns or None,
        patterns=list(task.patterns),
        outcomes=sources.total(),
        sources=sorted(sources),
        best_pipeline=next((id for id, each in standings.items() if each.rank), None),
    )
    return _Summary(revision, row, standings, sources)


def _regret_interval(by_family: Mapping[str, list[float]]) -> tuple[float, float] | None:
    """Wilson's interval, which suits any mean of values from 0 to 1, however few they are."""
    if not (count := len(by_family)):
        return None
    mean, square = fmean(map(fmean, by_family.values())), 1.96**2
    centre = (mean + square / (2 * count)) / (1 + square / count)
    margin = math.sqrt(square * (mean * (1 - mean) + square / (4 * count)) / count) / (
        1 + square / count
    )
    return round(max(0.0, centre - margin), 3), round(min(1.0, centre + margin), 3)
