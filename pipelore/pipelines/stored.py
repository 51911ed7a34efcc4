"""Load a fitted pipeline from the bytes of a model folder."""

import io
import pickle
from types import SimpleNamespace
from typing import Any

from pipelore.pipelines.parts.text import TextEncoder

# Release 0.1 encoded text with skrub, whose import makes folders in the user's home. Its fitted
# encoder holds the same scikit-learn objects as ours, under the same names.
_REPLACED = {
    ("skrub._string_encoder", "StringEncoder"): TextEncoder,
    ("skrub._to_str", "ToStr"): SimpleNamespace,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _REPLACED.get((module, name)) or super().find_class(module, name)


def load_pipeline(content: bytes) -> Any:
    """Unpickle `content`, which runs any code that is in it."""
    return _Unpickler(io.BytesIO(content)).load()
