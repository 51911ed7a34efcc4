"""How a saved model did on new labelled rows."""

import math
from dataclasses import dataclass, field
from typing import Literal

from pipelore.tasks.operating_point import OperatingPoint

Standing = Literal["holds", "worse", "better", "unknown"]


@dataclass(frozen=True, kw_only=True)
class ClaimedScore:
    """What the model's run said to expect of such rows."""

    score: float
    interval: tuple[float, float] | None
    case: str


@dataclass(frozen=True, kw_only=True)
class ColumnDrift:
    column: str
    shift: float  # the least share of its values that have moved
    importance: float | None  # the rise of the loss when it is shuffled, if that was measured
    matters: bool | None  # whether the model relies on it; None if that is not known


@dataclass(frozen=True, kw_only=True)
class MemberScore:
    pipeline: str
    description: str
    weight: float
    score: float | None
    validated: float | None  # in the run


@dataclass(frozen=True, kw_only=True)
class ModelScore:
    """`float(...)` gives `score`. With several targets that is their mean, and see `targets`."""

    target: str | None
    metric: str | None
    score: float | None
    interval: tuple[float, float] | None  # 95%
    rows: int
    claim: ClaimedScore | None
    standing: Standing
    verdicts: list[str]
    drift: list[ColumnDrift] = field(default_factory=list)
    operating_point: OperatingPoint | None = None  # of a binary model, as it was on these rows
    members: list[MemberScore] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    written: bool = False  # to the graph
    targets: list["ModelScore"] = field(default_factory=list)

    def __float__(self) -> float:
        return math.nan if self.score is None else self.score
