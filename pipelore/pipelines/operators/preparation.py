"""Operators that clean, encode and transform. Listing them imports no learning library."""

from typing import Any

from pipelore.pipelines.operators.operator import CLASSIFICATION, REGRESSION, Context, operator


def on(role: Any, transformer: Any, **options: Any) -> Any:
    """Apply `transformer` to the columns of one role: numbers, categories, dates or text."""
    from pipelore.pipelines.parts.frames import OnColumns

    return OnColumns(transformer, role, **options)


def on_a_sample(context: Context, make: Any, size: int = 0, **options: Any) -> Any:
    """Apply to the numbers a transform that `make` fits on a sample of the rows."""
    from pipelore.pipelines.parts.sampled import Sampled

    return on("numbers", Sampled(make, size, context.classify, context.seed), **options)


@operator("derive", "derived features", library="lightgbm")
def derived_features(context: Context) -> None:
    """Only marks the pipeline. `build` makes the step, from the features that it is given."""


@operator("expand", "date parts", needs="date")
def date_parts(context: Context) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    from pipelore.pipelines.parts import encoding

    return on("dates", FunctionTransformer(encoding.date_parts))


@operator("expand", "text topics", needs="text")
def text_topics(context: Context, *, words: bool = False, components: int = 30) -> Any:
    from pipelore.pipelines.parts.encoding import TextTopics

    return on("text", TextTopics(words, components, context.seed))


@operator("expand", "hashed words", needs="text")
def hashed_words(context: Context) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    from pipelore.pipelines.parts import text

    return on("text", FunctionTransformer(text.hashed_words))


@operator("encode", "one-hot encoding", needs="categorical")
def one_hot(context: Context, *, most_levels: int = 64) -> Any:
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(
        handle_unknown="ignore", max_categories=most_levels, sparse_output=False
    )
    return on("categories", encoder)


@operator("encode", "target encoding", needs="categorical", ranges={"fewest_levels": (64, 3, 10)})
def target_means(context: Context, *, fewest_levels: int = 3) -> Any:
    from pipelore.pipelines.parts.encoding import TargetMeans

    return on(
        "categories", TargetMeans(context.classify, context.seed), fewest_levels=fewest_levels
    )


@operator("encode", "category frequencies", needs="categorical")
def frequencies(context: Context) -> Any:
    from pipelore.pipelines.parts.encoding import Frequencies

    return on("categories", Frequencies(), keep=True, fewest_levels=3)


@operator("clean", "imputation")
def impute(context: Context) -> Any:
    from sklearn.impute import SimpleImputer

    return on(
        "numbers", SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    )


@operator("clean", "imputation by regression", seconds=0.3)
def impute_by_regression(context: Context) -> Any:
    from pipelore.pipelines.parts.sampled import regression_imputer

    return on_a_sample(context, regression_imputer)


@operator("clean", "marks for missing cells")
def mark_missing(context: Context) -> Any:
    from sklearn.impute import MissingIndicator

    return on("numbers", MissingIndicator(error_on_new=False), keep=True)


@operator("clean", "a count of missing cells")
def count_missing(context: Context) -> Any:
    from sklearn.preprocessing import FunctionTransformer

    from pipelore.pipelines.parts.cleaning import missing_per_row

    return on("numbers", FunctionTransformer(missing_per_row), keep=True)


@operator(
    "clean", "merged rare categories", needs="categorical", ranges={"fewest_rows": (10, 3, 30)}
)
def merge_rare(context: Context, *, fewest_rows: int = 10) -> Any:
    from pipelore.pipelines.parts.cleaning import MergeRare

    return MergeRare(fewest_rows)


@operator("clean", "clipped outliers", ranges={"share": (0.01, 0.05)})
def clip_outliers(context: Context, *, share: float = 0.01) -> Any:
    from pipelore.pipelines.parts.cleaning import Clip

    return on("numbers", Clip(share), fewest_levels=10)


@operator("transform", "standard scaling")
def standardise(context: Context) -> Any:
    from pipelore.pipelines.parts.scaling import Squash

    return on("numbers", Squash(limit=20.0))


