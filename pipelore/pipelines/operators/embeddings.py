"""Operators that read text and pictures through a pretrained encoder."""

from dataclasses import asdict
from typing import Any

from pipelore.pipelines.operators.operator import Context, operator
from pipelore.pipelines.operators.preparation import on

_ROLES = {"text": "text", "image": "pictures"}
_LANDMARKS = 1_000


def _embeddings(context: Context, kind: str, encoder: str, flips: bool, keep: bool) -> Any:
    from pipelore.encoders.registry import encoders_for
    from pipelore.pipelines.parts.embeddings import Embeddings

    encoders = encoders_for(kind, encoder, flips)
    return Embeddings(encoders, _ROLES[kind], keep=keep, **asdict(context))


def _scores(context: Context, kind: str, encoder: str, flips: bool, keep: bool) -> Any:
    from pipelore.pipelines.parts.embeddings import EmbeddingScores
    from pipelore.pipelines.parts.kernel import KernelRidge

    embeddings = _embeddings(context, kind, encoder, flips, keep=False)
    learner = KernelRidge(**asdict(context), kernel="gaussian", landmarks=_LANDMARKS)
    return on(_ROLES[kind], EmbeddingScores(embeddings, learner), keep=keep)


@operator("expand", "sentence embeddings", needs="text", seconds=0.05)
def sentence_embeddings(
    context: Context, *, encoder: str = "minilm", keep_text: bool = False
) -> Any:
    """Scales the other numbers to suit, so it comes after the steps that prepare them."""
    return _embeddings(context, "text", encoder, False, keep_text)


@operator("expand", "scores from sentence embeddings", needs="text", seconds=0.4)
def sentence_scores(context: Context, *, encoder: str = "minilm", keep_text: bool = False) -> Any:
    return _scores(context, "text", encoder, False, keep_text)


@operator("expand", "image embeddings", needs="image", seconds=0.15)
def image_embeddings(
    context: Context, *, encoder: str = "resnet18_112", flips: bool = False
) -> Any:
    """Scales the other numbers to suit, so it comes after the steps that prepare them."""
    return _embeddings(context, "image", encoder, flips, keep=False)


@operator("expand", "scores from image embeddings", needs="image", seconds=0.5)
def image_scores(context: Context, *, encoder: str = "resnet18_112", flips: bool = False) -> Any:
    return _scores(context, "image", encoder, flips, keep=False)


PRETRAINED = {
    each.name: each
    for each in (sentence_embeddings, sentence_scores, image_embeddings, image_scores)
}
