"""Write an unfitted estimator as the Python that would make it."""

import inspect
import math
import sys
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pipelore.pipelines.code_layout import Brackets, laid_out
from pipelore.pipelines.operators.libraries.lookup import entry_of

_WIDTH = 100


class UnwritableError(Exception):
    """A plug-in's estimator holds something that has no name to import, such as a lambda."""


class Name(NamedTuple):
    """Stands for a constant of the file."""

    name: str


@dataclass
class Writer:
    """Writes values as Python source, and collects the imports that this source needs."""

    modules: set[str] = field(default_factory=set)  # to import
    own: set[tuple[str, str]] = field(default_factory=set)  # this package's, with their modules

    def write(self, value: Any, indent: int = 0, used: int = 0) -> str:
        """`value` as source. `used` characters of its first line are taken, beyond the indent."""
        return laid_out(self._tree(value), _WIDTH, indent, used)

    def _tree(self, value: Any) -> Brackets | str:
        match value:
            case Name():
                return value.name
            case np.generic():
                return self._tree(value.item())
            case float() if not math.isfinite(value):
                return f"float({str(value)!r})"
            case None | bool() | int() | float() | str():
                return repr(value)
            case slice():
                return repr(value)
            case list() | tuple():
                opening, closing = "[]" if isinstance(value, list) else "()"
                return Brackets(opening, [("", self._tree(each)) for each in value], closing)
            case dict():
                items = [(f"{key!r}: ", self._tree(each)) for key, each in value.items()]
                return Brackets("{", items, "}")
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return self._name(value)
        arguments = [(f"{name}=", self._tree(each)) for name, each in _arguments(value).items()]
        # scikit-learn has no public way to read what `set_output` chose.
        output = getattr(value, "_sklearn_output_config", {}).get("transform")
        closing = f").set_output(transform={output!r})" if output else ")"
        return Brackets(f"{self._name(type(value))}(", arguments, closing)

    def _name(self, named: Any) -> str:
        """Name a class or function by its shortest import path, which is the public one."""
        name, home = named.__name__, getattr(named, "__module__", None) or ""
        if isinstance(named, np.ufunc):  # which may not know its module
            home = "numpy" if getattr(np, name, None) is named else "scipy.special"
        if inspect.isclass(named) and (entry := entry_of(named)):
            self.modules.update(filter(None, [entry.module, entry.enabled_by]))
            return f"{entry.module}.{name}"
        packages = home.split(".")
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
