"""The pipelines that are offered to tables with text, beside the catalog."""

from pipelore.pipelines.operators import preparation as p
from pipelore.pipelines.operators import text as t
from pipelore.pipelines.operators.models import catboost, lightgbm
from pipelore.pipelines.spec import PipelineSpec, Step


def on_ngrams(model: Step, *, first: tuple[Step, ...] = (), **sizes: int) -> PipelineSpec:
    """A pipeline for a model of sparse n-grams. Steps that come `first` must keep the text."""
    prepare = p.date_parts(), *first, p.impute(), p.squash()
    return PipelineSpec((*prepare, t.ngrams(**sizes), model))


def on_scores(*steps: Step, first: tuple[Step, ...] = ()) -> PipelineSpec:
    """A pipeline in which an n-gram model's out-of-fold scores stand for the text."""
    return PipelineSpec((p.date_parts(), *first, t.text_statistics(), t.ngram_scores(), *steps))


# The cheapest good one, for every problem.
TEXT_OPENING = on_ngrams(t.ngram_ridge())
# Several times quicker where there are many classes.
NGRAM_BAYES = on_ngrams(t.ngram_bayes())

TEXT_PIPELINES = (
    TEXT_OPENING,
    on_scores(lightgbm(random_cuts=True, leaves=12, leaf=10)),
    on_ngrams(t.ngram_logistic(bayes_weights=True)),
    on_ngrams(t.ngram_svm()),
    NGRAM_BAYES,
    on_ngrams(t.ngram_logistic()),
    on_ngrams(t.ngram_ridge(), characters=0),
    on_scores(catboost(depth=5, rate=0.1, borders=64)),
)
