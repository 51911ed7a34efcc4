"""The registry of operators, and functions that validate and describe pipelines by it.

A pipeline from a graph, a snapshot or a request can only name what is registered here.
"""

import math
import pkgutil
from collections.abc import Collection, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from pipelore.errors import PipeloreError
from pipelore.pipelines import foreign
from pipelore.pipelines import operators as operator_package
from pipelore.pipelines.compositions import classes
from pipelore.pipelines.compositions.tree import Composition
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.libraries.steps import as_operator
from pipelore.pipelines.operators.operator import ANY_PROBLEM, Context, Operator
from pipelore.pipelines.operators.plugins import plugins
from pipelore.pipelines.spec import COMPOSITION, PipelineSpec, Step

if TYPE_CHECKING:
    from pipelore.pipelines.compositions.matching import Match
    from pipelore.tables.columns import Column

SPECIAL_KINDS = frozenset({"text", "image"})
# Pipelines for any table hold one of these, in case it has text.
_IN_CASE_OF_TEXT = ("text_topics", "hashed_words")


def _made_by_build(context: Context) -> None:
    raise PipeloreError("A composition is built from its step's tree, and from a table's columns.")


# Stands for any composition's one step.
_COMPOSED = Operator(
    name=COMPOSITION,
    stage="model",
    phrase="a user's composition",
    make=_made_by_build,
    defaults={},
    revision=1,
    algorithm=None,
    problems=(),
    needs=None,
    makes=None,
    library=None,
    seconds=0.0,
    quadratic=False,
    ranges={},
)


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
    registered[COMPOSITION] = _COMPOSED
    for plugin in plugins():
        if registered.setdefault(plugin.name, plugin) is not plugin:
            raise PipeloreError(f"Two operators are named {plugin.name!r}. Rename the plug-in's.")
    return registered


def algorithms() -> list[str]:
    return sorted({known.algorithm for known in operators().values() if known.algorithm})


def algorithm_of(pipeline: PipelineSpec) -> str:
    """The algorithm of a registered or a foreign pipeline's model, or of its costliest one."""
    if pipeline.composition:
        return classes.algorithms_in(pipeline.composition.estimator)[0]
    if foreign.is_foreign(pipeline):
        return foreign.algorithm_of(pipeline)
    return str(operators()[pipeline.steps[-1].operator].algorithm)


def algorithms_of(pipeline: PipelineSpec) -> frozenset[str]:
    """The algorithms of all its models. Only a composition may have several."""
    if pipeline.composition:
        return frozenset(classes.algorithms_in(pipeline.composition.estimator))
    return frozenset([algorithm_of(pipeline)])


def can_run(pipeline: PipelineSpec, problem: str) -> bool:
    """Whether every step is registered at its revision and suits `problem`, ending in a model."""
    if composition := pipeline.composition:
        is_whole = pipeline == PipelineSpec.of(composition) and _is_allowed(composition)
        return is_whole and classes.solves(composition.estimator, problem)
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


def _is_allowed(composition: Composition) -> bool:
    try:
        classes.check(composition.estimator)
    except PipeloreError:
        return False
    return True


def misfit(
    pipeline: PipelineSpec, columns: "Sequence[Column]", spare: "Sequence[Column]" = ()
) -> str | None:
    """Why a registered pipeline has no use for a table of these columns, or None if it has."""
    if pipeline.composition:
        try:
            _match(pipeline.composition, columns, spare)
        except PipeloreError as error:
            return str(error)
    elif lacking := required_kinds(pipeline) - {column.kind for column in columns}:
        return f"It needs a column of the kind {min(lacking)!r}, and there is none."
    return None


def fits(
    pipeline: PipelineSpec, columns: "Sequence[Column]", spare: "Sequence[Column]" = ()
) -> bool:
    return misfit(pipeline, columns, spare) is None


def spare_read_by(
    pipeline: PipelineSpec, columns: "Sequence[Column]", spare: "Sequence[Column]"
) -> list[str]:
    """The names of the `spare` columns that a composition reads on a table."""
    composition = pipeline.composition
    if not (composition and spare and fits(pipeline, columns, spare)):
        return []
    read = _match(composition, columns, spare).read
    return [column.name for column in spare if column.name in read]


def _match(
    composition: Composition, columns: "Sequence[Column]", spare: "Sequence[Column]"
) -> "Match":
    from pipelore.pipelines.compositions.matching import match  # which imports pandas

    return match(composition, columns, spare)


def required_kinds(pipeline: PipelineSpec) -> frozenset[str]:
    """The kinds of columns that a pipeline is made for, and is pointless without."""
    if pipeline.composition:
        has_text = any(each.kind == "text" for each in pipeline.composition.columns)
        return frozenset(
            ["text"] * (has_text and classes.reads_text(pipeline.composition.estimator))
        )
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


def model_name(pipeline: PipelineSpec) -> str:
    """What a registered or a foreign pipeline's model is called, without its settings."""
    if foreign.is_foreign(pipeline):
        return foreign.name_of(pipeline)
    if pipeline.composition:
        return classes.final_model(pipeline.composition.estimator).name
    return operators()[pipeline.steps[-1].operator].phrase


def describe(pipeline: PipelineSpec, kinds: Collection[str] | None = None) -> str:
    """The pipeline in words, such as "MLP (width 256) after imputation, quantile transform"."""
    if pipeline.composition:
        return classes.describe(pipeline.composition.estimator)
    if foreign.is_foreign(pipeline):
        return foreign.describe(pipeline)
    *before, model = (
        operators()[step.operator].describe(step) for step in active_steps(pipeline.plain, kinds)
    )
    model += " with derived features" * pipeline.is_enriched
    return f"{model} after {', '.join(before)}" if before else model


def guessed_seconds(pipeline: PipelineSpec) -> tuple[float, float]:
    """A prior for one fit on 1,000 rows by 10 columns, and the part that grows quadratically."""
    if pipeline.composition:
        return classes.guessed_seconds(pipeline.composition.estimator)
    if foreign.is_foreign(pipeline):
        return math.nan, math.nan
    used = [operators()[step.operator] for step in pipeline.steps]
    return sum(each.seconds for each in used), sum(each.seconds for each in used if each.quadratic)
