"""The parts of a run's record that let it be checked and repeated. They hold no cell values."""

from msgspec import Struct, field

from pipelore.features.feature import Feature
from pipelore.features.sets import FeatureSets
from pipelore.pipelines.spec import DERIVED_FEATURES, Step
from pipelore.tasks.adjustments import Adjustment
from pipelore.tasks.cases import Arrangement, Case
from pipelore.tasks.protocol import Protocol


class RelatedSetup(Struct, frozen=True, kw_only=True):
    """The related tables that a run read, and the options about them as they were given."""

    tables: dict[str, str]  # name -> fingerprint
    paths: dict[str, str] = {}  # none for a frame or an upload
    link: tuple[str, ...] = ()
    cutoff: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    kinds: dict[str, str] = {}


class Setup(Struct, frozen=True, kw_only=True):
    """The table that a run read, and the options that defined its task."""

    table: str  # its fingerprint
    path: str | None = None  # None for a frame or an upload
    rows: int
    columns: dict[str, str]  # name -> kind
    digests: dict[str, str]
    target: str
    problem: str
    positive: int = 1  # the number of a class, whose label would be a cell
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    kinds: dict[str, str] = {}
    sheet: str | None = None
    validation: str | None = None  # the path of the table that it validated on
    options: dict[str, str] = {}  # the run's others, where they were not the defaults
    related: RelatedSetup | None = None
    targets: tuple[str, ...] = ()  # all the run's, if it had several
    arrangement: Arrangement | None = None  # how the task was fitted to the rows of --test


class Folds(Struct, frozen=True, kw_only=True):
    """A pipeline's score on each fold of one protocol."""

    protocol: Protocol
    scores: tuple[float | None, ...]  # in the run's metric


class Part(Struct, frozen=True, kw_only=True):
    """One member of a run's ensemble, with what is needed to fit it again."""

    steps: tuple[Step, ...]
    weight: float
    folds: tuple[Folds, ...]
    is_refit: bool = False  # on all rows
    refit_loss: float | None = None  # on some of those, by which to check a rerun
    fits: int  # how many of its fitted pipelines the model holds


class Recipe(Struct, frozen=True, kw_only=True):
    """How a run's model is made, and its best single pipeline."""

    parts: tuple[Part, ...]
    class_factors: tuple[float, ...] | None = None
    inverse_temperature: float = field(default=1.0, name="sharpness")
    score: float | None = None  # on the rows that chose it, so only good for checking a rerun
    single: tuple[Step, ...]
    single_class_factors: tuple[float, ...] | None = None
    single_inverse_temperature: float = field(default=1.0, name="single_sharpness")
    features: FeatureSets | None = None  # if any of those pipelines is enriched
    adjustment: Adjustment | None = None  # without its levels, which are the task's
    single_adjustment: Adjustment | None = None
    single_tuned: dict[str, float] | None = None  # what its learners chose, such as their rounds

    def features_in_use(self) -> dict[Feature, float]:
        """The derived features that the blend reads, with their gains."""
        parts = [part for part in self.parts if DERIVED_FEATURES in part.steps]
        if not (self.features and parts):
            return {}
        folds = max(part.fits - part.is_refit for part in parts)
        return self.features.in_use(folds, has_refit=any(part.is_refit for part in parts))


class CaseRecipe(Struct, frozen=True, kw_only=True):
    """A case of new rows that a run found, and the blend that predicts them if it has its own."""

    case: Case
    recipe: Recipe | None = None
    # If it has none: how many times as large a regression's errors are as for the usual rows.
    widening: float = 1.0


class LaterScore(Struct, frozen=True, kw_only=True):
    """How a run's saved model did on new labelled rows."""

    scored: str  # ISO 8601, UTC
    protocol: str  # under which its members' outcomes are stored
    rows: int
    metric: str
    score: float
    interval: tuple[float, float] | None
    standing: str  # "holds", "worse", "better" or "unknown", beside the run's claim
    drifted: tuple[str, ...] = ()  # the columns


class FindingRecord(Struct, frozen=True, kw_only=True):
    """A finding without its message, which may quote cells."""

    kind: str
    columns: tuple[str, ...] = ()
    evidence: dict[str, float] = {}
    action: str
