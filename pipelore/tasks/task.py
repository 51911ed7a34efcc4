"""A task: the target column, the features, the rows to use and the metric."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipelore.identity import content_id
from pipelore.related.join import Joined
from pipelore.related.plan import JoinPlan
from pipelore.related.sources import Related
from pipelore.tables.columns import Column
from pipelore.tables.names import folded
from pipelore.tables.table import Table
from pipelore.tasks.copies import exact_copies, joined_units, picture_copies, renumbered_copies
from pipelore.tasks.metrics import Metric, Problem
from pipelore.tasks.target import Label
from pipelore.tasks.truth import Truth

if TYPE_CHECKING:
    from pipelore.tasks.given_rows import GivenRows
    from pipelore.tasks.shared_folds import SharedFolds

UNUSABLE_KINDS = ("identifier", "constant")
NO_COLUMN = "none"  # as the group or the time: there is none, so none is looked for


@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """The user's choices about a table. Each field is the command-line option of that name."""

    target: str | Sequence[str] = ()  # `describe` may name it instead
    describe: str | None = None
    problem: str | None = None
    metric: Any = None  # a name or, for `read_python_tasks`, a scorer
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    positive: Label | None = None
    family: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header_rows: int | None = None
    related: Related = ()
    link: Sequence[str] = ()
    cutoff: Sequence[str] = ()

    @property
    def targets(self) -> tuple[str, ...]:
        given: Any = self.target
        return tuple(given) if pd.api.types.is_list_like(given) else (given,) * (given is not None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """The usable rows of a table, ready to be split. `features` and `truth` share their order."""

    table: Table
    options: TaskOptions
    name: str
    family: str | None  # None unless the user named one
    target: str
    problem: Problem
    metric: Metric
    columns: tuple[Column, ...]
    features: pd.DataFrame
    truth: Truth
    row_numbers: np.ndarray  # in the table, counted from 1 below the header
    classes: tuple[Label, ...]  # as the user wrote them; empty for regression
    group: str | None
    time: str | None
    weight: str | None
    groups: np.ndarray | None
    times: np.ndarray | None
    notices: tuple[str, ...]
    some_cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # of `Table.some_cells`
    # Plain pipelines do not get the spare columns, but derived features may read them.
    spare: tuple[Column, ...] = ()
    spare_values: pd.DataFrame = field(default_factory=pd.DataFrame)
    # Of those, the row numbers, constants and group, which only a user's composition may read.
    reserved: frozenset[str] = frozenset()
    leaking_ids: tuple[str, ...] = ()  # identifiers that give the target away
    # By the name of each column that comes from a related table: its aggregate, and what it reads.
    joins: Mapping[str, str] = field(default_factory=dict)
    join_sources: Mapping[str, str] = field(default_factory=dict)
    joined: Joined | None = None  # how they were made, without their values
    # Set where the task is arranged to imitate a case of new rows: its name, and the task's id.
    case: str | None = None
    variant_of: str | None = None
    given: "GivenRows | None" = None  # if a scorer, a splitter or an estimator of the user's runs
    # Where a run has several targets: all their names, and the folds that they have in common.
    targets: tuple[str, ...] = ()
    shared: "SharedFolds | None" = None

    @property
    def id(self) -> str:
        """A hash of what defines the task. It ignores the columns' order and letter case."""
        if self.variant_of:
            return self.variant_of
        uses = Counter(folded(column.name) for column in self.table.columns)

        def key(name: str) -> str:
            # A table may have both `x` and `X`.
            return name if uses[folded(name)] > 1 else folded(name)

        roles = [self.target, self.group, self.time, self.weight]
        return content_id(
            "task",
            self.table.id,
            self.problem,
            sorted((key(column.name), column.kind) for column in self.columns),
            [name and key(name) for name in roles],
            *([self.joined.id] if self.joined else []),
        )

    def join_plan(self, spare: Collection[str] = ()) -> JoinPlan | None:
        """How to compute the joined features, and the joined columns among `spare`."""
        return self.joined.plan.only({*self.features.columns, *spare}) if self.joined else None

    @property
    def rows(self) -> int:
        return len(self.features)

    @property
    def nameable(self) -> tuple[Column, ...]:
        """The spare columns that a user's composition may read."""
        return tuple(each for each in self.spare if each.name not in self.leaking_ids)

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """`features` and then the spare columns that are not reserved, row for row."""
        return self.with_spare([each.name for each in self.spare if each.name not in self.reserved])

    def with_spare(self, names: Sequence[str]) -> pd.DataFrame:
        """`features` and then these spare columns."""
        if not names:
            return self.features
        return pd.concat([self.features, self.spare_values[list(names)]], axis=1)

    @cached_property
    def copies(self) -> np.ndarray | None:
        """A number per distinct row, or None if none repeats or repeats are natural."""
        rows = self._renumbered if self.has_renumbered_copies else exact_copies(self.features)
        return joined_units(self._picture_copies, rows)

    @property
    def has_picture_copies(self) -> bool:
        return self._picture_copies is not None

    @property
    def has_renumbered_copies(self) -> bool:
        return self._renumbered is not None

    @cached_property
    def units(self) -> np.ndarray | None:
        """A number for each set of rows that stay together, or None if every row stands alone."""
        return joined_units(self.groups, self.copies)

    @cached_property
    def _picture_copies(self) -> np.ndarray | None:
        return picture_copies(self.features)

    @cached_property
    def _renumbered(self) -> np.ndarray | None:
        return renumbered_copies(self.features, self.truth.y)
