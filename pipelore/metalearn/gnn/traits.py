"""Trait nodes, which link similar pipelines: algorithms, operators and parameter settings."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from pipelore.pipelines import foreign
from pipelore.pipelines.compositions.classes import algorithms_in, entry_for
from pipelore.pipelines.compositions.tree import Node
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import operators, required_kinds
from pipelore.pipelines.spec import PipelineSpec

_SORTS = ("algorithm", "model", "model setting", "features", "preparation", "preparation setting")
TRAIT_FEATURES = len(_SORTS) + 1


def trait_graph(
    pipelines: Sequence[PipelineSpec], novel: Sequence[PipelineSpec] = ()
) -> dict[str, np.ndarray]:
    """Edges from pipelines to traits, and features that describe a trait without naming it.

    So a trained network can weigh an operator that was registered after its training. The `novel`
    pipelines follow the others, and do not count towards how common a trait is.
    """
    node_of: dict[tuple[str, str], int] = {}
    edges = [
        (number, node_of.setdefault(trait, len(node_of)))
        for number, pipeline in enumerate([*pipelines, *novel])
        for trait in dict.fromkeys(_traits(pipeline))
    ]
    trait_edges = np.array(edges, dtype=np.int64).T
    sorts = np.eye(len(_SORTS))[[_SORTS.index(sort) for sort, _ in node_of]]
    counts = np.bincount(trait_edges[1], trait_edges[0] < len(pipelines))
    commonness = np.log(np.maximum(counts, 1) / len(pipelines))
    return {"trait_edges": trait_edges, "traits": np.c_[sorts, commonness].astype(np.float32)}


def _traits(pipeline: PipelineSpec) -> Iterator[tuple[str, str]]:
    if foreign.is_foreign(pipeline):
        name = foreign.name_of(pipeline)
        if (algorithm := foreign.algorithm_of(pipeline)) != foreign.UNKNOWN:
            yield "algorithm", algorithm
        # Variants are named as in "TabM (tuned)".
        yield "model", name.partition(" (")[0]
        for setting, value in foreign.settings_of(pipeline).items():
            yield "model setting", f"{name} {setting} {value}"
        return
    if pipeline.composition:
        yield from _of_composition(pipeline.composition.estimator, required_kinds(pipeline))
        return
    for encoder in encoders_of(pipeline):
        yield "features", encoder.weights.title
        yield "features", encoder.name
    special = required_kinds(pipeline)
    for step in pipeline.steps:
        known = operators()[step.operator]
        if known.algorithm:
            # A linear model of n-grams has little in common with one of a few topics.
            yield "algorithm", " ".join([known.algorithm, *sorted(special)])
        role = "model" if known.stage == "model" else "preparation"
        # How a specialised pipeline reads text or pictures matters more than other preparation.
        makes_features = known.stage == "generate" or (known.needs in special and role != "model")
        yield "features" if makes_features else role, step.operator
        for name, value in known.changed(step).items():
            default = known.defaults.get(name)
            if isinstance(value, int | float) and isinstance(default, int | float):
                value = "higher" if value > default else "lower"
            yield f"{role} setting", f"{step.operator} {name} {value}"


def _of_composition(root: Node, special: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each class and setting has the trait that it has as a step of its own."""
    for algorithm in algorithms_in(root):
        yield "algorithm", " ".join([algorithm, *sorted(special)])
    for node in root.walk():
        entry = entry_for(node)
        if not entry.is_operator:
            continue
        role = "model" if entry.role == "model" else "preparation"
        makes_features = entry.stage == "generate" or entry.reads == "text"
        yield "features" if makes_features else role, node.name
        for name, value in node.settings.items():
            yield f"{role} setting", f"{node.name} {name} {value}"
