"""Turn a fitted pipeline into the bytes of a model folder, and back."""

import io
import pickle
from collections.abc import Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from pipelore.encoders.weights import Weights
from pipelore.pipelines.operators.libraries.entry import import_library
from pipelore.pipelines.parts.text import TextEncoder

# Release 0.1 encoded text with skrub, whose import makes folders in the user's home. Its fitted
# encoder holds the same scikit-learn objects as ours, under the same names. It was always
# within a `TextTopics`, and anywhere else it is a part of a user's own pipeline.
_REPLACED = {
    ("skrub._string_encoder", "StringEncoder"): TextEncoder,
    ("skrub._to_str", "ToStr"): SimpleNamespace,
}
_ZSTANDARD = b"\x28\xb5\x2f\xfd"  # how such a file begins, and no pickle does

# Those whose objects a fitted pipeline may hold.
LIBRARIES = (
    *("pipelore", "numpy", "pandas", "pyarrow", "scipy", "scikit-learn"),
    *("lightgbm", "catboost", "xgboost"),
)


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, pretrained: Mapping[str, bytes] | None) -> None:
        super().__init__(io.BytesIO(content))
        self._pretrained = pretrained
        self._replaced: Mapping[tuple[str, str], Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        if name == "TextTopics":
            self._replaced = _REPLACED
        if module.startswith("skrub.") and (module, name) not in self._replaced:
            import_library(module)
        found: Any = self._replaced.get((module, name)) or super().find_class(module, name)
        is_weights = isinstance(found, type) and issubclass(found, Weights)
        return partial(found, held=self._pretrained) if is_weights else found


def load_pipeline(content: bytes, pretrained: Mapping[str, bytes] | None = None) -> Any:
    """Unpickle `content`, which runs any code that is in it.

    Its encoders take their weights from the `pretrained` files, which a model holds only once.
    """
    if content.startswith(_ZSTANDARD):
        content = pa.CompressedInputStream(pa.BufferReader(content), "zstd").read()
    return _Unpickler(content, pretrained).load()


def as_stored(pipeline: Any) -> bytes:
    """A fitted pipeline as a compressed pickle. Those of format 1 are not compressed."""
    return pa.compress(pickle.dumps(pipeline), "zstd", asbytes=True)
