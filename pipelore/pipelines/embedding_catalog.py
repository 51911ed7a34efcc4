"""The pipelines that read text or pictures through a pretrained encoder."""

from pipelore.pipelines.operators import embeddings as e
from pipelore.pipelines.operators import preparation as p
from pipelore.pipelines.operators.models import kernel_ridge, lightgbm, linear
from pipelore.pipelines.spec import PipelineSpec, Step
from pipelore.pipelines.text_catalog import on_scores

_NUMBERS = p.target_means(fewest_levels=64), p.impute(), p.squash(), p.one_hot()
_BOOSTER = lightgbm(random_cuts=True, leaves=12, leaf=10)


def _on_sentences(model: Step) -> PipelineSpec:
    return PipelineSpec((p.date_parts(), *_NUMBERS, e.sentence_embeddings(), model))


def _on_images(model: Step, encoder: str, flips: bool = False) -> PipelineSpec:
    expand = p.date_parts(), p.text_topics(words=True, components=60)
    return PipelineSpec(
        (*expand, *_NUMBERS, e.image_embeddings(encoder=encoder, flips=flips), model)
    )


SENTENCE_PIPELINES = (
    _on_sentences(kernel_ridge(kernel="gaussian")),
    on_scores(_BOOSTER, first=(e.sentence_scores(keep_text=True),)),
    _on_sentences(linear()),
)

# The cheapest encoder is first.
IMAGE_PIPELINES = (
    _on_images(kernel_ridge(), "resnet18_112"),
    _on_images(kernel_ridge(), "dinov2_112"),
    _on_images(kernel_ridge(), "resnet18_224"),
    _on_images(kernel_ridge(), "dinov2_224"),
    _on_images(kernel_ridge(), "dinov2_224", flips=True),
)
