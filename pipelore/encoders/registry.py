"""The pretrained encoders, by the names that operators take."""

from dataclasses import replace

from pipelore.encoders.encoder import Encoder
from pipelore.encoders.images import ImageEncoder
from pipelore.encoders.sentences import SentenceEncoder
from pipelore.encoders.weights import BackboneWeights, Weights
from pipelore.errors import unknown_name

# Its quantised file is under twice as quick, and gives a text other values in another batch.
MINILM = Weights(
    title="MiniLM",
    repository="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    sources=("onnx/model.onnx", "tokenizer.json"),
    megabytes=91,
)
RESNET18 = BackboneWeights(
    title="ResNet-18",
    repository="timm/resnet18.a1_in1k",
    revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
    sources=("model.safetensors",),
    megabytes=47,
    architecture="resnet18",
)
DINOV2 = BackboneWeights(
    title="DINOv2",
    repository="timm/vit_small_patch14_dinov2.lvd142m",
    revision="4610ca143709d58a633b6397a74412c2c3842454",
    sources=("model.safetensors",),
    megabytes=88,
    architecture="vit_small_patch14_dinov2",
)

_ENCODERS = (
    SentenceEncoder(name="minilm", weights=MINILM, width=384, most_tokens=128, milliseconds=0.3),
    ImageEncoder(name="resnet18_112", weights=RESNET18, width=1_728, side=112, milliseconds=14),
    ImageEncoder(name="resnet18_224", weights=RESNET18, width=1_728, side=224, milliseconds=48),
    ImageEncoder(name="dinov2_112", weights=DINOV2, width=2_304, side=112, milliseconds=45),
    ImageEncoder(name="dinov2_224", weights=DINOV2, width=2_304, side=224, milliseconds=175),
)
ENCODERS: dict[str, Encoder] = {each.name: each for each in _ENCODERS}


def encoders_for(kind: str, name: str, flips: bool = False) -> tuple[Encoder, ...]:
    """The encoder of this name and, with `flips`, its twin that sees each picture mirrored."""
    choices = {each.name: each for each in ENCODERS.values() if each.kind == kind}
    if name not in choices:
        raise unknown_name(f"{kind} encoder", name, choices)
    encoder = choices[name]
    if flips and isinstance(encoder, ImageEncoder):
        return encoder, replace(encoder, name=f"{name}_mirrored", is_mirrored=True)
    return (encoder,)
