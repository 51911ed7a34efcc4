"""The pipelines that are recorded: the catalog, and cheap, tuned and enriched versions of some.

Each task also gets a few compositions of its own. Over all tasks, they sample the search space.
"""

import random
from collections.abc import Iterator
from pathlib import Path

from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import read_snapshot, write_snapshot
from pipelore.pipelines.catalog import FOR_LONG_RUNS, REFERENCE, general
from pipelore.pipelines.operators.operator import ANY_PROBLEM
from pipelore.pipelines.registry import algorithms, operators
from pipelore.pipelines.search_space import Grammar
from pipelore.pipelines.spec import Parameter, PipelineSpec
from pipelore.pipelines.variations import can_vary, varied
from pipelore.tasks.task import Task

FILE = "pipelines.jsonl.gz"
_LEADERS, _TUNED_OF_EACH = 8, 2  # the catalog begins with one pipeline of each sort
_KINDS, _ROWS = ("numeric", "categorical"), 10_000
# By the leader's model. The first is its cheap version. The others might join the catalog.
_OTHER_SETTINGS: dict[str, list[dict[str, Parameter]]] = {
    "lightgbm": [{"rate": 0.2}, {"rate": 0.12, "leaves": 96, "leaf": 4, "columns": 0.5}],
    "catboost": [{"rate": 0.2, "borders": 32}],
    "extra_trees": [{"trees": 50}],
    "kernel_ridge": [{"landmarks": 400}, {"landmarks": 3_000}],
    "mlp": [{"steps": 300}, {"width": 64, "depth": 3, "penalty": 0.1}],
    "periodic_mlp": [
        {"steps": 400},
        {"width": 64, "depth": 2, "frequency": 0.3, "dropout": 0.05},
        {"width": 128, "frequency": 3.0, "dropout": 0.3},
    ],
}
_COMPOSITIONS = 12
_CHANCE_OF_THE_USUAL_CHOICE, _CHANCE_OF_A_CATALOG_MODEL = 0.7, 0.7


def candidates_in(folder: Path) -> list[PipelineSpec]:
    """The list is written down when first asked for, so that all recordings share it."""
    if not (file := folder / FILE).exists():
        records = [pipeline_record(each) for each in {p.id: p for p in _candidates()}.values()]
        folder.mkdir(parents=True, exist_ok=True)
        write_snapshot(Batch(pipelines=records, operators=operator_records(records)), file)
    return [PipelineSpec(each.steps) for each in read_snapshot(file).pipelines]


def compositions_for(task: Task) -> list[PipelineSpec]:
    """Random pipelines of the task's search space, each of which makes a few unusual choices."""
    kinds, has_missing = {each.kind for each in task.columns}, task.features.isna().any(axis=None)
    grammar = Grammar(task.problem, kinds, bool(has_missing), algorithms())
    chance, drawn = random.Random(task.name), []
    for _ in range(_COMPOSITIONS):
        sketch: dict[str, Parameter] = {}
        while decision := grammar.next_decision(sketch):
            usual, odds = decision.choices[0], _CHANCE_OF_THE_USUAL_CHOICE
            if decision.name == "model":
                usual = chance.choice(general(task.problem)).steps[-1].operator
                odds = _CHANCE_OF_A_CATALOG_MODEL
            sketch[decision.name] = (
                usual if chance.random() < odds else chance.choice(decision.choices)
            )
        drawn.append(grammar.pipeline_of(sketch))
    return list({each.id: each for each in drawn}.values())


def _candidates() -> Iterator[PipelineSpec]:
    for problem in ANY_PROBLEM:
        yield from general(problem)
    yield from FOR_LONG_RUNS
    chance = random.Random(0)
    for leader in (*general("regression")[:_LEADERS], FOR_LONG_RUNS[0]):
        yield leader.enriched
        *before, model = leader.steps
        for settings in _OTHER_SETTINGS.get(model.operator, ()):
            yield PipelineSpec(
                (*before, operators()[model.operator](**model.parameters | settings))
            )
        for _ in range(_TUNED_OF_EACH if can_vary(leader, _KINDS) else 0):
            yield varied(leader, _KINDS, _ROWS, chance).pipeline
    yield REFERENCE.enriched
