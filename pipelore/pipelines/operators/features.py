"""Operators that generate features. Listing them imports no learning library."""

from typing import Any

from pipelore.pipelines.operators.operator import CLASSIFICATION, Context, operator
from pipelore.pipelines.operators.preparation import (
    impute,
    on,
    on_a_sample,
    one_hot,
    standardise,
    weigh_by_relevance,
)


@operator("generate", "arithmetic features", seconds=0.3, ranges={"columns": (6, 4, 9)})
def arithmetic(context: Context, *, columns: int = 6) -> Any:
    from pipelore.pipelines.parts.generation import Arithmetic

    return on(
        "numbers", Arithmetic(context.classify, columns, context.seed), keep=True, fewest_levels=3
    )


@operator(
    "generate", "category pairs", makes="categorical", seconds=0.1, ranges={"columns": (6, 4, 9)}
)
def category_pairs(context: Context, *, columns: int = 6) -> Any:
    from pipelore.pipelines.parts.generation import CategoryPairs

    return CategoryPairs(context.classify, columns, context.seed)


@operator("generate", "numbers as categories", makes="categorical")
def numbers_as_categories(context: Context, *, most_levels: int = 32) -> Any:
    from pipelore.pipelines.parts.generation import NumbersAsCategories

    return NumbersAsCategories(most_levels)


@operator("generate", "pairwise products", seconds=0.1, ranges={"columns": (20, 6, 12, 30)})
def products(context: Context, *, columns: int = 20) -> Any:
    from pipelore.pipelines.parts.generation import Products

    return on("numbers", Products(context.classify, columns, context.seed), keep=True)


def _scores_of(context: Context, learner: Any, *more_steps: Any) -> Any:
    from sklearn.pipeline import make_pipeline

    from pipelore.pipelines.parts.generation import AddScores

    steps = (impute, standardise, one_hot, *more_steps)
    return AddScores(make_pipeline(*(step.make(context) for step in steps)), learner)


@operator("generate", "a linear model's scores", seconds=0.05)
def linear_scores(context: Context) -> Any:
    from pipelore.pipelines.parts.linear import Ridge

    return _scores_of(context, Ridge(classify=context.classify))


@operator("generate", "a kernel model's scores", seconds=0.6)
def kernel_scores(context: Context) -> Any:
    from pipelore.pipelines.parts.kernel import KernelRidge

    learner = KernelRidge(
        classify=context.classify, seed=context.seed, kernel="matern", landmarks=800
    )
    return _scores_of(context, learner, weigh_by_relevance)


@operator("generate", "neighbours' votes", seconds=0.15, quadratic=True)
def neighbour_votes(context: Context) -> Any:
    from pipelore.pipelines.parts.kernel import Neighbours

    return _scores_of(context, Neighbours(classify=context.classify, power=2), weigh_by_relevance)


@operator("generate", "a forest's scores", seconds=0.3)
def forest_scores(context: Context) -> Any:
    from pipelore.pipelines.parts.forests import OutOfBag

    return _scores_of(context, OutOfBag(classify=context.classify, seed=context.seed))


@operator(
    "generate",
    "deviations from category means",
    needs="categorical",
    seconds=0.15,
    ranges={"columns": (4, 7)},
)
def group_deviations(context: Context, *, columns: int = 4) -> Any:
    from pipelore.pipelines.parts.generation import GroupDeviations

    return GroupDeviations(context.classify, columns, context.seed)


@operator("generate", "counts of repeated values")
def value_counts(context: Context) -> Any:
    from pipelore.pipelines.parts.encoding import Frequencies

    return on("numbers", Frequencies(), keep=True, fewest_levels=10)


@operator("generate", "row statistics")
def row_statistics(context: Context) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    from pipelore.pipelines.parts.generation import statistics_per_row

    return on("numbers", FunctionTransformer(statistics_per_row), keep=True)


@operator("generate", "principal components")
def principal_components(context: Context, *, variance: float = 0.95) -> Any:
    from sklearn.decomposition import PCA

    return on("numbers", PCA(variance), keep=True)


@operator("generate", "sines and cosines", seconds=0.05, ranges={"octaves": (3, 1, 5)})
def waves(context: Context, *, octaves: int = 3) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    from pipelore.pipelines.parts.generation import sines_and_cosines

    transformer = FunctionTransformer(sines_and_cosines, kw_args={"octaves": octaves})
    return on("numbers", transformer, keep=True, fewest_levels=10)


@operator("generate", "quantile bins", seconds=0.05)
def bins(context: Context, *, count: int = 6) -> Any:
    from pipelore.pipelines.parts.sampled import quantile_bins

    return on_a_sample(context, quantile_bins, count, keep=True, fewest_levels=10)


@operator("generate", "independent components", seconds=0.1)
def independent_components(context: Context, *, components: int = 10) -> Any:
    from pipelore.pipelines.parts.sampled import independent_analysis

    return on_a_sample(context, independent_analysis, components, keep=True)


@operator("generate", "partial least squares components", seconds=0.03)
def latent_components(context: Context, *, components: int = 4) -> Any:
    from pipelore.pipelines.parts.sampled import partial_least_squares

    return on_a_sample(context, partial_least_squares, components, keep=True)


@operator("generate", "linear discriminants", problems=CLASSIFICATION, seconds=0.03)
def discriminants(context: Context, *, components: int = 10) -> Any:
    from pipelore.pipelines.parts.sampled import discriminant_analysis

    return on_a_sample(context, discriminant_analysis, components, keep=True)


@operator("generate", "random projections", seconds=0.1)
def random_directions(context: Context, *, components: int = 20) -> Any:
    from pipelore.pipelines.parts.sampled import random_projection

    return on_a_sample(context, random_projection, components, keep=True)


@operator("generate", "random Fourier features", seconds=0.2)
def fourier_features(context: Context, *, components: int = 200) -> Any:
    from pipelore.pipelines.parts.sampled import fourier_map

    return on_a_sample(context, fourier_map, components, keep=True)


@operator("generate", "distances to clusters", seconds=0.1, ranges={"clusters": (12, 40)})
def cluster_distances(context: Context, *, clusters: int = 12) -> Any:
    from pipelore.pipelines.parts.sampled import k_means

    return on_a_sample(context, k_means, clusters, keep=True)


@operator(
    "generate", "memberships in a Gaussian mixture", seconds=0.1, ranges={"clusters": (8, 24)}
)
def mixture_memberships(context: Context, *, clusters: int = 8) -> Any:
    from pipelore.pipelines.parts.sampled import gaussian_mixture

    return on_a_sample(context, gaussian_mixture, clusters, keep=True)


@operator("generate", "leaves of random trees", seconds=0.2)
def tree_leaves(context: Context, *, trees: int = 20) -> Any:
    from pipelore.pipelines.parts.sampled import random_trees

    return on_a_sample(context, random_trees, trees, keep=True)


@operator("generate", "outlier scores", seconds=0.1)
def outlier_scores(context: Context, *, trees: int = 50) -> Any:
    from pipelore.pipelines.parts.sampled import isolation_forest

    return on_a_sample(context, isolation_forest, trees, keep=True)
