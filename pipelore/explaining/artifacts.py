"""Make the files that go into a model folder beside the model, as text by file name."""

import msgspec

from pipelore.errors import going_on_without
from pipelore.executor.run import Result
from pipelore.explaining.code import code_of
from pipelore.explaining.report import report_of
from pipelore.kg.records import RunRecord
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.storage import CODE_FILE, REPORT_FILE, RUN_FILE
from pipelore.tasks.task import Task


def artifacts_of(result: Result) -> dict[str, str]:
    artifacts = artifacts_of_record(result.record, result.plan.task)
    with going_on_without(REPORT_FILE):
        artifacts[REPORT_FILE] = report_of(result, has_code=CODE_FILE in artifacts)
    return artifacts


def artifacts_of_record(run: RunRecord, task: Task) -> dict[str, str]:
    artifacts = {RUN_FILE: msgspec.json.format(msgspec.json.encode(run)).decode()}
    if run.recipe and is_foreign(PipelineSpec(run.recipe.single)):  # the user's own code
        return artifacts
    with going_on_without(CODE_FILE):
        artifacts[CODE_FILE] = code_of(run, task)
    return artifacts
