"""Write a source's results into the graph. Known records are skipped, so it can be resumed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from pipelore.errors import PipeloreError, counted
from pipelore.ingest.code.contents import CodeContents
from pipelore.ingest.report import Report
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
from pipelore.ingest.writer import Writer
from pipelore.kg.matching.former_ids import as_stored
from pipelore.kg.records import (
    Outcome,
    PipelineRecord,
    ScreeningRecord,
)
from pipelore.kg.store import Store
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task

if TYPE_CHECKING:
    from pipelore.ingest.measuring.measurement import Measurement
    from pipelore.ingest.solver import Solver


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
    writer = Writer(store, report := Report(source.name, dry_run))
    intake = _Intake(store, writer, source.budget, workers, on_notice)
    for notice in source.notices:
        intake.notice(notice)
    to_solve = intake.consume(_items(source, on_progress), solver)
    try:
        if solver and not dry_run:
            for task, outcomes in solver.solve_each(to_solve):
                writer.count(task.id, task.name, len(outcomes))
                report.unfinished += sum(each.status != "complete" for each in outcomes)
                on_notice(f"{task.name}: {counted(len(outcomes), 'new outcome')}")
        else:
            for each, splits in to_solve:
                untried = len(solver.untried(each.task, splits)) if solver else 0
                writer.count(each.task.id, each.task.name, untried)
        intake.measure()
    finally:
        workers.close()
        writer.flush()
    if not dry_run:
        derive(store)
    on_progress(1, 1)
    for remark in writer.remarks():
        intake.notice(remark)
    report.cannot_run = writer.cannot_run()
    return report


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
    """Turns a source's items into records, and has those measured whose table is at hand."""

    def __init__(
        self,
        store: Store,
        writer: Writer,
        budget: float | None,
        workers: ExitStack,
        on_notice: Callable[[str], None],
    ) -> None:
        self._store, self._writer, self.report = store, writer, writer.report
        self._budget, self._workers, self._on_notice = budget, workers, on_notice
        self._measurement: Measurement | None = None  # of the latest task with a table

    def notice(self, message: str) -> None:
        self.report.notices.append(message)
        self._on_notice(message)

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
                    self._writer.add_pipeline(structs.replace(item.pipeline, is_suggested=True))
                case Screened():
                    self._add_screening(item)
                case CodeContents():
                    self.report.code.append(item)
                    for each in item.pipelines:
                        if each.reason:
                            named = f"{each.description} in {each.place}"
                            self._writer.add_unrunnable(each.reason, named, named)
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
        self._writer.flush()
        if self.report.dry_run:
            untried = measurement.count_untried()
            self.report.outcomes += untried
            self.report.measured += untried
            return
        for pipeline, outcome in measurement.outcomes(self._workers, self._on_notice):
            self._writer.add_pipeline(pipeline, is_theirs=False)
            self._writer.add_outcomes(measurement.splits.protocol, [outcome])
            before = self.report.outcomes
            self._writer.flush()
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
            self._writer.add_pipeline(structs.replace(pipeline, is_suggested=True))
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
        self._writer.add_screening(protocol, record)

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
                task = self._writer.add_external(subject)
            case _:
                task = subject.id
        self._writer.count(task, subject.name)
        self.report.repeats += len(results) - len(distinct)
        for result in distinct:
            self._writer.add_pipeline(result.pipeline)
        protocol_id = protocol.id
        outcomes = (
            Outcome(
                task=task,
                pipeline=result.pipeline.id,
                protocol=protocol_id,
                status=result.status,
                source=self.report.source,
                scores=result.scores,
                fit_seconds=result.seconds,
                error=result.error,
            )
            for result in distinct
        )
        self._writer.add_outcomes(protocol, outcomes)
        self._writer.flush_if_due()

    def _with_family(self, unsolved: TaskToSolve) -> TaskToSolve:
        self._writer.flush()
        task = as_stored(unsolved.task, self._store)
        family = task.family or self._writer.families.named_by(unsolved.aliases)
        return unsolved._replace(task=replace(task, family=family))

    def _measurement_of(self, task: Task) -> "Measurement":
        """What is gathered for `task`. Meeting another task ends that, and measures it."""
        # This loads the libraries of the probes and the workers, which most sources never need.
        from pipelore.ingest.measuring.measurement import Measurement

        task = as_stored(task, self._store)
        if self._measurement is None or self._measurement.task.id != task.id:
            self.measure()
            self._writer.count(task.id, task.name)
            self._measurement = Measurement(task, self._store, self.report.source, self._budget)
            if not self.report.dry_run:
                self._measurement.prepare(*self._writer.add_task(task))
        return self._measurement
