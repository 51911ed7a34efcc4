"""Write a composition or a library's estimator as Python, under the library's own names.

It imports no library, and a user's text appears only in literals.
"""

import re
from typing import Any

from pipelore.pipelines.code_layout import Brackets, laid_out
from pipelore.pipelines.compositions.classes import entry_for
from pipelore.pipelines.compositions.tree import Node, Part, Selection, Selector, Span
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.operators.libraries.functions import FUNCTIONS
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.rules import (
    BY_CLASS,
    NON_FINITE,
    holds,
    names_a_function,
)
from pipelore.pipelines.registry import is_registered
from pipelore.pipelines.spec import PipelineSpec, Step

_WIDTH = 88
_TUPLES = re.compile(r"hidden_layer_sizes|degree|\w+_(range|bounds)")


def source_of(pipeline: PipelineSpec) -> str | None:
    """The pipeline's library estimators as an expression. None if its model is not one."""
    root = _tree_of(pipeline)
    return None if root is None else laid_out(_Source().call(root), _WIDTH)


def imports_of(pipeline: PipelineSpec) -> list[str]:
    """The statements that the expression of `source_of` needs."""
    source = _Source()
    if root := _tree_of(pipeline):
        source.call(root)
    return sorted(source.imports, key=lambda each: (each.startswith("from"), each))


def _tree_of(pipeline: PipelineSpec) -> Node | None:
    if not is_registered(pipeline):
        return None
    if pipeline.composition:
        return pipeline.composition.estimator
    if pipeline.steps[-1].operator not in library_classes():
        return None
    nodes = [_node_of(step) for step in pipeline.steps if step.operator in library_classes()]
    parts = (Part("steps", node, f"{node.name.lower()}-{n}") for n, node in enumerate(nodes, 1))
    return nodes[0] if len(nodes) == 1 else Node("Pipeline", parts=tuple(parts))


def _node_of(step: Step) -> Node:
    settings: dict[str, Any] = dict(step.parameters)
    if re.fullmatch(r"\d{1,9}(x\d{1,9})*", layers := str(settings.get("hidden_layer_sizes"))):
        settings["hidden_layer_sizes"] = list(map(int, layers.split("x")))
    return Node(step.operator, settings)


class _Source:
    def __init__(self) -> None:
        self.imports: set[str] = set()

    def call(self, node: Node) -> Brackets:
        entry = entry_for(node)
        arguments: dict[str, Brackets | str] = {}
        for part in node.parts:
            inner = part.estimator
            written = self.call(inner) if isinstance(inner, Node) else repr(inner)
            if part.name is not None:
                columns = [] if part.columns is None else [self._selection(part.columns)]
                listing = arguments.setdefault(part.setting, _bracketed("[", []))
                assert isinstance(listing, Brackets)
                listing.items.append(("", _bracketed("(", [repr(part.name), written, *columns])))
            else:
                arguments[part.setting] = written
        arguments |= {k: self._setting(entry, k, value) for k, value in node.settings.items()}
        if node.seed is not None:
            arguments["random_state"] = str(node.seed)
        closing = ").set_output(transform='pandas')" if node.gives_frames else ")"
        items = [(f"{name}=", value) for name, value in arguments.items()]
        return Brackets(f"{self._class(entry)}(", items, closing)

    def _class(self, entry: LibraryClass) -> str:
        if entry.library.qualifies:  # since it may have a namesake in scikit-learn
            self.imports.add(f"import {entry.module}")
            return f"{entry.module}.{entry.class_name}"
        if entry.enabled_by:
            self.imports.add(f"import {entry.enabled_by}")
        return self._imported(entry.module, entry.class_name)

    def _imported(self, module: str, name: str) -> str:
        if module == "numpy":
            self.imports.add("import numpy as np")
            return f"np.{name}"
        if module != "builtins":
            self.imports.add(f"from {module} import {name}")
        return name

    def _setting(self, entry: LibraryClass, name: str, value: Any) -> Brackets | str:
        if value is not None and names_a_function(entry, name):
            return self._imported(FUNCTIONS[name][value], value)
        if isinstance(value, list) and name in BY_CLASS:
            return _literal(dict(enumerate(value)))
        if isinstance(value, list) and _TUPLES.fullmatch(name):
            return _bracketed("(", list(map(_literal, value)))
        is_a_name = holds(entry, name) == "columns" and not isinstance(value, dict)
        return repr(value) if is_a_name else _literal(value)

    def _selection(self, selection: Selection) -> Brackets | str:
        match selection:
            case Span(start, stop, step):
                return repr(slice(start, stop, step))
            case Selector(pattern, include, exclude):
                given = {
                    "pattern": pattern,
                    "dtype_include": [*include],
                    "dtype_exclude": [*exclude],
                }
                name = self._imported("sklearn.compose", "make_column_selector")
                return Brackets(
                    f"{name}(", [(f"{k}=", repr(v)) for k, v in given.items() if v], ")"
                )
            case tuple():
                return _bracketed("[", list(map(repr, selection)))
        return repr(selection)


def _literal(value: Any) -> Brackets | str:
    if isinstance(value, list):
        return _bracketed("[", list(map(_literal, value)))
    if isinstance(value, dict):
        return Brackets("{", [(f"{key!r}: ", _literal(each)) for key, each in value.items()], "}")
    return f"float({value!r})" if value in NON_FINITE else repr(value)


def _bracketed(opening: str, items: list[Brackets | str]) -> Brackets:
    return Brackets(opening, [("", item) for item in items], ")" if opening == "(" else "]")
