"""The messages between a run and its workers. A job is one fit, or values to encode."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelore.encoders.encoder import Encoder
from pipelore.features.feature import Feature
from pipelore.features.screening import Screening, ScreeningRequest
from pipelore.features.training_rows import TrainingRows
from pipelore.kg.records import Status
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.metrics import Objective, Problem

if TYPE_CHECKING:
    from pipelore.executor.workers.own_rows import OwnData


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What all the jobs of a task share. Each worker is sent it once."""

    rows: TrainingRows
    problem: Problem
    class_count: int
    objective: Objective | None = None
    saved_weights: Sequence[Path] = ()  # of encoders, in the model folder that is being rebuilt
    own: "OwnData | None" = None
    metric: str | None = None  # the task's, by which folds are scored beside the usual ones

    def own_for(self, job: "Job") -> "OwnData | None":
        """`own`, if the job is to fit one of the user's estimators."""
        return self.own if self.own and job.pipeline.id in self.own.models else None


@dataclass(frozen=True)
class Job:
    pipeline: PipelineSpec
    train: np.ndarray
    validation: np.ndarray | None  # None for a last fit on every row
    seed: int
    save_to: Path | None = None
    scores_training: bool = False
    times_a_row: bool = False
    deadline: float = math.inf  # at which boosting is cut short, on the clock of `time.monotonic`
    # Where a sample favours rare classes, the factors on the weights of those rows.
    train_weights: np.ndarray | None = None
    validation_weights: np.ndarray | None = None
    features: tuple[Feature, ...] | ScreeningRequest = ()  # or how to choose them on `train`


@dataclass(frozen=True)
class Fit:
    prediction: np.ndarray | None
    scores: dict[str, float | None]
    training_loss: float | None
    fit_seconds: float
    predict_seconds: float
    clock_seconds: float  # for fitting and predicting, where the two above are of CPU
    best_iteration: int | None
    converged: bool = True
    was_cut: bool = False
    tuned: Mapping[str, float] = field(default_factory=dict)  # what its learners chose
    screening: Screening | None = None
    screening_seconds: float = 0.0  # of CPU, which are in none of the other seconds
    row_seconds: float = 0.0  # to predict one row alone, if the job asked
    peak_megabytes: float = 0.0
    added_megabytes: float = 0.0  # to what its worker held before


@dataclass(frozen=True)
class EncodingJob:
    """Values to put into an encoder's cache."""

    encoder: Encoder
    values: Sequence[Any]
    guessed_seconds: float


@dataclass(frozen=True)
class Encoded:
    seconds: float  # of CPU, without loading the network
    clock_seconds: float
    peak_megabytes: float = 0.0
    added_megabytes: float = 0.0


@dataclass(frozen=True)
class Failure:
    status: Status
    error: str  # a type's name, fit for the graph
    message: str  # may quote cells, so it is only ever shown
    seconds: float = 0.0
    peak_megabytes: float = 0.0
    added_megabytes: float = 0.0  # to what its worker held before
