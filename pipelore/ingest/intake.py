"""Write a source's results into the graph. Known records are skipped, so it can be resumed."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from shlex import quote
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from pipelore.errors import PipeloreError, counted
from pipelore.ingest.code.contents import CodeContents
from pipelore.ingest.report import CannotRun, Report
from pipelore.ingest.source import (
    ExternalResult,
    ExternalTask,
    Item,
    Measured,
    Notice,
    Rejected,
    Screened,
    Source,
    Suggested,
    TaskToSolve,
    ToMeasure,
)
from pipelore.ingest.translate.estimators import check_suits
from pipelore.ingest.translate.qualities import Qualities
from pipelore.kg.gc_pause import gc_paused
from pipelore.kg.matching.families import Families
from pipelore.kg.matching.former_ids import as_stored
from pipelore.kg.pipeline_records import operator_records
from pipelore.kg.records import (
    Batch,
    Outcome,
    PipelineRecord,
    ScreeningRecord,
    TableRecord,
    TaskRecord,
)
from pipelore.kg.store import Store
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.metalearn.profiles.patterns import patterns_in
from pipelore.pipelines.registry import is_registered
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task, default_name

if TYPE_CHECKING:
    from pipelore.ingest.measuring.measurement import Measurement
    from pipelore.ingest.solver import Solver

_OUTCOMES_PER_WRITE = 10_000
_SECONDS_BETWEEN_WRITES = 2.0
_MOST_NAMED_FOR_A_REASON = 10


def ingest(
    source: Source,
    store: Store,
    *,
    solver: "Solver | None" = None,
    dry_run: bool = False,
    on_notice: Callable[[str], None] = lambda message: None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Read `source` into `store`, and report what was added.

    `solver` is needed for a source that has tasks to solve.
    """
    workers = ExitStack()
    intake = _Intake(source, store, workers, dry_run, on_notice)
    for notice in source.notices:
        intake.notice(notice)
    to_solve = intake.consume(_items(source, on_progress), solver)
    try:
        if solver and not dry_run:
            for task, outcomes in solver.solve_each(to_solve):
                intake.count(task.id, len(outcomes))
                intake.report.unfinished += sum(each.status != "complete" for each in outcomes)
                on_notice(f"{task.name}: {counted(len(outcomes), 'new outcome')}")
        else:
            for each, splits in to_solve:
                intake.count(each.task.id, len(solver.untried(each.task, splits)) if solver else 0)
        intake.measure()
    finally:
        workers.close()
        intake.flush()
    if not dry_run:
        derive(store)
    on_progress(1, 1)
    for remark in intake.remarks():
        intake.notice(remark)
    intake.report.cannot_run = intake.cannot_run()
    return intake.report


def _items(source: Source, on_progress: Callable[[int, int], None]) -> Iterator[tuple[str, Item]]:
    for done, part in enumerate(source.parts):
        on_progress(done, len(source.parts))
        try:
            yield from ((part.place, item) for item in part.read())
        except PipeloreError as error:
            yield part.place, Rejected(part.place, str(error))


def _averaged(results: Sequence[ExternalResult]) -> list[ExternalResult]:
    """Merge repeated results of one pipeline into their mean."""
    by_pipeline = defaultdict(list)
    for result in results:
        by_pipeline[result.pipeline.id].append(result)
    return [alike[0] if len(alike) == 1 else _mean(alike) for alike in by_pipeline.values()]


def _mean(results: Sequence[ExternalResult]) -> ExternalResult:
    complete = [each for each in results if each.status == "complete"]
    if not complete:
        return results[0]
    scores = {
        metric: tuple(np.array(rows).mean(axis=0).tolist())
        for metric in complete[0].scores
        if (
            rows := [e.scores[metric] for e in complete if None not in e.scores.get(metric, [None])]
        )
    }
    return complete[0]._replace(scores=scores)


