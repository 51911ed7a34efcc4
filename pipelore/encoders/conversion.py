"""Export a timm backbone to ONNX. This runs in a process of its own, and needs no other module."""

from typing import Any

import numpy as np

_IMAGENET_MEAN, _IMAGENET_SPREAD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_TRACED_SIDE, _CHECKED_SIDES = 224, (112, 224)


def export_backbone(architecture: str, source: str, destination: str) -> None:
    """Write a network from [row, column, colour] of any size to features, and check it by timm."""
    import onnxruntime
    import torch

    network = _feature_network(architecture, source)
    free = dict.fromkeys(range(2), torch.export.Dim.AUTO)
    program = torch.onnx.export(
        network,
        (torch.from_numpy(_random_pixels(_TRACED_SIDE)),),
        input_names=["pixels"],
        dynamic_shapes=(free,),
        opset_version=18,
        verbose=False,
    )
    # The exporter notes each node's stack trace, with the paths of the machine that it ran on.
    for noted in (program.model.graph, *program.model.graph.all_nodes()):
        noted.metadata_props.clear()
    with open(destination, "wb") as file:  # noqa: PTH123
        file.write(program.model_proto.SerializeToString())
    session = onnxruntime.InferenceSession(destination, providers=["CPUExecutionProvider"])
    for side in _CHECKED_SIDES:
        pixels = _random_pixels(side)
        [found] = session.run(None, {"pixels": pixels})
        with torch.no_grad():
            expected = network(torch.from_numpy(pixels)).numpy()
        if not np.allclose(found, expected, rtol=1e-3, atol=1e-3):
            raise ArithmeticError(f"At {side} pixels its features differ from those of timm.")


def _random_pixels(side: int) -> np.ndarray:
    return np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)


def _feature_network(architecture: str, source: str) -> Any:
    import timm
    import torch

    is_transformer = architecture.startswith("vit")
    backbone = timm.create_model(
        architecture,
        pretrained=True,
        pretrained_cfg_overlay={"file": source},
        num_classes=0,
        **({"img_size": _TRACED_SIDE, "dynamic_img_size": True} if is_transformer else {}),
    )
    features = _transformer_features if is_transformer else _convolutional_features
    mean, spread = torch.tensor(_IMAGENET_MEAN), torch.tensor(_IMAGENET_SPREAD)

    class Features(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.backbone = backbone

        def forward(self, pixels: Any) -> Any:
            images = ((pixels.float() - mean) / spread).permute(2, 0, 1)[None]
            return torch.cat(features(self.backbone, images), dim=1)[0]

    return Features().eval()


def _convolutional_features(backbone: Any, images: Any) -> list[Any]:
    """Each stage's mean, the second's mean in each quarter, and the third's maximum.

    The last stage knows objects. Textures, flaws and places are plainer in the earlier ones.
    """
    stages = backbone.forward_intermediates(images, indices=4, intermediates_only=True)
    second = stages[1]
    rows, columns = second.shape[2] // 2, second.shape[3] // 2
    quarters = [
        second[:, :, down, across]
        for down in (slice(rows), slice(rows, None))
        for across in (slice(columns), slice(columns, None))
    ]
    return [*(each.mean(dim=(2, 3)) for each in (*stages, *quarters)), stages[2].amax(dim=(2, 3))]


def _transformer_features(backbone: Any, images: Any) -> list[Any]:
    """The class token and the mean patch, after half, three quarters and all of the blocks."""
    blocks = backbone.forward_intermediates(
        images,
        indices=[len(backbone.blocks) * quarters // 4 - 1 for quarters in (2, 3, 4)],
        norm=True,
        return_prefix_tokens=True,
        intermediates_only=True,
        output_fmt="NLC",
    )
    return [each for patches, prefix in blocks for each in (prefix[:, 0], patches.mean(dim=1))]
