"""Read a table of results: long, with a row per result, or wide, with a column per pipeline."""

from collections.abc import Mapping
from functools import partial

from pipelore.ingest.result_tables.cells import Cells
from pipelore.ingest.result_tables.layouts import long_rows, wide_rows
from pipelore.ingest.result_tables.results import STATUSES
from pipelore.ingest.result_tables.table import ResultTable, RunsOptions
from pipelore.ingest.result_tables.task_facts import TaskFacts
from pipelore.ingest.source import Source, source_name, with_folder
from pipelore.kg.records import Status
from pipelore.tables.io.files import File


def runs_source(
    file: File,
    options: RunsOptions,
    statuses: Mapping[str, Status] = STATUSES,
    provenance: Mapping[str, Mapping[str, str]] | None = None,
) -> Source:
    """The results in `file`. `statuses` maps status words, and `provenance` is by task key."""
    name = source_name(options.source, f"runs:{with_folder(file)}")
    read = partial(Cells, encoding=options.encoding)
    table = ResultTable(read(file, options.sheet, header_rows=options.header_rows), options)
    rows = wide_rows(table) if options.wide else long_rows(table)

    facts = TaskFacts(name, options.columns, options.openml_ids, provenance or {})
    facts.read_results(table.cells, table.task_column, table.targets(), table.kept)
    if options.features:
        tasks = set(rows.frame["task"].unique()) - {""}
        table.notices += facts.read_features(read(options.features), tasks)
    facts.check_columns()
    return Source(name, rows.parts(name, facts.task, statuses), table.all_notices())
