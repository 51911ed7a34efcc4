"""List and search the operators and the recipes. Only one operator's details import its library."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

from pipelore.errors import unknown_name
from pipelore.pipelines.operators.libraries import rules
from pipelore.pipelines.operators.libraries.entry import REQUIRED, LibraryClass
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.operators.operator import ANY_PROBLEM, Stage
from pipelore.pipelines.operators.plugins import distributions, plugins
from pipelore.pipelines.registry import built_in, operators

_OWN, _RECIPE = "pipelore", "recipe"
_STAGES = (*get_args(Stage), _RECIPE)
_INPUTS = "abcdefgh"


@dataclass(frozen=True, kw_only=True)
class OperatorInfo:
    """An operator, or a recipe for derived features."""

    name: str
    library: str  # as it is installed
    stage: str
    description: str  # for a library's class, its import path
    problems: tuple[str, ...]
    algorithm: str | None
    installed: bool


@dataclass(frozen=True)
class ParameterInfo:
    name: str
    default: str | None  # as Python writes it, or None if the parameter is required
    stored: bool  # whether a stored pipeline may give it
    note: str  # what it may hold beside numbers, booleans and None, or why it is not stored


@dataclass(frozen=True, kw_only=True)
class OperatorDetail(OperatorInfo):
    parameters: tuple[ParameterInfo, ...]  # none if its library is not installed


def list_operators(
    words: str = "",
    *,
    library: str | None = None,
    stage: str | None = None,
    problem: str | None = None,
) -> list[OperatorInfo]:
    """The operators and recipes in whose name, description or other facts all `words` occur."""
    stage = stage and _chosen("stage", stage, {each: each for each in _STAGES})
    problem = problem and _chosen("problem", problem, {each: each for each in ANY_PROBLEM})
    library = library and _chosen("library", library, _libraries())
    # Recipes import pandas, so they are listed only if they may be wanted.
    has_recipes = library in (None, "", _OWN) and stage in (None, "", _RECIPE)
    return [
        each
        for each in (*_operators(), *(_recipes() if has_recipes else ()))
        if (not library or library == each.library) and (not stage or stage == each.stage)
        if not problem or problem in each.problems
        if all(word in _searched_text(each) for word in words.casefold().split())
    ]


def describe_operator(name: str) -> OperatorDetail:
    """An operator or a recipe with its parameters. A library's come from the class's signature."""
    known = {each.name: each for each in _operators()}
    if name not in known:
        known = {each.name: each for each in _recipes()} | known
    if name not in known:
        raise unknown_name("operator", name, known)
    return OperatorDetail(**vars(known[name]), parameters=tuple(_parameters(known[name])))


def _chosen(what: str, given: str, choices: dict[str, str]) -> str:
    if (choice := choices.get(given.casefold())) is None:
        raise unknown_name(what, given, dict.fromkeys(choices.values()))
    return choice


def _libraries() -> dict[str, str]:
    """Each library, by the name under which it is installed and that under which it is imported."""
    allowed = [entry.library for entry in library_classes().values()]
    installed_as = (_OWN, *(each.distribution for each in allowed), *distributions().values())
    return {name.casefold(): name for name in installed_as} | {
        each.package.casefold(): each.distribution for each in allowed
    }


def _searched_text(info: OperatorInfo) -> str:
    facts = info.name, info.description, info.library, info.stage, info.algorithm or ""
    return " ".join(facts).casefold()


def _operators() -> Iterator[OperatorInfo]:
    for each in (*built_in().values(), *plugins()):
        yield OperatorInfo(
            name=each.name,
            library=distributions().get(each.name, _OWN),
            stage=each.stage,
            description=each.phrase,
            problems=each.problems,
            algorithm=each.algorithm,
            installed=True,
        )
    for entry in library_classes().values():
        if entry.is_operator:
            yield OperatorInfo(
                name=entry.name,
                library=entry.library.distribution,
                stage=entry.stage,
                description=f"{entry.module}.{' or '.join([entry.class_name, *entry.presets])}",
                problems=entry.problems,
                algorithm=entry.algorithm,
                installed=entry.absence is None,
            )


def _recipes() -> Iterator[OperatorInfo]:
    from pipelore.features.registry import recipes

    for recipe in recipes().values():
        wording = recipe.wording.format(
            *_INPUTS, all="a, b, ...", rest="b, ...", n="n", target="target"
        )
        yield OperatorInfo(
            name=recipe.name,
            library=_OWN,
            stage=_RECIPE,
            description="joined from a related table" if wording == "a" else wording,
            problems=ANY_PROBLEM,
            algorithm=None,
            installed=True,
        )


def _parameters(info: OperatorInfo) -> Iterator[ParameterInfo]:
    if info.stage == _RECIPE:
        from pipelore.features.registry import recipes

        if settings := recipes()[info.name].settings:
            tried = f"a screening tries {', '.join(map(str, settings))}"
            yield ParameterInfo("n", None, True, tried)
    elif (entry := library_classes().get(info.name)) is None:
        for name, default in operators()[info.name].defaults.items():
            yield ParameterInfo(name, repr(default), True, "texts" * isinstance(default, str))
    elif info.installed:
        yield from (_of_a_class(entry, *each) for each in entry.defaults().items())


def _of_a_class(entry: LibraryClass, name: str, default: Any) -> ParameterInfo:
    if rules.is_open(entry, name):
        return ParameterInfo(name, _written(default), True, ", ".join(rules.sorts(entry, name)))
    is_decided = name in entry.fixed or rules.MECHANICS.fullmatch(name)
    return ParameterInfo(name, _written(default), False, "set by the run" if is_decided else "")


def _written(default: Any) -> str | None:
    if default is REQUIRED:
        return None
    is_named = inspect.isclass(default) or inspect.isroutine(default)
    return default.__name__ if is_named else " ".join(repr(default).split())
