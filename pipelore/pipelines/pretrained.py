"""Which pretrained encoders a pipeline needs."""

from collections.abc import Collection, Iterable, Iterator

from pipelore.encoders.encoder import Encoder
from pipelore.encoders.registry import encoders_for
from pipelore.pipelines.operators.embeddings import PRETRAINED, image_scores, sentence_scores
from pipelore.pipelines.spec import PipelineSpec, Step


def encoders_of(
    pipeline: PipelineSpec, kinds: Collection[str] | None = None
) -> tuple[Encoder, ...]:
    """The encoders that it runs on a table with columns of these `kinds`, or on any table."""
    found: list[Encoder] = []
    for step in pipeline.steps:
        kind = PRETRAINED[step.operator].needs if step.operator in PRETRAINED else None
        if kind and (kinds is None or kind in kinds):
            name, flips = step.parameters["encoder"], step.parameters.get("flips")
            found += encoders_for(kind, str(name), bool(flips))
    return tuple(dict.fromkeys(found))


def score_steps(pipeline: PipelineSpec) -> Iterator[Step]:
    """For each of its encoders, a step that gives any model the scores from those embeddings."""
    for step in pipeline.steps:
        if step.operator in PRETRAINED and PRETRAINED[step.operator].needs == "text":
            yield sentence_scores(encoder=step.parameters["encoder"], keep_text=True)
        elif step.operator in PRETRAINED:
            yield image_scores(**step.parameters)


def pretrained_files(pipelines: Iterable[PipelineSpec], kinds: Collection[str]) -> dict[str, bytes]:
    """The files of all the weights that these pipelines need, for a model to hold."""
    needed = dict.fromkeys(each.weights for one in pipelines for each in encoders_of(one, kinds))
    return {name: content for weights in needed for name, content in weights.for_a_model().items()}
