"""Recipes that take an optional column of a related table as it is, one for each aggregate."""

from pipelore.features.recipes.recipe import Recipe, singly
from pipelore.related.plan import AGGREGATES


def _recipe(aggregate: str) -> Recipe:
    return Recipe(
        f"related_{aggregate}",
        "{0}",
        ("column",),
        lambda offer: singly(offer.by_aggregate.get(aggregate, ())),
        lambda column: column,
    )


RECIPES = tuple(map(_recipe, AGGREGATES))
