"""Sentence embeddings: the mean of a transformer's token vectors, at length 1."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pipelore.encoders.encoder import Encoder, onnx_session

_TOKENS_AT_ONCE = 512  # a larger batch leaves the processor's cache, and is no quicker
_MOST_BYTES_OF_A_TOKEN = 16  # on average; a text is cut there before it is tokenised
_USUAL_BYTES_OF_A_TOKEN, _SPECIAL_TOKENS = 4, 2


@dataclass(frozen=True, kw_only=True)
class SentenceEncoder(Encoder):
    """Reads the first `most_tokens` of each text."""

    most_tokens: int
    milliseconds: float  # for a token

    kind = "text"
    values_at_once = 512

    def content(self, value: str) -> str:
        return value[: self.most_tokens * _MOST_BYTES_OF_A_TOKEN]

    def seconds(self, values: Sequence[str]) -> float:
        sizes = np.array([len(self.content(text).encode(errors="replace")) for text in values])
        tokens = np.minimum(_SPECIAL_TOKENS + sizes / _USUAL_BYTES_OF_A_TOKEN, self.most_tokens)
        return float(tokens.sum()) * self.milliseconds / 1_000

    def compute(self, values: Sequence[str]) -> np.ndarray:
        tokenizer = _tokenizer(self.weights.file("tokenizer.json"), self.most_tokens)
        tokens = [tokenizer.encode(self.content(text)).ids for text in values]
        # A batch of one length needs no padding, which costs time and would change the last bits.
        by_length = defaultdict(list)
        for place, own in enumerate(tokens):
            by_length[len(own)].append(place)
        vectors = np.empty((len(values), self.width), np.float32)
        for length, places in by_length.items():
            size = max(1, _TOKENS_AT_ONCE // length)
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                vectors[batch] = self._pooled(np.array([tokens[at] for at in batch], np.int64))
        return vectors

    def _pooled(self, tokens: np.ndarray) -> np.ndarray:
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        [states] = onnx_session(self.weights.file("model.onnx")).run(None, inputs)
        means = states.mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)


@lru_cache(maxsize=4)
def _tokenizer(file: Path | bytes, most_tokens: int) -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_str((file.read_bytes() if isinstance(file, Path) else file).decode())
    tokenizer.truncation, tokenizer.padding = Truncation(most_tokens), None
    return tokenizer.compile()
