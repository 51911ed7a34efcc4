"""The base class of the encoders, which computes only the vectors that the cache lacks."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pipelore.encoders.cache import cached_keys, cached_vectors, store_vectors
from pipelore.encoders.weights import Weights

# Every vector is rounded to this, so that a cached one equals a fresh one.
_STORED_FLOAT = np.dtype("<f2")


@dataclass(frozen=True, kw_only=True)
class Encoder(ABC):
    """A frozen network. A value's vector does not depend on the values that come with it."""

    name: str  # the cache and the graph know it by this, so other vectors need another name
    weights: Weights
    width: int

    kind: ClassVar[str]  # of the columns that it reads
    values_at_once: ClassVar[int]  # some seconds of work, which is all that a kill can lose

    @abstractmethod
    def content(self, value: Any) -> str:
        """All that a value's vector depends on."""

    @abstractmethod
    def seconds(self, values: Sequence[Any]) -> float:
        """A guess at the CPU time of `compute` on a recent server."""

    @abstractmethod
    def compute(self, values: Sequence[Any]) -> np.ndarray:
        """A row for each value, without the cache. It is NaN for a value that cannot be read."""

    def encode(self, column: pd.Series) -> np.ndarray:
        """A row for each cell of a parsed column. It is NaN for a missing one."""
        codes, distinct = pd.factorize(column)
        # The code of a missing cell, -1, picks the last row.
        vectors = np.full((len(distinct) + 1, self.width), np.nan, np.float32)
        keys, values = [self._key(value) for value in distinct], list(distinct)
        is_lacking = np.ones(len(keys), bool)
        for place, stored in cached_vectors(keys):
            vectors[place], is_lacking[place] = np.frombuffer(stored, _STORED_FLOAT), False
        lacking = np.flatnonzero(is_lacking)
        for start in range(0, len(lacking), self.values_at_once):
            places = lacking[start : start + self.values_at_once]
            vectors[places] = self._computed_and_stored([values[place] for place in places])
        return vectors[codes]

    def uncached(self, cells: Iterable[Any]) -> list[Any]:
        """The distinct values among `cells` that are still to be encoded. It loads no network."""
        by_key = {self._key(value): value for value in cells if not pd.isna(value)}
        known = cached_keys(list(by_key))
        return [value for key, value in by_key.items() if key not in known]

    def fill_cache(self, cells: Iterable[Any]) -> None:
        """Encode what is `uncached`. Several processes may do so at once."""
        values = self.uncached(cells)
        for start in range(0, len(values), self.values_at_once):
            self._computed_and_stored(values[start : start + self.values_at_once])

    def _computed_and_stored(self, values: Sequence[Any]) -> np.ndarray:
        vectors = self.compute(values).astype(_STORED_FLOAT)
        pairs = zip(values, vectors, strict=True)
        store_vectors({self._key(v): row.tobytes() for v, row in pairs if np.isfinite(row).all()})
        return vectors

    def _key(self, value: Any) -> bytes:
        named = f"{self.name} {self.weights.id} {self.content(value)}"
        return hashlib.blake2b(named.encode(errors="replace"), digest_size=16).digest()


@lru_cache(maxsize=4)
def onnx_session(network: Path | bytes) -> Any:
    """An ONNX file, ready to run on all cores, or on as many as `OMP_NUM_THREADS` says."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Idle threads would otherwise keep their cores busy while the models predict.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
