"""The student, and the model's rule for a prediction, as ONNX nodes."""

from collections import defaultdict
from typing import Any

import numpy as np

from pipelore.compact.builder import DOUBLE, GraphBuilder
from pipelore.compact.student import Student
from pipelore.pipelines.parts.packed_trees import rounded_down
from pipelore.pipelines.parts.periodic_network import PeriodicLayers
from pipelore.tasks.adjustments import Adjustment
from pipelore.tasks.target import Label


def student_nodes(graph: GraphBuilder, matrix: str, student: Student) -> str:
    """Its logits or its standardised value, as [rows, outputs] in double precision."""
    outputs = len(student.network.parameters[-1])
    parts = (
        _network(graph, matrix, student.network),
        _trees(graph, matrix, student.booster, outputs),
    )
    return graph.add("Cast", graph.add("Add", *parts), to=DOUBLE)


def label_nodes(
    graph: GraphBuilder,
    probabilities: str,
    classes: tuple[Label, ...],
    factors: tuple[float, ...] | None,
    adjustment: Adjustment | None,
) -> tuple[str, np.ndarray]:
    """The node of each row's label, and the labels in the type that it has."""
    if adjustment and adjustment.levels:
        levels = np.array(adjustment.levels, dtype=float)
        rank = graph.add("MatMul", probabilities, levels[:, None] * adjustment.factor)
        chosen = _nearest(graph, graph.add("Add", rank, np.array(adjustment.offset)), levels)
    else:
        scaled = graph.add("Mul", probabilities, np.array(factors or [1.0], dtype=float))
        chosen = graph.add("ArgMax", scaled, axis=1, keepdims=0)
    labels = np.array(classes)
    labels = labels if labels.dtype.kind in "bif" else np.array(list(map(str, classes)), object)
    return graph.add("Gather", labels, chosen), labels


def level_nodes(graph: GraphBuilder, values: str, levels: tuple[float, ...]) -> str:
    """The nearest of `levels` to each of `values`, which is [rows, 1]."""
    known = np.array(levels, dtype=float)
    return graph.add("Gather", known, _nearest(graph, values, known))


def _nearest(graph: GraphBuilder, values: str, levels: np.ndarray) -> str:
    distances = graph.add("Abs", graph.add("Sub", values, levels))
    return graph.add("ArgMin", distances, axis=1, keepdims=0)


def _network(graph: GraphBuilder, matrix: str, network: PeriodicLayers) -> str:
    add = graph.add
    frequencies, phases, mixing, scales, *dense = network.parameters
    count, waves = frequencies.shape[:2]
    # The scales and the mixing of the waves are linear, so they fold into the first layer.
    first = dense[0] * scales[:, 0]
    own = first.shape[1] - count * mixing.shape[1]
    values = matrix
    if count:
        embedded = first[:, own:].reshape(len(first), count, -1)
        of_waves = np.einsum("hce,cew->hcw", embedded, mixing).reshape(len(first), -1)
        first = np.c_[first[:, :own], of_waves]
        repeated = add("Gather", matrix, np.repeat(network.embedded, waves), axis=1)
        angles = add("Add", add("Mul", repeated, frequencies.ravel()), phases.ravel())
        values = graph.beside([matrix, add("Cos", angles)])
    layers = list(zip([first, *dense[2::2]], dense[1::2], strict=True))
    for number, (weights, biases) in enumerate(layers, start=1):
        values = add("Gemm", values, np.ascontiguousarray(weights.T), biases[:, 0])
        if number < len(layers):
            values = add("Mul", values, add("Sigmoid", values))
    return values


def _trees(graph: GraphBuilder, matrix: str, booster: Any, outputs: int) -> str:
    """Its inputs have no gaps, and its splits are all on numbers."""
    model, lists = booster.dump_model(), defaultdict[str, list[Any]](list)
    per_round = model["num_tree_per_iteration"]
    for number, tree in enumerate(model["tree_info"]):
        nodes = [tree["tree_structure"]]
        for place, node in enumerate(nodes):  # the list grows as it is walked
            is_leaf = "leaf_value" in node
            row = {
                "nodes_treeids": number,
                "nodes_nodeids": place,
                "nodes_modes": "LEAF" if is_leaf else "BRANCH_LEQ",
                "nodes_featureids": node.get("split_feature", 0),
                "nodes_values": float(node.get("threshold", 0.0)),
                "nodes_truenodeids": 0 if is_leaf else len(nodes),
                "nodes_falsenodeids": 0 if is_leaf else len(nodes) + 1,
            }
            if is_leaf:
                row |= {"target_treeids": number, "target_nodeids": place}
                row["target_ids"] = outputs - per_round + number % per_round
                row["target_weights"] = float(node["leaf_value"])
            else:
                nodes += node["left_child"], node["right_child"]
            for name, value in row.items():
                lists[name].append(value)
    lists["nodes_values"] = rounded_down(np.clip(lists["nodes_values"], -1e30, 1e30)).tolist()
    return graph.add("TreeEnsembleRegressor", matrix, n_targets=outputs, **lists)
