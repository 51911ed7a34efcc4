"""Make the files that go into a model folder beside the model, as text by file name."""

from collections.abc import Sequence

import msgspec

from pipelore.errors import going_on_without
from pipelore.executor.result import Result
from pipelore.executor.run_set import Results
from pipelore.explaining.code import code_of
from pipelore.explaining.report import report_of, report_of_targets
from pipelore.kg.records import RunRecord
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.model_set import ModelSet
from pipelore.predictor.storage import CODE_FILE, REPORT_FILE, RUN_FILE
from pipelore.tasks.task import Task


def artifacts_of(result: Result) -> dict[str, str]:
    artifacts = artifacts_of_record(result.record, result.plan.task)
    with going_on_without(REPORT_FILE):
        artifacts[REPORT_FILE] = report_of(result, has_code=CODE_FILE in artifacts)
    return artifacts


def artifacts_of_record(run: RunRecord, task: Task) -> dict[str, str]:
    artifacts = {RUN_FILE: msgspec.json.format(msgspec.json.encode(run)).decode()}
    if _is_own_code(run):
        return artifacts
    with going_on_without(CODE_FILE):
        artifacts[CODE_FILE] = code_of(run, task)
    return artifacts


def artifacts_of_targets(results: Results) -> dict[str, str]:
    """The code and the report of a run with several targets."""
    assert isinstance(results.model, ModelSet)
    runs = [(each.record, each.plan.task) for each in results.by_target.values()]
    artifacts = code_for(runs, results.model)
    with going_on_without(REPORT_FILE):
        artifacts[REPORT_FILE] = report_of_targets(results, has_code=CODE_FILE in artifacts)
    return artifacts


def code_for(runs: Sequence[tuple[RunRecord, Task]], model: ModelSet) -> dict[str, str]:
    """The code for several targets, or nothing if that of one of them cannot be written."""
    from pipelore.explaining.code_of_targets import code_of_targets

    if not any(_is_own_code(run) for run, _ in runs):
        with going_on_without(CODE_FILE):
            return {CODE_FILE: code_of_targets(runs, model)}
    return {}


def _is_own_code(run: RunRecord) -> bool:
    return bool(run.recipe and is_foreign(PipelineSpec(run.recipe.single)))
