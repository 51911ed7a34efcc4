"""Image features: the pooled activations of a frozen backbone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipelore.encoders.encoder import Encoder, onnx_session
from pipelore.tables.io.pictures import Picture, open_picture

_MILLISECONDS_TO_DECODE_A_MEGAPIXEL = 8


@dataclass(frozen=True, kw_only=True)
class ImageEncoder(Encoder):
    """Sees each picture squeezed to a square of `side` pixels, so that no edge is cropped off."""

    side: int
    milliseconds: float  # for a picture, once it is decoded
    is_mirrored: bool = False

    kind = "image"
    values_at_once = 32

    def content(self, value: Picture) -> str:
        return value.digest

    def seconds(self, values: Sequence[Picture]) -> float:
        megapixels = sum(each.size[0] * each.size[1] for each in values) / 1e6
        decoding = megapixels * _MILLISECONDS_TO_DECODE_A_MEGAPIXEL
        return (len(values) * self.milliseconds + decoding) / 1_000

    def compute(self, values: Sequence[Picture]) -> np.ndarray:
        session = onnx_session(self.weights.file("model.onnx"))
        vectors = np.full((len(values), self.width), np.nan, np.float32)
        # One at a time is as quick on a CPU as a batch, which would change the last bits.
        for place, picture in enumerate(values):
            if (image := open_picture(picture, self.side)) is not None:
                pixels = np.asarray(image.resize((self.side, self.side), reducing_gap=3))
                pixels = pixels[:, ::-1] if self.is_mirrored else pixels
                [vectors[place]] = session.run(None, {"pixels": np.ascontiguousarray(pixels)})
        return vectors
