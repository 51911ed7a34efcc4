"""The `Operator` class, and the `@operator` decorator that makes one from a function."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pipelore.errors import PipeloreError, unknown_name
from pipelore.pipelines.spec import Parameter, Step

Stage = Literal[
    "derive",
    "expand",
    "generate",
    "encode",
    "clean",
    "transform",
    "select",
    "resample",
    "target",
    "trend",
    "weigh",
    "cap",
    "model",
]

ANY_PROBLEM = ("binary", "multiclass", "regression")
CLASSIFICATION = ("binary", "multiclass")
REGRESSION = ("regression",)
# For each parameter, the values that the tree search may give it. The usual one is first.
Ranges = Mapping[str, Sequence[Parameter]]


@dataclass(frozen=True)
class Context:
    """What an operator knows of the task when it makes its estimator."""

    classify: bool
    seed: int


@dataclass(frozen=True, kw_only=True)
class Operator:
    """A named way to make one step. Calling it with parameters gives that step as frozen data."""

    name: str
    stage: Stage
    phrase: str
    make: Callable[..., Any]
    defaults: dict[str, Parameter]
    revision: int
    algorithm: str | None
    problems: tuple[str, ...]
    needs: str | None
    makes: str | None
    library: str | None
    seconds: float
    quadratic: bool
    ranges: Ranges
    # For a library's own class, which has no `defaults`: raises unless it takes these settings.
    check: Callable[[Mapping[str, Parameter]], None] | None = None

    @property
    def is_plain(self) -> bool:
        return self.check is not None

    def __call__(self, /, **parameters: Parameter) -> Step:
        if self.check:
            self.check(parameters)
            return Step(self.name, self.revision, dict(sorted(parameters.items())))
        resolved = dict(self.defaults)
        for name, value in parameters.items():
            if name not in self.defaults:
                raise unknown_name(f"{self.name} parameter", name, self.defaults)
            expected = type(self.defaults[name])
            # 1 and 1.0 are one setting, and must give one id.
            if expected is float and type(value) is int:
                value = float(value)
            if type(value) is not expected or (
                isinstance(value, float) and not math.isfinite(value)
            ):
                raise PipeloreError(
                    f"The {name} of {self.name} must be a {expected.__name__}, not {value!r}."
                )
            resolved[name] = value
        return Step(self.name, self.revision, resolved)

    def describe(self, step: Step) -> str:
        """The phrase, with those parameters that are not the defaults."""
        return with_settings(self.phrase, self.changed(step))

    def changed(self, step: Step) -> dict[str, Parameter]:
        return {
            name: value
            for name, value in step.parameters.items()
            if name not in self.defaults or value != self.defaults[name]
        }


def with_settings(phrase: str, settings: Mapping[str, Parameter]) -> str:
    spelled = [
        name.replace("_", " ") + ("" if value is True else f" {_spelled(value)}")
        for name, value in settings.items()
    ]
    return f"{phrase} ({', '.join(spelled)})" if spelled else phrase


def _spelled(value: Parameter) -> str:
    return "off" if value is False else f"{value:g}" if isinstance(value, float) else str(value)


def operator(
    stage: Stage,
    phrase: str,
    *,
    revision: int = 1,
    algorithm: str | None = None,
    problems: tuple[str, ...] = ANY_PROBLEM,
    needs: str | None = None,
    makes: str | None = None,
    library: str | None = None,
    seconds: float = 0.01,
    quadratic: bool = False,
    ranges: Ranges | None = None,
) -> Callable[[Callable[..., Any]], Operator]:
    """Make an operator of a function `(context, *, parameter=default, ...) -> estimator`.

    `needs` is a kind of column without which the step is left out, and `makes` is one that it
    adds. `library` is a module that workers import before they start the clock. `seconds` is a
    guess at one fit on 1,000 rows by 10 columns, used until there are measurements, and
    `quadratic` warns that the time grows with the square of the rows. `ranges` has the values that
    the tree search may give to each parameter, the usual one first.
    """

    def decorate(make: Callable[..., Any]) -> Operator:
        _, *parameters = inspect.signature(make).parameters.values()
        for parameter in parameters:
            if not isinstance(parameter.default, Parameter):
                raise PipeloreError(
                    f"The parameter {parameter.name} of the operator {make.__name__} needs a "
                    "default that is a number, a string, a boolean or None."
                )
        made = Operator(
            name=make.__name__,
            stage=stage,
            phrase=phrase,
            make=make,
            defaults={parameter.name: parameter.default for parameter in parameters},
            revision=revision,
            algorithm=algorithm or (make.__name__ if stage == "model" else None),
            problems=problems,
            needs=needs,
            makes=makes,
            library=library,
            seconds=seconds,
            quadratic=quadratic,
            ranges=ranges or {},
        )
        for name, values in made.ranges.items():
            if not values:
                raise PipeloreError(f"The range of {name} in the operator {made.name} is empty.")
            for value in values:
                made(**{name: value})  # refuses an unknown name or a value of the wrong type
        return made

    return decorate
