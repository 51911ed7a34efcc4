"""Collect the nodes of an ONNX graph, and run it."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

# These are of 2022, so that older runtimes read the file too.
_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
_MACHINE_LEARNING = ("LabelEncoder", "TreeEnsembleRegressor")
FLOAT, DOUBLE, STRING = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.STRING


class GraphBuilder:
    """A value is known by its name. Any other argument of a node becomes a constant."""

    def __init__(self) -> None:
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._numbers = count()

    def input(self, name: str, kind: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", 1]))
        return name

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        domain = "ai.onnx.ml" if operator in _MACHINE_LEARNING else ""
        made = self._new_name()
        self._nodes.append(helper.make_node(operator, names, [made], domain=domain, **attributes))
        return made

    def beside(self, values: Sequence[str]) -> str:
        return values[0] if len(values) == 1 else self.add("Concat", *values, axis=1)

    def file(
        self, outputs: Mapping[str, tuple[str, int, int | str | None]], metadata: Mapping[str, str]
    ) -> bytes:
        """`outputs` has for each name its value, its type, and its columns if it is a matrix."""
        named = [helper.make_node("Identity", [e[0]], [name]) for name, e in outputs.items()]
        described = [
            helper.make_tensor_value_info(name, kind, ["rows", width] if width else ["rows"])
            for name, (_, kind, width) in outputs.items()
        ]
        nodes = [*self._nodes, *named]
        model = helper.make_model(
            helper.make_graph(nodes, "pipelore", self._inputs, described, self._constants),
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="pipelore",
        )
        helper.set_model_props(model, dict(metadata))
        onnx.checker.check_model(model)
        return model.SerializeToString()

    def _constant(self, values: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(values, name := self._new_name()))
        return name

    def _new_name(self) -> str:
        return f" {next(self._numbers)}"  # no column's name begins with a space


def session_of(file: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
