"""What the graph holds. Records are plain data and never contain a table's cell values.

Stored graphs outlive the code that wrote them, so a field is only ever added, with a default.
"""

from typing import Literal

from msgspec import Struct

from pipelore.features.results import ColumnProfile, FeatureResult
from pipelore.kg.run_details import CaseRecipe, FindingRecord, LaterScore, Recipe, Setup
from pipelore.pipelines.spec import Step
from pipelore.tasks.cases import CaseScore
from pipelore.tasks.importance import ColumnImportance
from pipelore.tasks.operating_point import OperatingPoint
from pipelore.tasks.protocol import Protocol

Status = Literal["complete", "partial", "timeout", "out_of_memory", "failed"]
RunStatus = Literal["complete", "stopped", "too_slow"]

# Errors that are caused by the machine and not by the pipeline.
_MACHINE_ERRORS = ("Crash", "ImportError", "OSError")
_MOST_STOOD_FOR = 10**9


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The base of every record."""


class TableRecord(Record, frozen=True, kw_only=True):
    id: str
    name: str
    family: str
    rows: int
    columns: dict[str, str]  # name -> kind, in the table's order; empty if it was never seen
    aliases: tuple[str, ...] = ()  # by which other sources know a table that was never seen


class EncodingRecord(Record, frozen=True, kw_only=True):
    """What a pretrained encoder cost and gained on a task."""

    encoder: str
    values: int = 0  # distinct ones that were timed; none if all were in the cache
    seconds: float = 0.0  # of CPU, for those. No outcome's seconds include them
    gain: float | None = None  # the share of the loss that it took off a blend without encoders


class TaskRecord(Record, frozen=True, kw_only=True):
    id: str
    table: str
    name: str
    target: str
    problem: str  # ingested tasks may also be "classification" or "unknown"
    rows: int  # 0 if unknown
    features: dict[str, str]  # name -> kind, in the table's order
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    profile: dict[str, float] = {}  # finite values only; an unknown field is absent
    profile_seconds: float | None = None  # of CPU, probes included
    patterns: tuple[str, ...] = ()  # sorted
    provenance: dict[str, str] = {}  # such as the table's publisher and licence
    encodings: tuple[EncodingRecord, ...] = ()  # sorted by encoder


class OperatorRecord(Record, frozen=True, kw_only=True):
    name: str
    stage: str
    algorithm: str | None = None  # models only


class PipelineRecord(Record, frozen=True, kw_only=True):
    id: str
    description: str
    steps: tuple[Step, ...]
    source: str | None = None  # the batch that brought it, unless it has since run here
    is_suggested: bool = False  # it came with no outcome
    reason: str | None = None  # why a foreign pipeline cannot run


class Outcome(Record, frozen=True, kw_only=True):
    """What one trial measured. Its id is its task, pipeline and protocol."""

    task: str
    pipeline: str
    protocol: str
    status: Status
    source: str  # such as "run", "starter" or "manifest:tasks.csv"
    # Metric -> a score per fold of the protocol, in the metric's own terms. None marks a fold
    # that did not finish, or on which the metric is undefined.
    scores: dict[str, tuple[float | None, ...]] = {}
    training_loss: float | None = None  # in the problem's default metric
    fit_seconds: float = 0.0  # CPU seconds, summed over the folds
    predict_seconds: float = 0.0
    peak_megabytes: float | None = None
    best_iteration: int | None = None
    blend_weight: float | None = None  # None if it was no candidate for the task's blend
    limit: float | None = None  # the seconds or megabytes at which the trial was killed
    error: str | None = None  # the exception's type alone: its message could quote cells
    run: str | None = None
    diagnosis: str | None = None  # what was wrong with it, such as "overfit"
    corrects: str | None = None  # the pipeline from which it was derived
    correction: str | None = None  # how, such as "overfit: smaller model"
    helped: bool | None = None  # whether it did better than that pipeline
    enriches: str | None = None  # if it had derived features, the same pipeline without them
    decay: float | None = None  # for a saved model on new rows: its loss over the validated one

    @property
    def key(self) -> tuple[str, str, str]:
        return self.task, self.pipeline, self.protocol

    @property
    def seconds(self) -> float:
        return self.fit_seconds + self.predict_seconds

    @property
    def folds_finished(self) -> int:
        folds = zip(*self.scores.values(), strict=False)
        return sum(any(score is not None for score in fold) for fold in folds)

    @property
    def is_conclusive(self) -> bool:
        """Whether it completed, or failed through a fault of the pipeline itself."""
        return self.status == "complete" or (
            self.status == "failed" and self.error not in _MACHINE_ERRORS
        )

    def score(self, metric: str) -> float | None:
        """The mean over the folds. An unfinished trial has none, so that it is never ranked."""
        scores = [score for score in self.scores.get(metric, ()) if score is not None]
        return sum(scores) / len(scores) if scores and self.status == "complete" else None

    def supersedes(self, stored: "Outcome") -> bool:
        """Whether this got further than `stored`. A complete outcome is never replaced."""
        return stored.status != "complete" and self._progress() > stored._progress()

    def _progress(self) -> tuple[bool, int, float]:
        return self.status == "complete", self.folds_finished, self.seconds


class ScreeningRecord(Record, frozen=True, kw_only=True):
    """What a screening of derived features measured. Its id is its task and protocol."""

    task: str
    protocol: str
    source: str
    run: str | None = None
    columns: tuple[ColumnProfile, ...]  # the table's own and derived ones
    features: tuple[FeatureResult, ...]  # the winners and a sample of the losers
    screened: int
    gain: float | None = None  # of the kept features together, as a share of the plain loss

    def __post_init__(self) -> None:
        # Decoding runs this too, so no reader meets a bad place or weight from a shared snapshot.
        places = set(range(len(self.columns)))
        for each in self.features:
            if not (each.inputs and places.issuperset(each.inputs)):
                raise ValueError("a feature's inputs must be among its screening's columns")
            if not 0 <= each.stands_for <= _MOST_STOOD_FOR:
                raise ValueError(f"a feature must stand for 0 to {_MOST_STOOD_FOR:,} features")
        if not all(0 <= weight <= 1 for each in self.columns for weight in each.concepts.values()):
            raise ValueError("a concept's weight must be from 0 to 1")


class RunRecord(Record, frozen=True, kw_only=True):
    id: str
    task: str
    protocol: str
    metric: str
    seed: int
    started: str  # ISO 8601, UTC
    budget: float | None = None
    trials: int | None = None
    model_version: str | None = None
    libraries: dict[str, str] = {}
    decisions: tuple[str, ...] = ()
    setup: Setup | None = None
    # The rest is filled in when the run delivers a model.
    score: float | None = None  # the cautious one, where there are several
    interval: tuple[float, float] | None = None  # 95%
    findings: tuple[FindingRecord, ...] = ()
    picks: tuple[tuple[str, str], ...] = ()  # each pipeline that was tried, in order, and why
    verdicts: tuple[str, ...] = ()
    recipe: Recipe | None = None
    scores: tuple[CaseScore, ...] = ()  # none where there is only one
    cases: tuple[CaseRecipe, ...] = ()  # a row is of the first that it fits
    status: RunStatus = "complete"
    latency: float | None = None  # milliseconds to predict one row, if the run had a limit
    operating_point: OperatingPoint | None = None  # for two classes; it goes with `score`
    importance: tuple[ColumnImportance, ...] = ()  # the largest first
    later_scores: tuple[LaterScore, ...] = ()  # of its model on new rows, the oldest first


class Weights(Record, frozen=True, kw_only=True):
    shape: tuple[int, ...]
    values: tuple[float, ...]  # in row-major order


class ModelVersion(Record, frozen=True, kw_only=True):
    """A trained GNN: plain arrays for one of the architectures that ship with the package."""

    id: str
    architecture: str
    created: str  # ISO 8601, UTC
    profile_fields: tuple[str, ...]
    weights: dict[str, Weights]
    tasks: tuple[str, ...] = ()  # those it was trained on
    scores: dict[str, float] = {}  # on held-out families
    rival: str | None = None  # the version in use when it was trained
    is_stale: bool = False  # one of its tasks has since been forgotten


class Suit(Record, frozen=True, kw_only=True):
    """How much less regret an algorithm has on tasks that show a pattern than on the others."""

    algorithm: str
    pattern: str
    lift: float
    interval: tuple[float, float]  # 95%, with each family as one observation
    tasks: int
    families: int


class Help(Record, frozen=True, kw_only=True):
    """How many times as often as other features a recipe's are kept, on a concept's columns."""

    recipe: str
    concept: str
    lift: float  # 1 is the average
    interval: tuple[float, float]  # 95%, with each family as one observation
    tasks: int
    families: int


class Batch(Struct, kw_only=True):
    """Records that are written or read together."""

    tables: list[TableRecord] = []
    tasks: list[TaskRecord] = []
    operators: list[OperatorRecord] = []
    pipelines: list[PipelineRecord] = []
    protocols: list[Protocol] = []
    outcomes: list[Outcome] = []
    screenings: list[ScreeningRecord] = []
    runs: list[RunRecord] = []
    model_versions: list[ModelVersion] = []
    settings: dict[str, str] = {}  # facts about the graph itself, such as the promoted version


class Stats(Record, frozen=True, kw_only=True):
    tasks: int
    tables: int
    families: int
    pipelines: int
    operators: int
    outcomes: int
    screenings: int
    runs: int
    model_versions: int
