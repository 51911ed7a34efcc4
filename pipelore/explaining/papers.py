"""The files that go into a model folder beside the model, by their names."""

from contextlib import suppress

import msgspec

from pipelore.executor.folder import CODE_FILE, REPORT_FILE, RUN_FILE
from pipelore.executor.run import Result
from pipelore.explaining.code import code_of
from pipelore.explaining.literals import UnwritableError
from pipelore.explaining.report import report_of
from pipelore.kg.records import RunRecord
from pipelore.tables.task import Task


def papers_of(result: Result) -> dict[str, str]:
    papers = papers_of_record(result.record, result.plan.task)
    return papers | {REPORT_FILE: report_of(result, has_code=CODE_FILE in papers)}


def papers_of_record(run: RunRecord, task: Task) -> dict[str, str]:
    papers = {RUN_FILE: msgspec.json.format(msgspec.json.encode(run)).decode()}
    with suppress(UnwritableError):  # as the report says
        papers[CODE_FILE] = code_of(run, task)
    return papers