@operator("transform", "robust scaling")
def squash(context: Context) -> Any:
    from pipelore.pipelines.parts.scaling import Squash

    return on("numbers", Squash(limit=3.0, robust=True))


@operator("transform", "quantile transform")
def quantiles(context: Context) -> Any:
    from sklearn.pipeline import make_pipeline

    from pipelore.pipelines.parts.scaling import NormalScores, Squash

    return on("numbers", make_pipeline(NormalScores(context.seed), Squash(limit=5.0)))


@operator("transform", "power transform", seconds=0.05)
def power(context: Context) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PowerTransformer

    from pipelore.pipelines.parts.scaling import Squash

    # Bounded input keeps the search for each exponent from overflowing.
    steps = Squash(limit=50.0, robust=True), PowerTransformer(standardize=False), Squash(limit=5.0)
    return on("numbers", make_pipeline(*steps))


@operator("transform", "a logarithmic scale")
def logarithms(context: Context) -> Any:
    from sklearn.pipeline import make_pipeline

    from pipelore.pipelines.parts.scaling import SignedLog, Squash

    return on("numbers", make_pipeline(SignedLog(), Squash(limit=5.0)))


@operator("transform", "cubic splines", seconds=0.05, ranges={"knots": (5, 3, 8)})
def splines(context: Context, *, knots: int = 5) -> Any:
    from sklearn.preprocessing import SplineTransformer

    return on("numbers", SplineTransformer(knots), keep=True, fewest_levels=4)


@operator("transform", "piecewise-linear features", seconds=0.05, ranges={"pieces": (8, 3, 5, 16)})
def ramps(context: Context, *, pieces: int = 8) -> Any:
    from pipelore.pipelines.parts.scaling import Ramps

    return on("numbers", Ramps(pieces), keep=True, fewest_levels=3)


@operator("transform", "relevance weights", seconds=0.05)
def weigh_by_relevance(context: Context) -> Any:
    from pipelore.pipelines.parts.relevance import WeighByRelevance

    return on("numbers", WeighByRelevance(context.classify, context.seed))


@operator(
    "transform",
    "a learned distance",
    seconds=0.2,
    ranges={"rotate": (False, True), "rounds": (3, 1, 2, 5)},
)
def learn_distance(context: Context, *, rotate: bool = False, rounds: int = 3) -> Any:
    from pipelore.pipelines.parts.relevance import LearnDistance

    return on("numbers", LearnDistance(context.classify, rotate, rounds, context.seed))


@operator("transform", "merged similar columns", seconds=0.02, ranges={"columns": (20, 60)})
def merge_similar(context: Context, *, columns: int = 20) -> Any:
    from pipelore.pipelines.parts.sampled import agglomeration

    return on_a_sample(context, agglomeration, columns)


@operator("transform", "neighbourhood components", problems=CLASSIFICATION, seconds=0.8)
def neighbourhood_components(context: Context, *, components: int = 16) -> Any:
    from pipelore.pipelines.parts.sampled import neighbourhood_analysis

    return on_a_sample(context, neighbourhood_analysis, components)


@operator("target", "a log target", problems=REGRESSION, seconds=0.0)
def log_target(context: Context) -> str:
    return "log"


@operator("target", "a square-root target", problems=REGRESSION, seconds=0.0)
def sqrt_target(context: Context) -> str:
    return "sqrt"


@operator("trend", "a linear trend in time", problems=REGRESSION)
def linear_trend(context: Context) -> Any:
    from pipelore.pipelines.parts.trend import LinearTrend

    return LinearTrend()


@operator("weigh", "less weight on suspect labels", library="lightgbm", seconds=0.15)
def doubt_labels(context: Context) -> Any:
    from pipelore.pipelines.parts.doubt import DoubtLabels

    parameters: dict[str, Any] = {"num_leaves": 15, "min_data_in_leaf": 20, "feature_fraction": 0.7}
    if not context.classify:
        parameters["objective"] = "l1"
    return DoubtLabels(
        classify=context.classify, seed=context.seed, rate=0.15, parameters=parameters
    )


@operator("cap", "a cap on boosting")
def cap_rounds(context: Context, *, rounds: int = 1_000) -> int:
    return rounds
