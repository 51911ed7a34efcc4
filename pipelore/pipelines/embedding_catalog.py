"""The pipelines that read text or pictures through a pretrained encoder, the best of each first."""

from pipelore.pipelines.operators import embeddings as e
from pipelore.pipelines.operators import preparation as p
from pipelore.pipelines.operators import text as t
from pipelore.pipelines.operators.models import kernel_ridge, lightgbm, linear
from pipelore.pipelines.spec import PipelineSpec, Step
from pipelore.pipelines.text_catalog import on_scores

_DENSE = p.target_means(fewest_levels=64), p.impute(), p.squash(), p.one_hot()
_KERNEL = kernel_ridge(kernel="gaussian", landmarks=2_000)
_BOOSTER = lightgbm(random_cuts=True, leaves=12, leaf=10)
_SENTENCE_SCORES = (e.sentence_scores(keep_text=True),)


def _on_sentences(model: Step) -> PipelineSpec:
    return PipelineSpec((p.date_parts(), *_DENSE, e.sentence_embeddings(), model))


def _beside_ngrams(model: Step) -> PipelineSpec:
    embeddings = e.sentence_embeddings(keep_text=True)
    return PipelineSpec((p.date_parts(), p.impute(), p.squash(), embeddings, t.ngrams(), model))


def _on_images(encoder: str, flips: bool = False) -> tuple[PipelineSpec, ...]:
    """A kernel, a linear model and a booster, which is for tables whose other columns matter."""
    dense = p.date_parts(), p.text_topics(words=True, components=60), *_DENSE
    embeddings = e.image_embeddings(encoder=encoder, flips=flips)
    scores = e.image_scores(encoder=encoder, flips=flips)
    return (
        PipelineSpec((*dense, embeddings, _KERNEL)),
        PipelineSpec((*dense, embeddings, linear())),
        PipelineSpec((p.date_parts(), p.text_topics(), scores, _BOOSTER)),
    )


SENTENCE_PIPELINES = (
    _beside_ngrams(t.ngram_ridge()),
    on_scores(_BOOSTER, first=_SENTENCE_SCORES),
    _on_sentences(linear()),  # the best where there are many classes
    on_scores(*_DENSE, linear(), first=_SENTENCE_SCORES),
    _beside_ngrams(t.ngram_logistic()),
    _on_sentences(_KERNEL),
)

IMAGE_PIPELINES = (
    *_on_images("resnet18_112"),
    *_on_images("dinov2_112"),
    *_on_images("resnet18_224"),
    *_on_images("dinov2_224"),
    *_on_images("dinov2_224", flips=True),
    # For tables with text as well.
    on_scores(_BOOSTER, first=(e.image_scores(encoder="dinov2_112"),)),
)
