"""Pipelines of other tools that cannot run here. They count as evidence for their algorithm."""

import re
from collections.abc import Mapping

from pipelore.pipelines.operators.operator import with_settings
from pipelore.pipelines.spec import Parameter, PipelineSpec, Step

UNKNOWN = "other"

_PREFIX = "foreign:"
_NAME = "_name"
_DIGEST = "_rest"

# The first match wins, so an ensemble comes before what it is made of. A word counts anywhere in a
# name, and an abbreviation only as its first word, or after a plus sign.
_NAME_PATTERNS = (
    (UNKNOWN, "stacking|voting", ""),
    ("automl", "auto[-_ ]?(sklearn|weka|gluon|ml)|tpot|flaml|mljar", ""),
    ("lightgbm", "light[-_ ]?gbm|lgbm", "lgb"),
    ("xgboost", "xgb", ""),
    ("catboost", "catboost", "cat|cb"),
    ("adaboost", "ada[-_ ]?boost", "ab|ada"),
    ("boosting", "boost|gbm|gbdt", "gbt|gb|hgb"),
    ("extra_trees", "extra[-_ ]?trees", "xt|et"),
    ("random_forest", "forest|ranger|bagging", "rf"),
    ("linear", "linear[-_ ]?sv[cmr]", "lsvm"),
    ("kernel", "sv[cr]\\b|svm|kernel|support[-_ ]?vector|\\bsmo(?!te)|gaussian[-_ ]?process", ""),
    ("neighbours", "neighbou?r|knn|\\b(k|\\d+)-?nn\\b|\\bib[k1]", ""),
    ("mlp", "mlp|multi[-_ ]?layer|neural|nnet|fastai", "nn|tabm"),
    ("bayes", "naive[-_ ]?bayes|bayesnet|(gaussian|bernoulli|multinomial)nb|quadratic", "g?nb|qda"),
    ("linear", "linear|logistic|logit|logreg|ridge|lasso|elastic|glm|perceptron|\\bsgd", "lr|lda"),
    ("decision_tree", "tree(?!t)|j48|cart\\b|rpart|stump|\\blmt", "dt"),
)
# A result of gradient boosting by another library is evidence for every boosting library.
_COVERS = {"boosting": ("boosting", "lightgbm", "xgboost", "catboost")}


def foreign_pipeline(
    name: str,
    settings: Mapping[str, Parameter] | None = None,
    *,
    algorithm: str | None = None,
    rest: str | None = None,
) -> PipelineSpec:
    """A one-step pipeline that records another tool's model by its name and settings.

    `algorithm` is another name to recognise it by, and `rest` is a digest of what was left out.
    """
    parameters = {**dict(sorted((settings or {}).items())), _NAME: name}
    if rest:
        parameters[_DIGEST] = rest
    return PipelineSpec((Step(_PREFIX + algorithm_named(algorithm or name), 0, parameters),))


def algorithm_named(name: str) -> str:
    """Guess the algorithm from a model's name, or return `UNKNOWN`."""
    name = name.casefold()
    for algorithm, words, abbreviations in _NAME_PATTERNS:
        if re.search(words, name) or (
            abbreviations and re.search(rf"(^|\+ ?)({abbreviations})(?![a-z])", name)
        ):
            return algorithm
    return UNKNOWN


def is_foreign(pipeline: PipelineSpec) -> bool:
    return len(pipeline.steps) == 1 and pipeline.steps[0].operator.startswith(_PREFIX)


def algorithm_of(pipeline: PipelineSpec) -> str:
    return pipeline.steps[0].operator.removeprefix(_PREFIX)


def algorithms_covered_by(algorithm: str) -> tuple[str, ...]:
    """The algorithms for which a result of `algorithm` is evidence."""
    return _COVERS.get(algorithm, (algorithm,))


def name_of(pipeline: PipelineSpec) -> str:
    return str(pipeline.steps[0].parameters.get(_NAME))


def settings_of(pipeline: PipelineSpec) -> dict[str, Parameter]:
    parameters = pipeline.steps[0].parameters
    return {name: value for name, value in parameters.items() if name not in (_NAME, _DIGEST)}


def describe(pipeline: PipelineSpec) -> str:
    return with_settings(name_of(pipeline), settings_of(pipeline))
