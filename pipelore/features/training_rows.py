"""A task's rows as workers hold them, to fit pipelines and to screen features."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pipelore.features.expressions import Call, Evaluator, TrainingTarget, as_arrays
from pipelore.features.feature import Feature
from pipelore.tables.columns import Column
from pipelore.tasks.sampling import has_a_rare_class, keeping_rare_classes
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth

_MOST_CLASSES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRows:
    columns: tuple[Column, ...]
    spare: tuple[Column, ...] = ()  # which only derived features read
    nameable: tuple[Column, ...] = ()  # the columns beside `columns` that a composition may read
    joins: Mapping[str, str] = field(default_factory=dict)  # the aggregate of each spare join
    frame: pd.DataFrame
    truth: Truth
    classify: bool
    units: np.ndarray | None = None
    times: np.ndarray | None = None
    has_groups: bool = False
    all_rows: int  # of the task, of which these may be a part

    @classmethod
    def of(cls, task: Task, units: np.ndarray | None) -> Self:
        return cls(
            columns=task.columns,
            spare=tuple(each for each in task.spare if each.name not in task.reserved),
            nameable=task.nameable,
            joins={
                each.name: task.joins[each.name]
                for each in task.spare
                if each.name in task.joins and each.kind in ("numeric", "boolean", "categorical")
            },
            frame=task.with_spare([each.name for each in task.spare])
            if task.reserved
            else task.inputs,
            truth=task.truth,
            classify=bool(task.classes),
            units=units,
            times=task.times,
            has_groups=task.groups is not None,
            all_rows=task.rows,
        )

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            frame=self.frame.iloc[rows],
            truth=self.truth[rows],
            units=None if self.units is None else self.units[rows],
            times=None if self.times is None else self.times[rows],
        )

    def __len__(self) -> int:
        return len(self.frame)

    def frame_for(self, features: Iterable[Feature], named: Iterable[str] = ()) -> pd.DataFrame:
        """The ordinary columns, and the others that `features` read or that are `named`."""
        if not (self.spare or self.nameable):
            return self.frame
        read = (*(name for each in features for name in each.columns), *named)
        return self.frame[list(dict.fromkeys([*(each.name for each in self.columns), *read]))]

    def sample(self, size: int, seed: int) -> Self:
        """At most `size` rows: the latest, or else a random part. A rare class keeps more."""
        if len(self) <= size:
            return self
        if self.classify and has_a_rare_class(self.truth.y):
            places, weights = keeping_rare_classes(self.truth.y, size, seed)
            return replace(self[places], truth=self.truth[places].reweighted(weights))
        order = np.random.default_rng(seed).random(len(self)) if self.times is None else self.times
        return self[np.sort(np.argsort(order, kind="stable")[-size:])]

    @cached_property
    def labels(self) -> list[int] | list[None]:
        """The commonest of several classes, for each of which the target gives features."""
        if not self.classify or np.count_nonzero(counts := np.bincount(self.truth.y)) < 3:
            return [None]
        return np.argsort(-counts, kind="stable")[:_MOST_CLASSES].tolist()

    @cached_property
    def target(self) -> TrainingTarget:
        target = TrainingTarget.of(self.truth.y, self.classify, self.units, self.times)
        return target._replace(is_strict=True)

    @cached_property
    def centred_targets(self) -> np.ndarray:
        """[labels, rows]"""
        targets = np.array([self.target.values(label) for label in self.labels])
        return (targets - targets.mean(axis=1, keepdims=True)) / (np.ptp(targets) or 1)

    def evaluator(self, fitted: dict[Call, object], *, learns: bool) -> Evaluator:
        arrays = as_arrays((*self.columns, *self.spare), self.frame)
        return Evaluator(arrays, fitted, self.target if learns else None)
