"""The files that go into a model folder beside the model, by their names."""

import msgspec

from pipelore.errors import going_on_without
from pipelore.executor.folder import CODE_FILE, REPORT_FILE, RUN_FILE
from pipelore.executor.run import Result
from pipelore.explaining.code import code_of
from pipelore.explaining.report import report_of
from pipelore.kg.records import RunRecord
from pipelore.tables.task import Task


def papers_of(result: Result) -> dict[str, str]:
    papers = papers_of_record(result.record, result.plan.task)
    with going_on_without(REPORT_FILE):
        papers[REPORT_FILE] = report_of(result, has_code=CODE_FILE in papers)
    return papers


def papers_of_record(run: RunRecord, task: Task) -> dict[str, str]:
    papers = {RUN_FILE: msgspec.json.format(msgspec.json.encode(run)).decode()}
    with going_on_without(CODE_FILE):
        papers[CODE_FILE] = code_of(run, task)
    return papers
