"""The registry of operators, and functions that validate and describe pipelines by it.

A pipeline from a graph, a snapshot or a request can only name what is registered here.
"""

import math
import pkgutil
from collections.abc import Collection
from functools import cache
from importlib import import_module

from pipelore.errors import PipeloreError
from pipelore.pipelines import foreign
from pipelore.pipelines import operators as operator_package
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.steps import as_operator
from pipelore.pipelines.operators.operator import ANY_PROBLEM, Operator
from pipelore.pipelines.operators.plugins import plugins
from pipelore.pipelines.spec import PipelineSpec, Step

SPECIAL_KINDS = frozenset({"text", "image"})
# Pipelines for any table hold one of these, in case it has text.
_IN_CASE_OF_TEXT = ("text_topics", "hashed_words")


@cache
def built_in() -> dict[str, Operator]:
    """The functions decorated with `@operator` in any module of the `operators` package."""
    modules = pkgutil.iter_modules(operator_package.__path__, f"{operator_package.__name__}.")
    members = (each for module in modules for each in vars(import_module(module.name)).values())
    return {member.name: member for member in members if isinstance(member, Operator)}


@cache
def operators() -> dict[str, Operator]:
    """All operators by name: the built-in ones, the library estimators and the plug-ins."""
    registered = dict(built_in())
    registered |= {
        n: as_operator(each) for n, each in library_classes().items() if each.is_operator
    }
    for plugin in plugins():
        if registered.setdefault(plugin.name, plugin) is not plugin:
            raise PipeloreError(f"Two operators are named {plugin.name!r}. Rename the plug-in's.")
    return registered


def algorithms() -> list[str]:
    return sorted({known.algorithm for known in operators().values() if known.algorithm})


def algorithm_of(pipeline: PipelineSpec) -> str:
    """The algorithm of a registered or a foreign pipeline's model."""
    if foreign.is_foreign(pipeline):
        return foreign.algorithm_of(pipeline)
    return str(operators()[pipeline.steps[-1].operator].algorithm)


def can_run(pipeline: PipelineSpec, problem: str) -> bool:
    """Whether every step is registered at its revision and suits `problem`, ending in a model."""
    if not pipeline.steps or not all(_is_valid(step, problem) for step in pipeline.steps):
        return False
    stages = [operators()[step.operator].stage for step in pipeline.steps]
    return stages[-1] == "model" and stages.count("model") == 1


def is_registered(pipeline: PipelineSpec) -> bool:
    """Whether it can run here on some problem."""
    return any(can_run(pipeline, problem) for problem in ANY_PROBLEM)


def _is_valid(step: Step, problem: str) -> bool:
    known = operators().get(step.operator)
    try:
        return known is not None and problem in known.problems and known(**step.parameters) == step
    except PipeloreError:
        return False


def required_kinds(pipeline: PipelineSpec) -> frozenset[str]:
    """The kinds of columns that a pipeline is made for, and is pointless without."""
    if foreign.is_foreign(pipeline):
        return frozenset()
    names = (step.operator for step in pipeline.steps if step.operator not in _IN_CASE_OF_TEXT)
    return SPECIAL_KINDS.intersection(operators()[name].needs for name in names)


def active_steps(pipeline: PipelineSpec, kinds: Collection[str] | None) -> list[Step]:
    """The steps that have work to do on a table with columns of these `kinds`, or on any table."""
    if kinds is None:
        return list(pipeline.steps)
    present: set[str | None] = {None, *kinds}
    steps = []
    for step in pipeline.steps:
        known = operators()[step.operator]
        if known.needs in present:
            steps.append(step)
            present.add(known.makes)
    return steps


def describe(pipeline: PipelineSpec, kinds: Collection[str] | None = None) -> str:
    """The pipeline in words, such as "MLP (width 256) after imputation, quantile transform"."""
    if foreign.is_foreign(pipeline):
        return foreign.describe(pipeline)
    *before, model = (
        operators()[step.operator].describe(step) for step in active_steps(pipeline.plain, kinds)
    )
    model += " with derived features" * pipeline.is_enriched
    return f"{model} after {', '.join(before)}" if before else model


def guessed_seconds(pipeline: PipelineSpec) -> tuple[float, float]:
    """A prior for one fit on 1,000 rows by 10 columns, and the part that grows quadratically."""
    if foreign.is_foreign(pipeline):
        return math.nan, math.nan
    used = [operators()[step.operator] for step in pipeline.steps]
    return sum(each.seconds for each in used), sum(each.seconds for each in used if each.quadratic)
