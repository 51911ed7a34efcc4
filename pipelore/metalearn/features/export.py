"""Write the feature network's architecture as ONNX. Run this module after changing `network.py`."""

from pathlib import Path

import numpy as np

from pipelore.features.concepts import CONCEPTS
from pipelore.metalearn.features import graph
from pipelore.metalearn.features.network import FeatureNetwork
from pipelore.metalearn.features.ranker import ARCHITECTURE_FILE, OUTPUTS
from pipelore.metalearn.gnn.export import export_with_weights_as_inputs


def export(path: Path) -> None:
    inputs = example_inputs(past=19, recipes=13, columns=11, candidates=17)
    free_axes = dict.fromkeys((*inputs, "recipes"), 0) | {"input_edges": 1}
    axes = {name: [axis] for name, axis in free_axes.items() if name != "task"}
    axes |= {"kept": [0, 1], "expected": [0, 1]}
    export_with_weights_as_inputs(FeatureNetwork(13), inputs, OUTPUTS, axes, path)


def example_inputs(
    *, past: int, recipes: int, columns: int, candidates: int
) -> dict[str, np.ndarray]:
    """Random inputs to trace. Sizes that are equal or 1 would be taken for fixed."""
    random = np.random.default_rng(0)
    shapes = {
        "columns": (columns, graph.COLUMN_FEATURES),
        "names": (columns, graph.NAME_BUCKETS),
        "likeness": (columns, len(CONCEPTS)),
        "task": (graph.TASK_FEATURES,),
        "past_tasks": (past, graph.TASK_FEATURES),
        "offsets": (past,),
        "kept": (past, recipes),
        "expected": (past, recipes),
        "lifts": (recipes, 2, len(CONCEPTS)),
        "candidates": (candidates, graph.CANDIDATE_FEATURES),
    }
    first, last = random.integers(columns, size=(2, candidates))
    return {name: random.random(shape, np.float32) for name, shape in shapes.items()} | {
        "recipe": random.integers(recipes, size=candidates),
        "first": first,
        "last": last,
        "input_edges": np.array([np.r_[first, last], np.tile(np.arange(candidates), 2)]),
    }


if __name__ == "__main__":
    export(ARCHITECTURE_FILE)
