"""Make the files that go into a model folder beside the model, by file name."""

from collections.abc import Sequence

import msgspec

from pipelore.errors import going_on_without
from pipelore.executor.result import Result
from pipelore.executor.results.out_of_fold import out_of_fold_file
from pipelore.executor.run_set import Results
from pipelore.executor.targets.record import RunSetRecord
from pipelore.explaining.code import code_of
from pipelore.explaining.report import report_of, report_of_targets
from pipelore.kg.records import RunRecord
from pipelore.option_names import OptionNames
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.model_set import ModelSet
from pipelore.predictor.storage import CODE_FILE, OUT_OF_FOLD_FILE, REPORT_FILE, RUN_FILE
from pipelore.tasks.task import Task


def artifacts_of_run(results: Results, names: OptionNames | None = None) -> dict[str, str | bytes]:
    """The record, code, report and out-of-fold predictions of a run with any number of targets."""
    artifacts = dict[str, str | bytes](_texts_of(results, names))
    with going_on_without(OUT_OF_FOLD_FILE):
        artifacts |= out_of_fold_file(results)
    return artifacts


def _texts_of(results: Results, names: OptionNames | None) -> dict[str, str]:
    if not isinstance(results.model, ModelSet):
        return artifacts_of(results.first, names)
    tasks = [each.plan.task for each in results.by_target.values()]
    artifacts = artifacts_of_set(results.record, tasks, results.model)
    with going_on_without(REPORT_FILE):
        artifacts[REPORT_FILE] = report_of_targets(
            results, has_code=CODE_FILE in artifacts, names=names
        )
    return artifacts


def artifacts_of(result: Result, names: OptionNames | None = None) -> dict[str, str]:
    artifacts = artifacts_of_record(result.record, result.plan.task)
    with going_on_without(REPORT_FILE):
        artifacts[REPORT_FILE] = report_of(result, has_code=CODE_FILE in artifacts, names=names)
    return artifacts


def artifacts_of_record(run: RunRecord, task: Task) -> dict[str, str]:
    artifacts = {RUN_FILE: msgspec.json.format(msgspec.json.encode(run)).decode()}
    if _is_own_code(run):
        return artifacts
    with going_on_without(CODE_FILE):
        artifacts[CODE_FILE] = code_of(run, task)
    return artifacts


def artifacts_of_set(
    record: RunSetRecord, tasks: Sequence[Task], model: ModelSet
) -> dict[str, str]:
    """As `artifacts_of_record`. There is no code if that of any target cannot be written."""
    from pipelore.explaining.code_of_targets import code_of_targets

    artifacts = record.as_artifact()
    if not any(map(_is_own_code, record.runs)):
        with going_on_without(CODE_FILE):
            runs = list(zip(record.runs, tasks, strict=True))
            artifacts[CODE_FILE] = code_of_targets(runs, model)
    return artifacts


def _is_own_code(run: RunRecord) -> bool:
    return bool(run.recipe and is_foreign(PipelineSpec(run.recipe.single)))
