"""Write an unfitted estimator as the Python that would make it."""

import inspect
import math
import sys
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

_WIDTH, _INDENT = 100, 4


class UnwritableError(Exception):
    """A plug-in's estimator holds something that has no name to import, such as a lambda."""


class Name(NamedTuple):
    """Stands for a constant of the file."""

    name: str


class _Brackets(NamedTuple):
    opening: str
    items: "list[tuple[str, _Brackets | str]]"  # each after a prefix such as `seed=`
    closing: str

    def __str__(self) -> str:
        lone_comma = "," if self.opening == "(" and len(self.items) == 1 else ""
        items = ", ".join(f"{prefix}{item}" for prefix, item in self.items)
        return f"{self.opening}{items}{lone_comma}{self.closing}"


@dataclass
class Writer:
    """Writes values as Python source, and collects the imports that this source needs."""

    modules: set[str] = field(default_factory=set)  # to import
    own: set[tuple[str, str]] = field(default_factory=set)  # this package's, with their modules

    def write(self, value: Any, indent: int = 0, used: int = 0) -> str:
        """`value` as source. `used` characters of its first line are taken, beyond the indent."""
        return _laid_out(self._tree(value), indent, used)

    def _tree(self, value: Any) -> _Brackets | str:
        match value:
            case Name():
                return value.name
            case np.generic():
                return self._tree(value.item())
            case float() if not math.isfinite(value):
                return f"float({str(value)!r})"
            case None | bool() | int() | float() | str():
                return repr(value)
            case list() | tuple():
                opening, closing = "[]" if isinstance(value, list) else "()"
                return _Brackets(opening, [("", self._tree(each)) for each in value], closing)
            case dict():
                items = [(f"{key!r}: ", self._tree(each)) for key, each in value.items()]
                return _Brackets("{", items, "}")
        if inspect.isclass(value) or inspect.isroutine(value):
            return self._name(value)
        arguments = [(f"{name}=", self._tree(each)) for name, each in _arguments(value).items()]
        return _Brackets(f"{self._name(type(value))}(", arguments, ")")

    def _name(self, named: Any) -> str:
        """Name a class or function by its shortest import path, which is the public one."""
        name, packages = named.__name__, (getattr(named, "__module__", None) or "").split(".")
        if packages[0] == "pipelore":
            self.own.add((named.__module__, name))
            return name
        for depth in range(1, len(packages) + 1):
            module = ".".join(packages[:depth])
            if module in sys.modules and vars(sys.modules[module]).get(name) is named:
                self.modules.add(module)
                return f"{module}.{name}"
        raise UnwritableError(f"{name} has no name by which to import it.")


def _arguments(made: Any) -> dict[str, Any]:
    """An object's non-default arguments. As in scikit-learn, each is an attribute of its name."""
    try:
        parameters = inspect.signature(type(made)).parameters
        given = (
            made.get_params(deep=False)
            if hasattr(made, "get_params")
            else {name: getattr(made, name) for name in parameters}
        )
    except (AttributeError, ValueError) as error:
        raise UnwritableError(f"{type(made).__name__} does not keep its arguments.") from error
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    return {
        name: given[name]
        for name in dict.fromkeys([*parameters, *given])
        if name in given and not _is_same(given[name], defaults.get(name))
    }


def _is_same(value: Any, default: Any) -> bool:
    is_plain = type(value) is type(default) and isinstance(value, int | float | str | tuple)
    return value is default or (is_plain and value == default)


def _laid_out(tree: _Brackets | str, indent: int, used: int) -> str:
    if isinstance(tree, str) or indent + used + len(str(tree)) < _WIDTH:
        return str(tree)
    inner = indent + _INDENT
    lines = (f"{' ' * inner}{pre}{_laid_out(item, inner, len(pre))},\n" for pre, item in tree.items)
    return f"{tree.opening}\n{''.join(lines)}{' ' * indent}{tree.closing}"
