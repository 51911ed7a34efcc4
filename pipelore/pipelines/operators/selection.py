"""Operators that select columns. Listing them imports no learning library."""

from typing import Any

from pipelore.pipelines.operators.operator import Context, operator
from pipelore.pipelines.operators.preparation import on, on_a_sample


@operator("select", "the most relevant columns", seconds=0.05, ranges={"share": (0.5, 0.25, 0.75)})
def keep_relevant(context: Context, *, share: float = 0.5, most: int = 100) -> Any:
    from pipelore.pipelines.parts.relevance import KeepRelevant

    return on("numbers", KeepRelevant(context.classify, share, most, context.seed))


@operator(
    "select",
    "the columns of most mutual information",
    seconds=0.1,
    ranges={"percent": (50, 25, 75)},
)
def keep_informative(context: Context, *, percent: int = 50) -> Any:
    from pipelore.pipelines.parts.sampled import by_mutual_information

    return on_a_sample(context, by_mutual_information, percent)


@operator(
    "select", "the columns that a lasso keeps", seconds=0.03, ranges={"percent": (50, 25, 75)}
)
def keep_by_lasso(context: Context, *, percent: int = 50) -> Any:
    from pipelore.pipelines.parts.sampled import by_lasso

    return on_a_sample(context, by_lasso, percent)


@operator(
    "select", "recursive elimination of columns", seconds=0.05, ranges={"percent": (50, 25, 75)}
)
def keep_by_elimination(context: Context, *, percent: int = 50) -> Any:
    from pipelore.pipelines.parts.sampled import by_elimination

    return on_a_sample(context, by_elimination, percent)


@operator("select", "one of each set of correlated columns", ranges={"above": (0.95, 0.8)})
def drop_correlated(context: Context, *, above: float = 0.95) -> Any:
    from pipelore.pipelines.parts.relevance import DropCorrelated

    return on("numbers", DropCorrelated(above))
