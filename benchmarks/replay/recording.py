"""What a replay needs of one task: how long each pipeline took, and how their errors overlap.

For a matrix `E` with a column of errors for each pipeline, `G = E'E / rows` is the Gram matrix, and
`w'Gw` is the exact squared or Brier loss of a blend with the weights `w`. It holds no row.
"""

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from pipelore.kg.records import Batch
from pipelore.kg.snapshot import read_snapshot
from pipelore.paths import atomic_write
from pipelore.tasks.truth import Truth

SNAPSHOT = ".jsonl.gz"  # the suffix of the file that has a recorded task's outcomes


class Facts(msgspec.Struct, frozen=True, kw_only=True):
    task: str  # its id in the graph
    name: str
    family: str
    problem: str
    rows: int
    folds: int
    part_rows: tuple[int, ...]  # the validated rows come in parts, which take turns as test rows
    pipelines: tuple[str, ...]  # those that finished
    seconds: Mapping[str, float]  # of CPU for all folds. One that did not finish took at least this
    screening_seconds: float  # which the first enriched trial of a run takes in addition


@dataclass(frozen=True, eq=False)
class Recording:
    facts: Facts
    losses: np.ndarray  # [parts, pipelines] by the problem's default metric
    # The triangular factor of each part's Gram matrix, for the errors of the best pipeline and the
    # others' differences from those. Small differences thus survive being kept in half precision.
    factors: np.ndarray  # [parts, pipelines, pipelines], each column of length one
    scales: np.ndarray  # [parts, pipelines] the columns' lengths

    @classmethod
    def of(
        cls,
        facts: Facts,
        predictions: Sequence[np.ndarray],
        truth: Truth,
        parts: np.ndarray,
        losses: np.ndarray,
    ) -> Self:
        """`predictions` are in the order of `facts.pipelines`, whose first should be the best."""
        count, factors = len(predictions), []
        for part in range(len(facts.part_rows)):
            errors = np.array(
                [errors_of(each[parts == part], truth[parts == part]) for each in predictions]
            )
            errors[1:] -= errors[0]
            factor = np.linalg.qr(errors.T, mode="r")
            factors.append(np.pad(factor, [(0, count - len(factor)), (0, 0)]))
        scales = np.linalg.norm(factors, axis=1)
        unit = np.array(factors) / np.where(scales > 0, scales, 1)[:, None]
        return cls(facts, losses.astype(np.float32), unit.astype(np.float16), scales)

    @cached_property
    def grams(self) -> np.ndarray:
        """[parts, pipelines, pipelines]"""
        return self._errors.mT @ self._errors

    @property
    def _errors(self) -> np.ndarray:
        """Each pipeline's errors as a column, in a basis that has no trace of the rows."""
        errors = self.factors * self.scales[:, None]
        errors[..., 1:] += errors[..., :1]
        return errors

    def among(self, ids: Collection[str]) -> Self:
        """The recording of these pipelines alone."""
        places = [place for place, id in enumerate(self.facts.pipelines) if id in ids]
        facts = msgspec.structs.replace(
            self.facts,
            pipelines=tuple(self.facts.pipelines[place] for place in places),
            seconds={id: each for id, each in self.facts.seconds.items() if id in ids},
        )
        factors, losses = self._errors[..., places], self.losses[:, places]
        factors[..., 1:] -= factors[..., :1]
        return type(self)(facts, losses, factors, np.ones(losses.shape))

    def without(self, part: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The Gram matrix, the losses and the rows of the other parts: all that a run may know."""
        rows = np.array(self.facts.part_rows) * (np.arange(len(self.losses)) != part)
        gram, losses = (np.average(each, 0, rows) for each in (self.grams, self.losses))
        return gram, losses, int(rows.sum())

    def save(self, file: Path) -> None:
        facts = np.frombuffer(msgspec.json.encode(self.facts), np.uint8)
        np.savez_compressed(
            content := io.BytesIO(),
            facts=facts,
            losses=self.losses,
            factors=self.factors,
            scales=self.scales,
        )
        with atomic_write(file) as draft:
            draft.write_bytes(content.getvalue())

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            facts = msgspec.json.decode(stored["facts"].tobytes(), type=Facts)
            return cls(facts, stored["losses"], stored["factors"], stored["scales"])


def errors_of(prediction: np.ndarray, truth: Truth) -> np.ndarray:
    """A vector whose squared length is the mean squared error, or the Brier loss of all classes."""
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    wanted = truth.y if prediction.ndim == 1 else np.eye(prediction.shape[1])[truth.y]
    return ((prediction - wanted).T * np.sqrt(weights / weights.sum())).ravel()


def recordings_in(folder: Path) -> list[Recording]:
    return [Recording.load(file) for file in sorted(folder.glob("*.npz"))]


def snapshots_in(folder: Path) -> dict[str, Batch]:
    """Each recorded task with its table, protocol and outcomes, by its id."""
    batches = (read_snapshot(file.with_suffix(SNAPSHOT)) for file in folder.glob("*.npz"))
    return {batch.tasks[0].id: batch for batch in batches}
