"""The rules for writing and forgetting records, which are the same on every store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.kg.kinds import (
    KINDS,
    MODEL_VERSION,
    OPERATOR,
    OUTCOME,
    PIPELINE,
    PROTOCOL,
    SCREENING,
    TABLE,
    TASK,
    R,
    RecordKind,
    records_in,
)
from pipelore.kg.records import Batch, Outcome, PipelineRecord, RunRecord, ScreeningRecord
from pipelore.kg.stores.transaction import StoredRecord, Transaction, new_revision

Changes = Mapping[RecordKind[Any], list[StoredRecord]]


def write_batch(transaction: Transaction, batch: Batch, *, replace: bool) -> None:
    """Carry out `Store.write`. Records of one id count as if they were written in turn."""
    _check_references(transaction, batch)
    changes = {
        kind: _changed_outcomes(transaction, batch.outcomes)
        if kind is OUTCOME
        else _changed_records(transaction, kind, records_in(batch, kind), replace=replace)
        for kind in KINDS
    }
    _apply(transaction, changes)


def write_blend(
    transaction: Transaction, task: str, protocol: str, weights: Mapping[str, float]
) -> None:
    """Carry out `Store.set_blend`, the one way in which a complete outcome can change."""
    entries = []
    for outcome in transaction.records(OUTCOME, [task], by="task"):
        weight = float(weights[outcome.pipeline]) if outcome.pipeline in weights else None
        if outcome.protocol == protocol and outcome.blend_weight != weight:
            weighted = structs.replace(outcome, blend_weight=weight)
            entries.append(StoredRecord(weighted, OUTCOME.encode(weighted), is_new=False))
    _apply(transaction, {OUTCOME: entries})


def forget_task(transaction: Transaction, task: str) -> None:
    """Carry out `Store.forget`."""
    for record in transaction.records(TASK, [task]):
        transaction.delete_task(task, record.table)
        _mark_stale(transaction, {task})
        transaction.stamp(new_revision(), (), ())


def forget_results(transaction: Transaction, source: str, tasks: Sequence[str]) -> None:
    """Carry out `Store.forget_source` on some of its tasks."""
    from pipelore.kg.stores.shared_outcomes import shared_outcomes  # which loads the catalog

    shared = shared_outcomes(transaction, source, tasks)
    transaction.delete_from(source, tasks)
    _apply(transaction, {OUTCOME: _changed_outcomes(transaction, shared)})
    kept = {outcome.task for outcome in transaction.records(OUTCOME, tasks, by="task")}
    kept |= {each.task for each in transaction.records(SCREENING, set(tasks) - kept, by="task")}
    for record in transaction.records(TASK, set(tasks) - kept):
        transaction.delete_task(record.id, record.table)
    _mark_stale(transaction, set(tasks))
    transaction.stamp(new_revision(), kept, ())


def forget_leftovers(transaction: Transaction, source: str) -> None:
    """Finish `Store.forget_source`: remove what ingestion brought and nothing uses any more."""
    tried = transaction.outcome_counts("pipeline")
    pipelines = transaction.records(PIPELINE)
    unused = {
        record.id: record
        for record in pipelines
        if record.source and record.id not in tried
        if record.source == source or not record.is_suggested
    }
    still_named = _operators_of(record for record in pipelines if record.id not in unused)
    followed = {*transaction.outcome_counts("protocol"), *transaction.screening_values("protocol")}
    outside = [each.id for each in transaction.records(PROTOCOL) if each.scheme == "outside"]
    leftovers: dict[RecordKind[Any], set[str]] = {
        PIPELINE: set(unused),
        OPERATOR: _operators_of(unused.values()) - still_named,
        PROTOCOL: set(outside) - followed,
    }
    for kind, ids in leftovers.items():
        transaction.delete_nodes(kind, sorted(ids))
    if any(leftovers.values()):
        transaction.stamp(new_revision(), (), ())
    # What it suggested and others tried stays only for as long as their outcomes do.
    kept = [
        structs.replace(record, is_suggested=False)
        for record in pipelines
        if record.source == source and record.id in tried
    ]
    _apply(transaction, {PIPELINE: _changed_records(transaction, PIPELINE, kept, replace=True)})


def _operators_of(pipelines: Iterable[PipelineRecord]) -> set[str]:
    return {step.operator for pipeline in pipelines for step in pipeline.steps}


def _mark_stale(transaction: Transaction, tasks: set[str]) -> None:
    stale = [
        structs.replace(version, is_stale=True)
        for version in transaction.records(MODEL_VERSION)
        if not tasks.isdisjoint(version.tasks)
    ]
    entries = _changed_records(transaction, MODEL_VERSION, stale, replace=True)
    _apply(transaction, {MODEL_VERSION: entries})


def _references(batch: Batch) -> Iterator[tuple[RecordKind[Any], set[str]]]:
    of_tasks: list[Outcome | ScreeningRecord | RunRecord]
    of_tasks = [*batch.outcomes, *batch.screenings, *batch.runs]
    yield TABLE, {task.table for task in batch.tasks}
    yield TASK, {each.task for each in of_tasks}
    yield OPERATOR, _operators_of(batch.pipelines)
    yield PIPELINE, {outcome.pipeline for outcome in batch.outcomes}
    yield PROTOCOL, {each.protocol for each in of_tasks}


def _check_references(transaction: Transaction, batch: Batch) -> None:
    for kind, missing in _references(batch):
        missing -= set(map(kind.id_of, records_in(batch, kind)))
        missing -= set(map(kind.id_of, transaction.records(kind, missing)))
        if missing:
            raise PipeloreError(
                f"A record refers to the {kind.name} {min(missing)!r}, which is neither in the "
                f"graph nor among the new records. Nothing was written: add that {kind.name} first."
            )


def _changed_records(
    transaction: Transaction, kind: RecordKind[R], records: list[R], *, replace: bool
) -> list[StoredRecord]:
    winners = {kind.id_of(record): record for record in (records if replace else records[::-1])}
    if kind is SCREENING:
        found = transaction.records(kind, {task for task, _ in winners}, by="task")
    else:
        found = transaction.records(kind, winners)
    stored = {kind.id_of(record): record for record in found}
    return [
        StoredRecord(record, kind.encode(record), is_new=key not in stored)
        for key, record in winners.items()
        # Documents are compared, because `==` is blind to column order and holds 1 equal to True.
        if key not in stored or (replace and kind.canonical(record) != kind.canonical(stored[key]))
    ]


def _changed_outcomes(transaction: Transaction, outcomes: list[Outcome]) -> list[StoredRecord]:
    tasks = {outcome.task for outcome in outcomes}
    stored = {outcome.key: outcome for outcome in transaction.records(OUTCOME, tasks, by="task")}
    winners: dict[tuple[str, str, str], Outcome] = {}
    for outcome in outcomes:
        key = OUTCOME.id_of(outcome)
        earlier = winners.get(key) or stored.get(key)
        if earlier is None or outcome.supersedes(earlier):
            winners[key] = outcome
    return [
        StoredRecord(outcome, OUTCOME.encode(outcome), is_new=key not in stored)
        for key, outcome in winners.items()
    ]


def _apply(transaction: Transaction, changes: Changes) -> None:
    if not any(changes.values()):
        return
    for kind, entries in changes.items():
        if entries:
            transaction.put(kind, entries)
    tasks = {entry.record.id for entry in changes.get(TASK, ())}
    tasks |= {each.record.task for kind in (OUTCOME, SCREENING) for each in changes.get(kind, ())}
    tables = {entry.record.id for entry in changes.get(TABLE, ()) if not entry.is_new}
    transaction.stamp(new_revision(), tasks, tables)