class _Intake:
    """Buffers one ingestion's records, writes them in batches and keeps its report."""

    def __init__(
        self,
        source: Source,
        store: Store,
        workers: ExitStack,
        dry_run: bool,
        on_notice: Callable[[str], None],
    ) -> None:
        self._on_notice = on_notice
        self.report = Report(source.name, dry_run)
        self._budget, self._workers = source.budget, workers
        self._measurement: Measurement | None = None  # of the latest task with a table
        self._unrunnable: dict[str, dict[str, str]] = defaultdict(dict)  # by reason and id
        self._store, self._dry_run = store, dry_run
        self._families = Families(store)
        self._pipelines = {pipeline.id for pipeline in store.pipelines()}
        self._tasks: set[str] = set()
        self._waiting = Batch()
        self._unwritten: dict[str, tuple[TableRecord, TaskRecord]] = {}
        self._written = time.monotonic()
        self._differing = Counter[str]()  # by the batch that holds the other scores

    def notice(self, message: str) -> None:
        self.report.notices.append(message)
        self._on_notice(message)

    def cannot_run(self) -> list[CannotRun]:
        groups = [
            CannotRun(
                reason=reason,
                count=len(named),
                pipelines=list(named.values())[:_MOST_NAMED_FOR_A_REASON],
            )
            for reason, named in self._unrunnable.items()
        ]
        return sorted(groups, key=lambda group: -group.count)

    def remarks(self) -> Iterator[str]:
        if unfinished := self.report.unfinished:
            yield f"No rank for {counted(unfinished, 'outcome')} that failed or lacked folds."
        if repeats := self.report.repeats:
            yield (
                f"Averaged {counted(repeats, 'result')} with others of the same pipeline. Seeds "
                "do not tell pipelines apart."
            )
        for source, count in self._differing.items():
            yield (
                f"The graph keeps the other scores that it has for {counted(count, 'outcome')}. To "
                f"replace them, first remove their batch: pipelore forget --source {quote(source)}"
            )

    def consume(
        self, items: Iterable[tuple[str, Item]], solver: "Solver | None"
    ) -> Iterator[tuple[TaskToSolve, Splits]]:
        """Buffer the results among `items`, and lazily yield the tasks that need solving."""
        for place, item in items:
            match item:
                case Measured():
                    self._add(self._that_suit(place, item))
                case ToMeasure():
                    self._add_to_measure(place, item)
                case Suggested():
                    self._add_pipeline(structs.replace(item.pipeline, is_suggested=True))
                case Screened():
                    self._add_screening(item)
                case CodeContents():
                    self.report.code.append(item)
                    for each in item.pipelines:
                        if each.reason:
                            named = f"{each.description} in {each.place}"
                            self._unrunnable[each.reason][named] = named
                case Rejected():
                    self.report.errors.append(item)
                case Notice():
                    self.notice(item.message)
                case TaskToSolve() if solver:
                    try:
                        splits = solver.splits_for(item.task)
                    except PipeloreError as error:
                        self.report.errors.append(Rejected(place, str(error)))
                    else:
                        yield self._with_family(item), splits

    def measure(self) -> None:
        """Measure what has gathered for the latest task, and write each outcome as it arrives."""
        measurement, self._measurement = self._measurement, None
        if measurement is None or self._budget == 0:
            return
        self.flush()
        if self._dry_run:
            untried = measurement.count_untried()
            self.report.outcomes += untried
            self.report.measured += untried
            return
        for pipeline, outcome in measurement.outcomes(self._workers, self._on_notice):
            self._add_pipeline(pipeline, is_theirs=False)
            self._waiting.protocols.append(measurement.splits.protocol)
            self._waiting.outcomes.append(outcome)
            before = self.report.outcomes
            self.flush()
            self.report.measured += self.report.outcomes - before
        self.report.comparisons.append(measurement.comparison())
        for notice in measurement.notices():
            self.notice(notice)

    def _that_suit(self, place: str, measured: Measured) -> Measured:
        """Reject the results that cannot have been earned on the task's table."""
        task, protocol, results, _ = measured
        if not isinstance(task, Task):
            return measured
        metric = METRICS.get(protocol.metric or "")
        if metric and task.problem not in metric.problems:
            message = (
                f"{metric.label} does not score a {task.problem} task. Check the table and the "
                "target, or name the problem."
            )
            self.report.errors.append(Rejected(place, message))
            return measured._replace(results=[])
        suited = [each for each in results if self._suits(place, each.pipeline, task)]
        return measured._replace(results=suited)

    def _suits(self, place: str, pipeline: PipelineRecord, task: Task) -> bool:
        try:
            check_suits(pipeline, task.problem)
        except PipeloreError as error:
            self.report.errors.append(Rejected(f"{place}, {pipeline.description}", str(error)))
            return False
        return True

    def _add_to_measure(self, place: str, item: ToMeasure) -> None:
        pipelines = [each for each in item.pipelines if self._suits(place, each, item.task)]
        for pipeline in pipelines:
            self._add_pipeline(structs.replace(pipeline, is_suggested=True))
        if pipelines and self._budget != 0:
            self._measurement_of(item.task).add_pipelines(pipelines, item.objects)

    def _add_screening(self, item: Screened) -> None:
        measurement, source = self._measurement_of(item.task), self.report.source
        # With a protocol of its own, it replaces no run's screening and no other batch's.
        protocol = structs.replace(measurement.splits.protocol, origin=source)
        record = ScreeningRecord(
            task=measurement.task.id,
            protocol=protocol.id,
            source=source,
            columns=item.screening.columns,
            features=item.screening.results,
            screened=item.screening.screened,
        )
        self._waiting.protocols.append(protocol)
        self._waiting.screenings.append(record)

    def _add(self, measured: Measured) -> None:
        subject, protocol, results, objects = measured
        if not results:
            return
        distinct = _averaged(results)
        match subject:
            case Task():
                measurement = self._measurement_of(subject)
                measurement.add_results(protocol, distinct, objects)
                task = measurement.task.id
            case ExternalTask():
                task = self._add_external(subject)
            case _:
                task = subject.id
        self.count(task, 0)
        self._waiting.protocols.append(protocol)
        protocol_id = protocol.id
        self.report.repeats += len(results) - len(distinct)
        for result in distinct:
            self._add_pipeline(result.pipeline)
            outcome = Outcome(
                task=task,
                pipeline=result.pipeline.id,
                protocol=protocol_id,
                status=result.status,
                source=self.report.source,
                scores=result.scores,
                fit_seconds=result.seconds,
                error=result.error,
            )
            self._waiting.outcomes.append(outcome)
        is_late = time.monotonic() > self._written + _SECONDS_BETWEEN_WRITES
        if is_late or len(self._waiting.outcomes) >= _OUTCOMES_PER_WRITE:
            self.flush()

    def _with_family(self, unsolved: TaskToSolve) -> TaskToSolve:
        self.flush()
        task = as_stored(unsolved.task, self._store)
        family = task.family or self._families.named_by(unsolved.aliases)
        return unsolved._replace(task=replace(task, family=family))

    def count(self, task: str, outcomes: int) -> None:
        self._tasks.add(task)
        self.report.tasks = len(self._tasks)
        self.report.outcomes += outcomes

    def flush(self) -> None:
        batch, self._waiting = self._waiting, Batch()
        with gc_paused():
            batch.outcomes = self._new(batch.outcomes)
            # A task is written with its first outcome, so that forgetting the batch removes it.
            for task in [o.task for o in batch.outcomes] + [s.task for s in batch.screenings]:
                if records := self._unwritten.pop(task, None):
                    batch.tables.append(records[0])
                    batch.tasks.append(records[1])
            batch.tables += self._families.take_changed()
            batch.operators = operator_records(batch.pipelines)
            if not self._dry_run and any(
                (batch.tasks, batch.outcomes, batch.pipelines, batch.screenings)
            ):
                self._store.write(self._keeping_what_was_known(batch))
        self._written = time.monotonic()

    def _new(self, outcomes: list[Outcome]) -> list[Outcome]:
        stored = {each.key: each for each in self._store.outcomes({o.task for o in outcomes})}
        new = {}
        for outcome in outcomes:
            earlier = stored.get(outcome.key)
            if earlier is None or outcome.supersedes(earlier):
                stored[outcome.key] = new[outcome.key] = outcome
            else:
                self.report.known += 1
                if outcome.scores != earlier.scores:
                    self.report.differing += 1
                    self._differing[earlier.source] += 1
        self.report.outcomes += len(new)
        self.report.unfinished += sum(each.status != "complete" for each in new.values())
        return list(new.values())

    def _keeping_what_was_known(self, batch: Batch) -> Batch:
        """Keep a stored task's record if it has more meta-features than the new one."""
        stored = {task.id: task for task in self._store.tasks([task.id for task in batch.tasks])}
        for place, task in enumerate(batch.tasks):
            if (known := stored.get(task.id)) and len(known.profile) > len(task.profile):
                batch.tasks[place] = known
        return batch

    def _add_pipeline(self, pipeline: PipelineRecord, *, is_theirs: bool = True) -> None:
        if pipeline.reason:
            self._unrunnable[pipeline.reason][pipeline.id] = pipeline.description
        if pipeline.id not in self._pipelines:
            self._pipelines.add(pipeline.id)
            self._waiting.pipelines.append(structs.replace(pipeline, source=self.report.source))
            self.report.pipelines += is_theirs
            self.report.runnable += is_theirs and is_registered(PipelineSpec(pipeline.steps))

    def _measurement_of(self, task: Task) -> "Measurement":
        """What is gathered for `task`. Meeting another task ends that, and measures it."""
        # This loads the libraries of the probes and the workers, which most sources never need.
        from pipelore.ingest.measuring.measurement import Measurement

        task = as_stored(task, self._store)
        if self._measurement is None or self._measurement.task.id != task.id:
            self.measure()
            self.count(task.id, 0)
            self._measurement = Measurement(task, self._store, self.report.source, self._budget)
            if not self._dry_run:
                self._measurement.prepare(*self._records_of(task))
        return self._measurement

    def _records_of(self, task: Task) -> tuple[TableRecord, TaskRecord]:
        from pipelore.metalearn.profiles.profile import profiled_record, table_record

        table = table_record(task, self._store)
        for record in self._store.tasks([task.id]):
            if task.name not in (record.name, default_name(task.table, task.target)):
                self._waiting.tasks.append(structs.replace(record, name=task.name))
            return table, record
        self._unwritten[task.id] = records = table, profiled_record(task)
        self._families.add_read(*records)
        return records

    def _add_external(self, external: ExternalTask) -> str:
        qualities, id = Qualities(external.qualities, external.problem), external.id
        aliases, profile = (*external.aliases, *qualities.aliases()), qualities.profile()
        family = external.family or next(iter(external.aliases), external.key)
        self._families.join(
            TableRecord(
                id=id,
                name=external.name,
                family=family,
                rows=qualities.rows,
                columns={},
                aliases=aliases,
            )
        )
        self._waiting.tasks.append(
            TaskRecord(
                id=id,
                table=id,
                name=external.name,
                target=external.target,
                problem=qualities.problem,
                rows=qualities.rows,
                features={},
                profile=profile,
                patterns=patterns_in(profile),
                provenance=dict(external.provenance),
            )
        )
        return id
