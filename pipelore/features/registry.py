"""The registry of recipes, and the functions that name and build a feature by it."""

import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

from pipelore.features import recipes as recipe_package
from pipelore.features.expressions import Call
from pipelore.features.feature import Input
from pipelore.features.recipes.recipe import Recipe

_MOST_NAMED = 4


@cache
def recipes() -> dict[str, Recipe]:
    """By name, the `RECIPES` of every module of the `recipes` package."""
    modules = pkgutil.iter_modules(recipe_package.__path__, f"{recipe_package.__name__}.")
    found = (getattr(import_module(module.name), "RECIPES", ()) for module in modules)
    return {recipe.name: recipe for own in found for recipe in own}


def is_known(feature: Input) -> bool:
    """Whether its recipes are all registered. A stored one may be from a later version."""
    if isinstance(feature, str):
        return True
    return feature.recipe in recipes() and all(map(is_known, feature.inputs))


def expression_of(feature: Input) -> Call | str:
    if isinstance(feature, str):
        return feature
    recipe, settings = recipes()[feature.recipe], dict[str, Any]()
    if recipe.settings:
        settings["n"] = feature.setting
    if recipe.is_supervised:
        settings["label"] = feature.label
    return recipe.expression(*map(expression_of, feature.inputs), **settings)


def name_of(feature: Input, target: str = "target", classes: Sequence[object] = ()) -> str:
    """A name that a person can read. Without `classes` it quotes no cell, and numbers a class."""
    if isinstance(feature, str):
        return feature
    recipe, inputs = recipes()[feature.recipe], list(map(name_of, feature.inputs))
    if recipe.wording != "{0}":
        inputs = [f"({each})" if len(each.split()) > 2 else each for each in inputs]
    if (label := feature.label) is not None:
        target = f"({target} is {classes[label] if classes else f'class {label + 1}'})"
    lists = {"all": _in_a_list(inputs), "rest": _in_a_list(inputs[1:])}
    return recipe.wording.format(*inputs, **lists, n=feature.setting, target=target)


def in_words(recipe: str) -> str:
    """What a recipe computes, with letters for its inputs."""
    if (known := recipes().get(recipe)) is None or known.wording == "{0}":
        return recipe.replace("_", " ")
    shown = "ABCDE"[: max(len(known.roles), 3 if recipe.endswith("three") else 2)]
    lists = {"all": _in_a_list(shown), "rest": _in_a_list(shown[1:])}
    return known.wording.format(*"ABCDE", **lists, n="N", target="target")


def _in_a_list(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
