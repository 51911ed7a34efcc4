"""Each record's labels and properties, as Cypher queries see them.

Neo4j has no nested maps, no nulls in lists and no order of properties, so these cannot hold a
record exactly. They are a view of it, and the store reads back the document kept beside them.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs

from pipelore.kg.kinds import RecordKind
from pipelore.kg.records import (
    ModelVersion,
    Outcome,
    PipelineRecord,
    RunRecord,
    TableRecord,
    TaskRecord,
)
from pipelore.pipelines.compositions.tree import Composition
from pipelore.pipelines.spec import Step
from pipelore.tasks.operating_point import OperatingPoint

Properties = dict[str, Any]

_NESTED = (dict, tuple, Struct, OperatingPoint)
_LARGEST_INTEGER = 2**63 - 1


def label(kind: RecordKind[Any]) -> str:
    return kind.name.title().replace("_", "")


def properties(record: Struct) -> Properties:
    """The record's plain fields under their own names, and its nested ones flattened."""
    fields = structs.asdict(record)
    plain = {name: value for name, value in fields.items() if not isinstance(value, _NESTED)}
    return storable(plain | _flattened(record))


def step_properties(pipeline: PipelineRecord) -> list[Properties]:
    return [
        properties(step) | {"step": position}
        for position, step in enumerate(pipeline.steps, start=1)
    ]


def _flattened(record: Struct) -> Properties:
    match record:
        case Outcome():
            means = {metric: _mean(scores) for metric, scores in record.scores.items()}
            return {"folds_finished": record.folds_finished} | _prefixed("mean", means)
        case TableRecord():
            return {
                "columns": list(record.columns),
                "column_kinds": list(record.columns.values()),
                "aliases": list(record.aliases),
            }
        case TaskRecord():
            return (
                {"features": list(record.features)}
                | _prefixed("profile", record.profile)
                | _prefixed("provenance", record.provenance)
                | _prefixed("encoder_values", {e.encoder: e.values for e in record.encodings})
                | _prefixed("encoder_seconds", {e.encoder: e.seconds for e in record.encodings})
                | _prefixed("encoder_gain", {e.encoder: e.gain for e in record.encodings})
            )
        case Step(composition=Composition(estimator, columns)):
            classes = dict.fromkeys(node.name for node in estimator.walk())
            return {"classes": list(classes), "columns": [each.name for each in columns]}
        case Step():
            return _prefixed("parameter", record.parameters)
        case RunRecord():
            return {
                "decisions": list(record.decisions),
                "verdicts": list(record.verdicts),
                "findings": [each.kind for each in record.findings],
                "interval": record.interval and list(record.interval),
                "threshold": record.operating_point and record.operating_point.threshold,
                "later_scores": [each.score for each in record.later_scores] or None,
            } | _prefixed("library", record.libraries)
        case ModelVersion():
            return {"tasks": list(record.tasks)} | _prefixed("score", record.scores)
    return {}


def _mean(scores: tuple[float | None, ...]) -> float | None:
    known = [score for score in scores if score is not None]
    return sum(known) / len(known) if known else None


def _prefixed(prefix: str, values: Mapping[str, object]) -> Properties:
    # The prefix keeps a metric called "status" from hiding the real one. Neo4j refuses some
    # unprintable names, which then live in the document alone.
    return {f"{prefix}_{name}": value for name, value in values.items() if name.isprintable()}


def storable(values: Properties) -> Properties:
    return {
        name: str(value) if isinstance(value, int) and abs(value) > _LARGEST_INTEGER else value
        for name, value in values.items()
        if value is not None
    }
