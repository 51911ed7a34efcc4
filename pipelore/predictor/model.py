"""A trained model: a blend of fitted pipelines, and maybe others for new entities or later rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd

from pipelore.checks.spread import Spread
from pipelore.errors import PipeloreError
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.stored import load_pipeline
from pipelore.predictor.compiled.arrays import RowArrays
from pipelore.predictor.compiled.graph import PipelineGraph
from pipelore.predictor.compiled.plain_cells import PlainCells
from pipelore.predictor.postprocess import PostProcessor
from pipelore.predictor.roles import Roles
from pipelore.predictor.routing import Route
from pipelore.predictor.training_summary import TrainingSummary
from pipelore.related.plan import MAIN, JoinPlan
from pipelore.tables.columns import Column, parse_columns
from pipelore.tasks.adjustments import Adjustment
from pipelore.tasks.cases import USUAL, CaseScore
from pipelore.tasks.importance import ColumnImportance
from pipelore.tasks.metrics import METRICS, Metric
from pipelore.tasks.operating_point import OperatingPoint
from pipelore.tasks.target import Label
from pipelore.tasks.thresholds import factors_for_threshold, threshold_of

FORMAT_VERSION = 2
_CELLS_AT_ONCE, _FEWEST_ROWS_AT_ONCE = 1_000_000, 500  # which bounds the memory of encoded rows


class Member(msgspec.Struct, frozen=True, kw_only=True):
    pipeline: PipelineSpec
    description: str
    weight: float
    files: tuple[str, ...]  # one fitted pipeline each, within the folder; their mean counts
    first_counts: int = 1  # the first file's weight in that mean, where each other has 1
    case: str | None = None  # the kind of rows whose blend it is in, if not the usual
    is_own: bool = False  # an estimator of the user's, which reads the rows as they were given

    def shares(self) -> dict[str, float]:
        """The weight of each fitted pipeline in the whole blend, by its file."""
        each = self.weight / (len(self.files) - 1 + self.first_counts)
        return dict.fromkeys(self.files, each) | {self.files[0]: each * self.first_counts}


class ScorerRecord(msgspec.Struct, frozen=True):
    """What a model says of the user's scorer by which it was chosen."""

    label: str
    higher_is_better: bool
    floor: float | None = None  # the least prediction that it takes

    @classmethod
    def of(cls, metric: Metric) -> Self | None:
        if not metric.is_scorer:
            return None
        return cls(metric.label, metric.higher_is_better, metric.scorer_floor)


class Stamp(msgspec.Struct, frozen=True, kw_only=True):
    """The format version, which every release writes into `model.json`."""

    pipelore_model_format: int


class ModelRecord(Stamp, frozen=True, kw_only=True):
    """The contents of `model.json`."""

    run: str
    task: str
    target: str
    problem: str
    metric: str
    score: float | None
    columns: tuple[Column, ...]
    classes: tuple[Label, ...]
    class_factors: tuple[float, ...] | None
    inverse_temperature: float = msgspec.field(default=1.0, name="sharpness")
    members: tuple[Member, ...]
    libraries: dict[str, str]
    spreads: dict[str, Spread] = {}  # of the training table's columns
    scores: tuple[CaseScore, ...] = ()  # none where there is only one
    routes: tuple[Route, ...] = ()  # a row takes the first that it fits
    related: JoinPlan | None = None  # how some of `columns` are made from related tables
    pretrained: tuple[str, ...] = ()  # the files of the encoders' weights, within the folder
    scorer: ScorerRecord | None = None  # if `metric` is none of Pipelore's
    adjustment: Adjustment | None = None  # of the blend for usual rows
    roles: Roles | None = None  # None in format 1, until the model is loaded
    interval: tuple[float, float] | None = None  # of `score`
    operating_point: OperatingPoint | None = None
    importance: tuple[ColumnImportance, ...] = ()
    summary: str | None = None  # the file of the `TrainingSummary`, within the folder

    @property
    def positive(self) -> int:
        """The number of a binary model's positive class."""
        return self.roles.positive if self.roles else 1

    @property
    def threshold(self) -> float | None:
        """The probability from which a binary model calls a usual row positive."""
        if len(self.classes) != 2 or self.adjustment:
            return None
        return threshold_of(np.array(self.class_factors or (1, 1)), self.positive)

    @property
    def judged_by(self) -> Metric | ScorerRecord:
        return self.scorer or METRICS[self.metric]

    @property
    def table_columns(self) -> tuple[Column, ...]:
        """The columns that the table to be predicted must have."""
        if self.related is None:
            return self.columns
        joined = {join.column for join in self.related.joins}
        own = (column for column in self.columns if column not in joined)
        return tuple(dict.fromkeys([*own, *self.related.tables[MAIN]]))


