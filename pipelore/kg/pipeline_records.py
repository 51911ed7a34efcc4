"""Make the graph's records for a pipeline and its operators."""

from collections.abc import Iterable

from pipelore.kg.records import OperatorRecord, PipelineRecord
from pipelore.pipelines import foreign
from pipelore.pipelines.registry import describe, operators
from pipelore.pipelines.spec import PipelineSpec, Step


def pipeline_record(pipeline: PipelineSpec) -> PipelineRecord:
    return PipelineRecord(id=pipeline.id, description=describe(pipeline), steps=pipeline.steps)


def operator_records(pipelines: Iterable[PipelineRecord]) -> list[OperatorRecord]:
    steps = {step.operator: step for pipeline in pipelines for step in pipeline.steps}
    return list(map(_operator_record, steps.values()))


def _operator_record(step: Step) -> OperatorRecord:
    if known := operators().get(step.operator):
        return OperatorRecord(name=known.name, stage=known.stage, algorithm=known.algorithm)
    algorithm = foreign.algorithm_of(PipelineSpec((step,)))
    return OperatorRecord(
        name=step.operator,
        stage="model",
        algorithm=None if algorithm == foreign.UNKNOWN else algorithm,
    )
