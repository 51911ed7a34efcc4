"""A trained model: a blend of fitted pipelines, and maybe others for new entities or later rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pipelore.checks.spread import Spread
from pipelore.errors import PipeloreError
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.stored import load_pipeline
from pipelore.predictor.postprocess import PostProcessor
from pipelore.predictor.routing import Route
from pipelore.related.plan import MAIN, JoinPlan
from pipelore.tables.columns import Column, parse_columns
from pipelore.tasks.cases import CaseScore
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.target import Label

FORMAT_VERSION = 2
_ROWS_AT_ONCE = 100_000  # which bounds the memory of the encoded rows
_EMBEDDED_ROWS_AT_ONCE = 10_000  # each has up to thousands of columns


class Member(msgspec.Struct, frozen=True, kw_only=True):
    pipeline: PipelineSpec
    description: str
    weight: float
    files: tuple[str, ...]  # one fitted pipeline each, within the folder; their mean counts
    first_counts: int = 1  # the first file's weight in that mean, where each other has 1
    case: str | None = None  # the kind of rows whose blend it is in, if not the usual

    def shares(self) -> dict[str, float]:
        """The weight of each fitted pipeline in the whole blend, by its file."""
        each = self.weight / (len(self.files) - 1 + self.first_counts)
        return dict.fromkeys(self.files, each) | {self.files[0]: each * self.first_counts}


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

    def estimate(self, cells: pd.DataFrame) -> np.ndarray:
        """Values, or a column of probabilities per class, for every row in order."""
        return self._estimate(cells, is_for_labels=False)

    def predict(self, cells: pd.DataFrame) -> np.ndarray:
        """Values, or labels as the training table wrote them."""
        if not self.record.classes:
            return self.estimate(cells)
        return pd.Series(self.record.classes).to_numpy()[self.class_numbers(cells)]

    def class_numbers(self, cells: pd.DataFrame) -> np.ndarray:
        return self._estimate(cells, is_for_labels=True).argmax(axis=1)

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
            for pipeline in self._pipelines.values():
                for name, categories in pipeline["columns"].categories_.items():
                    labels.setdefault(name, set()).update(categories)
        return {name: known for name, known in labels.items() if name not in keys}

    @property
    def is_never_negative(self) -> bool:
        """Whether predictions are clipped at 0, as the metric clipped them when it scored."""
        return METRICS[self.record.metric].never_negative

    @property
    def weights(self) -> dict[str, float]:
        """Each pipeline's weight in the blend for usual rows, by its id."""
        return {member.pipeline.id: member.weight for member in self._members(None)}

    def _members(self, case: str | None) -> list[Member]:
        return [member for member in self.record.members if member.case == case]

    def _estimate(self, cells: pd.DataFrame, *, is_for_labels: bool) -> np.ndarray:
        frame = parse_columns(self.record.columns, cells)
        if frame.empty:
            raise PipeloreError("There are no rows to predict.")
        count, places = len(self.record.classes), self.routes_of(frame)
        estimate = np.empty((len(frame), count) if count else len(frame))
        at_once = _EMBEDDED_ROWS_AT_ONCE if self.pretrained else _ROWS_AT_ONCE
        for place in np.unique(places):
            route = self.record.routes[place] if place >= 0 else None
            own = self._members(route.case.kind) if route else []
            members, rule = (own, route) if route and own else (self._members(None), self.record)
            post = PostProcessor(
                rule.inverse_temperature, rule.class_factors or None, self.is_never_negative
            )
            finish = post.decisions if is_for_labels else post.estimates
            matching = np.flatnonzero(places == place)
            for rows in np.split(matching, range(at_once, len(matching), at_once)):
                part = frame if len(rows) == len(frame) else frame.iloc[rows]
                estimate[rows] = finish(self._blended(members, part))
        return estimate

    def _blended(self, members: list[Member], frame: pd.DataFrame) -> np.ndarray:
        total = np.zeros(())
        with self._explaining_errors():
            for member in members:
                for file, share in member.shares().items():
                    own = predict_with(self._pipelines[file], frame, len(self.record.classes))
                    total = total + share * own
        return total

    @cached_property
    def _pipelines(self) -> dict[str, Any]:
        return {file: load_pipeline(each, self.pretrained) for file, each in self.pickles.items()}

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
            raise PipeloreError(
                f"The model does not work here ({type(error).__name__}: {error}). Rebuild it with "
                f"`pipelore rerun FOLDER`, or install the versions that made it: {made_with}"
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.record, self.pickles, self.pretrained)


def predict_with(pipeline: Any, frame: pd.DataFrame, class_count: int) -> np.ndarray:
    """One fitted pipeline's estimate, with zeros for any class that its rows lacked."""
    if not class_count:
        return pipeline.predict(frame)
    probabilities = np.zeros((len(frame), class_count))
    probabilities[:, pipeline.classes_] = pipeline.predict_proba(frame)
    return probabilities
