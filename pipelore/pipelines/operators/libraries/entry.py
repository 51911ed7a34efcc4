"""`LibraryClass`, which describes an allowed class without importing it."""

import inspect
import os
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.operator import ANY_PROBLEM, Ranges, Stage

# A container only holds other estimators, and an argument is a splitter or a kernel.
Role = Literal["model", "transformer", "resampler", "container", "argument"]
Reads = Literal["numbers", "counts", "categories", "text", "dates", "any"]
Shape = Literal["matrix", "frame", "column"]

REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Library:
    package: str  # as it is imported
    distribution: str  # as it is installed
    # Whether its operators' names begin with the package, which keeps namesakes apart.
    qualifies: bool = True
    is_plugin: bool = False

    def listing(self, module: str, names: str, stage: Stage, **more: Any) -> list["LibraryClass"]:
        """An entry for each of the space-separated class `names` in a module of the package."""
        path = ".".join(filter(None, [self.package, module]))
        more.setdefault("role", stage if stage == "model" else "transformer")
        return [LibraryClass(self, path, name, stage, **more) for name in names.split()]

    def models(
        self, module: str, names: str, algorithm: str | None, seconds: float, **more: Any
    ) -> list["LibraryClass"]:
        return self.listing(module, names, "model", algorithm=algorithm, seconds=seconds, **more)


@dataclass(frozen=True, eq=False)
class LibraryClass:
    library: Library
    module: str
    class_name: str
    stage: Stage
    role: Role
    algorithm: str | None = None
    seconds: float = 0.01
    problems: tuple[str, ...] = ANY_PROBLEM
    reads: Reads = "numbers"  # counts are numbers that are never negative
    shape: Shape = "matrix"  # a frame has named columns
    wraps: bool = False  # whether it must be given other estimators
    is_dense: bool = True  # whether its output is, by default
    handles_missing: bool = False
    quadratic: bool = False
    ranges: Ranges = field(default_factory=dict)
    # A pattern of the settings' names, for a class that takes more than its signature shows.
    listed_settings: str | None = None
    # By setting, a pattern of the texts that it may hold, in place of the general rules.
    words: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    fixed_in_a_step: Mapping[str, Any] = field(default_factory=dict)
    presets: tuple[str, ...] = ()  # classes that are this one under another name
    enabled_by: str | None = None  # a module that must be imported first

    @property
    def name(self) -> str:
        """The operator's name, which pipelines store."""
        return f"{self.library.package}." * self.library.qualifies + self.class_name

    @property
    def is_operator(self) -> bool:
        return self.role not in ("container", "argument")

    @property
    def is_step(self) -> bool:
        """Whether it can be a step among Pipelore's own, which pass on dense unnamed numbers."""
        takes_numbers = self.reads in ("numbers", "counts") or bool(self.fixed_in_a_step)
        is_alone = self.role in ("model", "transformer") and not self.wraps
        return is_alone and takes_numbers and self.shape == "matrix" and self.is_dense

    @property
    def absence(self) -> str | None:
        """Why it cannot be used here, or None if its library is installed."""
        if _is_installed(self.library.package):
            return None
        distribution = self.library.distribution
        return (
            f"{self.class_name} needs {distribution}, which is not installed: "
            f"pip install {distribution}"
        )

    def load(self) -> Any:
        """Import the class."""
        if self.absence:
            raise PipeloreError(self.absence)
        try:
            if self.enabled_by:
                import_module(self.enabled_by)
            return getattr(import_library(self.module), self.class_name)
        except (ImportError, AttributeError) as error:
            distribution = self.library.distribution
            raise PipeloreError(
                f"{self.class_name} cannot be imported from the installed {distribution} "
                f"({error}). Try pip install --upgrade {distribution}"
            ) from error

    def defaults(self) -> dict[str, Any]:
        """The parameters in the class's signature, each with its default or `REQUIRED`."""
        return {each.name: each.default for each in parameters_of(self.load())}

    def positional(self) -> list[str]:
        """The parameters that may be given by position, in their order."""
        own = inspect.signature(self.load()).parameters.values()
        return [each.name for each in own if each.kind is each.POSITIONAL_OR_KEYWORD]


@cache
def parameters_of(kind: Any) -> tuple[inspect.Parameter, ...]:
    """A class's named parameters, with those that its `**kwargs` pass on to a base class."""
    found: dict[str, inspect.Parameter] = {}
    for each in kind.__mro__[:-1]:
        if "__init__" in vars(each):
            _, *parameters = inspect.signature(each.__init__).parameters.values()
            named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            found |= {p.name: p for p in named if p.name not in found}
            if len(named) == len(parameters):
                break
    return tuple(found.values())


@cache
def _is_installed(package: str) -> bool:
    return find_spec(package) is not None


def import_library(module: str) -> Any:
    """Import a module. skrub is kept from making its folder for data sets in the user's home."""
    variable = "SKB_DATA_DIRECTORY"
    is_first = module.partition(".")[0] == "skrub" and "skrub" not in sys.modules
    if is_first and variable not in os.environ:
        os.environ[variable] = tempfile.gettempdir()  # a folder that exists already
        try:
            skrub = import_module("skrub")
        finally:
            del os.environ[variable]
        # Its own default, which it makes when the user fetches a data set.
        skrub.set_config(data_dir=Path.home() / "skrub_data")
    return import_module(module)
