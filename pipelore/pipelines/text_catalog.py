"""The pipelines that are offered to tables with text, beside the catalog."""

from pipelore.pipelines.operators import preparation as p
from pipelore.pipelines.operators import text as t
from pipelore.pipelines.operators.models import (
    catboost,
    extra_trees,
    kernel_ridge,
    lightgbm,
    linear,
)
from pipelore.pipelines.spec import PipelineSpec, Step


def on_ngrams(
    model: Step, ngrams: Step | None = None, *, first: tuple[Step, ...] = ()
) -> PipelineSpec:
    """A pipeline for a model of sparse n-grams. Steps that come `first` must keep the text."""
    prepare = p.date_parts(), *first, p.impute(), p.squash()
    return PipelineSpec((*prepare, ngrams or t.ngrams(), model))


def on_scores(*steps: Step, first: tuple[Step, ...] = ()) -> PipelineSpec:
    """A pipeline in which an n-gram model's out-of-fold scores stand for the text."""
    return PipelineSpec((p.date_parts(), *first, t.text_statistics(), t.ngram_scores(), *steps))


# The cheapest good one, for every problem.
TEXT_OPENING = on_ngrams(t.ngram_ridge())
# Several times quicker where there are many classes.
NGRAM_BAYES = on_ngrams(t.ngram_bayes())

_DENSE = p.target_means(fewest_levels=64), p.impute(), p.squash(), p.one_hot()
_FLAT = p.target_means(fewest_levels=10), p.impute(), p.one_hot()
_LONGER_RUNS = t.ngrams(words=3, characters=5, cased=False)

TEXT_PIPELINES = (
    TEXT_OPENING,
    on_scores(lightgbm(rate=0.1, random_cuts=True, leaves=8, leaf=10)),
    NGRAM_BAYES,
    on_scores(*_DENSE, linear()),
    on_ngrams(t.ngram_logistic()),
    on_ngrams(t.ngram_logistic(bayes_weights=True)),
    on_scores(*_DENSE, p.weigh_by_relevance(), kernel_ridge(landmarks=500)),
    on_ngrams(t.ngram_svm(bayes_weights=True), _LONGER_RUNS),
    on_ngrams(t.ngram_ridge(), _LONGER_RUNS, first=(t.text_statistics(),)),
    on_scores(catboost(depth=5, rate=0.1, borders=64)),
    on_ngrams(t.ngram_logistic(bayes_weights=True), t.ngrams(words=3, characters=0)),
    # For tables whose other columns say as much as the text.
    on_scores(p.target_means(), lightgbm(leaves=20, leaf=10, columns=0.5)),
    on_scores(*_FLAT, extra_trees(columns=0.5, leaf=3, bootstrap=True)),
)
