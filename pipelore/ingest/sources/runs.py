"""Read a table of results: long, wide, or one that another tool has exported."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from pipelore.errors import PipeloreError, listed
from pipelore.ingest.result_tables.cells import Cells
from pipelore.ingest.result_tables.layouts import long_rows, wide_rows
from pipelore.ingest.result_tables.results import STATUSES
from pipelore.ingest.result_tables.table import ResultTable, RunsOptions
from pipelore.ingest.result_tables.task_facts import TaskFacts
from pipelore.ingest.source import (
    ExternalTask,
    Item,
    Rejected,
    Source,
    SourcePart,
    source_name,
    with_folder,
)
from pipelore.ingest.sources.exports import Export, export_in
from pipelore.ingest.sources.mlflow.experiment import Experiment
from pipelore.ingest.sources.mlflow.pipelines import LABEL
from pipelore.ingest.sources.mlflow.scores import logged_score
from pipelore.ingest.sources.optuna_store import is_a_database, read_trials
from pipelore.ingest.translate.logged import LogReader
from pipelore.kg.records import Status
from pipelore.tables.io.files import File, table_name
from pipelore.tables.names import folded
from pipelore.tasks.task import Task

# For a task's key and target: the task, and the origin of its protocol.
TaskOf = Callable[[str, str], tuple[Task | ExternalTask, str]]


def runs_source(
    file: File,
    options: RunsOptions,
    statuses: Mapping[str, Status] = STATUSES,
    provenance: Mapping[str, Mapping[str, str]] | None = None,
) -> Source:
    """The results in `file`. `statuses` maps status words, and `provenance` is by task key."""
    name = source_name(options.source, f"runs:{with_folder(file)}")
    trials = read_trials(file) if is_a_database(file) else None
    file = trials.table if trials else file
    read = partial(Cells, encoding=options.encoding)
    cells = read(file, options.sheet, header_rows=options.header_rows)
    scores = [*options.columns.get("score", ()), options.metric or ""]
    is_plain = options.wide or any(options.columns.get("metric", ()))
    export = None if is_plain else export_in(cells, scores)
    lone_task = table_name(file) if export or options.table or options.estimators else None
    table = ResultTable(cells, options, lone_task, is_an_export=export is not None)
    if trials:
        stored = trials.direction_of(cells.labels("experiment_name")[table.kept].unique())
        table.options = replace(options, direction=options.direction or stored)
        table.notices += trials.notices

    task = options.task(
        sheet=options.table_sheet, encoding=options.encoding, header_rows=options.table_header_rows
    )
    if task:
        _check_is_one_task(table, task)
        table.notices += task.notices
    facts = TaskFacts(name, options.columns, options.openml_ids, provenance or {})
    facts.read_results(cells, table.task_column, table.targets(), table.kept)
    if options.features:
        keys = set(cells.keys(table.task_column)[table.kept].unique()) - {""}
        table.notices += facts.read_features(read(options.features), keys)
    facts.check_columns()

    def task_of(key: str, target: str) -> tuple[Task | ExternalTask, str]:
        if task:  # two experiments on one table may each have split it in their own way
            return task, f"{name}/{key}"
        external = facts.task(key, target)
        if export and external.name.isdecimal():
            external = replace(external, name=f"{table_name(file)}, experiment {external.name}")
        return external, name

    reader = LogReader(task, options.estimators, [*options.ignored, *table.roles["fold"]])
    if export:
        parts = _exported(_as_told(export, table), table, reader, task_of)
    else:
        rows = wide_rows(table, reader) if options.wide else long_rows(table, reader)
        parts = rows.parts(task_of, statuses)
    return Source(name, parts, table.all_notices(), options.budget)


def _check_is_one_task(table: ResultTable, task: Task) -> None:
    """Refuse to attach the results of several tasks to one table, unless the user chose them."""
    cells, options = table.cells, table.options
    chosen = set(map(cells.column, options.where))
    for column in (table.task_column, *table.roles["target"]):
        labels = cells.labels(column)[table.kept]
        found = list({folded(label): label for label in labels.unique() if label}.values())
        if column != table.task_column:
            targets = {folded(each.name) for each in task.table.columns} - {folded(task.target)}
            if len(found) == 1 and folded(found[0]) in targets:
                raise PipeloreError(f"The results are for {found[0]!r}, but --target is another.")
        if len(found) > 1 and (column not in chosen or column != table.task_column):
            raise PipeloreError(
                f"The results cover {len(found):,} tasks, since {column!r} holds {listed(found)}. "
                f"Pick the one of --table with --where, as in {f'{column}={found[0]}'!r}."
            )


def _as_told(export: Export, table: ResultTable) -> Export:
    """The export, with the roles that the user gave to its columns."""
    params, metrics, tags = dict(export.params), dict(export.metrics), dict(export.tags)
    for column in table.roles["pipeline"]:
        if tags.get("estimator_name") != column:
            tags = {n: c for n, c in tags.items() if not n.startswith("estimator_")} | {
                LABEL: column
            }
    taken = {table.task_column, *table.roles["pipeline"], *table.roles["score"]}
    params = {name: column for name, column in params.items() if column not in taken}
    params |= {c: c for c in table.roles["setting"] if c not in params.values()}
    metrics |= {c: c for c in table.roles["score"] if c not in metrics.values()}
    status = export.status
    if "status" in table.options.columns:
        status = next(iter(table.roles["status"]), None)
    return replace(export, params=params, metrics=metrics, tags=tags, status=status)


def _exported(
    export: Export, table: ResultTable, reader: LogReader, task_of: TaskOf
) -> list[SourcePart]:
    cells, options = table.cells, table.options
    table.notices.append(f"Read {cells.file} as an export of {export.tool}.")
    if len(table.roles["score"]) > 1:
        raise PipeloreError("An export has one score. Name it with --metric.")
    by_column = {column: name for name, column in export.metrics.items()}
    key, metric = next((by_column[each] for each in table.roles["score"]), None), options.metric
    if metric and cells.has(metric):
        metric = by_column.get(cells.column(metric), metric)
    frame = table.frame()[table.kept]
    runs = dict(zip(frame.index, export.runs(cells, frame.index, cells.file), strict=True))
    score = logged_score(list(runs.values()), metric, options.direction, key)
    if score is None and reader.task is None:
        raise PipeloreError(
            f"{cells.file} has no score on validation rows. To measure its pipelines instead, give "
            "--table and --target."
        )

    column = export.metrics.get(score.name) if score else None
    unread = set(np.flatnonzero(cells.scores(column)[1])) if column else set()

    def read(key: str, target: str, rows: list[int]) -> Iterator[Item]:
        for row in sorted(unread.intersection(rows)):
            cell = cells.labels(str(column))[row]
            yield Rejected(f"{cells.file}, row {row + 1}", f"Its score {cell!r} is no number.")
        if not (rows := [row for row in rows if row not in unread]):
            return
        if not key:
            raise PipeloreError(f"Its {table.task_column!r} is empty in row {rows[0] + 1}.")
        task, origin = task_of(key, target)
        named = f"experiment {key}" if key.isdecimal() else key
        # MLflow lists the latest run first.
        own = [runs[row] for row in rows][:: -1 if export.tool == "MLflow" else 1]
        yield from Experiment(named, own, reader).read(task, score, origin, metric)

    groups = frame.groupby(["task", "target"], sort=False, observed=True).groups
    return [
        SourcePart(
            f"{cells.file}, task {names[0]!r}", partial(read, names[0], names[1], list(rows))
        )
        for names, rows in groups.items()
    ]
