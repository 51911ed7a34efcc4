"""The operators and estimator classes that other installed packages offer by an entry point."""

import sys
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.pipelines.foreign import UNKNOWN, algorithm_named
from pipelore.pipelines.operators.libraries.entry import (
    REQUIRED,
    Library,
    LibraryClass,
    parameters_of,
)
from pipelore.pipelines.operators.operator import CLASSIFICATION, REGRESSION, Operator

_GROUP = "pipelore.operators"


@cache
def offers() -> tuple[tuple[str, Operator | LibraryClass], ...]:
    """What each entry point offers, after the name of the distribution that has it."""
    found = []
    for point in sorted(entry_points(group=_GROUP), key=lambda point: point.name):
        distribution = point.dist.name if point.dist else point.module
        try:
            found += [(distribution, each) for each in _offered_by(point, distribution)]
        except Exception as error:  # importing a package can raise anything
            cause = (
                error if isinstance(error, PipeloreError) else f"{type(error).__name__}: {error}."
            )
            raise PipeloreError(
                f"The plug-in {point.value} of {distribution} cannot be used. {cause} "
                f"Repair it, or remove it with pip uninstall {distribution}"
            ) from error
    return tuple(found)


def offered() -> list[Operator | LibraryClass]:
    return [each for _, each in offers()]


def plugins() -> tuple[Operator, ...]:
    """The offered `@operator` functions, which join the catalog and the tree search."""
    return tuple(each for each in offered() if isinstance(each, Operator))


def distributions() -> dict[str, str]:
    """By an operator's name, the distribution that offers it."""
    return {each.name: distribution for distribution, each in offers()}


def _offered_by(point: EntryPoint, distribution: str) -> list[Operator | LibraryClass]:
    loaded = point.load()
    items = loaded if isinstance(loaded, list | tuple) else [loaded]
    return [each if isinstance(each, Operator) else _entry(each, distribution) for each in items]


def _entry(kind: Any, distribution: str) -> LibraryClass:
    """Describe a scikit-learn-style class by its methods and mixins."""
    if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
        raise PipeloreError(
            "It must be a function with @operator, a class with fit and get_params, or a list "
            f"of those, and it has {getattr(kind, '__name__', None) or repr(kind)[:60]}."
        )
    name, module = kind.__name__, kind.__module__
    if vars(sys.modules[module]).get(name) != kind:
        raise PipeloreError(f"The class {name} must be defined at the top level of {module}.")
    from sklearn.base import ClassifierMixin, RegressorMixin

    library = Library(module.partition(".")[0], distribution, is_plugin=True)
    # A class that needs settings, such as an inner estimator, runs only in a composition.
    wraps = any(each.default is REQUIRED for each in parameters_of(kind))
    if issubclass(kind, ClassifierMixin | RegressorMixin):
        guessed = algorithm_named(name)
        return LibraryClass(
            library,
            module,
            name,
            "model",
            "model",
            algorithm=name.lower() if guessed in (UNKNOWN, "automl") else guessed,
            seconds=0.2,
            problems=CLASSIFICATION if issubclass(kind, ClassifierMixin) else REGRESSION,
            wraps=wraps,
        )
    if hasattr(kind, "fit_resample"):
        return LibraryClass(library, module, name, "resample", "resampler", wraps=wraps)
    if hasattr(kind, "transform"):
        return LibraryClass(
            library, module, name, "transform", "transformer", reads="any", wraps=wraps
        )
    raise PipeloreError(
        f"The class {name} must derive from ClassifierMixin or RegressorMixin, or have transform "
        "or fit_resample."
    )
