"""The model of a run with several targets: an ordinary model for each, used together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.predictor.compiled.arrays import RowArrays
from pipelore.predictor.model import Model, ModelRecord, Stamp
from pipelore.related.plan import JoinPlan
from pipelore.tables.columns import parse_columns
from pipelore.tables.names import clean_names
from pipelore.tasks.constant_targets import Constant


class ModelSetRecord(Stamp, frozen=True, kw_only=True):
    """The contents of `model.json` for several targets."""

    run: str
    task: str  # the id of the tasks together
    targets: tuple[str, ...]
    models: tuple[ModelRecord, ...]
    positives: dict[str, int]  # by the target of each of those, the number of its positive class
    constants: tuple[Constant, ...] = ()  # for the other targets


@dataclass(frozen=True)
class ConstantModel(Model):
    """Gives every row the same estimate."""

    guess: tuple[float, ...] = ()

    def interval(
        self, features: pd.DataFrame, given: Any, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Nothing was validated, so there is none."""
        return np.full(len(features), np.nan), np.full(len(features), np.nan)

    def finished(
        self, cells: pd.DataFrame, given: Any, routes: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        estimate = np.tile(self.guess, (len(cells), 1))
        return estimate if self.record.classes else estimate[:, 0], estimate.argmax(axis=1)

    def finished_arrays(self, rows: RowArrays, routes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.finished(rows.numbers, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(ConstantModel, guess=self.guess), (self.record, {})


@dataclass(frozen=True)
class ModelSet:
    record: ModelSetRecord
    trained: tuple[Model, ...]  # in the order of the record's models

    @property
    def targets(self) -> tuple[str, ...]:
        return self.record.targets

    @property
    def positives(self) -> dict[str, int]:
        """The number of each target's positive class."""
        return self.record.positives | {e.target: e.positive for e in self.record.constants}

    @cached_property
    def models(self) -> tuple[Model, ...]:
        """One for every target, in their order."""
        models = [*self.trained, *map(self._constant_model, self.record.constants)]
        return tuple(sorted(models, key=lambda each: self.targets.index(each.record.target)))

    @cached_property
    def reader(self) -> Model:
        """The first trained model, with the columns and the joins that any of them needs."""
        records = self.record.models
        columns = tuple(dict.fromkeys(column for each in records for column in each.columns))
        related = _merged([each.related for each in records if each.related])
        record = structs.replace(records[0], columns=columns, related=related)
        return replace(self.trained[0], record=record)

    def at_threshold(self, threshold: float) -> "ModelSet":
        """With this threshold for each binary target that has a model."""
        return replace(self, trained=tuple(each.at_threshold(threshold) for each in self.trained))

    def predict(self, cells: pd.DataFrame, given: Any = None) -> pd.DataFrame:
        """A column for each target, under its name: values, or labels as training wrote them."""
        rows = self._parsed(cells, given)
        return pd.DataFrame({each.record.target: each.predict(*rows) for each in self.models})

    def predict_proba(
        self, cells: pd.DataFrame, given: Any = None, *, beside_labels: bool = False
    ) -> pd.DataFrame:
        """As `predict`, with the positive class's probability for a binary target.

        A target with more classes has a column `TARGET=CLASS` for each. To stand `beside_labels`,
        a binary one's column is named so too, and a regression has none.
        """
        rows, names, columns = self._parsed(cells, given), list[str](), list[np.ndarray]()
        for model in self.models:
            target, classes = model.record.target, model.record.classes
            estimate = model.estimate(*rows)
            if classes and len(classes) != 2:
                names += [f"{target}={label}" for label in classes]
                columns += list(estimate.T)
            elif classes or not beside_labels:
                label = f"={classes[self.positives[target]]}" if beside_labels else ""
                names.append(target + label)
                columns.append(estimate[:, self.positives[target]] if classes else estimate)
        names = names if len(set(names)) == len(names) else clean_names(names)
        return pd.DataFrame(dict(zip(names, columns, strict=True)))

    def _parsed(self, cells: pd.DataFrame, given: Any) -> tuple[pd.DataFrame, Any]:
        """The cells are parsed once for all targets."""
        return parse_columns(self.reader.record.columns, cells), cells if given is None else given

    def _constant_model(self, constant: Constant) -> Model:
        first = self.record.models[0]
        record = ModelRecord(
            pipelore_model_format=first.pipelore_model_format,
            run=self.record.run,
            task=self.record.task,
            target=constant.target,
            problem=constant.problem,
            metric=first.metric,
            scorer=first.scorer,
            score=None,
            columns=first.columns,
            classes=constant.classes,
            class_factors=None,
            members=(),
            libraries={},
        )
        return ConstantModel(record, {}, guess=constant.estimate)

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelSet, (self.record, self.trained)


AnyModel = Model | ModelSet


def models_of(model: AnyModel) -> tuple[Model, ...]:
    """The model of each target."""
    return model.models if isinstance(model, ModelSet) else (model,)


def reader_of(model: AnyModel) -> Model:
    """A model whose record has all the columns and related tables that predicting reads."""
    return model.reader if isinstance(model, ModelSet) else model


def known_labels_of(model: AnyModel) -> dict[str, set[str]]:
    """For each categorical column, the labels that the model of any target has seen."""
    known: dict[str, set[str]] = {}
    for each in models_of(model):
        for name, labels in each.known_labels.items():
            known.setdefault(name, set()).update(labels)
    return known


def _merged(plans: Sequence[JoinPlan]) -> JoinPlan | None:
    """The union of some parts of one plan."""
    if not plans:
        return None

    def union(name: str, by_table: Sequence[dict[str, tuple[Any, ...]]]) -> tuple[Any, ...]:
        return tuple(dict.fromkeys(each for own in by_table for each in own.get(name, ())))

    tables, keys = [each.tables for each in plans], [each.compound_keys for each in plans]
    return JoinPlan(
        {name: union(name, tables) for name in tables[0]},
        {name: rows for each in plans for name, rows in each.children.items()},
        tuple(dict.fromkeys(join for each in plans for join in each.joins)),
        {name: union(name, keys) for name in keys[0]},
    )
