"""The `Finding` that checks report. It is pickled, so fields may only be added."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal[
    "leak",
    "entities",
    "time_order",
    "identifier",
    "duplicates",
    "missing",
    "imbalance",
    "label_errors",
    "drift",
]

MOST_ROWS_LISTED = 200


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: Kind
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()  # counted from 1 below the header, the most telling first
    evidence: dict[str, float] = field(default_factory=dict)
    message: str  # what was seen. It may quote cells, so the graph never holds it.
    action: str  # what was done about it, or should be

    def __str__(self) -> str:
        return f"{self.message} {self.action}"
