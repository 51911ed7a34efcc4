"""The pipelines that are recorded: the catalog, and cheap, tuned and enriched versions of some."""

import random
from collections.abc import Iterator
from pathlib import Path

from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import read_snapshot, write_snapshot
from pipelore.pipelines.catalog import FOR_LONG_RUNS, REFERENCE, general
from pipelore.pipelines.operators.operator import ANY_PROBLEM
from pipelore.pipelines.registry import operators
from pipelore.pipelines.spec import Parameter, PipelineSpec
from pipelore.pipelines.variations import can_vary, varied

FILE = "pipelines.jsonl.gz"
_LEADERS, _TUNED_OF_EACH = 8, 2  # the catalog begins with one pipeline of each sort
_KINDS, _ROWS = ("numeric", "categorical"), 10_000
_CHEAP: dict[str, dict[str, Parameter]] = {
    "lightgbm": {"rate": 0.2},
    "catboost": {"rate": 0.2, "borders": 32},
    "extra_trees": {"trees": 50},
    "kernel_ridge": {"landmarks": 400},
    "mlp": {"steps": 300},
    "periodic_mlp": {"steps": 400},
}


def candidates_in(folder: Path) -> list[PipelineSpec]:
    """The list is written down when first asked for, so that all recordings share it."""
    if not (file := folder / FILE).exists():
        records = [pipeline_record(each) for each in {p.id: p for p in _candidates()}.values()]
        folder.mkdir(parents=True, exist_ok=True)
        write_snapshot(Batch(pipelines=records, operators=operator_records(records)), file)
    return [PipelineSpec(each.steps) for each in read_snapshot(file).pipelines]


def _candidates() -> Iterator[PipelineSpec]:
    for problem in ANY_PROBLEM:
        yield from general(problem)
    yield from FOR_LONG_RUNS
    chance = random.Random(0)
    for leader in (*general("regression")[:_LEADERS], FOR_LONG_RUNS[0]):
        yield leader.enriched
        *before, model = leader.steps
        if cheaper := _CHEAP.get(model.operator):
            cheap = operators()[model.operator](**model.parameters | cheaper)
            yield PipelineSpec((*before, cheap))
        for _ in range(_TUNED_OF_EACH if can_vary(leader, _KINDS) else 0):
            yield varied(leader, _KINDS, _ROWS, chance).pipeline
    yield REFERENCE.enriched
