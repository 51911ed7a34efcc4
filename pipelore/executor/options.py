"""What a user may say about a run. This is light to import, so it can be checked at once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from pipelore.errors import PipeloreError
from pipelore.executor.config import SearchConfig
from pipelore.metalearn.recommend.candidates import Restrictions

if TYPE_CHECKING:
    from pipelore.executor.earlier_run import EarlierRun
    from pipelore.executor.own_estimators import OwnEstimator
    from pipelore.tables.table import TableSource
    from pipelore.tasks.criterion import Criterion


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    budget: float | None = None  # seconds on the clock
    trials: int | None = None
    seed: int = 0
    restrictions: Restrictions = field(default_factory=Restrictions)
    pipelines: Sequence[str] = ()  # the only ones to try, if there are any
    first: Sequence[str] = ()  # to try before the search
    estimators: Sequence[Any] = ()  # the user's objects, which `service.run` turns into `own`
    own: Sequence["OwnEstimator"] = ()
    searches: bool = True  # after the user's estimators
    cv: Any = None  # a number of folds, a splitter, or pairs of row positions in `Task.given`
    validation: "TableSource | None" = None
    validation_sheet: str | None = None
    test: "TableSource | None" = None  # the rows to be predicted
    test_sheet: str | None = None
    whole_budget: bool = False
    goal: float | None = None  # a score in the metric's own terms
    max_latency: float | None = None  # milliseconds to predict one row
    single: bool = False
    criterion: "Criterion | None" = None  # for the threshold of each binary target
    earlier: Mapping[str, "EarlierRun"] = field(default_factory=dict)  # to refit, by target
    features: bool = True  # whether to derive any
    scheduler: str | None = None  # the address of a Dask cluster whose workers join in
    write: bool = True
    has_temporary_files: bool = False  # then the record names no path
    id: str | None = None  # for the run, if it has one before it begins
    config: SearchConfig = field(default_factory=SearchConfig)

    def __post_init__(self) -> None:
        check_budget(self.budget)
        if self.trials is not None and not (isinstance(self.trials, Integral) and self.trials > 0):
            raise PipeloreError(f"The number of trials must be 1 or more, not {self.trials!r}.")
        if not _is_within(self.goal, -math.inf):
            raise PipeloreError(f"The goal must be a score, such as 0.9, not {self.goal!r}.")
        if not _is_within(self.max_latency, 0):
            raise PipeloreError(
                f"The latency must be a number of milliseconds above 0, not {self.max_latency!r}."
            )

    def as_recorded(self) -> dict[str, str]:
        """Those that a run's record has no field for, where they are not the defaults."""
        own = [each.pipeline.id for each in self.own]
        others = {
            "only": _joined(self.restrictions.only),
            "exclude": _joined(self.restrictions.exclude),
            "catalog_only": self.restrictions.catalog_only,
            "pipeline": _joined(self.pipelines),
            "first": "" if self.pipelines else _joined([*own, *self.first]),
            "cv": self.cv if isinstance(self.cv, Integral) else None,
            "validation_sheet": self.validation_sheet,
            "whole_budget": self.whole_budget,
            "goal": None if self.goal is None else f"{self.goal:g}",
            "max_latency": self.max_latency,
            "single": self.single,
            "no_features": not self.features,
            "refit_of": _joined(sorted({each.run.id for each in self.earlier.values()})),
            **(self.criterion.as_recorded() if self.criterion else {}),
        }
        return {name: str(value) for name, value in others.items() if value}


def check_budget(budget: object) -> None:
    if not _is_within(budget, 0):
        raise PipeloreError(f"The budget must be a number of seconds above 0, not {budget!r}.")


def _is_within(given: object, lowest: float) -> bool:
    return given is None or (isinstance(given, Real) and lowest < float(given) < math.inf)


def _joined(names: str | Sequence[str]) -> str:
    return names if isinstance(names, str) else ",".join(names)