@dataclass(frozen=True)
class Model:
    """Predicts from a table's cells. Its pipelines are unpickled when they are first needed."""

    record: ModelRecord
    pickles: dict[str, bytes]
    pretrained: dict[str, bytes] = field(default_factory=dict, repr=False)  # by bare file name
    summary: bytes = field(default=b"", repr=False)  # a `TrainingSummary`, as MessagePack
    # A copy with another record shares what has been unpickled and compiled.
    _loaded: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    def estimate(
        self, cells: pd.DataFrame, given: Any = None, routes: np.ndarray | None = None
    ) -> np.ndarray:
        """Values, or a column of probabilities per class, for every row in order.

        If `cells` have been parsed, a user's own estimators need the rows as they were `given`.
        `routes` overrule those that `routes_of` would find.
        """
        return self.finished(cells, given, routes)[0]

    def predict(self, cells: pd.DataFrame, given: Any = None) -> np.ndarray:
        """Values, or labels as the training table wrote them."""
        if not self.record.classes:
            return self.estimate(cells, given)
        return self.labels_of(self.class_numbers(cells, given))

    def estimate_and_predict(
        self, cells: pd.DataFrame, given: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """What `estimate` and `predict` give, from one pass through the pipelines."""
        estimate, numbers = self.finished(cells, given)
        return estimate, self.labels_of(numbers) if self.record.classes else estimate

    def class_numbers(self, cells: pd.DataFrame, given: Any = None) -> np.ndarray:
        return self.finished(cells, given)[1]

    def interval(
        self, features: pd.DataFrame, given: Any, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For parsed rows, the bounds within which the share `level` of their values should lie."""
        conformal, routes = self.summary_for("--interval").conformal, self.record.routes
        values, places = self.estimate(features, given), self.routes_of(features)
        # Any row may be of a case that the columns do not show.
        hidden = [e.widening for e in routes if not e.can_tell and e.case.kind != "without_leak"]
        lower, upper = np.empty((2, len(values)))
        for place in np.unique(places):
            case, rows = routes[place].case.kind if place >= 0 else USUAL, places == place
            widening = max([routes[place].widening if place >= 0 else 1.0, *hidden])
            lower[rows], upper[rows] = conformal.get(case, conformal[USUAL]).bounds(
                features[rows], values[rows], level, widening
            )
        return lower, upper

    def at_threshold(self, threshold: float) -> Self:
        """It calls a row positive from this probability. Only a binary model changes."""
        if len(self.record.classes) != 2:
            return self
        factors = tuple(factors_for_threshold(threshold, self.record.positive).tolist())
        rule = {"class_factors": factors, "adjustment": None}
        routes = tuple(msgspec.structs.replace(each, **rule) for each in self.record.routes)
        return replace(self, record=msgspec.structs.replace(self.record, routes=routes, **rule))

    def member_estimates(
        self, features: pd.DataFrame, given: Any, case: str | None
    ) -> dict[str, np.ndarray]:
        """What each member of one blend would give alone for parsed rows, by its pipeline's id."""
        rows, frame = np.arange(len(features)), parse_columns(self.record.columns, features)
        arranged = self._arranged(given)(rows)
        return {
            each.pipeline.id: self._blended([each], frame, arranged) / each.weight
            for each in self._members(case)
        }

    def summary_for(self, option: str) -> TrainingSummary:
        """The summary of its training rows, without which `option` is refused."""
        if self.training_summary is None:
            raise PipeloreError(
                f"This model was saved without what {option} needs. `pipelore rerun FOLDER` makes "
                "it again with that."
            )
        return self.training_summary

    @cached_property
    def training_summary(self) -> TrainingSummary | None:
        with self._explaining_errors():
            return (
                msgspec.msgpack.decode(self.summary, type=TrainingSummary) if self.summary else None
            )

    def routes_of(self, features: pd.DataFrame) -> np.ndarray:
        """For each parsed row, its place in the record's routes, or -1 for a usual row."""
        places = np.full(len(features), -1)
        for place, route in reversed(list(enumerate(self.record.routes))):
            places[route.matches(features)] = place
        return places

    @cached_property
    def known_labels(self) -> dict[str, set[str]]:
        """For each categorical column, the labels that some fitted pipeline has seen.

        An entity's key is left out: its new values are expected, and have a score of their own.
        """
        keys = {name for r in self.record.routes if r.known is not None for name in r.case.columns}
        labels: dict[str, set[str]] = {}
        with self._explaining_errors():
            for file in (f for each in self.record.members if not each.is_own for f in each.files):
                for name, categories in self._pipelines[file]["columns"].categories_.items():
                    labels.setdefault(name, set()).update(categories)
        return {name: known for name, known in labels.items() if name not in keys}

    @property
    def floor(self) -> float | None:
        """The value at which predictions are clipped, as the metric clipped them when it scored."""
        if self.record.scorer:
            return self.record.scorer.floor
        return 0.0 if METRICS[self.record.metric].never_negative else None

    @property
    def weights(self) -> dict[str, float]:
        """Each pipeline's weight in the blend for usual rows, by its id."""
        return {member.pipeline.id: member.weight for member in self._members(None)}

    def labels_of(self, numbers: np.ndarray) -> np.ndarray:
        return self._classes[numbers]

    @cached_property
    def _classes(self) -> np.ndarray:
        return pd.Series(self.record.classes).to_numpy()

    def _members(self, case: str | None) -> list[Member]:
        return [member for member in self.record.members if member.case == case]

    def finished(
        self, cells: pd.DataFrame, given: Any, routes: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The estimates and, if there are classes, the number of each row's."""
        frame = parse_columns(self.record.columns, cells)
        if frame.empty:
            raise PipeloreError("There are no rows to predict.")
        arranged = self._arranged(cells if given is None else given)

        def blend(members: list[Member], rows: np.ndarray) -> np.ndarray:
            part = frame if len(rows) == len(frame) else frame.iloc[rows]
            return self._blended(members, part, arranged(rows))

        return self._by_route(self.routes_of(frame) if routes is None else routes, blend)

    def finished_arrays(self, rows: RowArrays, routes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`finished`, for the rows that `plain_cells` has parsed."""

        def blend(members: list[Member], own: np.ndarray) -> np.ndarray:
            return self._of_the_graph(members, rows if len(own) == len(routes) else rows.at(own))

        return self._by_route(routes, blend)

    def unpickle(self) -> None:
        """Load every fitted pipeline now, and not at the first prediction."""
        with self._explaining_errors():
            _ = self._graph

    @cached_property
    def plain_cells(self) -> PlainCells | None:
        """The parser of rows that need no frame. None if some part of this model needs one."""
        record = self.record
        with self._explaining_errors():
            is_compiled = self._graph.outputs.keys() == self.pickles.keys()
        can_route = all(
            each.reads_arrays(record.columns) for each in record.routes if each.can_tell
        )
        if not (is_compiled and can_route) or record.related:
            return None
        return PlainCells(record.columns, self.known_labels)

    def _by_route(
        self, places: np.ndarray, blend: Callable[[list[Member], np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Have each route's members `blend` its rows, a part at a time, and post-process that."""
        count = len(self.record.classes)
        estimate = np.empty((len(places), count) if count else len(places))
        numbers = np.zeros(len(places), dtype=int)
        at_once = max(_FEWEST_ROWS_AT_ONCE, _CELLS_AT_ONCE // (len(self.record.columns) + 100))
        for place, route in enumerate((None, *self.record.routes), start=-1):
            own = self._members(route.case.kind) if route else []
            members, rule = (own, route) if route and own else (self._members(None), self.record)
            post = PostProcessor(
                rule.inverse_temperature, rule.class_factors or None, self.floor, rule.adjustment
            )
            matching = np.flatnonzero(places == place)
            for rows in (matching[at : at + at_once] for at in range(0, len(matching), at_once)):
                blended = blend(members, rows)
                estimate[rows] = post.estimates(blended)
                if count:
                    numbers[rows] = post.decisions(blended).argmax(axis=1)
        return estimate, numbers

    def _arranged(self, given: Any) -> Callable[[np.ndarray], Any]:
        """What the user's own estimators read at some rows, if the model has any."""
        files = [member.files[0] for member in self.record.members if member.is_own]
        if not files:
            return lambda rows: None
        from pipelore.tasks.given_rows import take

        with self._explaining_errors():
            return partial(take, self._pipelines[files[0]][-1].layout.arrange(given))

    def _blended(self, members: list[Member], frame: pd.DataFrame, given: Any) -> np.ndarray:
        with self._explaining_errors():
            compiled = [each for each in members if self._graph.outputs.keys() >= set(each.files)]
        total = self._of_the_graph(compiled, RowArrays.of(frame)) if compiled else np.zeros(())
        for member in (each for each in members if each not in compiled):
            X = given if member.is_own else frame
            with self._explaining_errors(), _naming(member):
                for file, share in member.shares().items():
                    own = predict_with(self._pipelines[file], X, len(self.record.classes))
                    total = total + share * own
        return total

    def _of_the_graph(self, members: list[Member], rows: RowArrays) -> np.ndarray:
        shares = {file: share for each in members for file, share in each.shares().items()}
        with self._explaining_errors():
            estimates = self._graph.estimates(rows, tuple(shares))
        return sum(map(np.multiply, shares.values(), estimates), np.zeros(()))

    @cached_property
    def _graph(self) -> PipelineGraph:
        if (key := (self.record.columns, *self.pickles.items())) not in self._loaded:
            count = len(self.record.classes)
            self._loaded[key] = PipelineGraph(self.record.columns, self._pipelines, count)
        return self._loaded[key]

    @cached_property
    def _pipelines(self) -> dict[str, Any]:
        for content in set(self.pickles.values()) - self._loaded.keys():
            self._loaded[content] = load_pipeline(content, self.pretrained)
        return {file: self._loaded[content] for file, content in self.pickles.items()}

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Explain a pickle that fails to load or to predict, as under other library versions."""
        try:
            yield
        except (PipeloreError, MemoryError):
            raise
        except Exception as error:
            made_with = " ".join(
                f"{name}=={version}" for name, version in self.record.libraries.items()
            )
            remedy = "Rebuild it with `pipelore rerun FOLDER`, or install"
            if any(member.is_own for member in self.record.members):
                remedy = "It holds an estimator of your own. Install what that imports, and"
            raise PipeloreError(
                f"The model does not work here ({type(error).__name__}: {error}). {remedy} the "
                f"versions that made it: {made_with}"
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.record, self.pickles, self.pretrained, self.summary)


@contextmanager
def _naming(member: Member) -> Iterator[None]:
    """A user's estimator may refuse rows that Pipelore's pipelines take, such as a new label."""
    try:
        yield
    except Exception as error:
        if not member.is_own or isinstance(error, MemoryError):
            raise
        raise PipeloreError(
            f"Your estimator in this model, {member.description}, fails on these rows: "
            f"{type(error).__name__}: {error}"
        ) from error


def predict_with(pipeline: Any, frame: Any, class_count: int) -> np.ndarray:
    """One fitted pipeline's estimate, with zeros for any class that its rows lacked."""
    if not class_count:
        return pipeline.predict(frame)
    probabilities = np.zeros((len(frame), class_count))
    probabilities[:, pipeline.classes_] = pipeline.predict_proba(frame)
    return probabilities
