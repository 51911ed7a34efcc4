"""Buffer the records of an ingestion, write them in batches, and count what is new."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from shlex import quote

from msgspec import structs

from pipelore.errors import counted
from pipelore.ingest.report import CannotRun, NamedTask, Report
from pipelore.ingest.source import (
    ExternalTask,
)
from pipelore.ingest.translate.qualities import Qualities
from pipelore.kg.gc_pause import gc_paused
from pipelore.kg.matching.families import Families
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
from pipelore.metalearn.profiles.patterns import patterns_in
from pipelore.pipelines.registry import is_registered
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.definition import default_name
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task

_OUTCOMES_PER_WRITE = 10_000
_SECONDS_BETWEEN_WRITES = 2.0
_MOST_NAMED_FOR_A_REASON, _MOST_TASKS_LISTED = 10, 100


class Writer:
    """It keeps the counts of `report`, and in a dry run does only that."""

    def __init__(self, store: Store, report: Report) -> None:
        self._store, self.report = store, report
        self.families = Families(store)
        self._pipelines = {pipeline.id for pipeline in store.pipelines()}
        self._unrunnable: dict[str, dict[str, str]] = defaultdict(dict)  # by reason and id
        self._tasks: set[str] = set()
        self._waiting = Batch()
        self._unwritten: dict[str, tuple[TableRecord, TaskRecord]] = {}
        self._written = time.monotonic()
        self._differing = Counter[str]()  # by the batch that holds the other scores

    def add_task(self, task: Task) -> tuple[TableRecord, TaskRecord]:
        """Its stored records, or new ones, which are written with its first outcome."""
        from pipelore.metalearn.profiles.profile import profiled_record, table_record

        table = table_record(task, self._store)
        for record in self._store.tasks([task.id]):
            if task.name not in (record.name, default_name(task.table, task.target)):
                self._waiting.tasks.append(structs.replace(record, name=task.name))
            return table, record
        self._unwritten[task.id] = records = table, profiled_record(task)
        self.families.add_read(*records)
        return records

    def add_external(self, external: ExternalTask) -> str:
        qualities, id = Qualities(external.qualities, external.problem), external.id
        aliases, profile = (*external.aliases, *qualities.aliases()), qualities.profile()
        family = external.family or next(iter(external.aliases), external.key)
        self.families.join(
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

    def add_pipeline(self, pipeline: PipelineRecord, *, is_theirs: bool = True) -> None:
        if pipeline.reason:
            self.add_unrunnable(pipeline.reason, pipeline.id, pipeline.description)
        if pipeline.id not in self._pipelines:
            self._pipelines.add(pipeline.id)
            self._waiting.pipelines.append(structs.replace(pipeline, source=self.report.source))
            self.report.pipelines += is_theirs
            self.report.runnable += is_theirs and is_registered(PipelineSpec(pipeline.steps))

    def add_unrunnable(self, reason: str, id: str, description: str) -> None:
        self._unrunnable[reason][id] = description

    def add_outcomes(self, protocol: Protocol, outcomes: Iterable[Outcome]) -> None:
        self._waiting.protocols.append(protocol)
        self._waiting.outcomes += outcomes

    def add_screening(self, protocol: Protocol, screening: ScreeningRecord) -> None:
        self._waiting.protocols.append(protocol)
        self._waiting.screenings.append(screening)

    def count(self, task: str, name: str, outcomes: int = 0) -> None:
        if task not in self._tasks and len(self._tasks) < _MOST_TASKS_LISTED:
            self.report.task_list.append(NamedTask(task, name))
        self._tasks.add(task)
        self.report.tasks = len(self._tasks)
        self.report.outcomes += outcomes

    def flush_if_due(self) -> None:
        is_late = time.monotonic() > self._written + _SECONDS_BETWEEN_WRITES
        if is_late or len(self._waiting.outcomes) >= _OUTCOMES_PER_WRITE:
            self.flush()

    def flush(self) -> None:
        batch, self._waiting = self._waiting, Batch()
        with gc_paused():
            batch.outcomes = self._new(batch.outcomes)
            # A task is written with its first outcome, so that forgetting the batch removes it.
            for task in [o.task for o in batch.outcomes] + [s.task for s in batch.screenings]:
                if records := self._unwritten.pop(task, None):
                    batch.tables.append(records[0])
                    batch.tasks.append(records[1])
            batch.tables += self.families.take_changed()
            batch.operators = operator_records(batch.pipelines)
            if not self.report.dry_run and any(
                (batch.tasks, batch.outcomes, batch.pipelines, batch.screenings)
            ):
                self._store.write(self._keeping_what_was_known(batch))
        self._written = time.monotonic()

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
