"""Enriched pipelines: those that start by deriving the features that a screening kept."""

from collections.abc import Sequence

from pipelore.features.feature import Feature
from pipelore.features.registry import expression_of, name_of, recipes
from pipelore.features.transformer import DeriveFeatures
from pipelore.pipelines.operators.operator import Context
from pipelore.tables.columns import Column
from pipelore.tables.names import clean_names


def deriving(
    features: Sequence[Feature],
    columns: Sequence[Column],
    spare: Sequence[Column],
    context: Context,
    class_count: int = 0,
) -> tuple[DeriveFeatures, tuple[Column, ...]]:
    """The step that derives `features`, and the columns that later steps then read."""
    offered = {column.name: column for column in (*columns, *spare)}
    expressions = {each: expression_of(each) for each in features}
    as_they_are = [offered[each] for each in expressions.values() if isinstance(each, str)]
    derived = [each for each in features if not isinstance(expressions[each], str)]
    names = clean_names([*offered, *map(name_of, derived)])[len(offered) :]
    read = dict.fromkeys(name for each in derived for name in each.columns)
    step = DeriveFeatures(
        tuple(offered[name] for name in read),
        {name: expressions[each] for name, each in zip(names, derived, strict=True)},
        context.classify,
        context.seed,
        class_count,
    )
    kinds = (recipes()[each.recipe].kind for each in derived)
    return step, (*columns, *as_they_are, *map(Column, names, kinds))
