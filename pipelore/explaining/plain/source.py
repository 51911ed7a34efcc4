"""Write calls and literals as Python source, and collect the names that it must import or copy."""

from dataclasses import dataclass, field
from typing import Any

from pipelore.pipelines.code_layout import Brackets

PARTS = "pipelore.explaining.plain.parts"


class NotPlainError(Exception):
    """The table or the pipeline has something that a short script cannot express."""


class Code(str):
    """Python source, which is written as it is and not quoted."""

    __slots__ = ()


Expression = Brackets | Code


@dataclass
class Source:
    names: set[tuple[str, str]] = field(default_factory=set)  # each after its module

    def name(self, path: str) -> Code:
        """A library's name by its full path, or a bare one from `parts`."""
        module, _, name = path.rpartition(".")
        self.names.add((module or PARTS, name))
        return Code(name)

    def call(self, path: str, /, *arguments: Any, **keywords: Any) -> Brackets:
        items: list[tuple[str, Brackets | str]] = [("", literal(each)) for each in arguments]
        items += [(f"{name}=", literal(each)) for name, each in keywords.items()]
        return Brackets(f"{self.name(path)}(", items, ")")

    def function(self, path: str, /, **keywords: Any) -> Brackets:
        """A function as a step of a pipeline."""
        settings = {"kw_args": keywords} if keywords else {}
        return self.call("sklearn.preprocessing.FunctionTransformer", self.name(path), **settings)

    def chain(self, *steps: Expression) -> Expression:
        if len(steps) > 1:
            return self.call("sklearn.pipeline.make_pipeline", *steps)
        return steps[0] if steps else Code('"passthrough"')


def literal(value: Any) -> Expression:
    match value:
        case Brackets() | Code():
            return value
        case list() | tuple():
            opening, closing = "[]" if isinstance(value, list) else "()"
            return Brackets(opening, [("", literal(each)) for each in value], closing)
        case dict():
            items = [(f"{literal(key)}: ", literal(each)) for key, each in value.items()]
            return Brackets("{", [*items], "}")
        case str() if '"' not in value and "'" not in value:
            return Code(f'"{repr(value)[1:-1]}"')
    return Code(repr(value))


def rounded(value: float) -> float:
    return float(f"{value:.4g}")
