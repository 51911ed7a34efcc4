"""A task's profile: the meta-features by which it is compared with past tasks.

The graph keeps no cells, so a stored profile cannot be recomputed. Fields may be added, but a
field's meaning never changes.
"""

import math
import time
from collections.abc import Iterable, Mapping
from functools import cache

from threadpoolctl import ThreadpoolController

from pipelore.checks.findings import Finding
from pipelore.checks.inspection import inspect
from pipelore.checks.sample import Sample
from pipelore.kg.records import TableRecord, TaskRecord
from pipelore.kg.store import Store
from pipelore.metalearn.profiles.metafeatures import (
    describe_sample,
    describe_table,
    describe_target,
)
from pipelore.metalearn.profiles.patterns import fields_of, patterns_in
from pipelore.metalearn.profiles.pictures import describe_pictures, probe_pictures
from pipelore.metalearn.profiles.probes import Probes, probe
from pipelore.metalearn.profiles.sample import draw_rows, draw_sample
from pipelore.metalearn.profiles.text import describe_text, probe_text
from pipelore.pipelines.parts.frames import default_config
from pipelore.tasks.task import Task


@default_config
def profile_of(task: Task) -> dict[str, float]:
    """Compute the task's profile. Fields that do not apply to it are absent."""
    # One thread is the fastest at this size, and gives the same sums on any number of cores.
    with _thread_pools().limit(limits=1):
        fields = describe_table(task) | describe_target(task)
        fields |= describe_text(task) | describe_pictures(task)
        if rows := draw_rows(task):
            probes = Probes({}, [])
            if sample := draw_sample(task, rows):
                probes = probe(sample)
                fields |= describe_sample(sample) | probes.fields
            fields |= probe_text(task, rows, probes.predictions)
            fields |= probe_pictures(task, rows, probes.predictions)
    return {name: round(float(value), 4) for name, value in fields.items() if math.isfinite(value)}


def profiled_record(
    task: Task,
    provenance: Mapping[str, str] | None = None,
    findings: Iterable[Finding] | None = None,
) -> TaskRecord:
    """The task's record, with its profile. The data checks run unless `findings` are given."""
    started = time.thread_time()
    profile = profile_of(task)
    seconds = time.thread_time() - started
    profile |= fields_of(inspect(Sample.of(task)) if findings is None else findings)
    return TaskRecord(
        id=task.id,
        table=task.table.id,
        name=task.name,
        target=task.target,
        problem=task.problem,
        rows=task.rows,
        features={column.name: column.kind for column in task.columns},
        group=task.group,
        time=task.time,
        weight=task.weight,
        profile=profile,
        profile_seconds=round(seconds, 3),
        patterns=patterns_in(profile),
        provenance=dict(provenance or {}),
    )


def table_record(task: Task, store: Store) -> TableRecord:
    """The task's table as the graph holds it. A known table keeps its name and its family."""
    table = task.table
    known = next(iter(store.tables([table.id])), None)
    return TableRecord(
        id=table.id,
        name=known.name if known else table.title,
        family=task.family or (known or table).family,
        rows=len(table.frame),
        columns={column.name: column.kind for column in table.columns},
    )


@cache
def _thread_pools() -> ThreadpoolController:
    """The process's thread pools, cached because finding them takes as long as a small profile."""
    return ThreadpoolController()
