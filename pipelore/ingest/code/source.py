"""Notebooks and scripts as a source to ingest."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelore.errors import PipeloreError
from pipelore.features.feature import Feature
from pipelore.features.results import FeatureResult
from pipelore.features.screening import FEWEST_ROWS
from pipelore.ingest.code import tasks
from pipelore.ingest.code.cells import OtherLanguageError
from pipelore.ingest.code.contents import CodeContents, Skipped
from pipelore.ingest.code.files import CodeFile, code_files
from pipelore.ingest.code.reader import Project
from pipelore.ingest.code.screening import screened
from pipelore.ingest.code.state import Findings
from pipelore.ingest.code.values import Place
from pipelore.ingest.code.work import Work
from pipelore.ingest.source import (
    Item,
    Rejected,
    Screened,
    Source,
    SourcePart,
    Suggested,
    ToMeasure,
    source_name,
    with_folder,
)
from pipelore.ingest.table_options import TableOptions, check_measuring_budget
from pipelore.kg.records import PipelineRecord
from pipelore.tables.io.files import File, spelt
from pipelore.tables.table import Table, read_table


@dataclass(frozen=True, kw_only=True)
class CodeOptions(TableOptions):
    """Each field is the command-line option of that name."""

    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    source: str | None = None
    dry_run: bool = False


def code_source(
    paths: Sequence[File],
    options: CodeOptions,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Source:
    """Read the files, and the table if there is one. The task depends on all of them together."""
    files, name, table = code_files(paths), _batch_name(paths, options), _table(options)
    project, readings, items = Project(files), dict[CodeFile, Findings](), list[Item]()
    for done, file in enumerate(files):
        on_progress(done, len(files))
        try:
            readings[file] = project.read(file)
        except OtherLanguageError as error:
            items.append(
                CodeContents(file=file.name, skipped=[Skipped(place=file.name, message=str(error))])
            )
        except PipeloreError as error:
            items.append(Rejected(file.name, str(error)))
    if not readings and isinstance(first := items[0], Rejected):
        raise PipeloreError(f"{first.place}: {first.message}")
    notices, subject = list[str](), None
    if table is not None:
        subject = tasks.subject_of(table, options, list(readings.values()), notices)
        notices += subject.task.notices if subject.task else ()
    contents = [Work(file.name, found, subject) for file, found in readings.items()]
    results: dict[Feature, FeatureResult] = {}
    if subject and (task := subject.task):
        features = [match.feature for each in contents for _, match in each.features]
        if features and task.rows < FEWEST_ROWS:
            notices.append(f"Measuring derived columns takes {FEWEST_ROWS} rows or more.")
        elif features and not options.dry_run and options.budget != 0:
            screening, results = screened(task, features)
            items += [Screened(task, screening)] if results else []
        items.append(ToMeasure(task, _in_order(contents, is_for_the_task=True)))
    items += map(Suggested, _in_order(contents, is_for_the_task=False))
    items += [each.contents(results) for each in contents]
    return Source(name, [SourcePart(name, lambda: items)], notices, options.budget)


def checked_name(paths: Sequence[File], options: CodeOptions) -> str:
    """The batch's name, after the checks that need no code to be read."""
    code_files(paths)
    if (table := _table(options)) is not None and options.target:
        table.column(options.target)
    return _batch_name(paths, options)


def _batch_name(paths: Sequence[File], options: CodeOptions) -> str:
    first = paths[0]
    is_folder = isinstance(first, Path) and first.is_dir()
    named = first.resolve().name if isinstance(first, Path) and is_folder else with_folder(first)
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return source_name(options.source, f"code:{spelt(named)}{more}")


def _table(options: CodeOptions) -> Table | None:
    if options.table is None:
        if options.target is not None:
            raise PipeloreError("--target is for --table. Give that too.")
        options.task()  # which refuses the other options that need a table
        return None
    check_measuring_budget(options.budget)
    return read_table(
        options.table,
        kinds=options.kinds,
        sheet=options.sheet,
        encoding=options.encoding,
        header_rows=options.header_rows,
        dropped=options.drop,
    )


def _in_order(files: Sequence[Work], *, is_for_the_task: bool) -> list[PipelineRecord]:
    """The last model of a file is usually its best. A search's candidates wait for their turns."""
    turns, ranked = Counter[Place](), []
    for file in files:
        for position, found in enumerate(file.pipelines[::-1]):
            if found.pipeline and found.is_for_the_task == is_for_the_task:
                ranked.append(((turns[found.place], position), found.pipeline))
                turns[found.place] += 1
    return list({each.id: each for _, each in sorted(ranked, key=lambda each: each[0])}.values())
