"""Gather a task's outside pipelines, and measure the best of them beside Pipelore's own."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import chain, zip_longest

from pipelore.errors import counted
from pipelore.ingest.measuring.choice import distinct_best
from pipelore.ingest.measuring.comparison import Claim, Contest
from pipelore.ingest.measuring.measurer import Measurer, is_wanted, usual_splits
from pipelore.ingest.report import Comparison
from pipelore.ingest.source import ExternalResult, LiveEstimator
from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import Outcome, PipelineRecord, TableRecord, TaskRecord
from pipelore.kg.store import Store
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for_profile
from pipelore.pipelines.catalog import REFERENCE, shipped
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import can_run, describe, fits
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import Protocol, loss_under
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

DEFAULT_BUDGET = 120.0  # CPU seconds for each task
_SHARE_FOR_THE_RECOMMENDED = 0.25


class Measurement:
    def __init__(self, task: Task, store: Store, source: str, budget: float | None) -> None:
        self.task, self._store, self._source = task, store, source
        self._budget = DEFAULT_BUDGET if budget is None else budget
        self._kinds = {column.kind for column in task.columns}
        self._rankings: list[list[PipelineRecord]] = []  # what to measure of each
        self._objects: dict[str, LiveEstimator] = {}
        self._claims: dict[str, Claim] = {}
        self._recommended: PipelineSpec | None = None
        self._troubles: list[str] = []

    @cached_property
    def splits(self) -> Splits:
        return usual_splits(self.task)

    def prepare(self, table: TableRecord, record: TaskRecord) -> None:
        """Choose the recommended pipeline, while the graph does not yet hold the new results."""
        if not self._budget:
            return
        if tried := self._own_outcomes():
            best = min(tried, key=lambda each: self._loss(each.score(self.task.metric.name)))
            self._recommended = shipped()[best.pipeline]
            return
        cache, catalog_only = KnowledgeCache(self._store), Restrictions(catalog_only=True)
        context = context_for_profile(
            cache, record, table, self.task.metric, self.splits.protocol, catalog_only
        )
        most = _SHARE_FOR_THE_RECOMMENDED * min(self._budget, DEFAULT_BUDGET)
        affordable = [
            id
            for id in context.candidates
            if id != REFERENCE.id and context.seconds[id] <= most
            if self._can_measure(context.pipelines[id])
        ]
        if affordable:
            expected = context.recommender.score({}).expected_improvement
            self._recommended = context.pipelines[max(affordable, key=expected.__getitem__)]

    def add_results(
        self,
        protocol: Protocol,
        results: Sequence[ExternalResult],
        objects: Mapping[str, LiveEstimator],
    ) -> None:
        self._objects |= objects
        metric, scored = str(protocol.metric), []
        for result in results:
            scores = [score for score in result.scores.get(metric, ()) if score is not None]
            if scores and result.status == "complete":
                scored.append((sum(scores) / len(scores), result.pipeline))
        scored.sort(key=lambda each: loss_under(protocol, metric, each[0]))
        for score, pipeline in scored:
            self._claims.setdefault(pipeline.id, Claim.of(metric, score))
        self._rankings.append(distinct_best(self._runnable([each for _, each in scored])))

    def add_pipelines(
        self, pipelines: Sequence[PipelineRecord], objects: Mapping[str, LiveEstimator]
    ) -> None:
        self._objects |= objects
        self._rankings.append(self._runnable(pipelines))

    def count_untried(self) -> int:
        """How many pipelines would be measured, if the budget were enough for all."""
        known, ids = self._known(), {REFERENCE.id, *self._theirs()}
        return sum(is_wanted(known.get(id), 0.0) for id in ids) + (not self._own_outcomes())

    def outcomes(
        self, workers: ExitStack, on_start: Callable[[str], None]
    ) -> Iterator[tuple[PipelineRecord, Outcome]]:
        """Measure what the graph lacks. The worker processes end with `workers`, at the latest."""
        theirs, known = self._theirs(), self._known()
        if any(id not in known for id in (REFERENCE.id, *theirs)):
            limit = f", for up to {self._budget:g} CPU seconds" * (self._budget < math.inf)
            on_start(f"Measuring pipelines on {self.task.name}{limit}.")
        specs = [PipelineSpec(each.steps) for each in theirs.values()]
        with workers:
            measurer = Measurer(self._source, self._budget, workers, self._objects)
            for trial in measurer.trials(self.task, self.splits, specs, self._recommended, known):
                pipeline = theirs.get(trial.pipeline.id) or pipeline_record(trial.pipeline)
                if trial.outcome.status in ("failed", "out_of_memory"):
                    self._troubles.append(
                        f"{self.task.name}: {self._describe(pipeline)} failed here. {trial.cause}"
                    )
                yield pipeline, trial.outcome

    def comparison(self) -> Comparison:
        return self._contest().comparison()

    def notices(self) -> Iterator[str]:
        yield from self._troubles
        contest = self._contest()
        yield from contest.doubts()
        outcomes = [contest.outcomes.get(id) for id in {REFERENCE.id, *contest.theirs}]
        if late := sum(each is None or each.status == "timeout" for each in outcomes):
            yield (
                f"{self.task.name}: there was too little time to measure "
                f"{counted(late, 'pipeline')}. To go on, repeat this with a larger --budget."
            )

    def _contest(self) -> Contest:
        theirs = self._theirs()
        ours = [pipeline_record(self._recommended)] if self._recommended else []
        return Contest(
            task=self.task,
            protocol=self.splits.protocol,
            theirs=list(theirs),
            recommended=ours[0].id if ours else None,
            descriptions={each.id: self._describe(each) for each in (*theirs.values(), *ours)},
            outcomes=self._known(),
            claims=self._claims,
        )

    def _theirs(self) -> dict[str, PipelineRecord]:
        """The best of each ranking, then the second of each, and so on."""
        return {each.id: each for each in chain(*zip_longest(*self._rankings)) if each}

    def _runnable(self, pipelines: Sequence[PipelineRecord]) -> list[PipelineRecord]:
        return [
            each
            for each in pipelines
            if each.id in self._objects or self._can_measure(PipelineSpec(each.steps))
        ]

    def _can_measure(self, pipeline: PipelineSpec) -> bool:
        """Derived features and pretrained encoders need the preparations of a run."""
        return (
            can_run(pipeline, self.task.problem)
            and fits(pipeline, self.task.columns, self.task.nameable)
            and not (pipeline.is_enriched or encoders_of(pipeline))
        )

    def _known(self) -> dict[str, Outcome]:
        outcomes, protocol = self._store.outcomes([self.task.id]), self.splits.protocol.id
        return {each.pipeline: each for each in outcomes if each.protocol == protocol}

    def _own_outcomes(self) -> list[Outcome]:
        """Those of the catalog's pipelines, other than the reference."""
        catalog = shipped()
        return [
            outcome
            for id, outcome in self._known().items()
            if id in catalog and id != REFERENCE.id and self._can_measure(catalog[id])
        ]

    def _loss(self, score: float | None) -> float:
        return math.inf if score is None else self.task.metric.loss(score)

    def _describe(self, pipeline: PipelineRecord) -> str:
        return describe(PipelineSpec(pipeline.steps), self._kinds)
