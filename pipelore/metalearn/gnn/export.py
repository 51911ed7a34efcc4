"""Write the network's architecture as ONNX. Run this module after changing `network.py`.

The weights are inputs too, so this one file serves every model version, and a graph never has to
hold anything but arrays.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from pipelore.metalearn.data.performance_matrix import PerformanceMatrix
from pipelore.metalearn.gnn.inference import ARCHITECTURE_FILE, OUTPUTS
from pipelore.metalearn.gnn.neighbourhood import neighbourhood
from pipelore.metalearn.gnn.network import RecommenderNetwork
from pipelore.metalearn.gnn.training import as_tensors
from pipelore.metalearn.gnn.traits import trait_graph
from pipelore.pipelines.catalog import catalog


def export(path: Path) -> None:
    fields = 11
    inputs = example_inputs(past=19, new=2, pipelines=13, fields=fields)
    free_axes = {name: range(each.ndim) for name, each in inputs.items()}
    free_axes["attend.distance"] = range(2)
    free_axes |= dict.fromkeys(("attend.twin_share", "log_prior_weight", "head_logits"), range(1))
    network = RecommenderNetwork(fields, heads=8)
    export_with_weights_as_inputs(network, inputs, OUTPUTS, free_axes, path)


def export_with_weights_as_inputs(
    network: torch.nn.Module,
    inputs: Mapping[str, np.ndarray],
    outputs: Sequence[str],
    free_axes: Mapping[str, Iterable[int]],
    path: Path,
) -> None:
    """Trace `network` on `inputs`. `free_axes` are those of inputs and weights that may vary."""
    tensors = as_tensors(inputs) | dict(network.eval().state_dict())

    class WithWeights(torch.nn.Module):
        def forward(self, given: list[torch.Tensor]) -> tuple[torch.Tensor, ...]:
            named = dict(zip(tensors, given, strict=True))
            arguments = {name: named.pop(name) for name in inputs}
            return torch.func.functional_call(network, named, kwargs=arguments)

    shapes = [dict.fromkeys(free_axes.get(name, ()), torch.export.Dim.AUTO) for name in tensors]
    program = torch.onnx.export(
        WithWeights().eval(),
        (list(tensors.values()),),
        input_names=list(tensors),
        output_names=list(outputs),
        dynamic_shapes=(shapes,),
        opset_version=18,
        verbose=False,
    )
    # The exporter notes each node's stack trace, with the paths of the machine that it ran on.
    for noted in (program.model.graph, *program.model.graph.all_nodes()):
        noted.metadata_props.clear()
    program.save(path)


def example_inputs(*, past: int, new: int, pipelines: int, fields: int) -> dict[str, np.ndarray]:
    """Random inputs to trace. Sizes that are equal or 1 would be taken for fixed."""
    random = np.random.default_rng(0)

    def tasks(count: int) -> PerformanceMatrix:
        names = random.integers(4, size=count).astype(str)
        losses = random.random((count, pipelines))
        losses[losses > 0.8] = np.nan
        profiles, patterns = random.random((count, fields)), random.random((count, 7)).round()
        return PerformanceMatrix(
            names, names, np.zeros(count, int), profiles, patterns, *[losses] * 4
        )

    chosen = random.random((new, pipelines)) < 0.2
    inputs = neighbourhood(tasks(past), tasks(new), chosen, np.ones(fields))
    return inputs | trait_graph(catalog("binary")[:pipelines])


if __name__ == "__main__":
    export(ARCHITECTURE_FILE)
